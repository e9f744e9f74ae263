"""Answers to the page, which gets only the rows that it shows."""
