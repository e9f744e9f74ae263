"""Drift detectors, and when a change calls for a genetic search."""
