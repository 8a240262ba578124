"""One line in its document: the sentences around it, and its dependency tree."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Annotated

import numpy as np
from pydantic import Field

from app.concordance.concordances import ConcordanceLine, render_lines
from app.core.access import User
from app.core.app_context import AppContext
from app.core.results import Natural, ResultModel
from app.corpora.corpus_view import CorpusQuery, Provenance, open_corpus
from app.corpora.search_limits import MAX_SPAN_TOKENS, consume_quota, get_search_limits
from app.index.candidates import Instances
from app.index.cql.conditions import resolve_attribute
from app.index.passages import CONTEXT_TOKENS, render_plain_text
from app.runtime.errors import NotFoundError

MAX_SENTENCES = 50
MAX_TOKENS = 2_000
"""On either side."""

_ATTRIBUTES = ("word", "lemma", "upos", "tag", "feats", "deprel")
_CHARACTER_WIDTH, _PADDING, _ARC_LEVEL_HEIGHT, _LABEL_HEIGHT = 7.5, 18, 17, 52


class ContextQuery(CorpusQuery):
    position: Natural
    end: Natural | None = Field(None, description="The node's last position.")
    sentences: Annotated[int, Field(ge=0, le=MAX_SENTENCES)] = Field(
        2, description="On either side."
    )


class ContextToken(ResultModel):
    position: int
    word: str
    lemma: str
    upos: str
    tag: str
    feats: str
    deprel: str
    head: int | None = Field(description="The head's position.")


@dataclass(frozen=True)
class DependencyArc:
    head: float
    dependent: float
    top: int
    token: ContextToken

    @property
    def middle(self) -> float:
        return (self.head + self.dependent) / 2


@dataclass(frozen=True)
class DependencyTreeLayout:
    """A drawing whose baseline is at y = 0, with the arcs above it."""

    width: float
    top: int
    words: list[tuple[float, ContextToken]]
    arcs: list[DependencyArc]

    @property
    def height(self) -> int:
        return _LABEL_HEIGHT - self.top


class LineContext(Provenance):
    before: str
    line: ConcordanceLine
    after: str
    truncated: bool = Field(description="Whether the limit on tokens cut the context.")
    tokens: list[ContextToken] = Field(description="Those of the line.")

    def build_tree_layout(self, direction: str) -> DependencyTreeLayout:
        """Return the coordinates of tokens and dependency arcs, for `direction` ltr or rtl."""
        tokens = self.tokens[:: -1 if direction == "rtl" else 1]
        widths = [
            _PADDING
            + _CHARACTER_WIDTH
            * max(map(len, (tree_token.word, tree_token.lemma, tree_token.upos, tree_token.deprel)))
            for tree_token in tokens
        ]
        centres = [edge - width / 2 for edge, width in zip(accumulate(widths), widths, strict=True)]
        rows = {token.position: row for row, token in enumerate(tokens)}
        links = [
            (rows[tree_token.head], row)
            for row, tree_token in enumerate(tokens)
            if tree_token.head in rows and tree_token.deprel != "punct"
        ]
        levels, arcs = np.zeros(len(tokens), int), []
        for head, dependent in sorted(links, key=lambda link: abs(link[0] - link[1])):
            spanned_levels = levels[min(head, dependent) : max(head, dependent)]
            spanned_levels[:] = spanned_levels.max() + 1
            head_x = centres[head] + (4 if dependent > head else -4)
            arcs.append(
                DependencyArc(
                    head_x,
                    centres[dependent],
                    -_ARC_LEVEL_HEIGHT * int(spanned_levels[0]),
                    tokens[dependent],
                )
            )
        top = -_ARC_LEVEL_HEIGHT * int(levels.max()) - 10
        return DependencyTreeLayout(sum(widths), top, list(zip(centres, tokens, strict=True)), arcs)


def read_line_context(
    app_context: AppContext, user: User, name: str, query: ContextQuery
) -> LineContext:
    """Return the line at `query.position` with its tokens and the surrounding sentences."""
    corpus = open_corpus(app_context, user, name, query)
    index = corpus.index.full_corpus
    if query.position >= index.token_count:
        raise NotFoundError(f"The positions of {name!r} run from 0 to {index.token_count - 1:,}.")
    max_tokens = MAX_SPAN_TOKENS if get_search_limits(corpus) else MAX_TOKENS
    node = np.array([query.position], np.int32)
    (first,), (last,) = index.sentence_spans.get_bounds(node)
    end = np.clip([query.end or 0], node, min(last, query.position + max_tokens)).astype(np.int32)
    first, last = max(first, node[0] - CONTEXT_TOKENS), min(last, end[0] + CONTEXT_TOKENS)
    (document_start,), (document_end,) = index.document_spans.get_bounds(node)
    sentence_range = index.locate_sentences(node)[0] + np.array(
        [-query.sentences, query.sentences + 1]
    )
    start, stop = index.sentence_starts.take(sentence_range, mode="clip").tolist()
    positions = np.arange(first, last + 1)
    columns = {name: resolve_attribute(index, name) for name in _ATTRIBUTES}
    start, stop = max(start, document_start), min(stop - 1, document_end)
    before = render_plain_text(index, max(start, first - max_tokens), first - 1)
    (line,) = render_lines(
        app_context, corpus, index.get_layer("form"), Instances.from_positions(node, None, end)
    )
    after = render_plain_text(index, last + 1, min(stop, last + max_tokens))
    consume_quota(corpus, (before, line.text, after))
    return LineContext(
        **corpus.provenance_fields,
        before=before,
        line=line,
        after=after,
        truncated=max(first - start, stop - last) > max_tokens,
        tokens=[
            ContextToken(
                position=position,
                head=position + head_offset if head_offset else None,
                **{
                    name: attribute.texts[attribute.codes[position] >> attribute.shift]
                    for name, attribute in columns.items()
                },
            )
            for position, head_offset in zip(
                positions.tolist(), index.heads[positions].tolist(), strict=True
            )
        ],
    )
