"""Faust, set up so that no record is skipped and no failure goes unnoticed."""
