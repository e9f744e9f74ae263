"""Where drift events are forwarded."""

from datetime import timedelta
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from driftset.settings.base import Duration, Settings


def _check_url(url: str) -> str:
    """No message quotes the URL, which may hold a secret."""
    url = url.strip()
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not (valid and url.isascii() and url.isprintable() and " " not in url):
        raise ValueError("expected an http:// or https:// address, percent-encoded where needed")
    return url


Url = Annotated[str, AfterValidator(_check_url)]


class AlertSettings(Settings):
    alertmanager: tuple[Url, ...] = Field((), title="URL", repr=False)
    """An Alertmanager, such as http://localhost:9093. Repeat it for each member of a cluster."""

    webhook: tuple[Url, ...] = Field((), title="URL", repr=False)
    """Where to POST each alert as JSON. If the address holds a secret, set DRIFTSET_WEBHOOK."""

    close_after: Duration = Field(timedelta(days=1), title="DURATION")
    """Resolve an alert, and say so, if its change has not ended after this long."""

    @model_validator(mode="after")
    def _check_destination(self) -> Self:
        if not (self.alertmanager or self.webhook):
            raise ValueError("give --alertmanager URL or --webhook URL")
        return self
