"""Filters TEI events to one reading: one of each set of alternatives, and no paratext."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from app.formats.markup import XmlEvent, build_element, iter_subtree

# These interrupt the text, so the words on either side are separate even with no space between.
INTERRUPTING_ELEMENTS = frozenset(
    """
    note noteGrp stage speaker castList titlePage figDesc desc gap incident kinesic vocal formula
    listBibl pause shift event caesura
    """.split()
)
# What editors, printers and transcribers add, and what the author struck out.
_EXCLUDED_ELEMENTS = INTERRUPTING_ELEMENTS | frozenset(
    """
    fw del surplus rdg rdgGrp witDetail listApp index interpGrp spanGrp fs binaryObject metamark
    header
    """.split()
)
_EXCLUDED_DIVISIONS = {"titlepage", "contents", "toc", "index", "notes", "imprint", "colophon"}
# Of a `choice`, the corrected, regularised or expanded reading is preferred to these.
_SOURCE_READINGS = {"sic", "orig", "abbr", "am"}
# White space between their children is indentation.
_CONTAINERS = ("choice", "subst", "app")


def select_readings(events: Iterator[XmlEvent]) -> Iterator[XmlEvent]:
    """Replace each `choice`, `app` and `subst` with the content of its preferred alternative."""
    for event in events:
        if event[0] != "start" or event[1] not in _CONTAINERS:
            yield event
            continue
        stack: list[Element | XmlEvent] = [build_element(event, events)]
        while stack:
            item = stack.pop()
            if not isinstance(item, Element):
                yield item
            elif item.tag in _CONTAINERS:
                stack += reversed(_resolve_container(item))
            else:
                stack += [("end", item.tag, {}), *reversed(_get_content(item))]
                yield "start", item.tag, item.attrib


def _get_content(element: Element) -> list[Element | XmlEvent]:
    content: list[Element | XmlEvent] = [("text", element.text, {})] if element.text else []
    for child in element:
        content += [child, ("text", child.tail, {})] if child.tail else [child]
    return content


def _resolve_container(container: Element) -> list[Element | XmlEvent]:
    if container.tag == "subst":
        return [*container]
    if container.tag == "choice":
        alternatives = [child for child in container if child.tag not in _EXCLUDED_ELEMENTS]
        return [*sorted(alternatives, key=lambda child: child.tag in _SOURCE_READINGS)[:1]]
    # An entry that points to its passage repeats words that stand outside it.
    if "from" in container.attrib:
        return []
    readings, stack = [], list(reversed(container))
    while stack:
        child = stack.pop()
        if child.tag == "rdgGrp":
            stack += reversed(child)
        else:
            readings.append(child)
    lemmas = [reading for reading in readings if reading.tag == "lem"]
    variants = (
        reading
        for reading in readings
        if reading.tag == "rdg" and "loc" not in container.attrib and _has_text(reading)
    )
    selected = lemmas[0] if lemmas else next(variants, None)
    return [] if selected is None else _get_content(selected)


def _has_text(element: Element) -> bool:
    return any(text.strip() for text in element.itertext())


def drop_paratext(events: Iterator[XmlEvent]) -> Iterator[XmlEvent]:
    """Yield `events` without the content of excluded elements, except inside `teiHeader`."""
    previous_start = ""
    for event in events:
        yield event
        event_type, name, attributes = event
        if event_type != "start":
            continue
        if name == "teiHeader":
            yield from iter_subtree(events)
        elif _is_excluded(name, attributes) and (previous_start, name) != ("restore", "del"):
            for _ in iter_subtree(events):
                pass
            yield "end", name, {}
        previous_start = name


def _is_excluded(name: str, attributes: dict[str, str]) -> bool:
    if name.startswith("div"):
        return attributes.get("type", "").lower() in _EXCLUDED_DIVISIONS
    return name in _EXCLUDED_ELEMENTS
