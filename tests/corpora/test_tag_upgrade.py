"""Corpora that an earlier release stored with X and with unresolved lemmas."""

from datetime import datetime

import polars as pl
import sqlalchemy as sa
from typer.testing import CliRunner

from app.admin.backups import create_backup, restore_backup
from app.cli.main import cli
from app.core.jobs import find_upgrade_jobs
from app.db.database import Database, upgrade_schema
from app.nlp.packing import PackedTokens
from app.nlp.tokens import SCHEMA
from app.runtime.settings import Settings
from tests.corpus_builders import run_jobs

CORPORA = {
    "claws": "took/take/VVD/VERB 2/@card@/CRD/X hard/hard/AJ0/X decisions/|decision|/NN2/X",
    "lemmas": "dogs/dog|dogs/NNS/NOUN that/that/IN/SCONJ web/web/NN/NOUN site/site/NN/X",
    "current": "dogs/dog/NNS/NOUN bark/bark/VBP/VERB",
}


def create_old_database(home):
    settings = Settings(home=home, database_url=None)
    with Database(settings).write() as session:
        upgrade_schema(connection := session.connection(), "0011")
        (schema := sa.MetaData()).reflect(connection)
        for key, (name, text) in enumerate(CORPORA.items(), 1):
            rows = [token.split("/") for token in text.split()]
            tokens = pl.DataFrame(rows, ["word", "lemma", "tag", "upos"], orient="row")
            tokens = tokens.with_columns(
                feats=pl.lit(""),
                deprel=pl.lit(""),
                head=0,
                sentence_start=pl.row_index() == 0,
                space_after=True,
                written=None,
            )
            data, types = PackedTokens.from_table(tokens.cast(SCHEMA)).to_parquet()
            values = {
                **dict.fromkeys(("id", "corpus_id", "job_id", "block_id", "revision_id"), key),
                **dict.fromkeys(
                    ("number", "upload", "source", "piece", "start", "done", "total"), 0
                ),
                **dict.fromkeys(("name", "key", "kind", "stage"), name),
                **{"defaults": {}, "parameters": {}, "attributes": {}},
                **{"language": "en", "created_at": datetime(2027, 1, 1), "pre_annotated": True},
                **{"data": data, "types": types, "tokens": len(rows), "blocks": [key]},
                **{"sentences": 1, "documents": 1, "parsed": False},
            }
            for table_name in ("corpora", "jobs", "sources", "blocks", "documents", "revisions"):
                table = schema.tables[table_name]
                values["state"] = "done" if table_name == "jobs" else "imported"
                row = {column: value for column, value in values.items() if column in table.c}
                connection.execute(table.insert().values(row))
    return settings


def test_the_upgrade_recounts_only_the_corpora_that_change(app_context, tmp_path, request):
    create_backup(create_old_database(tmp_path / "old"), tmp_path / "backup", lambda _: None)
    restore_backup(app_context.settings, tmp_path / "backup", lambda _: None)
    api = request.getfixturevalue("api")

    def export_tokens(corpus):
        lines = api.get(f"/corpora/{corpus}/export").text.splitlines()
        return " ".join("/".join(line.split("\t")[2:4]) for line in lines if "\t" in line)

    assert export_tokens("claws") == "take/VERB @card@/X hard/X |decision|/X"
    assert len(find_upgrade_jobs(app_context)) == 2
    run_jobs(app_context)
    assert find_upgrade_jobs(app_context) == []
    assert export_tokens("claws") == "take/VERB 2/NUM hard/ADJ decision/NOUN"
    assert export_tokens("lemmas") == "dogs/NOUN that/SCONJ web/NOUN site/X"
    assert api.get("/corpora/current").json()["revision"] == "current"


def test_a_command_waits_for_the_recount(tmp_path):
    create_old_database(tmp_path)
    environment = {"FIRTHIAN_HOME": str(tmp_path), "FIRTHIAN_DATABASE_URL": None}
    arguments = ["collocates", "claws", "decision", "--relation", "object", "--format", "json"]
    result = CliRunner().invoke(cli, arguments, env=environment, catch_exceptions=False)
    assert '"collocate":"take"' in result.stdout
