"""CoNLL-U, the format of Universal Dependencies."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import partial
from typing import BinaryIO

import polars as pl

from app.formats import annotated, vertical
from app.formats.annotated import DocumentHeader, reject_invalid_rows
from app.formats.blocks import AnnotatedBlock, InvalidFileError, ReaderOptions, TextChunk
from app.formats.characters import iter_utf8_chunks, split_at_boundaries

_FIELDS = ("id", "word", "lemma", "upos", "tag", "feats", "head", "deprel", "deps", "misc")
# A word line near the top, even one whose tabs have become spaces.
_FILE_START = re.compile(
    r"(?:\s*#.*\n)*?\s*# *sent_id *=|(?:\s*#.*\n)*+\s*+(?:.*\n){,4}?"
    r"(?:\d+(?:\t[^\t\n]*){5}\t(?:\d+|_)(?:\t[^\t\n]*){3}[ \t]*$"
    r"|1(?: +\S+){2} +[A-Z_]+(?: +\S+){2} +\d+ +[a-z:]+(?: +\S+){2}$)",
    re.MULTILINE,
)
_COLUMNS_COMMENT = re.compile(r"\s*# *global\.columns *=(.*)")
_STANDARD_COLUMNS = "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC".split()
_LAST_WORD = re.compile(rb"\n\d+\t.*\n(?=(?:[ \t]*(?:#.*)?\n)*1[-\t])")
_LAST_WORD_WITHOUT_ID = re.compile(rb"\n[^#\s].*\n(?=[ \t]*\n(?:[ \t]*(?:#.*)?\n)*+[^#\s])")
_COLUMN_SYNONYMS = {"UPOSTAG": "UPOS", "XPOSTAG": "XPOS"}
_NEWDOC = re.compile(r"#\s*newdoc(?:[ _]id\s*=?\s*(.*))?")
_META = re.compile(r"#\s*meta::(.+?)\s*=\s*(.+)")


def matches_format(suffix: str, sample: str, options: ReaderOptions) -> bool:
    """Return whether the file's `suffix` or `sample` indicates CoNLL-U or CoNLL-U Plus."""
    if suffix in (".conllu", ".conllup", ".cupt") or _COLUMNS_COMMENT.match(sample):
        return True
    if suffix in (".vrt", ".vert") and options.columns:
        return False
    return bool(_FILE_START.match(sample)) and not re.search(r"(?m)^</?s[ >]", sample)


def split_file(
    name: str, sample: str, file: BinaryIO, options: ReaderOptions
) -> Iterator[TextChunk]:
    """Yield a CoNLL-U `file` as chunks of whole sentences, with its columns and label scheme."""
    chunks = iter_utf8_chunks(file, options.encoding)
    if not re.search(r"(?m)^[ \t]*[^#\s]", sample):
        raise InvalidFileError("The file has no words.")
    fields = _detect_fields(name, sample)
    rows = (line.split("\t") for line in sample.split("\n") if not line.startswith("#"))
    labels = (dict(zip(fields, row, strict=False)).get("deprel", "") for row in rows)
    layout = {"fields": fields, "scheme": annotated.detect_source_scheme(labels)}
    last_word = _LAST_WORD if fields[0] == "id" else _LAST_WORD_WITHOUT_ID
    for line, data in split_at_boundaries(
        chunks, annotated.TEXT_CHUNK_BYTES, partial(_find_boundary, last_word)
    ):
        yield TextChunk("conllu", line, data, {"name": name, "layout": layout})


def _detect_fields(name: str, sample: str) -> list[str]:
    """Return the field name of each column, from `global.columns` or else the standard order.

    CoNLL-U Plus, such as PARSEME's .cupt, declares its columns. Nonstandard ones are ignored.
    """
    if declared := _COLUMNS_COMMENT.match(sample):
        names = [_COLUMN_SYNONYMS.get(name, name) for name in declared[1].upper().split()]
    else:
        names = _STANDARD_COLUMNS + ["PARSEME:MWE"] * (".cupt" in name.lower())
    if "FORM" not in names or len(set(names)) < len(names):
        raise InvalidFileError("The columns must include FORM, and each be named once.", 1)
    field_by_column = dict(zip(_STANDARD_COLUMNS, _FIELDS, strict=True))
    return [field_by_column.get(name, f"ignored {index}") for index, name in enumerate(names)]


def _find_boundary(last_word: re.Pattern[bytes], data: bytes) -> int:
    """Return the offset after the last complete sentence, before the next one's comments, or 0."""
    for start in (max(0, len(data) - 32_000), 0):
        if ends := [match.end() for match in last_word.finditer(data, start)]:
            return ends[-1]
    return 0


