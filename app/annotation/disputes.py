"""Inter-annotator agreement in a gold standard, and its disputed pairs."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import polars as pl
from pydantic import Field

from app.annotation.pair_lines import LinesLocator
from app.core.access import User
from app.core.app_context import AppContext
from app.core.paging import PageQuery
from app.core.results import Limit, ResultModel, TabularResult
from app.gold.judgement_log import load_judgement_log
from app.gold.judgements import PairInfo
from app.gold.redaction import redact_judgements
from app.gold.standards import find_gold
from app.stats.agreement import compute_agreement


class AgreementQuery(PageQuery):
    binary: bool = Field(False, description="Merge the classes into true and false.")
    limit: Limit = Field(25, description="Of disputes; 0 gives all.")


class PairwiseAgreement(ResultModel):
    first: str
    second: str
    items: int
    raw: float
    cohen_kappa: float | None
    confusion: list[list[int]] = Field(description="The first annotator's classes are the rows.")


class AnnotatorLabel(ResultModel):
    annotator: str
    label: str
    reason: str | None
    note: str | None


class Dispute(PairInfo):
    opinions: list[AnnotatorLabel]
    lines: str | None


class AgreementReport(TabularResult):
    """Agreement on the pairs that at least two humans have judged, ignoring settlements."""

    gold: str
    classes: list[str]
    items: int
    raw: float | None
    fleiss_kappa: float | None
    krippendorff_alpha: float | None
    gwet_ac1: float | None
    confusion: list[list[int]]
    pairs: list[PairwiseAgreement]
    unsettled: int
    disputes: list[Dispute]

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        overall = self.model_dump(exclude={"classes", "confusion", "pairs", "disputes"})
        empty_row = dict.fromkeys([*overall, "first", "second", "cohen_kappa"])
        yield empty_row | overall
        for pair in self.pairs:
            yield empty_row | {"gold": self.gold} | pair.model_dump(exclude={"confusion"})


def measure_agreement(
    app_context: AppContext, user: User, gold_name: str, query: AgreementQuery
) -> AgreementReport:
    """Return a gold standard's agreement coefficients and one page of its unsettled disputes."""
    gold = find_gold(app_context, user, gold_name)
    judgement_log = load_judgement_log(app_context, gold)
    judgements = judgement_log.current_judgements.filter(
        pl.col("action") == "judge", pl.col("origin") != "model"
    )
    if not query.binary and len(gold.classes) > 2:
        judgements = judgements.filter(~pl.col("polarity_only"))
    judgements = judgements.filter(pl.col("pair").is_duplicated())
    classes = ["true", "false"] if query.binary else gold.class_names
    class_indices = {
        label_class.name: int(not label_class.positive) if query.binary else index
        for index, label_class in enumerate(gold.classes)
    }
    annotators = judgements.unique("judge").sort("annotator")
    statistics = compute_agreement(
        judgements["pair"].rank("dense").to_numpy(),
        judgements["judge"].cast(pl.Enum(annotators["judge"])).to_physical().to_numpy(),
        judgements["label"]
        .replace_strict(class_indices, return_dtype=pl.Int64)
        .cast(pl.Int64)
        .to_numpy(),
        len(classes),
    )
    is_undecided = pl.col("positive" if query.binary else "label").is_null()
    disputed = judgement_log.verdicts.filter(is_undecided, pl.col("action") == "judge").sort("id")
    page = disputed[query.page_slice]
    labelled_rows = (
        judgement_log.current_judgements.drop_nulls("label").join(page, "pair", "semi").to_dicts()
    )
    judgements_by_pair = defaultdict(list)
    for judgement in redact_judgements(app_context, user, labelled_rows):
        judgements_by_pair[judgement["pair"]].append(judgement)
    annotator_names, locator = annotators["annotator"], LinesLocator(app_context, user, gold)
    return AgreementReport(
        items=statistics.items,
        raw=statistics.raw,
        fleiss_kappa=statistics.fleiss_kappa,
        krippendorff_alpha=statistics.krippendorff_alpha,
        gwet_ac1=statistics.gwet_ac1,
        confusion=statistics.confusion.tolist(),
        pairs=[
            PairwiseAgreement(
                first=annotator_names[pair.first],
                second=annotator_names[pair.second],
                items=pair.items,
                raw=pair.raw,
                cohen_kappa=pair.cohen_kappa,
                confusion=pair.confusion.tolist(),
            )
            for pair in statistics.pairs
        ],
        gold=gold.name,
        classes=classes,
        unsettled=len(disputed),
        disputes=[
            Dispute(**row, opinions=pair_judgements, lines=locator.find_url(pair_judgements))
            for row in page.to_dicts()
            for pair_judgements in [judgements_by_pair[row["pair"]]]
        ],
    )
