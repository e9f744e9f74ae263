"""Updates of the DIU tree from counters, for a window that is large against its changes."""
