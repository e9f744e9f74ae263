"""Views: several windows and thresholds over one reading of the input."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from driftset.errors import SettingsError
from driftset.settings.base import Settings
from driftset.settings.drift import DriftSettings
from driftset.settings.input import InputSettings
from driftset.settings.mining import MiningSettings

INPUT_OPTIONS = ("stream", "where", "target")
"""The options of the input that a view may set."""

Group = TypeVar("Group", bound=Settings)
Value = TypeVar("Value")


@dataclass(frozen=True)
class View:
    """An application without views has a single one, named ""."""

    name: str
    input: InputSettings
    mining: MiningSettings
    drift: DriftSettings

    @property
    def timed(self) -> bool:
        return isinstance(self.mining.window, timedelta)

    @property
    def span(self) -> int:
        """A time window's length in milliseconds, and 0 for a count window."""
        window = self.mining.window
        return window // timedelta(milliseconds=1) if isinstance(window, timedelta) else 0


def prefix_of(view: str) -> str:
    """What the names of a view's streams start with."""
    return view and f"{view}/"


def view_of(stream: str, views: Mapping[str, Value]) -> Value:
    """What a mapping by the names of views holds for a stream's view."""
    return views["" if "" in views else stream.partition("/")[0]]


class ViewSettings(Settings):
    views: dict[str, dict[str, Any]] = {}  # noqa: RUF012
    """By name, the options in which each view differs from the others."""

    def resolve(
        self, source: InputSettings, mining: MiningSettings, drift: DriftSettings
    ) -> list[View]:
        views = [_view(name, own, source, mining, drift) for name, own in self.views.items()]
        return views or [View("", source, mining, drift)]


def _view(
    name: str,
    own: dict[str, Any],
    source: InputSettings,
    mining: MiningSettings,
    drift: DriftSettings,
) -> View:
    if not re.fullmatch(r"[\w.-]{1,50}", name):
        raise SettingsError(f"a view's name takes up to 50 letters, digits, _, . and -: {name!r}")
    own = {key.replace("-", "_"): value for key, value in own.items()}
    for key, value in own.items():
        if key not in (*INPUT_OPTIONS, *MiningSettings.model_fields, *DriftSettings.model_fields):
            allowed = f"{', '.join(INPUT_OPTIONS)} and the options of mining and drift"
            raise SettingsError(f"views.{name}: a view cannot set {key!r}, only {allowed}")
        if key in ("where", "target") and isinstance(value, str):
            own[key] = [value]
    try:
        return View(name, _with(source, own), _with(mining, own), _with(drift, own))
    except SettingsError as error:
        raise SettingsError(f"views.{name}: {error}") from None


def _with(shared: Group, own: dict[str, Any]) -> Group:
    return shared.among({name: getattr(shared, name) for name in shared.model_fields_set} | own)
