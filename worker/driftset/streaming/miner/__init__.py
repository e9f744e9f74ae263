"""The miner agent: from packs to table state and results."""
