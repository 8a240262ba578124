"""Accepts and rejects pairs directly in sketches and lists, outside any queue."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import polars as pl
import sqlalchemy as sa
from pydantic import Field

from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.results import LongText, RequestModel, Text
from app.corpora.catalog import CorpusInfo, describe_corpus
from app.corpora.revisions import read_corrections
from app.counting.candidate_frames import build_candidate_frame
from app.counting.node_counts import NodeCounts
from app.counting.pairs import PAIR_SCHEMA, LemmaCorrections, PairRequest, hash_words
from app.db.corpora import Corpus
from app.db.judging import GoldStandard, WorkingGold
from app.gold.judgement_log import load_judgement_log
from app.gold.judgements import JudgementInfo, record_judgement
from app.gold.matching import CandidateLabels, PairIndex, match_verdicts
from app.gold.schemes import REJECTION_REASONS, get_catch_all_class
from app.gold.standards import GoldInfo, NewGold, find_gold, find_unused_gold_name, insert_gold
from app.index.arrays import Array
from app.runtime.errors import ConflictError

_SELECT_WORKING_GOLD = (
    sa.select(GoldStandard.__table__)
    .join(WorkingGold, WorkingGold.gold_id == GoldStandard.id)
    .where(WorkingGold.corpus_id == sa.bindparam("corpus"))
)
_VERDICT_NAMES = {True: "accepted", False: "rejected"}
_MAX_UNFILTERED_LOG_ROWS = 30_000
"""A shorter log's verdicts are computed in full after each judgement, and reused for every word."""


class InlineJudgement(PairRequest):
    accepted: bool | None = Field(None, description="Null withdraws your judgement of the pair.")
    reason: Text | None = Field(None, description=f"Such as: {', '.join(REJECTION_REASONS)}.")
    note: LongText | None = None


class InlineJudgementResult(JudgementInfo):
    """The recorded judgement, and the team's verdict that results from it."""

    verdict: Literal["accepted", "rejected"] | None
    verdict_label: str | None
    message: str | None = Field(description="Why `verdict` differs from the request, if it does.")


class WorkingGoldRequest(RequestModel):
    gold: Text


def judge_corpus_pair(
    app_context: AppContext, user: User, corpus_name: str, request: InlineJudgement
) -> InlineJudgementResult:
    """Accept or reject a pair in the corpus's working gold standard.

    Its `draw` is `picked`, so it never counts as part of a sample.
    """
    require_permission(user, "judge")
    corpus = describe_corpus(app_context, user, corpus_name)
    gold = ensure_working_gold(app_context, user, corpus)
    frame = pl.DataFrame([request.model_dump(include=set(PAIR_SCHEMA))], PAIR_SCHEMA)
    return record_inline_judgement(
        app_context,
        user,
        gold,
        request,
        corpus.name,
        frame,
        read_corrections(app_context, corpus.id),
    )


def record_inline_judgement(
    app_context: AppContext,
    user: User,
    gold: GoldInfo,
    request: InlineJudgement,
    corpus_name: str | None,
    candidate: pl.DataFrame,
    corrections: LemmaCorrections,
    *,
    closed_world: bool = False,
) -> InlineJudgementResult:
    """Record `request` in `gold`, and return it with the pair's resulting verdict.

    `candidate` is the pair's single row, as its sketch or list has it. With `closed_world`, a pair
    that a dictionary omits is reported as rejected, as in a list.
    """
    require_permission(user, "judge")
    pairs = PairIndex(candidate, corrections)
    words = candidate.select(pl.col("^(node|collocate)(_lemma)?$")).row(0)
    spellings = _add_uncorrected_lemmas(words, corrections)

    def match_candidate() -> CandidateLabels:
        current_gold = find_gold(app_context, user, gold.id)
        return match_verdicts(
            pairs, load_judgement_log(app_context, current_gold).filter_by_words(*spellings)
        )

    columns = request.model_dump(include={*PAIR_SCHEMA, "reason", "note"})
    if request.accepted is None:
        columns["action"] = "withdraw"
    else:
        columns |= _choose_class(match_candidate(), user, positive=request.accepted)
    with app_context.database.write() as session:
        judgement = record_judgement(
            session, user, gold, **columns, draw="picked", corpus=corpus_name
        )
    labels = match_candidate()
    label, positive, _ = labels.get_verdict_frame(np.array([0])).row(0)
    if not (closed_world or len(labels.rows)):
        positive = None
    return InlineJudgementResult(
        **dict(judgement),
        verdict=_VERDICT_NAMES.get(positive),
        verdict_label=label,
        message=None if positive == request.accepted else _explain_verdict(labels),
    )


def _choose_class(labels: CandidateLabels, user: User, *, positive: bool) -> dict[str, Any]:
    """Return the `label` and `polarity_only` columns for accepting or rejecting a pair.

    The label is the pair's current class of this polarity, or else the one that `user` last gave
    it, or else the catch-all class.
    """
    judgement_log, classes = labels.judgement_log, labels.judgement_log.gold.classes
    has_polarity = pl.col("label").is_in(
        [label_class.name for label_class in classes if label_class.positive == positive]
    )
    identity = labels.pairs.keys.compute_identities(judgement_log.gold.directed)[0]
    user_judgements = judgement_log.history.filter(
        has_polarity, pair=identity, annotator=user.name, polarity_only=False
    )
    current = judgement_log.current_judgements.filter(has_polarity).join(
        labels.verdicts, "pair", "semi"
    )
    previous_labels = [
        *user_judgements["label"],
        *current["label"],
        *labels.verdicts.filter(has_polarity)["label"],
    ]
    label = previous_labels[-1] if previous_labels else get_catch_all_class(classes, positive)
    return {"label": label, "polarity_only": label not in user_judgements["label"]}


