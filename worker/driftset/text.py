"""Keeps users' text from acting on a terminal."""

import re


def printable(text: str) -> str:
    """The text on one line, with its control characters spelled out."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def escape_json_controls(json: bytes) -> bytes:
    """JSON leaves these control characters unescaped, and some terminals obey them."""
    return re.sub("[\x7f-\x9f]", lambda char: f"\\u{ord(char[0]):04x}", json.decode()).encode()
