"""Keeps users' text from acting on a terminal or in a spreadsheet."""

import re

import orjson


def printable(text: str) -> str:
    """The text on one line, with its control characters spelled out."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def escape_json_controls(json: bytes) -> bytes:
    """JSON leaves these control characters unescaped, and some terminals obey them."""
    return re.sub("[\x7f-\x9f]", lambda char: f"\\u{ord(char[0]):04x}", json.decode()).encode()


def array_cell(items: tuple[str, ...]) -> str:
    """A JSON array is text to a spreadsheet, and a program can read it back whatever it holds."""
    return orjson.dumps(items).decode()


def text_cell(name: str) -> str:
    """A leading apostrophe keeps `=A1` from running and `007` from becoming 7."""
    escaped = array_cell((name,))[2:-2]
    return escaped if name[:1].isalpha() else f"'{escaped}"
