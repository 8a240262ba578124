"""A document's metadata from its `teiHeader`."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from app.formats.characters import normalize_field

# When the text was written or spoken, or else first printed, in order of preference.
_DATE_PATHS = (
    "profileDesc/creation//date",
    "profileDesc/creation//origDate",
    "profileDesc/creation[@date]",
    "profileDesc/settingDesc//date",
    "profileDesc/correspDesc//date",
    "fileDesc/sourceDesc//origDate",
    "fileDesc/sourceDesc//origin//date",
    "fileDesc/sourceDesc//origin",
    "fileDesc/sourceDesc//recording[@date]",
    "fileDesc/sourceDesc//*[@type='firstEdition']//date",
    "fileDesc/sourceDesc//*[@type='printSource']//date",
    "fileDesc/sourceDesc//date",
    "fileDesc/sourceDesc//docDate",
)
# Of a range, the start counts. `value` is TEI P4's, and `date` is the BNC's.
_DATE_ATTRIBUTES = (
    *(
        name + suffix
        for name in ("when", "from", "notBefore", "to", "notAfter")
        for suffix in ("", "-iso", "-custom")
    ),
    "value",
    "date",
)
# Dates inside these are a person's, or belong to the source's later history.
_UNRELATED_ELEMENTS = frozenset(
    ("author", "editor", "respStmt", "person", "provenance", "acquisition", "additional", "binding")
)
_UNRELATED_TYPES = re.compile(r"(?i)access|download|retriev|digiti[sz]|digital")
_YEAR = re.compile(r"(?:^-|(?<!\d))(?!0000)\d{4}(?!\d)")


def extract_metadata(header: Element) -> dict[str, str]:
    """Return those of `title`, `author`, `date` and `year` that the TEI `header` gives."""
    titles = header.findall("fileDesc/titleStmt/title")
    titles.sort(key=lambda title: title.get("type") != "main")
    authors = header.findall("fileDesc/titleStmt/author") or header.findall(
        "fileDesc/sourceDesc/bibl[1]/author"
    )
    dates = [date for date in map(_get_date, _find_dates(header)) if date]
    date = next(filter(_YEAR.search, dates), dates[0] if dates else "")
    year = _YEAR.search(date)
    metadata = {
        "title": next(map(get_text, titles), ""),
        "author": "; ".join(filter(None, map(get_text, authors))),
        "date": date,
        "year": str(int(year[0])) if year else "",
    }
    return {key: value for key, value in metadata.items() if value}


def get_text(element: Element) -> str:
    """Return the text of `element` on one line. Its `idno` descendants are emptied in place."""
    for identifier in element.iter("idno"):
        identifier.text = None
    return normalize_field(" ".join(element.itertext()))


def _get_date(element: Element) -> str:
    text = "" if element.tag in ("origin", "creation", "recording") else get_text(element)
    date = next(filter(None, map(element.get, _DATE_ATTRIBUTES)), text)
    # The BNC writes an unknown date as 0000.
    return "" if date.startswith("0000") else date


def _find_dates(header: Element) -> Iterator[Element]:
    unrelated: set[Element] = set()
    for element in header.iter():
        if element not in unrelated and (
            element.tag in _UNRELATED_ELEMENTS or _UNRELATED_TYPES.search(element.get("type", ""))
        ):
            # A recording's type names its medium, which may be digital.
            unrelated.update(() if element.tag == "recording" else element.iter())
    for path in _DATE_PATHS:
        yield from (element for element in header.iterfind(path) if element not in unrelated)
    # With a source, the publication is only that of the digital edition.
    sources = header.findall("fileDesc/sourceDesc/*")
    if all(source.tag in ("p", "ab") and not _YEAR.search(get_text(source)) for source in sources):
        yield from header.iterfind("fileDesc/publicationStmt/date")
