import difflib
from pathlib import Path

import pytest

SNAPSHOT_DIRECTORY = Path(__file__).parent / "snapshots"


def pytest_addoption(parser):
    parser.addoption(
        "--update-contract",
        action="store_true",
        help="Rewrite tests/contract/snapshots from the current code.",
    )


@pytest.fixture
def assert_snapshot(request):
    """Return a function that compares `lines` with the file `snapshots/{name}.txt`."""

    def compare_lines(name, lines):
        path = SNAPSHOT_DIRECTORY / f"{name}.txt"
        actual = "".join(f"{line.rstrip()}\n" for line in lines)
        if request.config.getoption("--update-contract", default=False):
            path.write_text(actual, encoding="utf-8")
        expected = path.read_text(encoding="utf-8")
        if actual != expected:
            difference = difflib.unified_diff(
                expected.splitlines(), actual.splitlines(), path.name, "actual", lineterm=""
            )
            pytest.fail(
                "The public contract changed. If that is intended, add it to CHANGELOG.md and run "
                "`pytest tests/contract --update-contract`.\n" + "\n".join(difference),
                pytrace=False,
            )

    return compare_lines
