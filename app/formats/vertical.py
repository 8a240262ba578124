"""Vertical files of CWB, Sketch Engine and TreeTagger: a token or a structure tag a line."""

import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from app.formats import annotated, structures
from app.formats.annotated import DocumentHeader, reject_invalid_rows
from app.formats.blocks import (
    IGNORED_COLUMNS,
    VERTICAL_COLUMNS,
    AnnotatedBlock,
    InvalidFileError,
    ReaderOptions,
    TextChunk,
)
from app.formats.characters import count_lines, iter_utf8_chunks, split_at_boundaries
from app.formats.column_detection import detect_columns, parse_declared_columns
from app.formats.structures import (
    CONTINUATION_MARK,
    DECLARATION_PATTERN,
    ENTITY_PATTERN,
    INLINE_TAGS,
    SENTENCE_TAGS,
    TAG_PATTERN,
    WRITTEN_COLUMN,
)
from app.formats.vertical_kernels import (
    LINE_FLAGS,
    SPACING_FLAGS,
    find_sentence_starts,
    infer_punctuation_spacing,
    intern_lines,
)
from app.nlp.packing import take_unchecked

_NON_TOKEN_LINE = re.compile(rf"{TAG_PATTERN}|{DECLARATION_PATTERN}|\s*")
_SENTENCE_TAG = re.compile(
    rf"\n[ \t]*<(/?)(?i:{'|'.join(SENTENCE_TAGS)})(?: [^\t\n]*)?(?<!/)>[ \t]*(?=\n)".encode()
)
_FINAL_PUNCTUATION = r"^[.!?…。！？؟।]+$"
_CLOSING_PUNCTUATION = r"""^(?:[)\]}"”“’»«]|'')$"""
_SPACING_PATTERNS = {
    "left": r"^(?:[.,;:!?…%)\]}”’。，！？]+|''|(?i:n['’]t|['’](?:s|d|m|re|ve|ll)))$",
    "right": r"^(?:[(\[{„‚‘¿¡$£]|``|\p{L}{1,2}['’])$",
    "quote": r'^["“«»]$',
    "any_quote": r'^["“«»„”]$',
}
# A token's line and the end of its sentence, with another token to come.
_LAST_TOKEN = re.compile(rb"\n[\w.?!].*\n(?=</s>\n(?:<[^\t\n]*>\n){,9}\w)")
_SEED = secrets.randbits(63)


def matches_format(suffix: str, sample: str, options: ReaderOptions) -> bool:
    """Return whether `suffix` or the lines of `sample` indicate one token per line."""
    if suffix in (".vrt", ".vert", ".vertical") or parse_declared_columns(sample):
        return True
    lines = [text for _, text in _sample_token_lines(sample)]
    # Prose has many spaces before its first tab or, after a number or a speaker, behind it.
    field = r"[^\t ]+(?: [^\t ]+){0,2}"
    patterns = [rf"{field} *(?<!\w:)\t *(?:[^\t ]+|{field} *\t.*)"]
    if len(lines) > 2:
        # Tabs have become spaces. Such a file is refused, but must not pass for prose.
        tag = r"[A-Z$][A-Z$.,(]+"
        patterns.append(rf"(?=.*[a-z])\S+ +(?:{tag} +\S+|\S+ +{tag})|[.,] +\S+ +\S+")
        # CoNLL-2009 and CoNLL-2003, likewise.
        patterns.append(r"(?=.* _ )\d+(?: +\S+){7,}|\S+ +\S+(?: +(?:O|[BI]-[A-Z]+))+")
    if options.columns or _SENTENCE_TAG.search(f"\n{sample}".encode()):
        patterns.append(r"[^\s<]+")
    token_line = re.compile("|".join(patterns))
    return sum(bool(token_line.fullmatch(text.strip())) for text in lines) > 0.6 * len(lines)


