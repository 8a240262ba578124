"""TEI Lex-0. A collocation is a related entry within its sense."""

from typing import Any

from lxml import etree

from app.dictionaries.content import DictionaryEntry, EntryCollocation, EntryExample, EntrySense
from app.dictionaries.exports.edition import (
    AUTOMATIC_LABEL,
    DictionaryEdition,
    append_element,
    serialize_xml,
    write_mixed_content,
)
from app.nlp.pos import LEXINFO_NAMES

NAMESPACE = "http://www.tei-c.org/ns/1.0"

_XML_NAMESPACE_PREFIX = "{http://www.w3.org/XML/1998/namespace}"


def serialize_tei_lex0(edition: DictionaryEdition) -> bytes:
    root = etree.Element(f"{{{NAMESPACE}}}TEI", type="lex-0", nsmap={None: NAMESPACE})
    _write_header(append_element(root, "teiHeader"), edition)
    body = append_element(append_element(root, "text"), "body")
    for entry in edition.entries:
        _write_entry(body, edition, entry)
    if not edition.entries:
        append_element(body, "p")
    return serialize_xml(root)


def _write_header(header: Any, edition: DictionaryEdition) -> None:
    file_description = append_element(header, "fileDesc")
    append_element(append_element(file_description, "titleStmt"), "title", edition.title)
    publication = append_element(file_description, "publicationStmt")
    append_element(publication, "publisher")
    append_element(append_element(publication, "availability", status="unknown"), "p")
    if edition.source_numbers:
        corpora = append_element(
            append_element(file_description, "sourceDesc"), "listBibl", type="corpora"
        )
        for description in edition.source_numbers:
            append_element(
                corpora,
                "bibl",
                description,
                **_build_id_attributes(edition.get_source_id(description)),
            )
    if edition.ranking_settings:
        project_description = append_element(append_element(header, "encodingDesc"), "projectDesc")
        for settings in edition.ranking_settings:
            append_element(project_description, "p", settings)
    languages = append_element(append_element(header, "profileDesc"), "langUsage")
    append_element(
        languages, "language", edition.language, ident=edition.language, role="objectLanguage"
    )


def _write_entry(body: Any, edition: DictionaryEdition, entry: DictionaryEntry) -> None:
    element = append_element(
        body, "entry", type="mainEntry", **_build_id_attributes(f"e{entry.id}", edition.language)
    )
    append_element(append_element(element, "form", type="lemma"), "orth", entry.form)
    if entry.pos:
        name = LEXINFO_NAMES.get(entry.pos, entry.pos)
        append_element(append_element(element, "gramGrp"), "gram", name, type="pos", norm=entry.pos)
    _write_labels_and_note(element, entry)
    append_element(element, "note", entry.status, type="status")
    if entry.automatic:
        append_element(element, "note", AUTOMATIC_LABEL, type="status")
    for number, sense in enumerate(entry.senses, 1):
        _write_sense(append_element(element, "sense", n=number), edition, entry, sense)


def _write_sense(
    element: Any, edition: DictionaryEdition, entry: DictionaryEntry, sense: EntrySense
) -> None:
    element.attrib.update(_build_id_attributes(f"e{entry.id}.{sense.id}"))
    if sense.indicator:
        append_element(element, "usg", sense.indicator, type="hint")
    if sense.definition:
        append_element(element, "def", sense.definition)
    _write_labels_and_note(element, sense)
    for section in sense.sections:
        append_element(element, "lbl", section.heading, type="relation")
        for group in section.groups:
            if group is not section.groups[0]:
                append_element(element, "metamark", "|", function="meaningGroup")
            if group.label:
                append_element(element, "lbl", group.label, type="meaningGroup")
            for collocation in group.collocations:
                id_attributes = _build_id_attributes(
                    f"e{entry.id}.{collocation.id}", edition.language
                )
                _write_collocation(
                    append_element(element, "entry", type="relatedEntry", **id_attributes),
                    edition,
                    collocation,
                )


def _write_collocation(
    element: Any, edition: DictionaryEdition, collocation: EntryCollocation
) -> None:
    append_element(append_element(element, "form", type="phrase"), "orth", collocation.form)
    grammar = append_element(element, "gramGrp")
    append_element(grammar, "gram", collocation.collocate, type="collocate")
    if collocation.relation:
        append_element(grammar, "gram", collocation.relation, type="relation")
    _write_labels_and_note(element, collocation)
    if evidence := collocation.evidence:
        source = f"#{edition.get_source_id(evidence)}"
        append_element(element, "note", str(evidence), type="evidence", source=source)
    for example in collocation.examples:
        _write_example(append_element(element, "cit", type="example"), edition, example)


def _write_example(element: Any, edition: DictionaryEdition, example: EntryExample) -> None:
    segments = ((text, role and "seg", {"type": role}) for text, role in example.split_at_marks())
    write_mixed_content(append_element(element, "quote"), segments)
    source = append_element(element, "bibl", source=f"#{edition.get_source_id(example.source)}")
    append_element(source, "title", example.source.document)
    for name, value in example.source.metadata.items():
        append_element(source, "note", value, type="metadata", n=name)
    if example.adapted:
        append_element(element, "note", "adapted", type="status")


def _write_labels_and_note(
    element: Any, part: DictionaryEntry | EntrySense | EntryCollocation
) -> None:
    for label in part.labels:
        append_element(element, "usg", label, type="hint", subtype="label")
    if part.note:
        append_element(element, "note", part.note)


def _build_id_attributes(xml_id: str, language: str | None = None) -> dict[str, str]:
    return {f"{_XML_NAMESPACE_PREFIX}id": xml_id} | (
        {f"{_XML_NAMESPACE_PREFIX}lang": language} if language else {}
    )
