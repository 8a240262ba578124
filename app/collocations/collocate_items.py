"""Builds the API representation of candidates: words, counts, scores and concordance URLs."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import compress, zip_longest
from typing import Any, Literal

from pydantic import Field

from app.collocations.citation_words import Citation
from app.collocations.citations import build_citations
from app.collocations.selection import CandidateSelection, select_candidates
from app.concordance.concordances import ConcordanceLine
from app.core.results import ResultModel
from app.core.urls import append_parameters, append_queries, encode_query, replace_view, to_page_url
from app.counting.measures import is_learned
from app.index.arrays import Array
from app.index.candidates import Label
from app.index.links import LinkContext
from app.index.pairs import PairInstances
from app.index.passages import find_most_common_form
from app.nlp.tokens import UPOS
from app.ranker.scoring import ScoredCounts

_VERDICTS: dict[int, Literal["accepted", "rejected"]] = {1: "accepted", -1: "rejected"}


class CollocateItem(ResultModel):
    collocate: str
    pos: str | None = Field(description="Null in a layer that has no parts of speech.")
    relation: str | None
    node_slot: str | None = Field(description="Whether the node is the head or the dependent.")
    preposition: str | None
    fused: bool | None = Field(description="Whether the preposition is fused with an article.")
    unit: str | None = Field(description="The preposition with its word: `zur Verfügung`.")
    citation: str | None = Field(None, description="In a relation: `make a decision`.")
    wording: Citation | None = Field(None, exclude=True)
    f: int
    f1: int
    f2: int
    n: int
    node_frequency: int | None = Field(description="Only in a window, where Dice uses it for f1.")
    documents: int | None = Field(None, description="Null in an untidied list of windows.")
    one_document: bool = Field(False, description="Whether the pair rests on one document.")
    verdict: Literal["accepted", "rejected"] | None = Field(None, description="The team's.")
    score: float
    scores: dict[str, float] = Field(description="Each measure asked for, and `log_dice`.")
    reason: str | None = Field(None, description="For the score of the first learned measure.")
    lines: str = Field(description="The URL of exactly the f instances.")
    group: int | None = Field(None, description="Of collocates with like meanings, if asked for.")
    examples: list[ConcordanceLine] = Field([], description="Good ones, if asked for.")

    def build_page_url(self, view_name: str, **parameters: Any) -> str:
        """Return the URL of this candidate's page `view_name`, such as `collocation` or
        `multiword`. An item of a multiword sketch has only its page of lines.
        """
        url = replace_view(to_page_url(self.lines), "lines", view_name)
        return append_parameters(url, **parameters)

    def to_row(self, example_count: int = 0) -> dict[str, Any]:
        """Return the item's spreadsheet cells, with columns for `example_count` examples."""
        cells = self.model_dump(exclude={"scores", "lines", "examples"})
        if "group" not in self.model_fields_set:
            del cells["group"]
        if self.reason is None:
            del cells["reason"]
        for example_number, line in zip_longest(range(1, example_count + 1), self.examples):
            cells[f"example_{example_number}"] = line and line.text
            cells[f"source_{example_number}"] = line and line.document.name
        return cells | self.scores


def get_optional_fields(measures: Sequence[str], *, grouped: bool = False) -> dict[str, Any]:
    """Return placeholders for the `CollocateItem` fields whose columns depend on the query."""
    return (
        {"scores": dict.fromkeys([*measures, "log_dice"])}
        | ({"reason": ""} if any(map(is_learned, measures)) else {})
        | ({"group": None} if grouped else {})
    )


def describe_candidates(
    node_counts: ScoredCounts, rows: Array, measures: Sequence[str]
) -> list[CollocateItem]:
    """Return an item for each candidate at `rows`. Its `score` is that of the first measure."""
    # In windows, finding the instances would double the time that a list takes.
    has_links = isinstance(node_counts.context, LinkContext)
    return describe_selection(select_candidates(node_counts, rows, instances=has_links), measures)


def describe_selection(
    selection: CandidateSelection, measures: Sequence[str], view: str = "lines", **parameters: Any
) -> list[CollocateItem]:
    """Return an item per candidate in `selection`. `view` and `parameters` set its `lines` URL."""
    return _build_items(
        selection, measures, _build_citation_forms([selection])[0], view, parameters
    )


