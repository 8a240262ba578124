import gzip
import io
import random
import zipfile
from itertools import islice

import pytest

from app.core.access import OPERATOR
from app.corpora.catalog import describe_corpus
from app.corpora.corpus_view import open_corpus
from app.corpora.imports import import_steps, unpacking, uploads
from app.corpora.imports.uploads import ImportOptions, IncomingFile, start_import
from app.corpora.revisions import load_relation_links
from app.counting.node_counts import NodeCounts
from app.db.corpora import Revision, StoredBlock, StoredDocument
from app.db.database import Database
from app.db.imports import PendingChunk, UploadChunk
from app.dictionaries.removed_sources import flag_entries
from app.formats import annotated
from tests.corpora.counts import (
    compute_index_counts,
    count_rows,
    fetch_object_counts,
    read_stored_counts,
)
from tests.corpus_builders import build_conllu, build_verb_object, load_corpus, run_jobs
from tests.fixtures.app_context import sqlite_only

MAKE, REACH = build_verb_object("make", "decision", 3), build_verb_object("reach", "decision", 2)
BROKEN = "1\tWe\twe\tPRON\t_\t_\t7\tnsubj\t_\t_\n\n"


def build_zip(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(annotated, "TEXT_CHUNK_BYTES", 400)
    monkeypatch.setattr(unpacking, "BATCH_COST", 1)


def test_a_bad_file_is_reported_and_adds_nothing(app_context, api, small_chunks):
    bad = build_verb_object("take", "decision", 6) + BROKEN + REACH * 3 + BROKEN
    files = {"a.conllu": MAKE, "in.zip": build_zip({"bad.conllu": bad, "b.conllu": REACH})}
    job = load_corpus(
        app_context, "c", files | {"cut.conllu.gz": gzip.compress(MAKE.encode())[:-20]}
    )
    assert (job.state, job.imported) == ("done", 2)
    assert [(skipped_file.name, skipped_file.line) for skipped_file in job.skipped] == [
        ("in.zip/bad.conllu", 37),
        ("cut.conllu.gz", None),
    ]
    assert "head" in job.skipped[0].cause.lower()
    assert fetch_object_counts(api) == {"make": 3, "reach": 2}
    assert count_rows(app_context, StoredDocument, PendingChunk, UploadChunk) == [2, 0, 2]


@sqlite_only
def test_the_first_error_is_reported_regardless_of_batch_order(app_context, api, small_chunks):
    invalid_file = IncomingFile(
        "bad.conllu", io.BytesIO((MAKE + BROKEN + MAKE * 3 + BROKEN).encode())
    )
    job = start_import(app_context, OPERATOR, "c", [invalid_file], ImportOptions(language="en"))
    batches = import_steps.unpack_uploads(app_context, job.id)
    assert len(batches) > 2
    for batch in reversed(batches):
        import_steps.annotate_batch(app_context, job.id, batch)
    import_steps.publish_import(app_context, job.id, flag_entries)
    assert api.get(f"/jobs/{job.id}").json()["skipped"][0]["line"] == 19
    assert count_rows(app_context, StoredBlock, Revision) == [0, 0]


def test_importing_a_file_again_changes_nothing(app_context):
    load_corpus(app_context, "c", {"a.conllu": MAKE})
    before = (
        describe_corpus(app_context, OPERATOR, "c"),
        count_rows(app_context, StoredBlock, UploadChunk),
    )
    job = load_corpus(
        app_context, "c", {"a.conllu": MAKE, "b.conllu.gz": gzip.compress(MAKE.encode())}
    )
    assert (job.imported, [skipped_file.state for skipped_file in job.skipped]) == (
        0,
        ["duplicate"] * 2,
    )
    after = (
        describe_corpus(app_context, OPERATOR, "c"),
        count_rows(app_context, StoredBlock, UploadChunk),
    )
    assert after == before


def test_readers_never_see_a_partial_import(app_context, api, small_chunks, monkeypatch):
    load_corpus(app_context, "c", {"a.conllu": MAKE})
    observed_counts, original_write = [], Database.write

    def check_counts_and_write(self, *arguments, **options):
        stored = {
            row[5]: row[7] for row in read_stored_counts(app_context, "c") if row[0] == "object"
        }
        observed_counts.append(fetch_object_counts(api))
        assert stored == observed_counts[-1]
        return original_write(self, *arguments, **options)

    monkeypatch.setattr(Database, "write", check_counts_and_write)
    load_corpus(app_context, "c", {"b.conllu": REACH * 3, "c.conllu": MAKE * 2})
    old_counts, new_counts = {"make": 3}, {"make": 9, "reach": 6}
    assert observed_counts == [old_counts] * observed_counts.count(old_counts) + [
        new_counts
    ] * observed_counts.count(new_counts)
    assert observed_counts.count(old_counts) > 10 and observed_counts.count(new_counts) > 1


def test_stored_counts_equal_index_counts(app_context, shared_data, monkeypatch):
    monkeypatch.setattr("app.index.pair_counts.CHUNK_SIZE", 2000)
    monkeypatch.setattr("app.index.pair_counts.SLICE_ROWS", 100)
    monkeypatch.setattr("app.corpora.cooccurrences.TOKENS_PER_PASS", 1000)
    with gzip.open(shared_data / "treebanks" / "de-gsd.conllu.gz", "rt") as file:
        text = "".join(islice(file, 3000)).rpartition("\n\n")[0]
    load_corpus(app_context, "c", text + "\n\n", "de")
    stored = read_stored_counts(app_context, "c")
    assert len(stored) > 500
    assert stored == compute_index_counts(app_context, "c")


def test_tags_alone_give_relations_and_count_rows(app_context, api):
    vertical = "<s>\nWe\tPP\twe\nmade\tVVD\tmake\na\tDT\ta\ndecision\tNN\tdecision\n</s>\n"
    load_corpus(app_context, "c", {"a.vrt": vertical * 2})
    info = api.get("/corpora/c").json()
    assert (info["parsed"], info["defaults"]["context"]) == (False, "syntactic")
    assert fetch_object_counts(api) == {"make": 2}
    assert read_stored_counts(app_context, "c") == compute_index_counts(app_context, "c") != []

    load_corpus(
        app_context, "bare", {"a.vrt": "<s>\nWe\nmade\na\ndecision\n</s>\n"}, columns="word"
    )
    assert api.get("/corpora/bare").json()["defaults"]["context"] == "L5R5"


@sqlite_only
def test_a_relation_outside_sketches_is_counted_on_demand(app_context):
    sentence = build_conllu("""
        We we PRON 2 nsubj
        try try VERB 0 root
        to to PART 4 mark
        take take VERB 2 xcomp
        into into ADP 6 case
        account account NOUN 4 obl
    """)
    load_corpus(app_context, "c", sentence * 2)
    corpus = open_corpus(app_context, OPERATOR, "c")
    links = load_relation_links(app_context, corpus.revision, "pp_verb_sentence")
    node_counts = NodeCounts.from_corpus(corpus, "account", "NOUN", "syntactic", "lemma_pos")
    candidates = links.count_candidates(node_counts.layer, node_counts.node)
    verbs = [node_counts.layer.texts[term] for term in candidates.collocates]
    assert sorted(
        zip(verbs, candidates.f, candidates.f1, candidates.f2, candidates.n, strict=True)
    ) == [
        ("take", 2, 4, 2, 4),
        ("try", 2, 4, 2, 4),
    ]
    assert load_relation_links(app_context, corpus.revision, "pp_verb_sentence") is links
    load_corpus(app_context, "c", {"b.conllu": MAKE})
    assert not list((app_context.settings.home / "index").glob(f"{corpus.revision}*"))


def test_directories_and_a_metadata_table_give_metadata(app_context, api):
    table = "file;year\na.conllu;1996\nnowhere;2001\n"
    files = {"all/news/a.conllu": MAKE, "all/law/b.conllu": REACH, "all/metadata.csv": table}
    job = load_corpus(app_context, "c", files)
    assert (job.imported, [record.state for record in job.skipped]) == (2, ["metadata"])
    assert "line 3" in job.skipped[0].cause
    with app_context.database.read() as session:
        assert [record.attributes for record in session.query(StoredDocument).order_by("name")] == [
            {"folder": "law"},
            {"folder": "news", "year": "1996"},
        ]


def test_a_stored_upload_reads_as_the_file_did(app_context, monkeypatch):
    monkeypatch.setattr(uploads, "CHUNK_BYTES", 100_000)
    contents = [b"", b"\0", *(random.Random(2).randbytes(size) for size in (100_000, 250_000))]
    files = [IncomingFile(str(len(data)), io.BytesIO(data)) for data in contents]
    job = start_import(app_context, OPERATOR, "c", files, ImportOptions(language="en"))
    for data, (_, file) in zip(
        contents, uploads.iter_stored_uploads(app_context, job.id), strict=True
    ):
        assert file.seek(0, io.SEEK_END) == len(data)
        file.seek(99_990)
        assert file.read(120_000) == data[99_990:219_990]
        file.seek(0)
        assert file.read() == data
    run_jobs(app_context)
    assert count_rows(app_context, UploadChunk) == [0]
