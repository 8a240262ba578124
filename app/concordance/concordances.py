"""Concordances: the hits of a query, or the instances behind a count."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from app.concordance.criteria import ATTRIBUTES
from app.concordance.hits import CandidateHitQuery, HitQuery, Hits, HitSummary, SearchHitQuery
from app.concordance.hits import find_candidate_instances as find_candidate_instances
from app.core.access import User
from app.core.app_context import AppContext
from app.core.fields import CommaSeparated
from app.core.paging import PageQuery
from app.core.placeholders import create_placeholder
from app.core.results import Limit, Natural, ResultModel, TabularResult, Text
from app.corpora.corpus_view import CorpusView, Provenance, open_corpus
from app.corpora.documents import DocumentSource as DocumentSource
from app.corpora.documents import read_document_sources
from app.corpora.search_limits import clip_instances, consume_quota, get_search_limits, limit_rows
from app.index import ordering
from app.index.candidates import Instances
from app.index.cql.conditions import find_field, resolve_attribute
from app.index.examples import MAX_DIVERSE_EXAMPLES, select_good_examples
from app.index.layers import Layer
from app.index.passages import render_passages
from app.runtime.errors import InvalidInputError, validate_choice

LINE_BATCH_SIZE = 1_000
SORT_KEYS = ("left", "node", "right", "collocate", "examples", "random", "doc.FIELD")


class HitPageQuery(HitQuery, PageQuery):
    sort: Annotated[list[Text], CommaSeparated] = Field(
        [],
        max_length=4,
        description=f"{', '.join(SORT_KEYS)}. Later keys settle ties; the default is text order.",
    )
    sort_attribute: Text = Field("word", description=f"One of {', '.join(ATTRIBUTES)}.")
    seed: Natural = Field(0, description="For the order random.")
    limit: Limit = 100


class ConcordanceQuery(HitPageQuery, SearchHitQuery):
    pass


class LinesQuery(HitPageQuery, CandidateHitQuery):
    """The lines of one candidate. An item's `lines` is the URL of such a query."""


class LineMark(ResultModel):
    """A span of `left + node + right`, in code points."""

    start: int
    end: int
    role: str = Field(description="node, collocate, preposition, or a multiword's partner.")


class ConcordanceLine(ResultModel):
    position: int
    end: int = Field(description="The position of the node's last token.")
    left: str
    node: str
    right: str
    marks: list[LineMark]
    document: DocumentSource

    @property
    def text(self) -> str:
        return self.left + self.node + self.right

    def split_at_marks(
        self, start: int = 0, end: int | None = None
    ) -> list[tuple[str, str | None]]:
        """Split `text[start:end]` at mark boundaries into `(text, role or None)` pairs."""
        text, segments = self.text[:end], list[tuple[str, str | None]]()
        for mark in self.marks:
            if start <= mark.start < len(text):
                segments += [
                    (text[start : mark.start], None),
                    (text[mark.start : mark.end], mark.role),
                ]
                start = mark.end
        return [*segments, (text[start:], None)]


class Concordance(HitSummary, TabularResult):
    total: int
    limit_note: str | None = Field(
        None, description="Set if the user's search limits cut the list."
    )
    items: list[ConcordanceLine]


class StreamedConcordance(Concordance):
    """A concordance of any length. Lines are read during serialization, not held in `items`."""

    is_streamed = True
    _hits: Hits
    _page_instances: Instances
    _lines: list[ConcordanceLine] | None = None
    """Preloaded if the quota applies, since a quota error must precede the response's start."""

    def iter_batches(self) -> Iterator[list[ConcordanceLine]]:
        """Yield the lines in batches of `LINE_BATCH_SIZE`, or all at once if they are preloaded."""
        if self._lines is not None:
            yield self._lines
            return
        corpus = self._hits.corpus
        for start in range(0, len(self._page_instances), LINE_BATCH_SIZE):
            batch = self._page_instances.take_rows(slice(start, start + LINE_BATCH_SIZE))
            yield read_lines(corpus.app_context, corpus, self._hits.layer, batch)

    def iter_rows(self, *, metadata: bool = True) -> Iterable[dict[str, Any]]:
        """Yield a row per line. With `metadata`, every document is read for the column names."""
        lines = (line for batch in self.iter_batches() for line in batch)
        return self._build_rows(lines, metadata=metadata)

    def build_placeholder_rows(self, **values: Any) -> Iterable[dict[str, Any]]:
        return self._build_rows([create_placeholder(ConcordanceLine, values)], metadata=True)

    def _build_rows(
        self, lines: Iterable[ConcordanceLine], *, metadata: bool
    ) -> Iterator[dict[str, Any]]:
        provenance = self.model_dump(include=set(Provenance.model_fields))
        provenance |= {
            f"search.{name}": value for name, value in self._hits.source.search_settings.items()
        }
        provenance |= self.model_dump(include={"limit_note"}, exclude_none=True)
        field_names = self._hits.corpus.metadata.names if metadata else []
        for line in lines:
            text, document = line.text, line.document
            marks = (mark for mark in line.marks if mark.role in ("collocate", "preposition"))
            marked = [text[mark.start : mark.end] for mark in marks]
            yield (
                {"left": line.left, "node": line.node, "right": line.right}
                | {
                    "collocate": " ".join(marked),
                    "position": line.position,
                    "document": document.name,
                }
                | {f"document.{name}": document.metadata.get(name) for name in field_names}
                | provenance
            )

    def iter_json_chunks(self) -> Iterator[bytes]:
        yield self.model_dump_json().encode().removesuffix(b"]}")
        for batch_index, batch in enumerate(self.iter_batches()):
            yield b"," * bool(batch_index) + _LINES_ADAPTER.dump_json(batch)[1:-1]
        yield b"]}"


