"""Selects good dictionary examples, after GDEX (Kilgarriff et al. 2008).

Each defect of a sentence has a cost, and the sentence with the lowest total is the best. Defects
are detected from word shape, frequency and annotation, without word lists.
"""

import numpy as np
import polars as pl

from app.index.arrays import Array
from app.index.candidates import Instances
from app.index.corpus import CorpusIndex
from app.nlp.tokens import UPOS
from app.runtime.compiled import compile_kernel

MAX_DIVERSE_EXAMPLES = 100
"""The maximum number of examples that are selected for diversity."""
MIN_IDEAL_LENGTH, MAX_IDEAL_LENGTH, MAX_READABLE_LENGTH = 8, 16, 60
NEAR_DUPLICATE_OVERLAP = 0.7
"""The fraction of the shorter sentence's words above which two sentences are near-duplicates."""
COMMON_PER_MILLION = 20

(
    FRAGMENT_COST,
    UNBALANCED_COST,
    NO_SUBJECT_COST,
    CONNECTIVE_COST,
    SAME_DOCUMENT_COST,
    OVERLAP_COST,
) = 6.0, 3.0, 2.0, 1.5, 0.8, 2.0
TOO_SHORT_COST, TOO_LONG_COST, DEPTH_COST, DISTANCE_COST, INDIRECT_LINK_COST = (
    0.6,
    0.15,
    0.3,
    0.1,
    0.8,
)
_COST_BY_POS = {"PROPN": 0.5, "NUM": 0.4, "SYM": 1.5, "X": 1.5, "INTJ": 0.8, "PRON": 0.1}
_COST_BY_SHAPE = {
    r"\d": 0.6,
    r"^\p{Lu}{2,}$": 0.6,
    r"^,$": 0.25,
    r"^[?!]$": 0.4,
    r"""^[^\pL\pM\d.,?!'’-]|^[.-]{2}|\pL[^\pL\pM\d'’.-]""": 0.9,
}
_ANAPHOR_COSTS = {
    "feats": (r"PronType=Dem|Person=3.*PronType=Prs", 0.7),
    "tag": (r"^(PRO?AV|PAV)$", 0.7),
}

_CAPITAL, _FINAL, _QUOTE, _OPENING, _CLOSING = 1, 2, 4, 8, 16
_SHAPES = {
    _CAPITAL: r"^[\p{Lu}\p{Lt}\p{Lo}¿¡]",
    _FINAL: r"^[.?!。？！؟।]$",
    _QUOTE: r"""^(["“”„«»‘]|``|'')$""",
    _OPENING: r"^[(\[]$",
    _CLOSING: r"^[)\]]$",
}
_VERB, _AUX, _ADV, _CCONJ, _PUNCT = map(UPOS.index, ("VERB", "AUX", "ADV", "CCONJ", "PUNCT"))


def select_good_examples(index: CorpusIndex, instances: Instances, limit: int) -> Instances:
    """Return the best `limit` `instances`, from different sentences and without near-duplicates.

    If `limit` is 0 or above `MAX_DIVERSE_EXAMPLES`, the other instances follow in order of cost.
    """
    firsts, lasts = index.sentence_spans.get_bounds(instances.nodes)
    costs = compute_example_costs(index, instances)
    order = np.argsort(costs, stable=True)
    selected_rows = _select_diverse_rows(
        order,
        costs,
        min(limit or MAX_DIVERSE_EXAMPLES, MAX_DIVERSE_EXAMPLES),
        index.full_corpus.layers["lemma"].column,
        index.upos,
        np.maximum(firsts, instances.nodes - MAX_IDEAL_LENGTH),
        np.minimum(lasts, instances.nodes + MAX_IDEAL_LENGTH),
        firsts,
        index.locate_documents(instances.nodes),
    )
    if not 0 < limit <= MAX_DIVERSE_EXAMPLES:
        selected_rows = np.concatenate([selected_rows, order[~np.isin(order, selected_rows)]])[
            : limit or None
        ]
    return instances.take_rows(selected_rows)


