"""Edits a set from standard input, and says what goes wrong on the way."""

import sys

from xdpp.cli import set_edits
from xdpp.cli.output import FAILURE, FINDING, note, print_error, warn
from xdpp.commands.set_stream import SetStream, Syntax, standard_input
from xdpp.common.errors import XdppError
from xdpp.common.lazy import preload
from xdpp.common.wording import first_names, plural
from xdpp.model.prefix import Prefix

_MOST_NUMBERS = 5


def follow_commands(interface: str, name: str, duration: int | None, form: str) -> None:
    preload("sets")
    with standard_input() as arrivals:
        tally = SetStream(interface, name, arrivals, _Printer()).run(Syntax(duration))
    faults = {"bad_lines": tally.bad_lines, "refused_lines": tally.refused_lines}
    shown = faults if form == "json" else {}
    set_edits.report(name, form, added=tally.added, deleted=tally.deleted, **shown)
    if any(faults.values()):
        note(f"{plural(sum(faults.values()), 'line')} had no effect")
        sys.exit(FAILURE if tally.refused_lines else FINDING)


class _Printer:
    def error(self, lines: list[int], failure: XdppError) -> None:
        place = f"line{'s' * (len(lines) > 1)} {first_names([*map(str, lines)], _MOST_NUMBERS)}"
        print_error(XdppError(f"{place}: {failure.message}", failure.hint))

    def warning(self, text: str) -> None:
        warn(text)

    def covers(self, covers: dict[Prefix, Prefix]) -> None:
        set_edits.note_covers(covers)
