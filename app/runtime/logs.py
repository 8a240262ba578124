"""Configures logging to stderr: one JSON object per line, or plain text on a terminal."""

import logging
import sys

lazy from structlog import contextvars, dev, processors, stdlib


def configure_logging(level: str) -> None:
    """Log Firthian's events at `level` and above. Libraries log only warnings and errors."""

    # Both traceback formatters omit local variables, which may hold passwords.
    terminal_processors = [dev.ConsoleRenderer(exception_formatter=dev.plain_traceback)]
    json_processors = [processors.format_exc_info, processors.JSONRenderer()]
    handler = logging.StreamHandler()
    handler.setFormatter(
        stdlib.ProcessorFormatter(
            foreign_pre_chain=[
                processors.TimeStamper("iso", key="time"),
                stdlib.add_log_level,
                stdlib.add_logger_name,
                contextvars.merge_contextvars,
                stdlib.ExtraAdder(),
            ],
            processors=[
                stdlib.ProcessorFormatter.remove_processors_meta,
                *(terminal_processors if sys.stderr.isatty() else json_processors),
            ],
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.captureWarnings(True)
    logging.getLogger("app").setLevel(level.upper())
    # DBOS adds its own handler unless its logger already has one.
    logging.getLogger("dbos").addHandler(logging.NullHandler())
