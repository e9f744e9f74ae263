"""Errors that a user can put right. Each message is one line that names the cause."""


class DriftsetError(Exception):
    """The commands print it as one line and exit with status 2."""


class SettingsError(DriftsetError, ValueError):
    """An option is impossible, or conflicts with another one or with stored state."""


class InputError(DriftsetError, ValueError):
    """A record, a line or a basket cannot be taken."""


class BrokerError(DriftsetError):
    """Kafka cannot be reached, or refuses what is needed."""
