"""Reads a corpus's co-occurrence counts in two independent ways: from SQL and from the index."""

import sqlalchemy as sa

from app.core.access import OPERATOR
from app.corpora.corpus_view import open_corpus
from app.counting.node_counts import NodeCounts
from app.db.cooccurrences import COOCCURRENCES
from app.db.corpora import Corpus
from app.nlp.tokens import UPOS

_REVISION, *_COLUMNS = COOCCURRENCES.c


def read_stored_counts(app_context, name):
    """Return the sorted rows of the SQL view `cooccurrences` for the corpus `name`."""
    current_revision_id = sa.select(Corpus.revision_id).filter_by(name=name).scalar_subquery()
    with app_context.database.read() as session:
        rows = session.execute(sa.select(*_COLUMNS).where(current_revision_id == _REVISION))
        return sorted(map(tuple, rows), key=repr)


def compute_index_counts(app_context, name):
    """Return the rows of `read_stored_counts`, computed from each node's indexed candidates."""
    corpus = open_corpus(app_context, OPERATOR, name)
    layer, rows = corpus.index.layers["lemma_pos"], []

    def get_lemma_and_pos(term_id):
        return layer.texts[term_id], UPOS[layer.upos[term_id]]

    for node in range(1, len(layer)):
        node_counts = NodeCounts.from_corpus(
            corpus, *get_lemma_and_pos(node), "syntactic", "lemma_pos"
        )
        candidates = node_counts.candidates
        for row in range(len(candidates)):
            label = node_counts.context.labels[candidates.labels[row]]
            if label.node_slot in (None, corpus.relations[label.relation].base):
                signature = (
                    int(cells[row])
                    for cells in (candidates.f, candidates.f1, candidates.f2, candidates.n)
                )
                unit = (*get_lemma_and_pos(node), label.preposition, label.fused)
                rows.append(
                    (
                        label.relation,
                        *unit,
                        *get_lemma_and_pos(candidates.collocates[row]),
                        *signature,
                    )
                )
    return sorted(rows, key=repr)


def fetch_object_counts(api, node="decision", corpus="c"):
    """Return the frequency of each collocate of `node` in the relation `object`."""
    response = api.get(f"/corpora/{corpus}/collocates", params={"node": node, "relation": "object"})
    assert response.status_code == 200, response.text
    return {item["collocate"]: item["f"] for item in response.json()["items"]}


def count_rows(app_context, *tables):
    """Return the row count of each of `tables`."""
    with app_context.database.read() as session:
        return [session.scalar(sa.select(sa.func.count()).select_from(table)) for table in tables]
