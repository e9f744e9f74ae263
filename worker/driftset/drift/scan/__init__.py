"""The default detector: turns the changes that the search finds into events."""
