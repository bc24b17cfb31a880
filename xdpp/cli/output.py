"""Results go to standard output; diagnostics and progress go to standard error."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TextIO, TypeVar

from xdpp.common.errors import XdppError
from xdpp.common.lazy import click
from xdpp.common.wording import printable

if TYPE_CHECKING:
    from xdpp.common.diagnostics import Diagnostic

FINDING, FAILURE = 1, 2

_MOST_DIAGNOSTICS = 50
_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_Command = TypeVar("_Command", bound=Callable[..., Any])
_chosen_format = ["text"]  # outlives click's context, for the report of a bad policy


def format_option(*others: str) -> Callable[[_Command], _Command]:
    def remember(_context: click.Context, _option: click.Parameter, value: str) -> str:
        _chosen_format[0] = value
        return value

    choices = click.Choice(["text", "json", *others])
    return click.option("--format", "form", type=choices, default="text", callback=remember)


def wants_json() -> bool:
    return _chosen_format[0] == "json"


def print_json(value: Any) -> None:
    _write_line(sys.stdout, json.dumps(value, indent=2))


def say(text: str) -> None:
    _write_line(sys.stdout, printable(text))


def note(text: str) -> None:
    _write_line(sys.stderr, printable(text))


def _write_line(stream: TextIO | None, text: str) -> None:
    """Plain text needs nothing of click, which takes longer to import than a set takes to edit."""
    if stream:
        stream.write(f"{text}\n")
        stream.flush()


def warn(text: str) -> None:
    click.echo(f"{click.style('warning', fg='yellow', bold=True)}: {_lines(text)}", err=True)


def print_error(failure: XdppError) -> None:
    click.echo(f"{click.style('error', fg='red', bold=True)}: {_lines(str(failure))}", err=True)


def _lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def print_diagnostics(diagnostics: Sequence[Diagnostic], command: str = "check") -> None:
    kept = set(sorted(diagnostics, key=lambda found: not found.is_error)[:_MOST_DIAGNOSTICS])
    for found in diagnostics:
        if found in kept:
            label, _, rest = str(found).partition(":")
            label = click.style(label, fg=_COLOURS[found.severity], bold=True)
            click.echo(f"{label}:{rest}\n", err=True)
    if len(kept) < len(diagnostics):
        note(f"and {len(diagnostics) - len(kept):,} more; `{command} --format json` lists them all")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str | int]]) -> None:
    """Never wraps or cuts a cell, so that a script can read it. Numbers line up on the right."""
    listed = list(rows)
    numeric = [any(isinstance(row[n], int) for row in listed) for n in range(len(headings))]
    lines = [[f"{c:,}" if isinstance(c, int) else c for c in row] for row in (headings, *listed)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        columns = zip(line, widths, numeric, strict=True)
        cells = (
            cell.rjust(width) if right else cell.ljust(width) for cell, width, right in columns
        )
        say("  ".join(cells).rstrip())
