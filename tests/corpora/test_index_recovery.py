import json
import os
import shutil

import pytest

from app.core.app_context import AppContext
from app.index import arrays, cache
from app.web.application import create_application
from tests.corpora.counts import fetch_object_counts
from tests.corpus_builders import build_verb_object, load_corpus
from tests.fixtures.app_context import create_api_client, sqlite_only

pytestmark = sqlite_only
EXPECTED_COUNTS = {"make": 3, "reach": 2}


@pytest.fixture
def index_directory(app_context, monkeypatch):
    """The index directory of a newly imported corpus `c`."""
    monkeypatch.setattr(cache, "RECHECK_SECONDS", 0)
    load_corpus(
        app_context,
        "c",
        build_verb_object("make", "decision", 3) + build_verb_object("reach", "decision", 2),
    )
    return next(path for path in (app_context.settings.home / "index").iterdir() if not path.suffix)


def create_restarted_client(app_context):
    """Return an API client of a new `AppContext` with the same settings, as after a restart."""
    restarted_context = AppContext(app_context.settings)
    return create_api_client(create_application(restarted_context), restarted_context, "reader")


def fill_column_with_zeros(directory):
    """Overwrite an index column with zeros, preserving the file's size and modification time."""
    path = directory / "lemma_pos-column.int32"
    original_stat = path.stat()
    with path.open("r+b") as file:
        file.write(bytes(original_stat.st_size))
    os.utime(path, ns=(original_stat.st_atime_ns, original_stat.st_mtime_ns))


def corrupt_manifest_label(directory):
    path = directory / arrays.MANIFEST
    path.write_text(path.read_text().replace('"object"', '"tcejbo"'))


CORRUPTIONS = {
    "same size": fill_column_with_zeros,
    "labels": corrupt_manifest_label,
    "truncated": lambda directory: os.truncate(directory / "syntactic-starts.uint32", 4),
    "file missing": lambda directory: (directory / "upos.uint8").unlink(),
    "manifest": lambda directory: (directory / arrays.MANIFEST).write_text("[]"),
    "directory deleted": lambda directory: shutil.rmtree(directory.parent),
    "older format": lambda directory: directory.rename(
        directory.with_name(directory.name[:12] + "-1")
    ),
}


@pytest.mark.parametrize("corrupt_index", CORRUPTIONS.values(), ids=CORRUPTIONS)
def test_a_corrupt_index_is_rebuilt_while_serving_and_at_startup(
    app_context, api, index_directory, corrupt_index
):
    assert fetch_object_counts(api) == EXPECTED_COUNTS
    corrupt_index(index_directory)
    assert fetch_object_counts(api) == EXPECTED_COUNTS
    assert (index_directory / "upos.uint8").exists()
    shutil.rmtree(index_directory.with_name(index_directory.name[:12] + "-1"), ignore_errors=True)
    corrupt_index(index_directory)
    assert fetch_object_counts(create_restarted_client(app_context)) == EXPECTED_COUNTS
    assert [path for path in index_directory.parent.iterdir() if not path.suffix] == [
        index_directory
    ]


def test_data_loss_from_a_power_failure_is_detected(app_context, index_directory):
    fill_column_with_zeros(index_directory)
    (index_directory / "checked.json").write_text(
        json.dumps([0, arrays.read_file_stamps(index_directory)])
    )
    assert fetch_object_counts(create_restarted_client(app_context)) == EXPECTED_COUNTS


def test_a_copied_index_is_used_without_a_rebuild(
    app_context, index_directory, tmp_path, monkeypatch
):
    shutil.copytree(index_directory, tmp_path / "copy", copy_function=shutil.copy)
    shutil.rmtree(index_directory)
    (tmp_path / "copy").rename(index_directory)
    monkeypatch.delattr("app.corpora.revisions.build_index")
    assert fetch_object_counts(create_restarted_client(app_context)) == EXPECTED_COUNTS
