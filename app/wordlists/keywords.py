"""Keywords: words that are relatively more frequent in a corpus than in a reference."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from pydantic import Field

from app.core.access import User
from app.core.app_context import AppContext
from app.core.results import Natural, ResultModel, Text
from app.corpora.corpus_view import CorpusQuery, CorpusView, SubcorpusName, open_corpus
from app.index.arrays import Array
from app.index.derived_tables import DerivedTables
from app.runtime.errors import InvalidInputError
from app.stats.measures import compute_scores
from app.stats.ranking import select_n_best
from app.stats.signatures import Signatures
from app.wordlists.words import (
    StreamedListing,
    WordCounts,
    WordListingQuery,
    WordQuery,
    build_listing_fields,
    build_word_lines_url,
    load_word_counts,
)

Keyness = Literal["simple_maths", "log_likelihood", "log_ratio", "conservative_log_ratio"]

_ROW_BATCH_SIZE = 50_000


class KeynessQuery(WordListingQuery):
    """With no reference, a subcorpus is compared with the rest of its corpus."""

    reference: Text | None = Field(None, description="Another corpus.")
    reference_subcorpus: SubcorpusName | None = None
    measure: Keyness = "simple_maths"
    smoothing: Annotated[float, Field(ge=0.001, le=10**6)] = Field(
        1, description="Added to both rates by simple_maths. More favours commoner entries."
    )
    min_frequency: Natural = 5

    @property
    def has_reference(self) -> bool:
        return bool(self.subcorpus or self.reference or self.reference_subcorpus)


class KeywordQuery(KeynessQuery, WordQuery):
    pass


class KeynessStatistics(ResultModel):
    f: int
    per_million: float
    reference_f: int
    reference_per_million: float
    score: float
    lines: str
    reference_lines: str


class KeywordTerm(ResultModel):
    word: str
    pos: str | None
    documents: int


class Keyword(KeynessStatistics, KeywordTerm):
    pass


class KeynessListing(StreamedListing):
    reference_tokens: int


class KeywordList(KeynessListing):
    items: list[Keyword]


def find_keywords(
    app_context: AppContext, user: User, name: str, query: KeywordQuery
) -> KeywordList:
    """Return the words of the corpus `name` ranked by keyness against the query's reference."""
    corpus = open_corpus(app_context, user, name, query)
    reference = open_reference(corpus, query)
    words, reference_words = load_word_counts(corpus, query), load_word_counts(reference, query)
    key = words.key, reference_words.key
    counts = corpus.index.derived_tables.get_list_tables(
        key, "Comparing the lists", lambda: _join_reference_frequencies(words, reference_words)
    )
    counts = counts | {"f": words.f}
    total, rows, get_statistics = rank_by_keyness(
        counts, words.select_rows(query), len(words.f), corpus, reference, query
    )

    def build_items(batch_rows: Array) -> list[Keyword]:
        return [
            Keyword(
                **word | statistics,
                lines=build_word_lines_url(corpus, query, word["word"], word["pos"]),
                reference_lines=build_word_lines_url(reference, query, word["word"], word["pos"]),
            )
            for word, statistics in zip(
                words.to_frame(batch_rows).to_dicts(), get_statistics(batch_rows), strict=True
            )
        ]

    return KeywordList.from_rows(
        rows, build_items, **build_keyness_fields(corpus, reference, query, total)
    )


def _join_reference_frequencies(words: WordCounts, reference_words: WordCounts) -> DerivedTables:
    """Return the `reference_f` of `words`, matched by term id within one corpus, else by text."""
    if words.reading.attribute.texts is reference_words.reading.attribute.texts:
        keys = words.reading.keys
        f = np.bincount(keys[reference_words.terms], reference_words.f, len(keys) + 1)[
            keys[words.terms]
        ]
        return {"reference_f": f.astype(np.int32)}
    focus_frame, reference_frame = (side.to_frame(slice(None)) for side in (words, reference_words))
    joined = focus_frame.join(
        reference_frame, ["word", "pos"], "left", nulls_equal=True, maintain_order="left"
    )
    return {"reference_f": joined["f_right"].fill_null(0).to_numpy()}


def open_reference(corpus: CorpusView, query: KeynessQuery) -> CorpusView:
    """Open the query's reference corpus or subcorpus, by default the subcorpus's complement."""
    name, subcorpus = query.reference or corpus.info.name, query.reference_subcorpus
    if name == corpus.info.name and not subcorpus:
        if not corpus.index.selection:
            raise InvalidInputError(
                "There is nothing to compare with. Choose a subcorpus that leaves some documents "
                "out, a reference subcorpus, or another corpus as the reference."
            )
        subcorpus = f"!({corpus.definition})"
    return open_corpus(corpus.app_context, corpus.user, name, CorpusQuery(subcorpus=subcorpus))


def build_keyness_fields(
    corpus: CorpusView, reference: CorpusView, query: KeynessQuery, total: int
) -> dict[str, Any]:
    """Return the field values of `KeynessListing`."""
    fields: dict[str, Any] = build_listing_fields(corpus, query, total) | {
        "reference_tokens": reference.index.token_count
    }
    fields["settings"] |= {
        "reference": reference.info.name,
        "reference_revision": reference.revision,
        "reference_subcorpus": reference.subcorpus,
    }
    return fields


def rank_by_keyness(
    counts: DerivedTables,
    rows: Array,
    test_count: int,
    corpus: CorpusView,
    reference: CorpusView,
    query: KeynessQuery,
) -> tuple[int, Array, Callable[[Array], list[dict[str, Any]]]]:
    """Rank the `rows` that are relatively more frequent in `corpus` than in `reference`.

    Return their number, the query's page of them, and a function from rows to the fields of
    `KeynessStatistics`. `counts` has `f`, in descending order, and `reference_f`.

    Simple maths (Kilgarriff 2009) is (rate + k) / (reference rate + k), per million tokens. The
    other measures use the contingency table of the entry and other tokens, by corpus and reference.
    """
    size, reference_size = corpus.index.token_count, reference.index.token_count
    rows = rows[
        counts["f"][rows] * np.int64(reference_size) > counts["reference_f"][rows] * np.int64(size)
    ]

    def compute_statistics(batch_rows: Array) -> dict[str, Array]:
        f, reference_f = (
            counts[name][batch_rows].astype(np.int64) for name in ("f", "reference_f")
        )
        rates = f * 1e6 / size, reference_f * 1e6 / reference_size
        if query.measure == "simple_maths":
            scores = (rates[0] + query.smoothing) / (rates[1] + query.smoothing)
        else:
            sizes = np.full(len(f), size), np.full(len(f), size + reference_size)
            table = Signatures(f, sizes[0], f + reference_f, sizes[1], tests=test_count)
            scores = compute_scores(query.measure, table)
        columns = {"f": f, "per_million": rates[0], "score": scores}
        return columns | {"reference_f": reference_f, "reference_per_million": rates[1]}

    batches = np.array_split(rows, len(rows) // _ROW_BATCH_SIZE + 1)
    scores = np.concatenate([compute_statistics(batch)["score"] for batch in batches])
    page = rows[select_n_best(scores, query.stop)[query.page_slice]]
    return (
        len(rows),
        page,
        lambda batch_rows: pl.DataFrame(compute_statistics(batch_rows)).to_dicts(),
    )
