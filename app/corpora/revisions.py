"""Reading a revision: its tokens, grammar and corrections, and its index on this machine."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from app.core.app_context import AppContext
from app.db.corpora import Corpus, Revision, StoredBlock, StoredDocument
from app.formats.tagging import TagMapper
from app.index.build import IndexInputBlock, build_index, build_relation_index, open_relation_index
from app.index.corpus import CorpusIndex
from app.index.derived_tables import should_share_task
from app.index.excluded_sentences import drop_empty_blocks, exclude_ranges
from app.index.link_extraction import RELATIONS_STAGE, TokenProgressCallback, ignore_progress
from app.index.links import LinkContext
from app.nlp.packing import PackedTokens
from app.nlp.relations.matcher import DEFAULT_GRAMMAR, RELATIONS, Relation, read_grammar
from app.nlp.tokens import UPOS
from app.runtime import progress
from app.runtime.errors import StaleRevisionError, validate_choice
from app.runtime.memory_cache import MemoryCache
from app.runtime.settings import Settings

_IndexBuilder = Callable[[AppContext, TokenProgressCallback, Path], None]

_BLOCKS_PER_READ = 16
_SELECT_CORRECTIONS = (
    sa.select(Revision.corrections)
    .join(Corpus, Corpus.revision_id == Revision.id)
    .where(Corpus.id == sa.bindparam("corpus"))
)
_STALE_REVISION_MESSAGE = "The corpus has just changed. Ask again."


def load_revision_index(app_context: AppContext, revision_key: str) -> CorpusIndex:
    """Return the revision's index from the context's cache, building it if necessary."""
    if not app_context.indexes.is_open(revision_key):
        prune_indexes(app_context)
        # Cache the grammar now, for requests that are still running when the revision is replaced.
        load_revision_grammar(app_context, revision_key)
    return _load_or_build(
        app_context,
        revision_key,
        "Building the index",
        partial(_build_revision_index, revision_key),
        partial(CorpusIndex, task_runner=app_context.task_runner),
    )


def open_uncached_index(
    app_context: AppContext, revision_key: str, report: TokenProgressCallback = ignore_progress
) -> CorpusIndex:
    """Return a separate memory mapping of the index, which is released with the returned object.

    `report` receives the progress of a build, if one is needed.
    """
    return app_context.indexes.load_uncached(
        revision_key,
        partial(_build_revision_index, revision_key, app_context, report),
        partial(CorpusIndex, task_runner=app_context.task_runner),
    )


def load_relation_links(app_context: AppContext, revision_key: str, name: str) -> LinkContext:
    """Return the links of the relation `name` alone, over the whole corpus.

    Use this to count a relation that is not `in_sketch`. The first call reads every token.
    """
    grammar = load_revision_grammar(app_context, revision_key)
    relation = grammar[validate_choice("relation", name, grammar)]
    load_revision_index(app_context, revision_key)
    build = partial(_build_relation, revision_key, relation)
    return _load_or_build(
        app_context,
        f"{revision_key}.relation-{name}",
        f"Finding {name}",
        build,
        open_relation_index,
    )


def load_revision_grammar(app_context: AppContext, revision_key: str) -> dict[str, Relation]:
    """Return the relations of the revision's grammar, by name."""

    def read_relations() -> dict[str, Relation]:
        text = _read_revision_columns(app_context, revision_key, Revision.grammar).grammar
        return RELATIONS if text in (None, DEFAULT_GRAMMAR) else read_grammar(text)

    return app_context.get_component(_create_grammar_cache).get_or_build(
        revision_key, read_relations
    )


def _create_grammar_cache() -> MemoryCache[dict[str, Relation]]:
    return MemoryCache(64)


def read_corrections(app_context: AppContext, corpus_id: int | None) -> dict[tuple[str, str], str]:
    """Map `(lemma, part of speech)` to its corrected lemma in the corpus's published revision.

    One lookup is enough, since chains are resolved. The part of speech does not change.
    """
    with app_context.database.engine.connect() as connection:
        return resolve_correction_chains(
            connection.scalar(_SELECT_CORRECTIONS, {"corpus": corpus_id}) or []
        )


def resolve_correction_chains(corrections: Iterable[Sequence[Any]]) -> dict[tuple[str, str], str]:
    """Map `(lemma, pos)` to the end of its chain of `corrections`, which must have no cycle."""
    direct_corrections = {
        (lemma, pos_name): corrected
        for lemma, pos, corrected in corrections
        for pos_name in ([pos] if pos else UPOS)
    }
    mapping = {}
    for (lemma, pos), corrected in direct_corrections.items():
        while (corrected, pos) in direct_corrections:
            corrected = direct_corrections[corrected, pos]
        mapping[lemma, pos] = corrected
    return mapping


def prune_indexes(app_context: AppContext) -> None:
    """Delete the cached indexes of revisions that no longer exist."""
    with app_context.database.read() as session:
        app_context.indexes.prune_revisions(lambda: session.scalars(sa.select(Revision.key)).all())


