"""Ranks each list of an experiment by each measure, and tests which ranking is best."""

from dataclasses import dataclass, field

import numpy as np

from app.annotation.evaluation.designs import ExperimentDesign
from app.annotation.evaluation.findings import (
    CandidateSource,
    ExperimentFindings,
    NBestRow,
    RankingOutcome,
    SourceCoverage,
    WinnerMargin,
)
from app.annotation.evaluation.list_evaluation import to_curve_values
from app.annotation.evaluation.targets import TargetPairs
from app.core.number_formats import format_figure, format_percent
from app.counting.measures import is_learned, parse_learned_class
from app.gold.judgement_log import JudgementLog
from app.gold.matching import CandidateLabels, match_verdicts
from app.gold.rankings import CandidateTable
from app.index.arrays import Array
from app.ranker.training import RankingDataset, compute_cross_validated_scores
from app.runtime.errors import InvalidInputError
from app.stats import significance
from app.stats.curves import evaluate_ranking
from app.stats.labelling import build_labelling
from app.stats.ranking import Ranking

SIGNIFICANCE_LEVEL = 0.05


@dataclass
class RankingComparison:
    """Accumulates an experiment's results by list, retaining only the rankings to be tested."""

    design: ExperimentDesign
    judgement_log: JudgementLog
    targets: TargetPairs
    coverage: list[SourceCoverage] = field(default_factory=list)
    outcomes: list[RankingOutcome] = field(default_factory=list)
    n_best: list[NBestRow] = field(default_factory=list)
    top_rankings: list[tuple[RankingOutcome, significance.LabelledRanking]] = field(
        default_factory=list
    )

    def add_list(self, dataset: RankingDataset, **origin: str | None) -> None:
        """Record the coverage and outcomes of `dataset`'s judged candidates at each threshold.

        `origin` holds the fields of `CandidateSource` other than the threshold.
        """
        full_table = dataset.candidate_table
        assert full_table is not None
        labels = match_verdicts(full_table.pairs, self.judgement_log)
        rows, truth, _ = labels.get_binary_labels(self.design.label)
        targets = self.targets.get_candidate_targets(labels)
        # Headword indices are the same in every list. Headwords without a target share the last.
        target_nodes, row_nodes = (
            np.unique(self.targets.nodes),
            full_table.pairs.node_hashes[-1][rows],
        )
        headwords = np.where(
            np.isin(row_nodes, target_nodes),
            np.searchsorted(target_nodes, row_nodes),
            len(target_nodes),
        )
        is_target = targets[rows] >= 0
        headwords[is_target] = np.searchsorted(
            target_nodes, self.targets.nodes[targets[rows][is_target]]
        )
        for threshold in dict.fromkeys(self.design.thresholds):
            reaches_threshold = full_table.signatures.f >= threshold
            is_retained = reaches_threshold[rows]
            retained_targets = targets[rows[is_retained]]
            target_count = len(np.unique(retained_targets[retained_targets >= 0]))
            self.coverage.append(
                SourceCoverage(
                    source=CandidateSource(**origin, threshold=threshold),
                    candidates=reaches_threshold.sum(),
                    judged=is_retained.sum(),
                    true=truth[is_retained].sum(),
                    found=target_count,
                    coverage=target_count / len(self.targets),
                    baseline=truth[is_retained].mean() if is_retained.any() else None,
                )
            )
            if target_count:
                candidate_table = self._add_learned_scores(
                    full_table.take_rows(rows[is_retained]), dataset, labels, rows[is_retained]
                )
                self._evaluate_rankings(
                    candidate_table, truth[is_retained], retained_targets, headwords[is_retained]
                )

    def _add_learned_scores(
        self,
        candidate_table: CandidateTable,
        dataset: RankingDataset,
        labels: CandidateLabels,
        rows: Array,
    ) -> CandidateTable:
        """Return `candidate_table` with the design's learned measures, cross-validated."""
        learned_scores, measures = {}, dict.fromkeys(filter(is_learned, self.design.measures))
        if not measures:
            return candidate_table
        grouped_features = dataset.build_row_features(rows)
        for name in measures:
            judged_rows, truth, _ = labels.get_binary_labels(
                parse_learned_class(name) or self.design.label
            )
            truth = np.isin(rows, judged_rows[truth])
            learned_scores[name] = compute_cross_validated_scores(
                candidate_table, grouped_features, truth, dataset.base_measure
            )
        return candidate_table.with_learned_scores(learned_scores)

    def _evaluate_rankings(
        self, candidate_table: CandidateTable, truth: Array, targets: Array, headwords: Array
    ) -> None:
        """Rank the candidates in each order of the design; record outcomes and n-best rows."""
        source_index, rows = len(self.coverage) - 1, np.arange(len(candidate_table))
        labelling = build_labelling(candidate_table.headwords, rows, truth)
        target_labelling = build_labelling(headwords, rows, targets >= 0)
        sizes = sorted({n for n in self.design.n_best if n < len(candidate_table)})
        n_best_lists: dict[int, dict[str, significance.NBestList]] = {n: {} for n in sizes}
        for ranking_spec in self.design.ranking_specs:
            ranking = candidate_table.compute_ranking(ranking_spec)
            list_evaluation = evaluate_ranking(ranking, labelling, n=np.array([1]))
            deduplicated_ranking = _deduplicate_targets(ranking, targets)
            gold_evaluation = evaluate_ranking(
                deduplicated_ranking, target_labelling, len(self.targets)
            )
            assert gold_evaluation.curve.gold_recall is not None
            outcome = RankingOutcome(
                measure=ranking_spec.measure,
                strategy=ranking_spec.strategy,
                source=source_index,
                label=ranking_spec.label,
                colour=ranking_spec.colour,
                average_precision=gold_evaluation.gold_average_precision,
                reachable_average_precision=list_evaluation.average_precision,
                mean_average_precision=list_evaluation.mean_average_precision,
                precision=to_curve_values(gold_evaluation.curve.precision.value),
                recall=to_curve_values(gold_evaluation.curve.gold_recall),
            )
            self.outcomes.append(outcome)
            self._update_top_rankings(outcome, (deduplicated_ranking, target_labelling))
            for n in sizes:
                n_best_lists[n][ranking_spec.label] = significance.build_n_best_list(
                    ranking, labelling, n
                )
        self.n_best += [
            _compare_n_best_lists(source_index, n, lists) for n, lists in n_best_lists.items()
        ]

    def _update_top_rankings(
        self, outcome: RankingOutcome, labelled_ranking: significance.LabelledRanking
    ) -> None:
        """Retain the two best distinct rankings, and the best outside the winner's list."""
        if any(
            (entry.source, entry.precision) == (outcome.source, outcome.precision)
            for entry, _ in self.top_rankings
        ):
            return
        ranked = sorted(
            [*self.top_rankings, (outcome, labelled_ranking)],
            key=lambda entry: -entry[0].average_precision,
        )
        other_source_entries = [
            entry for entry in ranked[2:] if entry[0].source != ranked[0][0].source
        ]
        is_needed = len({entry[0].source for entry in ranked[:2]}) == 1
        self.top_rankings = ranked[:2] + (other_source_entries[:1] if is_needed else [])

    def build_findings(self) -> ExperimentFindings:
        """Return all outcomes, best first, with significance tests of the winner and a summary.

        Raises `InvalidInputError` if no list contains a target.
        """
        if not self.outcomes:
            raise InvalidInputError(
                "None of the gold standard's true pairs is among the candidates."
            )
        outcomes = sorted(self.outcomes, key=lambda outcome: -outcome.average_precision)
        targets_per_headword = np.unique(self.targets.nodes, return_counts=True)[1]
        (_, winner), *rivals = self.top_rankings
        differences = [
            WinnerMargin(
                low=difference.low,
                high=difference.high,
                p=difference.p,
                headwords=difference.headwords,
                over=outcomes.index(outcome),
            )
            for outcome, rival in rivals
            if (
                difference := significance.run_average_precision_test(
                    winner, rival, targets_per_headword
                )
            )
        ]
        findings = ExperimentFindings(
            gold_version=self.judgement_log.gold.version,
            targets=len(self.targets),
            summary="",
            coverage=self.coverage,
            outcomes=outcomes,
            leads=differences,
            n_best=self.n_best,
        )
        findings.summary = _summarize_findings(findings, bool(rivals))
        return findings


