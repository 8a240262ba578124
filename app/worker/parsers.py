"""Subprocesses that run spaCy, so that parsing uses every core and its memory can be released."""

import logging
from dataclasses import dataclass
from functools import cached_property

from app.core.app_context import AppContext
from app.core.job_leases import to_transient_error
from app.corpora.imports.import_steps import annotate_batch
from app.runtime.errors import FirthianError
from app.runtime.process_pool import ProcessDiedError, ProcessPool
from app.runtime.settings import Settings

BATCHES_PER_PROCESS = 80
"""A process is replaced after about two million words, as spaCy's vocabulary never shrinks."""


@dataclass
class _BatchAnnotator:
    """The task handler of a parse process, which opens its own `AppContext`."""

    settings: Settings

    @cached_property
    def app_context(self) -> AppContext:
        return AppContext(self.settings)

    def __call__(self, task: tuple[int, int, str]) -> None:
        job_id, batch, key = task
        try:
            annotate_batch(self.app_context, job_id, batch, key)
        except FirthianError:
            raise
        except Exception as error:
            # A library's exception may not survive pickling.
            if transient_error := to_transient_error(error):
                raise transient_error from error
            logging.getLogger(__name__).exception("Batch %d of job %d failed", batch, job_id)
            raise RuntimeError(f"{type(error).__name__}: {error}") from error


class BatchParser:
    """Annotates batches of import jobs in up to `settings.processes` subprocesses."""

    def __init__(self, settings: Settings) -> None:
        self._process_pool = ProcessPool(
            _BatchAnnotator(settings),
            max_processes=settings.processes,
            max_tasks_per_process=BATCHES_PER_PROCESS,
        )

    def annotate_in_subprocess(self, job_id: int, batch: int, key: str) -> None:
        """Annotate `batch`. Raises the process's error, or `RuntimeError` if the process dies."""
        try:
            self._process_pool.run_task((job_id, batch, key))
        except ProcessDiedError:
            # A step is not retried after a `FirthianError`.
            raise RuntimeError("A parse process died. It may be short of memory.") from None
