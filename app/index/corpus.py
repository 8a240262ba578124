"""One revision of a corpus, opened for reading. Everything here is thread-safe."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from app.index.arrays import Array, ArrayStore, MappedStrings
from app.index.attributes import Attribute, InMemoryStrings
from app.index.candidates import CooccurrenceContext, Instances, Label
from app.index.derived_tables import DerivedTableCache
from app.index.hit_context import HitContext
from app.index.layers import NO_TERM, Layer, NodeTokens
from app.index.links import LinkContext
from app.index.metadata import DocumentMetadata
from app.index.span_index import SpanIndex
from app.index.subcorpora import DocumentSelection, SubcorpusLayer
from app.index.windows import SentenceContext, WindowContext
from app.nlp.tokens import UPOS
from app.runtime.errors import InvalidInputError, validate_choice
from app.runtime.memory_cache import MemoryCache
from app.runtime.tasks import TaskRunner

LAYERS = ("lemma_pos", "lemma", "form")
ATTRIBUTES = ("tag", "feats", "deprel", "written")
MAX_SPAN = 20
MAX_CACHED_SUBCORPORA = 8


def parse_window_span(context: str) -> tuple[int, int] | None:
    """Return the left and right span of a `context` such as `L5R5`, or None for a named context.

    Raises `InvalidInputError` if `context` is unknown or a span exceeds `MAX_SPAN`.
    """
    if context in ("syntactic", "dependency", "sentence"):
        return None
    match = re.fullmatch(r"L([0-9]{1,2})R([0-9]{1,2})", context)
    if not match or max(span := (int(match[1]), int(match[2]))) > MAX_SPAN:
        raise InvalidInputError(
            f"Unknown context {context!r}. Choose from: syntactic, dependency, sentence, "
            f"or a window such as L5R5, with spans from 0 to {MAX_SPAN}."
        )
    return span


class CorpusIndex:
    def __init__(self, directory: Path, task_runner: TaskRunner | None = None) -> None:
        """Open the index that `build_index` wrote to `directory`, or raise `CorruptIndexError`.

        `task_runner` builds the derived tables of a large corpus.
        """
        arrays = ArrayStore(directory)
        labels_by_context = arrays.verify_manifest()
        self.layers = {name: Layer(arrays, name) for name in LAYERS}
        self.folding = self.layers["form"].folding
        # Without particle verbs, the annotated lemmas equal the lemma layer.
        has_particle_verbs = "annotated_lemma-column" in arrays
        self.annotated_lemmas = (
            Layer(arrays, "annotated_lemma") if has_particle_verbs else self.layers["lemma"]
        )
        self.attributes = {
            name: Attribute(arrays[name], MappedStrings(arrays, name)) for name in ATTRIBUTES
        }
        self.upos, self.heads = arrays["upos"], arrays["head"]
        self.space_after = arrays["space_after"]
        self.sentence_starts = arrays["sentence_starts"]
        """The first position of each sentence, and then the number of tokens."""
        self.document_starts, self.document_ids = arrays["document_starts"], arrays["document_ids"]
        self.links = {
            name: LinkContext(arrays, name, [Label(*label) for label in labels]).with_marginals(
                arrays, name, LAYERS
            )
            for name, labels in labels_by_context.items()
        }
        self.token_count, self.sentence_count = len(self.upos), len(self.sentence_starts) - 1
        self.attributes["upos"] = Attribute(self.upos, InMemoryStrings(UPOS))
        self._directory, self._task_runner = directory, task_runner
        self.derived_tables = DerivedTableCache(directory, self.token_count, task_runner)
        self.sentence_spans = SpanIndex(self.sentence_starts, 4, self.derived_tables)
        self.document_spans = SpanIndex(
            np.append(self.document_starts, np.int32(self.token_count)), 7, self.derived_tables
        )
        self.selection: DocumentSelection | None = None
        """A subcorpus's documents, or None. Positions and ids are always the full corpus's."""
        self.example_cost_tables: tuple[Array, ...] | None = None
        """Set on `full_corpus` by the first `compute_example_costs`."""
        self.versioned_metadata: tuple[int, DocumentMetadata] | None = None
        """Set on `full_corpus` by `load_metadata`: a `metadata_version` and its metadata."""
        self._full_corpus: CorpusIndex | None = None
        self._view_cache = MemoryCache[CorpusIndex](MAX_CACHED_SUBCORPORA)
        all_attributes = (
            self.attributes | self.layers | {self.annotated_lemmas.name: self.annotated_lemmas}
        )
        for name, attribute in all_attributes.items():
            attribute.table_location, attribute.folding = (self.derived_tables, name), self.folding

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle by directory and document mask, so that another process maps the same files."""
        return _reopen_index, (self._directory, self.selection and self.selection.document_mask)

    @property
    def cache_key(self) -> tuple[str, str]:
        """A key that is equal for the same revision and documents, in any process."""
        return self._directory.name, self.selection.digest if self.selection else ""

    @property
    def full_corpus(self) -> CorpusIndex:
        return self._full_corpus or self

    @cached_property
    def particle_terms(self) -> frozenset[int]:
        """The terms of the form layer that occur as a particle joined to its verb."""
        positions = self.layers["lemma"].find_positions(np.array([NO_TERM]))
        return frozenset(np.unique(self.layers["form"].get_terms(positions)).tolist())

    def select_documents(self, document_mask: Array) -> CorpusIndex:
        """Return the subcorpus of `document_mask` (in corpus order), with its own marginals."""
        if self.selection:
            return self.full_corpus.select_documents(document_mask & self.selection.document_mask)
        if document_mask.all():
            return self
        return self._view_cache.get_or_build(
            document_mask.tobytes(), lambda: self._build_view(document_mask)
        )

    @property
    def document_sizes(self) -> Array:
        """The token count of each document of the full corpus; 0 if outside the subcorpus."""
        sizes = np.diff(self.document_spans.starts)
        return sizes * self.selection.document_mask if self.selection else sizes

    def _build_view(self, document_mask: Array) -> CorpusIndex:
        view = CorpusIndex(self._directory, self._task_runner)
        selection = DocumentSelection(self.document_spans, document_mask, self.derived_tables)
        view._full_corpus, view.selection, view.token_count = self, selection, selection.token_count
        sentence_bounds = np.searchsorted(self.sentence_starts, [selection.starts, selection.stops])
        view.sentence_count = int((sentence_bounds[1] - sentence_bounds[0]).sum())
        view.layers = {
            name: SubcorpusLayer(layer, selection) for name, layer in self.layers.items()
        }
        view.annotated_lemmas = SubcorpusLayer(self.annotated_lemmas, selection)
        view.links = {
            name: links.restrict_to_documents(selection) for name, links in self.links.items()
        }
        return view

    def get_layer(self, name: str) -> Layer:
        """Return the layer `name`, or raise `InvalidInputError` if it is not in `LAYERS`."""
        return self.layers[validate_choice("layer", name, LAYERS)]

    def get_context(self, name: str) -> CooccurrenceContext:
        """Return the context `name`: syntactic, dependency, sentence, or a window such as L5R5."""
        if span := parse_window_span(name):
            return WindowContext(*span)
        return (
            SentenceContext(sentence_count=self.sentence_count)
            if name == "sentence"
            else self.links[name]
        )

    def build_hit_context(self, hits: Instances, context: str) -> HitContext:
        """Return the windows or sentences around a query's `hits`, as `context` specifies."""
        return HitContext(
            self.sentence_spans, hits, parse_window_span(context), self.sentence_count
        )

    def find_node(self, layer: Layer, text: str, pos: str | None = None) -> NodeTokens:
        """Return the tokens of the word `text` in `layer`; with `pos`, only that part of speech."""
        terms = layer.find_terms(text)
        if pos is None:
            return NodeTokens(layer.find_positions(terms), terms)
        code = UPOS.index(validate_choice("part of speech", pos, UPOS))
        if layer.name == "lemma_pos":
            terms = terms[layer.upos[terms] == code]
            return NodeTokens(layer.find_positions(terms), terms)
        positions = layer.find_positions(terms)
        return NodeTokens(positions[self.upos[positions] == code], terms)

    def locate_documents(self, positions: Array) -> Array:
        """Return the index, in corpus order, of the document at each of `positions`."""
        return self.document_spans.locate_spans(positions)

    def locate_sentences(self, positions: Array) -> Array:
        """Return the index, in corpus order, of the sentence at each of `positions`."""
        return self.sentence_spans.locate_spans(positions)


def _reopen_index(directory: Path, document_mask: Array | None) -> CorpusIndex:
    index = CorpusIndex(directory)
    return index if document_mask is None else index.select_documents(document_mask)
