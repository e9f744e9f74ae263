"""The run whose stored records are kept in format_1.bin, which every later release must open.

Release 0.1.0 wrote it: for each setup a checkpoint from between a drift and its settling, one
logged pack, and the jobs so far.
"""

from pathlib import Path

from tests.streaming.samples import baskets_of, pack_of

PATH = Path(__file__).with_suffix(".bin")
SETUPS = {
    "count window": {"window": 200, "min_count": 5},
    "time window": {"window": "400s", "min_support": 0.25, "detector": "items"},
}
BASKETS = {"north": baskets_of(450) + baskets_of(550, "fgh"), "south": baskets_of(1_000, "de")}
ROWS = [(stream, BASKETS[stream][index]) for index in range(1_000) for stream in BASKETS]
PACKS = [pack_of(ROWS[at : at + 200], at).encode() for at in range(0, len(ROWS), 200)]
STORED_PACKS = 6
