"""Itemsets, rules and the messages that carry them."""
