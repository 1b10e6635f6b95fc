"""Text for the terminal, which a header, a title or an id must not be able to steer."""

from collections.abc import Iterable
from typing import TextIO


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def show(lines: Iterable[str], file: TextIO | None = None) -> None:
    for line in lines:
        print(printable(line), file=file)
