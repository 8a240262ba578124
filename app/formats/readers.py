"""Format dispatch: splits files into chunks (cheap), and parses chunks into token blocks."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import BinaryIO, Protocol

from app.formats import (
    annotated,
    conllu,
    docx,
    gutenberg,
    inline_tags,
    leipzig,
    markdown,
    pdf,
    plain_text,
    records,
    structured_text,
    subtitles,
    tei,
    vertical,
    webpages,
)
from app.formats.blocks import AnnotatedBlock, InvalidFileError, ReaderOptions, TextChunk
from app.formats.characters import read_sample, reject_binary_file, resolve_encoding


class FormatReader(Protocol):
    """The interface of a format's module. `sample` is the decoded start of the file."""

    def matches_format(self, suffix: str, sample: str, options: ReaderOptions) -> bool: ...

    def split_file(
        self, name: str, sample: str, file: BinaryIO, options: ReaderOptions
    ) -> Iterator[TextChunk]: ...


# The first reader whose `matches_format` returns True is used.
READERS: tuple[FormatReader, ...] = (
    pdf,
    docx,
    markdown,
    subtitles,
    gutenberg,
    conllu,
    tei,
    webpages,
    inline_tags,
    leipzig,
    records,
    vertical,
    structured_text,
    plain_text,
)
# The parser for each chunk format. It takes chunks with the same `layout` in their context, and
# returns one block per chunk.
_ANNOTATORS = {
    "conllu": conllu.parse_chunks,
    "vertical": vertical.parse_chunks,
    "text": plain_text.parse_chunks,
}
_SUPPORTED_FORMATS_HINT = (
    "Firthian reads plain text, TEI, BNC XML, HTML, DOCX, PDF, Markdown, subtitles, JSON Lines, "
    "CSV, xlsx, CoNLL, word_TAG text and vertical files."
)

_UNSUPPORTED_SUFFIXES = {
    ".doc": "Old Word",
    ".xls": "Old Excel",
    ".odt": "OpenDocument",
    ".ods": "OpenDocument",
    ".rtf": "RTF",
    ".epub": "EPUB",
    ".pptx": "PowerPoint",
    ".7z": "7-Zip",
    ".rar": "RAR",
}
# Unsupported formats that would be read as plain text: their suffixes and a pattern of their start.
_UNSUPPORTED_TEXT_FORMATS = {
    "XML files other than TEI": ((".xml", ".sgml"), r"\s*<(?:\?xml|([\w:]+)[\s>](?s:.*?)</\1>)"),
    "CoNLL files without tabs": ((".conll",), r"(?!)"),
    "RTF files": ((), r"\{\\rtf"),
}


def get_format_suffix(name: str) -> str:
    """Return the lower-case extension of `name`, ignoring `.gz`, `.bz2` and `.xz`."""
    return PurePosixPath(re.sub(r"(\.(gz|bz2|xz))+$", "", name.lower())).suffix


def split_corpus_file(name: str, file: BinaryIO, options: ReaderOptions) -> Iterator[TextChunk]:
    """Detect the format and encoding of `file`, and yield its chunks.

    Raises `InvalidFileError`, possibly after some chunks have been yielded.
    """
    suffix = get_format_suffix(name)
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise _build_unsupported_error(f"{_UNSUPPORTED_SUFFIXES[suffix]} files")
    if leipzig.AUXILIARY_FILE_NAME.search(name):
        raise InvalidFileError("Of a Leipzig corpus, only the file of sentences is imported.")
    options = replace(options, encoding=resolve_encoding(file, options.encoding, options.language))
    if not (sample := read_sample(file, options.encoding)):
        raise InvalidFileError("The file has no text.")
    reader = next(
        candidate for candidate in READERS if candidate.matches_format(suffix, sample, options)
    )
    is_text_file = reader not in (pdf, docx) and suffix not in (".xlsx", ".xlsm")
    if is_text_file:
        reject_binary_file(file, options.encoding, _SUPPORTED_FORMATS_HINT)
    if reader is plain_text:
        for format_name, (suffixes, start_pattern) in _UNSUPPORTED_TEXT_FORMATS.items():
            if suffix in suffixes or re.match(start_pattern, sample):
                raise _build_unsupported_error(format_name)
        if suffix in records.TABLE_SUFFIXES:
            reader = records
    for chunk in reader.split_file(name, sample, file, options):
        chunk.context["encoding"] = options.encoding if is_text_file else None
        yield chunk


def _build_unsupported_error(format_name: str) -> InvalidFileError:
    return InvalidFileError(
        f"{format_name} cannot be imported. {_SUPPORTED_FORMATS_HINT} Convert it to one of these."
    )


def annotate_chunks(
    chunks: Sequence[TextChunk], options: ReaderOptions
) -> list[AnnotatedBlock | InvalidFileError]:
    """Return a token block or an error for each of `chunks`, in order.

    Chunks with the same format and layout are parsed in batches.
    """
    groups: dict[tuple[str, str, int], list[int]] = defaultdict(list)
    batch_index = batch_bytes = 0
    for index, chunk in enumerate(chunks):
        # A batch needs no more memory than one large chunk.
        if (batch_bytes := batch_bytes + len(chunk.data)) > annotated.TEXT_CHUNK_BYTES:
            batch_index, batch_bytes = batch_index + 1, len(chunk.data)
        groups[chunk.format, repr(chunk.context.get("layout")), batch_index].append(index)
    results: dict[int, AnnotatedBlock | InvalidFileError] = {}
    for group in groups.values():
        results.update(
            zip(group, _parse_batch([chunks[index] for index in group], options), strict=True)
        )
    return [results[index] for index in range(len(chunks))]


def _parse_batch(
    chunks: Sequence[TextChunk], options: ReaderOptions
) -> Sequence[AnnotatedBlock | InvalidFileError]:
    """Parse `chunks` together. On failure, bisect the batch to isolate each invalid chunk."""
    try:
        return _ANNOTATORS[chunks[0].format](chunks, options)
    except InvalidFileError as error:
        if len(chunks) == 1:
            # A converted chunk's line numbers differ from those of the user's file.
            is_converted = chunks[0].context.get("layout", {}).get("converted")
            return [InvalidFileError(error.cause) if is_converted else error]
    midpoint = len(chunks) // 2
    return [*_parse_batch(chunks[:midpoint], options), *_parse_batch(chunks[midpoint:], options)]
