import json
import subprocess
import sys

import pytest

from tests.servers import build_environment

PROGRAM = """
import importlib, json, sys
from numba.core.dispatcher import Dispatcher
from app.admin.warmup import load_kernels
from app.core.app_context import AppContext
from app.runtime.settings import Settings

kernels = [
    value
    for name in sys.argv[1:]
    for value in vars(importlib.import_module("app.index." + name)).values()
    if isinstance(value, Dispatcher)
]
assert not any(kernel.signatures for kernel in kernels)
load_kernels(AppContext(Settings()).task_runner)
print(json.dumps({kernel.py_func.__name__: bool(kernel.signatures) for kernel in kernels}))
"""
MODULES = "attributes edges links ordering pairs subcorpora windows cql.matchers cql.token_sets"
MODULES += " evidence thesaurus usage positions hit_context span_index surface_forms"

CACHE_BUILDING_KERNELS = {
    "_collect_pair_keys",
    "_collect_role_keys",
    "_build_lookup_table",
    "_mark_heads",
    "_count_traits",
    "_count_terms_in_ranges",
    "_count_term_units",
    "_count_words",
}
"""Kernels that build on-disk caches, which a subprocess does for a large corpus."""

NESTED_KERNELS = {"_build_membership_table", "prefetch_context", "_rebuild_hash_table"}
"""Kernels that only other kernels call. Each caller contains its own compiled copy."""


@pytest.mark.timeout(600)
def test_warmup_loads_the_request_kernels(tmp_path):
    command = [sys.executable, "-c", PROGRAM, *MODULES.split()]
    is_loaded = json.loads(subprocess.check_output(command, env=build_environment(tmp_path)))
    exempt_kernels = CACHE_BUILDING_KERNELS | NESTED_KERNELS
    assert exempt_kernels < is_loaded.keys()
    assert {name for name in is_loaded if not is_loaded[name]} - exempt_kernels == set()
