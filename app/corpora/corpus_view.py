"""Opens the corpus revision and subcorpus that a query reads."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import Field

from app.core.access import User
from app.core.app_context import AppContext
from app.core.fields import PartOfSpeech
from app.core.results import LongText, QueryModel, ResultModel, Text
from app.core.urls import build_api_url
from app.corpora.catalog import CorpusInfo, describe_corpus
from app.corpora.documents import load_metadata
from app.corpora.revisions import load_relation_links, load_revision_grammar, load_revision_index
from app.db.subcorpora import Subcorpus
from app.index.candidates import CooccurrenceContext
from app.index.corpus import CorpusIndex
from app.index.metadata import DocumentMetadata
from app.index.search import find_documents
from app.nlp.relations.matcher import Relation
from app.runtime.errors import ConflictError, InvalidInputError, NotFoundError, StaleRevisionError

SubcorpusName = Annotated[LongText, Field(max_length=4000)]


class CorpusQuery(QueryModel):
    """Selects the revision and subcorpus that a query reads."""

    revision: Text | None = Field(None, description="Fails with 410 once the corpus has changed.")
    replaced_revision: Text | None = Field(
        None, description="The earlier revision of a link that is answered from the current one."
    )
    subcorpus: SubcorpusName | None = Field(
        None, description='A saved name, or a condition such as genre="news" & year>=1990.'
    )


class NodeQuery(CorpusQuery):
    node: Text = Field(description="The word, with its letter case and diacritics.")
    pos: PartOfSpeech | None = None
    typed: Text | None = Field(
        None, description="The search that led to the node. Its other `readings` are offered."
    )


class Provenance(ResultModel):
    """The corpus, revision and subcorpus from which a result was computed."""

    corpus: str
    revision: str
    subcorpus: str | None = None
    subcorpus_definition: str | None = None


@dataclass(frozen=True)
class CorpusView:
    """One revision of a corpus, optionally restricted to a subcorpus, opened for one user."""

    app_context: AppContext
    user: User
    info: CorpusInfo
    revision: str
    index: CorpusIndex
    """Restricted to the subcorpus, if there is one."""
    subcorpus: str | None = None
    """As given in the query: a saved name or a definition."""
    definition: str | None = None

    @property
    def provenance_fields(self) -> dict[str, Any]:
        """The field values of `Provenance`."""
        return {
            "corpus": self.info.name,
            "revision": self.revision,
            "subcorpus": self.subcorpus,
            "subcorpus_definition": self.definition,
        }

    @property
    def metadata(self) -> DocumentMetadata:
        return load_metadata(self.app_context, self.index, self.info.metadata_version)

    @property
    def relations(self) -> dict[str, Relation]:
        return load_revision_grammar(self.app_context, self.revision)

    def get_context(self, name: str, relation: str | None = None) -> CooccurrenceContext:
        """Return the counting context `name`. A `relation` not `in_sketch` has its own links."""
        declared = self.relations.get(relation or "")
        if name != "syntactic" or declared is None or declared.in_sketch:
            return self.index.get_context(name)
        links = load_relation_links(self.app_context, self.revision, declared.name)
        return links.restrict_to_documents(self.index.selection) if self.index.selection else links

    def build_api_url(self, view: str, **parameters: Any) -> str:
        """Return the REST API URL of `view` for the same corpus and subcorpus.

        A `revision` other than the current one is passed as `replaced_revision`.
        """
        parameters = {"subcorpus": self.subcorpus} | parameters
        if parameters.get("revision") not in (None, self.revision):
            parameters["replaced_revision"] = parameters.pop("revision")
        return build_api_url("corpora", self.info.name, *view.split("/"), **parameters)


def open_corpus(
    app_context: AppContext, user: User, name: str, query: CorpusQuery | None = None
) -> CorpusView:
    """Open the published revision of the corpus `name`, restricted to `query.subcorpus`.

    Raises `StaleRevisionError` if `query.revision` names another revision.
    """
    revision = query and query.revision
    info = describe_corpus(app_context, user, name)
    if info.revision is None:
        raise ConflictError(
            f"The corpus {name!r} has no text yet. Import some, or wait for its import."
        )
    if revision not in (None, info.revision):
        raise StaleRevisionError(
            f"This URL is for revision {revision} of {name!r}, which has been replaced by "
            f"{info.revision}. Ask for the list again to get today's counts."
        )
    index = load_revision_index(app_context, info.revision)
    if not (query and query.subcorpus):
        return CorpusView(app_context, user, info, info.revision, index)
    definition = _resolve_subcorpus_definition(app_context, info, query.subcorpus)
    metadata = load_metadata(app_context, index, info.metadata_version)
    index = index.select_documents(find_documents(index, definition, metadata))
    if not index.token_count:
        raise InvalidInputError(f"No document of {name!r} has {definition}. Widen the subcorpus.")
    return CorpusView(app_context, user, info, info.revision, index, query.subcorpus, definition)


def _resolve_subcorpus_definition(
    app_context: AppContext, corpus: CorpusInfo, subcorpus: str
) -> str:
    if re.search('[=<>"]', subcorpus):
        return subcorpus
    statement = sa.select(Subcorpus.name, Subcorpus.definition).filter_by(corpus_id=corpus.id)
    with app_context.database.engine.connect() as connection:
        definitions: dict[str, str] = {
            row.name: row.definition for row in connection.execute(statement)
        }
    if subcorpus not in definitions:
        names = f"Choose from: {', '.join(sorted(definitions))}. Or give" if definitions else "Give"
        raise NotFoundError(
            f"The corpus {corpus.name!r} has no subcorpus {subcorpus!r}. "
            f'{names} a condition, such as genre="news".'
        )
    return definitions[subcorpus]
