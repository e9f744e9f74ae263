"""Association rules from closed itemsets alone."""

from driftset.mining.rules.ranking import derive_rules

__all__ = ["derive_rules"]
