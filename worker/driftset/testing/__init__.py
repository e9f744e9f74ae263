"""Brokers and workers for tests: the project's own, and its users'."""
