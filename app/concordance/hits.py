"""Queries that produce hits, and the steps that filter them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from app.concordance.criteria import count_selected_tokens, group_hits
from app.core.fields import ContextName, LayerName, PartOfSpeech, Slot
from app.core.results import LongText, Text
from app.corpora.corpus_view import CorpusQuery, CorpusView, NodeQuery, Provenance
from app.corpora.headwords import correct_lemma
from app.index.candidates import Instances, Label
from app.index.corpus import parse_window_span
from app.index.layers import Layer
from app.index.ordering import sample_hits
from app.index.pairs import PairInstances, find_pair_instances
from app.index.positions import NO_POSITIONS
from app.index.search import find_hits, get_proximity_mask
from app.index.span_index import UNBOUNDED_DISTANCE
from app.runtime.errors import InvalidInputError, validate_choice

MAX_STEPS = 12
STEP_SYNTAX = (
    "`keep WHERE QUERY` and `drop WHERE QUERY`, where WHERE is sentence, hit or a window such as "
    "L5R5; `only CRITERION=VALUE`; `sample SIZE SEED`; `near CONTEXT LAYER POS WORD`"
)

_ONLY_STEP = r"only +([^=]+)=(.*)"

QueryText = Annotated[LongText, Field(max_length=4000)]


@dataclass(frozen=True)
class Hits:
    corpus: CorpusView
    instances: Instances
    layer: Layer
    """The layer that determines which particles belong to the marked verbs."""
    source: HitQuery

    def build_lines_url(self, *steps: str) -> str:
        """Return the API URL of these hits' concordance, filtered by the additional `steps`."""
        source = self.source
        parameters = source.source_parameters | {
            "then": [*source.then, *steps],
            "revision": self.corpus.revision,
        }
        return self.corpus.build_api_url(source.view_name, **parameters)

    def build_summary_fields(self) -> dict[str, Any]:
        """Return the fields of `HitSummary`."""
        hit_count, token_count = len(self.instances), self.corpus.index.token_count
        steps = (re.fullmatch(_ONLY_STEP, step, re.DOTALL) for step in self.source.then)
        selected = count_selected_tokens(
            self.corpus, [(match[1], match[2].strip()) for match in steps if match]
        )
        return self.corpus.provenance_fields | {
            "tokens": token_count,
            "per_million": hit_count * 1e6 / token_count,
            "selected_tokens": selected,
            "selected_per_million": hit_count * 1e6 / (selected or 1),
            "explanation": " ".join(self.source.list_explanations(self)) or None,
        }


class HitSummary(Provenance):
    tokens: int = Field(description="Of the corpus or subcorpus: the base of `per_million`.")
    per_million: float
    selected_tokens: int = Field(
        description="Of the documents and parts that `only` steps select; without any, `tokens`."
    )
    selected_per_million: float = Field(description="Of `selected_tokens`.")
    explanation: str | None = Field(description="Why the hits may differ from those expected.")


class HitQuery(CorpusQuery):
    then: list[QueryText] = Field(
        [],
        max_length=MAX_STEPS,
        description=f"Steps that narrow the hits, in order: {STEP_SYNTAX}.",
    )

    @property
    def view_name(self) -> str:
        raise NotImplementedError

    @property
    def source_parameters(self) -> dict[str, Any]:
        """The parameters that identify the source of the hits."""
        raise NotImplementedError

    def find_instances(self, corpus: CorpusView) -> tuple[Instances, Layer]:
        """Return the instances before the steps in `then`, and the layer to render them with."""
        raise NotImplementedError

    def resolve_hits(self, corpus: CorpusView) -> Hits:
        """Find the query's instances in `corpus`, and apply the steps in `then`."""
        instances, layer = self.find_instances(corpus)
        for step in self.then:
            instances = _apply_step(corpus, instances, step)
        return Hits(corpus, instances, layer, self)

    def list_explanations(self, hits: Hits) -> Iterator[str]:
        if self.replaced_revision not in (None, hits.corpus.revision):
            yield (
                "The corpus has changed since this link was made. These are today's lines, "
                "so their number may differ."
            )

    @property
    def search_settings(self) -> dict[str, Any]:
        """The parameters that a download records about how its hits were found."""
        return self.source_parameters | {"then": "; ".join(self.then)}


