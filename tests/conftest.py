import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.prerequisites import skip_unless_ci

pytest_plugins = [
    "tests.fixtures.app_context",
    "tests.fixtures.browser",
    "tests.fixtures.sample_data",
    "tests.fixtures.judging",
]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# Parallel workers use every core, so the idle threads of BLAS and OpenMP would only busy-wait.
os.environ.setdefault("OMP_NUM_THREADS", "1")
gc.set_threshold(50_000)

FIRST_TEST_PATHS = [
    # This compiles the query kernels into numba's cache, while other workers run tests without any.
    "tests/admin/test_warmup.py",
    "tests/formats/",
    "tests/nlp/",
    "tests/stats/",
    # These have the slowest files. Run last, one would leave the other workers idle.
    "tests/browser/",
    "tests/web/",
    "tests/ranker/",
    "tests/cli/",
    "tests/index/",
]


def pytest_xdist_auto_num_workers():
    """Use one worker more than there are cores, as tests also wait for timers and disk writes."""
    return os.process_cpu_count() + 1


def pytest_collection_modifyitems(items):
    """Move the tests in `FIRST_TEST_PATHS` to the front, in that order."""
    items.sort(key=lambda item: [not item.nodeid.startswith(path) for path in FIRST_TEST_PATHS])


def pytest_collection_finish():
    """Exclude the imported modules from garbage collection."""
    gc.freeze()


@pytest.fixture(scope="session")
def shared_data():
    """The directory of public test data. The test is skipped if it does not exist."""
    default_directory = Path(__file__).parents[2] / "shared" / "data"
    data_directory = Path(os.environ.get("FIRTHIAN_TEST_DATA", default_directory))
    if not data_directory.is_dir():
        skip_unless_ci(f"No public test data in {data_directory}; set FIRTHIAN_TEST_DATA.")
    return data_directory
