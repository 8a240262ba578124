"""Annotation schemes: the classes of a gold standard."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from app.core.results import LongText, RequestModel, Text

MAX_CLASSES = 9
"""Each class is selected with one of the keys 1 to 9."""

REJECTION_REASONS = ("free combination", "name", "parser error")


class LabelClass(RequestModel):
    name: Annotated[Text, Field(min_length=1, max_length=60)]
    positive: bool = Field(description="Whether it counts as a true collocation.")
    aid: LongText = Field("", description="How to recognise it, shown to annotators.")


def _validate_classes(classes: list[LabelClass]) -> list[LabelClass]:
    if len({label_class.name.casefold() for label_class in classes}) < len(classes):
        raise ValueError("two classes have the same name")
    if len({label_class.positive for label_class in classes}) < 2:
        raise ValueError("one class at least must count as true, and one as false")
    return classes


def _drop_unnamed_classes(value: Any) -> Any:
    """Remove the form rows whose `name` is empty."""
    if not isinstance(value, list):
        return value
    return [row for row in value if not isinstance(row, dict) or row.get("name") != ""]


LabelClasses = Annotated[
    list[LabelClass],
    Field(max_length=MAX_CLASSES),
    BeforeValidator(_drop_unnamed_classes),
    AfterValidator(_validate_classes),
]

SCHEMES = {
    "true_false": [
        LabelClass(
            name="true",
            positive=True,
            aid="A learner could not guess this wording, and a dictionary should record it.",
        ),
        LabelClass(
            name="false",
            positive=False,
            aid="The words combine freely, belong to a name, or were wrongly parsed.",
        ),
    ],
    "krenn": [
        LabelClass(
            name="support verb",
            positive=True,
            aid="Ask first: does the noun name the event or state, while the verb adds little but "
            "its start, its going on or its cause? One verb often says the same: "
            "in Betracht ziehen, take into consideration.",
        ),
        LabelClass(
            name="figurative",
            positive=True,
            aid="If not: is the whole meant as an image, with the noun not in its literal sense? "
            "Auf Eis legen, put on ice.",
        ),
        LabelClass(
            name="other collocation",
            positive=True,
            aid="If not: is this the usual wording, so that a synonym would sound odd?",
        ),
        LabelClass(name="not a collocation", positive=False, aid="None of these."),
    ],
}


def get_catch_all_class(classes: Sequence[LabelClass], positive: bool) -> str:
    """Return the name of the last class with polarity `positive`, which a plain yes or no means."""
    return [label_class.name for label_class in classes if label_class.positive == positive][-1]
