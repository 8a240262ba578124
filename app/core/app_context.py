"""The dependencies of every service: the settings, the database, caches and background tasks."""

import threading
from collections.abc import Callable
from functools import cached_property
from operator import call
from typing import Any

from app.db.database import Database
from app.runtime.logs import configure_logging
from app.runtime.process_pool import ProcessPool
from app.runtime.settings import Settings
from app.runtime.tasks import TaskRunner
lazy from app.index.cache import IndexCache


class AppContext:
    """One per process, shared by its threads. Constructing it migrates the database if needed."""

    def __init__(self, settings: Settings) -> None:
        if settings.log_level:
            configure_logging(settings.log_level)
        self.settings = settings
        self.database = Database(settings)
        self.database.migrate_schema()
        # Each build gets a new low-priority process, whose memory is released when it ends.
        self.task_runner = TaskRunner(ProcessPool(call, max_tasks_per_process=1, niceness=5))
        self._components: dict[Callable[[], Any], Any] = {}
        self._components_lock = threading.Lock()

    @cached_property
    def indexes(self) -> IndexCache:
        # Commands that only use the database start without the numeric libraries.
        return IndexCache(self.settings.home / "index")

    def get_component[T](self, factory: Callable[[], T]) -> T:
        """Return the result of `factory`, such as a cache, which is called once per context.

        Shallow copies of the context share their components.
        """
        with self._components_lock:
            if factory not in self._components:
                self._components[factory] = factory()
            return self._components[factory]  # type: ignore[no-any-return]

    def close(self) -> None:
        """Stop the background threads and subprocesses, and close the database connections."""
        self.task_runner.close()
        for component in list(self._components.values()):
            if hasattr(component, "close"):
                component.close()
        self.database.engine.dispose()
