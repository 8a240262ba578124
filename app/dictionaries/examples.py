"""Finds alternative examples for a collocation, and locates examples in the current revision."""

from typing import Annotated

import numpy as np
from pydantic import Field
from rapidfuzz import fuzz
from sqlalchemy.orm import undefer

from app.concordance.hits import CandidateHitQuery, find_candidate_instances
from app.core.access import User, require_permission
from app.core.app_context import AppContext
from app.core.results import Natural, RequestModel, ResultModel, Text
from app.core.urls import build_api_url
from app.corpora.corpus_view import CorpusQuery, CorpusView
from app.corpora.documents import read_document_sources
from app.db.dictionaries import EntryChange
from app.dictionaries.content import CollocationKey, DictionaryEntry, EntryCollocation, EntryExample
from app.dictionaries.draft_collocations import build_examples
from app.dictionaries.history import open_entry_edit, read_entry
from app.dictionaries.lemmas import LemmaResolver
from app.dictionaries.projects import find_dictionary, find_source_corpus, open_source_corpus
from app.index.candidates import Instances
from app.index.examples import select_good_examples
from app.runtime.errors import ConflictError, InvalidInputError, NotFoundError

_MIN_SIMILARITY = 90
"""In percent. A very long sentence is quoted in part, so the texts need not be equal."""


class ExampleQuery(RequestModel):
    limit: Annotated[int, Field(ge=1, le=1000)] = 6


class ExampleChoice(RequestModel):
    """The `revision` and `position` of an example's source."""

    revision: Text
    position: Natural


class AlternativeExamples(ResultModel):
    total: int = Field(description="The collocation's instances in today's corpus.")
    items: list[EntryExample] = Field(description="The best that the entry does not have.")
    lines: str


def find_alternative_examples(
    app_context: AppContext,
    user: User,
    dictionary_name: str,
    entry_id: int,
    part_id: str,
    query: ExampleQuery,
) -> AlternativeExamples:
    """Return the best corpus examples of the collocation `part_id` that the entry lacks."""
    collocation, corpus, candidate = _resolve_collocation(
        app_context, user, dictionary_name, entry_id, part_id
    )
    instances = find_candidate_instances(corpus, candidate)
    ranked_instances = select_good_examples(
        corpus.index, instances, query.limit + len(collocation.examples)
    )
    existing_examples = collocation.examples
    existing_texts, existing_sources = (
        {example.text for example in existing_examples},
        [example.source for example in existing_examples],
    )
    items = [
        example
        for example in build_examples(corpus, ranked_instances)
        if example.text not in existing_texts and example.source not in existing_sources
    ]
    lines_url = corpus.build_api_url("lines", **candidate.model_dump(exclude_defaults=True))
    return AlternativeExamples(total=len(instances), items=items[: query.limit], lines=lines_url)


def add_example(
    app_context: AppContext,
    user: User,
    dictionary_name: str,
    entry_id: int,
    part_id: str,
    choice: ExampleChoice,
) -> DictionaryEntry:
    """Add the sentence at `choice.position` to collocation `part_id`, unless it has that text."""
    require_permission(user, "curate")
    _, corpus, candidate = _resolve_collocation(
        app_context, user, dictionary_name, entry_id, part_id, choice.revision
    )
    instances = find_candidate_instances(corpus, candidate)
    selected = instances.take_rows(np.flatnonzero(instances.nodes == choice.position))
    if not len(selected):
        raise InvalidInputError(f"The collocation does not occur at position {choice.position}.")
    [example] = build_examples(corpus, select_good_examples(corpus.index, selected, 1))
    with open_entry_edit(
        app_context, user, find_dictionary(app_context, user, dictionary_name), entry_id
    ) as edit:
        edit.get_active_part(part_id)
        if all(
            edit.parts.fields_by_id[child_id]["text"] != example.text
            for child_id in edit.parts.list_child_ids(part_id)
        ):
            edit.summary = (
                f"Added {edit.parts.describe_part(edit.parts.add_part(example, part_id))}"
            )
            edit.record_source_corpus(corpus)
    return edit.entry