def _explain_verdict(labels: CandidateLabels) -> str:
    if labels.verdicts.is_empty() or labels.verdicts["action"][0] == "skip":
        return "The pair stays rejected: the gold standard's dictionary does not list it."
    verdict = labels.verdicts.row(0, named=True)
    rows = labels.judgement_log.current_judgements.filter(pair=verdict["pair"]).drop_nulls("label")
    is_settled = verdict["action"] == "settle"
    rows = rows.filter(action=verdict["action"])
    opinions = "; ".join(
        f"{annotator}: {label}" for annotator, label in rows["annotator", "label"].rows()
    )
    if verdict["positive"] is None:
        return f"Saved. The pair is disputed ({opinions}) until it is settled under Agreement."
    cause = "it has been settled" if is_settled else "other judgements apply"
    return f"Saved. The pair is still {_VERDICT_NAMES[verdict['positive']]}: {cause} ({opinions})."


def _add_uncorrected_lemmas(words: Sequence[str], corrections: LemmaCorrections) -> list[str]:
    """Return `words`, and the lemmas that are corrected to one of them."""
    return [*words, *(lemma for (lemma, _), target in corrections.items() if target in words)]


def find_working_gold(app_context: AppContext, user: User, corpus: CorpusInfo) -> GoldInfo | None:
    """Return the corpus's working gold standard, or None if it has none that `user` can see."""
    with app_context.database.engine.connect() as connection:
        standards = map(
            GoldInfo.model_validate, connection.execute(_SELECT_WORKING_GOLD, {"corpus": corpus.id})
        )
        return next((gold for gold in standards if gold.is_visible_to(user)), None)


def ensure_working_gold(app_context: AppContext, user: User, corpus: CorpusInfo) -> GoldInfo:
    """Return the corpus's working gold standard, creating it if there is none.

    Raises `ConflictError` if it exists and is not visible to `user`.
    """
    if gold := find_working_gold(app_context, user, corpus):
        return gold
    with app_context.database.write() as session:
        session.get_one(Corpus, corpus.id, with_for_update=True)
        if session.get(WorkingGold, corpus.id) is None:
            created_gold = insert_gold(
                session, NewGold(name=find_unused_gold_name(session, corpus.name)), corpus.id
            )
            session.add(WorkingGold(corpus_id=corpus.id, gold_id=created_gold.id))
    if gold := find_working_gold(app_context, user, corpus):
        return gold
    raise ConflictError(
        f"Judgements in {corpus.name!r} go to a gold standard that is closed to you."
    )


def set_working_gold(
    app_context: AppContext, user: User, corpus_name: str, request: WorkingGoldRequest
) -> GoldInfo:
    require_permission(user, "curate")
    corpus, gold = (
        describe_corpus(app_context, user, corpus_name),
        find_gold(app_context, user, request.gold),
    )
    with app_context.database.write() as session:
        session.merge(WorkingGold(corpus_id=corpus.id, gold_id=gold.id))
    return gold


def get_verdict_signs(node_counts: NodeCounts) -> Array:
    """Return each candidate's verdict in the working gold standard: 1 true, -1 false, else 0."""
    corpus, candidates = node_counts.corpus, node_counts.candidates
    signs = np.zeros(len(candidates), np.int8)
    gold = find_working_gold(corpus.app_context, corpus.user, corpus.info)
    if gold is None:
        return signs
    corrections = read_corrections(corpus.app_context, corpus.info.id)
    words = _add_uncorrected_lemmas([node_counts.word], corrections)
    judgement_log = load_judgement_log(corpus.app_context, gold)
    judgement_log = (
        judgement_log
        if len(judgement_log.history) < _MAX_UNFILTERED_LOG_ROWS
        else judgement_log.filter_by_words(*words)
    )
    keys, word_hashes = judgement_log.keys, hash_words(pl.Series(words))
    verdict_indices = np.flatnonzero(
        np.isin(keys.node, word_hashes) | np.isin(keys.collocate, word_hashes)
    )
    if not len(verdict_indices):
        return signs
    partners = {
        word
        for role in ("node", "collocate")
        for word in judgement_log.verdicts[role][verdict_indices]
    }
    partners |= {
        corrected_lemma for (lemma, _), corrected_lemma in corrections.items() if lemma in partners
    }
    is_judged_term = np.zeros(len(node_counts.layer), bool)
    is_judged_term[
        [term for word in partners for term in node_counts.layer.find_folded(word).tolist()]
    ] = True
    if len(rows := np.flatnonzero(is_judged_term[candidates.collocates])):
        pairs = build_candidate_frame(
            node_counts.layer, node_counts.context.labels, candidates.take_rows(rows)
        )
        pairs = pairs.with_columns(
            node=pl.lit(node_counts.word), node_pos=pl.lit(node_counts.pos, pl.String)
        )
        labels = match_verdicts(PairIndex(pairs, corrections), judgement_log, verdict_indices)
        signs[rows[labels.rows]] = judgement_log.label_arrays[1][labels.verdict_indices]
    return signs
