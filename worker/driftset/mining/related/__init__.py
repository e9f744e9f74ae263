"""Each item's companions: the items that its baskets hold, scored for recommending."""
