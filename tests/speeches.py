"""A small parsed corpus with metadata. All of its counts follow from `SPEECHES`."""

import threading

from app.index import surface_forms
from app.runtime import progress
from tests.corpus_builders import build_verb_object, load_corpus

SPEECHES = {
    "a": ({"party": "Left", "date": "1989-03-01"}, [("make", "decision", 3), ("take", "risk", 1)]),
    "b": ({"party": "Right", "date": "1991-07-12"}, [("take", "decision", 4), ("cut", "tax", 6)]),
    "c": ({"party": "Left", "date": "1991-11-30"}, [("make", "decision", 2), ("make", "plan", 4)]),
}


def load_speeches(app_context, corpus="speeches", names="abc"):
    """Import the documents of `SPEECHES` whose keys are in `names` into `corpus`."""
    files = {}
    for name in names:
        metadata, pairs = SPEECHES[name]
        header = "".join(f"# meta::{key} = {value}\n" for key, value in metadata.items())
        body = "".join(build_verb_object(*pair) for pair in pairs)
        files[f"{name}.conllu"] = f"# newdoc id = {name}\n{header}{body}"
    load_corpus(app_context, corpus, files)


def block_word_counting(monkeypatch):
    """Patch word counting to report 40% progress and block, and return an event and a semaphore.

    Each call releases the semaphore once, and resumes when the event is set or after 60 seconds.
    """
    resume_event, call_semaphore, original_count = (
        threading.Event(),
        threading.Semaphore(0),
        surface_forms.count_word_frequencies,
    )

    def count_after_resume(*arguments):
        progress.report_progress(0.4)
        call_semaphore.release()
        resume_event.wait(60)
        return original_count(*arguments)

    monkeypatch.setattr(surface_forms, "count_word_frequencies", count_after_resume)
    return resume_event, call_semaphore
