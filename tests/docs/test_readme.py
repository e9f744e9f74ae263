"""The README's commands for a topic, on a broker."""

import json
import re
import shlex
import subprocess
from pathlib import Path

from driftset.testing.support import wait_for
from driftset.testing.worker import DRIFTSET

README = (Path(__file__).parents[2] / "README.md").read_text()


def documented(command, *more):
    """Without its broker and topic, so that `more` can say where it runs."""
    [line] = re.findall(rf"^\$ driftset ({command} [^>\n]*)", README, re.MULTILINE)
    return [*DRIFTSET, *shlex.split(re.sub(r"--(topic|broker) \S+", "", line)), *more]


def test_the_worker_gives_what_mine_gives(
    driftset_broker, driftset_start_worker, driftset_app, tmp_path
):
    def run(command):
        return subprocess.check_output(command, cwd=tmp_path)

    where = ["--broker", driftset_broker.address, "--app", driftset_app]
    (tmp_path / "baskets.txt").write_bytes(run(documented("generate")))
    run(documented("feed", *where[:2], "--topic", f"{driftset_app}.transactions"))
    worker = driftset_start_worker(*documented("worker", *where)[len(DRIFTSET) + 1 :])
    wait_for(lambda: worker.metric("driftset_baskets_total") == 30_000, "all baskets are mined")
    assert worker.stop() == 0

    watched = run(documented("watch", *where, "--once", "--json", "--min-size", "2"))
    mined = run(documented("mine", "--json"))
    ours, expected = (
        [m for m in map(json.loads, lines.splitlines()) if m["type"] == "snapshot"][-1]
        for lines in (watched, mined)
    )
    assert ours["itemsets"] == expected["itemsets"] != []
    assert ours["rules"]
