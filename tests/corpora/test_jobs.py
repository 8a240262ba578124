import errno
import gzip
import io
import tempfile
from datetime import timedelta

import pytest

from app.admin import maintenance
from app.core import jobs
from app.core.job_leases import LeaseLostError, acquire_job_lease, to_transient_error
from app.corpora.imports import import_steps, previews, unpacking
from app.db.base import get_utc_now
from app.db.corpora import Revision, StoredBlock
from app.db.database import Database
from app.db.imports import PendingChunk, UploadChunk
from app.db.jobs import Job
from app.dictionaries.removed_sources import flag_entries
from app.formats import annotated
from tests.corpora.counts import count_rows, fetch_object_counts, read_stored_counts
from tests.corpus_builders import build_verb_object, load_corpus, run_jobs
from tests.fixtures.app_context import build_site_url, sqlite_only

TEXT = build_verb_object("make", "decision", 4) + build_verb_object("reach", "decision", 3)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(annotated, "TEXT_CHUNK_BYTES", 500)
    monkeypatch.setattr(unpacking, "BATCH_COST", 1)


def upload_files(api, files=None, corpus="c", **fields):
    parts = [
        ("files", name_and_content) for name_and_content in (files or {"a.conllu": TEXT}).items()
    ]
    return api.post(f"/corpora/{corpus}/imports", data={"language": "en"} | fields, files=parts)


def test_a_cancelled_import_adds_nothing_and_a_retry_resumes(app_context, api):
    job_id = upload_files(api).json()["id"]
    first_batch, second_batch, *_ = import_steps.unpack_uploads(app_context, job_id)
    import_steps.annotate_batch(app_context, job_id, first_batch)
    jobs.update_job(
        app_context, job_id, since=get_utc_now() - timedelta(seconds=10), total=Job.done * 4
    )
    running = api.get(f"/jobs/{job_id}").json()
    assert running["progress"] == 0.25
    assert 30 <= running["seconds_left"] < 60 and running["tokens_per_second"] > 0

    assert api.post(f"/jobs/{job_id}/retry").status_code == 409
    assert api.post(f"/jobs/{job_id}/cancel").json()["state"] == "cancelled"
    with pytest.raises(LeaseLostError):
        import_steps.annotate_batch(app_context, job_id, second_batch)
    with pytest.raises(LeaseLostError):
        import_steps.publish_import(app_context, job_id, flag_entries)
    assert api.get("/corpora/c").json()["revision"] is None

    api.post(f"/jobs/{job_id}/retry")
    assert first_batch not in import_steps.unpack_uploads(app_context, job_id)
    run_jobs(app_context)
    assert fetch_object_counts(api) == {"make": 4, "reach": 3}
    assert api.post(f"/jobs/{job_id}/cancel").status_code == 409


@sqlite_only
def test_a_retry_skips_a_file_that_another_job_has_imported(app_context, api):
    job_id = upload_files(api).json()["id"]
    import_steps.unpack_uploads(app_context, job_id)
    api.post(f"/jobs/{job_id}/cancel")
    load_corpus(app_context, "c", TEXT)
    api.post(f"/jobs/{job_id}/retry")
    run_jobs(app_context)
    assert fetch_object_counts(api) == {"make": 4, "reach": 3}


class SimulatedCrash(BaseException):
    pass


def test_counts_are_correct_after_a_crash_before_each_transaction(app_context, api, monkeypatch):
    load_corpus(app_context, "undisturbed", {"old.conllu": TEXT * 2, "a.conllu": TEXT})
    load_corpus(app_context, "c", {"old.conllu": TEXT * 2})
    job_id, original_write, writes_until_crash = upload_files(api).json()["id"], Database.write, [0]

    def write_or_crash(*arguments, **options):
        writes_until_crash[0] -= 1
        if writes_until_crash[0] == 0:
            raise SimulatedCrash
        return original_write(*arguments, **options)

    monkeypatch.setattr(Database, "write", write_or_crash)
    for crash_at_write in range(1, 100):
        writes_until_crash[0] = crash_at_write
        try:
            run_jobs(app_context)
            break
        except SimulatedCrash:
            assert fetch_object_counts(api) in ({"make": 8, "reach": 6}, {"make": 12, "reach": 9})
    assert crash_at_write > 10
    assert api.get(f"/jobs/{job_id}").json()["state"] == "done"
    assert read_stored_counts(app_context, "c") == read_stored_counts(app_context, "undisturbed")
    assert count_rows(app_context, Revision, PendingChunk) == [2, 0]


def test_only_the_latest_lease_of_one_job_per_corpus_may_write(app_context, api):
    first_job_id, second_job_id = (upload_files(api).json()["id"] for _ in range(2))
    stale_context, _ = acquire_job_lease(app_context, first_job_id, None)
    current_context, _ = acquire_job_lease(app_context, first_job_id, None)
    jobs.update_job(current_context, first_job_id, stage="Mine")
    with pytest.raises(LeaseLostError):
        jobs.update_job(stale_context, first_job_id, stage="No, mine")
    with pytest.raises(LeaseLostError):
        acquire_job_lease(app_context, second_job_id, None)


@sqlite_only
def test_a_full_disk_is_a_transient_error(app_context, api, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    job_id = upload_files(api, {"a.conllu.gz": gzip.compress(TEXT.encode())}).json()["id"]
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "write", raise_disk_full)
    with pytest.raises(OSError) as raised:
        import_steps.unpack_uploads(app_context, job_id)
    assert to_transient_error(raised.value)