def describe_selections(
    selections: Sequence[CandidateSelection], measures: Sequence[str]
) -> list[list[CollocateItem]]:
    """Return the items of `selections` from one corpus view, building citations in one batch."""
    cited_selections = zip(selections, _build_citation_forms(selections), strict=True)
    return [
        _build_items(selection, measures, citation_forms, "lines", {})
        for selection, citation_forms in cited_selections
    ]


def _get_labels(selection: CandidateSelection) -> list[Label]:
    label_ids = selection.node_counts.candidates.labels[selection.rows]
    return [selection.node_counts.context.labels[label_id] for label_id in label_ids.tolist()]


def _build_citation_forms(selections: Sequence[CandidateSelection]) -> list[list[Citation | None]]:
    citable_pairs = [
        entry.pairs if entry.node_counts.context_name == "syntactic" else None
        for entry in selections
    ]
    citation_iterator: Iterator[Citation] = iter([])
    if pairs := [entry for entry in citable_pairs if entry]:
        labels = [
            label
            for selection in compress(selections, citable_pairs)
            for label in _get_labels(selection)
        ]
        citation_iterator = iter(
            build_citations(
                selections[0].node_counts.corpus, labels, PairInstances.concatenate_pairs(pairs)
            )
        )
    return [
        [next(citation_iterator) if selection_pairs else None for _ in selection.rows]
        for selection, selection_pairs in zip(selections, citable_pairs, strict=True)
    ]


def _build_items(
    selection: CandidateSelection,
    measures: Sequence[str],
    citation_forms: list[Citation | None],
    view: str,
    parameters: dict[str, Any],
) -> list[CollocateItem]:
    node_counts, rows = selection.node_counts, selection.rows
    candidates, layer, corpus = (
        node_counts.candidates.take_rows(rows),
        node_counts.layer,
        node_counts.corpus,
    )
    labels = _get_labels(selection)
    scores = {
        name: node_counts.compute_scores(name, rows).tolist() for name in [*measures, "log_dice"]
    }
    reasons = node_counts.explain_scores(measures, rows)
    node_frequency = (
        None if node_counts.signatures.node_frequency is None else len(node_counts.node.positions)
    )
    base_url = corpus.build_api_url(
        view,
        node=node_counts.word,
        pos=node_counts.pos,
        layer=layer.name,
        context=node_counts.context_name,
        revision=corpus.revision,
        **parameters,
    )
    encode_shared_query = cache(
        lambda pos, label: encode_query({"collocate_pos": pos, **vars(label)})
    )
    documents = (
        [None] * len(rows)
        if selection.document_counts is None
        else selection.document_counts.tolist()
    )
    columns = (
        candidates.collocates,
        candidates.f,
        candidates.f1,
        candidates.f2,
        candidates.n,
        selection.single_document_mask,
    )
    items = []
    for row, (term, f, f1, f2, n, one_document) in enumerate(
        zip(*(column.tolist() for column in columns), strict=True)
    ):
        label, word, citation_form = labels[row], layer.texts[term], citation_forms[row]
        pos = UPOS[layer.upos[term]] if layer.name == "lemma_pos" else None
        items.append(
            CollocateItem(
                collocate=word,
                pos=pos,
                **vars(label),
                f=f,
                f1=f1,
                f2=f2,
                n=n,
                unit=_format_prepositional_unit(selection, row, label, word),
                node_frequency=node_frequency,
                citation=citation_form and str(citation_form),
                wording=citation_form,
                documents=documents[row],
                one_document=one_document,
                verdict=_VERDICTS.get(int(selection.verdicts[row])),
                score=scores[measures[0]][row],
                reason=reasons[row],
                scores={name: values[row] for name, values in scores.items()},
                lines=append_queries(
                    base_url, encode_query({"collocate": word}), encode_shared_query(pos, label)
                ),
            )
        )
    return items


def _format_prepositional_unit(
    selection: CandidateSelection, row: int, label: Label, collocate: str
) -> str | None:
    """Return the preposition with its word; if fused, its most frequent form: *zur* or *zum*."""
    preposition, node_counts = label.preposition, selection.node_counts
    if label.fused:
        preposition = find_most_common_form(
            node_counts.corpus.index, selection.get_instances(row).markers
        )
    governed = collocate if label.node_slot == "head" else node_counts.word
    return preposition and f"{preposition} {governed}"
