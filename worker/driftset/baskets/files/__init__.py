"""From files to baskets."""
