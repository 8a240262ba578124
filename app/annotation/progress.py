"""Estimates how many true candidates remain in a list, so that a team knows when to stop."""

import numpy as np
import polars as pl
from pydantic import Field

from app.annotation.queues import QueueSettings, get_sampling_order, open_queue, read_leased_rows
from app.core.access import User
from app.core.app_context import AppContext
from app.core.results import ResultModel
from app.gold.judgement_log import load_judgement_log
from app.gold.matching import CandidateLabels, match_verdicts
from app.index.arrays import Array
from app.ranker.lists import LearnedList
from app.stats.learning.active import estimate_remaining

RECENT_JUDGEMENT_COUNT = 100


class CountEstimate(ResultModel):
    estimate: int
    low: int = Field(description="With `high`, a 95% interval.")
    high: int


class QueueProgress(ResultModel):
    """Progress in the whole list, for the class that the queue looks for."""

    judged: int
    found: int
    drawn: int = Field(description="Judged candidates that were drawn at random.")
    remaining: CountEstimate | None = Field(
        description="True and unjudged, by the draws. Null before any."
    )
    expected: int | None = Field(
        description="The same number by the model: the sum of the unjudged candidates' "
        "probabilities. Null unless the queue is learned and the model has seen both classes."
    )
    recent: int = Field(
        description=f"The latest that such a queue chose, {RECENT_JUDGEMENT_COUNT} at most."
    )
    recently_found: int


def get_queue_progress(app_context: AppContext, user: User, queue_id: int) -> QueueProgress:
    """Return the judged and true counts of the queue's list, and estimates of the rest."""
    queue, candidate_list = open_queue(app_context, user, queue_id)
    candidate_table, labels = (
        candidate_list.candidate_table,
        match_verdicts(
            candidate_list.candidate_table.pairs,
            load_judgement_log(app_context, candidate_list.gold),
        ),
    )
    random_order = get_sampling_order(candidate_table, QueueSettings())
    labelling = labels.to_labelling(
        candidate_table.headwords,
        queue.settings.label,
        [random_order],
        read_leased_rows(candidate_list),
    )
    first_judgements = _find_first_judgements(labels, labelling.rows)
    # A random draw from another list of the same gold standard is not a sample of this one.
    is_random_draw = first_judgements["draw"].eq_missing("random").to_numpy() & np.isin(
        labelling.rows, labelling.strata[-1].sampled
    )
    order = np.argsort(first_judgements["id"].fill_null(0).to_numpy(), stable=True)
    truth = labelling.truth[order]
    recent_labels = truth[
        first_judgements["draw"].eq_missing(queue.settings.kind).to_numpy()[order]
    ][-RECENT_JUDGEMENT_COUNT:]
    learned_list = LearnedList(
        candidate_list,
        [ranking_spec.measure for ranking_spec in queue.settings.ranking_specs],
        "never",
    )
    return QueueProgress(
        judged=len(truth),
        found=truth.sum(),
        drawn=is_random_draw.sum(),
        remaining=estimate_remaining(len(candidate_table), truth, is_random_draw[order]),
        expected=_predict_remaining_count(learned_list, labelling.rows),
        recent=len(recent_labels),
        recently_found=recent_labels.sum(),
    )


def _predict_remaining_count(learned_list: LearnedList, judged_rows: Array) -> int | None:
    """Return the unjudged rows' summed probability, or None until a model has both classes."""
    for model in learned_list.models.values():
        if model.scores and 0 < model.training.true < model.training.judged:
            return round(float(np.delete(model.scores.probabilities, judged_rows).sum()))
    return None


def _find_first_judgements(labels: CandidateLabels, rows: Array) -> pl.DataFrame:
    """Return the `id` and `draw` of each row's first judgement, null if a dictionary implies it."""
    first_judgements = labels.judgement_log.current_judgements.unique("pair", keep="first").select(
        "pair", "id", "draw"
    )
    verdict_rows = labels.verdicts.select("pair", row=pl.Series(labels.rows, dtype=pl.Int64))
    query_rows = pl.DataFrame({"row": pl.Series(rows, dtype=pl.Int64)})
    return query_rows.join(
        verdict_rows.join(first_judgements, "pair"), "row", "left", maintain_order="left"
    )
