"""The ranker's input features, which depend on no judgement."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from app.stats.learning.lexicon import TRAITS, DistributionalLexicon, Float32Array, encode_words
from app.stats.measures import MEASURES, compute_scores
from app.stats.signatures import Floats, Integers, Signatures, divide_or_zero

_SEPARATOR = re.compile(r"[\s:_]+")


class WordNames(Protocol):
    def __getitem__(self, code: int, /) -> str: ...


@dataclass(frozen=True)
class FeatureDescription:
    """The phrases that explain a feature's high and low values, after the word in `role` if any."""

    high: str
    low: str
    role: str | None = None


@dataclass(frozen=True, eq=False)
class WordRole:
    """Each candidate's word in one slot, such as the node, as a code into `lexicon` and `names`."""

    codes: Integers
    lexicon: DistributionalLexicon
    names: WordNames


@dataclass(frozen=True, eq=False)
class FeatureMatrix:
    """Read-only. `values` has a row per candidate and a column per description, measures first.

    Values are unscaled, and NaN where unknown. A ranker can score any candidates that were
    extracted with the same lexicons and columns as those that it was trained on.
    """

    descriptions: tuple[FeatureDescription, ...]
    values: Float32Array
    roles: Mapping[str, WordRole]

    def __len__(self) -> int:
        return len(self.values)

    def take_rows(self, rows: Integers) -> FeatureMatrix:
        roles = {name: replace(role, codes=role.codes[rows]) for name, role in self.roles.items()}
        return FeatureMatrix(self.descriptions, self.values[rows], roles)

    def prune_lexicons(self) -> FeatureMatrix:
        """Return a copy for fitting, with only the words that occur, recoded and without names."""
        roles = {}
        for name, role in self.roles.items():
            words, codes = np.unique(role.codes, return_inverse=True)
            roles[name] = WordRole(codes, role.lexicon.take_words(words), [])
        return FeatureMatrix(self.descriptions, self.values, roles)


def concatenate_features(parts: Sequence[FeatureMatrix]) -> FeatureMatrix:
    """Join the rows of `parts`, which must have the same columns and lexicons."""
    roles = {
        name: replace(role, codes=np.concatenate([part.roles[name].codes for part in parts]))
        for name, role in parts[0].roles.items()
    }
    return FeatureMatrix(
        parts[0].descriptions, np.concatenate([part.values for part in parts]), roles
    )


def extract_features(
    signatures: Signatures,
    roles: Mapping[str, WordRole],
    columns: Mapping[FeatureDescription, Floats],
) -> FeatureMatrix:
    """Return the measures, the marginals, the traits of each role's word, and further `columns`."""
    descriptions, values = [], []
    for description, column in (*_iter_standard_features(signatures, roles), *columns.items()):
        descriptions.append(description)
        values.append(column.astype(np.float32))
    return FeatureMatrix(tuple(descriptions), np.column_stack(values), roles)


def extract_table_features(
    signatures: Signatures,
    nodes: Sequence[str],
    collocates: Sequence[str],
    relations: Sequence[str] | None = None,
) -> FeatureMatrix:
    """Return features for a list with no corpus, where word similarity is partner similarity.

    Where a column holds units such as *zur:Verfügung*, their first and last words count too.
    """
    roles, columns = {}, {}
    transposed = Signatures(signatures.f, signatures.f2, signatures.f1, signatures.n)
    encoded_words = {"node": encode_words(nodes), "collocate": encode_words(collocates)}
    for name, other in (("node", "collocate"), ("collocate", "node")):
        (codes, names), partners = encoded_words[name], encoded_words[other][0]
        oriented_signatures = signatures if name == "node" else transposed
        roles[name] = WordRole(
            codes, DistributionalLexicon.from_pairs(codes, partners, oriented_signatures), names
        )
        description = FeatureDescription(
            "can be replaced by similar words", "is hard to replace", name
        )
        columns[description] = roles[name].lexicon.compute_replaceability(codes, partners)
        columns[describe_length_feature(name)] = np.array([len(word) for word in names], float)[
            codes
        ]
        parts = [_SEPARATOR.split(unit) for unit in names]
        if any(len(words) > 1 for words in parts):
            for word_index, end in ((0, "first"), (-1, "last")):
                part_codes, words = encode_words([words[word_index] for words in parts])
                role, part = f"{name}'s {end} word", part_codes[codes]
                roles[role] = WordRole(
                    part,
                    DistributionalLexicon.from_pairs(part, partners, oriented_signatures),
                    words,
                )
                columns |= _compute_pooled_features(
                    role, part, codes, partners, oriented_signatures
                )
    if relations is not None:
        codes, names = encode_words(relations)
        roles["relation"] = WordRole(
            codes, DistributionalLexicon.from_categories(len(names)), names
        )
    return extract_features(signatures, roles, columns)


def describe_length_feature(role: str) -> FeatureDescription:
    return FeatureDescription("is long", "is short", role)


def _compute_pooled_features(
    role: str, words: Integers, units: Integers, partners: Integers, signatures: Signatures
) -> dict[FeatureDescription, Floats]:
    """Return each word's association with its partner, summed over the `units` that contain it."""
    first = np.unique(units, return_index=True)[1]
    total = np.bincount(words[first], signatures.r1[first]).astype(np.float64)[words]
    pair = np.unique(words * (partners.max() + 1) + partners, return_inverse=True)[1]
    f = np.bincount(pair, signatures.o11).astype(np.float64)[pair]
    mi = np.log(np.maximum(divide_or_zero(f * signatures.size, total * signatures.c1), 1e-9))
    return {
        FeatureDescription(high, low, role): column
        for high, low, column in (
            ("is frequent", "is rare", total),
            (
                "occurs mostly in this unit",
                "occurs mostly in other units",
                divide_or_zero(signatures.r1, total),
            ),
            (
                "meets this partner only so",
                "meets this partner in other ways",
                divide_or_zero(signatures.o11, f),
            ),
            (
                "is usual with this partner",
                "is unusual with this partner",
                divide_or_zero(f, signatures.c1),
            ),
            ("attracts this partner", "does not attract this partner", mi),
        )
    }


def _iter_standard_features(
    signatures: Signatures, roles: Mapping[str, WordRole]
) -> Iterator[tuple[FeatureDescription, Floats]]:
    """Yield the columns that every list has: the measures, the marginals and each role's traits."""
    for name, measure in MEASURES.items():
        label = name if name == "frequency" else measure.label
        yield FeatureDescription(f"high {label}", f"low {label}"), compute_scores(name, signatures)
    yield FeatureDescription("is frequent", "is rare", "node"), signatures.r1
    yield FeatureDescription("is frequent", "is rare", "collocate"), signatures.c1
    for name, role in roles.items():
        traits, peak = role.lexicon.traits, role.lexicon.peak
        if traits is not None and peak is not None:
            for (high, low), trait in zip(TRAITS, traits.T, strict=True):
                yield FeatureDescription(high, low, name), trait[role.codes]
            description = FeatureDescription(
                "has few commoner pairs", "has much commoner pairs", name
            )
            yield description, divide_or_zero(signatures.o11, peak[role.codes])
