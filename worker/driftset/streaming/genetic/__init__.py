"""The GA agent: from jobs to mining results."""
