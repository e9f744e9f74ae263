"""The name of the item that a value stands for. Every reader and the Python API clean it here."""

import math
import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import Any
from uuid import UUID

import msgspec
import numpy as np

from driftset.errors import InputError

_NO_BREAK_SPACE = re.compile("[\u00a0\u2007\u202f]")


def item_name(value: object) -> str:
    """The item that a value stands for, or "" if it stands for none.

    Caches answer for values that are equal or serialise alike, so those must get one name.
    """
    match value:
        case str():
            name = str.strip(value)
            if name.isascii():
                return name
            return unicodedata.normalize("NFC", _NO_BREAK_SPACE.sub(" ", name))
        case None:
            return ""
        case bool() | np.bool_():
            return "true" if value else "false"
        case int() | np.integer():
            return str(int(value))
        case float() | np.floating() if math.isfinite(value):
            return str(int(value)) if value == int(value) else str(value)
        case Decimal() | Real() if math.isfinite(number := float(value)):
            return str(math.floor(value)) if value == math.floor(value) else str(number)
        case Enum():
            return item_name(value.value)
        case datetime() if value == value:  # NaT is not
            return (value.astimezone(UTC) if value.tzinfo else value).isoformat()
        case _ if type(value) in (date, time, timedelta) or isinstance(value, UUID):
            return str(msgspec.to_builtins(value))
    raise InputError(f"an item must be text, a finite number or a boolean, not {value!r:.60}")


def item_names(values: Sequence[Any]) -> list[str]:
    try:
        if all(map(str.isascii, values)):
            return list(map(str.strip, values))
    except TypeError:  # not all are text
        pass
    return list(map(item_name, values))
