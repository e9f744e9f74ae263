import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftset.errors import InputError
from driftset.results import wire
from driftset.results.rules import Rules
from tests.results.samples import closed_itemsets, drift, mining, snapshot

names = st.text(min_size=1, max_size=8) | st.sampled_from(["\n", '"},{"', "\\"])
counts = st.dictionaries(
    st.lists(names, min_size=1, max_size=3).map(tuple), st.integers(1, 10**9), min_size=1
)

# Consumers rely on these, so they may only ever gain fields.
STORED = {
    b'["all",1,100,0]': (
        snapshot(rows=1),
        '{"type":"snapshot","schema":1,"stream":"all","epoch":1,"position":100,"revision":0,"baskets":4,'
        '"time":"2026-03-01T10:20:00Z","min_count":1,"limited":false,"rules_limited":false,'
        '"min_confidence":null,"target_count":null,'
        '"part":0,"parts":1,"itemsets":[{"items":["item 000000"],"count":2,"support":0.5}],'
        '"rules":[{"antecedents":["bread"],"consequents":["milk"],"count":2,"support":0.25,'
        '"confidence":1.0,"lift":2.0,"leverage":0.125,"conviction":null}],"causes":[]}',
    ),
    b'["all",1,"drift-90"]': (
        drift(),
        '{"type":"drift","schema":1,"stream":"all","epoch":1,"id":"drift-90","detector":"scan",'
        '"position":90,"change_position":80,"time":null,"change_time":null,"resolves":null,'
        '"changes":[{"items":["ice","lime"],"support_before":0.002,"support_after":0.14,'
        '"p_value":1e-15,"rate_before":null,"rate_after":null},{"items":["soup"],'
        '"support_before":0.2,"support_after":0.05,"p_value":null,"rate_before":null,'
        '"rate_after":null}]}',
    ),
    b'["all",1,"drift",80,95,0]': (
        mining(rows=1),
        '{"type":"mining","schema":1,"stream":"all","epoch":1,"trigger":"drift",'
        '"drift_id":"drift-90","start":80,"end":95,"min_count":2,"generations":31,'
        '"stopped":"converged","seed":7,"exhaustive":false,"rules_limited":false,"part":0,'
        '"parts":1,"itemsets":[{"items":["ice","mixer 0"],"count":3,"support":0.2,'
        '"support_before":0.01,"rate":null}],"rules":[],"causes":[],"start_time":null,'
        '"end_time":null,"superseded":false,"rate":null,"rate_before":null}',
    ),
}


@pytest.mark.parametrize("key", STORED)
def test_the_stored_form_is_fixed(key):
    message, text = STORED[key]
    assert wire.record_key(message, 0) == key
    assert json.loads(wire.encode(message)) == json.loads(text)
    assert wire.encode_parts(message, 1_000) == [wire.encode(message)]
    assert wire.decode(text.encode()) == message
    assert wire.decode(text[:-1].encode() + b',"added_later":[1]}') == message


@given(counts, st.integers(0, 900), st.randoms())
def test_parts_fit_and_join_in_any_order(counts, max_bytes, random):
    message = snapshot(counts=counts)
    parts = wire.encode_parts(message, max_bytes)
    records = [json.loads(part) for part in parts]
    whole = json.loads(wire.encode(message))
    for number, (part, record) in enumerate(zip(parts, records, strict=True)):
        assert (record["part"], record["parts"]) == (number, len(parts))
        assert len(part) <= max_bytes or len(record["itemsets"] + record["rules"]) == 1
    for rows in ("itemsets", "rules"):
        assert [row for record in records for row in record[rows]] == whole[rows]
    random.shuffle(parts)
    joined = wire.decode(*parts)
    assert joined == message
    assert list(joined.itemsets) == list(message.itemsets)


def test_a_mining_result_comes_in_few_parts_and_keeps_its_flags():
    message = replace(mining(rows=1_000, epoch=3), rules=snapshot().rules)
    message.rules.limited = True
    parts = wire.encode_parts(message, 10_000)
    assert 1 < len(parts) <= len(wire.encode(message)) / 9_000 + 2
    assert wire.decode(*parts) == message
    assert wire.decode(*parts).rules.limited


def test_an_empty_snapshot_is_one_part():
    message = replace(snapshot(), itemsets=closed_itemsets([]), rules=Rules(), time=None)
    (part,) = wire.encode_parts(message, 1_000)
    assert wire.decode(part) == message


def test_a_number_that_is_not_finite_is_null():
    message = snapshot()
    message.rules[0] = replace(message.rules[0], conviction=float("inf"))
    assert json.loads(wire.encode(message))["rules"][0]["conviction"] is None


def test_missing_and_repeated_parts_are_refused():
    first, second, *rest = wire.encode_parts(snapshot(rows=20), 400)
    for parts in ([first], [first, first, *rest], [wire.encode(drift()), second, *rest]):
        with pytest.raises(InputError, match="parts of one message"):
            wire.decode(*parts)


@given(st.binary() | st.sampled_from([b"{}", b'{"type":"drift","schema":2}', b'{"x":' * 99_999]))
def test_other_bytes_are_a_clear_error(value):
    with pytest.raises(InputError):
        wire.decode(value)
