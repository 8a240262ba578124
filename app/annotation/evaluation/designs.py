"""An experiment's design: the grid of settings to compare against one gold standard."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from app.core.fields import ContextName, MeasureName
from app.core.results import DelimitedList, Natural, Text
from app.corpora.corpus_view import SubcorpusName
from app.gold.extraction import ExtractionSettings, VocabularyFilter
from app.gold.rankings import DEFAULT_COMPARED_MEASURES, RankingSpec, RankingStrategy

MAX_SETTINGS = 600

_NON_EMPTY: Any = Field(min_length=1, max_length=30)

PRESETS: dict[str, dict[str, Any]] = {
    "krenn": {
        "contexts": ["pp_verb_sentence"],
        "layers": ["form/form", "form/lemma"],
        "thresholds": [10, 5, 3],
        "measures": ["frequency", "mi", "dice", "relative_entropy", "log_likelihood"],
        "n_best": [500, 1000, 1500, 2000],
    },
    "bartsch_evert": {
        "contexts": ["dependency", "L3R3", "L5R5", "L10R10", "sentence"],
        "layers": ["lemma_pos"],
        "thresholds": [1],
        "measures": ["frequency", "mi", "mi2", "dice", "t_score", "log_likelihood"],
        "gold_vocabulary": True,
        "n_best": [1000, 10_000],
    },
}


class ExperimentDesign(VocabularyFilter):
    """A preset fills in the fields that are not given."""

    preset: Literal["krenn", "bartsch_evert"] | None = None
    corpora: Annotated[list[Text], DelimitedList] = Field([], max_length=30)
    subcorpora: list[SubcorpusName] = Field(
        [], max_length=30, description="Compare these parts of each corpus, and not the whole."
    )
    lists: list[Natural] = Field([], max_length=30, description="Saved lists, taken as they are.")
    contexts: Annotated[list[ContextName], DelimitedList, _NON_EMPTY] = Field(
        ["syntactic"], description="Contexts, and names of relations."
    )
    layers: Annotated[list[Text], DelimitedList, _NON_EMPTY] = Field(
        ["lemma_pos"], description="Layers, or `form/lemma` for the node's and the collocate's."
    )
    thresholds: Annotated[list[Natural], DelimitedList, _NON_EMPTY] = Field([1])
    measures: Annotated[list[MeasureName], DelimitedList, _NON_EMPTY] = Field(
        DEFAULT_COMPARED_MEASURES
    )
    strategies: Annotated[list[RankingStrategy], DelimitedList, _NON_EMPTY] = Field(["plain"])
    strategy_threshold: Natural = 10
    label: Text | None = Field(None, description="The class to find; by default any true one.")
    gold_vocabulary: bool = Field(
        False, description="Take the headwords and the possible collocates from the gold standard."
    )
    n_best: Annotated[list[Annotated[Natural, Field(ge=1)]], DelimitedList, _NON_EMPTY] = Field(
        [100, 500]
    )

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: Any) -> Any:
        if isinstance(values, dict) and isinstance(values.get("preset"), str):
            return PRESETS.get(values["preset"], {}) | {
                name: value for name, value in values.items() if value != ""
            }
        return values

    @model_validator(mode="after")
    def _validate_grid_size(self) -> Self:
        corpus_count = len(self.corpora) * max(len(self.subcorpora), 1)
        source_count = corpus_count * len(self.contexts) * len(self.layers) + len(self.lists)
        setting_count = source_count * len(self.thresholds) * len(self.ranking_specs)
        if not source_count:
            raise ValueError("it needs a corpus or a list")
        if setting_count > MAX_SETTINGS:
            raise ValueError(
                f"the grid has {setting_count:,} settings, and may have {MAX_SETTINGS}"
            )
        return self

    @classmethod
    def from_preset(cls, preset: str | None) -> ExperimentDesign:
        """Return an unvalidated design from `preset`, with no corpus, to initialise a form."""
        return cls.model_construct().model_copy(
            update=PRESETS.get(preset or "", {}) | {"preset": preset}
        )

    @property
    def ranking_specs(self) -> list[RankingSpec]:
        return [
            RankingSpec(measure, strategy, self.strategy_threshold)
            for measure in dict.fromkeys(self.measures)
            for strategy in dict.fromkeys(self.strategies)
        ]

    def build_extraction(
        self, context: str, layers: str, vocabulary: VocabularyFilter
    ) -> ExtractionSettings:
        """Return the extraction settings of one cell of the grid.

        `context` is a context or a relation's name. `layers` is a layer, or `node_layer/layer`.
        """
        is_relation = (
            context not in ("syntactic", "dependency", "sentence") and not context[1:2].isdigit()
        )
        node_layer, _, layer = layers.rpartition("/")
        fields = vocabulary.model_dump(include=set(VocabularyFilter.model_fields))
        return ExtractionSettings.from_optional(
            **fields | ({} if is_relation or context == "syntactic" else {"node_slot": None}),
            context="syntactic" if is_relation else context,
            relation=context if is_relation else None,
            layer=layer,
            node_layer=node_layer,
            min_frequency=min(self.thresholds),
        )
