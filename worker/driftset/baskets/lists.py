"""Several items in one text: joined by a separator, or a list as a program prints it."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from driftset.errors import InputError

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_LIST = re.compile(r"[\[{](.*)[\]}]|c?\((['\"].*)\)", re.DOTALL)
_NUMPY_SCALAR = re.compile(rf"np\.\w+\(({_QUOTED}|[^()]*)\)")
_MISSING = {"NULL", "null", "None", "nan"}


def split_items(text: str, separator: str) -> list[Any]:
    found = printed_list(text, separator)
    return text.split(None if separator == " " else separator) if found is None else found


def printed_list(text: str, separator: str) -> list[Any] | None:
    """The values of a list from JSON, Python, NumPy, R, Spark or PostgreSQL, if the text is one."""
    if not (whole := _LIST.fullmatch(text.strip())):
        return None
    with suppress(ValueError, RecursionError):
        if type(values := json.loads(text)) is list:
            return values
    inner = _NUMPY_SCALAR.sub(r"\1", whole[1] or whole[2] or "")
    # A quote within a word, as in `kid's`, opens nothing.
    parts = re.split(rf"(?<![^\s,])({_QUOTED})", inner)
    bare = "\0".join(parts[::2])
    if re.search(r"[\[\]{}]", bare):
        return None
    if separator == " " or separator not in bare:
        spaced = separator == " " or re.fullmatch(r"[-\d.\s]*", bare)
        separator = " " if spaced and "," not in bare else ","
    pattern = r"[\s\0]" if separator == " " else rf"{re.escape(separator)}|\0"
    words = [word for word in map(str.strip, re.split(pattern, bare)) if word not in _MISSING]
    if "..." in words:
        return [InputError("NumPy has cut the list short with '...': have it printed in full")]
    return words + list(map(_unquoted, parts[1::2]))


def _unquoted(literal: str) -> Any:
    with suppress(SyntaxError, ValueError):
        if "\\" in literal:
            return ast.literal_eval(literal)
    return literal[1:-1]
