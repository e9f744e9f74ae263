"""The long form of the fault suite: `python -m tests.faults`."""

import argparse
import shutil
import tempfile
from pathlib import Path

from driftset.testing.cluster import KafkaCluster
from tests.faults import faults, plans
from tests.faults.changes import ChangeTrial
from tests.faults.trial import BROKER_PROPERTIES, Trial

ON_ONE_BROKER = plans.EVERY_FAULT + [faults.kill, faults.join_or_leave] * 4
ON_THREE_BROKERS = [faults.lose_leader] * 4 + [faults.kill] * 4 + plans.OTHERS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3, help="of every fault, on one broker")
    parser.add_argument(
        "--bug", choices=["no deduplication", "no awaited writes", "no repair of rows"]
    )
    parser.add_argument("--only", nargs="+", choices=["counts", "times", "changes", "leaders"])
    options = parser.parse_args()

    runs = {
        "counts": [(1, ON_ONE_BROKER, False, Trial)] * options.rounds,
        "times": [(1, plans.WITHOUT_DRIFT, True, Trial)],
        # In four, since one of their windows never fills, and recovery takes ever longer.
        "changes": [(1, plans.UNDER_A_STEADY_FEED[n::4], False, ChangeTrial) for n in range(4)],
        "leaders": [(3, ON_THREE_BROKERS, False, Trial)],
    }
    runs = [run for name in options.only or runs for run in runs[name]]
    struck = snapshots = 0
    for seed, (nodes, plan, timed, kind) in enumerate(runs, 1_000 * options.seed):
        folder = Path(tempfile.mkdtemp(prefix="driftset-faults-"))
        print(f"{len(plan)} faults on {nodes} broker(s), seed {seed}, logs in {folder}", flush=True)
        with KafkaCluster(folder, nodes, BROKER_PROPERTIES) as cluster:
            order = plans.shuffled(plan, seed)
            snapshots += plans.run(cluster, folder, order, seed, options.bug, timed, kind)
        shutil.rmtree(folder)  # the logs stay only after a failure
        struck += len(plan)
    print(f"{struck} faults, {snapshots} snapshots checked: nothing lost, nothing counted twice")


if __name__ == "__main__":
    main()
