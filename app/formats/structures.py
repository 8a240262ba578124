"""The XML-like lines of a vertical file, and the documents that they mark."""

import html
import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from html.entities import html5

from app.formats.characters import normalize_characters, normalize_field

# Python and Polars both read these patterns. A line with a tab in it is a token, even `<`.
_AFTER_BRACKET = r"(/?)([A-Za-z_][A-Za-z0-9_:.-]*)((?: [^\t\n]*?)?)(/?)>[ \t]*"
TAG_PATTERN = rf"[ \t]*<{_AFTER_BRACKET}"
DECLARATION_PATTERN = r"[ \t]*<[?!][^\t\n]*>[ \t]*"
ENTITY_PATTERN = r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]*);"

SENTENCE_TAGS = ("s", "sentence")
DOCUMENT_TAGS = ("doc", "document", "text", "article", "file", "speaker", "speech")
# Markup within running text, which ends no sentence.
INLINE_TAGS = ("g", "a", "b", "i", "em", "hi", "lb", "pb", "w", "ne", "name", "date", "ref", "phr")

# The attribute and the column in which a vertical file keeps what its usual ones cannot: a
# document's name, and a multiword token's written form on its first word and a mark on the others.
_NAME_ATTRIBUTE = "doc_name"
WRITTEN_COLUMN = "written"
CONTINUATION_MARK = "+"
_NAME_SOURCE_ATTRIBUTES = (_NAME_ATTRIBUTE, "id", "xml:id", "title", "name", "file")

# Searching for the bracket, not for the line's start, passes over token lines at full speed.
_MINOR_TAG_NAMES = "|".join((*SENTENCE_TAGS, "p", *INLINE_TAGS, "unknown"))
_MAJOR_TAG = re.compile(
    rf"<(?<![^\n \t]<)(?!/?(?i:{_MINOR_TAG_NAMES})[ />])(?:{_AFTER_BRACKET}(?![^\n])|.*)".encode()
)
# A value may contain its own quotation mark, escaped or not. It ends at the first one that is
# followed by another attribute or by the end of the tag.
_VALUE_END = r"""(?=\s*+$|\s*+(?:[\w:.-]++\s++){,3}?[\w:.-]++\s*+=(?!\s*+\\))"""
_ATTRIBUTE = re.compile(
    r"""(?<![^\s"'])([^\s="']+)\s*=\s*(?:"""
    rf"""\x22((?:[^"]*+"){{,50}}?[^"]*+)"{_VALUE_END}|'((?:[^']*+'){{,50}}?[^']*+)'{_VALUE_END}|"""
    r""""([^"]*)"|'([^']*)'|(\S+))"""
)
# Bounds the metadata of a file whose nested structures are never closed.
_MAX_OPEN_STRUCTURES = 32

# The name and the attributes as written of each open structure, outermost first.
type OpenStructures = list[tuple[str, str]]


def decode_entities(text: str) -> str:
    """Decode each entity in `text` once, and normalize it. `R&D;` and a URL's `&copy=1` stay."""

    def decode_entity(entity: re.Match[str]) -> str:
        is_defined = entity[0][1] == "#" or entity[0][1:] in html5
        return html.unescape(entity[0]) if is_defined else entity[0]

    return normalize_characters(re.sub(ENTITY_PATTERN, decode_entity, text))


def _iter_major_tags(data: bytes) -> Iterator[tuple[int, bool, str, str]]:
    """Yield (offset, is end tag, name, attributes) for each tag above paragraph level in `data`."""
    for tag in _MAJOR_TAG.finditer(data):
        is_end_tag, name, attributes, empty = tag.groups()
        start = tag.start()
        if name and not empty and not data[data.rfind(b"\n", 0, start) + 1 : start].strip():
            yield start, bool(is_end_tag), name.decode().lower(), attributes.decode()