def _sample_token_lines(sample: str) -> list[tuple[int, str]]:
    """Return the number and text of the first 300 lines of `sample` that are not tags or blank."""
    token_lines = []
    for line, text in enumerate(sample.split("\n"), 1):
        if not _NON_TOKEN_LINE.fullmatch(text):
            token_lines.append((line, text))
            if len(token_lines) == 300:
                break
    return token_lines


def split_file(
    name: str, sample: str, file: BinaryIO, options: ReaderOptions
) -> Iterator[TextChunk]:
    """Detect a vertical `file`'s columns, label scheme and document tags; return its chunks."""
    chunks = iter_utf8_chunks(file, options.encoding)
    lines = _sample_token_lines(sample)
    rows = [[field.strip() for field in text.rstrip().split("\t")] for _, text in lines]
    columns = options.columns or parse_declared_columns(sample)
    header = tuple(field.lower() for field in rows[0]) if rows else ()
    if (
        len(header) > 1
        and "word" in header
        and len(set(header) & set(VERTICAL_COLUMNS)) == len(header)
    ):
        columns = columns or header
        *before, _, after = (next(chunks) + b"\n" * (len(rows) == 1)).split(b"\n", lines[0][0])
        chunks = chain([b"\n".join([*before, b"", after])], chunks)
        del rows[0], lines[0]
    if not rows:
        raise InvalidFileError("The file has no tokens.")
    columns = columns or detect_columns(rows, lines[0][0])
    deprel_index = columns.index("deprel") if "deprel" in columns else len(columns)
    labels = {row[deprel_index] for row in rows if deprel_index < min(len(row), len(columns))}
    layout = {
        "columns": list(columns),
        "scheme": annotated.detect_source_scheme(labels),
        "glue": WRITTEN_COLUMN in columns or bool(re.search(r"<g ?/>", sample)),
        "documents": structures.detect_document_tags(sample),
        "recursive": structures.find_recursive_structures(sample),
    }
    return build_vertical_chunks(name, chunks, layout)


def build_vertical_chunks(
    name: str, chunks: Iterable[bytes], layout: dict[str, Any]
) -> Iterator[TextChunk]:
    """Regroup the vertical data in `chunks` at sentence ends, recording the open structures."""
    open_structures: structures.OpenStructures = []
    starts_in_sentence = False

    def find_boundary(data: bytes) -> int:
        return _find_sentence_boundary(data, layout, starts_in_sentence)

    for line, data in split_at_boundaries(chunks, annotated.TEXT_CHUNK_BYTES, find_boundary):
        context = {
            "name": name,
            "layout": layout,
            "open": [*open_structures],
            "inside": starts_in_sentence,
        }
        yield TextChunk("vertical", line, data, context)
        for _ in _find_document_boundaries(data, open_structures, layout):
            pass
        starts_in_sentence = _is_inside_sentence(data, len(data), starts_in_sentence)


def _find_document_boundaries(
    data: bytes, open_structures: structures.OpenStructures, layout: dict[str, Any]
) -> Iterator[int]:
    return structures.iter_document_boundaries(
        data, open_structures, layout["documents"], layout.get("recursive", ())
    )


def _is_inside_sentence(data: bytes, end: int, starts_in_sentence: bool) -> bool:
    """Return whether an `<s>` is open at offset `end` of `data`."""
    for start in (max(end - 32_000, 0), 0):
        if slashes := _SENTENCE_TAG.findall(b"\n"[start:] + data[start:end]):
            return not slashes[-1]
    return starts_in_sentence


def _find_sentence_boundary(data: bytes, layout: dict[str, Any], starts_in_sentence: bool) -> int:
    """Return the offset after the last complete sentence, before the tags that follow it, or 0."""
    end = data.rfind(b"\n") + 1
    if sentence_ends := [
        match.end() for match in _LAST_TOKEN.finditer(data, max(end - 32_000, 0), end)
    ]:
        return sentence_ends[-1]
    # A tail this short holds no sentence that is cut for its length.
    for start in sorted({data.find(b"\n", max(end - 32_000, 0), end) + 1, 0}, reverse=True):
        if start and end <= 32_000:
            continue
        context = {"inside": _is_inside_sentence(data, start, starts_in_sentence)}
        tail = TextChunk("vertical", 1, data[start:end], context)
        rows = annotated.split_long_sentences(_parse_token_rows([tail], layout)[0])
        ends = rows.filter(pl.col("sentence_start").shift(-1))["line"]
        if len(ends):
            return end - len(tail.data.split(b"\n", ends[-1])[-1])
    return 0


