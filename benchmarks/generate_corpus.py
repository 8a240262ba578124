"""Writes a vertical file of any size from a corpus, with a vocabulary that keeps growing.

    python -m benchmarks.generate_corpus CORPUS FILE --tokens 100_000_000 [--parsed] [--seed N]

The file begins with the corpus itself, and continues with altered copies of it. In each copy a
fifth of the nouns, verbs, adjectives and adverbs are replaced by a token with the same tag, which
makes new pairs and sentences. Rare lemmas and their forms get a new ending, as many of them as
Heaps' law, fitted to the corpus, expects new lemmas there.

The columns are word, tag and lemma, and with --parsed also upos, deprel and head.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

from app.cli.terminal import open_app_context
from app.core.access import OPERATOR
from app.corpora.corpus_view import open_corpus
from app.corpora.documents import read_document_sources
from app.formats.structures import format_document_tag
from app.index.corpus import CorpusIndex
from app.nlp.tokens import UPOS
from benchmarks.peers import iter_position_chunks, read_token_columns, write_tokens

TAGGED_COLUMNS, PARSED_COLUMNS = (
    ("word", "tag", "lemma"),
    ("word", "tag", "lemma", "upos", "deprel", "head"),
)
OPEN_CLASSES = [UPOS.index(name) for name in ("NOUN", "VERB", "ADJ", "ADV")]
REPLACEMENT_RATE = 0.2


def estimate_heaps_exponent(index: CorpusIndex, rng: np.random.Generator) -> float:
    """Estimate the exponent of Heaps' law from the lemmas of random quarters of the documents."""
    lemmas, exponents = index.annotated_lemmas, []
    for _ in range(3):
        subcorpus = index.select_documents(rng.random(len(index.document_ids)) < 0.25)
        lemma_count = np.count_nonzero(subcorpus.annotated_lemmas.frequencies)
        exponents.append(
            np.log(len(lemmas) / lemma_count) / np.log(index.token_count / subcorpus.token_count)
        )
    return float(np.mean(exponents))


def draw_replacement_positions(
    index: CorpusIndex, positions: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return for each of `positions` the position of the token to write there.

    A fraction `REPLACEMENT_RATE` of open-class tokens get a random token with the same tags.
    """

    def encode_tags(token_positions: np.ndarray) -> np.ndarray:
        return (
            index.attributes["tag"].codes[token_positions].astype(int) * len(UPOS)
            + index.upos[token_positions]
        )

    rows = np.flatnonzero(rng.random(len(positions)) < REPLACEMENT_RATE)
    rows = rows[np.isin(index.upos[positions[rows]], OPEN_CLASSES)]
    donor_positions = np.append(
        rng.integers(index.token_count, size=len(positions) // 2), positions[rows]
    )
    donor_positions = donor_positions[np.argsort(encode_tags(donor_positions))]
    required_tags, donor_tags = encode_tags(positions[rows]), encode_tags(donor_positions)
    donor_indices = rng.integers(
        np.searchsorted(donor_tags, required_tags),
        np.searchsorted(donor_tags, required_tags, "right"),
    )
    source_positions = positions.copy()
    source_positions[rows] = donor_positions[donor_indices]
    return source_positions


def select_lemmas_to_rename(
    index: CorpusIndex, lemma_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return a mask of `lemma_count` random lemmas, weighted by 1 / frequency²."""
    lemmas = index.annotated_lemmas
    sort_keys = rng.exponential(size=len(lemmas)) * np.square(lemmas.frequencies, dtype=float)
    return sort_keys < np.partition(sort_keys, lemma_count)[lemma_count]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("file", type=Path)
    parser.add_argument("--tokens", type=int, help="The corpus's own size unless given.")
    parser.add_argument("--parsed", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    options, app_context = parser.parse_args(), open_app_context()
    index = open_corpus(app_context, OPERATOR, options.corpus).index
    documents = read_document_sources(app_context, ids := index.document_ids.tolist())
    rng, lemmas = np.random.default_rng(options.seed), index.annotated_lemmas
    exponent, target_tokens = (
        estimate_heaps_exponent(index, rng),
        options.tokens or index.token_count,
    )
    columns, lemma_count = PARSED_COLUMNS if options.parsed else TAGGED_COLUMNS, 0
    print(f"Heaps' exponent is {exponent:.2f}. The columns are {','.join(columns)}.")
    with options.file.open("wb") as file:
        for copy_index, written_tokens in enumerate(range(0, target_tokens, index.token_count)):
            copy_tokens = index.sentence_starts[
                np.searchsorted(
                    index.sentence_starts, min(target_tokens - written_tokens, index.token_count)
                )
            ]
            growth = (copy_index + 1) ** exponent - copy_index**exponent if copy_index else 0
            is_new = select_lemmas_to_rename(index, int(len(lemmas) * growth), rng)
            suffix = "q" + "".join(chr(ord("a") + int(digit)) for digit in str(copy_index))
            tags = [
                format_document_tag(f"{copy_index}/{documents[id].name}", documents[id].metadata)
                for id in ids
            ]
            is_used = np.zeros(len(lemmas), bool)
            for positions in iter_position_chunks(copy_tokens):
                source_positions = (
                    draw_replacement_positions(index, positions, rng) if copy_index else positions
                )
                terms = lemmas.get_terms(source_positions)
                is_used[terms] = True
                tokens, rows = (
                    read_token_columns(index, source_positions, TAGGED_COLUMNS),
                    np.flatnonzero(is_new[terms]),
                )
                tokens = tokens.with_columns(
                    tokens[name].scatter(rows, tokens[name].gather(rows) + suffix)
                    for name in ("word", "lemma")
                )
                if options.parsed:
                    head_offsets = index.heads[positions]
                    token_numbers = positions - index.sentence_spans.get_bounds(positions)[0] + 1
                    tokens = tokens.hstack(read_token_columns(index, positions, ("upos", "deprel")))
                    tokens = tokens.with_columns(
                        head=np.where(head_offsets, token_numbers + head_offsets, 0)
                    )
                write_tokens(file, index, positions, tokens, pl.Series(tags))
            lemma_count += np.count_nonzero(is_used & is_new if copy_index else is_used)
            print(f"{written_tokens + copy_tokens:,} tokens, {lemma_count:,} lemmas", flush=True)


if __name__ == "__main__":
    main()
