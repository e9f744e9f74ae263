"""The worker as a process: start, stop, probes and metrics."""
