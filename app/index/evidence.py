"""Corpus features of candidates beyond their contingency tables.

Dispersion and fixedness come from one pass over the nodes' instances. Replaceability follows Pearce
(2001): a word is hard to replace if its near-synonyms, here its distributional neighbours, avoid
its partner. A candidate's features do not depend on the other candidates in the list.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from app.index.arrays import Array
from app.index.candidates import CooccurrenceContext
from app.index.corpus import CorpusIndex
from app.index.layers import Layer
from app.index.links import LinkContext
from app.index.thesaurus import ThesaurusIndex, get_thesaurus
from app.index.usage import MODIFIED, MODIFIER, PASSIVE, TRAITS, TWICE_MODIFIED, get_usage_flags
from app.index.windows import WindowContext
from app.nlp.tokens import UPOS
from app.runtime.compiled import compile_kernel

BATCH_TOKENS = 20_000

_NOUN, _PROPN, _VERB = (UPOS.index(pos) for pos in ("NOUN", "PROPN", "VERB"))
# The columns of a candidate's accumulator row, followed by one for each of `TRAITS`.
(
    _F,
    _DOCUMENTS,
    _RUN,
    _LONGEST_RUN,
    _LAST_DOCUMENT,
    _LAST_SEEN,
    _BEFORE,
    _GAP,
    _GAP_SQUARED,
    _NOUNS,
    _VERBS,
    _FIRST_TRAIT,
) = range(12)


@dataclass(frozen=True)
class CandidatePairs:
    """Candidates as parallel arrays of terms and labels.

    Features describe a pair from its base. Where `is_reversed`, that is the collocate, so that both
    ends of a relation get the same features. For a single node, `positions` may give its tokens,
    which need not be all the tokens of one term.
    """

    nodes: Array
    labels: Array
    collocates: Array
    is_reversed: Array
    positions: Array | None = None

    @property
    def bases(self) -> Array:
        return np.where(self.is_reversed, self.collocates, self.nodes)

    @property
    def partners(self) -> Array:
        return np.where(self.is_reversed, self.nodes, self.collocates)


def compute_evidence(
    index: CorpusIndex, layer: Layer, context: CooccurrenceContext, pairs: CandidatePairs
) -> dict[str, Array]:
    """Return a float32 column per feature, with a row per pair in `pairs`; NaN where undefined."""
    word_thesaurus = get_thesaurus(index, layer.name)
    bases, partners = pairs.bases, pairs.partners
    columns = _compute_instance_features(index, layer, context, pairs)
    for role, replaced_terms, partner_terms in (
        ("node", bases, partners),
        ("collocate", partners, bases),
    ):
        columns |= {
            f"{role}_{name}": values
            for name, values in _iter_substitution_features(
                word_thesaurus, replaced_terms, partner_terms
            )
        }
    return {name: values.astype(np.float32) for name, values in columns.items()}


def _compute_instance_features(
    index: CorpusIndex, layer: Layer, context: CooccurrenceContext, pairs: CandidatePairs
) -> dict[str, Array]:
    """Return the dispersion, word order, distance and usage columns of `pairs`."""
    usage_flags = get_usage_flags(index.full_corpus, index.full_corpus.get_layer(layer.name))
    accumulators = _accumulate_instances(index, layer, context, pairs, usage_flags.flags).T
    with np.errstate(invalid="ignore"):
        f = accumulators[_F]
        mean_distance = accumulators[_GAP] / f
        columns = {
            "documents": accumulators[_DOCUMENTS],
            "spread": accumulators[_DOCUMENTS] / f,
            "top_document": accumulators[_LONGEST_RUN] / f,
            "collocate_first": accumulators[_BEFORE] / f,
            "distance": mean_distance,
            "distance_deviation": np.sqrt(
                np.maximum(accumulators[_GAP_SQUARED] / f - mean_distance**2, 0)
            ),
        }
        for bit, trait in enumerate(TRAITS):
            eligible_counts = accumulators[_VERBS if trait == "passive" else _NOUNS]
            fraction = (
                accumulators[_FIRST_TRAIT + bit]
                / eligible_counts
                * (1 if usage_flags.is_annotated[bit] else np.nan)
            )
            pos_codes = [_VERB] if trait == "passive" else [_NOUN, _PROPN]
            eligible_terms = np.where(
                np.isin(layer.upos[pairs.bases], pos_codes), pairs.bases, pairs.partners
            )
            columns[trait], columns[f"usually_{trait}"] = (
                fraction,
                usage_flags.term_rates[eligible_terms, bit] + 0 * fraction,
            )
    return columns


def _accumulate_instances(
    index: CorpusIndex,
    layer: Layer,
    context: CooccurrenceContext,
    pairs: CandidatePairs,
    flags: Array,
) -> Array:
    """Return a row of counters, indexed by `_F` and the like, for each of `pairs`."""
    keys_per_node = max(len(context.labels), 1) * len(layer)
    keys = pairs.labels.astype(np.int64) * len(layer) + pairs.collocates
    if pairs.positions is None:
        keys = keys + pairs.nodes.astype(np.int64) * keys_per_node
    keys, first_rows, rows = np.unique(keys, return_index=True, return_inverse=True)
    accumulators = np.zeros((len(keys), _FIRST_TRAIT + len(TRAITS)), np.int64)
    positions = (
        layer.find_positions(np.unique(pairs.nodes)) if pairs.positions is None else pairs.positions
    )
    once_per_sentence = isinstance(context, WindowContext) and context.once_per_sentence
    for start in range(0, len(positions), BATCH_TOKENS):
        edge_keys, sources, targets = _find_cooccurrences(
            context, layer, positions[start : start + BATCH_TOKENS]
        )
        if pairs.positions is None:
            edge_keys += layer.get_terms(sources).astype(np.int64) * keys_per_node
        # The unit of counting: the collocate's token in a window, or the sentence.
        units = index.locate_sentences(sources) if once_per_sentence else targets
        _update_accumulators(
            accumulators,
            keys,
            pairs.is_reversed[first_rows],
            edge_keys,
            sources,
            targets,
            units.astype(np.int32),
            isinstance(context, WindowContext),
            index.document_starts,
            flags,
            index.heads,
            index.upos,
        )
    return np.asarray(accumulators[rows])


def _find_cooccurrences(
    context: CooccurrenceContext, layer: Layer, positions: Array
) -> tuple[Array, Array, Array]:
    """Return each co-occurrence's key (`label * term_count + collocate`), source and target."""
    positions = np.array(positions, np.int32)
    if isinstance(context, LinkContext):
        keys, sources, offsets, _ = context.load_edges(layer, positions)
        return keys, sources, sources + offsets
    assert isinstance(context, WindowContext)
    sources, targets = _expand_windows(layer.column, positions, context.left, context.right)
    return layer.get_terms(targets).astype(np.int64), sources, targets


