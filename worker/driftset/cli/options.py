"""Turns groups of settings into a command's flags, variables and configuration keys."""

import inspect
import pkgutil
import tomllib
from collections.abc import Callable
from copy import copy
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click
from pydantic import SecretStr
from pydantic.fields import FieldInfo

from driftset import settings
from driftset.errors import SettingsError
from driftset.settings.base import Settings, flag

_COMMA_SEPARATED = ("NAME", "ITEM", "GLOB")
"""Other values, such as paths and conditions, may hold commas: a variable has one a line."""


def command(function: Callable[..., None]) -> click.Command:
    """Make a command of a function, whose parameters typed as settings become its options.

    A flag wins over a variable, and a variable over the configuration file. Further parameters
    come from `click.argument` and `click.option` decorators below this one.
    """
    groups = {
        name: group
        for name, group in inspect.get_annotations(function).items()
        if isinstance(group, type) and issubclass(group, Settings)
    }
    options = [
        _option(group, name)
        for group in groups.values()
        for name, field in group.model_fields.items()
        if get_origin(field.annotation) is not dict  # a table of the configuration file
    ]

    def run(config: Path | None, **given: Any) -> None:
        values = _read_config(config) if config else {}
        for name in (str(option.name) for option in options):
            if (value := given.pop(name)) not in (None, ()):
                values[name] = value
        function(**given, **{name: group.among(values) for name, group in groups.items()})

    params = [*click.command(function).params, *options]
    params.append(
        click.Option(
            ["--config"],
            envvar="DRIFTSET_CONFIG",
            type=click.Path(exists=True, dir_okay=False, path_type=Path),
            help="A TOML file of options. Each option is also a DRIFTSET_* variable.",
        )
    )
    return _Command(function.__name__, callback=run, params=params, help=function.__doc__)


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Click would take the last of an option's values, and drop the others without a word."""
        single = [p for p in self.params if isinstance(p, click.Option) and not p.multiple]
        collector = copy(self)
        collector.params = [copy(param) for param in self.params]
        for param in collector.params:
            param.multiple = isinstance(param, click.Option)
        given, *_ = collector.make_parser(ctx).parse_args(list(args))
        for option in single:
            if len(set(given.get(str(option.name), ()))) > 1:
                raise SettingsError(f"{option.opts[0]} takes one value, and was given several")
        return super().parse_args(ctx, args)


class _Option(click.Option):
    def __init__(self, names: list[str], group: type[Settings], **details: Any) -> None:
        super().__init__(names, **details)
        self.group = group

    def value_from_envvar(self, ctx: click.Context) -> Any:
        # Click splits on spaces, which items and column names may hold.
        value = self.resolve_envvar_value(ctx)
        if not (value and self.multiple):
            return value
        return value.split(",") if self.metavar in _COMMA_SEPARATED else value.splitlines()


def _option(group: type[Settings], name: str) -> click.Option:
    field = group.model_fields[name]
    kind = field.annotation
    spelled = flag(name)
    shared: dict[str, Any] = {
        "group": group,
        "envvar": f"DRIFTSET_{name.upper()}",
        "help": " ".join((field.description or "").split()) + _default_note(field),
    }
    if kind in (bool, bool | None):
        return _Option([f"{spelled}/--no-{spelled[2:]}", name], default=None, **shared)
    if SecretStr in (kind, *get_args(kind)):
        return _Option([spelled, name], hidden=True, callback=_refuse_secret_flag, **shared)
    metavar = "|".join(get_args(kind)) if get_origin(kind) is Literal else "VALUE"
    multiple = get_origin(kind) is tuple
    return _Option([spelled, name], metavar=field.title or metavar, multiple=multiple, **shared)


def _default_note(field: FieldInfo) -> str:
    default = field.default
    if field.is_required():
        return " [required]"
    if isinstance(default, timedelta):
        default = f"{default.total_seconds():g}s"
    if isinstance(default, tuple):
        default = ", ".join(default)
    return "" if default is None or default is False or default == "" else f" [default: {default}]"


def _refuse_secret_flag(ctx: click.Context, option: click.Parameter, value: Any) -> Any:
    if ctx.get_parameter_source(str(option.name)) is click.core.ParameterSource.COMMANDLINE:
        raise SettingsError(f"{option.opts[0]} would show in process lists: set {option.envvar}")
    return value


def all_groups() -> list[type[Settings]]:
    for module in pkgutil.iter_modules(settings.__path__):
        import_module(f"driftset.settings.{module.name}")
    return Settings.__subclasses__()


def _read_config(path: Path) -> dict[str, Any]:
    """One file may serve all commands, so a key is wrong only if no command knows it."""
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}") from None
    fields = {name: field for g in all_groups() for name, field in g.model_fields.items()}
    options = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name not in fields:
            raise SettingsError(f"{path}: there is no option {key!r}")
        repeatable = get_origin(fields[name].annotation) is tuple
        options[name] = [value] if repeatable and isinstance(value, str) else value
    return options