class SearchHitQuery(HitQuery):
    query: QueryText = Field(description="A word, a phrase with wildcards, or CQL.")

    @property
    def view_name(self) -> str:
        return "concordance"

    @property
    def source_parameters(self) -> dict[str, Any]:
        return {"query": self.query}

    def find_instances(self, corpus: CorpusView) -> tuple[Instances, Layer]:
        return _search_corpus(corpus, self.query), corpus.index.get_layer("lemma")


class PairQuery(NodeQuery):
    """Identifies one candidate, with the parameters of an item's `lines` URL."""

    collocate: Text
    collocate_pos: PartOfSpeech | None = None
    layer: LayerName = "lemma_pos"
    node_layer: LayerName | None = None
    context: ContextName = "syntactic"
    relation: Text | None = None
    node_slot: Slot | None = None
    preposition: Text | None = None
    fused: bool | None = None

    @property
    def label(self) -> Label:
        return Label(self.relation, self.node_slot, self.preposition, self.fused)

    def apply_corrections(self, corpus: CorpusView) -> Self:
        """Return the query for the same pair under the corpus's current lemma corrections."""
        node = correct_lemma(corpus, self.node, self.pos, self.node_layer or self.layer)
        collocate = correct_lemma(corpus, self.collocate, self.collocate_pos, self.layer)
        return self.model_copy(update={"node": node, "collocate": collocate})


class CandidateHitQuery(HitQuery, PairQuery):
    @property
    def view_name(self) -> str:
        return "lines"

    @property
    def source_parameters(self) -> dict[str, Any]:
        pair_fields = set(CandidateHitQuery.model_fields) - set(HitQuery.model_fields)
        return self.model_dump(include=pair_fields, exclude_none=True)

    def find_instances(self, corpus: CorpusView) -> tuple[Instances, Layer]:
        if self.relation:
            validate_choice("relation", self.relation, corpus.relations)
        if self.context != "syntactic" and self.label != Label():
            raise InvalidInputError(
                "relation, node_slot, preposition and fused need the context syntactic, "
                f"not {self.context}. Leave them out."
            )
        return find_candidate_instances(corpus, self), corpus.index.get_layer(self.layer)

    def list_explanations(self, hits: Hits) -> Iterator[str]:
        yield from super().list_explanations(hits)
        query = self.apply_corrections(hits.corpus)
        for word, lemma in ((self.node, query.node), (self.collocate, query.collocate)):
            if word != lemma:
                yield f"{word!r} is now counted as {lemma!r}."
        if not len(hits.instances) and not len(find_candidate_instances(hits.corpus, query)):
            yield _explain_absence(hits.corpus, query)


def find_candidate_instances(corpus: CorpusView, query: PairQuery) -> Instances:
    """Return the instances of every candidate that matches `query`, in text order.

    A part of speech or a field of the label that is None matches any value, unless the label is
    complete as it is.
    """
    index, query = corpus.index, query.apply_corrections(corpus)
    layer, context = index.get_layer(query.layer), corpus.get_context(query.context, query.relation)
    node = index.find_node(index.get_layer(query.node_layer or query.layer), query.node, query.pos)
    collocates = index.find_node(layer, query.collocate, query.collocate_pos).terms
    if (label := context.labels.find_label_id(query.label)) is not None:
        return _merge_instances(
            [context.find_instances(layer, node, label, term) for term in collocates.tolist()]
        )
    fields = {name: value for name, value in vars(query.label).items() if value is not None}
    candidates = context.count_candidates(layer, node)
    matches = context.labels.get_mask(**fields)[candidates.labels]
    rows = np.flatnonzero(matches & np.isin(candidates.collocates, collocates))
    pairs = find_pair_instances(context, layer, node, candidates.take_rows(rows))
    return _merge_instances([pairs[row] for row in range(len(pairs))])


