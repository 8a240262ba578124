import builtins
import io
import os

from app.runtime.settings import Settings


def test_the_default_process_count_respects_a_cgroup_quota(monkeypatch):
    quota_path, real_open, real_exists = "/sys/fs/cgroup/cpu.max", open, os.path.exists

    def open_file(path, *arguments, **options):
        if path == quota_path:
            return io.StringIO("50000 100000")
        return real_open(path, *arguments, **options)

    monkeypatch.delenv("FIRTHIAN_PROCESSES", raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os.path, "exists", lambda path: path == quota_path or real_exists(path))
    monkeypatch.setattr(builtins, "open", open_file)
    assert Settings().processes == 1
