"""The default grammar, and the matcher that finds the instances of a grammar's relations."""

from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import polars as pl

from app.nlp.packing import EncodedTokens, PackedTokens, Rows, encode_keys
from app.nlp.relations.declaration import read_grammar
from app.nlp.relations.enhanced_links import (
    EnhancedLinks,
    infer_links,
    move_name_heads_to_last_word,
)
from app.nlp.relations.links import DependencyForest, expand_ranges
from app.nlp.relations.prepositions import PrepositionTable, find_prepositions
from app.nlp.relations.rules import LinkPattern, Relation, Slot
from app.nlp.relations.sequences import guess_links

__all__ = [
    "DEFAULT_GRAMMAR",
    "RELATIONS",
    "Relation",
    "RelationMatches",
    "Slot",
    "find_relation_instances",
    "match_relations",
    "read_grammar",
]

DEFAULT_GRAMMAR = files("app.nlp.relations").joinpath("default.toml").read_text("utf-8")
RELATIONS = read_grammar(DEFAULT_GRAMMAR)

_LABEL_SCHEMA = {"preposition": pl.String, "fused": pl.Boolean, "relation": pl.String}
_InstanceArrays = tuple[Rows, Rows, Rows]


class RelationMatches(NamedTuple):
    """Relation instances, as parallel arrays of token rows and of rows in `labels`.

    `markers` is -1 without a preposition. `labels` has the columns `preposition` (or ""), `fused`
    and `relation`, and may have duplicate rows.
    """

    heads: Rows
    dependents: Rows
    markers: Rows
    label_ids: Rows
    labels: pl.DataFrame


def match_relations(
    tokens: EncodedTokens, selected_relations: Sequence[Relation], language: str
) -> RelationMatches:
    """Return the instances in `tokens` of `selected_relations`, which must share one grammar.

    Each relation has each pair of words once, ordered by dependent. The trees are built once for
    all relations.
    """
    if not selected_relations:
        rows = np.empty(0, np.intp)
        return RelationMatches(rows, rows, rows, rows, pl.DataFrame(schema=_LABEL_SCHEMA))
    trees = DependencyForest(tokens, language)
    guess_links(trees, selected_relations[0].sequences)
    move_name_heads_to_last_word(trees)
    prepositions = find_prepositions(trees)
    matcher = _RelationMatcher(trees, infer_links(trees, selected_relations[0].clues), prepositions)
    instances = [matcher.match_relation(relation) for relation in selected_relations]
    heads, dependents, preposition_ids = map(np.concatenate, zip(*instances, strict=True))
    relation_ids = np.repeat(
        np.arange(len(selected_relations)), [len(arrays[0]) for arrays in instances]
    )
    markers = np.append(-1, prepositions.markers)[preposition_ids]
    preposition_ids = np.append(0, prepositions.variant_ids + 1)[preposition_ids]
    label_ids, first_rows = encode_keys(relation_ids << 32 | preposition_ids)
    no_preposition = pl.DataFrame([("", False)], prepositions.variants.schema, orient="row")
    names = pl.Series([relation.name for relation in selected_relations])[relation_ids[first_rows]]
    labels = pl.concat([no_preposition, prepositions.variants])[
        preposition_ids[first_rows]
    ].with_columns(relation=names)
    return RelationMatches(heads, dependents, markers, label_ids, labels)


def find_relation_instances(
    tokens: pl.DataFrame, relations: Mapping[str, Relation] | Iterable[Relation], language: str
) -> pl.DataFrame:
    """Return `match_relations` for a token table, with one row per instance.

    The columns are `head`, `dependent`, `marker`, `preposition`, `fused` and `relation`.
    """
    selected_relations = list(relations.values() if isinstance(relations, Mapping) else relations)
    *rows, label_ids, labels = match_relations(
        EncodedTokens.from_packed(PackedTokens.from_table(tokens)), selected_relations, language
    )
    return pl.DataFrame(rows, ["head", "dependent", "marker"], orient="col").hstack(
        labels[label_ids]
    )