def _parse_token_rows(
    text_chunks: Sequence[TextChunk], layout: dict[str, Any]
) -> tuple[pl.DataFrame, pl.DataFrame, list[int]]:
    """Return token rows, the distinct lines that `type` indexes, and each chunk's first line.

    Lines repeat as words do, so all string processing is done once for each distinct line.
    """
    data, first_lines = annotated.concatenate_chunks(text_chunks)
    line_ids, distinct = intern_lines(np.frombuffer(data, np.uint8), count_lines(data), _SEED)
    types = _parse_distinct_lines(pl.read_lines(distinct.tobytes()).to_series(), layout)
    # A chunk inherits its state from the preceding chunk of its file, not of this table.
    starts_in_sentence = np.array([chunk.context["inside"] for chunk in text_chunks])
    line_flags = take_unchecked(_pack_flags(types.select(LINE_FLAGS)), line_ids)
    token_lines, starts, glued = find_sentence_starts(
        line_flags, np.array(first_lines) - first_lines[0], starts_in_sentence
    )
    rows = {
        "line": token_lines + first_lines[0],
        "type": take_unchecked(line_ids, token_lines),
        "sentence_start": starts,
    }
    return pl.DataFrame(rows | {"glued": glued}), types, first_lines


def _pack_flags(flags: pl.DataFrame) -> np.ndarray:
    """Return each row of the boolean `flags` as a bit mask, with the first column as bit 0."""
    bits = flags.fill_null(False).to_numpy() @ (1 << np.arange(flags.width, dtype=np.int16))
    return np.asarray(bits)


def _parse_distinct_lines(texts: pl.Series, layout: dict[str, Any]) -> pl.DataFrame:
    """Return the fields and `LINE_FLAGS` of each line in `texts`, and whether it lacks columns."""
    columns, text = layout["columns"], pl.col("text")
    types = annotated.normalize_series(texts).to_frame("text")
    types = types.with_columns(
        tag_=pl.when(text.str.contains("<", literal=True))
        .then(text)
        .str.extract_groups(f"^{TAG_PATTERN}$"),
        split=text.str.split_exact("\t", len(columns) - 1),
    )
    fields = {
        "tag" if name == "pos" else name: _decode_column_entities(
            types["split"].struct[index]
        ).str.strip_chars()
        for index, name in enumerate(columns)
        if name not in IGNORED_COLUMNS
    }
    end_slash, name, _, empty_slash = (pl.col("tag_").struct[index] for index in range(4))
    name = name.str.to_lowercase()
    is_blank = text.str.strip_chars() == ""
    is_markup = name.is_not_null() | text.str.contains(f"^{DECLARATION_PATTERN}$")
    word = pl.col("word")
    return types.with_columns(**fields).select(
        "text",
        *fields,
        # A spreadsheet pads a title with tabs.
        short=pl.col("split").struct[len(columns) - 1].is_null()
        | ((len(columns) > 1) & ~text.str.contains(r"\t\s*\S")),
        # A white-space token is dropped, unless heads may point to it.
        token=~is_markup & ~is_blank & (word.ne_missing("") | ("head" in columns)),
        opens=name.is_in(SENTENCE_TAGS) & (empty_slash == "") & (end_slash == ""),
        closes=name.is_in(SENTENCE_TAGS) & (empty_slash == "") & (end_slash != ""),
        edge=name.is_in(SENTENCE_TAGS) | (name.is_in(layout["documents"]) & (empty_slash == "")),
        loose=is_blank | ~name.is_in(INLINE_TAGS),
        glue=name == "g",
        # Numbered or parsed sentences do not end at every full stop.
        final=word.str.contains(_FINAL_PUNCTUATION)
        & ("id" not in columns and "head" not in columns),
        closing=word.str.contains(_CLOSING_PUNCTUATION),
        one=pl.col("id").eq_missing("1") if "id" in columns else False,
    )


