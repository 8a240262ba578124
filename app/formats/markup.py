"""XML as a stream of events, so that memory does not grow with the file."""

import re
from collections.abc import Iterable, Iterator
from html.entities import html5
from typing import Literal
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from app.formats.blocks import InvalidFileError
from app.formats.characters import MAX_TEXT_CHUNK_BYTES

MAX_NESTING = 1000
MAX_TREE_ELEMENTS = 500_000
MAX_ENTITY_CHARACTERS = 100

# The event type, the element's local name or the text, and the attributes.
XmlEvent = tuple[Literal["start", "end", "text"], str, dict[str, str]]


def iter_subtree(events: Iterator[XmlEvent]) -> Iterator[XmlEvent]:
    """Yield the remaining `events` of the element that has just started, including its end."""
    depth = 1
    for event in events:
        yield event
        depth += (event[0] == "start") - (event[0] == "end")
        if not depth:
            return


def build_element(start: XmlEvent, events: Iterator[XmlEvent]) -> Element:
    """Consume the element that `start` opens, and return it as a tree."""
    tree = TreeBuilder()
    tree.start(*start[1:])
    for event_count, (event_type, value, attributes) in enumerate(iter_subtree(events)):
        if event_type == "start":
            tree.start(value, attributes)
        elif event_type == "end":
            tree.end(value)
        else:
            tree.data(value)
        if event_count > 4 * MAX_TREE_ELEMENTS:
            raise InvalidFileError(
                f"A <{start[1]}> has over {MAX_TREE_ELEMENTS:,} elements. Shorten it."
            )
    return tree.close()


def iter_xml_events(chunks: Iterable[bytes]) -> Iterator[XmlEvent]:
    """Parse the UTF-8 `chunks` as XML, and yield start, end and text events.

    External resources are never read, and HTML's entities replace those of a DTD. Raises
    `InvalidFileError` for malformed XML, excessive nesting, and unsafe or unknown entities.
    """
    parser = expat.ParserCreate("utf-8")
    events: list[XmlEvent] = []
    depth = fed_bytes = 0

    def handle_start_tag(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > MAX_NESTING:
            raise InvalidFileError(
                f"Elements nest over {MAX_NESTING:,} deep.", parser.CurrentLineNumber
            )
        events.append(("start", name.rpartition(":")[2], attributes))

    def handle_end_tag(name: str) -> None:
        nonlocal depth
        depth -= 1
        events.append(("end", name.rpartition(":")[2], {}))

    def validate_entity_declaration(
        name: str, is_parameter: int, value: str | None, *source: str | None
    ) -> None:
        is_unparsed = source[-1] is not None
        if is_parameter or is_unparsed:
            return
        if value is None or len(value) > MAX_ENTITY_CHARACTERS or re.search("<|&[^#]", value):
            raise InvalidFileError(
                f"The entity &{name[:60]}; stands for another file, markup, other entities or over "
                f"{MAX_ENTITY_CHARACTERS} characters. Replace it with its text.",
                parser.CurrentLineNumber,
            )

    def resolve_undeclared_entity(name: str, is_parameter: int) -> None:
        if f"{name};" in html5:
            events.append(("text", html5[f"{name};"], {}))
        elif not is_parameter:
            message = f"The entity &{name[:60]}; is unknown. Replace it with its character."
            raise InvalidFileError(message, parser.CurrentLineNumber)

    parser.buffer_text = parser.specified_attributes = True
    parser.UseForeignDTD(True)
    parser.SetParamEntityParsing(expat.XML_PARAM_ENTITY_PARSING_ALWAYS)
    # Parsing every external DTD as empty makes expat report unknown entities and continue.
    parser.ExternalEntityRefHandler = lambda context, *_: parser.ExternalEntityParserCreate(
        context
    ).Parse(b"", True)
    parser.StartElementHandler, parser.EndElementHandler = handle_start_tag, handle_end_tag
    parser.CharacterDataHandler = lambda text: events.append(("text", text, {}))
    parser.EntityDeclHandler, parser.SkippedEntityHandler = (
        validate_entity_declaration,
        resolve_undeclared_entity,
    )
    skipped_lines = 0
    try:
        for chunk in chunks:
            if not fed_bytes:
                # XML allows nothing before its declaration, but editors leave blank lines there.
                skipped_lines += chunk[: len(chunk) - len(chunk.lstrip())].count(b"\n")
                chunk = chunk.lstrip()
            parser.Parse(chunk)
            fed_bytes += len(chunk)
            if fed_bytes - parser.CurrentByteIndex > MAX_TEXT_CHUNK_BYTES:
                raise InvalidFileError("A tag or comment never ends.", parser.CurrentLineNumber)
            yield from events
            events.clear()
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        cause = f"The XML is not well-formed: {expat.ErrorString(error.code)}."
        raise InvalidFileError(cause, error.lineno + skipped_lines) from None
    yield from events