def compute_example_costs(index: CorpusIndex, instances: Instances) -> Array:
    """Return the total cost of each instance's sentence. Node and collocate add no word cost."""
    corpus = index.full_corpus
    if corpus.example_cost_tables is None:
        corpus.example_cost_tables = _build_cost_tables(corpus)
    feats, tags, deprels = (corpus.attributes[name].codes for name in ("feats", "tag", "deprel"))
    costs: Array = _sum_sentence_costs(
        np.array(instances.nodes, np.int32),
        np.array(instances.collocates, np.int32),
        *corpus.sentence_spans.get_bounds(instances.nodes),
        corpus.layers["form"].column,
        corpus.upos,
        corpus.heads,
        feats,
        tags,
        deprels,
        *corpus.example_cost_tables,
    )
    return costs


def _build_cost_tables(index: CorpusIndex) -> tuple[Array, ...]:
    """Return the lookup tables that `_sum_sentence_costs` takes as its last six arguments."""

    def weight_matches(texts: pl.Series, pattern: str, weight: float) -> Array:
        return np.asarray(texts.str.contains(pattern).to_numpy() * weight, np.float32)

    forms = index.layers["form"]
    frequencies = np.bincount(forms.caseless_ranks, forms.frequencies)[forms.caseless_ranks]
    common_frequency = max(index.token_count * COMMON_PER_MILLION / 1e6, 4)
    rarity = 0.2 * np.log2(np.maximum(common_frequency / np.maximum(frequencies, 1), 1))
    form_costs = rarity + sum(
        weight_matches(forms.series, *pattern_and_weight)
        for pattern_and_weight in _COST_BY_SHAPE.items()
    )
    shapes = sum(weight_matches(forms.series, pattern, bit) for bit, pattern in _SHAPES.items())
    return (
        form_costs.astype(np.float32),
        np.asarray(shapes, np.uint8),
        np.array([_COST_BY_POS.get(pos, 0) for pos in UPOS], np.float32),
        *(
            weight_matches(index.attributes[name].series, *pattern_and_weight)
            for name, pattern_and_weight in _ANAPHOR_COSTS.items()
        ),
        weight_matches(index.attributes["deprel"].series, "^(nsubj|csubj|expl)", 1) > 0,
    )


