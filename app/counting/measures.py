"""The catalogue of association measures, and explanations of their scores."""

from collections.abc import Iterable
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from app.core.results import RequestModel, ResultModel, Text
from app.runtime.errors import InvalidInputError, validate_choice
from app.stats.measures import ALPHA, MEASURES, compute_scores
from app.stats.signatures import Signatures

Count = Annotated[int, Field(ge=0, lt=2**50)]
LearnedName = Annotated[
    Text,
    AfterValidator(
        lambda name: name if is_learned(name) else validate_choice("measure", name, ["learned"])
    ),
    Field(description="learned, or learned:CLASS."),
]

_DICE_FORMULAS = {"dice": "{}", "log_dice": "14 + log₂({})"}


class MeasureInfo(ResultModel):
    name: str
    label: str
    summary: str
    formula: str


class MeasureList(ResultModel):
    total: int
    items: list[MeasureInfo]


class SignatureRequest(RequestModel):
    f: Count
    f1: Count
    f2: Count
    n: Count
    node_frequency: Count | None = None
    candidates: Count = Field(1, description="For Bonferroni's correction.")


class ScoreExplanation(ResultModel):
    measure: MeasureInfo
    score: float
    observed: list[list[int]] = Field(description="Rows: node, not node. Columns: collocate, not.")
    expected: list[list[float]]
    row_totals: list[int]
    column_totals: list[int]
    scores: dict[str, float]
    calculation: str | None = Field(
        description="The figures that the score uses and that the table does not hold."
    )


class TrainingInfo(ResultModel):
    """The training data behind a result's `learned` scores."""

    gold: str | None = Field(description="Null if the corpus has no judgements.")
    gold_version: int | None = Field(description="Null also until the first model is ready.")
    classes: list[str] = Field(description="Each has a ranking of its own: `learned:CLASS`.")
    judged: int = Field(description="Judged candidates that the model was trained on.")
    true: int
    measure: str = Field(description="Gives the order until there are true and false ones.")
    current: bool = Field(True, description="False while newer judgements are being learned.")


class _MeasureCatalogue(dict[str, MeasureInfo]):
    """`learned:CLASS` is a measure too, for any class, but is not listed."""

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or bool(parse_learned_class(str(name)))

    def __missing__(self, name: str) -> MeasureInfo:
        label = f"Learned: {parse_learned_class(validate_choice('measure', name, self))}"
        return self["learned"].model_copy(update={"name": name, "label": label})


MEASURE_CATALOGUE = _MeasureCatalogue(
    {name: MeasureInfo.model_validate(measure) for name, measure in MEASURES.items()},
    learned=MeasureInfo(
        name="learned",
        label="Learned",
        summary="Favours pairs like those that the team has accepted.",
        formula="The probability that a pair is true, by a model of the judgements on other pairs",
    ),
)


def is_learned(measure: str) -> bool:
    return measure == "learned" or bool(parse_learned_class(measure))


def parse_learned_class(measure: str) -> str | None:
    """Return CLASS if `measure` is `learned:CLASS`, and otherwise None."""
    name, _, label = measure.partition(":")
    return label if name == "learned" and label else None


def list_measure_options(
    selected: Iterable[str], training: TrainingInfo | None = None
) -> list[MeasureInfo]:
    """Return a menu's measures: the catalogue, the classes in `training`, and any `selected`."""
    classes = training.classes if training and len(training.classes) > 1 else []
    names = [
        *MEASURE_CATALOGUE,
        *(f"learned:{label}" for label in classes),
        *filter(is_learned, selected),
    ]
    return [MEASURE_CATALOGUE[name] for name in dict.fromkeys(names)]


def list_measures() -> MeasureList:
    return MeasureList(total=len(MEASURE_CATALOGUE), items=list(MEASURE_CATALOGUE.values()))


def explain_score(measure: str, signature: SignatureRequest) -> ScoreExplanation:
    """Return the score of `signature` under `measure`, with its observed and expected tables.

    Raises `InvalidInputError` for a learned measure or inconsistent counts.
    """
    if is_learned(measure):
        raise InvalidInputError(
            "A signature has no learned score. Ask a corpus for the pair's evidence."
        )
    f, f1, f2, n = signature.f, signature.f1, signature.f2, signature.n
    observed = [[f, f1 - f], [f2 - f, n - f1 - f2 + f]]
    if np.min(observed) < 0:
        raise InvalidInputError(
            "This is no signature: f cannot exceed f1 or f2, nor f1 + f2 − f exceed n."
        )
    node_frequency = (
        None if signature.node_frequency is None else np.array([signature.node_frequency])
    )
    table = Signatures(
        f=np.array([f]),
        f1=np.array([f1]),
        f2=np.array([f2]),
        n=np.array([n]),
        node_frequency=node_frequency,
        tests=signature.candidates,
    )
    return ScoreExplanation(
        score=compute_scores(measure, table)[0],
        measure=_adapt_formula(MEASURE_CATALOGUE[measure], signature),
        calculation=_describe_calculation(measure, signature),
        observed=observed,
        expected=[[table.e11[0], table.e12[0]], [table.e21[0], table.e22[0]]],
        row_totals=[f1, n - f1],
        column_totals=[f2, n - f2],
        scores={name: compute_scores(name, table)[0] for name in MEASURES},
    )


def _adapt_formula(measure: MeasureInfo, signature: SignatureRequest) -> MeasureInfo:
    """Return `measure` with the Dice or logDice formula variant that applies to `signature`."""
    if measure.name not in _DICE_FORMULAS:
        return measure
    dice = "2 · O₁₁ / (R₁ + C₁)"
    if signature.node_frequency is not None:
        dice = "2 · min(O₁₁, F) / (F + C₁)"
    return measure.model_copy(update={"formula": _DICE_FORMULAS[measure.name].format(dice)})


def _describe_calculation(measure: str, signature: SignatureRequest) -> str | None:
    if measure == "conservative_log_ratio":
        tests = max(signature.candidates, 1)
        return (
            f"The number of candidates, before any filter, is {tests:,}, "
            f"so α = {ALPHA} / {tests:,} = {ALPHA / tests:.3g}."
        )
    if measure in _DICE_FORMULAS and (node_frequency := signature.node_frequency) is not None:
        dice = f"2 · {min(signature.f, node_frequency):,} / ({node_frequency:,} + {signature.f2:,})"
        return (
            f"F is the node's frequency, {node_frequency:,}: "
            f"{_DICE_FORMULAS[measure].format(dice)}."
        )
    return None
