"""Builds the index from token blocks, a batch at a time, in memory bounded by the vocabulary."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from app.index.arrays import Array, ArrayStore, MappedStrings
from app.index.candidates import Label
from app.index.corpus import ATTRIBUTES, LAYERS
from app.index.layers import write_layer
from app.index.link_extraction import (
    BATCH_TOKENS,
    TokenProgressCallback,
    ignore_progress,
    write_links,
)
from app.index.links import LinkContext
from app.nlp.packing import TEXT_COLUMNS, EncodedTokens, PackedTokens, take_unchecked
from app.nlp.particles import join_particles
from app.nlp.relations.matcher import RELATIONS, Relation
from app.nlp.tokens import SCHEMA
from app.runtime.parallel import map_in_threads

LemmaCorrections = Mapping[tuple[str, str], str]
"""Maps a lemma and its part of speech to the lemma that it is counted as."""


@dataclass(frozen=True)
class IndexInputBlock:
    tokens: PackedTokens
    documents: dict[int, int]
    """The id of each document that starts in this block, by its first row."""


def build_index(
    directory: Path,
    blocks: Iterable[IndexInputBlock],
    language: str,
    grammar: Mapping[str, Relation] = RELATIONS,
    corrections: LemmaCorrections | None = None,
    report: TokenProgressCallback = ignore_progress,
) -> None:
    """Write the index of `blocks` into the empty `directory`. There must be at least one token."""
    arrays = ArrayStore(directory)
    MappedStrings.write_series(arrays, "language", pl.Series([language]))
    texts = _write_codes(arrays, blocks, language, corrections, report)
    has_particles = "joined-codes" in arrays
    lemma_source = "joined" if has_particles else "lemma"
    sources = {"form": "word", "lemma": lemma_source, "lemma_pos": lemma_source}
    sources |= {"annotated_lemma": "lemma"} if has_particles else {}

    def write_named_layer(layer: str) -> None:
        layer_texts = texts["word" if layer == "form" else "lemma"]
        write_layer(
            arrays, layer, f"{sources[layer]}-codes", layer_texts, by_pos=layer == "lemma_pos"
        )

    list(map_in_threads(write_named_layer, sources, len(sources)))
    for name in ("sentence_start", *(f"{name}-codes" for name in {*sources.values()})):
        arrays.remove_array(name)
    for name in ATTRIBUTES:
        MappedStrings.write_series(arrays, name, texts[name])
    texts.clear()
    relations = [relation for relation in grammar.values() if relation.in_sketch]
    names = ("syntactic", "dependency")
    arrays.write_manifest(write_links(arrays, arrays, names, language, relations, report))


def build_relation_index(
    directory: Path,
    index_directory: Path,
    language: str,
    relation: Relation,
    report: TokenProgressCallback,
) -> None:
    """Write the links of `relation`, matched in `index_directory`, into the empty `directory`."""
    arrays, index = ArrayStore(directory), ArrayStore(index_directory)
    arrays.write_manifest(write_links(arrays, index, ["relation"], language, [relation], report))


def open_relation_index(directory: Path) -> LinkContext:
    """Open the links that `build_relation_index` wrote, or raise `CorruptIndexError`."""
    arrays = ArrayStore(directory)
    labels = [Label(*label) for label in arrays.verify_manifest()["relation"]]
    return LinkContext(arrays, "relation", labels).with_marginals(arrays, "relation", LAYERS)


def count_relation_instances(directory: Path, links: LinkContext) -> Counter[str]:
    """Return each relation's instance count in the index's syntactic `links` (two edges each)."""
    edge_counts: Counter[str] = Counter()
    for label, edge_count in zip(
        links.labels, ArrayStore(directory)["syntactic-label_frequencies"], strict=True
    ):
        edge_counts[str(label.relation)] += int(edge_count)
    return Counter({name: edge_count // 2 for name, edge_count in edge_counts.items()})


def apply_lemma_corrections(
    words: pl.DataFrame, corrections: LemmaCorrections | None
) -> pl.DataFrame:
    """Return `words`, which has the columns `lemma` and `upos`, with its lemmas corrected."""
    if not corrections:
        return words
    schema = {"lemma": pl.String(), "upos": SCHEMA["upos"], "right": pl.String()}
    table = pl.DataFrame(
        [(*key, corrected_lemma) for key, corrected_lemma in corrections.items()],
        schema,
        orient="row",
    )
    joined = words.join(table, ["lemma", "upos"], "left", maintain_order="left")
    return joined.with_columns(lemma=pl.coalesce("right", "lemma")).drop("right")


def _write_codes(
    arrays: ArrayStore,
    blocks: Iterable[IndexInputBlock],
    language: str,
    corrections: LemmaCorrections | None,
    report: TokenProgressCallback,
) -> dict[str, pl.Series]:
    """Write the columns and boundaries of `blocks`. Return each text column's strings, by code."""
    vocabularies, token_count = {name: _StringInterner() for name in TEXT_COLUMNS}, 0
    report("Indexing", 0)
    encoded_batches = map_in_threads(
        partial(_encode_batch, language, corrections), _iter_batches(blocks)
    )
    for documents, columns in map_in_threads(
        partial(_recode_batch, vocabularies), encoded_batches, 1
    ):
        arrays.append_values("document_starts", np.array(list(documents), np.int32) + token_count)
        arrays.append_values("document_ids", np.array(list(documents.values()), np.int64))
        # Before the first particle, the joined lemmas equal the annotated ones.
        if "joined-codes" in arrays:
            columns.setdefault("joined", columns["lemma"])
        elif "joined" in columns and token_count:
            for lemma_chunk in arrays.iter_chunks("lemma-codes"):
                arrays.append_values("joined-codes", lemma_chunk)
        for name, column in columns.items():
            arrays.widen_dtype(name, column.dtype)
            arrays.append_values(
                f"{name}-codes" if name in ("word", "lemma", "joined") else name, column
            )
        starts = np.flatnonzero(columns["sentence_start"]) + token_count
        arrays.append_values("sentence_starts", starts.astype(np.int32))
        report("Indexing", token_count := token_count + len(columns["upos"]))
    arrays.append_values("sentence_starts", np.array([token_count], np.int32))
    return {name: vocabulary.to_series() for name, vocabulary in vocabularies.items()}


