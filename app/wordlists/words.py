"""Word lists and n-grams."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Annotated, Any, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field
from pydantic_core import to_json

from app.core.access import User
from app.core.app_context import AppContext
from app.core.fields import CommaSeparated, PartOfSpeech
from app.core.paging import PageQuery
from app.core.results import Limit, Natural, ResultModel, TabularResult, Text
from app.corpora.corpus_view import CorpusQuery, CorpusView, Provenance, open_corpus
from app.corpora.search_limits import consume_quota, limit_rows
from app.counting.node_counts import resolve_pos_filter
from app.index import surface_forms
from app.index.arrays import Array
from app.index.cql.limits import QueryBudget
from app.index.cql.literals import escape_regex
from app.index.cql.values import find_matching_texts
from app.index.derived_tables import DerivedTables
from app.index.folding import Folding
from app.index.ngrams import build_ngram_table, build_normalizer
from app.index.surface_forms import AttributeNormalizer
from app.nlp.tokens import UPOS

_ATTRIBUTES = {"lemma_pos": "headword", "lemma": "headword", "form": "word", "lowercase": "lc"}
_TEXT_BATCH_SIZE = 100_000
ITEM_BATCH_SIZE = 5_000
"""At least as many items as a page can show."""


class WordListingQuery(CorpusQuery, PageQuery):
    pattern: Text | None = Field(None, description="A regular expression for the whole entry.")
    limit: Limit = 100


class WordQuery(WordListingQuery):
    layer: Literal["lemma_pos", "lemma", "form", "lowercase"] = "lemma_pos"
    word_pos: Annotated[list[PartOfSpeech], CommaSeparated] = Field(
        [], description="Count only tokens of these classes. The default is all but punctuation."
    )
    min_frequency: Natural = 1
    min_documents: Natural = 1


class NgramQuery(WordListingQuery):
    n: Annotated[int, Field(ge=2, le=6)] = 2
    layer: Literal["lowercase", "form", "lemma"] = "lowercase"
    containing: Text | None = Field(None, description="A word that each n-gram must have.")
    min_frequency: Natural | None = Field(
        None, description="By default one for every two million tokens, and at least 5."
    )


class WordListEntry(ResultModel):
    word: str
    pos: str | None = None
    f: int
    per_million: float
    documents: int | None = Field(None, description="Null for an n-gram.")
    lines: str


class StreamedListing(Provenance, TabularResult):
    # `items` holds only the first `ITEM_BATCH_SIZE`. The others are built during serialization.
    is_streamed = True
    settings: dict[str, Any]
    tokens: int
    total: int
    _remaining_rows: Array
    _build_items: Callable[[Array], list[Any]]

    @classmethod
    def from_rows(
        cls, rows: Array, item_builder: Callable[[Array], list[Any]], **fields: Any
    ) -> Self:
        """Build a listing of `rows`, which `item_builder` converts to items batch by batch."""
        result = cls.model_validate(fields | {"items": item_builder(rows[:ITEM_BATCH_SIZE])})
        result._remaining_rows, result._build_items = rows[ITEM_BATCH_SIZE:], item_builder
        return result

    @property
    def is_long(self) -> bool:
        return bool(len(self._remaining_rows))

    def iter_json_chunks(self) -> Iterator[bytes]:
        yield self.model_dump_json().encode().removesuffix(b"]}")
        for batch in self._iter_remaining_batches():
            yield b"," + to_json(batch, inf_nan_mode="null")[1:-1]
        yield b"]}"

    def _iter_remaining_batches(self) -> Iterator[list[Any]]:
        for start in range(0, len(self._remaining_rows), ITEM_BATCH_SIZE):
            yield self._build_items(self._remaining_rows[start : start + ITEM_BATCH_SIZE])

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        provenance = self.model_dump(include=set(Provenance.model_fields))
        settings = {
            name: ",".join(value) if isinstance(value, list) else value
            for name, value in self.settings.items()
        }
        provenance |= self.model_dump(include={"limit_note"}, exclude_none=True)
        items = getattr(self, "items")  # noqa: B009
        for item in chain(items, chain.from_iterable(self._iter_remaining_batches())):
            cells = item.model_dump(exclude={"lines", "reference_lines"})
            # An item's own value takes precedence over a setting of the same name.
            yield cells | provenance | settings | cells


class WordList(StreamedListing):
    limit_note: str | None = Field(
        None, description="Set if the user's search limits cut the list."
    )
    items: list[WordListEntry]


def build_listing_fields(corpus: CorpusView, query: WordListingQuery, total: int) -> dict[str, Any]:
    """Return the field values of `StreamedListing`."""
    settings = query.model_dump(exclude={*CorpusQuery.model_fields, "limit", "offset"})
    return corpus.provenance_fields | {
        "settings": settings,
        "tokens": corpus.index.token_count,
        "total": total,
    }


def build_word_list(app_context: AppContext, user: User, name: str, query: WordQuery) -> WordList:
    """Return the frequency list of the words in the corpus `name` that pass the query's filters."""
    corpus = open_corpus(app_context, user, name, query)
    words = load_word_counts(corpus, query)
    rows = words.select_rows(query)

    def build_items(batch_rows: Array) -> list[WordListEntry]:
        return [
            WordListEntry(
                **word,
                per_million=word["f"] * 1e6 / corpus.index.token_count,
                lines=build_word_lines_url(corpus, query, word["word"], word["pos"]),
            )
            for word in words.to_frame(batch_rows).iter_rows(named=True)
        ]

    return WordList.from_rows(
        rows[query.page_slice], build_items, **build_listing_fields(corpus, query, len(rows))
    )


