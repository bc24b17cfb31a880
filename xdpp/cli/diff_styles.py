"""The marks that set a diff's parts apart: in a terminal, or in Markdown."""

import re
from typing import Protocol

import click

from xdpp.common.wording import printable

_LONGEST_PATCH = 10_000  # in Markdown; GitHub takes comments of 65,536 characters


class Style(Protocol):
    def quote(self, text: str) -> str:
        """Whatever a user wrote goes through here."""

    def title(self, text: str) -> str: ...

    def heading(self, text: str, colour: str | None) -> str: ...

    def item(self, text: str) -> str: ...

    def detail(self, label: str, text: str) -> str: ...

    def patch(self, name: str, text: str) -> str: ...


class Terminal:
    def quote(self, text: str) -> str:
        return printable(text)

    def title(self, text: str) -> str:
        return click.style(f"== {text}", bold=True)

    def heading(self, text: str, colour: str | None) -> str:
        return click.style(text, fg=colour, bold=True)

    def item(self, text: str) -> str:
        return f"  {text}"

    def detail(self, label: str, text: str) -> str:
        return f"    {label + ':':9}{text}"

    def patch(self, name: str, text: str) -> str:
        colours = {"+": "green", "-": "red", "@": "cyan"}
        return "\n".join(click.style(line, fg=colours.get(line[:1])) for line in _lines(text))


class Markdown:
    def quote(self, text: str) -> str:
        text = printable(text)
        fence, pad = _fence(text, 1), " " * ("`" in text)
        return f"{fence}{pad}{text}{pad}{fence}"

    def title(self, text: str) -> str:
        return f"### {text}"

    def heading(self, text: str, colour: str | None) -> str:
        return f"**{text}**\n"

    def item(self, text: str) -> str:
        return f"- {text}"

    def detail(self, label: str, text: str) -> str:
        return f"  - {label}: {text}"

    def patch(self, name: str, text: str) -> str:
        shown, fence = "\n".join(_lines(text[:_LONGEST_PATCH])), _fence(text, 3)
        rest = "\n\nCut short; `xdpp diff --code` prints it all." * (len(text) > _LONGEST_PATCH)
        return f"{self.quote(name)}\n\n{fence}diff\n{shown}\n{fence}{rest}"


def _lines(text: str) -> list[str]:
    return [printable(line.expandtabs()) for line in text.removesuffix("\n").split("\n")]


def _fence(text: str, least: int) -> str:
    """More backticks than the text has in a row."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
