"""The few itemsets that explain a change, or what sets the target baskets apart."""

from driftset.causes.choice import find_causes

__all__ = ["find_causes"]
