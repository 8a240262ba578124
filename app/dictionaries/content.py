"""An entry's content: senses, sections by relation, groups by meaning, collocations, examples."""

from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from typing import Annotated, ClassVar, Literal, NamedTuple, Self, get_args

from pydantic import BeforeValidator, Field

from app.concordance.concordances import LineMark
from app.core.results import ResultModel

EntryStatus = Literal["new", "in progress", "in review", "finished"]
STATUSES: tuple[EntryStatus, ...] = get_args(EntryStatus)


class CollocationKey(NamedTuple):
    """The identity of a collocation within its headword, independent of the corpus.

    The field names are public: they are also keys of stored entries and of their exports.
    """

    collocate: str
    pos: str | None
    relation: str | None
    node_slot: str | None
    preposition: str | None
    fused: bool | None

    @classmethod
    def from_candidate(cls, candidate: object) -> CollocationKey:
        """Return the key of any object that has the key's fields as attributes."""
        return cls(*(getattr(candidate, name) for name in cls._fields))


class EntrySource(ResultModel):
    """The source corpus, revision and subcorpus, under their names at the time."""

    corpus: str
    revision: str
    subcorpus: str | None = None
    subcorpus_definition: str | None = None

    @property
    def source_description(self) -> str:
        names = dict.fromkeys(filter(None, [self.subcorpus, self.subcorpus_definition]))
        subcorpus_text = f", subcorpus {': '.join(names)}" if names else ""
        return f"{self.corpus}, revision {self.revision}{subcorpus_text}"


class CollocationEvidence(EntrySource):
    context: str
    measure: str
    score: float
    log_dice: float
    f: int
    f1: int
    f2: int
    n: int

    @property
    def settings_description(self) -> str:
        return f"{self.source_description}; context {self.context}; measure {self.measure}"

    def __str__(self) -> str:
        counts = f"f = {self.f}, f1 = {self.f1}, f2 = {self.f2}, n = {self.n}"
        return f"{self.settings_description}; score = {self.score:.4g}, {counts}"


class ExampleSource(EntrySource):
    """An example's source. It is a copy, so it survives the deletion of the corpus."""

    document: str
    document_id: int | None = None
    metadata: dict[str, str]
    position: int

    @property
    def reference(self) -> str:
        """The document's name, and the metadata values that its path does not already contain."""
        path_segments = {"", *self.document.split("/")[:-1]}
        metadata_texts = [
            f"{name}: {value}"
            for name, value in self.metadata.items()
            if value not in path_segments
        ]
        return "; ".join([self.document, *metadata_texts])


class EntryPart(ResultModel):
    children_field: ClassVar[str | None] = None
    """The name of the field that holds the child parts."""
    editable_fields: ClassVar[frozenset[str]] = frozenset()

    id: str = Field("", description="Never changes, and is never used again in the entry.")


class EntryExample(EntryPart):
    editable_fields = frozenset({"text", "kept"})

    text: str
    marks: list[LineMark]
    source: ExampleSource
    adapted: bool = Field(False, description="Whether the text differs from the corpus's.")
    source_removed: bool = Field(False, description="Its document has been removed.")
    # Undoing `kept` stores null in an example that did not have the field.
    kept: Annotated[bool, BeforeValidator(bool)] = Field(
        False, description="Export it although its document has been removed."
    )

    @property
    def is_withheld(self) -> bool:
        return self.source_removed and not self.kept

    def split_at_marks(self) -> list[tuple[str, str | None]]:
        """Split the text at mark boundaries into (segment, role or None) pairs."""
        boundaries = [0, *(edge for mark in self.marks for edge in (mark.start, mark.end)), None]
        roles = [None, *(role for mark in self.marks for role in (mark.role, None))]
        return [
            (self.text[start:end], role)
            for (start, end), role in zip(pairwise(boundaries), roles, strict=True)
        ]


class EntryCollocation(EntryPart):
    children_field, editable_fields = "examples", frozenset({"form", "labels", "note"})

    form: str = Field(description="The citation form.")
    collocate: str
    pos: str | None = None
    relation: str | None = None
    node_slot: str | None = None
    preposition: str | None = None
    fused: bool | None = None
    labels: list[str] = Field([])
    note: str = ""
    evidence: CollocationEvidence | None = Field(
        None, description="Null if the collocation was typed in."
    )
    examples: list[EntryExample] = Field([])


class EntryGroup(EntryPart):
    """Collocations that are alike in meaning."""

    children_field, editable_fields = "collocations", frozenset({"label"})

    label: str = ""
    collocations: list[EntryCollocation] = Field([])


class EntrySection(EntryPart):
    """The collocations in one relation."""

    children_field, editable_fields = "groups", frozenset({"heading"})

    heading: str
    relation: str | None = None
    node_slot: str | None = None
    groups: list[EntryGroup] = Field([])


class EntrySense(EntryPart):
    children_field, editable_fields = (
        "sections",
        frozenset({"indicator", "definition", "labels", "note"}),
    )

    indicator: str = Field("", description="A word or two that tells this sense from the others.")
    definition: str = ""
    labels: list[str] = Field([])
    note: str = ""
    sections: list[EntrySection] = Field([])

    def iter_collocations(self) -> Iterator[tuple[EntrySection, EntryGroup, EntryCollocation]]:
        """Yield each collocation of the sense, with its section and group."""
        for section in self.sections:
            for group in section.groups:
                yield from ((section, group, collocation) for collocation in group.collocations)


class EntryContent(EntryPart):
    children_field = "senses"
    editable_fields = frozenset({"form", "labels", "note", "status", "assignee", "automatic"})

    form: str = Field(description="The headword as it is printed.")
    labels: list[str] = Field([])
    note: str = ""
    status: EntryStatus = "new"
    assignee: str = ""
    automatic: bool = Field(False, description="True from a draft until someone reviews it.")
    senses: list[EntrySense] = Field([])

    def list_collocations(self) -> list[EntryCollocation]:
        return [
            collocation for sense in self.senses for _, _, collocation in sense.iter_collocations()
        ]


class DictionaryEntry(EntryContent):
    id: int  # type: ignore[assignment]
    headword: str = Field(description="The lemma that is looked up in corpora.")
    pos: str | None
    version: int = Field(description="Send it with an edit, to say what you have seen.")
    updated_at: datetime
    finished_at: datetime | None
    flagged: bool = Field(False, description="It has an example that is withheld from exports.")

    def drop_withheld_examples(self) -> Self:
        """Return the entry without its withheld examples, for exports, printing and readers."""
        if not self.flagged:
            return self
        entry = self.model_copy(deep=True)
        for collocation in entry.list_collocations():
            collocation.examples = [
                example for example in collocation.examples if not example.is_withheld
            ]
        return entry
