"""Baskets that take several records: order lines, sessions, and versions under an id."""
