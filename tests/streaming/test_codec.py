import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as nps

from driftset.settings.mining import MiningSettings
from driftset.streaming import codec
from driftset.streaming.config import dump_settings, load_settings
from driftset.streaming.pack import Pack
from tests.streaming.samples import pack_of

dtypes = nps.integer_dtypes() | nps.unsigned_integer_dtypes() | nps.floating_dtypes()
arrays = nps.arrays(dtypes | nps.boolean_dtypes(), nps.array_shapes(min_side=0, max_dims=2))


@given(arrays, st.text(), st.integers(-(2**63), 2**63 - 1))
def test_a_state_comes_back_as_it_was(array, text, number):
    state = {text: [{"array": array}, None, np.int64(number), float("inf")]}
    [inner, *rest] = codec.decode(codec.encode(state))[text]
    np.testing.assert_array_equal(inner["array"], array, strict=True)
    assert inner["array"].flags.writeable
    assert rest == [None, number, float("inf")]


@given(arrays, st.sampled_from([1, 3, 70]), st.integers(0, 2**62))
def test_long_arrays_come_back_as_they_were(array, repeats, shift):
    close = np.arange(100) * repeats + shift
    for long in (array.ravel().repeat(repeats), np.tile(array, 70), close, close.repeat(repeats)):
        back = codec.decode(codec.encode({"long": long}))["long"]
        np.testing.assert_array_equal(back, long, strict=True)
        assert back.flags.writeable


def test_runs_and_close_times_take_little_room():
    assert len(codec.encode({"runs": np.arange(5).repeat(2_000) + 10**12})) < 150
    assert len(codec.encode({"times": np.arange(10_000) + 10**12})) < 20_100


@given(st.binary(), st.booleans())
def test_arbitrary_bytes_are_no_pack(data, with_header):
    with pytest.raises(codec.MalformedError):
        Pack.decode(b"DRFT\0\1" + data if with_header else b"{" + data)


def test_a_pack_may_have_further_columns():
    state = codec.decode(pack_of([("all", "ab")]).encode()) | {"colours": np.arange(1)}
    assert list(Pack.decode(codec.encode(state)).baskets) == [("a", "b")]


def test_a_newer_format_is_refused():
    with pytest.raises(codec.NewerFormatError, match="format 4"):
        codec.decode(b"DRFT\0\4anything")


@pytest.mark.parametrize(
    "options", [{}, {"window": "1500ms", "min_support": "0.07"}, {"window": "52w", "rules": True}]
)
def test_settings_come_back_as_they_were(options):
    stored = codec.decode(codec.encode(dump_settings(MiningSettings(**options))))
    assert (
        load_settings(MiningSettings, stored).model_dump() == MiningSettings(**options).model_dump()
    )


def test_another_spelling_is_the_same_setting():
    spellings = [MiningSettings(min_support=text) for text in ("1%", "0.010")]
    assert dump_settings(spellings[0]) == dump_settings(spellings[1])
