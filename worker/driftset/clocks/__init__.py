"""Time in time windows: which baskets to believe, and how far a quiet stream has aged."""
