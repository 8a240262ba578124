"""Checks of the whole program: which modules get imported, and that migrations match the models."""

import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from app.core.app_context import AppContext
from app.db.schema import Base
from app.runtime.settings import Settings


def list_imported_modules(code):
    """Run `code` in a new interpreter; return the set of its printed words and imported modules."""
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_help_loads_no_numeric_library():
    module_names = list_imported_modules(
        "from app.cli.main import cli; cli(['--help'], standalone_mode=False)"
    )
    assert "typer" in module_names
    assert not module_names & {"numpy", "numba", "polars", "scipy", "spacy", "sqlalchemy"}


@pytest.mark.parametrize("command", ["user", "corpus", "job"])
def test_a_command_that_only_reads_the_database_loads_no_numeric_library(
    command, tmp_path, monkeypatch
):
    monkeypatch.setenv("FIRTHIAN_HOME", str(tmp_path))
    monkeypatch.delenv("FIRTHIAN_DATABASE_URL", raising=False)
    AppContext(Settings()).database.engine.dispose()
    module_names = list_imported_modules(
        f"from app.cli.main import cli; cli(['{command}', 'list'], standalone_mode=False)"
    )
    assert "sqlalchemy" in module_names
    assert not module_names & {"numpy", "numba", "polars", "scipy"}


def test_the_web_process_never_loads_spacy():
    module_names = list_imported_modules("import app.web.application, app.admin.warmup")
    assert "app.corpora.imports.previews" in module_names
    assert "spacy" not in module_names


def test_the_migrations_build_the_tables_that_the_models_declare(app_context):
    with app_context.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []
