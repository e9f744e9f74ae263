from datetime import UTC, datetime, timedelta

import pytest
from dateutil import parser
from hypothesis import given, settings
from hypothesis import strategies as st

from driftset.baskets.times import format_time, parse_by_hour, parse_time
from driftset.errors import InputError

MOMENT = int(datetime(2026, 3, 14, 15, 20, tzinfo=UTC).timestamp()) * 1_000


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14T15:20:00Z",
        "2026-03-14 15:20",
        "2026-03-14T15:20:00.000999999Z",
        "2026-03-14T20:50:00+0530",
        "2026-03-14 15:20:00 UTC",
        "2026-03-14 16:20:00 GMT+1",
        "2026/03/14 15:20",
        "14.03.2026 15:20",
        "3/14/2026 3:20 PM",
        "14/03/26 15:20:00",
        "14 Mar 2026 15:20",
        "March 14, 2026, 3:20 pm",
        "Sat, 14 Mar 2026 15:20:00 GMT",
        "Sat Mar 14 15:20:00 2026",
        "14/Mar/2026:10:20:00 -0500",
        "2026-03-14 16:20:00.0 +0100 CET",
        "202603141520",
        "20260314152000",
        "1773501600",
        "1773501600.0004",
        "1773501600000",
        "1773501600000000",
        "1773501600000000000",
    ],
)
def test_spellings_of_one_moment(text):
    assert parse_time(text, "auto") == MOMENT


@pytest.mark.parametrize(
    ("text", "form", "expected"),
    [
        ("01/02/2026", "day-first", "2026-02-01T00:00:00Z"),
        ("01/02/2026", "month-first", "2026-01-02T00:00:00Z"),
        ("2026/01/02", "day-first", "2026-01-02T00:00:00Z"),
        ("02/02/2026", "auto", "2026-02-02T00:00:00Z"),
        ("20260314", "auto", "2026-03-14T00:00:00Z"),
        ("46095.6388888889", "spreadsheet", "2026-03-14T15:20:00Z"),
        ("60000", "ms", "1970-01-01T00:01:00Z"),
        ("60", "auto", "1970-01-01T00:01:00Z"),
    ],
)
def test_formats(text, form, expected):
    assert format_time(parse_time(text, form)) == expected


@pytest.mark.parametrize(
    ("text", "form", "reason"),
    [
        ("01/02/2026 10:00", "auto", "two ways"),
        ("13/02/2026", "month-first", "with --time-format month-first"),
        ("02/13/2026", "day-first", "with --time-format day-first"),
        ("10:30", "auto", "cannot read"),
        ("March 2026", "auto", "cannot read"),
        ("Mar 14 15:20:00", "auto", "cannot read"),
        ("2026-02-30", "auto", "cannot read"),
        ("2026-03-14 10:20 CST", "auto", "'CST' is ambiguous"),
        ("99999999999999999", "s", "years 1 to 9999"),
    ],
)
def test_what_is_unclear_is_refused(text, form, reason):
    with pytest.raises(InputError, match=reason):
        parse_time(text, form)


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from([*"0129/-.:,TZ+e ²٣", "2026", "12", "Mar", "PM", "UTC", "inf"])),
    st.sampled_from(["auto", "day-first", "spreadsheet", "s"]),
)
def test_any_text_is_a_time_or_an_input_error(pieces, form):
    try:
        milliseconds = parse_time("".join(pieces), form)
    except InputError:
        return
    assert parse_time(format_time(milliseconds), "auto") == milliseconds // 1_000 * 1_000


@settings(max_examples=500)
@given(
    st.builds("{}:{:02}".format, st.integers(0, 25) | st.just("07"), st.integers(0, 61)),
    st.sampled_from(["", ":00", ":59", ":60", ":07.5", ":07.012345"]),
    st.sampled_from(["", " AM", " pm", "PM", "am"]),
    st.sampled_from(["", " UTC", " GMT"]),
)
def test_clock_readings_are_read_as_dateutil_reads_them(clock, seconds, half, zone):
    text = f"3/14/2026 {clock}{seconds}{half}{zone}"
    try:
        moment = parser.parse(text).replace(tzinfo=UTC)
    except ValueError:
        with pytest.raises(InputError):
            parse_time(text, "auto")
    else:
        assert parse_time(text, "auto") == int(moment.timestamp() * 1_000)


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%dT%H:%M:%S.%f-03:30",
        "%Y-%m-%d %H:%M:%S",
        "%-m/%-d/%Y %-I:%M:%S %p",
        "%d/%b/%Y:%H:%M:%S +0000",
        "%a %b %d %H:%M:%S %Y",
    ],
)
def test_many_times_are_read_as_each_is_alone(pattern):
    start = datetime(1969, 12, 31, 8)
    texts = [f"{start + timedelta(seconds=97.0371 * n):{pattern}}" for n in range(1_000)]
    expected = [parse_time(text, "month-first") for text in texts]
    assert parse_by_hour(texts, "month-first").tolist() == expected
    for odd in (
        "2026-03-14T10:00:00+01:02:03",
        "14/Mar/2026:15:20",
        texts[0].replace(":00", ":61"),
    ):
        assert parse_by_hour([*texts, odd], "month-first") is None
    assert parse_by_hour(["14/Mar/2026:15:20"] * 200, "auto") is None
