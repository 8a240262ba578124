"""The options of the forms that create a list or an experiment."""

from dataclasses import dataclass

from app.core.access import User
from app.core.app_context import AppContext
from app.corpora.catalog import list_corpora
from app.corpora.revisions import load_revision_grammar
from app.gold.standards import list_gold


@dataclass(frozen=True)
class ListFormChoices:
    corpora: list[str]
    relations: list[str]
    standards: list[str]


def get_form_choices(app_context: AppContext, user: User) -> ListFormChoices:
    """Return the names of the corpora, relations and gold standards that `user` can select."""
    revisions = {
        corpus.name: corpus.revision
        for corpus in list_corpora(app_context, user).items
        if corpus.revision
    }
    relations = (
        name
        for revision_key in revisions.values()
        for name in load_revision_grammar(app_context, revision_key)
    )
    standards = [gold.name for gold in list_gold(app_context, user).items]
    return ListFormChoices(list(revisions), list(dict.fromkeys(relations)), standards)