def _iter_substitution_features(
    word_thesaurus: ThesaurusIndex, replaced_terms: Array, partner_terms: Array
) -> Iterator[tuple[str, Array]]:
    """Yield the name and values of each feature of substituting neighbours for `replaced_terms`.

    `attested` is the fraction of neighbours that occur with the partner, and `borrowed` their
    pooled MI with it. `replaceable` is their rate with it, over the sum of theirs and the term's.
    Neighbours are weighted by similarity.
    """
    distinct_terms, neighbour_rows = np.unique(replaced_terms, return_inverse=True)
    neighbours, similarities = word_thesaurus.get_neighbours(distinct_terms)
    counts, totals = word_thesaurus.pairs, np.maximum(word_thesaurus.totals, 1)
    f, attested, pooled = _count_substitutions(
        counts.indptr,
        counts.indices,
        counts.data,
        replaced_terms.astype(np.int64),
        partner_terms.astype(np.int64),
        neighbour_rows,
        neighbours,
        similarities,
    )
    weight = similarities.sum(axis=1)[neighbour_rows]
    exposure = (similarities * totals[neighbours]).sum(axis=1)[neighbour_rows]
    with np.errstate(invalid="ignore"):
        rate, expected = pooled / exposure, exposure * totals[partner_terms] / totals.sum()
        yield "attested", attested / weight
        yield "borrowed", np.log2((pooled + weight / 20) / (expected + weight / 20))
        yield "replaceable", rate / (rate + f / totals[replaced_terms])


