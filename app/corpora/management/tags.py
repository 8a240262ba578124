"""A corpus's tags, and the table with which an admin maps them to parts of speech."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np
import polars as pl
import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Session, aliased

from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.fields import PartOfSpeech
from app.core.jobs import JobInfo, describe_job, retry_job
from app.core.paging import PageQuery
from app.core.results import Limit, RequestModel, TabularResult, Text
from app.corpora.catalog import CorpusInfo, describe_corpus
from app.corpora.publishing import lock_corpus, queue_recount
from app.corpora.revisions import iter_stored_blocks, load_revision_index
from app.corpora.tag_mappings import (
    MAX_TABLE_ROWS,
    count_unmapped_tags,
    get_tag_mapping,
    read_tag_mapping,
)
from app.corpora.tag_summaries import TagSummary, count_tagged_words, summarize_tags
from app.db.corpora import Revision, StoredBlock
from app.db.imports import SourceFile
from app.db.jobs import Job
from app.index.arrays import CHUNK_SIZE
from app.index.corpus import CorpusIndex
from app.nlp.tags import select_tagset
from app.nlp.tokens import UPOS

_COUNTS_SCHEMA = pl.Schema(
    {"tag": pl.String, "upos": pl.String, "word": pl.String, "tokens": pl.Int64}
)
# Example words come from the start of the corpus, and of each stopped import.
_SAMPLE_TOKENS, _SAMPLE_BLOCKS = 500_000, 4


class TagQuery(PageQuery):
    limit: Limit = 200


class TagRule(RequestModel):
    tag: Text
    upos: PartOfSpeech | None = Field(None, description="Null removes the tag from the table.")


class TagMappingUpdate(RequestModel):
    items: list[TagRule] = Field(max_length=MAX_TABLE_ROWS)


class TagList(TabularResult):
    corpus: str
    tagset: str | None = Field(description="The detected tagset of most tokens.")
    total: int
    items: list[TagSummary] = Field(description="Unmapped tags first, then by frequency.")
    unmapped_tokens: int
    custom_total: int = Field(description="The number of rows in the corpus's mapping table.")
    counted: bool = Field(description="Whether readers' counts were made with this table.")
    stopped_imports: list[int] = Field(description="Failed import jobs that have unmapped tags.")

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        return (item.model_dump() | {"examples": " ".join(item.examples)} for item in self.items)


def list_tags(app_context: AppContext, user: User, name: str, query: TagQuery) -> TagList:
    """Return the corpus's tags. An admin also gets the unmapped tags of its failed imports."""
    info = describe_corpus(app_context, user, name)
    with app_context.database.read() as session:
        mapping = get_tag_mapping(session, info.id)
        published_mapping = session.scalar(
            sa.select(Revision.tag_mapping).filter_by(key=info.revision)
        )
        job_ids = _find_stopped_imports(session, info) if user.has_permission("administer") else []
    frames, unmapped_tags = [_COUNTS_SCHEMA.to_frame()], set[str]()
    if info.revision:
        frames.append(counts := _count_index_tags(load_revision_index(app_context, info.revision)))
        unmapped_tags.update(_find_unmapped_tags(counts, info.language))
    for job_id in job_ids:
        frames.append(counts := _count_pending_tags(app_context, job_id))
        unmapped_tags.update(counts["tag"])
    tagset, items = summarize_tags(pl.concat(frames), info.language, mapping, unmapped_tags)
    items.sort(key=lambda item: item.upos is not None)
    items += [
        TagSummary(tag=tag, upos=mapping[tag], tokens=0, custom=True, examples=[])
        for tag in sorted(mapping.keys() - {item.tag for item in items})
    ]
    return TagList(
        corpus=info.name,
        tagset=tagset,
        total=len(items),
        items=items[query.page_slice],
        unmapped_tokens=sum(item.tokens for item in items if item.upos is None),
        custom_total=len(mapping),
        counted=info.revision is None or published_mapping == mapping,
        stopped_imports=job_ids,
    )


def update_tag_mapping(
    app_context: AppContext, user: User, name: str, update: TagMappingUpdate
) -> JobInfo:
    """Merge `update` into the corpus's tag mapping, and return the recount or retried import."""
    return _save_mapping(app_context, user, name, {rule.tag: rule.upos for rule in update.items})


def import_tag_mapping(
    app_context: AppContext, user: User, name: str, filename: str, file: BinaryIO
) -> JobInfo:
    """Add a file's rows to the table. Rows that repeat what `list_tags` gives are not stored."""
    require_permission(user, "administer")
    rows = read_tag_mapping(filename, file)
    current = {
        (item.tag, item.upos)
        for item in list_tags(app_context, user, name, TagQuery(limit=0)).items
    }
    changes = {tag: upos for tag, upos in rows.items() if (tag, upos) not in current}
    return _save_mapping(app_context, user, name, changes)


