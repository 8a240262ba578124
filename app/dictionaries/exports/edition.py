"""The input of every export format, and shared XML helpers."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lxml import etree

from app.core.spreadsheets import sanitize_xml_text
from app.dictionaries.content import DictionaryEntry, EntrySource

AUTOMATIC_LABEL = "automatic"
"""The label of a draft that nobody has reviewed."""


@dataclass(frozen=True)
class DictionaryEdition:
    """A titled list of entries to export or print."""

    title: str
    language: str
    entries: list[DictionaryEntry]

    @cached_property
    def source_numbers(self) -> dict[str, int]:
        """A 1-based number for the description of each cited corpus, revision and subcorpus."""
        descriptions = dict.fromkeys(
            source.source_description
            for entry in self.entries
            for collocation in entry.list_collocations()
            for source in (
                collocation.evidence,
                *(example.source for example in collocation.examples),
            )
            if source
        )
        return {description: number for number, description in enumerate(descriptions, 1)}

    @cached_property
    def ranking_settings(self) -> list[str]:
        """The distinct descriptions of how the collocations were counted and ranked."""
        all_evidence = (
            collocation.evidence
            for entry in self.entries
            for collocation in entry.list_collocations()
        )
        return list(
            dict.fromkeys(evidence.settings_description for evidence in all_evidence if evidence)
        )

    def assign_document_numbers(self, max_examples: int | None) -> dict[tuple[str, str], int]:
        """Number, from 1, the documents quoted in the first `max_examples` of each collocation."""
        documents = dict.fromkeys(
            (example.source.source_description, example.source.reference)
            for entry in self.entries
            for collocation in entry.list_collocations()
            for example in collocation.examples[:max_examples]
        )
        return {document: number for number, document in enumerate(documents, 1)}

    def get_source_id(self, source: EntrySource | str) -> str:
        """Return the identifier, such as `corpus1`, of a source or its description."""
        description = source if isinstance(source, str) else source.source_description
        return f"corpus{self.source_numbers[description]}"


def append_element(parent: Any, name: str, text: str | None = None, /, **attributes: Any) -> Any:
    """Append and return an element in `parent`'s namespace, omitting attributes that are None."""
    xml_attributes = {
        key: sanitize_xml_text(str(value)) for key, value in attributes.items() if value is not None
    }
    element = etree.SubElement(
        parent, parent.tag[: parent.tag.index("}") + 1] + name, xml_attributes
    )
    element.text = text and sanitize_xml_text(text)
    return element


def write_mixed_content(
    parent: Any, segments: Iterable[tuple[str, str | None, dict[str, Any]]]
) -> None:
    """Fill `parent` from (text, element name, attributes) segments; name None gives plain text."""
    parent.text = ""
    for text, name, attributes in segments:
        if name:
            append_element(parent, name, text, **attributes).tail = ""
        elif len(parent):
            parent[-1].tail += sanitize_xml_text(text)
        else:
            parent.text += sanitize_xml_text(text)


def serialize_xml(root: Any) -> bytes:
    """Return `root` as indented UTF-8 XML. Mixed content has text nodes, so it is not indented."""
    return bytes(etree.tostring(root, encoding="utf-8", xml_declaration=True, pretty_print=True))
