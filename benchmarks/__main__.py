"""Runs the benchmarks one after another. Each stops at a result that differs from its peer's."""

import subprocess
import sys

from benchmarks.common import arguments

ALL = [
    *(
        "miner",
        "amendments",
        "shapes",
        "worker",
        "readers",
        "ceilings",
        "restart",
        "scale",
        "startup",
        "files",
    ),
    *(
        "reading",
        "consumers",
        "rules",
        "recommend",
        "flat",
        "drift",
        "drift_real",
        "genetic",
        "causes",
    ),
    "assembly",
    "dashboard",
]

parser = arguments(__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of: {', '.join(ALL)}")
options = parser.parse_args()
if unknown := set(options.names) - set(ALL):
    parser.error(f"there is no benchmark {unknown.pop()!r}")
for name in options.names or ALL:
    print(f"\n## {name}", flush=True)
    command = [sys.executable, "-m", f"benchmarks.{name}", "--data", options.data]
    if status := subprocess.run(command).returncode:
        sys.exit(status)
