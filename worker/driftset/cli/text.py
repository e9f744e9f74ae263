"""Keeps users' text from acting on a terminal."""


def printable(text: str) -> str:
    """The text on one line, with its control characters spelled out."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
