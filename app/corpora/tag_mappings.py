"""An admin's table from tag to UPOS: reading it, and checking that an import's tags are mapped."""

import io
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import BinaryIO

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core.app_context import AppContext
from app.core.jobs import update_job
from app.corpora.publishing import BLOCK_SOURCE_JOIN
from app.db.corpora import Corpus, StoredBlock
from app.db.imports import SourceFile
from app.db.jobs import Job
from app.formats.blocks import InvalidFileError
from app.formats.tables import ParsedTable, find_column, read_table
from app.formats.tagging import MAX_UNMAPPED_FRACTION
from app.nlp.pos import parse_pos
from app.nlp.tags import UNIVERSAL, load_tagsets
from app.nlp.tokens import UPOS
from app.runtime.errors import InvalidInputError

MAX_TABLE_ROWS = 20_000
MAX_TABLE_BYTES = 5_000_000

_REPORTED_TAG_COUNT = 20
_TAG_COLUMNS = ("tag", "xpos", "source tag", "original tag")
_UPOS_COLUMNS = ("upos", "ud", "universal", "universal pos", "part of speech", "word class")


def read_tag_mapping(name: str, file: BinaryIO) -> dict[str, str]:
    """Read a table with the columns `tag` and `upos`. A row with an empty `upos` is skipped."""
    if len(data := file.read(MAX_TABLE_BYTES + 1)) > MAX_TABLE_BYTES:
        raise InvalidInputError(
            f"{name}: A tag mapping may have {MAX_TABLE_BYTES // 10**6} MB at most."
        )
    mapping: dict[str, str] = {}
    try:
        table = read_table(
            name,
            io.BytesIO(data),
            expected_columns=(*_TAG_COLUMNS, *_UPOS_COLUMNS),
            default_columns=("tag", "upos"),
        )
        if len(table.lines) > MAX_TABLE_ROWS:
            raise InvalidFileError(f"A tag mapping may have {MAX_TABLE_ROWS:,} rows at most.")
        for line, tag, value in _iter_mapping_rows(table):
            if (upos := parse_pos(value) or load_tagsets()[UNIVERSAL].get_upos(value)) is None:
                raise InvalidFileError(
                    f"{value[:60]!r} is not a part of speech. Choose from: {', '.join(UPOS)}. "
                    "In a header row, name the columns tag and upos.",
                    line,
                )
            if not tag:
                raise InvalidFileError(f"This row has the part of speech {upos} but no tag.", line)
            if mapping.setdefault(tag, upos) != upos:
                raise InvalidFileError(
                    f"The tag {tag[:60]!r} is mapped to both {mapping[tag]} and {upos}.", line
                )
        if not mapping:
            raise InvalidFileError("No row maps a tag. Fill in the columns tag and upos.")
    except InvalidFileError as error:
        raise InvalidInputError(f"{name}: {error}") from None
    return mapping


def _iter_mapping_rows(table: ParsedTable) -> Iterator[tuple[int, str, str]]:
    """Yield the line number, tag and part of speech of each row that has a part of speech."""
    columns = [name for name in table.frame.columns if (table.frame[name] != "").any()]
    tag_column, upos_column = table.find_column(*_TAG_COLUMNS), table.find_column(*_UPOS_COLUMNS)
    other_columns = [name for name in columns if name not in (tag_column, upos_column)]
    # Beside one recognized column, the other is `pos` or else the first that remains.
    other_column = find_column(other_columns, "pos") or next(iter(other_columns), None)
    if (tag_column := tag_column or other_column) is None:
        raise InvalidFileError("No column is called tag. Name the columns tag and upos.")
    if upos_column := upos_column or other_column:
        rows = table.frame.select(tag_column, upos_column).rows()
    else:
        # A typed list has spaces between its columns.
        rows = [(*cell.rsplit(None, 1), "")[:2] for cell in table.frame[tag_column] if cell]
    for line, (tag, value) in zip(table.lines, rows, strict=False):
        if value and (tag.lower(), value.lower()) != ("tag", "upos"):
            yield line, tag, value


def get_tag_mapping(session: Session, corpus_id: int | None) -> dict[str, str]:
    return session.scalar(sa.select(Corpus.tag_mapping).filter_by(id=corpus_id)) or {}


def count_unmapped_tags(
    session: Session, job_id: int, mapping: Mapping[str, str]
) -> tuple[Counter[str], int]:
    """Return the token count of each tag that `mapping` lacks, and of the whole import."""
    unmapped_tags: Counter[str] = Counter()
    token_count = 0
    for block in session.execute(
        sa.select(StoredBlock.tokens, StoredBlock.unmapped_tags)
        .join(SourceFile, BLOCK_SOURCE_JOIN)
        .where(StoredBlock.job_id == job_id, SourceFile.state.in_(("pending", "imported")))
    ):
        token_count += block.tokens
        unmapped_tags.update(block.unmapped_tags)
    for tag in mapping:
        del unmapped_tags[tag]
    return unmapped_tags, token_count


def check_tag_coverage(app_context: AppContext, job: Job) -> None:
    """Record the import's unmapped tags; raise `InvalidInputError` over `MAX_UNMAPPED_FRACTION`."""
    with app_context.database.read() as session:
        mapping = get_tag_mapping(session, job.corpus_id)
        unmapped_tags, token_count = count_unmapped_tags(session, job.id, mapping)
    most_frequent = dict(unmapped_tags.most_common(_REPORTED_TAG_COUNT))
    if most_frequent or job.unmapped_tags:
        update_job(app_context, job.id, unmapped_tags=most_frequent)
    if unmapped_tags.total() > MAX_UNMAPPED_FRACTION * token_count:
        names = ", ".join(f"{tag[:40]} ({count:,})" for tag, count in most_frequent.items())
        if remaining_count := len(unmapped_tags) - len(most_frequent):
            names += f" and {remaining_count:,} more"
        raise InvalidInputError(
            f"{unmapped_tags.total() / token_count:.1%} of the tokens have a tag with no mapping "
            f"to a part of speech, and the limit is {MAX_UNMAPPED_FRACTION:.0%}: {names}. "
            "Map them on the corpus's Tags page or with `firthian corpus tags CORPUS TABLE`, and "
            "the import continues. If these are no tags, check the language and the columns."
        )
