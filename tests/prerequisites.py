import os

import pytest


def skip_unless_ci(reason):
    """Skip the test because an external dependency is missing, or fail it if `CI` is set."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
