"""Distributional word representations, computed from co-occurrence counts alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
lazy from sklearn.preprocessing import normalize
lazy from sklearn.utils.extmath import randomized_svd

from app.stats.measures import compute_scores
from app.stats.signatures import Floats, Integers, Signatures, divide_or_zero

Float32Array = NDArray[np.float32]

DIMENSIONS = 32
PROFILE_LENGTH = 100
BASIS_WORDS = 10_000
VECTOR_WEIGHT = 0.5

# The phrases that explain a high and a low value of each trait.
TRAITS = (
    ("has many partners", "has few partners"),
    ("is spread evenly over its partners", "keeps to a few partners"),
    ("forms frequent pairs", "forms rare pairs"),
    ("attracts its partners strongly", "attracts its partners weakly"),
    ("is in pairs with a high ΔP", "is in pairs with a low ΔP"),
    ("is in pairs with a high reverse ΔP", "is in pairs with a low reverse ΔP"),
    ("occurs mostly in listed pairs", "occurs mostly outside the list"),
)


@dataclass(frozen=True, eq=False)
class DistributionalLexicon:
    """A row for each word, by its code. Read-only, so lists and threads can share one.

    `profiles` are a word's strongest contexts and `vectors` their leading singular directions, both
    of length 1. `traits` has a column for each of `TRAITS`, and `peak` is the frequency of the
    word's most frequent pair. A subset keeps its words' one-hot rows in `identities`.
    """

    profiles: sparse.csr_array
    vectors: Float32Array
    traits: Float32Array | None = None
    peak: Floats | None = None
    identities: sparse.csr_array | None = None

    @classmethod
    def from_categories(cls, count: int) -> DistributionalLexicon:
        """Build a lexicon of `count` nominal values, such as relations, with no similarity."""
        return cls(sparse.csr_array((count, 0), dtype=np.float32), np.zeros((count, 0), np.float32))

    @classmethod
    def from_pairs(
        cls, words: Integers, partners: Integers, signatures: Signatures
    ) -> DistributionalLexicon:
        """Build a lexicon from pairs with the word's marginal `f1`, and `partners` as contexts."""
        shape = (int(words.max(initial=0)) + 1, int(partners.max(initial=0)) + 1)
        weights = np.maximum(compute_scores("mi", signatures), 0) + 0.15
        contexts = sparse.csr_array((weights, (words, partners)), shape)
        return cls(*compute_embeddings(contexts), *compute_traits(words, shape[0], signatures))

    def __len__(self) -> int:
        return len(self.vectors)

    def build_design_matrix(self, words: Integers) -> sparse.csr_array:
        """Return a linear model's input for each of `words`: one-hot code, profile and vector."""
        vectors = sparse.csr_array(self.vectors[words] * VECTOR_WEIGHT)
        return sparse.hstack(
            [self._encode_one_hot(words), self.profiles[words], vectors], format="csr"
        )

    def take_words(self, words: Integers) -> DistributionalLexicon:
        """Return a lexicon of `words` alone, which gives each the same design matrix row."""
        return DistributionalLexicon(
            self.profiles[words], self.vectors[words], identities=self._encode_one_hot(words)
        )

    def _encode_one_hot(self, words: Integers) -> sparse.csr_array:
        if self.identities is not None:
            return self.identities[words]
        csr_indices = words.astype(np.int32), np.arange(len(words) + 1, dtype=np.int32)
        return sparse.csr_array(
            (np.ones(len(words), np.float32), *csr_indices), (len(words), len(self))
        )

    def find_nearest(self, word: int, count: int) -> tuple[Integers, Floats]:
        """Return up to `count` other words with profiles nearest to `word`'s, and the cosines."""
        cosines = self.profiles @ self.profiles[[word]].toarray()[0]
        cosines[word] = 0
        neighbours = np.argsort(-cosines, kind="stable")[
            : min(count, np.count_nonzero(cosines > 0))
        ]
        return neighbours, cosines[neighbours]

    def compute_replaceability(self, words: Integers, partners: Integers) -> Floats:
        """Return the cosine between each pair's word and the sum of its partner's other words."""
        cosines, squares = np.zeros((2, len(words)))
        for dimension in self.vectors.T:
            components = dimension[words]
            other_sums = np.bincount(partners, components)[partners] - components
            cosines += components * other_sums
            squares += other_sums**2
        return cosines / np.maximum(np.sqrt(squares), 1e-3)