def detect_document_tags(sample: str) -> list[str]:
    """Return `DOCUMENT_TAGS` and, if `sample` has none, its first structure with attributes."""
    tags = [(name, attributes) for _, _, name, attributes in _iter_major_tags(sample.encode())]
    if any(name in DOCUMENT_TAGS for name, _ in tags):
        return [*DOCUMENT_TAGS]
    return [
        *DOCUMENT_TAGS,
        *[name for name, attributes in tags if "=" in attributes and name != "corpus"][:1],
    ]


def find_recursive_structures(sample: str) -> list[str]:
    """Return the tag names that nest in themselves. Any other ends at its next start tag."""
    was_end_tag: dict[str, bool] = {}
    names = set()
    for _, is_end_tag, name, _ in _iter_major_tags(sample.encode()):
        # Two end tags in a row prove nesting. In a long file they may lie beyond the sample.
        if (is_end_tag and was_end_tag.get(name)) or (
            name == "div" and (is_end_tag or len(sample) > 100_000)
        ):
            names.add(name)
        was_end_tag[name] = is_end_tag
    return sorted(names)


def iter_document_boundaries(
    data: bytes,
    open_structures: OpenStructures,
    document_tags: Collection[str],
    recursive_tags: Collection[str],
) -> Iterator[int]:
    """Yield the offset of each start or end tag of `document_tags`; update `open_structures`."""
    for offset, is_end_tag, name, attributes in _iter_major_tags(data):
        if is_end_tag or name not in recursive_tags or len(open_structures) >= _MAX_OPEN_STRUCTURES:
            for index in reversed(range(len(open_structures))):
                if open_structures[index][0] == name:
                    del open_structures[index]
                    break
        if not is_end_tag:
            open_structures.append((name, attributes))
            del open_structures[: -2 * _MAX_OPEN_STRUCTURES]
        if name in document_tags:
            yield offset


def extract_document_metadata(
    open_structures: Sequence[tuple[str, str]], document_tags: Collection[str]
) -> tuple[str, dict[str, str]]:
    """Return the current document's name, or "", and the attributes of all `open_structures`.

    An outer attribute that an inner one would shadow is kept as `structure_attribute`, and from a
    further level of the same structure as `structure_attribute_2`.
    """
    name = ""
    metadata: dict[str, str] = {}
    for structure, attribute_text in reversed(open_structures):
        attributes = _parse_attributes(attribute_text)
        if not metadata and structure in document_tags:
            name = next(filter(None, map(attributes.get, _NAME_SOURCE_ATTRIBUTES)), "")
        for key, value in attributes.items():
            if value and key != _NAME_ATTRIBUTE and metadata.setdefault(key, value) != value:
                prefixed_key, level = f"{structure}_{key}", 1
                while metadata.setdefault(prefixed_key, value) != value:
                    level += 1
                    prefixed_key = f"{structure}_{key}_{level}"
    return name, metadata


def format_document_tag(name: str, metadata: dict[str, str]) -> str:
    """Return the `<doc>` line that `extract_document_metadata` reads as `name` and `metadata`."""
    attributes = (
        re.sub(r"[^\w.:-]", "_", key) + f'="{html.escape(normalize_field(value))}"'
        for key, value in ({_NAME_ATTRIBUTE: name} | metadata | {_NAME_ATTRIBUTE: name}).items()
    )
    return f"<doc {' '.join(attributes)}>\n"


# The outer structures are the same for many documents in a row.
@lru_cache(maxsize=16)
def _parse_attributes(attribute_text: str) -> dict[str, str]:
    values = (
        (
            key,
            double_quoted.replace('\\"', '"')
            + single_quoted.replace("\\'", "'")
            + "".join(other_groups),
        )
        for key, double_quoted, single_quoted, *other_groups in _ATTRIBUTE.findall(
            normalize_characters(attribute_text)
        )
    )
    return {
        key: (decode_entities(value) if "&" in value else value).strip() for key, value in values
    }
