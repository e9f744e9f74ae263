from driftset.testing.support import wait_for


def test_the_fixture_gives_a_worker_that_mines_reports_and_logs_little(driftset_worker):
    driftset_worker.send([["bread", "milk"]] * 5 + [b"not JSON", ["bread"]])
    with driftset_worker.reader() as reader:
        wait_for(lambda: (latest := reader.latest()) and latest.position == 6, "six baskets")
        assert reader.latest().itemsets.counts == {("bread",): 6, ("bread", "milk"): 5}

    expected = {
        "driftset_baskets_total": 6,
        "driftset_dead_letters_total": 1,
        "driftset_itemsets": 2,
        "driftset_streams": 1,
        "driftset_lag_records": 0,
    }
    wait_for(
        lambda: {name: driftset_worker.metric(name) for name in expected} == expected, "metrics"
    )
    assert driftset_worker.metric("driftset_recovery_seconds_count") >= 1
    assert driftset_worker.get("/healthz")[0] == 200
    assert driftset_worker.stop() == 0
    assert len(driftset_worker.log.splitlines()) < 10
