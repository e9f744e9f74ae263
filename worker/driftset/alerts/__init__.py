"""Forwards drift events to Alertmanager or a webhook, as firing and resolved alerts."""
