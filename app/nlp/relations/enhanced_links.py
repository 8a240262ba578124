"""Infers the links that are implicit in a basic UD tree, similar to enhanced UD graphs."""

from typing import NamedTuple

import numpy as np

from app.nlp.packing import Mask, Rows
from app.nlp.relations.links import DependencyForest, expand_ranges
from app.nlp.relations.rules import InferenceClues

# The maximum number of clauses through which a subject or relative pronoun is resolved.
_MAX_CLAUSE_DEPTH = 4
# A coordination can be of any length, so sibling links and shared links are capped.
_MAX_SIBLING_DISTANCE, _MAX_SHARING_CONJUNCTS = 3, 20
_SHARED_LABELS = tuple("nsubj obj iobj obl nmod amod advmod compound xcomp acl".split())


class EnhancedLinks(NamedTuple):
    """Parallel arrays with one entry per dependency link: token rows and a label code."""

    heads: Rows
    dependents: Rows
    labels: Rows
    # The row of the word that carries the preposition: "in London and Paris", "the house in which".
    phrases: Rows


def move_name_heads_to_last_word(trees: DependencyForest) -> None:
    """Make the last word of each `flat` name its head, in place.

    UD attaches *Obama* to *Barack* or *President*, but the collocate is the surname.
    """
    parts = trees.find_dependents("flat")
    first_rows = trees.heads[parts]
    is_proper_noun = trees.match_upos("PROPN")
    parts = parts[
        is_proper_noun[parts]
        & is_proper_noun[first_rows]
        & (first_rows < parts)
        & ~trees.build_row_mask(parts)[first_rows]
    ]
    last_parts = trees.find_first_dependents(parts[::-1])
    first_rows = np.flatnonzero(last_parts >= 0)
    last_rows, row_mapping = (
        last_parts[first_rows],
        np.where(last_parts >= 0, last_parts, trees.rows),
    )
    trees.heads[last_rows], trees.heads[first_rows] = trees.heads[first_rows], first_rows
    trees.labels[last_rows], trees.labels[first_rows] = (
        trees.labels[first_rows],
        trees.labels[last_rows],
    )
    trees.heads = row_mapping[trees.heads]
    trees.invalidate_labels(trees.label_names)


def infer_links(trees: DependencyForest, clues: InferenceClues) -> EnhancedLinks:
    """Return the links of `trees`, plus those via relative clauses, control and coordination."""
    conjuncts = trees.find_dependents("conj")
    conjuncts = conjuncts[np.argsort(trees.heads[conjuncts], kind="stable")]
    previous_conjuncts = _find_previous_conjuncts(trees, conjuncts)
    referents, gapped_clauses = _resolve_relative_clauses(trees, clues)
    is_passive = _find_passives(trees, clues, conjuncts, previous_conjuncts)
    objects = trees.find_first_dependents(trees.find_dependents("obj"))

    dependent_rows = np.flatnonzero(trees.heads != trees.rows)
    parts = [(trees.heads[dependent_rows], dependent_rows, trees.labels[dependent_rows])]
    for verbs, nouns in (
        _infer_gap_objects(trees, clues, gapped_clauses, is_passive),
        _infer_shared_objects(trees, clues, conjuncts, previous_conjuncts, objects, is_passive),
    ):
        objects[verbs] = nouns
        parts.append((verbs, nouns, np.full(len(verbs), trees.intern_label("obj"))))
    verbs, nouns = _infer_subjects(
        trees, clues, conjuncts, previous_conjuncts, gapped_clauses, objects, is_passive
    )
    voices = np.where(
        is_passive[verbs], trees.intern_label("nsubj:pass"), trees.intern_label("nsubj")
    )
    parts.append((verbs, nouns, voices))
    earlier = later = conjuncts
    for _ in range(_MAX_SIBLING_DISTANCE):
        earlier = previous_conjuncts[earlier]
        is_sibling = earlier != trees.heads[later]
        earlier, later = earlier[is_sibling], later[is_sibling]
        parts.append((earlier, later, trees.labels[later]))

    heads, phrases, labels = map(np.concatenate, zip(*parts, strict=True))
    return _propagate_to_conjuncts(
        trees, EnhancedLinks(heads, referents[phrases], labels, phrases), conjuncts
    )


