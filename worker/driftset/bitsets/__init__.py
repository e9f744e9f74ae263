"""Sets of baskets as bitmaps: what mining, rules, drift and the genetic search count on."""
