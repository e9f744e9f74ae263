"""The sliding window: which baskets it holds, and their items as integers."""
