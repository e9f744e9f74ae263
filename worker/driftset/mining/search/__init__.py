"""Depth-first search for closed itemsets, within one basket or a whole window."""
