"""Selects candidates for a draft, and converts them to collocations with evidence and examples."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import numpy as np

from app.collocations.citations import build_citations
from app.collocations.evidence_thresholds import compute_attested_mask, compute_default_threshold
from app.collocations.selection import select_candidates
from app.concordance.concordances import read_lines
from app.corpora.corpus_view import CorpusView
from app.counting.measures import is_learned
from app.dictionaries.content import (
    CollocationEvidence,
    CollocationKey,
    EntryCollocation,
    EntryExample,
    ExampleSource,
)
from app.dictionaries.lemmas import LemmaResolver
from app.dictionaries.part_table import EntryPartTable
from app.gold.inline_judgements import find_working_gold
from app.gold.judgement_log import load_judgement_log
from app.index.arrays import Array
from app.index.candidates import Candidates, Instances, Label
from app.index.examples import select_good_examples
from app.index.layers import Layer
from app.index.pairs import PairInstances
from app.nlp.tokens import UPOS
from app.ranker.scoring import ScoredCounts
from app.stats.measures import compute_scores
from app.stats.ranking import select_n_best
from app.stats.signatures import Signatures

ENTRY_LAYER = "lemma_pos"
DEFAULT_EXAMPLE_COUNT = 2
MIN_FREQUENCY = 3
MIN_LOG_LIKELIHOOD = 10.83
"""p < 0.001."""
MAX_PER_SECTION, MAX_PER_ENTRY = 12, 40
MIN_VERDICTS_PER_CLASS = 10
MIN_DOCUMENTS_FOR_DISPERSION = 20
"""In a corpus with fewer documents, pairs concentrated in one document are not excluded."""

CONTENT_POS = ("NOUN", "VERB", "ADJ", "ADV")


def select_significant_rows(node_counts: ScoredCounts) -> Array:
    """Return `filter_significant_candidates` rows, except in relations hidden from sketches."""
    rows = filter_significant_candidates(node_counts.layer, node_counts.candidates)
    return np.asarray(rows[_get_sketch_mask(node_counts)[rows]])


def filter_significant_candidates(layer: Layer, candidates: Candidates) -> Array:
    """Return the rows of content words with f ≥ MIN_FREQUENCY and G² ≥ MIN_LOG_LIKELIHOOD."""
    rows = np.flatnonzero(candidates.f >= MIN_FREQUENCY)
    rows = rows[np.isin(UPOS, CONTENT_POS)[layer.upos[candidates.collocates[rows]]]]
    signatures = Signatures(candidates.f, candidates.f1, candidates.f2, candidates.n).take_rows(
        rows
    )
    return rows[compute_scores("log_likelihood", signatures) >= MIN_LOG_LIKELIHOOD]


def select_accepted_rows(node_counts: ScoredCounts) -> Array:
    """Return the rows with a positive verdict that are not in a relation hidden from sketches."""
    return np.flatnonzero((node_counts.verdicts > 0) & _get_sketch_mask(node_counts))


def choose_draft_measure(node_counts: ScoredCounts) -> str:
    """Return "learned" given enough positive and negative verdicts, else the corpus's default."""
    corpus = node_counts.corpus
    default_measure = corpus.info.defaults.measure
    gold = find_working_gold(corpus.app_context, corpus.user, corpus.info)
    if gold is None or is_learned(default_measure):
        return default_measure
    # Ticks are all positive. Checking the verdict counts first avoids training a model.
    is_positive = load_judgement_log(corpus.app_context, gold).verdicts["positive"]
    if min(is_positive.sum(), (~is_positive).sum()) < MIN_VERDICTS_PER_CLASS:
        return default_measure
    training = node_counts.get_learned_node("learned").training
    minority_count = min(training.true, training.judged - training.true)
    return "learned" if minority_count >= MIN_VERDICTS_PER_CLASS else default_measure


