"""Association rules from closed itemsets alone."""

from driftset.mining.rules.ranking import compile_kernels, derive_rules

__all__ = ["compile_kernels", "derive_rules"]
