"""Reading the output topics."""