def _merge_instances(parts: list[Instances]) -> Instances:
    """Join instances, each part in text order, into one sequence in text order."""
    if len(parts) < 2:
        return parts[0] if parts else Instances.from_positions(NO_POSITIONS)
    instances = PairInstances.from_groups(parts).instances
    return instances.take_rows(np.argsort(instances.nodes, stable=True))


def _explain_absence(corpus: CorpusView, query: PairQuery) -> str:
    """Name the parameter of `query` that leaves its pair without instances."""
    index = corpus.index
    for word, pos, layer in (
        (query.node, query.pos, query.node_layer or query.layer),
        (query.collocate, query.collocate_pos, query.layer),
    ):
        if not len(index.find_node(index.get_layer(layer), word, pos).positions):
            kind = "word form" if layer == "form" else "lemma"
            return f"These texts have no {kind} {word!r}{f' as {pos}' if pos else ''}."
    words = f"{query.node!r} and {query.collocate!r}"
    label = {name: value for name, value in vars(query.label).items() if value is not None}
    unlabelled = query.model_copy(update=dict.fromkeys(label))
    if label and (instance_count := len(find_candidate_instances(corpus, unlabelled))):
        conditions = ", ".join(f"{name}={value}" for name, value in label.items())
        return f"{words} have no instance with {conditions}, and {instance_count:,} without that."
    return f"{words} do not occur together in the context {query.context}."


def validate_surface_context(name: str) -> str:
    """Return the context `name`, or raise `InvalidInputError` if it is syntactic or dependency."""
    if name in ("syntactic", "dependency"):
        raise InvalidInputError(
            f"A query's collocates are counted in a window such as L5R5 or in the sentence, not "
            f'in the context {name}. To ask for a relation, try: [lemma="make" & object=[]]'
        )
    return name


def _search_corpus(corpus: CorpusView, query: str) -> Instances:
    return find_hits(corpus.index, query, lambda: corpus.metadata)


def _filter_by_proximity(
    corpus: CorpusView, hits: Instances, action: str, scope: str, query: str
) -> Instances:
    other_hits = _search_corpus(corpus, query)
    left, right = (
        (0, 0)
        if scope == "hit"
        else parse_window_span(scope) or (UNBOUNDED_DISTANCE, UNBOUNDED_DISTANCE)
    )
    return hits.take_rows(
        get_proximity_mask(corpus.index, hits, other_hits, left, right) == (action == "keep")
    )


def _filter_by_criterion(
    corpus: CorpusView, hits: Instances, criterion: str, value: str
) -> Instances:
    return hits.take_rows(group_hits(corpus, hits, criterion).match_hits(value.strip()))


def _sample_hits(corpus: CorpusView, hits: Instances, size: str, seed: str | None) -> Instances:
    return sample_hits(hits, int(size), int(seed or 0))


def _filter_by_collocate(
    corpus: CorpusView, hits: Instances, context: str, layer_name: str, pos: str, word: str
) -> Instances:
    layer = corpus.index.get_layer(layer_name)
    pos_filter = None if pos == "_" else pos
    lemma = correct_lemma(corpus, word, pos_filter, layer_name)
    terms = corpus.index.find_node(layer, lemma, pos_filter).terms
    hit_windows = corpus.index.build_hit_context(hits, validate_surface_context(context))
    return _merge_instances([hit_windows.find_instances(layer, term) for term in terms.tolist()])


_STEPS: dict[str, Callable[..., Instances]] = {
    r"(keep|drop) +(sentence|hit|L[0-9]+R[0-9]+) +(.+)": _filter_by_proximity,
    _ONLY_STEP: _filter_by_criterion,
    r"sample +([1-9][0-9]{0,8})(?: +([0-9]{1,9}))?": _sample_hits,
    r"near +(\S+) +(\S+) +(\S+) (.+)": _filter_by_collocate,
}


def _apply_step(corpus: CorpusView, hits: Instances, step: str) -> Instances:
    for pattern, handler in _STEPS.items():
        if match := re.fullmatch(pattern, step, re.DOTALL):
            return handler(corpus, hits, *match.groups())
    raise InvalidInputError(f"Cannot read the step {step[:80]!r}. The steps are {STEP_SYNTAX}.")