class _RelationMatcher:
    """Finds heads, dependents and preposition ids: 1-based rows of `prepositions`, 0 for none."""

    def __init__(
        self, trees: DependencyForest, links: EnhancedLinks, prepositions: PrepositionTable
    ) -> None:
        self._forest, self._links = trees, links
        # Index the links by label, so that a pattern scans only its own labels.
        labels = links.labels.astype(np.min_scalar_type(len(trees.label_names)))
        counts = np.bincount(links.labels, minlength=len(trees.label_names))
        self._links_by_label = np.split(np.argsort(labels, stable=True), np.cumsum(counts)[:-1])
        self._markers = prepositions.markers
        self._preposition_ids = np.zeros(len(trees.rows), np.uint32)
        self._preposition_ids[prepositions.nouns] = np.arange(len(prepositions.nouns)) + 1

    def match_relation(self, relation: Relation) -> _InstanceArrays:
        pattern_matches = [
            (self._match_links if pattern.labels else self._match_within_sentence)(
                pattern, relation.preposition
            )
            for pattern in relation.patterns
        ]
        heads, dependents, preposition_ids = map(np.concatenate, zip(*pattern_matches, strict=True))
        if relation.symmetric:
            heads, dependents = np.minimum(heads, dependents), np.maximum(heads, dependents)
        _, rows = np.unique(dependents << 32 | heads, return_index=True)
        rows = rows[(heads != dependents)[rows]]
        return heads[rows], dependents[rows], preposition_ids[rows]

    def _match_links(self, pattern: LinkPattern, preposition: bool) -> _InstanceArrays:
        trees, links = self._forest, self._links
        codes = np.flatnonzero(trees.match_labels(pattern.labels, pattern.excluded_labels))
        rows = np.concatenate(
            [np.empty(0, np.intp), *(self._links_by_label[code] for code in codes)]
        )
        heads, dependents = links.heads[rows], links.dependents[rows]
        mask = (
            trees.match_selector(pattern.head)[heads]
            & trees.match_selector(pattern.dependent)[dependents]
        )
        if pattern.direct:
            mask &= trees.heads[dependents] == heads
        if pattern.within:
            mask &= abs(heads - dependents) <= pattern.within
        selected_indices = np.flatnonzero(mask)
        marked_indices, preposition_ids = self._filter_by_preposition(
            links.phrases[rows[selected_indices]], pattern, preposition
        )
        return (
            heads[selected_indices[marked_indices]],
            dependents[selected_indices[marked_indices]],
            preposition_ids,
        )

    def _match_within_sentence(self, pattern: LinkPattern, preposition: bool) -> _InstanceArrays:
        trees = self._forest
        heads = np.flatnonzero(trees.match_selector(pattern.head))
        dependents = np.flatnonzero(trees.match_selector(pattern.dependent))
        marked_indices, preposition_ids = self._filter_by_preposition(
            dependents, pattern, preposition
        )
        dependents = dependents[marked_indices]
        # Sort keys with the sentence in the high bits, so that no window crosses a sentence.
        head_keys, dependent_keys = (
            trees.sentences[rows].astype(np.int64) << 32 | rows for rows in (heads, dependents)
        )
        starts = np.searchsorted(head_keys, dependent_keys - pattern.within)
        ends = np.searchsorted(head_keys, dependent_keys + pattern.within, "right")
        dependent_indices, head_indices = expand_ranges(starts, ends - starts)
        return (
            heads[head_indices],
            dependents[dependent_indices],
            preposition_ids[dependent_indices],
        )

    def _filter_by_preposition(
        self, phrases: Rows, pattern: LinkPattern, preposition: bool
    ) -> tuple[Rows, Rows]:
        """Return the indices of the `phrases` whose preposition fits `pattern`, and its ids."""
        if not preposition:
            return np.arange(len(phrases)), np.zeros(len(phrases), np.uint32)
        preposition_ids = self._preposition_ids[phrases]
        selected_indices = np.flatnonzero(preposition_ids)
        selected_indices = selected_indices[
            self._forest.match_selector(pattern.marker)[
                self._markers[preposition_ids[selected_indices] - 1]
            ]
        ]
        return selected_indices, preposition_ids[selected_indices]