def parse_chunks(chunks: Sequence[TextChunk], options: ReaderOptions) -> list[AnnotatedBlock]:
    """Parse CoNLL-U `chunks` with the same layout, and return one token block for each."""
    data, first_lines = annotated.concatenate_chunks(chunks)
    lines = pl.read_lines(data, name="text").with_row_index("line", first_lines[0])
    layout = chunks[0].context["layout"]
    text, names = pl.col("text"), layout["fields"]
    lines = lines.with_columns(annotated.normalize_series(lines["text"]).str.strip_chars())
    lines = lines.with_columns(sentence=(text == "").cum_sum()).filter(text != "")
    is_comment = text.str.starts_with("#")
    if names[0] != "id":
        # The first field may be a word such as #hashtag, or # itself.
        is_comment = text.str.contains(
            r"^#(?: |[^\t]*=[^\t]*$)" if len(names) == 1 else r"^#[^\t]*$"
        )
    rows = lines.filter(~is_comment).with_columns(
        fields=text.str.count_matches("\t", literal=True) + 1
    )
    reject_invalid_rows(
        rows,
        pl.col("fields") != len(names),
        f"A CoNLL-U line has {len(names)} fields with tabs between them, "
        "but {text!r} has {fields}.",
    )
    fields = text.str.split_exact("\t", len(names) - 1).struct.rename_fields(names)
    rows = rows.select("line", "sentence", fields.struct.unnest())
    if "id" not in names:
        word_id = pl.int_range(1, pl.len() + 1).over("sentence")
        rows = rows.with_columns(id=word_id.cast(pl.String))
    rows = rows.select(
        "line",
        *(name if name in rows else pl.lit("_").alias(name) for name in _FIELDS if name != "deps"),
    )
    rows = _merge_multiword_tokens(rows.with_columns(pl.col(pl.String).str.strip_chars()))
    reject_invalid_rows(
        rows, pl.col("word") == "", "The word is empty or white space. Remove this token."
    )
    rows = rows.with_columns(
        sentence_start=(pl.col("id") == "1") | annotated.is_chunk_start(first_lines),
    )
    types = annotated.parse_head_columns(annotated.fill_missing_annotations(rows))
    rows = rows.select("line", "sentence_start", "space_after").with_row_index("type")
    rows = annotated.resolve_head_offsets(rows, types)
    if layout["scheme"] == "malt" and rows["space_after"].all():
        # CoNLL-2007 has the same ten columns, but does not record spacing.
        is_last = pl.col("sentence_start").shift(-1, fill_value=True)
        rows = rows.with_columns(space_after=is_last | ~vertical.infer_glue(types, rows))
    comments = (
        lines.filter(is_comment).drop("sentence").filter(text.str.contains(r"^#\s*(newdoc|meta::)"))
    )
    document_headers = _parse_document_headers(chunks, first_lines, comments, rows["line"])
    return annotated.build_token_blocks(
        rows, types, options.language, layout["scheme"], first_lines, document_headers
    )


def _merge_multiword_tokens(rows: pl.DataFrame) -> pl.DataFrame:
    """Drop empty nodes, and merge each range line (`3-4 des`) into the words that it spans."""
    token_id, is_range = pl.col("id"), pl.col("ranged")
    rows = rows.filter(~token_id.str.contains(r"^\d+\.\d+$")).with_columns(
        ranged=token_id.str.contains(r"^\d+-\d+$"),
        space_after=~pl.col("misc").str.contains(r"(?:^|[|\s])SpaceAfter=No\b"),
        written=pl.lit(None, pl.String),
    )
    ranges = rows.with_row_index("row").filter(is_range)
    if ranges.is_empty():
        return rows
    bounds = ranges["id"].str.split_exact("-", 1).struct.unnest().cast(pl.Int64, strict=False)
    first_ids, last_ids = bounds.fill_null(0)
    range_rows, sizes, token_ids = (
        ranges["row"].cast(pl.Int64),
        last_ids - first_ids + 1,
        rows["id"],
    )
    reject_invalid_rows(
        ranges,
        (sizes < 1)
        | (token_ids.gather((range_rows + 1).clip(0, len(rows) - 1)) != first_ids.cast(pl.String))
        | (
            token_ids.gather((range_rows + sizes).clip(0, len(rows) - 1))
            != last_ids.cast(pl.String)
        ),
        "The range {id} must be followed by the words that it spans.",
    )
    spanned_rows = pl.select(
        pl.int_ranges(range_rows + 1, range_rows + sizes + 1).explode()
    ).to_series()
    return rows.with_columns(
        rows["written"].scatter(spanned_rows, "").scatter(range_rows + 1, ranges["word"]),
        rows["space_after"]
        .scatter(spanned_rows, False)
        .scatter(range_rows + sizes, ranges["space_after"]),
    ).filter(~is_range)


def _parse_document_headers(
    chunks: Sequence[TextChunk],
    first_lines: list[int],
    comments: pl.DataFrame,
    word_lines: pl.Series,
) -> list[list[DocumentHeader]]:
    """Return each chunk's document headers, from its `newdoc` and `meta::` `comments`.

    A document gets the `meta::` comments that precede the same sentence as its `newdoc`.
    """
    headers: list[list[DocumentHeader]] = [
        [(first_line, chunk.context["name"], {})] if chunk.first_line == 1 else []
        for chunk, first_line in zip(chunks, first_lines, strict=True)
    ]
    metadata_by_row: dict[tuple[int, int], dict[str, str]] = {
        (chunk_index, row): chunk_headers[0][2]
        for chunk_index, (chunk_headers, row) in enumerate(
            zip(headers, word_lines.search_sorted(pl.Series(first_lines)), strict=True)
        )
        if chunk_headers
    }
    for (line, text), row in zip(
        comments.rows(), word_lines.search_sorted(comments["line"]), strict=True
    ):
        chunk_index = bisect_right(first_lines, line) - 1
        metadata = metadata_by_row.setdefault((chunk_index, row), {})
        if match := _NEWDOC.fullmatch(text):
            chunk = chunks[chunk_index]
            name = (
                match[1]
                or f"{chunk.context['name']}:{line - first_lines[chunk_index] + chunk.first_line}"
            )
            headers[chunk_index].append((line, name, metadata))
        elif match := _META.fullmatch(text):
            metadata[match[1]] = match[2]
    return headers