@dataclass(frozen=True)
class WordCounts:
    """Parallel arrays, most frequent word first. `key` identifies the list in the cache."""

    key: tuple[Any, ...]
    reading: AttributeNormalizer
    pos_codes: Array | None
    """Each term's part of speech, or None if the layer does not distinguish them."""
    terms: Array
    f: Array
    documents: Array

    def select_rows(self, query: WordQuery) -> Array:
        """Return the rows that meet the query's pattern and frequency and document minimums."""
        rows = find_matching_rows(
            len(self.f), self._get_texts, self.reading.attribute.folding, query.pattern
        )
        rows = rows[self.f[rows] >= query.min_frequency]
        return np.asarray(rows[self.documents[rows] >= query.min_documents])

    def to_frame(self, rows: Array | slice) -> pl.DataFrame:
        """Return `rows` as a frame with the columns `f`, `documents`, `word` and `pos`."""
        terms = self.terms[rows]
        pos = None if self.pos_codes is None else pl.Series(UPOS).gather(self.pos_codes[terms])
        counts = pl.DataFrame({"f": self.f[rows], "documents": self.documents[rows]})
        return counts.with_columns(
            word=self.reading.decode_terms(terms), pos=pl.lit(pos, pl.String)
        )

    def _get_texts(self, start: int, stop: int) -> pl.Series:
        return self.reading.decode_terms(self.terms[start:stop])


def load_word_counts(corpus: CorpusView, query: WordQuery) -> WordCounts:
    """Return the cached counts of all words in `query.layer` with the requested parts of speech."""
    index, lowercase = corpus.index, query.layer == "lowercase"
    layer, parts_of_speech = (
        index.get_layer("form" if lowercase else query.layer),
        resolve_pos_filter(query.word_pos),
    )
    key, reading = (
        ("words", index.cache_key, query.layer, sorted(parts_of_speech)),
        AttributeNormalizer(layer, lowercase),
    )

    def count_tables() -> DerivedTables:
        return {
            "counts": surface_forms.count_word_frequencies(
                index, reading, np.isin(UPOS, parts_of_speech)
            )
        }

    tables = index.derived_tables.get_list_tables(key, "Counting the words", count_tables)
    terms, f, documents = tables["counts"]
    pos_codes = layer.upos if query.layer == "lemma_pos" else None
    return WordCounts(key, reading, pos_codes, terms, f, documents)