def clear_tag_mapping(app_context: AppContext, user: User, name: str) -> JobInfo:
    """Delete the corpus's tag mapping, and return the recount job."""
    require_permission(user, "administer")
    info = describe_corpus(app_context, user, name)
    with app_context.database.write() as session:
        lock_corpus(session, info).tag_mapping = {}
        job_id = queue_recount(session, info.id)
    return describe_job(app_context, user, job_id)


def _save_mapping(
    app_context: AppContext, user: User, name: str, changes: Mapping[str, str | None]
) -> JobInfo:
    """Merge `changes` into the table, and retry the imports that they concern or else recount."""
    require_permission(user, "administer")
    info = describe_corpus(app_context, user, name)
    with app_context.database.write() as session:
        corpus = lock_corpus(session, info)
        merged = {**corpus.tag_mapping, **changes}
        corpus.tag_mapping = {tag: upos for tag, upos in merged.items() if upos}
        mapped_tags = {tag for tag, upos in changes.items() if upos}
        stopped_ids = [
            job_id
            for job_id in _find_stopped_imports(session, info)
            if not info.revision or mapped_tags & count_unmapped_tags(session, job_id, {})[0].keys()
        ]
        job_ids = stopped_ids or [queue_recount(session, info.id)]
    for job_id in stopped_ids:
        retry_job(app_context, user, job_id)
    return describe_job(app_context, user, job_ids[-1])


def _find_stopped_imports(session: Session, info: CorpusInfo) -> list[int]:
    """Return the ids of failed imports with unmapped tags whose files were not imported since."""
    other_source, other_job = aliased(SourceFile), aliased(Job)
    imported_digests = (
        sa.select(other_source.digest)
        .join(other_job, other_job.id == other_source.job_id)
        .where(other_job.corpus_id == info.id, other_source.state == "imported")
    )
    has_new_files = sa.exists().where(
        SourceFile.job_id == Job.id,
        SourceFile.state == "pending",
        SourceFile.digest.not_in(imported_digests),
    )
    failed = sa.select(Job.id, Job.unmapped_tags).filter_by(corpus_id=info.id, state="failed")
    failed = failed.where(has_new_files)
    return [job.id for job in session.execute(failed.order_by(Job.id)) if job.unmapped_tags]


def _count_index_tags(index: CorpusIndex) -> pl.DataFrame:
    tags, forms = index.attributes["tag"], index.layers["form"]
    counts = np.zeros(len(tags) * len(UPOS), np.int64)
    for start in range(0, index.token_count, CHUNK_SIZE):
        chunk = slice(start, start + CHUNK_SIZE)
        keys = tags.codes[chunk].astype(np.int64) * len(UPOS) + index.upos[chunk]
        counts += np.bincount(keys, minlength=len(counts))
    sample = slice(min(index.token_count, _SAMPLE_TOKENS))
    keys = tags.codes[sample].astype(np.int64) * len(UPOS) + index.upos[sample]
    counts -= np.bincount(keys, minlength=len(counts))
    sampled = pl.DataFrame({"key": keys, "form": forms.column[sample] >> 1})
    unsampled = pl.DataFrame({"key": counts.nonzero()[0], "tokens": counts[counts > 0]})
    rows = pl.concat(
        [sampled.group_by(pl.all()).agg(tokens=pl.len().cast(pl.Int64)), unsampled], how="diagonal"
    )
    return rows.select(
        tag=tags.series.gather(rows["key"] // len(UPOS)),
        upos=pl.Series(UPOS).gather(rows["key"] % len(UPOS)),
        word=forms.series.gather(rows["form"]),
        tokens="tokens",
    )


def _find_unmapped_tags(counts: pl.DataFrame, language: str) -> Iterator[str]:
    """Return the tags that the tagset lacks and whose tokens are all X."""
    tags = counts.group_by("tag").agg(pl.col("tokens").sum(), (pl.col("upos") == "X").all())
    tagset = select_tagset(dict(tags.select("tag", "tokens").rows()), language)
    return (tag for tag in tags.filter("upos")["tag"] if not tagset.get_upos(tag))


def _count_pending_tags(app_context: AppContext, job_id: int) -> pl.DataFrame:
    """Return the token counts of the unmapped tags of the failed import `job_id`."""
    with app_context.database.read() as session:
        remaining: Counter[str] = count_unmapped_tags(session, job_id, {})[0]
        blocks = (
            sa.select(StoredBlock.id, StoredBlock.unmapped_tags)
            .filter_by(job_id=job_id)
            .order_by("id")
        )
        block_ids = [block.id for block in session.execute(blocks) if block.unmapped_tags]
    frames = [
        count_tagged_words(block.tokens).filter(pl.col("tag").is_in(list(remaining)), upos="X")
        for block in iter_stored_blocks(app_context, block_ids[:_SAMPLE_BLOCKS])
    ]
    for frame in frames:
        remaining.subtract(dict(frame.group_by("tag").agg(pl.col("tokens").sum()).rows()))
    unsampled = [(tag, "X", None, count) for tag, count in remaining.items()]
    return pl.concat([*frames, pl.DataFrame(unsampled, _COUNTS_SCHEMA, orient="row")])