@compile_kernel
def _expand_windows(column: Array, hits: Array, left: int, right: int) -> tuple[Array, Array]:
    """Return (hit, position) arrays for all positions in each hit's window, within its sentence."""
    starts, stops = hits.copy(), hits + 1
    for row, hit in enumerate(hits):
        while starts[row] > hit - left and not column[starts[row]] & 1:
            starts[row] -= 1
        while stops[row] <= hit + right and not column[stops[row]] & 1:
            stops[row] += 1
    sources = np.repeat(hits, stops - starts)
    targets, row = np.empty(len(sources), np.int32), 0
    for hit_index in range(len(hits)):
        for target in range(starts[hit_index], stops[hit_index]):
            targets[row] = target
            row += 1
    return sources, targets


@compile_kernel
def _update_accumulators(
    accumulators: Array,
    keys: Array,
    is_reversed: Array,
    edge_keys: Array,
    sources: Array,
    targets: Array,
    units: Array,
    may_overlap: bool,
    document_starts: Array,
    flags: Array,
    heads: Array,
    upos: Array,
) -> None:
    """Add instances, which must be in text order for each candidate, to `accumulators` in place."""
    for edge in range(len(edge_keys)):
        key_index = np.searchsorted(keys, edge_keys[edge])
        if key_index == len(keys) or keys[key_index] != edge_keys[edge]:
            continue
        row, base, partner = accumulators[key_index], sources[edge], targets[edge]
        if may_overlap and units[edge] < row[_LAST_SEEN]:
            continue
        row[_LAST_SEEN] = units[edge] + 1
        document = np.searchsorted(document_starts, base, side="right")
        if document != row[_LAST_DOCUMENT]:
            row[_LAST_DOCUMENT], row[_RUN] = document, 0
            row[_DOCUMENTS] += 1
        row[_F] += 1
        row[_RUN] += 1
        row[_LONGEST_RUN] = max(row[_LONGEST_RUN], row[_RUN])
        if is_reversed[key_index]:
            base, partner = partner, base
        row[_BEFORE] += partner < base
        row[_GAP] += abs(partner - base)
        row[_GAP_SQUARED] += (partner - base) ** 2
        trait_bits, noun, other_word = 0, base, partner
        if upos[noun] != _NOUN and upos[noun] != _PROPN:
            noun, other_word = other_word, noun
        if upos[noun] == _NOUN or upos[noun] == _PROPN:
            row[_NOUNS] += 1
            trait_bits = flags[noun] & ~PASSIVE
            if flags[other_word] & MODIFIER and other_word + heads[other_word] == noun:
                trait_bits &= ~0 if trait_bits & TWICE_MODIFIED else ~MODIFIED
        if upos[base] == _VERB or upos[partner] == _VERB:
            row[_VERBS] += 1
            trait_bits |= flags[base if upos[base] == _VERB else partner] & PASSIVE
        for bit in range(len(TRAITS)):
            row[_FIRST_TRAIT + bit] += trait_bits >> bit & 1


@compile_kernel
def _count_substitutions(
    starts: Array,
    columns: Array,
    counts: Array,
    replaced_terms: Array,
    partner_terms: Array,
    neighbour_rows: Array,
    neighbours: Array,
    similarities: Array,
) -> tuple[Array, Array, Array]:
    """Return each pair's f, and its attested variants' similarity-weighted count and total f."""
    f, attested, pooled = (
        np.zeros(len(replaced_terms)),
        np.zeros(len(replaced_terms)),
        np.zeros(len(replaced_terms)),
    )
    # Sorted by partner, so that each partner's sparse row is made dense only once.
    dense_row, current_partner = np.zeros(len(starts), np.float32), 0
    for row in np.argsort(partner_terms):
        if partner_terms[row] != current_partner:
            dense_row[columns[starts[current_partner] : starts[current_partner + 1]]] = 0
            current_partner = partner_terms[row]
            span = slice(starts[current_partner], starts[current_partner + 1])
            dense_row[columns[span]] = counts[span]
        f[row] = dense_row[replaced_terms[row]]
        for rank in range(neighbours.shape[1]):
            count, weight = (
                dense_row[neighbours[neighbour_rows[row], rank]],
                similarities[neighbour_rows[row], rank],
            )
            attested[row] += weight * (count > 0)
            pooled[row] += weight * count
    return f, attested, pooled
