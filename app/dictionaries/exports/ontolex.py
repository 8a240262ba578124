"""OntoLex-Lemon in Turtle, with its module for frequency, attestation and corpus information."""

import json
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from app.dictionaries.content import DictionaryEntry, EntryCollocation, EntryExample, EntrySense
from app.dictionaries.exports.edition import AUTOMATIC_LABEL, DictionaryEdition
from app.nlp.pos import LEXINFO_NAMES

_PREFIXES = {
    "dcmitype": "http://purl.org/dc/dcmitype/",
    "dct": "http://purl.org/dc/terms/",
    "frac": "http://www.w3.org/ns/lemon/frac#",
    # The terms are those of LexInfo 3.1. Every 3.x release keeps the 3.0 namespace.
    "lexinfo": "http://www.lexinfo.net/ontology/3.0/lexinfo#",
    "lime": "http://www.w3.org/ns/lemon/lime#",
    "ontolex": "http://www.w3.org/ns/lemon/ontolex#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
}

TurtleProperties = Iterable[tuple[str, str]]
"""(predicate, object) pairs. A pair with an empty object is omitted."""


def serialize_ontolex(edition: DictionaryEdition) -> bytes:
    """Write `edition` directly as Turtle, since an RDF library takes minutes for a dictionary."""
    base_prefix = {"": f"urn:firthian:{quote(edition.title, safe='')}:"}
    prefixes = "".join(
        f"@prefix {name}: <{iri}> .\n" for name, iri in (base_prefix | _PREFIXES).items()
    )
    statements = (
        f"\n{subject} {_format_properties(properties, '    ')} .\n"
        for subject, properties in _TurtleWriter(edition).iter_statements()
    )
    return "".join([prefixes, *statements]).encode()


