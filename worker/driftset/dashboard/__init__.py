"""A live page over the output topics."""