def encode_words(words: Sequence[str]) -> tuple[Integers, list[str]]:
    """Return each word's index among the sorted distinct `words`, and those distinct words."""
    names = sorted(set(words))
    codes = {name: code for code, name in enumerate(names)}
    return np.array([codes[word] for word in words], dtype=np.int64), names


def compute_traits(
    words: Integers, size: int, signatures: Signatures
) -> tuple[Float32Array, Floats]:
    """Return a lexicon's `traits` and `peak`, from pairs whose `f1` is the word's marginal."""
    partner_counts = np.bincount(words, minlength=size).astype(np.float64)

    def average_by_word(values: Floats) -> Floats:
        return divide_or_zero(np.bincount(words, values, size).astype(np.float64), partner_counts)

    f = average_by_word(signatures.o11)
    fraction = divide_or_zero(signatures.o11, (f * partner_counts)[words])
    entropy = partner_counts * average_by_word(-fraction * np.log(np.maximum(fraction, 1e-300)))
    strengths = (
        average_by_word(compute_scores(name, signatures))
        for name in ("mi", "delta_p", "delta_p_reverse")
    )
    listed_fraction = divide_or_zero(f * partner_counts, average_by_word(signatures.r1))
    peak = np.zeros(size)
    np.maximum.at(peak, words, signatures.o11)
    return np.column_stack([partner_counts, entropy, f, *strengths, listed_fraction]).astype(
        np.float32
    ), peak


def compute_embeddings(contexts: sparse.csr_array) -> tuple[sparse.csr_array, Float32Array]:
    """Return a lexicon's `profiles` and `vectors`, from a row of context weights for each word."""
    profiles = _compute_profiles(contexts)
    return profiles, _compute_vectors(profiles)


def _compute_profiles(contexts: sparse.csr_array) -> sparse.csr_array:
    """Keep each word's `PROFILE_LENGTH` strongest `contexts`, and normalise the rows."""

    entries, is_retained = contexts.tocoo(), np.ones(contexts.nnz, np.bool_)
    for word in np.flatnonzero(np.diff(contexts.indptr) > PROFILE_LENGTH):
        row_slice = slice(*contexts.indptr[word : word + 2])
        is_retained[row_slice][
            np.argsort(-contexts.data[row_slice], kind="stable")[PROFILE_LENGTH:]
        ] = False
    is_used = np.bincount(entries.col[is_retained]) > 0
    columns = np.cumsum(is_used)[entries.col[is_retained]] - 1
    coordinates = (entries.row[is_retained].astype(np.int32), columns.astype(np.int32))
    shape = (contexts.shape[0], max(is_used.sum(), 1))
    return normalize(
        sparse.csr_array((entries.data[is_retained], coordinates), shape, dtype=np.float32)
    )


def _compute_vectors(profiles: sparse.csr_array) -> Float32Array:
    """Project `profiles` by a truncated SVD of the `BASIS_WORDS` longest, to bound the cost."""

    basis_profiles = profiles[np.argsort(-np.diff(profiles.indptr), kind="stable")[:BASIS_WORDS]]
    used_columns = np.unique(basis_profiles.indices)
    if not (rank := min(DIMENSIONS, basis_profiles.shape[0], len(used_columns))):
        return np.zeros((profiles.shape[0], 0), np.float32)
    basis = randomized_svd(basis_profiles[:, used_columns], rank, n_iter=4, random_state=0)[2].T
    return np.asarray(normalize(profiles[:, used_columns] @ basis), np.float32)
