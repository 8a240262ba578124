"""A corpus's name, description, grammar and deduplication mode."""

from typing import Annotated

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field

from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.jobs import JobInfo, describe_job
from app.core.results import LongText, RequestModel, ResultModel, Text, validate_name
from app.corpora.catalog import CorpusInfo, DeduplicationMode, describe_corpus
from app.corpora.publishing import lock_corpus, queue_recount
from app.db.corpora import Corpus, Revision
from app.db.jobs import Job
from app.nlp.relations.matcher import DEFAULT_GRAMMAR, read_grammar
from app.runtime.errors import ConflictError


class CorpusChange(BaseModel):
    """Omitted fields are unchanged. An empty description clears it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: Text | None = None
    description: Annotated[LongText, Field(max_length=4000)] | None = None
    repeats: DeduplicationMode | None = None


class NewGrammar(RequestModel):
    text: LongText = Field(description="TOML.")


class GrammarInfo(ResultModel):
    text: str
    is_default: bool
    counted: bool = Field(description="Whether readers' counts were made with this text.")


def change_corpus(
    app_context: AppContext, user: User, name: str, change: CorpusChange
) -> CorpusInfo:
    """Apply `change` to the corpus `name`. A change of `repeats` queues a recount."""
    require_permission(user, "administer")
    info = describe_corpus(app_context, user, name)
    name = info.name if change.name is None else validate_name("a corpus", change.name)
    try:
        with app_context.database.write() as session:
            corpus = lock_corpus(session, info)
            if change.repeats not in (None, corpus.repeats):
                queue_recount(session, corpus.id)
                # Otherwise an import that was started earlier would overwrite this choice.
                imports = sa.select(Job).filter_by(corpus_id=corpus.id, kind="import")
                for import_job in session.scalars(imports.where(Job.state != "done")):
                    import_job.parameters = import_job.parameters | {"repeats": None}
            values = change.model_dump(exclude_none=True) | {"name": name}
            session.execute(sa.update(Corpus).filter_by(id=corpus.id).values(values))
    except sa.exc.IntegrityError:
        raise ConflictError(f"There is a corpus {name!r} already. Choose another name.") from None
    return describe_corpus(app_context, user, name)


def describe_grammar(app_context: AppContext, user: User, name: str) -> GrammarInfo:
    """Return the corpus's grammar, and whether the published revision uses it."""
    info = describe_corpus(app_context, user, name)
    with app_context.database.read() as session:
        custom_text = session.scalar(sa.select(Corpus.grammar).filter_by(id=info.id))
        published_text = session.scalar(sa.select(Revision.grammar).filter_by(key=info.revision))
    text = custom_text or DEFAULT_GRAMMAR
    is_published = info.revision is None or text == (published_text or DEFAULT_GRAMMAR)
    return GrammarInfo(text=text, is_default=custom_text is None, counted=is_published)


def change_grammar(
    app_context: AppContext, user: User, name: str, new_grammar: NewGrammar | None
) -> JobInfo:
    """Store `new_grammar`, or the default grammar if it is None, and return the recount job."""
    require_permission(user, "administer")
    info = describe_corpus(app_context, user, name)
    text = (
        new_grammar.text.replace("\r\n", "\n").removeprefix("\ufeff") + "\n"
        if new_grammar
        else DEFAULT_GRAMMAR
    )
    read_grammar(text)
    with app_context.database.write() as session:
        lock_corpus(session, info).grammar = None if text == DEFAULT_GRAMMAR else text
        job_id = queue_recount(session, info.id)
    return describe_job(app_context, user, job_id)


def start_recount(app_context: AppContext, user: User, name: str) -> JobInfo:
    """Queue a recount of the corpus `name` and return the job."""
    require_permission(user, "curate")
    info = describe_corpus(app_context, user, name)
    with app_context.database.write() as session:
        job_id = queue_recount(session, lock_corpus(session, info).id)
    return describe_job(app_context, user, job_id)
