"""Records a release's database, backup and responses in `releases/SCHEMA_VERSION/`.

Run `python -m tests.contract.release_format` once, with the code of the release.
"""

import json
import lzma
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from app.admin.backups import create_backup
from app.core.app_context import AppContext
from app.runtime.settings import Settings
from app.web.application import create_application
from tests.contract import sample_installation
from tests.contract.sample_installation import ENTRY_PATH, send_request
from tests.fixtures.app_context import create_api_client

RELEASES_DIRECTORY = Path(__file__).parent / "releases"
DATABASE_NAME = "firthian.sqlite"

_REQUESTS = f"""
    /me /users /tokens /corpora/parsed /corpora/tagged /corpora/tagged/access /jobs/1
    /corpora/parsed/documents /corpora/parsed/corrections /corpora/parsed/subcorpora
    /corpora/parsed/metadata /corpora/parsed/gold /corpora/parsed/words?min_frequency=1
    /corpora/parsed/sketch?node=decision /corpora/parsed/collocates?node=decision&context=L5R5
    /corpora/parsed/collocates?node=decision&subcorpus=law
    /corpora/parsed/concordance?query=decision /corpora/parsed/concordance?query=shred
    /corpora/tagged/collocates?node=plan /corpora/tagged/concordance?query=plan
    /corpora/parsed/export /corpora/tagged/export
    /gold /gold/gold/verdicts /gold/gold/judgements /gold/gold/agreement
    /lists /lists/1/candidates /lists/3/candidates /lists/1/queues /lists/1/evaluation
    /experiments/1 /dictionaries/learners /dictionaries/learners/entries
    {ENTRY_PATH} {ENTRY_PATH}?version=1 {ENTRY_PATH}?version=3 {ENTRY_PATH}/history
    /dictionaries/learners/entries/2 /dictionaries/learners/export
"""
_COOCCURRENCES_SQL = """
    SELECT name, relation, node, node_pos, preposition, collocate, collocate_pos, f, f1, f2, n
    FROM cooccurrences JOIN corpora USING (revision_id) WHERE name <> 'pending'
"""


def get_response_body(api, path):
    response = api.get(path)
    assert response.is_success, f"GET {path}: {response.status_code} {response.text}"
    return response.json() if "json" in response.headers["content-type"] else response.text


def read_cooccurrences(engine):
    with engine.connect() as connection:
        return sorted(map(list, connection.execute(sa.text(_COOCCURRENCES_SQL))), key=str)


def read_queue_order(api):
    """Lease every candidate of the random queue that has no judgements."""
    cards = send_request(api, "POST", "/queues/2/next", {"count": 50})["items"]
    return [f"{card['collocate']} {card['node']}" for card in cards]


def record_release(home):
    app_context = AppContext(Settings(home=home, database_url=None))
    api = create_api_client(create_application(app_context), app_context, "admin")
    sample_installation.populate_installation(api, app_context)
    responses = {path: get_response_body(api, path) for path in _REQUESTS.split()}
    # This import stays queued, so that a later release has to run it.
    sample_installation.upload_corpus(api, "pending", {"a.vert": sample_installation.TAGGED_TEXT})
    create_backup(app_context.settings, home / "backup", lambda table_name: None)
    with closing(sqlite3.connect(home / DATABASE_NAME)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    files = {name: (home / name).read_bytes() for name in (DATABASE_NAME, "backup")}
    expected = {
        "authorization": api.headers["authorization"],
        "responses": responses,
        "cooccurrences": read_cooccurrences(app_context.database.engine),
        "queue_order": read_queue_order(api),
    }
    files["expected.json"] = json.dumps(expected, indent=1, ensure_ascii=False).encode()
    output_directory = RELEASES_DIRECTORY / app_context.database.get_schema_version()
    output_directory.mkdir(parents=True)
    for name, content in files.items():
        (output_directory / f"{name}.xz").write_bytes(lzma.compress(content))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        record_release(Path(directory))
