"""A corpus's default settings."""

from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.fields import ContextName, LayerName, MeasureName
from app.core.results import Natural, RequestModel
from app.corpora.catalog import CorpusInfo, describe_corpus
from app.counting.measures import MEASURE_CATALOGUE
from app.db.corpora import Corpus
from app.index.corpus import LAYERS, parse_window_span
from app.runtime.errors import validate_choice


class NewDefaults(RequestModel):
    """An omitted field is reset to the built-in default."""

    context: ContextName | None = None
    layer: LayerName | None = None
    measure: MeasureName | None = None
    min_frequency: Natural | None = None


def set_defaults(
    app_context: AppContext,
    user: User,
    name: str,
    new_defaults: NewDefaults,
    *,
    merge: bool = False,
) -> CorpusInfo:
    """Store the default settings of corpus `name`. With `merge`, a None field keeps its value."""
    require_permission(user, "curate")
    info = describe_corpus(app_context, user, name)
    parse_window_span(new_defaults.context or "sentence")
    validate_choice("layer", new_defaults.layer or info.defaults.layer, LAYERS)
    validate_choice(
        "measure", new_defaults.measure or info.defaults.measure, list(MEASURE_CATALOGUE)
    )
    with app_context.database.write() as session:
        row = session.get_one(Corpus, info.id, with_for_update=True)
        row.defaults = (row.defaults if merge else {}) | new_defaults.model_dump(exclude_none=True)
    return describe_corpus(app_context, user, name)
