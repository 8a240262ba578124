"""Links from tag sequences for unparsed sentences: a finite-state cascade (Abney 1996).

A word that one rule has attached is skipped by later rules, so phrases reduce to their heads.
"""

from collections.abc import Iterable

import numpy as np

from app.nlp.packing import Mask, Rows
from app.nlp.relations.links import DependencyForest
from app.nlp.relations.rules import UD_LABELS, SequenceRule
from app.runtime.compiled import compile_kernel

# The maximum distance in tokens between a rule's head and a word that it matches.
MAX_RULE_DISTANCE = 40


def guess_links(trees: DependencyForest, sequences: Iterable[SequenceRule]) -> None:
    """Attach the unlabelled words of `trees` by applying the rules `sequences` in order."""
    _clear_unknown_parses(trees)
    is_unattached = trees.labels == trees.intern_label("")
    if not is_unattached.any():
        return
    for rule in sequences:
        applies = not rule.languages or trees.language in rule.languages
        if not applies or trees.language in rule.not_languages:
            continue
        steps = (*rule.before, *rule.after)
        choices = [choice for step in steps for choice in step.choices]
        heads = np.flatnonzero(trees.match_selector(rule.head) & is_unattached)
        if not len(heads) or not steps:
            continue
        _apply_sequence_rule(
            heads[::-1].copy() if rule.backwards else heads,
            np.stack([trees.match_selector(words) for _, words in choices]),
            np.array([trees.intern_label(label) if label else -1 for label, _ in choices]),
            np.array(
                [
                    (len(step.choices), step.negated, step.min_count, step.max_count)
                    for step in steps
                ]
            ),
            len(rule.before),
            trees.sentences,
            is_unattached,
            trees.heads,
            trees.labels,
        )
        trees.invalidate_labels([label for label, _ in choices])


def _clear_unknown_parses(trees: DependencyForest) -> None:
    """Detach the words of sentences with mostly non-UD labels, ignoring roots and punctuation."""
    is_known = trees.match_labels(UD_LABELS)
    is_neutral = trees.match_labels(("", "root", "punct"))
    if (is_known | is_neutral).all():
        return
    votes = np.where(is_neutral, 0, np.where(is_known, 1, -1))
    is_cleared = (np.bincount(trees.sentences, votes[trees.labels]) < 0)[trees.sentences]
    trees.labels[is_cleared] = trees.intern_label("")
    trees.heads[is_cleared] = trees.rows[is_cleared]


@compile_kernel
def _apply_sequence_rule(
    candidates: Rows,
    choice_masks: Mask,
    choice_labels: Rows,
    steps: Rows,
    steps_before: int,
    sentences: Rows,
    is_unattached: Mask,
    heads: Rows,
    labels: Rows,
) -> None:
    """Match one rule outwards from each candidate head; update `heads` and `labels` in place.

    Each row of `steps` is (choice count, negated, minimum, maximum). Steps are possessive: they
    never backtrack.
    """
    pending_links = np.empty((2 * MAX_RULE_DISTANCE, 2), np.int64)
    for head in candidates:
        is_match, link_count, first_choice, last_position = is_unattached[head], 0, 0, head
        for step in range(len(steps)):
            if not is_match:
                break
            choice_count, negated = steps[step, 0], steps[step, 1]
            min_count, max_count = steps[step, 2], steps[step, 3]
            direction = -1 if step < steps_before else 1
            last_position = head if step == steps_before else last_position
            count, position = 0, last_position + direction
            while count < max_count:
                if not 0 <= position < len(is_unattached) or sentences[position] != sentences[head]:
                    count += negated  # a sentence boundary satisfies a negated step
                    break
                if abs(position - head) > MAX_RULE_DISTANCE:
                    break
                if is_unattached[position]:
                    choice = first_choice
                    while (
                        choice < first_choice + choice_count and not choice_masks[choice, position]
                    ):
                        choice += 1
                    if (choice < first_choice + choice_count) == negated:
                        break
                    if not negated and choice_labels[choice] >= 0:
                        pending_links[link_count, 0], pending_links[link_count, 1] = (
                            position,
                            choice_labels[choice],
                        )
                        link_count += 1
                    count, last_position = count + 1, position
                position += direction
            is_match = count >= min_count
            first_choice += choice_count
        for link_index in range(link_count if is_match else 0):
            row = pending_links[link_index, 0]
            is_unattached[row], heads[row], labels[row] = False, head, pending_links[link_index, 1]
