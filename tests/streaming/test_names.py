import tracemalloc

from driftset.streaming.miner.names import MOST_BYTES, SharedNames
from driftset.streaming.pack import Pack
from tests.streaming.samples import pack_of


def received(*baskets):
    return Pack.decode(pack_of([("all", basket) for basket in baskets]).encode())


def test_later_packs_get_the_strings_of_earlier_ones_and_only_their_own_names():
    names = SharedNames()
    [(tea, _)] = names.join([received(["tea", "jam"])]).baskets
    later = names.join([received(["milk"]), received(["milk", "tea"])]).baskets
    assert list(later) == [("milk",), ("milk", "tea")]
    assert sorted(later.names) == ["milk", "tea"]
    assert list(later)[1][1] is tea


def test_long_names_that_never_return_are_let_go():
    names = SharedNames()
    tracemalloc.start()
    for step in range(100):
        basket = (f"{step:.<500000}",)
        assert list(names.join([received(basket)]).baskets) == [basket]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2 * MOST_BYTES