def locate_example(
    app_context: AppContext, user: User, dictionary_name: str, entry_id: int, part_id: str
) -> str:
    """Return the REST API URL of an example's context in the current revision.

    If the example is from another revision, its sentence is matched by text similarity within its
    document. Raises NotFoundError if there is no match.
    """
    collocation_id, example = _find_example(
        read_entry(app_context, user, dictionary_name, entry_id), part_id
    )
    _, corpus, candidate = _resolve_collocation(
        app_context, user, dictionary_name, entry_id, collocation_id
    )
    source, position = example.source, example.source.position
    if source.revision != corpus.revision:
        text = (
            _read_original_text(app_context, entry_id, part_id) if example.adapted else example.text
        )
        instances = find_candidate_instances(corpus, candidate)
        matches = [
            (
                fuzz.ratio(text, line.text),
                -abs(line.source.position - position),
                line.source.position,
            )
            for line in build_examples(corpus, _select_in_document(corpus, instances, example))
        ]
        similarity, _, position = max(matches, default=(0, 0, 0))
        if example.source_removed or similarity < _MIN_SIMILARITY:
            raise NotFoundError(
                f"The corpus {corpus.info.name!r} no longer has this sentence "
                f"of the document {source.document!r}."
            )
    return build_api_url(
        "corpora", corpus.info.name, "context", position=position, revision=corpus.revision
    )


def _find_example(entry: DictionaryEntry, part_id: str) -> tuple[str, EntryExample]:
    """Return the id of the example's collocation, and the example."""
    for collocation in entry.list_collocations():
        for example in collocation.examples:
            if example.id == part_id:
                return collocation.id, example
    raise NotFoundError(f"The entry has no example {part_id!r}.")


def _read_original_text(app_context: AppContext, entry_id: int, part_id: str) -> str:
    """Return an example's unedited text, from the change whose version prefixes `part_id`."""
    key = entry_id, int(part_id.partition("-")[0])
    with app_context.database.read() as session:
        change = session.get_one(EntryChange, key, options=[undefer("*")])
    return str(change.difference[part_id][1]["text"])


def _select_in_document(
    corpus: CorpusView, instances: Instances, example: EntryExample
) -> Instances:
    """Return the nodes in the example's document, and its stored position for a changed grammar."""
    index = corpus.index.full_corpus
    positions = np.union1d(instances.nodes, [min(example.source.position, index.token_count - 1)])
    document_ids = index.document_ids[index.locate_documents(positions)]
    documents = read_document_sources(corpus.app_context, document_ids.tolist()).values()
    expected_ids = [
        document.id for document in documents if document.name == example.source.document
    ]
    return Instances.from_positions(positions[np.isin(document_ids, expected_ids)].astype(np.int32))


def _find_collocation(entry: DictionaryEntry, part_id: str) -> EntryCollocation:
    for collocation in entry.list_collocations():
        if collocation.id == part_id:
            return collocation
    raise NotFoundError(f"The entry has no collocation {part_id!r}.")


def _resolve_collocation(
    app_context: AppContext,
    user: User,
    dictionary_name: str,
    entry_id: int,
    part_id: str,
    revision: str | None = None,
) -> tuple[EntryCollocation, CorpusView, CandidateHitQuery]:
    """Return the collocation `part_id`, its opened source corpus, and its candidate query.

    Raises ConflictError if the collocation has no corpus evidence.
    """
    entry = read_entry(app_context, user, dictionary_name, entry_id)
    collocation = _find_collocation(entry, part_id)
    if (evidence := collocation.evidence) is None:
        raise ConflictError("This collocation was typed in, so there are no lines to choose from.")
    source = find_source_corpus(app_context, user, dictionary_name, collocation)
    corpus_name, is_same_corpus = (
        (source.name, source.name == evidence.corpus) if source else (None, False)
    )
    query = CorpusQuery.from_optional(
        revision=revision, subcorpus=evidence.subcorpus_definition if is_same_corpus else None
    )
    corpus = open_source_corpus(
        app_context, user, find_dictionary(app_context, user, dictionary_name), corpus_name, query
    )
    resolver = LemmaResolver.from_corpus(corpus)
    candidate_fields = resolver.resolve_key(CollocationKey.from_candidate(collocation))._asdict()
    candidate_fields |= {
        "pos": entry.pos,
        "collocate_pos": collocation.pos,
        "context": evidence.context,
    }
    node = resolver.resolve_headword(entry.headword, entry.pos)
    return (
        collocation,
        corpus,
        CandidateHitQuery.from_optional(node=node, **candidate_fields, **dict(query)),
    )
