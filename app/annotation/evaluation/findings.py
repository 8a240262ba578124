"""The result models of an experiment."""

from collections.abc import Iterable
from typing import Any

from pydantic import Field

from app.annotation.evaluation.list_evaluation import CurveValues
from app.core.results import ResultModel


class CandidateSource(ResultModel):
    """One list of candidates: a cell of the grid, without the measure."""

    corpus: str | None = None
    revision: str | None = None
    subcorpus: str | None = None
    list: str | None = None
    context: str | None = None
    layer: str | None = None
    threshold: int

    @property
    def name(self) -> str:
        parts = (self.list or self.corpus, self.subcorpus, self.context, self.layer)
        return ", ".join([*filter(None, parts), f"f ≥ {self.threshold}"])


class SourceCoverage(ResultModel):
    source: CandidateSource
    candidates: int
    judged: int = Field(description="Only these are ranked.")
    true: int
    found: int = Field(description="The gold standard's true pairs among the candidates.")
    coverage: float
    baseline: float | None


class RankingOutcome(ResultModel):
    source: int = Field(description="Its index in `coverage`.")
    measure: str
    strategy: str
    label: str
    colour: int
    average_precision: float = Field(description="A true pair that the list lacks counts as 0.")
    reachable_average_precision: float | None = Field(description="Within the list.")
    mean_average_precision: float | None = Field(description="Per headword, within the list.")
    precision: CurveValues
    recall: CurveValues = Field(
        description="Of the whole gold standard. Over coverage: of the list's."
    )


class NBestRow(ResultModel):
    """A row of Krenn's table."""

    source: int
    n: int
    true: dict[str, int] = Field(description="True positives by ranking.")
    chi_squared: float | None = Field(description="Over all the rankings.")
    p: float | None
    best: list[str] = Field(description="The two best whose n-best lists differ.")
    best_chi_squared: float | None = Field(description="The two best, with Yates' correction.")
    best_p: float | None
    paired_p: float | None = Field(description="The two best, on the candidates that differ.")


class WinnerMargin(ResultModel):
    """The winner's lead in average precision over another outcome, with its 95% interval."""

    over: int
    low: float
    high: float
    p: float
    headwords: int


class ExperimentFindings(ResultModel):
    gold_version: int
    targets: int = Field(description="The gold standard's true pairs that the design looks for.")
    summary: str
    coverage: list[SourceCoverage]
    outcomes: list[RankingOutcome] = Field(description="Best first.")
    leads: list[WinnerMargin] = Field(
        description="Over the runner-up, and over the best other list."
    )
    n_best: list[NBestRow]

    def format_outcome_name(self, outcome: RankingOutcome) -> str:
        """Return `outcome`'s label with its source, such as `MI in news, L5R5, lemma, f ≥ 3`."""
        return f"{outcome.label} in {self.coverage[outcome.source].source.name}"

    def iter_table_rows(self, table_name: str) -> Iterable[dict[str, Any]]:
        """Yield the spreadsheet rows of `table_name`: outcomes, coverage, n_best or curves."""
        sources = [coverage.source.model_dump() for coverage in self.coverage]
        if table_name == "coverage":
            for source, coverage in zip(sources, self.coverage, strict=True):
                yield source | coverage.model_dump(exclude={"source"})
        elif table_name == "n_best":
            for row in self.n_best:
                tests = row.model_dump(exclude={"source", "n", "true"}) | {
                    "best": " and ".join(row.best)
                }
                yield sources[row.source] | {"n": row.n} | row.true | tests
        else:
            for outcome in self.outcomes:
                ranking_columns = sources[outcome.source] | {"ranking": outcome.label}
                if table_name == "outcomes":
                    yield ranking_columns | {
                        field_name: value
                        for field_name, value in outcome
                        if field_name.endswith("average_precision")
                    }
                else:
                    for precision, recall in zip(outcome.precision, outcome.recall, strict=True):
                        yield ranking_columns | {"precision": precision, "recall": recall}
