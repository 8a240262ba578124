"""A sentence's dependency tree, with the operations that conversion to UD needs."""

from bisect import insort
from dataclasses import dataclass, field
from operator import attrgetter

NOMINAL = ("NOUN", "PROPN", "PRON", "NUM")
VERBAL = ("VERB", "AUX")
_ROW = attrgetter("row")


@dataclass(slots=True, eq=False)
class TreeWord:
    """A node of a dependency tree. `attach_to` and `demote_below` preserve the tree property."""

    row: int
    form: str
    lemma: str
    upos: str
    tag: str
    label: str
    head: TreeWord | None = field(default=None, repr=False)
    # In text order.
    children: list[TreeWord] = field(default_factory=list, repr=False)

    def find_children(self, *labels: str) -> list[TreeWord]:
        """Return the children whose label is one of `labels`, in text order."""
        return [child for child in self.children if child.label in labels]

    def find_child(self, *labels: str) -> TreeWord | None:
        """Return the first child whose label is one of `labels`, or None."""
        for child in self.children:
            if child.label in labels:
                return child
        return None

    def attach_to(self, head: TreeWord | None, label: str | None = None) -> None:
        """Move under `head`, which must lie outside this word's subtree."""
        if self.head:
            self.head.children.remove(self)
        if head:
            insort(head.children, self, key=_ROW)
        self.head, self.label = head, label or self.label

    def demote_below(self, child: TreeWord, label: str) -> None:
        """Give this word's head, label and dependents to `child`, and attach to it as `label`."""
        child.attach_to(self.head, self.label)
        for sibling in list(self.children):
            sibling.attach_to(child)
        self.attach_to(child, label)


def build_tree(sentence: list[TreeWord], offsets: list[int]) -> None:
    """Link the words of `sentence` into one tree from their relative head `offsets`.

    Extra roots, cycles and words with a head outside the sentence are attached to the root.
    """
    for index, (word, offset) in enumerate(zip(sentence, offsets, strict=True)):
        if offset and 0 <= index + offset < len(sentence):
            word.head = sentence[index + offset]
            word.head.children.append(word)
    root = next((word for word in sentence if not word.head), sentence[0])
    root.attach_to(None, "root")
    visited = set(_list_top_down(root))
    if len(visited) == len(sentence):
        return
    for word in sentence:
        if word in visited:
            continue
        # Ascend to the root of this disconnected component, or once around its cycle.
        while word.head and word not in visited:
            visited.add(word)
            word = word.head
        word.attach_to(root, "punct" if word.upos == "PUNCT" else "dep")
        visited.update(_list_top_down(word))


def list_bottom_up(sentence: list[TreeWord]) -> list[TreeWord]:
    """Return the words of `sentence` in an order in which each follows its dependents."""
    return _list_top_down(next(word for word in sentence if not word.head))[::-1]


def flatten_coordination(sentence: list[TreeWord]) -> None:
    """Attach chained conjuncts to the first conjunct, as UD requires."""
    for word in sentence:
        while word.label == "conj" and word.head and word.head.label == "conj":
            word.attach_to(word.head.head)


def correct_symbol_upos(word: TreeWord) -> None:
    """Retag a content word without letters or digits as PUNCT or SYM."""
    if word.upos in ("NOUN", "PROPN", "VERB", "ADJ") and not any(map(str.isalnum, word.form)):
        word.upos = "PUNCT" if word.form in "-–—•." else "SYM"


def _list_top_down(root: TreeWord) -> list[TreeWord]:
    words, stack = [], [root]
    while stack:
        word = stack.pop()
        words.append(word)
        stack += word.children
    return words