def test_jobs_are_shown_to_those_who_see_their_corpus(app_context, api, create_client):
    member, non_member = create_client("lexicographer"), create_client("annotator")
    job_id = upload_files(api).json()["id"]
    api.put("/corpora/c/access", json={"audience": "members", "members": ["lexicographer"]})
    assert [client.get("/jobs").json()["total"] for client in (member, non_member)] == [1, 0]
    assert [client.get(f"/jobs/{job_id}").status_code for client in (member, non_member)] == [
        200,
        404,
    ]
    assert member.post(f"/jobs/{job_id}/cancel").status_code == 403


def test_abandoned_imports_are_deleted_after_a_week(app_context, api):
    load_corpus(app_context, "c", build_verb_object("take", "decision"))
    expected_row_counts = count_rows(app_context, Job, UploadChunk, StoredBlock)
    job_id = upload_files(api).json()["id"]
    import_steps.annotate_batch(
        app_context, job_id, import_steps.unpack_uploads(app_context, job_id)[0]
    )
    api.post(f"/jobs/{job_id}/cancel")
    maintenance.delete_expired_records(app_context)
    assert api.get(f"/jobs/{job_id}").json()["can_retry"]
    for aged_job_id in (job_id - 1, job_id):
        jobs.update_job(app_context, aged_job_id, finished_at=get_utc_now() - timedelta(days=8))
    maintenance.delete_expired_records(app_context)
    assert count_rows(app_context, Job, UploadChunk, StoredBlock) == expected_row_counts


def build_multipart_request(*parts, end="--"):
    """Return request arguments for (disposition, value) `parts`. Empty `end` truncates the body."""
    body = "".join(
        f"--b\r\nContent-Disposition: form-data; {disposition}\r\n\r\n{value}\r\n"
        for disposition, value in parts
    )
    return {
        "content": (body + (end and "--b--\r\n")).encode(),
        "headers": {"content-type": "multipart/form-data; boundary=b"},
    }


def test_an_upload_is_stored_atomically(app_context, api, monkeypatch):
    monkeypatch.setattr("app.corpora.imports.uploads.CHUNK_BYTES", 100)
    monkeypatch.setattr("app.db.bulk._FLUSH_BYTES", 100)
    file, language = ('name="files"; filename="Größe.conllu"', TEXT), ('name="language"', "en")
    for request_arguments, cause in [
        (build_multipart_request(language, file, end=""), "was interrupted"),
        (build_multipart_request(file), "needs a language"),
        (build_multipart_request(language), "at least one file"),
        (build_multipart_request(language, file, ('name="encoding"', "x")), "Unknown encoding"),
        (build_multipart_request(file) | {"content": b"--b\r\n: no name\r\n"}, "well-formed"),
        ({"json": {}}, "multipart/form-data"),
    ]:
        response = api.post("/corpora/c/imports", **request_arguments)
        assert response.status_code == 422
        assert cause in response.json()["detail"]
    assert count_rows(app_context, Job, UploadChunk) == [0, 0]
    assert (
        api.post("/corpora/c/imports", **build_multipart_request(file, language)).status_code == 202
    )
    run_jobs(app_context)
    assert api.get("/corpora/c/documents").json()["items"][0]["name"] == "Größe.conllu"
    assert fetch_object_counts(api) == {"make": 4, "reach": 3}


def test_a_preview_shows_parsed_files_and_the_import_starts_with_other_options(app_context, api):
    vertical = "<s>\nx\tCafés\tNNS\tcafé\nx\topen\tVVP\topen\n</s>\n".encode("cp1252")
    table = b"id,title,body\n7,A long title of many words,The text of it stands here.\n"
    job = upload_files(api, {"a.vrt": vertical, "b.csv": table}, preview="true").json()
    run_jobs(app_context)
    job_path = f"/jobs/{job['id']}"
    assert api.get(job_path).json()["state"] == "held"
    invalid_preview = api.get(f"{job_path}/preview", params={"encoding": "utf-8"}).json()["files"][
        0
    ]
    assert "Line 2" in invalid_preview["fault"]

    options = {"encoding": "cp1252", "columns": "_,word,pos,lemma", "text_column": "title"}
    tagged, raw = api.get(f"{job_path}/preview", params=options).json()["files"]
    assert (tagged["sentences"], tagged["tokens"][0]["lemma"]) == (["Cafés open"], "café")
    assert (raw["sentences"], "body" in raw["metadata"]) == (["A long title of many words"], True)
    assert (raw["text_column"], tagged["encoding"]) == ("title", "cp1252")
    assert "Cafés open" in api.get(build_site_url(job_path), params=options).text

    assert api.post(f"{job_path}/start", json=options | {"pipeline": "none"}).status_code == 202
    assert api.post(f"{job_path}/start").status_code == 409
    run_jobs(app_context)
    assert api.get("/corpora/c/concordance?query=café").json()["total"] == 1


def test_a_preview_unpacks_only_the_head_of_a_large_file(monkeypatch):
    monkeypatch.setattr("app.formats.archives.HEAD_BYTES", 1)
    truncated_gzip = gzip.compress(TEXT.encode() * 4000)[:-100]
    options = previews.ImportOptions(language="en")
    (preview,) = previews.preview_files(
        [("a.conllu.gz", io.BytesIO(truncated_gzip))], options
    ).files
    assert preview.sentences[0] == "We make a decision ."