def select_draft_rows(node_counts: ScoredCounts, measure: str) -> Array:
    """Return the candidate rows for a draft, best first. Verdicts take precedence over scores.

    Most measures overrate small relations, so G² sets each relation's quota and `measure` selects
    the rows that fill it.
    """
    verdicts, rows = node_counts.verdicts, select_significant_rows(node_counts)
    is_attested = compute_attested_mask(
        node_counts, compute_default_threshold(len(node_counts.node.positions))
    )
    selection = select_candidates(node_counts, rows[((verdicts == 0) & is_attested)[rows]])
    is_single_document = selection.single_document_mask & (
        node_counts.corpus.info.documents >= MIN_DOCUMENTS_FOR_DISPERSION
    )
    rows = np.concatenate(
        [
            select_accepted_rows(node_counts),
            selection.rows[~(selection.nonlexical_mask | is_single_document)],
        ]
    )
    rows = rows[select_n_best(node_counts.compute_scores(measure, rows), 0)]
    sections = [(key.relation, key.node_slot) for key in build_collocation_keys(node_counts, rows)]
    section_quotas = Counter[object]()
    for index in select_n_best(node_counts.compute_scores("log_likelihood", rows), 0).tolist():
        if (
            section_quotas.total() < MAX_PER_ENTRY
            and section_quotas[sections[index]] < MAX_PER_SECTION
        ):
            section_quotas[sections[index]] += 1
    is_selected = verdicts[rows] > 0
    for index, section in enumerate(sections):
        is_selected[index] |= section_quotas[section] > 0
        section_quotas[section] -= 1
    return rows[is_selected]


def find_new_collocations(
    node_counts: ScoredCounts,
    parts: EntryPartTable,
    excluded_keys: Collection[CollocationKey] = (),
    example_count: int = DEFAULT_EXAMPLE_COUNT,
) -> list[EntryCollocation]:
    """Return draft collocations in neither `parts` (even as removed) nor `excluded_keys`."""
    measure, resolver = (
        choose_draft_measure(node_counts),
        LemmaResolver.from_corpus(node_counts.corpus),
    )
    rows = select_draft_rows(node_counts, measure)
    known_keys = set(
        map(resolver.resolve_key, [*parts.get_collocation_keys().values(), *excluded_keys])
    )
    rows = rows[
        np.array([key not in known_keys for key in build_collocation_keys(node_counts, rows)], bool)
    ]
    return filter_new_collocations(
        parts, build_collocations(node_counts, rows, measure, example_count), resolver
    )


def filter_new_collocations(
    parts: EntryPartTable, collocations: list[EntryCollocation], resolver: LemmaResolver
) -> list[EntryCollocation]:
    """Return the `collocations` whose key and citation form are both absent from `parts`.

    Forms are compared because a parser may assign one phrase to two relations.
    """
    keys_by_id = parts.get_collocation_keys()
    seen_keys_and_forms = {
        *map(resolver.resolve_key, keys_by_id.values()),
        *(parts.fields_by_id[part_id]["form"] for part_id in keys_by_id),
    }
    new_collocations = []
    for collocation in collocations:
        if seen_keys_and_forms.isdisjoint(
            [CollocationKey.from_candidate(collocation), collocation.form]
        ):
            seen_keys_and_forms.add(collocation.form)
            new_collocations.append(collocation)
    return new_collocations


def build_collocation_keys(node_counts: ScoredCounts, rows: Array) -> list[CollocationKey]:
    """Return the collocation key of each candidate in `rows`."""
    candidates, layer, labels = (
        node_counts.candidates.take_rows(rows),
        node_counts.layer,
        node_counts.context.labels,
    )
    return [
        CollocationKey(layer.texts[term], UPOS[layer.upos[term]], **vars(labels[label]))
        for term, label in zip(
            candidates.collocates.tolist(), candidates.labels.tolist(), strict=True
        )
    ]