def _deduplicate_targets(ranking: Ranking, targets: Array) -> Ranking:
    """Return `ranking` with only the best candidate of each target, e.g. among a verb's forms."""
    hits = ranking.order[targets[ranking.order] >= 0]
    best_rows = hits[np.unique(targets[hits], return_index=True)[1]]
    if len(best_rows) == len(hits):
        return ranking
    is_retained = targets < 0
    is_retained[best_rows] = True
    return ranking.restrict_rows(is_retained)


def _compare_n_best_lists(
    source_index: int, n: int, lists: dict[str, significance.NBestList]
) -> NBestRow:
    """Return each n-best list's true count, with tests of all `lists` and of the two best."""
    best_name, *other_names = sorted(lists, key=lambda name: -lists[name].true)
    # Some measures rank alike by definition, and comparing a list with itself says nothing.
    names = [
        best_name,
        *(name for name in other_names if len(lists[name].subtract_list(lists[best_name]).hashes)),
    ][:2]
    k_sample_result = significance.run_k_sample_test(list(lists.values()))
    two_list_result = paired_result = None
    if len(names) == 2:
        best, runner_up = lists[names[0]], lists[names[1]]
        two_list_result = significance.run_two_list_test(best, runner_up)
        paired_result = significance.run_difference_test(best, runner_up)
    return NBestRow(
        source=source_index,
        n=n,
        true={name: n_best_list.true for name, n_best_list in lists.items()},
        chi_squared=k_sample_result and k_sample_result.statistic,
        p=k_sample_result and k_sample_result.p,
        best=names,
        best_chi_squared=two_list_result and two_list_result.statistic,
        best_p=two_list_result and two_list_result.p,
        paired_p=paired_result and paired_result.p,
    )


