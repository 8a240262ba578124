"""Lemma corrections, which count one lemma as another: parser errors and spelling variants."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import AfterValidator, Field
from sqlalchemy.orm import Session

from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.fields import PartOfSpeech
from app.core.jobs import JobInfo, describe_job
from app.core.results import QueryModel, RequestModel, ResultModel, TabularResult, Text
from app.corpora.catalog import describe_corpus
from app.corpora.corpus_view import CorpusView, open_corpus
from app.corpora.headwords import Headword, suggest_headwords
from app.corpora.publishing import lock_corpus, queue_recount
from app.corpora.revisions import resolve_correction_chains
from app.db.corpora import Correction, Revision
from app.formats.characters import MAX_TOKEN_CHARACTERS, normalize_field
from app.nlp.tokens import UPOS
from app.runtime.errors import ConflictError, InvalidInputError, NotFoundError

Lemma = Annotated[Text, Field(max_length=MAX_TOKEN_CHARACTERS), AfterValidator(normalize_field)]


class NewCorrection(RequestModel):
    lemma: Lemma = Field(description="As sketches show it now.")
    pos: PartOfSpeech | None = Field(None, description="Every part of speech unless given.")
    corrected: Lemma = Field(description="What to count it as: a new lemma, or one to merge with.")


class CorrectionQuery(QueryModel):
    node: Text | None = Field(None, description="Gives this lemma's readings and likely variants.")
    pos: PartOfSpeech | None = None


class CorrectionInfo(ResultModel):
    id: int
    lemma: str
    pos: str | None
    corrected: str
    author: str
    created_at: datetime
    counted: bool = Field(False, description="False until the recount is done.")


class CreatedCorrection(CorrectionInfo):
    job: int = Field(description="The recount.")


class CorrectionList(TabularResult):
    corpus: str
    total: int
    items: list[CorrectionInfo]
    readings: list[Headword] = Field(description="The node, with each part of speech that it has.")
    variants: list[Headword] = Field(description="Lemmas that are spelled much like the node.")

    def iter_rows(self) -> Iterable[dict[str, Any]]:
        return ({"corpus": self.corpus} | item.model_dump() for item in self.items)


def list_corrections(
    app_context: AppContext, user: User, name: str, query: CorrectionQuery
) -> CorrectionList:
    """Return the corpus's corrections: those of `query.node` first, and then the newest."""
    info = describe_corpus(app_context, user, name)
    with app_context.database.read() as session:
        corrections = _read_corrections(session, info.id)
        published_rules = session.scalar(
            sa.select(Revision.corrections).filter_by(key=info.revision)
        )
    applied = set(map(tuple, published_rules or []))
    items = [
        CorrectionInfo.model_validate(entry).model_copy(
            update={"counted": _to_rule(entry) in applied}
        )
        for entry in sorted(
            corrections,
            key=lambda correction: (
                query.node not in (correction.lemma, correction.corrected),
                -correction.id,
            ),
        )
    ]
    readings, variants = [], []
    if query.node and info.revision:
        corpus = open_corpus(app_context, user, name)
        readings = _find_readings(corpus, query.node, query.pos)
        corrected_lemmas = resolve_correction_chains(map(_to_rule, corrections))
        variants = [
            entry
            for entry in suggest_headwords(
                corpus.index, corpus.index.get_layer("lemma_pos"), query.node
            )
            if entry.word != query.node and entry.pos in {reading.pos for reading in readings}
            if (entry.word, entry.pos) not in corrected_lemmas
        ]
    return CorrectionList(
        corpus=info.name, total=len(items), items=items, readings=readings, variants=variants
    )


def add_correction(
    app_context: AppContext, user: User, name: str, new_correction: NewCorrection
) -> CreatedCorrection:
    """Store a lemma correction and queue a recount. A duplicate or cycle raises `ConflictError`."""
    require_permission(user, "curate")
    corpus = open_corpus(app_context, user, name)
    if new_correction.corrected in ("", new_correction.lemma):
        raise InvalidInputError(f"Give another lemma to count {new_correction.lemma!r} as.")
    occurs = bool(_find_readings(corpus, new_correction.lemma, new_correction.pos))
    with app_context.database.write() as session:
        lock_corpus(session, corpus.info)
        mapping = resolve_correction_chains(
            map(_to_rule, _read_corrections(session, corpus.info.id))
        )
        for pos in [new_correction.pos] if new_correction.pos else UPOS:
            if current_lemma := mapping.get((new_correction.lemma, pos)):
                raise ConflictError(
                    f"{new_correction.lemma!r} is counted as {current_lemma!r} already. "
                    "Undo that first."
                )
            if mapping.get((new_correction.corrected, pos)) == new_correction.lemma:
                raise ConflictError(
                    f"{new_correction.corrected!r} is counted as {new_correction.lemma!r}. "
                    "Undo that first."
                )
        if not occurs:
            raise NotFoundError(
                f"The corpus {name!r} has no {new_correction.pos or 'lemma'} "
                f"{new_correction.lemma!r}. "
                "Spell it as its sketch does."
            )
        session.add(
            row := Correction(corpus_id=corpus.info.id, author=user.name, **dict(new_correction))
        )
        job_id = queue_recount(session, corpus.info.id)
        session.flush()
    return CreatedCorrection(**dict(CorrectionInfo.model_validate(row)), job=job_id)


def undo_correction(app_context: AppContext, user: User, name: str, correction: int) -> JobInfo:
    """Delete the correction with the id `correction`, and return the recount job."""
    require_permission(user, "curate")
    info = describe_corpus(app_context, user, name)
    with app_context.database.write() as session:
        job_id = queue_recount(session, lock_corpus(session, info).id)
        deletion = sa.delete(Correction).filter_by(id=correction, corpus_id=info.id)
        if not session.connection().execute(deletion).rowcount:
            raise NotFoundError(f"The corpus {name!r} has no correction {correction}.")
    return describe_job(app_context, user, job_id)


def _read_corrections(session: Session, corpus_id: int) -> list[Correction]:
    return list(session.scalars(sa.select(Correction).filter_by(corpus_id=corpus_id)))


def _to_rule(correction: Correction) -> tuple[str, str | None, str]:
    return correction.lemma, correction.pos, correction.corrected


def _find_readings(corpus: CorpusView, lemma: str, pos: str | None) -> list[Headword]:
    layer = corpus.index.get_layer("lemma_pos")
    headwords = (
        Headword(word=lemma, pos=UPOS[layer.upos[term]], frequency=int(layer.frequencies[term]))
        for term in layer.find_terms(lemma).tolist()
    )
    return [reading for reading in headwords if lemma and pos in (None, reading.pos)]
