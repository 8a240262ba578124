"""Entries with edge cases for exports. The schema validation of the formats also uses them."""

from datetime import UTC, datetime

from app.dictionaries.content import DictionaryEntry
from app.dictionaries.exports.edition import DictionaryEdition

SPECIAL_TEXT = '=R&D <b>"😀"</b> \\ שלום ]]>'
SENTENCE = "👩‍👩‍👧 <i> & هم makes a decision"


def _make_entry(entry_id):
    origin = {
        "corpus": "news",
        "revision": "r1",
        "subcorpus": "late",
        "subcorpus_definition": 'year>"2&"',
    }
    marks = [
        {"start": SENTENCE.index(word), "end": SENTENCE.index(word) + len(word), "role": role}
        for word, role in [("makes", "collocate"), ("decision", "node")]
    ]
    source = origin | {
        "document": SPECIAL_TEXT,
        "metadata": {SPECIAL_TEXT: SPECIAL_TEXT, "year": "1999"},
        "position": 7,
    }
    example = {"text": SENTENCE, "marks": marks, "source": source, "adapted": entry_id > 1}
    counts = {"score": -1e-9, "log_dice": 9.5, "f": 3, "f1": 4, "f2": 5, "n": 60}
    labels_and_note = {"labels": [SPECIAL_TEXT, "automatic"], "note": SPECIAL_TEXT + "\n\x0b\uffff"}
    corpus_collocation = labels_and_note | {
        "form": SPECIAL_TEXT,
        "collocate": "make",
        "pos": "VERB",
        "relation": "object",
        "evidence": origin | counts | {"context": "syntactic", "measure": "mi"},
        "examples": [example, example],
    }
    manual_collocation = {"id": "1-5", "form": SPECIAL_TEXT, "collocate": SPECIAL_TEXT}
    groups = [
        {
            "id": "1-3",
            "label": SPECIAL_TEXT,
            "collocations": [corpus_collocation | {"id": "1-4"}, manual_collocation],
        },
        {
            "id": "1-6",
            "collocations": [corpus_collocation | {"id": "1-7", "form": "make a decision"}],
        },
    ]
    senses = [
        {"id": "0-1", "indicator": SPECIAL_TEXT, "definition": SPECIAL_TEXT, **labels_and_note}
        | {"sections": [{"id": "1-2", "heading": SPECIAL_TEXT, "groups": groups}]},
        {"id": "2-0", "indicator": SPECIAL_TEXT, "definition": SPECIAL_TEXT, "note": SPECIAL_TEXT},
        {"id": "3-0"},
    ]
    return DictionaryEntry(
        id=entry_id,
        headword=f"decision{entry_id}",
        form=SPECIAL_TEXT,
        pos=[None, "NOUN", "NOUN", "X"][entry_id % 4],
        senses=senses,
        automatic=True,
        version=3,
        updated_at=datetime.now(UTC),
        finished_at=None,
        **labels_and_note,
    )


EDGE_CASE_EDITION = DictionaryEdition(
    "Wörter + more", "en", [_make_entry(id) for id in range(1, 5)]
)
EMPTY_EDITION = DictionaryEdition("Empty", "he", [])