def _summarize_findings(findings: ExperimentFindings, has_rival: bool) -> str:
    winner = findings.outcomes[0]
    sentences = [
        f"{findings.format_outcome_name(winner)} wins, with an average precision of "
        f"{format_figure(winner.average_precision)} against the {findings.targets:,} true pairs."
    ]
    for difference in findings.leads:
        rival = findings.outcomes[difference.over]
        name = rival.label if rival.source == winner.source else findings.format_outcome_name(rival)
        if rival.average_precision == winner.average_precision:
            sentences.append(f"It ties with {name}.")
            continue
        conclusion = "is significant" if difference.p < SIGNIFICANCE_LEVEL else "could be chance"
        p = "p < 0.001" if difference.p < 0.001 else f"p = {difference.p:.3f}"
        rival_precision = format_figure(rival.average_precision)
        sentences.append(f"Its lead over {name} ({rival_precision}) {conclusion}: {p}.")
    if has_rival and not findings.leads:
        sentences.append(
            "Too few headwords have a true pair to say whether the lead is significant."
        )
    judged_fractions = [
        coverage.judged / coverage.candidates for coverage in findings.coverage if coverage.judged
    ]
    if min(judged_fractions) < 1:
        sentences.append(
            "Unjudged candidates were left out, so the figures hold for the judged ones only, "
            "and depend on how those were drawn."
        )
    if min(judged_fractions) < max(judged_fractions) / 2:
        sentences.append(
            f"Between {format_percent(min(judged_fractions))} and "
            f"{format_percent(max(judged_fractions))} "
            "of each list is judged. That "
            "flatters the less judged lists, so trust the comparison of measures within one list "
            "more than that of the lists."
        )
    return " ".join(sentences)
