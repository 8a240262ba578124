"""The spaCy adapter, which converts passages of text to token tables."""

import gc
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np
import polars as pl
import spacy
from spacy.language import Language
from spacy.tokens import Doc
from threadpoolctl import threadpool_limits

from app.nlp.conversion.convert import detect_scheme, to_ud
from app.nlp.inference.affine import UnsupportedPipelineError
from app.nlp.inference.components import Annotator, build_fast_annotator
from app.nlp.tags import to_upos
from app.nlp.tokens import SCHEMA
from app.nlp.typography import normalize_lemmas
from app.runtime.errors import InvalidInputError

# A batch's memory grows with its tokens, and larger batches are no faster.
BATCH_TOKENS = 3_000
ACCELERATED_BATCH_TOKENS = 16_000
# The vocabulary and caches grow with the word types seen. Above this, the pipeline is reloaded.
MAX_WORD_TYPES = 100_000

_STRING_ATTRIBUTES = {
    "word": "ORTH",
    "lemma": "LEMMA",
    "upos": "POS",
    "tag": "TAG",
    "feats": "MORPH",
    "deprel": "DEP",
}
ATTRIBUTES = [*_STRING_ATTRIBUTES.values(), "HEAD", "SENT_START", "SPACY"]


class SpacyPipeline:
    """A loaded spaCy pipeline. The standard English and German ones run on accelerated code."""

    def __init__(self, name: str) -> None:
        try:
            self.nlp = nlp = spacy.load(name, exclude=["ner", "entity_linker", "entity_ruler"])
        except (ImportError, OSError, ValueError) as error:
            raise InvalidInputError(f"The pipeline {name!r} cannot be loaded: {error}") from error
        if not {"parser", "senter", "sentencizer"} & set(nlp.pipe_names):
            nlp.add_pipe("sentencizer")
        # Each core has a parse process of its own.
        threadpool_limits(1)
        try:
            self.accelerated: Annotator | None = build_fast_annotator(nlp, ATTRIBUTES)
        except UnsupportedPipelineError:
            self.accelerated = None

    def annotate_passages(self, passages: Iterable[str]) -> tuple[np.ndarray, list[int]]:
        """Return a row of `ATTRIBUTES` for each token, and each passage's token count."""
        arrays: list[np.ndarray] = []
        lengths: list[int] = []
        limit = ACCELERATED_BATCH_TOKENS if self.accelerated else BATCH_TOKENS
        for batch in _iter_batches(map(self.nlp.make_doc, passages), limit):
            if self.accelerated:
                arrays.append(self.accelerated(batch))
            else:
                batch = list(self.nlp.pipe(batch, batch_size=len(batch)))
                arrays.extend(doc.to_array([*ATTRIBUTES]) for doc in batch)
            lengths.extend(len(doc) for doc in batch)
        return np.concatenate(arrays), lengths


load_pipeline = lru_cache(maxsize=1)(SpacyPipeline)


def parse_texts(texts: Sequence[Sequence[str]], pipeline: str, language: str) -> list[pl.DataFrame]:
    """Return a token table for each of `texts`, annotated by the spaCy `pipeline`.

    Each text is a sequence of passages with single spaces between words. No sentence crosses a
    passage boundary.
    """
    loaded_pipeline = load_pipeline(pipeline)
    array, lengths = loaded_pipeline.annotate_passages(
        passage for text in texts for passage in text
    )
    passage_boundaries = np.cumsum([0, *lengths])
    # A passage begins a sentence, and white space follows it.
    array[passage_boundaries[:-1], -2] = array[passage_boundaries[1:] - 1, -1] = 1
    tokens = _build_token_table(array, loaded_pipeline.nlp, language)
    if len(loaded_pipeline.nlp.vocab) > MAX_WORD_TYPES:
        load_pipeline.cache_clear()
        del loaded_pipeline
        gc.collect()
    starts = passage_boundaries[np.cumsum([0, *map(len, texts)])]
    return [
        tokens.slice(int(start), int(token_count))
        for start, token_count in zip(starts, np.diff(starts), strict=False)
    ]


def _iter_batches(docs: Iterable[Doc], max_tokens: int) -> Iterator[list[Doc]]:
    batch: list[Doc] = []
    token_count = 0
    for doc in docs:
        if batch and token_count + len(doc) > max_tokens:
            yield batch
            batch, token_count = [], 0
        batch.append(doc)
        token_count += len(doc)
    yield batch


def _build_token_table(array: np.ndarray, nlp: Language, language: str) -> pl.DataFrame:
    columns = {}
    for name, hashes in zip(_STRING_ATTRIBUTES, array.T, strict=False):
        distinct, codes = np.unique(hashes, return_inverse=True)
        columns[name] = pl.Series([nlp.vocab.strings[key] for key in distinct.tolist()])[codes]
    head, start, space = array.view(np.int64).T[len(_STRING_ATTRIBUTES) :]
    tokens = pl.DataFrame(
        {**columns, "head": head, "sentence_start": start == 1, "space_after": space == 1}
    )
    lemma = pl.col("lemma").str.strip_chars().str.normalize("NFC")
    tokens = tokens.with_columns(
        pl.when(lemma != "").then(lemma).otherwise("word"),
        pl.col("upos").cast(SCHEMA["upos"], strict=False),
        pl.col("feats").replace("_", ""),
        written=None,
    )
    tokens = tokens.with_columns(normalize_lemmas(tokens["lemma"]))
    upos_from_tags = to_upos(tokens["tag"], language, tokens["lemma"]).cast(SCHEMA["upos"])
    tokens = (
        tokens.with_columns(pl.col("upos").fill_null(upos_from_tags))
        .select(SCHEMA.names())
        .cast(SCHEMA)
    )
    if "parser" not in nlp.pipe_names:
        return tokens
    return to_ud(tokens, detect_scheme(nlp.pipe_labels["parser"]))