def build_word_lines_url(corpus: CorpusView, query: WordQuery, word: str, pos: str | None) -> str:
    """Return the API URL of the concordance of `word`, as `query` counts it."""
    pos_pattern = pos or "|".join(query.word_pos)
    condition = f'upos="{pos_pattern}"' if pos_pattern else 'upos!="PUNCT"'
    return _build_concordance_url(
        corpus, f'[{_ATTRIBUTES[query.layer]}="{escape_regex(word)}" & {condition}]'
    )


def build_ngram_list(app_context: AppContext, user: User, name: str, query: NgramQuery) -> WordList:
    """Return the frequency list of the n-grams in corpus `name` that pass the query's filters."""
    corpus = open_corpus(app_context, user, name, query)
    index, n, requested_minimum = corpus.index, query.n, query.min_frequency
    min_frequency = (
        max(5, index.token_count // 2_000_000)
        if requested_minimum is None
        else max(requested_minimum, 1)
    )
    query = query.model_copy(update={"min_frequency": min_frequency})
    attribute = "lemma" if query.layer == "lemma" else _ATTRIBUTES[query.layer]
    ngrams = index.derived_tables.get_list_tables(
        (index.cache_key, attribute, n, min_frequency),
        f"Counting the {n}-grams",
        partial(build_ngram_table, index, attribute, n, min_frequency),
        in_subprocess=True,
    )
    containing_pattern = query.containing and f"(?i)(.* )?{escape_regex(query.containing)}( .*)?"
    rows = find_matching_rows(
        len(ngrams["f"]),
        ngrams["word"].to_series,
        index.folding,
        query.pattern,
        containing_pattern or None,
    )

    def build_items(batch_rows: Array) -> list[WordListEntry]:
        positions = (ngrams["first"][batch_rows, None] + np.arange(n)).ravel()
        token_patterns = [
            f'[{attribute}="{escape_regex(word)}" & upos!="PUNCT"]'
            for word in build_normalizer(index, attribute).format_spans(positions, positions)
        ]
        return [
            WordListEntry(
                word=ngrams["word"][row],
                f=f,
                per_million=f * 1e6 / index.token_count,
                lines=_build_concordance_url(
                    corpus, " ".join(token_patterns[item_index * n : (item_index + 1) * n])
                ),
            )
            for item_index, (row, f) in enumerate(
                zip(batch_rows, ngrams["f"][batch_rows].tolist(), strict=True)
            )
        ]

    stop, note = limit_rows(corpus, len(rows), query)
    page = (rows[:stop] if note else rows)[query.page_slice]
    consume_quota(corpus, (ngrams["word"][row] for row in page))
    return WordList.from_rows(
        page, build_items, limit_note=note, **build_listing_fields(corpus, query, len(rows))
    )


def find_matching_rows(
    row_count: int,
    get_texts: Callable[[int, int], pl.Series],
    folding: Folding,
    *patterns: str | None,
) -> Array:
    """Return the rows below `row_count` whose text matches every pattern that is not None.

    `get_texts(start, stop)` returns the texts of a range of rows.
    """
    rows = np.arange(row_count, dtype=np.int32)
    if not (
        active_patterns := [
            optional_pattern for optional_pattern in patterns if optional_pattern is not None
        ]
    ):
        return rows
    matched_batches = []
    with QueryBudget(row_count) as budget:
        for start in range(0, row_count or 1, _TEXT_BATCH_SIZE):
            batch_texts, batch_rows = get_texts(start, start + _TEXT_BATCH_SIZE), rows[start:]
            for pattern in active_patterns:
                passed = find_matching_texts(batch_texts, pattern, budget, folding)
                batch_texts, batch_rows = batch_texts[passed], batch_rows[passed]
            matched_batches.append(batch_rows)
    return np.concatenate(matched_batches)


def _build_concordance_url(corpus: CorpusView, query: str) -> str:
    return corpus.build_api_url("concordance", query=query, revision=corpus.revision)