def build_collocations(
    node_counts: ScoredCounts,
    rows: Array,
    measure: str | None = None,
    example_count: int = DEFAULT_EXAMPLE_COUNT,
) -> list[EntryCollocation]:
    """Return a collocation with citation form, evidence and examples per candidate in `rows`."""
    if not len(rows):
        return []
    corpus, candidates = node_counts.corpus, node_counts.candidates.take_rows(rows)
    measure = measure or corpus.info.defaults.measure
    pairs = node_counts.find_pair_instances(rows)
    keys = build_collocation_keys(node_counts, rows)
    if keys[0].relation:
        labels = [Label(key.relation, key.node_slot, key.preposition, key.fused) for key in keys]
        forms = list(map(str, build_citations(corpus, labels, pairs)))
    else:
        forms = [
            _format_window_pair(node_counts.word, key.collocate, pairs[index])
            for index, key in enumerate(keys)
        ]
    example_instances = list(_iter_distinct_examples(corpus, pairs, len(rows), example_count))
    examples_iterator = iter(
        build_examples(corpus, PairInstances.from_groups(example_instances).instances)
    )
    scores, log_dice = (
        node_counts.compute_scores(measure, rows),
        node_counts.compute_scores("log_dice", rows),
    )
    return [
        EntryCollocation(
            form=forms[index],
            **key._asdict(),
            evidence=CollocationEvidence(
                **corpus.provenance_fields,
                context=node_counts.context_name,
                measure=measure,
                score=scores[index],
                log_dice=log_dice[index],
                f=candidates.f[index],
                f1=candidates.f1[index],
                f2=candidates.f2[index],
                n=candidates.n[index],
            ),
            examples=list(islice(examples_iterator, len(example_instances[index]))),
        )
        for index, key in enumerate(keys)
    ]


def build_examples(corpus: CorpusView, instances: Instances) -> Sequence[EntryExample]:
    """Return an example with text, marks and source for each of `instances`."""
    return [
        EntryExample(
            text=line.text,
            marks=line.marks,
            source=ExampleSource(
                **corpus.provenance_fields,
                document=line.document.name,
                document_id=line.document.id,
                metadata=line.document.metadata,
                position=line.position,
            ),
        )
        for line in read_lines(
            corpus.app_context, corpus, corpus.index.get_layer(ENTRY_LAYER), instances
        )
    ]


def _iter_distinct_examples(
    corpus: CorpusView, pairs: PairInstances, pair_count: int, examples_per_pair: int
) -> Iterator[Instances]:
    """Yield the best instances of each pair, avoiding node positions used for an earlier pair.

    A good sentence scores well for all its pairs. It is reused only if a pair has no other.
    """
    used_nodes = set[int]()
    for index in range(pair_count):
        ranked_instances = select_good_examples(corpus.index, pairs[index], examples_per_pair + 2)
        unused_indices = [
            rank
            for rank, node in enumerate(ranked_instances.nodes.tolist())
            if node not in used_nodes
        ]
        selected = ranked_instances.take_rows(
            np.array(
                unused_indices[:examples_per_pair] or range(len(ranked_instances))[:1], np.intp
            )
        )
        used_nodes.update(selected.nodes.tolist())
        yield selected


def _get_sketch_mask(node_counts: ScoredCounts) -> Array:
    """Return a mask of the candidates that have no relation, or one that sketches show."""
    relations, labels = node_counts.corpus.relations, node_counts.context.labels
    label_mask = labels.map_field("relation", lambda name: not name or relations[name].in_sketch)
    return label_mask.take(node_counts.candidates.labels)


def _format_window_pair(node: str, collocate: str, instances: Instances) -> str:
    """Join two words that have no relation in their most frequent order, with … if not adjacent."""
    distances, counts = np.unique(instances.collocates - instances.nodes, return_counts=True)
    modal_distance = distances[counts.argmax()]
    return (" " if abs(modal_distance) == 1 else " … ").join(
        [node, collocate][:: 1 if modal_distance > 0 else -1]
    )
