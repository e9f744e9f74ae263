import json
import subprocess
import sys

SCRIPT = r"""
import logging, sys
from driftset.cli.logs import configure_logging
from driftset.settings.observability import LogSettings

configure_logging(LogSettings(log_level=sys.argv[1], log_format=sys.argv[2]))
logging.getLogger("faust.app").warning("chatter")
logging.getLogger("aiokafka.conn").debug("the bytes of a login")
for _ in range(3):
    logging.getLogger("aiokafka").error("outage")
    logging.getLogger("driftset.streaming").info("item %s", "a\n\x1b[2J\x9bb")
"""


def log_lines(level, form):
    command = [sys.executable, "-c", SCRIPT, level, form]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout == ""
    assert all(line.isprintable() for line in result.stderr.split("\n"))
    return result.stderr.splitlines()


def test_text_logs_are_quiet_and_items_stay_text():
    lines = [line.split(maxsplit=2)[2] for line in log_lines("INFO", "text")]
    assert lines == ["error   aiokafka: outage", *[r"info    item a\n\x1b[2J\x9bb"] * 3]


def test_json_logs_at_debug_hold_the_chatter_but_no_protocol_bytes():
    entries = [json.loads(line) for line in log_lines("debug", "json")]
    assert [e["message"] for e in entries] == ["chatter", *["outage", "item a\n\x1b[2J\x9bb"] * 3]
    assert entries[0].keys() == {"time", "level", "logger", "message"}
