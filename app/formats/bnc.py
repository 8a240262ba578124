"""The text classification in the header of a British National Corpus file."""

import re
from xml.etree.ElementTree import Element

from app.formats.tei_header import get_text

TEXT_MODES = {"wtext": "written", "stext": "spoken"}

# A `catRef` code is a taxonomy and a 1-based index into its values. 0 stands for unknown.
_TAXONOMIES = {
    "ALLTIM": ("period", ("1960-1974", "1975-1984", "1985-1993")),
    "SCGDOM": ("domain", ("education", "business", "public institutions", "leisure")),
    "SPOLOG": ("interaction", ("monologue", "dialogue")),
    "SPOREG": ("region", ("south", "midlands", "north")),
    "WRIASE": ("author_sex", ("male", "female", "mixed")),
    "WRIAUD": ("audience", ("children", "teenagers", "adults", "any")),
    "WRIDOM": (
        "domain",
        (
            "imaginative",
            "natural science",
            "applied science",
            "social science",
            "world affairs",
            "commerce",
            "arts",
            "belief and thought",
            "leisure",
        ),
    ),
    "WRIMED": (
        "medium",
        ("book", "periodical", "other published", "unpublished", "written to be spoken"),
    ),
}


def extract_classification(header: Element) -> dict[str, str]:
    """Return David Lee's `genre` and each applicable value of `_TAXONOMIES` from a BNC `header`."""
    genre = header.find(".//classCode[@scheme='DLEE']")
    metadata = {} if genre is None else {"genre": get_text(genre)}
    for reference in header.iter("catRef"):
        for taxonomy, value_number in re.findall(
            r"([A-Z]+)([1-9])\b", reference.get("targets", "")
        ):
            key, values = _TAXONOMIES.get(taxonomy, ("", ()))
            if int(value_number) <= len(values):
                metadata[key] = values[int(value_number) - 1]
    return {key: value for key, value in metadata.items() if value}
