"""The syntax of options that hold paths: lists of them, conditions and bins."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")

_ENCLOSED = re.compile(r"""(?<!\w)(["'`]).*?\1|\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}""")


def _hide_enclosed(text: str) -> str:
    """The text with underscores in place of all that is in quotes or brackets."""
    while (hidden := _ENCLOSED.sub(lambda match: "_" * len(match[0]), text)) != text:
        text = hidden
    return text


def split_commas(*texts: str) -> tuple[str, ...]:
    """The distinct parts between commas that are outside quotes and brackets."""
    parts = (
        text[part.start() : part.end()].strip()
        for text in texts
        for part in re.finditer("[^,]+", _hide_enclosed(text))
    )
    return tuple(dict.fromkeys(filter(None, parts)))


@dataclass(frozen=True)
class Condition:
    """`PATH OP VALUE`. A JMESPath that gives a boolean is a path whose value must be `true`."""

    path: str
    operator: str
    values: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        outside = _hide_enclosed(text := text.strip())
        found = re.search("[!<>=]=|[<>=]", outside)
        if not text or (found and not found.start()):
            raise ValueError(f"expected a condition such as status>=500, not {text!r}")
        value = text[found.end() :].strip() if found else ""
        if not found or value.startswith("`") or re.search(r"&&|\|\||^!", outside):
            return cls(text, "==", ("true",))
        operator = found[0]
        if operator[0] in "<>" and not NUMBER.fullmatch(value):
            raise ValueError(f"{operator} compares numbers, and {value!r} is none")
        if operator == "=" and value.startswith(("<", ">")):
            raise ValueError(f"write {value[0]}= in place of ={value[0]} in {text!r}")
        values = (value,) if operator == "==" else split_commas(value) or ("",)
        unquoted = (re.sub(r"""^(["'])(.*)\1$""", r"\2", value) for value in values)
        return cls(text[: found.start()].strip(), operator, tuple(unquoted))


@dataclass(frozen=True)
class Bins:
    """`FIELD=100,500`: a number belongs to the bin after the last bound that it reaches."""

    field: str
    bounds: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        field, _, listed = text.rpartition("=")
        bounds = tuple(map(str.strip, listed.split(",")))
        numeric = all(map(NUMBER.fullmatch, bounds))
        if not (field.strip() and numeric and all(a < b for a, b in pairwise(map(float, bounds)))):
            raise ValueError(f"expected a field and rising numbers, as in ms=100,500, not {text!r}")
        return cls(field.strip(), bounds)

    def names(self, field: str) -> list[str]:
        between = (f"{field}={low}..{high}" for low, high in pairwise(self.bounds))
        return [f"{field}<{self.bounds[0]}", *between, f"{field}>={self.bounds[-1]}"]
