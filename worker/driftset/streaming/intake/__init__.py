"""The intake agent: from input records to packs."""
