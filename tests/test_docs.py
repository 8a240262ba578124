"""The manual covers every command, setting, measure and relation, and its links resolve."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

from app.cli.main import cli
from app.nlp.relations.matcher import RELATIONS
from app.runtime.settings import Settings
from app.stats.measures import MEASURES

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("api", [f"`firthian {name}`" for name in get_command(cli).commands]),
        ("server", [f"FIRTHIAN_{name.upper()}" for name in Settings.model_fields]),
        ("measures", [f"`{name}`" for name in MEASURES]),
        ("grammar", [f"`{name}`" for name in RELATIONS]),
    ],
)
def test_everything_is_documented(page, names):
    assert [name for name in names if name not in PAGES[ROOT / "docs" / f"{page}.md"]] == []


def test_links_resolve_and_the_readme_lists_every_page():
    links = {
        page: {(page.parent / link).resolve() for link in re.findall(r"\]\(([\w./-]+)[#)]", text)}
        for page, text in PAGES.items()
    }
    assert [link for link in set().union(*links.values()) if not link.exists()] == []
    assert set(PAGES) - links[ROOT / "README.md"] == {ROOT / "README.md"}


def test_links_to_headings_resolve():
    anchors = {
        (page, re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-"))
        for page, text in PAGES.items()
        for heading in re.findall(r"^#+ (.+)", text, re.MULTILINE)
    }
    links = {
        ((page.parent / path).resolve() if path else page, anchor)
        for page, text in PAGES.items()
        for path, anchor in re.findall(r"\]\(([\w./-]*)#([\w-]+)\)", text)
    }
    assert links
    assert links - anchors == set()


def test_the_files_that_the_architecture_cites_exist():
    paths = re.findall(r"`(\w+/[\w./]*)`", PAGES[ROOT / "docs" / "architecture.md"])
    assert len(paths) > 40
    assert [
        path
        for path in paths
        if not (
            path.startswith("FIRTHIAN_") or (ROOT / "app" / path).exists() or (ROOT / path).exists()
        )
    ] == []