@compile_kernel
def _sum_sentence_costs(
    nodes: Array,
    collocates: Array,
    firsts: Array,
    lasts: Array,
    forms: Array,
    upos: Array,
    heads: Array,
    feats: Array,
    tags: Array,
    deprels: Array,
    form_costs: Array,
    shapes: Array,
    pos_costs: Array,
    feats_costs: Array,
    tag_costs: Array,
    is_subject: Array,
) -> Array:
    """Return the cost of each instance, whose sentence runs from `firsts` to `lasts` inclusive."""
    costs = np.empty(len(nodes), np.float32)
    for row in range(len(nodes)):
        node, collocate, first, last = nodes[row], collocates[row], firsts[row], lasts[row]
        length = last - first + 1
        cost = TOO_SHORT_COST * max(MIN_IDEAL_LENGTH - length, 0) + TOO_LONG_COST * max(
            length - MAX_IDEAL_LENGTH, 0
        )
        if length > MAX_READABLE_LENGTH:
            costs[row] = cost + 100
            continue
        quotes = brackets = 0
        has_verb = has_subject = is_parsed = False
        for position in range(first, last + 1):
            form, head = forms[position] >> 1, position + heads[position]
            if position != node and position != collocate:
                cost += (
                    form_costs[form]
                    + pos_costs[upos[position]]
                    + feats_costs[feats[position]]
                    + tag_costs[tags[position]]
                )
            quotes += shapes[form] & _QUOTE > 0
            brackets += int(shapes[form] & _OPENING > 0) - int(shapes[form] & _CLOSING > 0)
            has_verb |= upos[position] == _VERB or upos[position] == _AUX
            is_parsed |= head != position
            has_subject |= is_subject[deprels[position]] and heads[head] == 0
        first += first < last and shapes[forms[first] >> 1] & _QUOTE > 0
        last -= first < last and shapes[forms[last] >> 1] & _QUOTE > 0
        is_complete = shapes[forms[first] >> 1] & _CAPITAL and shapes[forms[last] >> 1] & _FINAL
        cost += FRAGMENT_COST * (not is_complete) + FRAGMENT_COST * (not has_verb)
        cost += UNBALANCED_COST * (quotes % 2 == 1 or brackets != 0)
        cost += NO_SUBJECT_COST * (is_parsed and not has_subject)
        # An opening "But", "However" or "This" depends on the previous sentence.
        is_connective = (
            upos[first] == _CCONJ or upos[first] == _ADV or feats_costs[feats[first]] > 0
        )
        cost += CONNECTIVE_COST * (is_connective and first != node and first != collocate)
        # A link that is not a direct dependency is harder to see, and more often wrong.
        if is_parsed and collocate >= 0:
            cost += INDIRECT_LINK_COST * (
                node + heads[node] != collocate and collocate + heads[collocate] != node
            )
        for _ in range(5):
            cost += DEPTH_COST * (heads[node] != 0)
            node += heads[node]
        costs[row] = cost + (
            DISTANCE_COST * max(abs(nodes[row] - collocate) - 4, 0) if collocate >= 0 else 0
        )
    return costs


@compile_kernel
def _compute_lemma_overlap(
    lemmas: Array, upos: Array, first: int, last: int, other_first: int, other_last: int
) -> float:
    """Return the fraction of the shorter span's non-punctuation lemmas that the other contains."""
    if last - first > other_last - other_first:
        first, last, other_first, other_last = other_first, other_last, first, last
    shared_count = word_count = 0
    for position in range(first, last + 1):
        if upos[position] != _PUNCT:
            word_count += 1
            for other_position in range(other_first, other_last + 1):
                if lemmas[other_position] >> 1 == lemmas[position] >> 1:
                    shared_count += 1
                    break
    return shared_count / max(word_count, 1)


@compile_kernel
def _select_diverse_rows(
    order: Array,
    costs: Array,
    limit: int,
    lemmas: Array,
    upos: Array,
    starts: Array,
    ends: Array,
    sentences: Array,
    documents: Array,
) -> Array:
    """Greedily select up to `limit` rows by cost plus a penalty for similarity to prior ones.

    `order` sorts the rows by cost. Penalties are non-negative, so each search stops at the first
    row whose cost alone reaches the minimum.
    """
    selected_rows, count = np.empty(limit, np.int64), 0
    penalties, comparison_counts = np.zeros(len(order), np.float32), np.zeros(len(order), np.int32)
    while count < limit:
        best_row, min_cost = -1, np.inf
        for row in order:
            if costs[row] >= min_cost:
                break
            while comparison_counts[row] < count and costs[row] + penalties[row] < min_cost:
                other_row = selected_rows[comparison_counts[row]]
                comparison_counts[row] += 1
                overlap = _compute_lemma_overlap(
                    lemmas, upos, starts[row], ends[row], starts[other_row], ends[other_row]
                )
                penalty = OVERLAP_COST * overlap + SAME_DOCUMENT_COST * (
                    documents[row] == documents[other_row]
                )
                if overlap > NEAR_DUPLICATE_OVERLAP or sentences[row] == sentences[other_row]:
                    penalty = np.inf
                penalties[row] = max(penalties[row], penalty)
            if costs[row] + penalties[row] < min_cost:
                best_row, min_cost = row, costs[row] + penalties[row]
        if best_row < 0:
            break
        selected_rows[count] = best_row
        count += 1
    return selected_rows[:count]
