from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from driftset.alerts.alert import Alert
from driftset.alerts.destinations import DeliveryError, Webhook
from driftset.errors import SettingsError
from driftset.results.messages import Change
from driftset.settings.alerts import AlertSettings
from tests.results.samples import drift

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
MINUTE = timedelta(minutes=1)


def alert_of(event, **details):
    return Alert("shop", event, NOON, NOON + 60 * MINUTE, **details)


def test_a_firing_alert_says_when_what_and_how_much():
    alert = alert_of(replace(drift(), time=NOON, change_time=NOON - MINUTE))
    cause = '"ice" + "lime" rose from 0.2% to 14% of baskets'
    assert alert.summary == f'Drift in shop, stream "all": {cause}'
    assert alert.description.splitlines() == [
        "It began at 2026-03-01 11:59:00 UTC (basket 80), "
        "and was noticed at 2026-03-01 12:00:00 UTC (basket 90).",
        f"Cause: {cause}.",
        'Also: "soup" fell from 20% to 5% of baskets.',
        "This alert fires until the change ends, or until 2026-03-01 13:00:00 UTC.",
    ]


def test_with_a_target_the_rates_give_the_direction():
    up = Change(("host=a",), 0.5, 0.4, 1e-9, rate_before=0.004, rate_after=1.0)
    down = Change((), 1, 1, 1e-9, rate_before=0.5, rate_after=0.004)
    ending = replace(drift(200), changes=[down])
    alert = alert_of(replace(drift(), changes=[up]), status="resolved", ending=ending)
    assert alert.summary == (
        'Drift ended in shop, stream "all": '
        'the target rate of baskets with "host=a" rose from 0.4% to 100%'
    )
    assert (alert.severity, alert_of(ending).severity) == ("warning", "info")
    assert alert.description.splitlines()[1:] == [
        "It ended at basket 190.",
        "Since then, the target rate of all baskets fell from 50% to 0.4%.",
    ]


def test_a_new_cohort_has_no_earlier_rate_and_each_has_its_size():
    new = Change(("url=/a",), 0, 0.1, 1e-9, rate_before=0, rate_after=1)
    overall = Change((), 1, 1, 1e-9, rate_before=0.01, rate_after=0.11)
    assert alert_of(replace(drift(), changes=[new, overall])).description.splitlines()[1:3] == [
        'Cause: baskets with "url=/a" appeared, with a target rate of 100%. '
        "They are 10% of all baskets.",
        "Also: the target rate of all baskets rose from 1% to 11%.",
    ]


def test_a_resolved_alert_tells_what_became_of_its_own_cause():
    changes = [Change(("tea",), 0.01, 0.06, 1e-9), Change(("ice", "lime"), 0.14, 0.003, 1e-9)]
    alert = alert_of(drift(), status="resolved", ending=replace(drift(200), changes=changes))
    assert alert.description.endswith('"ice" + "lime" fell from 14% to 0.3% of baskets.')


def test_names_stay_text_and_a_huge_event_stays_short(webhook):
    items = ("<!channel>", "<https://a|b>", "```@here", "a\n\x1b[2J", "ms<100", *["é" * 900] * 50)
    event = replace(drift(stream="<@U1>"), changes=[Change(items, 0, 1, None)] * 20)
    Webhook(webhook.url, 1).send(alert_of(event))
    [body] = webhook.bodies
    assert body["event"]["changes"][0]["items"] == list(items)
    assert body["summary"].startswith(
        r'Drift in shop, stream "\x3c@U1>": "\x3c!channel>" + "\x3chttps://a|b>" + "```@here" + '
        r'"a\n\x1b[2J" + "ms<100" + "éé'
    )
    assert not set("`<>\x1b") & set(body["text"][3:-3])
    assert len(body["text"]) < 4_000


@pytest.mark.parametrize("failure", [302, 307, 401, 429, 500, "hang up"])
def test_only_a_confirmation_counts_and_no_failure_shows_the_url(webhook, failure):
    webhook.failures = [failure]
    with pytest.raises(DeliveryError) as error:
        Webhook(f"{webhook.url}/hunter2", 1).send(alert_of(drift()))
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    "url",
    ["hunter2", "file:///hunter2", "http://a:hunter2", "http://a/hunter2 b", "http://[hunter2"],
)
def test_a_bad_url_is_refused_without_being_shown(url):
    with pytest.raises(SettingsError, match=r"^--webhook: expected an http") as error:
        AlertSettings(webhook=[url])
    assert "hunter2" not in str(error.value)