def iter_revision_blocks(app_context: AppContext, revision_key: str) -> Iterable[IndexInputBlock]:
    """Return the revision's token blocks, without omitted tokens and with uncorrected lemmas."""
    row = _read_revision_columns(
        app_context,
        revision_key,
        Revision.blocks,
        Revision.omitted,
        Revision.tag_mapping,
        Corpus.language,
    )
    mapper = None if row.tag_mapping is None else TagMapper(row.language, row.tag_mapping)
    runs = pl.read_parquet(row.omitted).partition_by("block") if row.omitted else []
    omitted = {block_runs["block"][0]: block_runs for block_runs in runs}
    return drop_empty_blocks(
        exclude_ranges(block, omitted[block_id]) if block_id in omitted else block
        for block_id, block in zip(
            row.blocks, iter_stored_blocks(app_context, row.blocks, mapper), strict=True
        )
    )


def iter_stored_blocks(
    app_context: AppContext, block_ids: Sequence[int], mapper: TagMapper | None = None
) -> Iterator[IndexInputBlock]:
    """Yield the blocks `block_ids` in order, with their tags mapped by `mapper` if it is given.

    Raises `StaleRevisionError` if a block has been deleted.
    """
    for start in range(0, len(block_ids), _BLOCKS_PER_READ):
        batch_ids = block_ids[start : start + _BLOCKS_PER_READ]
        documents: dict[int, dict[int, int]] = defaultdict(dict)
        with app_context.database.read() as session:
            for row in session.execute(
                sa.select(StoredDocument.block_id, StoredDocument.start, StoredDocument.id)
                .where(StoredDocument.block_id.in_(batch_ids))
                .order_by(StoredDocument.start)
            ):
                documents[row.block_id][row.start] = row.id
            statement = sa.select(
                StoredBlock.id,
                StoredBlock.tokens,
                StoredBlock.data,
                StoredBlock.types,
                StoredBlock.outdated,
            )
            stored = {
                row.id: row
                for row in session.execute(statement.where(StoredBlock.id.in_(batch_ids)))
            }
        if len(stored) < len(batch_ids):
            raise StaleRevisionError(_STALE_REVISION_MESSAGE)
        packed_blocks = PackedTokens.iter_from_parquet(
            [stored[block_id][1:4] for block_id in batch_ids]
        )
        if mapper:
            packed_blocks = map(
                mapper.map_block,
                packed_blocks,
                (stored[block_id].outdated for block_id in batch_ids),
                strict=False,
            )
        yield from map(
            IndexInputBlock,
            packed_blocks,
            (documents[block_id] for block_id in batch_ids),
            strict=False,
        )


def _load_or_build[Opened](
    app_context: AppContext,
    name: str,
    stage: str,
    build: _IndexBuilder,
    read: Callable[[Path], Opened],
) -> Opened:
    """Return the cached index `name`. Servers and workers build a large one in a subprocess."""
    if (cached := app_context.indexes.get_if_current(name)) is not None:
        return cached  # type: ignore[no-any-return]
    token_count = _read_revision_columns(
        app_context, name.partition(".")[0], Revision.tokens
    ).tokens
    if not should_share_task(token_count):
        return app_context.indexes.get_or_build(
            name, partial(build, app_context, ignore_progress), read
        )

    def build_in_subprocess(directory: Path) -> None:
        app_context.task_runner.process_pool.run_task(
            partial(_build_with_progress, app_context.settings, token_count, build, directory)
        )

    load = partial(app_context.indexes.get_or_build, name, build_in_subprocess, read)
    return app_context.task_runner.run_task(app_context.indexes.get_path(name), stage, load)


def _build_with_progress(
    settings: Settings, token_count: int, build: _IndexBuilder, directory: Path
) -> None:
    def report_progress(stage: str, done: int) -> None:
        progress.report_progress((done / token_count + (stage == RELATIONS_STAGE)) / 2)

    build(AppContext(settings), report_progress, directory)


def _build_relation(
    revision_key: str,
    relation: Relation,
    app_context: AppContext,
    report: TokenProgressCallback,
    directory: Path,
) -> None:
    language = _read_revision_columns(app_context, revision_key, Corpus.language).language
    build_relation_index(
        directory, app_context.indexes.get_path(revision_key), language, relation, report
    )


def _build_revision_index(
    revision_key: str, app_context: AppContext, report: TokenProgressCallback, directory: Path
) -> None:
    row = _read_revision_columns(app_context, revision_key, Corpus.language, Revision.corrections)
    build_index(
        directory,
        iter_revision_blocks(app_context, revision_key),
        row.language,
        load_revision_grammar(app_context, revision_key),
        resolve_correction_chains(row.corrections),
        report,
    )


def _read_revision_columns(app_context: AppContext, revision_key: str, *columns: Any) -> Any:
    statement = sa.select(*columns).join_from(Revision, Corpus, Corpus.id == Revision.corpus_id)
    with app_context.database.read() as session:
        row = session.execute(statement.where(Revision.key == revision_key)).first()
    if row is None:
        raise StaleRevisionError(_STALE_REVISION_MESSAGE)
    return row