def _iter_batches(blocks: Iterable[IndexInputBlock]) -> Iterator[IndexInputBlock]:
    """Merge `blocks` into batches of at least `BATCH_TOKENS` tokens, to amortise overhead."""
    token_blocks: list[PackedTokens] = []
    documents: dict[int, int] = {}
    token_count = 0
    for block in blocks:
        documents |= {
            token_count + start: document_id for start, document_id in block.documents.items()
        }
        token_count += len(block.tokens)
        token_blocks.append(block.tokens)
        if token_count >= BATCH_TOKENS:
            batch = IndexInputBlock(PackedTokens.concat_tables(token_blocks), documents)
            token_blocks, documents, token_count = [], {}, 0
            yield batch
    if token_count:
        yield IndexInputBlock(PackedTokens.concat_tables(token_blocks), documents)


def _encode_batch(
    language: str, corrections: LemmaCorrections | None, batch: IndexInputBlock
) -> tuple[dict[int, int], EncodedTokens, pl.DataFrame]:
    """Return `batch`'s documents, batch-local codes and particle joins. Can run in parallel."""
    tokens, particle_joins = EncodedTokens.from_packed(batch.tokens), pl.DataFrame()
    if tokens.lexicons["deprel"].match_texts("^compound:prt") is not None:
        particle_joins = join_particles(tokens, language).with_columns(
            upos=pl.lit("VERB", SCHEMA["upos"])
        )
        particle_joins = apply_lemma_corrections(particle_joins, corrections)
    if corrections:
        tokens = EncodedTokens.from_packed(
            replace(batch.tokens, types=apply_lemma_corrections(batch.tokens.types, corrections))
        )
    return batch.documents, tokens, particle_joins


def _recode_batch(
    vocabularies: Mapping[str, _StringInterner],
    batch: tuple[dict[int, int], EncodedTokens, pl.DataFrame],
) -> tuple[dict[int, int], dict[str, Array]]:
    """Return the documents of `batch` and its columns in corpus-wide codes. Not thread-safe."""
    documents, tokens, particle_joins = batch
    columns = dict(tokens.columns)
    for name, vocabulary in vocabularies.items():
        texts = tokens.lexicons[name].texts
        # The prefix distinguishes a multiword token's later words from ordinary words.
        codes = vocabulary.intern_texts(("=" + texts).fill_null("") if name == "written" else texts)
        if name in ATTRIBUTES:
            codes = codes.astype(np.min_scalar_type(len(vocabulary)))
        columns[name] = take_unchecked(codes, columns[name])
    if len(particle_joins):
        joined = columns["joined"] = columns["lemma"].copy()
        joined[particle_joins["head"]] = vocabularies["lemma"].intern_texts(particle_joins["lemma"])
        joined[particle_joins["dependent"]] = vocabularies["lemma"].intern_texts(pl.Series([""]))
    return documents, columns


class _StringInterner:
    """Assigns each distinct string a code that is stable across batches."""

    def __init__(self) -> None:
        self._dtype = pl.Categorical(pl.Categories.random())
        # Polars frees the categories once no series references them.
        self._interned = pl.Series([], dtype=self._dtype)
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def intern_texts(self, texts: pl.Series) -> Array:
        """Return the code of each of `texts`, assigning new codes to unseen strings."""
        categories = texts.cast(self._dtype)
        codes = categories.to_physical().to_numpy()
        self._interned.append(categories.filter(codes >= self._size))
        self._size = max(self._size, int(codes.max(initial=0)) + 1)
        return codes

    def to_series(self) -> pl.Series:
        """Return all interned strings, indexed by code."""
        texts = pl.repeat("", self._size, eager=True)
        return texts.scatter(self._interned.to_physical(), self._interned.cast(pl.String))