def _decode_column_entities(values: pl.Series) -> pl.Series:
    escaped = values.filter(values.str.contains(ENTITY_PATTERN)).unique()
    return (
        values.replace({value: structures.decode_entities(value) for value in escaped})
        if len(escaped)
        else values
    )


def parse_chunks(text_chunks: Sequence[TextChunk], options: ReaderOptions) -> list[AnnotatedBlock]:
    """Parse vertical `text_chunks` with the same layout, and return one token block for each."""
    layout = text_chunks[0].context["layout"]
    columns = layout["columns"]
    rows, types, first_lines = _parse_token_rows(text_chunks, layout)
    type_ids = rows["type"]
    if (types["token"] & (types["short"] | (types["word"] == ""))).any():
        token_rows = rows.hstack(types.select("text", "short", "word")[type_ids])
        reject_invalid_rows(
            token_rows,
            pl.col("short"),
            f"{{text!r}} is not a structure tag, and lacks some of the columns {','.join(columns)}"
            ". Put tabs between its fields, or name the file's columns with the columns option.",
        )
        reject_invalid_rows(
            token_rows, pl.col("word") == "", "The word is empty or white space. Remove this token."
        )
    types = types.with_columns(pl.col(pl.String).fill_null(""))
    types = annotated.fill_missing_annotations(types)
    written = pl.col(WRITTEN_COLUMN).replace({"_": None, "": None, CONTINUATION_MARK: ""})
    types = types.with_columns(
        written=written if WRITTEN_COLUMN in columns else pl.lit(None, pl.String)
    )
    if "head" in columns:
        rows = annotated.resolve_head_offsets(rows, types := annotated.parse_head_columns(types))
    else:
        rows = annotated.split_long_sentences(rows).with_columns(head=0)
    glued = pl.col("glued")
    if not layout["glue"]:
        glued |= infer_glue(types, rows)
    is_last = pl.col("sentence_start").shift(-1, fill_value=True)
    if WRITTEN_COLUMN in columns:
        glued |= types["written"].eq_missing("")[type_ids].shift(-1, fill_value=False)
    rows = rows.with_columns(space_after=is_last | ~glued)
    document_headers = map(_parse_document_headers, text_chunks, first_lines, strict=False)
    return annotated.build_token_blocks(
        rows, types, options.language, layout["scheme"], first_lines, document_headers
    )


def infer_glue(types: pl.DataFrame, rows: pl.DataFrame) -> pl.Series:
    """Return a mask of the `rows` with no following space, inferred from punctuation."""
    flags = types.select(
        pl.col("word").str.contains(_SPACING_PATTERNS[name]).alias(name) for name in SPACING_FLAGS
    )
    spacing_flags = take_unchecked(_pack_flags(flags), rows["type"].to_numpy())
    return pl.Series(infer_punctuation_spacing(spacing_flags, rows["sentence_start"].to_numpy()))


def _parse_document_headers(chunk: TextChunk, first_line: int) -> list[DocumentHeader]:
    """Return the header of each document that starts in `chunk`, with lines from `first_line`."""
    file_name, layout = chunk.context["name"], chunk.context["layout"]
    open_structures = list(chunk.context["open"])
    headers: list[DocumentHeader] = [(first_line, file_name, {})] if chunk.first_line == 1 else []
    line_offset = previous_offset = 0
    for offset in _find_document_boundaries(chunk.data, open_structures, layout):
        line_offset += count_lines(memoryview(chunk.data)[previous_offset:offset])
        previous_offset = offset
        name, metadata = structures.extract_document_metadata(open_structures, layout["documents"])
        headers.append(
            (
                first_line + line_offset,
                name or f"{file_name}:{chunk.first_line + line_offset}",
                metadata,
            )
        )
    return headers
