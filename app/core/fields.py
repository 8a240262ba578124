"""Validated types of the request fields that several features share."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from app.core.results import Text
from app.nlp.pos import POS_NAMES
from app.runtime.errors import validate_choice

PARTS_OF_SPEECH = tuple(POS_NAMES)
POS_DISPLAY_NAMES = {pos: names.display for pos, names in POS_NAMES.items()}

Slot = Literal["head", "dependent"]
PartOfSpeech = Annotated[
    Text,
    AfterValidator(lambda pos: validate_choice("part of speech", pos.upper(), PARTS_OF_SPEECH)),
    Field(description="A Universal part of speech, such as NOUN."),
]
ContextName = Annotated[
    Text,
    AfterValidator(lambda name: name.upper() if name[1:2].isdigit() else name),
    Field(description="syntactic, dependency, sentence, or a window such as L5R5."),
]
LayerName = Annotated[Text, Field(description="lemma_pos, lemma or form.")]
MeasureName = Annotated[
    Text, Field(description="One of the names at /api/v1/measures, or learned:CLASS.")
]
CommaSeparated = BeforeValidator(
    lambda items: (
        [part for item in items for part in item.split(",") if part.strip()]
        if isinstance(items, list) and all(isinstance(item, str) for item in items)
        else items
    )
)
