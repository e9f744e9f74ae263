"""Logs on standard error: quiet and readable, or JSON."""

import logging
from datetime import UTC, datetime

import orjson

from driftset.settings.observability import LogSettings
from driftset.text import escape_json_controls, printable

LIBRARY_PAUSE = 30
"""Seconds before a library may repeat itself: clients report an outage many times a second."""


def configure_logging(settings: LogSettings) -> None:
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    debug = level == logging.DEBUG
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if settings.log_format == "json" else _Text())
    if not debug:
        handler.addFilter(_LibraryPause())
    # Below info, the libraries log records and the steps of a login.
    logging.basicConfig(
        level=logging.INFO if debug else logging.ERROR, handlers=[handler], force=True
    )
    logging.getLogger("driftset").setLevel(level)
    logging.captureWarnings(True)


def _is_ours(record: logging.LogRecord) -> bool:
    return record.name.partition(".")[0] == "driftset"


class _LibraryPause(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._last_heard: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if _is_ours(record):
            return True
        source = record.name, record.lineno
        if record.created < self._last_heard.get(source, 0) + LIBRARY_PAUSE:
            return False
        self._last_heard[source] = record.created
        return True


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        time = self.formatTime(record, "%Y-%m-%d %H:%M:%S")
        source = "" if _is_ours(record) else f"{record.name}: "
        return f"{time} {record.levelname.lower():7} {source}{printable(record.message)}"


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        # A file's name may hold lone surrogates, which are not UTF-8.
        valid = {key: text.encode(errors="replace").decode() for key, text in entry.items()}
        return escape_json_controls(orjson.dumps(valid)).decode()
