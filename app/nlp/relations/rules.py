"""The data model of a grammar: word classes, link patterns, tag sequences and relations."""

import re
from dataclasses import dataclass, field
from typing import Literal

Slot = Literal["head", "dependent"]

UD_LABELS = (
    "acl",
    "advcl",
    "advmod",
    "amod",
    "appos",
    "aux",
    "case",
    "cc",
    "ccomp",
    "clf",
    "compound",
    "conj",
    "cop",
    "csubj",
    "dep",
    "det",
    "discourse",
    "dislocated",
    "expl",
    "fixed",
    "flat",
    "goeswith",
    "iobj",
    "list",
    "mark",
    "nmod",
    "nsubj",
    "nummod",
    "obj",
    "obl",
    "orphan",
    "parataxis",
    "punct",
    "reparandum",
    "vocative",
    "xcomp",
)


@dataclass(frozen=True)
class WordClass:
    """The words that meet every condition given."""

    languages: tuple[str, ...] = ()
    upos: tuple[str, ...] = ()
    # A column, a regular expression, and whether it must match or must not.
    text_conditions: tuple[tuple[str, str, bool], ...] = ()
    # Labels of the word's own dependents: one of `has`, and none of `lacks`.
    has: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()


@dataclass(frozen=True)
class WordSelector:
    """The words in any of the classes, or if `negated` in none."""

    classes: tuple[WordClass, ...] = ()
    negated: bool = False


@dataclass(frozen=True)
class LinkPattern:
    """One link between two words. A label matches its subtypes, except `excluded_labels`."""

    head: WordSelector
    dependent: WordSelector
    labels: tuple[str, ...]
    excluded_labels: tuple[str, ...]
    # What the dependent's preposition must be, in a relation that has one.
    marker: WordSelector
    # Only the tree's own links count, and no inferred ones.
    direct: bool
    # The maximum distance in tokens. Without labels, any two words within it match.
    within: int


@dataclass(frozen=True)
class SequenceStep:
    """Matches `min_count` to `max_count` words, each labelled by the first matching choice."""

    choices: tuple[tuple[str, WordSelector], ...]
    negated: bool
    min_count: int
    max_count: int


@dataclass(frozen=True)
class SequenceRule:
    """A head and the words on either side, each side listed from the head outwards."""

    head: WordSelector
    before: tuple[SequenceStep, ...]
    after: tuple[SequenceStep, ...]
    languages: tuple[str, ...]
    not_languages: tuple[str, ...]
    backwards: bool


@dataclass(frozen=True)
class InferenceClues:
    """The word selectors that control the inference of implicit links."""

    passive_participle: WordSelector = WordSelector()
    active_participle: WordSelector = WordSelector()
    relative: WordSelector = WordSelector()
    # Nouns that can be the missing object of a relative clause with no pronoun.
    gap_noun: WordSelector = WordSelector()
    # Heads whose own subject or object is not their complement's subject.
    no_control: WordSelector = WordSelector()
    # Verbs that never share the object of a verb coordinated with them.
    no_sharing: WordSelector = WordSelector()


@dataclass(frozen=True)
class Relation:
    name: str
    # The slot that is the node in corpus-wide lists.
    base: Slot
    # The slot that comes first when a pair is cited: "make decision", "final decision".
    first: Slot
    # A panel's heading by the node's slot, with {} for the node.
    headings: dict[Slot, str]
    # The same for the panel of one preposition, which {preposition} stands for.
    preposition_headings: dict[Slot, str]
    # The dependent must have a preposition, which becomes part of the instance.
    preposition: bool
    # The slots are interchangeable. Each instance occurs once, with the earlier word as head.
    symmetric: bool
    in_sketch: bool
    # A factor on a sketch's default minimum frequency, for relations with many spurious pairs.
    threshold: float
    patterns: tuple[LinkPattern, ...] = field(repr=False)
    clues: InferenceClues = field(repr=False)
    sequences: tuple[SequenceRule, ...] = field(repr=False)

    def format_heading(self, slot: Slot | None, node: str, preposition: str | None = None) -> str:
        """Return the panel heading for `node` in `slot`, optionally for one `preposition`."""
        slot = "head" if self.symmetric or slot is None else slot
        headings = self.headings | (self.preposition_headings if preposition else {})
        values = {"{}": node, "{preposition}": preposition or ""}
        return re.sub(
            r"\{(preposition)?\}", lambda placeholder: values[placeholder[0]], headings[slot]
        )
