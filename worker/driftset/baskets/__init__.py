"""From records, files and generators to baskets."""
