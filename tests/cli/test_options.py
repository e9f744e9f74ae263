import click
import pytest
from click.testing import CliRunner

from driftset.cli.options import command
from driftset.errors import SettingsError
from driftset.settings.connection import ConnectionSettings, TopicSettings
from driftset.settings.mining import MiningSettings


@command
@click.option("--before")
def show(before, mining: MiningSettings, topics: TopicSettings, connection: ConnectionSettings):
    print(mining.window, *topics.topic, *connection.kafka_option)


def run(line, **env):
    env["DRIFTSET_BROKER"] = "unused"
    return CliRunner().invoke(show, line, env=env, catch_exceptions=False).output


@pytest.mark.parametrize(
    "line", ["--window 1d --window=30d", "--rules --no-rules", "--before a --before b"]
)
def test_two_values_for_one_option_are_refused(line):
    with pytest.raises(SettingsError, match=f"^{line.split()[0]} takes one value"):
        run(line)


def test_repeats_that_lose_nothing_are_taken():
    assert run("--window 5 --window 5 --topic a --topic b", DRIFTSET_WINDOW="9") == "5 a b\n"


def test_a_variable_is_split_at_commas_only_where_values_hold_none():
    variables = {"DRIFTSET_TOPIC": "a,b", "DRIFTSET_KAFKA_OPTION": "debug=fetch,topic\nclient.id=c"}
    assert run("--window 5", **variables) == "5 a b debug=fetch,topic client.id=c\n"
