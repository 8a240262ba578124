"""An installed Firthian works outside its source directory."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from tests.corpus_builders import build_verb_object
from tests.fixtures.app_context import PASSWORD
from tests.prerequisites import skip_unless_ci
from tests.servers import build_environment, run_server

ROOT = Path(__file__).parents[2]


def run_command(*arguments, **options):
    return subprocess.check_output([str(argument) for argument in arguments], text=True, **options)


def run_uv(*arguments):
    if not (program := shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv")):
        skip_unless_ci("No uv beside Python or on the PATH.")
    run_command(program, *arguments, "--quiet", "--no-build-isolation", "--python", sys.executable)


def build_wheel(output_directory):
    run_uv("build", "--wheel", "--out-dir", output_directory, ROOT)
    return next(output_directory.glob("*.whl"))


def create_git_repository(git_directory):
    """Commit the working tree to a new bare repository in `git_directory`; return its pip URL."""
    if not shutil.which("git"):
        skip_unless_ci("No git on the PATH.")
    git = [
        "git",
        "--git-dir",
        git_directory,
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.org",
    ]
    run_command(*git, "init", "--quiet", "--bare")
    run_command(*git, "--work-tree", ROOT, "add", ".", cwd=ROOT)
    run_command(*git, "--work-tree", ROOT, "commit", "--quiet", "--no-gpg-sign", "--message", "All")
    return f"git+{git_directory.as_uri()}"


def list_files(directory):
    """Return the relative paths of the files under `directory`, except bytecode caches."""
    return {
        path.relative_to(directory)
        for path in directory.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


def list_package_files():
    """Return the paths that an installation must have under `app`: code and package data."""
    paths = list_files(ROOT / "app")
    for name in ("templates", "static", "migrations"):
        paths |= {name / path for path in list_files(ROOT / name)}
    assert {".css", ".html", ".js", ".lark", ".toml", ".tsv"} <= {path.suffix for path in paths}
    return paths


@pytest.mark.parametrize("build_source", [build_wheel, create_git_repository])
def test_an_installation_has_all_package_data_and_serves(build_source, tmp_path):
    target = tmp_path / "packages"
    run_uv("pip", "install", "--no-deps", "--target", target, build_source(tmp_path / "source"))
    assert list_files(target / "app") == list_package_files()

    (tmp_path / "a.conllu").write_text(build_verb_object("make", "decision", 3))
    # A new installation would compile every kernel again, and that is not what is tested here.
    env = build_environment(tmp_path / "home", PYTHONPATH=str(target), NUMBA_DISABLE_JIT="1")
    process_options, executable = {"env": env, "cwd": tmp_path}, target / "bin" / "firthian"
    assert str(target) in run_command(
        sys.executable, "-c", "import app; print(app.__file__)", **process_options
    )

    run_command(executable, "import", "c", "a.conllu", "--language", "en", **process_options)
    with (
        run_server(env, "--no-worker", command=[executable], cwd=tmp_path) as (
            base_url,
            setup_link,
            _,
        ),
        httpx2.Client(base_url=base_url, timeout=60, trust_env=False) as client,
    ):
        client.post(setup_link, data={"name": "ada", "password": PASSWORD})
        page = client.get("/corpora/c/sketch?node=decision&pos=NOUN").text
        assert "verbs with" in page
        assets = [part for part in page.split('"') if part.startswith("/static/")]
        assert {client.get(asset).status_code for asset in assets} == {200}
        api_result = client.get("/api/v1/corpora/c/collocates?node=decision&relation=object").json()
    assert (api_result["items"][0]["collocate"], api_result["items"][0]["f"]) == ("make", 3)
    arguments = ["collocates", "c", "decision", "--relation", "object", "--format", "json"]
    assert json.loads(run_command(executable, *arguments, **process_options)) == api_result
