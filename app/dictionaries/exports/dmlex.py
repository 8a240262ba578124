"""OASIS DMLex 1.0, with its Controlled Values, Linking and Annotation modules.

DMLex keeps an entry's senses in one flat list and nests them by relations. A collocation is such a
subsense, and each group of like meaning is one relation from the sense to its collocations.
"""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from lxml import etree

from app.core.spreadsheets import sanitize_xml_text
from app.dictionaries.content import DictionaryEntry, EntryCollocation, EntryExample, EntrySense
from app.dictionaries.exports.edition import (
    AUTOMATIC_LABEL,
    DictionaryEdition,
    append_element,
    serialize_xml,
    write_mixed_content,
)
from app.nlp.pos import LEXINFO_NAMES

NAMESPACE = "http://docs.oasis-open.org/lexidma/ns/dmlex-1.0"

JsonObject = dict[str, Any]

_DEFINITION_TYPES = {
    "note": "The lexicographer's note on the sense or the collocation.",
    "entryNote": "The lexicographer's note on the whole entry.",
    "evidence": "The corpus, settings, score and frequency signature of a collocation.",
}
_RELATION_TYPE = {
    "type": "collocations",
    "scopeRestriction": "sameEntry",
    "description": "A sense, and collocations of it that are in one relation and alike in meaning.",
    "memberTypes": [
        {"role": "sense", "type": "sense", "min": 1, "max": 1, "hint": "none"},
        {"role": "collocation", "type": "sense", "min": 1, "hint": "embed"},
    ],
}
_TEXT_ELEMENTS = {"headword", "indicator", "description", "text"}
_SINGULAR_NAMES = {"entries": "entry", "partsOfSpeech": "partOfSpeech"}


def serialize_dmlex_json(edition: DictionaryEdition) -> bytes:
    return json.dumps(_build_resource(edition), ensure_ascii=False, indent=1).encode() + b"\n"


def serialize_dmlex_xml(edition: DictionaryEdition) -> bytes:
    root = etree.Element(f"{{{NAMESPACE}}}lexicographicResource", nsmap={None: NAMESPACE})
    _populate_element(root, _build_resource(edition))
    return serialize_xml(root)


def _build_resource(edition: DictionaryEdition) -> JsonObject:
    """Return `edition` as a DMLex resource, with properties in the order that the XML requires."""
    homograph_counts, homograph_numbers = (
        Counter((item.form, item.pos) for item in edition.entries),
        Counter[object](),
    )
    entries = []
    for entry in edition.entries:
        homograph_numbers[key := (entry.form, entry.pos)] += 1
        entries.append(
            _build_entry(
                edition, entry, str(homograph_numbers[key]) if homograph_counts[key] > 1 else None
            )
        )
    senses = [sense for entry in entries for sense in entry["senses"]]
    examples = [example for sense in senses for example in sense.get("examples", [])]
    labels = {label for item in (*entries, *senses, *examples) for label in item.get("labels", [])}
    pos_tags = sorted({entry.pos for entry in edition.entries if entry.pos})
    return _drop_empty_properties(
        title=edition.title,
        langCode=edition.language,
        entries=entries,
        definitionTypeTags=[
            {"tag": tag, "description": text} for tag, text in _DEFINITION_TYPES.items()
        ],
        labelTags=[{"tag": label} for label in sorted(labels)],
        partOfSpeechTags=[
            {"tag": pos, "description": LEXINFO_NAMES.get(pos, pos)} for pos in pos_tags
        ],
        sourceIdentityTags=[
            {"tag": edition.get_source_id(description), "description": description}
            for description in edition.source_numbers
        ],
        relations=[relation for entry in edition.entries for relation in _iter_relations(entry)],
        relationTypes=[_RELATION_TYPE],
    )


def _build_entry(
    edition: DictionaryEdition, entry: DictionaryEntry, homograph_number: str | None
) -> JsonObject:
    senses = []
    for sense in entry.senses:
        senses.append(_build_sense(entry, sense))
        senses += [
            _build_collocation_sense(edition, entry, item)
            for _, _, item in sense.iter_collocations()
        ]
    # DMLex requires indicators to be unique within an entry.
    indicator_counts = Counter[str]()
    for item in filter(lambda sense: "indicator" in sense, senses):
        while (indicator := item["indicator"]) in indicator_counts:
            indicator_counts[indicator] += 1
            item["indicator"] = f"{indicator} ({indicator_counts[indicator]})"
        indicator_counts[indicator] = 1
    return _drop_empty_properties(
        id=f"e{entry.id}",
        headword=entry.form,
        homographNumber=homograph_number,
        partsOfSpeech=entry.pos and [entry.pos],
        labels=list(dict.fromkeys(entry.labels + [AUTOMATIC_LABEL] * entry.automatic)),
        senses=senses,
    )


def _build_sense(entry: DictionaryEntry, sense: EntrySense) -> JsonObject:
    entry_note = entry.note if sense is entry.senses[0] else ""
    return _drop_empty_properties(
        id=f"e{entry.id}.{sense.id}",
        indicator=sense.indicator,
        labels=sense.labels,
        definitions=_build_definitions(sense.definition, note=sense.note, entryNote=entry_note),
    )


def _build_collocation_sense(
    edition: DictionaryEdition, entry: DictionaryEntry, collocation: EntryCollocation
) -> JsonObject:
    examples_by_text = {example.text: example for example in collocation.examples}
    return _drop_empty_properties(
        id=f"e{entry.id}.{collocation.id}",
        indicator=collocation.form,
        labels=collocation.labels,
        definitions=_build_definitions(
            note=collocation.note, evidence=str(collocation.evidence or "")
        ),
        examples=[
            _build_example(edition, collocation, example) for example in examples_by_text.values()
        ],
    )


def _build_definitions(untyped_text: str = "", **texts_by_type: str) -> list[JsonObject]:
    """Return one DMLex definition for each distinct non-empty text."""
    types = {text: name for name, text in texts_by_type.items()} | {untyped_text: None}
    texts = dict.fromkeys(filter(None, [untyped_text, *texts_by_type.values()]))
    return [_drop_empty_properties(text=text, definitionType=types[text]) for text in texts]


def _build_example(
    edition: DictionaryEdition, collocation: EntryCollocation, example: EntryExample
) -> JsonObject:
    """Return a DMLex example. Marker offsets count code points, as marks do."""
    lemmas = {"collocate": collocation.collocate, "preposition": collocation.preposition}
    spans = [
        (mark.role, {"startIndex": mark.start, "endIndex": mark.end}) for mark in example.marks
    ]
    return _drop_empty_properties(
        text=example.text,
        sourceIdentity=edition.get_source_id(example.source),
        sourceElaboration=example.source.reference,
        labels=["adapted"] * example.adapted,
        headwordMarkers=[span for role, span in spans if role == "node"],
        collocateMarkers=[
            span | _drop_empty_properties(lemma=lemmas[role])
            for role, span in spans
            if role in lemmas
        ],
    )


def _iter_relations(entry: DictionaryEntry) -> Iterator[JsonObject]:
    """Yield one DMLex relation for each group, linking its sense to its collocations."""
    for sense in entry.senses:
        for section in sense.sections:
            for group in section.groups:
                members = [
                    ("sense", sense),
                    *(("collocation", collocation) for collocation in group.collocations),
                ]
                yield {
                    "type": _RELATION_TYPE["type"],
                    "description": ": ".join(filter(None, [section.heading, group.label])),
                    "members": [
                        {"ref": f"e{entry.id}.{part.id}", "role": role} for role, part in members
                    ],
                }


def _drop_empty_properties(**properties: Any) -> JsonObject:
    return {name: value for name, value in properties.items() if value}


def _populate_element(element: Any, properties: JsonObject) -> None:
    """Write DMLex JSON `properties` to `element` as attributes and child elements, recursively."""
    for key, value in properties.items():
        if key == "text":
            write_mixed_content(append_element(element, key), _iter_text_segments(properties))
        elif key in _TEXT_ELEMENTS:
            append_element(element, key, value)
        elif not isinstance(value, list):
            element.set(key, sanitize_xml_text(str(value)))
        elif not key.endswith("Markers"):
            for item in value:
                child_properties = item if isinstance(item, dict) else {"tag": item}
                _populate_element(
                    append_element(element, _SINGULAR_NAMES.get(key, key.removesuffix("s"))),
                    child_properties,
                )


def _iter_text_segments(properties: JsonObject) -> Iterator[tuple[str, str | None, JsonObject]]:
    """Yield an example's text as (text, marker element name or None, attributes) segments."""
    text, offset = properties["text"], 0
    names = ("headwordMarker", "collocateMarker")
    markers = [(name, item) for name in names for item in properties.get(f"{name}s", [])]
    for name, marker in sorted(markers, key=lambda item: item[1]["startIndex"]):
        yield text[offset : marker["startIndex"]], None, {}
        offset = marker["endIndex"]
        yield text[marker["startIndex"] : offset], name, {"lemma": marker.get("lemma")}
    yield text[offset:], None, {}
