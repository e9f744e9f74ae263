"""Options of `driftset demo`."""

from driftset.settings.base import Settings


class DemoSettings(Settings):
    stay: bool | None = None
    """Keep serving the dashboard once the input has ended, until Ctrl-C. By default the demo
    stays if it shows its live view and --baskets is not given."""
