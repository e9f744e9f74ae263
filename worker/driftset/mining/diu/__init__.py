"""CFI-Stream's DIU tree, its addition and deletion, and when to use another method."""