_LINES_ADAPTER = TypeAdapter(list[ConcordanceLine])


def stream_concordance(
    app_context: AppContext, user: User, name: str, query: HitPageQuery
) -> StreamedConcordance:
    """Find and sort the hits of `query`, and return a concordance that reads its lines lazily."""
    hits = query.resolve_hits(open_corpus(app_context, user, name, query))
    total = len(hits.instances)
    stop, note = limit_rows(hits.corpus, total, query)
    result = StreamedConcordance(
        **hits.build_summary_fields(), total=total, limit_note=note, items=[]
    )
    result._hits, result._page_instances = (
        hits,
        _sort_hits(hits, query, stop).take_rows(query.page_slice),
    )
    if get_search_limits(hits.corpus):
        result._lines = read_lines(app_context, hits.corpus, hits.layer, result._page_instances)
    return result


def build_concordance(
    app_context: AppContext, user: User, name: str, query: HitPageQuery
) -> Concordance:
    """Return the page of concordance lines for `query` in the corpus `name`."""
    streamed = stream_concordance(app_context, user, name, query)
    items = [line for batch in streamed.iter_batches() for line in batch]
    return Concordance(**streamed.model_dump() | {"items": items})


def build_candidate_concordance(
    app_context: AppContext, user: User, name: str, query: LinesQuery
) -> Concordance:
    """Return the page of concordance lines for the candidate that `query` identifies."""
    return build_concordance(app_context, user, name, query)


def _sort_hits(hits: Hits, query: HitPageQuery, limit: int) -> Instances:
    """Return the first `limit` instances in the order `query.sort`, or all if `limit` is 0."""
    index, instances = hits.corpus.index, hits.instances
    attribute = resolve_attribute(
        index, validate_choice("attribute", query.sort_attribute, ATTRIBUTES)
    )
    keys: list[ordering.RowSortKey] = []
    for sort_key in query.sort:
        if sort_key.startswith("doc."):
            field = find_field(hits.corpus.metadata, sort_key.removeprefix("doc."))
            keys += ordering.build_document_keys(index, field.sort_ranks[field.codes], instances)
        elif validate_choice("order", sort_key, SORT_KEYS) == "random":
            keys += ordering.build_random_keys(instances, query.seed)
        elif sort_key != "examples":
            keys += ordering.build_context_keys(index, attribute, instances, sort_key)
        elif len(query.sort) > 1:
            raise InvalidInputError(
                "The order examples cannot be combined with another. Leave one out."
            )
        else:
            # With a limit of VARIED or less, near-duplicates would be dropped instead of sorted
            # last.
            return select_good_examples(
                index, instances, limit and max(limit, MAX_DIVERSE_EXAMPLES + 1)
            ).take_rows(slice(limit or None))
    if not keys:
        return instances.take_rows(slice(limit or None))
    return instances.take_rows(ordering.select_first_rows(len(instances), keys, limit))


def read_lines(
    app_context: AppContext, corpus: CorpusView, layer: Layer, instances: Instances
) -> list[ConcordanceLine]:
    """Render `instances` as lines, within the user's search limits."""
    lines = render_lines(app_context, corpus, layer, clip_instances(corpus, instances))
    consume_quota(corpus, (line.text for line in lines))
    return lines


def render_lines(
    app_context: AppContext, corpus: CorpusView, layer: Layer, instances: Instances
) -> list[ConcordanceLine]:
    """Render `instances` as lines, with no check of the search limits."""
    index = corpus.index
    document_ids = index.document_ids[index.locate_documents(instances.nodes)].tolist()
    documents = read_document_sources(app_context, document_ids)
    return [
        ConcordanceLine(
            position=position,
            end=last,
            left=passage.left,
            node=passage.node,
            right=passage.right,
            marks=[LineMark(start=start, end=end, role=role) for start, end, role in passage.marks],
            document=documents[document_id],
        )
        for position, last, passage, document_id in zip(
            instances.nodes.tolist(),
            instances.ends.tolist(),
            render_passages(index, layer, instances),
            document_ids,
            strict=True,
        )
    ]