def _find_previous_conjuncts(trees: DependencyForest, conjuncts: Rows) -> Rows:
    previous_conjuncts: Rows = trees.heads.copy()
    is_sibling = trees.heads[conjuncts[1:]] == trees.heads[conjuncts[:-1]]
    previous_conjuncts[conjuncts[1:][is_sibling]] = conjuncts[:-1][is_sibling]
    return previous_conjuncts


def _resolve_relative_clauses(trees: DependencyForest, clues: InferenceClues) -> tuple[Rows, Rows]:
    """Return each word's referent row, and the rows of relative clauses with no relative word."""
    heads, relatives = trees.heads, trees.find_dependents("acl:relcl")
    # Some treebanks have plain `acl`, but "the question of who won" is no relative clause.
    is_clause = trees.build_row_mask(relatives) | (
        trees.build_row_mask(trees.find_dependents("acl")) & ~trees.has_dependent("mark")
    )
    words = clauses = np.flatnonzero(trees.match_selector(clues.relative))
    for _ in range(_MAX_CLAUSE_DEPTH):
        clauses = np.where(is_clause[clauses], clauses, heads[clauses])
    is_resolved = is_clause[clauses] & (heads[clauses] < words)
    words, clauses = words[is_resolved], clauses[is_resolved]
    is_pronoun = trees.match_labels(("nsubj", "obj", "iobj", "obl", "nmod"))[trees.labels[words]]
    referents = trees.rows.copy()
    referents[words[is_pronoun]] = heads[clauses[is_pronoun]]
    return referents, relatives[~trees.build_row_mask(clauses)[relatives]]


def _find_passives(
    trees: DependencyForest, clues: InferenceClues, conjuncts: Rows, previous_conjuncts: Rows
) -> Mask:
    """Return a mask of the passive verbs.

    A participle with no auxiliary is passive, unless it shares one as in *has come and gone*.
    """
    is_passive = trees.has_dependent("aux:pass", "nsubj:pass")
    is_bare_participle = trees.match_selector(clues.passive_participle) & ~trees.has_dependent(
        "aux"
    )
    reduced = trees.find_dependents("acl", "xcomp")
    is_passive[reduced] |= is_bare_participle[reduced] & ~trees.has_dependent("nsubj")[reduced]
    sharing = conjuncts[is_bare_participle[conjuncts]]
    for _ in range(_MAX_CLAUSE_DEPTH):
        is_passive[sharing] |= is_passive[previous_conjuncts[sharing]]
    return is_passive


def _infer_gap_objects(
    trees: DependencyForest, clues: InferenceClues, gapped_clauses: Rows, is_passive: Mask
) -> tuple[Rows, Rows]:
    """Return the verb and object rows of relative clauses with an object gap.

    This finds *the decision we (had to) make*, but not *the day we left* or *the pen I write with*.
    """
    verbs = gapped_clauses[
        trees.has_dependent("nsubj")[gapped_clauses]
        & trees.match_selector(clues.gap_noun)[trees.heads[gapped_clauses]]
    ]
    nouns, complements = (
        trees.heads[verbs],
        trees.find_first_dependents(trees.find_dependents("xcomp")),
    )
    is_verb = trees.match_upos("VERB")
    for _ in range(_MAX_CLAUSE_DEPTH):
        inner = complements[verbs]
        verbs = np.where((inner >= 0) & is_verb[inner], inner, verbs)
    phrases = trees.find_dependents("obl")
    stranded = trees.build_row_mask(trees.heads[phrases[trees.match_upos("ADP")[phrases]]])
    lacks_object = ~(trees.has_dependent("obj", "ccomp") | stranded | is_passive)[verbs]
    return verbs[lacks_object], nouns[lacks_object]


def _infer_shared_objects(
    trees: DependencyForest,
    clues: InferenceClues,
    conjuncts: Rows,
    previous_conjuncts: Rows,
    objects: Rows,
    is_passive: Mask,
) -> tuple[Rows, Rows]:
    """Return the verb and object rows that coordination implies, as in *buy and sell shares*.

    The verbs must be at most 2 tokens apart, with the object on the same side of both.
    """
    is_active = trees.match_upos("VERB") & ~is_passive & ~trees.match_selector(clues.no_sharing)
    right = conjuncts[is_active[conjuncts] & is_active[previous_conjuncts[conjuncts]]]
    right = right[right - previous_conjuncts[right] <= 2]
    left = previous_conjuncts[right]
    nouns = np.maximum(objects[left], objects[right])
    is_shared = ((objects[left] < 0) != (objects[right] < 0)) & ((nouns < left) | (nouns > right))
    return np.where(objects[left] < 0, left, right)[is_shared], nouns[is_shared]