class _TurtleWriter:
    def __init__(self, edition: DictionaryEdition) -> None:
        self._edition = edition
        self._word_iris: dict[tuple[str, str | None], str] = {}

    def iter_statements(self) -> Iterator[tuple[str, TurtleProperties]]:
        """Yield each subject of the edition with its properties."""
        edition = self._edition
        self._word_iris = {
            (entry.headword, entry.pos): f":e{entry.id}" for entry in edition.entries
        }
        lexicon_properties = [
            ("dct:title", _format_literal(edition.title)),
            ("lime:language", _format_literal(edition.language)),
        ]
        entries = [("lime:entry", f":e{entry.id}") for entry in edition.entries]
        yield ":lexicon", [("a", "lime:Lexicon"), *lexicon_properties, *entries]
        for description in edition.source_numbers:
            corpus = [("a", "dcmitype:Collection"), ("dct:title", _format_literal(description))]
            yield f":{edition.get_source_id(description)}", corpus
        for entry in edition.entries:
            yield f":e{entry.id}", self._iter_entry_properties(entry)
            for sense in entry.senses:
                yield from self._iter_sense_statements(entry, sense)

    def _iter_entry_properties(self, entry: DictionaryEntry) -> TurtleProperties:
        yield from self._iter_word_properties(entry.form, entry.pos)
        yield from _iter_labels_and_note(entry)
        yield "skos:editorialNote", _format_literal(entry.status)
        yield "skos:editorialNote", _format_literal(AUTOMATIC_LABEL * entry.automatic)
        yield from (("ontolex:sense", f":e{entry.id}.{sense.id}") for sense in entry.senses)

    def _iter_word_properties(self, form: str, pos: str | None) -> TurtleProperties:
        yield "a", "ontolex:LexicalEntry"
        form_properties = [
            ("a", "ontolex:Form"),
            ("ontolex:writtenRep", self._format_language_literal(form)),
        ]
        yield "ontolex:canonicalForm", _format_blank_node(form_properties)
        if pos in LEXINFO_NAMES:
            yield "lexinfo:partOfSpeech", f"lexinfo:{LEXINFO_NAMES[pos]}"

    def _iter_sense_statements(
        self, entry: DictionaryEntry, sense: EntrySense
    ) -> Iterator[tuple[str, TurtleProperties]]:
        entry_iri, sense_iri = f":e{entry.id}", f":e{entry.id}.{sense.id}"
        sense_properties = [
            ("rdfs:label", _format_literal(sense.indicator)),
            ("skos:definition", _format_literal(sense.definition)),
        ]
        yield (
            sense_iri,
            [("a", "ontolex:LexicalSense"), *sense_properties, *_iter_labels_and_note(sense)],
        )
        for section in sense.sections:
            for group in section.groups:
                members = [f"{entry_iri}.{collocation.id}" for collocation in group.collocations]
                yield (
                    f"{entry_iri}.{group.id}",
                    [
                        ("a", "skos:OrderedCollection"),
                        ("dct:isPartOf", sense_iri),
                        ("dct:description", _format_literal(section.heading)),
                        ("rdfs:label", _format_literal(group.label)),
                        ("skos:memberList", f"({' '.join(members)})"),
                    ],
                )
                for member, collocation in zip(members, group.collocations, strict=True):
                    if (word := (collocation.collocate, collocation.pos)) not in self._word_iris:
                        self._word_iris[word] = f":word{len(self._word_iris)}"
                        yield self._word_iris[word], self._iter_word_properties(*word)
                    yield (
                        member,
                        self._iter_collocation_properties(entry_iri, sense_iri, collocation),
                    )

    def _iter_collocation_properties(
        self, entry_iri: str, sense_iri: str, collocation: EntryCollocation
    ) -> TurtleProperties:
        yield "a", "frac:Collocation"
        yield "rdfs:label", self._format_language_literal(collocation.form)
        yield "frac:head", entry_iri
        yield (
            "rdfs:member",
            f"{entry_iri}, {self._word_iris[collocation.collocate, collocation.pos]}",
        )
        yield "dct:isPartOf", sense_iri
        yield "dct:type", _format_literal(collocation.relation or "")
        yield from _iter_labels_and_note(collocation)
        if evidence := collocation.evidence:
            corpus = ("frac:observedIn", f":{self._edition.get_source_id(evidence)}")
            yield corpus
            yield "dct:description", _format_literal(str(evidence))
            yield "rdf:value", f"{evidence.score:.6e}"
            yield "lexinfo:logDice", f"{evidence.log_dice:.4f}"
            frequency_properties = [
                ("a", "frac:ObservableFrequency"),
                ("rdf:value", str(evidence.f)),
                corpus,
            ]
            yield "frac:frequency", _format_blank_node(frequency_properties)
        for example in collocation.examples:
            yield "frac:attestation", _format_blank_node(self._iter_attestation_properties(example))

    def _iter_attestation_properties(self, example: EntryExample) -> TurtleProperties:
        yield "a", "frac:LexicalAttestation"
        yield "frac:quotedText", self._format_language_literal(example.text)
        yield "rdf:value", self._format_language_literal(example.text)
        yield "frac:observedIn", f":{self._edition.get_source_id(example.source)}"
        yield "dct:bibliographicCitation", _format_literal(example.source.reference)
        yield "skos:editorialNote", _format_literal("adapted" * example.adapted)

    def _format_language_literal(self, text: str) -> str:
        return f"{_format_literal(text)}@{self._edition.language}"


def _iter_labels_and_note(
    part: DictionaryEntry | EntrySense | EntryCollocation,
) -> TurtleProperties:
    yield from (
        ("ontolex:usage", _format_blank_node([("rdf:value", _format_literal(label))]))
        for label in part.labels
    )
    yield "skos:note", _format_literal(part.note)


def _format_literal(text: str) -> str:
    """Return `text` as a Turtle literal, or "" if it is empty. JSON strings are valid Turtle."""
    return text and json.dumps(text, ensure_ascii=False)


def _format_blank_node(properties: TurtleProperties) -> str:
    return f"[ {_format_properties(properties, '        ')} ]"


def _format_properties(properties: TurtleProperties, indent: str) -> str:
    return f" ;\n{indent}".join(f"{predicate} {value}" for predicate, value in properties if value)
