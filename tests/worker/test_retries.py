"""A step retries transient errors until a timeout that starts at its first failure."""

import errno
from types import SimpleNamespace

import pytest
import tenacity

from app.core.job_leases import TransientError
from app.worker import workflows

DISK_FULL = OSError(errno.ENOSPC, "No space left on device")


@pytest.fixture
def clock(monkeypatch):
    """A fake clock for tenacity, which also collects the errors recorded for the job."""
    clock = SimpleNamespace(seconds=1.0, recorded_errors=[])

    def advance_clock(seconds):
        clock.seconds += seconds

    fake_time = SimpleNamespace(monotonic=lambda: clock.seconds, sleep=advance_clock)
    monkeypatch.setattr(tenacity, "time", fake_time)
    monkeypatch.setattr(tenacity.nap, "time", fake_time)
    monkeypatch.setattr(
        workflows.maintenance,
        "record_job_error",
        lambda app_context, job_id, error: clock.recorded_errors.append(str(error)),
    )
    return clock


def test_a_step_that_ran_longer_than_the_timeout_is_still_retried(clock):
    def run_step():
        if clock.recorded_errors:
            return "done"
        clock.seconds += 2 * workflows.RETRY_TIMEOUT_SECONDS
        raise DISK_FULL

    assert workflows.retry_transient_errors(None, 1, run_step) == "done"
    assert clock.recorded_errors == [str(DISK_FULL)]


def test_a_persistent_transient_error_is_raised_after_the_timeout(clock):
    def run_step():
        raise DISK_FULL

    with pytest.raises(TransientError, match="No space left"):
        workflows.retry_transient_errors(None, 1, run_step)
    assert 0 < clock.seconds - workflows.RETRY_TIMEOUT_SECONDS <= 31


def test_another_error_is_not_retried(clock):
    with pytest.raises(ZeroDivisionError):
        workflows.retry_transient_errors(None, 1, lambda: 1 / 0)
    assert not clock.recorded_errors
