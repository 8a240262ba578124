"""Progress reports of slow tasks, and the timeout after which a caller receives one."""

from collections.abc import Callable
from contextvars import ContextVar

wait_timeout: ContextVar[float | None] = ContextVar("wait_timeout", default=None)
"""Seconds after which waiting for a task raises `TaskPendingError`. None means no timeout."""
progress_callback: ContextVar[Callable[[float], None]] = ContextVar(
    "progress_callback", default=lambda fraction: None
)
stage_callback: ContextVar[Callable[[str], None]] = ContextVar(
    "stage_callback", default=lambda stage: None
)
"""Receives the name of each slow stage that a command is about to run synchronously."""


class TaskPendingError(Exception):
    """The task is still running: `fraction` (0 to 1) of its `stage` is complete."""

    def __init__(self, stage: str, fraction: float) -> None:
        self.stage, self.fraction = stage, fraction


def report_progress(fraction: float) -> None:
    """Report the completed `fraction` (0 to 1) of the current task to `progress_callback`."""
    progress_callback.get()(float(fraction))
