"""The sliding window, the DIU tree of its closed itemsets, and association rules."""
