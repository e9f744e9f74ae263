"""Commands that measure driftset beside its peers and check that they agree."""