def _infer_subjects(
    trees: DependencyForest,
    clues: InferenceClues,
    conjuncts: Rows,
    previous_conjuncts: Rows,
    gapped_clauses: Rows,
    objects: Rows,
    is_passive: Mask,
) -> tuple[Rows, Rows]:
    """Return the rows of predicates with no explicit subject, and of their implied subjects."""
    heads, explicit_subjects = trees.heads, trees.find_dependents("nsubj")
    subjects = trees.find_first_dependents(
        explicit_subjects[~trees.match_labels(("nsubj:outer",))[trees.labels[explicit_subjects]]]
    )
    lacks_subject = ~trees.has_dependent("nsubj", "csubj", "expl")
    verb, adjective = trees.match_upos("VERB"), trees.match_upos("ADJ")

    # "the decision made today", "people living here"
    clauses = trees.find_dependents("acl")
    participle = (
        is_passive | trees.match_selector(clues.active_participle)
    ) & ~trees.has_dependent("mark", "aux")
    marks = trees.find_dependents("mark")
    infinitive = trees.build_row_mask(heads[marks[trees.match_upos("PART")[marks]]])
    clauses = np.append(clauses[participle[clauses]], gapped_clauses[~infinitive[gapped_clauses]])
    clauses = clauses[lacks_subject[clauses]]
    subjects[clauses] = heads[clauses]

    # "ask the court to decide" has its object as controller, "the court tried to" its subject.
    complements = trees.find_dependents("xcomp")
    complements = complements[(lacks_subject & (verb | adjective))[complements]]
    complements = complements[~trees.match_selector(clues.no_control)[heads[complements]]]
    controllers = objects[heads[complements]]
    indirect = trees.find_first_dependents(trees.find_dependents("iobj"))[heads[complements]]
    subjects[complements] = np.where(controllers < 0, indirect, controllers)

    # An adjective shares a subject with another adjective, or through a copula of its own.
    predicate = (verb | trees.has_dependent("cop"))[conjuncts]
    predicate |= adjective[conjuncts] & adjective[previous_conjuncts[conjuncts]]
    sharing = conjuncts[predicate & lacks_subject[conjuncts]]
    inheriting_rows = np.append(complements[subjects[complements] < 0], sharing)
    sources = np.append(
        heads[inheriting_rows[: len(inheriting_rows) - len(sharing)]], previous_conjuncts[sharing]
    )
    for _ in range(_MAX_CLAUSE_DEPTH):
        subjects[inheriting_rows] = subjects[sources]
    verbs = np.flatnonzero(lacks_subject & (subjects >= 0))
    return verbs, subjects[verbs]


def _propagate_to_conjuncts(
    trees: DependencyForest, links: EnhancedLinks, conjuncts: Rows
) -> EnhancedLinks:
    """Return `links` plus a copy of each first conjunct's links for its non-clausal conjuncts.

    *Make a plan and a list* thus has two objects.
    """
    conjuncts = conjuncts[~trees.has_dependent("nsubj", "cop")[conjuncts]]
    first_conjuncts = trees.heads[conjuncts]
    shared = np.flatnonzero(trees.build_row_mask(first_conjuncts)[links.dependents])
    shared = shared[trees.match_labels(_SHARED_LABELS)[links.labels[shared]]]
    starts = np.searchsorted(first_conjuncts, links.dependents[shared])
    counts = np.searchsorted(first_conjuncts, links.dependents[shared], "right") - starts
    range_indices, conjunct_indices = expand_ranges(
        starts, np.minimum(counts, _MAX_SHARING_CONJUNCTS)
    )
    heads, _, labels, phrases = (column[shared[range_indices]] for column in links)
    later_conjuncts, has_preposition = conjuncts[conjunct_indices], trees.has_dependent("case")
    keep_mask = has_preposition[phrases] | ~has_preposition[later_conjuncts]
    added = (
        heads,
        later_conjuncts,
        labels,
        np.where(has_preposition[later_conjuncts], later_conjuncts, phrases),
    )
    return EnhancedLinks(
        *(np.append(old, new[keep_mask]) for old, new in zip(links, added, strict=True))
    )
