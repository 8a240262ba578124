"""The dependency trees of a token table as arrays, with selection by word class and label."""

from collections.abc import Collection
from functools import reduce

import numpy as np

from app.nlp.packing import EncodedTokens, Mask, Rows, encode_keys, take_unchecked
from app.nlp.relations.rules import WordClass, WordSelector
from app.nlp.tokens import UPOS
from app.runtime.compiled import compile_kernel


class DependencyForest:
    """The dependency trees of a block of sentences, as arrays with one entry per token.

    `heads` holds each word's head row, or its own row for a root or a link that leaves the
    sentence. `labels` holds codes into `label_names`. A label also matches its subtypes (`obl`
    matches `obl:arg`).
    """

    def __init__(self, tokens: EncodedTokens, language: str) -> None:
        self.tokens, self.language = tokens, language
        self.rows = np.arange(len(tokens))
        self._lexical_masks: dict[WordClass, Mask] = {}
        self._regex_masks: dict[tuple[str, str], Mask] = {}
        self._dependents_by_labels: dict[tuple[str, ...], Rows] = {}
        labels, first_rows = encode_keys(tokens.columns["deprel"])
        self.labels = labels.view(np.int32)
        self.label_names: list[str] = tokens.decode_column("deprel", first_rows).to_list()
        self.sentences = np.cumsum(tokens.columns["sentence_start"], dtype=np.int32)
        self.heads = _resolve_heads(tokens.columns["head"], self.sentences)

    def intern_label(self, label: str) -> int:
        """Return the code of `label`, appending it to `label_names` if it is new."""
        if label not in self.label_names:
            self.label_names.append(label)
        return self.label_names.index(label)

    def match_labels(self, labels: Collection[str], excluded_labels: Collection[str] = ()) -> Mask:
        """Return a mask over label codes: `labels` and their subtypes, except `excluded_labels`."""
        subtypes = tuple(f"{label}:" for label in labels)
        return np.array(
            [
                name not in excluded_labels and (name in labels or name.startswith(subtypes))
                for name in self.label_names
            ],
            bool,
        )

    def find_dependents(self, *labels: str) -> Rows:
        """Return the cached, ascending rows of the words attached by one of `labels`."""
        if labels not in self._dependents_by_labels:
            self._dependents_by_labels[labels] = _select_dependents(
                self.match_labels(labels), self.labels, self.heads
            )
        return self._dependents_by_labels[labels]

    def has_dependent(self, *labels: str) -> Mask:
        """Return a mask of the words that have a dependent with one of `labels`."""
        return self.build_row_mask(self.heads[self.find_dependents(*labels)])

    def find_first_dependents(self, dependents: Rows) -> Rows:
        """Return for each word the row of its first dependent in `dependents`, or -1."""
        first_dependents = np.full(len(self.rows), -1, np.int32)
        first_dependents[self.heads[dependents[::-1]]] = dependents[::-1]
        return first_dependents

    def build_row_mask(self, rows: Rows) -> Mask:
        mask = np.zeros(len(self.rows), bool)
        mask[rows] = True
        return mask

    def invalidate_labels(self, labels: Collection[str]) -> None:
        """Drop the cached dependents for `labels`. Call this after modifying the trees."""
        changed = {label.partition(":")[0] for label in labels}
        self._dependents_by_labels = {
            key: rows
            for key, rows in self._dependents_by_labels.items()
            if changed.isdisjoint(label.partition(":")[0] for label in key)
        }

    def match_selector(self, selector: WordSelector) -> Mask:
        """Return a mask of the words matching `selector`. It may be cached: do not modify it."""
        masks = []
        for word_class in selector.classes:
            if word_class.languages and self.language not in word_class.languages:
                continue
            class_mask = self._match_lexical_conditions(word_class)
            if word_class.has:
                class_mask = class_mask & self.has_dependent(*word_class.has)
            if word_class.lacks:
                class_mask = class_mask & ~self.has_dependent(*word_class.lacks)
            masks.append(class_mask)
        mask = reduce(np.logical_or, masks) if masks else np.zeros(len(self.rows), bool)
        return ~mask if selector.negated else mask

    def match_upos(self, *upos: str) -> Mask:
        """Return a mask of the words whose part of speech is one of `upos`."""
        mask = np.zeros(len(self.rows), bool)
        for tag in upos:
            mask |= self.tokens.columns["upos"] == UPOS.index(tag)
        return mask

    def match_regex(self, column: str, expression: str) -> Mask:
        """Return a mask of the words whose `column` matches `expression`. Do not modify it."""
        if (column, expression) not in self._regex_masks:
            table, codes = self.tokens.lexicons[column].match_texts(expression), self.tokens.columns
            mask = (
                self.build_row_mask(self.rows[:0])
                if table is None
                else take_unchecked(table, codes[column])
            )
            self._regex_masks[column, expression] = mask
        return self._regex_masks[column, expression]

    def _match_lexical_conditions(self, word_class: WordClass) -> Mask:
        """Return a mask for the conditions of `word_class` that do not depend on links."""
        if word_class not in self._lexical_masks:
            mask = (
                self.match_upos(*word_class.upos)
                if word_class.upos
                else np.ones(len(self.rows), bool)
            )
            for column, expression, must_match in word_class.text_conditions:
                matches = self.match_regex(column, expression)
                mask &= matches if must_match else ~matches
            self._lexical_masks[word_class] = mask
        return self._lexical_masks[word_class]


def expand_ranges(starts: Rows, counts: Rows) -> tuple[Rows, Rows]:
    """Concatenate the ranges [start, start + count). Return the range indices and the values."""
    range_indices = np.repeat(np.arange(len(counts)), counts)
    return range_indices, np.arange(len(range_indices)) + (starts - np.cumsum(counts) + counts)[
        range_indices
    ]


@compile_kernel
def _resolve_heads(offsets: Rows, sentences: Rows) -> Rows:
    """Convert head `offsets` to rows. A word headed outside its sentence gets its own row."""
    heads = np.arange(len(offsets))
    for row in range(len(offsets)):
        head = row + offsets[row]
        if 0 <= head < len(offsets) and sentences[head] == sentences[row]:
            heads[row] = head
    return heads


@compile_kernel
def _select_dependents(label_mask: Mask, labels: Rows, heads: Rows) -> Rows:
    """Return the non-root rows whose label code is set in `label_mask`. Branchless for speed."""
    rows, count = np.empty(len(labels) + 1, np.intp), 0
    for row in range(len(labels)):
        rows[np.uintp(count)] = row
        count += label_mask[np.uintp(labels[row])] & (heads[row] != row)
    return rows[:count].copy()
