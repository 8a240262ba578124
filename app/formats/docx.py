"""Word documents: the body with its tables and text boxes, as if all changes were accepted."""

import re
from collections.abc import Iterator
from typing import Any, BinaryIO

lazy import docx

from app.formats.blocks import InvalidFileError, ReaderOptions, TextChunk
from app.formats.characters import normalize_field
from app.formats.office import open_package, translate_read_errors
from app.formats.plain_text import RawDocument, build_text_chunks
from app.formats.reflow import split_paragraphs

_WORD_NAMESPACE = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# A drawing is stored twice, once as the fallback for old programs.
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_EXCLUDED_TAGS = {_FALLBACK, *(_WORD_NAMESPACE + name for name in ("del", "moveFrom", "pPr", "rt"))}
_CHARACTERS = {
    _WORD_NAMESPACE + name: character
    for name, character in {
        "tab": " ",
        "ptab": " ",
        "br": "\n",
        "cr": "\n",
        "noBreakHyphen": "-",
    }.items()
}
_TRUE_VALUES = ("true", "1", "on")
# Built-in styles have English names in every locale.
_GENERATED_STYLE = re.compile(r"(?i)placeholder text|toc \d|table of figures|index \d")
_MAX_STYLE_DEPTH = 20


def matches_format(suffix: str, sample: str, options: ReaderOptions) -> bool:
    """Return whether `suffix` is that of a Word document."""
    return suffix == ".docx"


def split_file(
    name: str, sample: str, file: BinaryIO, options: ReaderOptions
) -> Iterator[TextChunk]:
    """Return a Word `file`'s visible paragraphs as raw text chunks, with its title and author."""

    with translate_read_errors("a Word document"):
        document = docx.Document(open_package(file))
        properties = {
            "title": document.core_properties.title,
            "author": document.core_properties.author,
        }
        paragraph_parts: list[list[str]] = [[]]
        _remove_hidden_runs(document.element.body, document.styles.element)
        _collect_text(document.element.body, paragraph_parts[0], paragraph_parts)
    metadata = {
        key: normalize_field(value) for key, value in properties.items() if normalize_field(value)
    }
    lines = (
        f"{line}\n".encode()
        for parts in paragraph_parts
        for line in split_paragraphs("".join(parts), options.language)
    )
    return build_text_chunks([RawDocument(name, metadata, lines)], is_wrapped=False)


def _get_property(element: Any, *path: str) -> str | None:
    """Return the `val` of the descendant at `path`: "true" if it has none, None if it is absent."""
    for name in path:
        if (element := next(element.iterchildren(_WORD_NAMESPACE + name), None)) is None:
            return None
    return str(element.get(_WORD_NAMESPACE + "val", "true"))


def _is_generated_content(element: Any) -> bool:
    """Return whether `element` is a content control showing its prompt, or a table of contents."""
    if element.tag != _WORD_NAMESPACE + "sdt":
        return False
    gallery = _get_property(element, "sdtPr", "docPartObj", "docPartGallery")
    return (
        _get_property(element, "sdtPr", "showingPlcHdr") in _TRUE_VALUES
        or gallery == "Table of Contents"
    )


def _find_hidden_styles(styles: Any) -> set[str]:
    """Return the ids of the styles that hide text, or that mark prompts or generated lists."""
    by_id = {
        style.get(_WORD_NAMESPACE + "styleId"): style
        for style in styles.iterchildren(_WORD_NAMESPACE + "style")
    }
    hidden_ids = set()
    for style_id, style in by_id.items():
        if _GENERATED_STYLE.fullmatch(_get_property(style, "name") or ""):
            hidden_ids.add(style_id)
        for _ in range(_MAX_STYLE_DEPTH):
            vanish = _get_property(style, "rPr", "vanish")
            style = by_id.get(_get_property(style, "basedOn") or "")
            if vanish or style is None:
                break
        if vanish in _TRUE_VALUES:
            hidden_ids.add(style_id)
    return hidden_ids


def _remove_hidden_runs(body: Any, styles: Any) -> None:
    """Empty each hidden run. A run's own `vanish` property outranks its styles."""
    hidden_styles = _find_hidden_styles(styles) | {"PlaceholderText"}
    for paragraph in list(body.iter(_WORD_NAMESPACE + "p")):
        is_hidden = _get_property(paragraph, "pPr", "pStyle") in hidden_styles
        for run in list(paragraph.iter(_WORD_NAMESPACE + "r")):
            if vanish := _get_property(run, "rPr", "vanish"):
                if vanish in _TRUE_VALUES:
                    run.clear()
            elif is_hidden or _get_property(run, "rPr", "rStyle") in hidden_styles:
                run.clear()


def _collect_text(element: Any, parts: list[str], paragraph_parts: list[list[str]]) -> None:
    """Append the text of `element` to `parts`, and each nested paragraph to `paragraph_parts`."""
    for child in element:
        if child.tag == _WORD_NAMESPACE + "t":
            parts.append(child.text or "")
        elif child.tag in _CHARACTERS:
            parts.append(_CHARACTERS[child.tag])
        elif child.tag == _WORD_NAMESPACE + "p":
            paragraph_parts.append([])
            _collect_text(child, paragraph_parts[-1], paragraph_parts)
        elif child.tag == _WORD_NAMESPACE + "altChunk":
            raise InvalidFileError(
                "It embeds an unconverted document. Open it in Word and save it again."
            )
        elif child.tag not in _EXCLUDED_TAGS and not _is_generated_content(child):
            _collect_text(child, parts, paragraph_parts)
