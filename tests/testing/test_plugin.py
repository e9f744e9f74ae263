"""The fixtures as a user's project meets them."""

import subprocess
import sys

import pytest

from driftset.testing import choice
from driftset.testing.process import Process
from driftset.testing.support import UnavailableError

TESTS = """
def test_any_broker(driftset_broker, driftset_app):
    driftset_broker.produce(driftset_app, [["a"], b"raw", None])
    assert [r.value() for r in driftset_broker.records(driftset_app)] == [b'["a"]', b"raw", None]

def test_real_kafka(driftset_kafka):
    assert driftset_kafka.is_kafka

def test_no_broker():
    assert 1 + 1 == 2
"""


@pytest.fixture
def run_tests(pytester, monkeypatch):
    def run(broker, *flags, required=False):
        monkeypatch.setenv("DRIFTSET_TEST_BROKER", broker)
        monkeypatch.setenv("DRIFTSET_TEST_REQUIRE_KAFKA", str(int(required)))
        monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        pytester.makepyfile(TESTS)
        return pytester.runpytest_subprocess("-p", "driftset.testing.plugin", "-rs", *flags)

    return run


def test_on_the_embedded_broker_kafka_tests_are_skipped_with_the_reason(run_tests):
    result = run_tests("embedded")
    result.assert_outcomes(passed=2, skipped=1)
    result.stdout.fnmatch_lines(["*needs Apache Kafka, not the embedded broker"])


def test_requiring_kafka_fails_on_the_embedded_broker(run_tests):
    run_tests("embedded", required=True).assert_outcomes(passed=1, errors=2)


def test_requiring_kafka_fails_if_no_test_used_it(run_tests):
    result = run_tests("embedded", "-k", "no_broker", required=True)
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stdout.fnmatch_lines(["driftset: no test ran on Kafka*"])


def test_a_named_broker_serves_parallel_tests(driftset_kafka, run_tests):
    result = run_tests(driftset_kafka.address, "-p", "xdist", "-n", "2", required=True)
    assert result.ret == pytest.ExitCode.OK
    result.stdout.fnmatch_lines([f"driftset: 2 test(s) ran on *{driftset_kafka.address}"])


def test_the_last_resort_says_why_the_others_failed(monkeypatch):
    def lacking(reason):
        def start(_):
            raise UnavailableError(reason)

        return start

    monkeypatch.delenv("DRIFTSET_TEST_BROKER", raising=False)
    monkeypatch.setattr(choice, "_container", lacking("no Docker"))
    monkeypatch.setattr(choice, "_maven", lacking("no Java"))
    with choice.best_broker() as broker:
        assert broker.description == "the embedded broker (no Docker; no Java)"


def test_the_plugin_imports_nothing_but_itself():
    script = (
        "import pytest, sys, uuid; before = set(sys.modules); import driftset.testing.plugin;"
        "print(*sorted(set(sys.modules) - before))"
    )
    added = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert added == ["driftset", "driftset.testing", "driftset.testing.plugin"]


def test_a_process_that_dies_shows_its_log(tmp_path):
    with (
        Process([sys.executable, "-c", "exit('last words')"], tmp_path / "log") as process,
        pytest.raises(RuntimeError, match="exit status 1 before it serves:\nlast words"),
    ):
        process.wait_until(lambda: False, "it serves")
