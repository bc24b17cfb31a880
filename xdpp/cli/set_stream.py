"""Edits a set from standard input, and says what goes wrong on the way."""

import sys

from xdpp.cli import set_edits
from xdpp.cli.output import FAILURE, FINDING, note, print_error, warn
from xdpp.commands.set_stream import CommandSyntax, ListSyntax, SetStream, Tally, standard_input
from xdpp.common.errors import XdppError
from xdpp.common.wording import first_names, plural
from xdpp.model.prefix import Prefix
from xdpp.runtime.datapaths.sets import DELETE

_MOST_NUMBERS = 5
_WAITING = "this list does not have one item a line, so xdpp waits for its end"


def follow_commands(interface: str, name: str, duration: int | None, form: str) -> None:
    with standard_input() as arrivals:
        tally = SetStream(interface, name, arrivals, _Printer()).run(CommandSyntax(duration))
    _finish(name, form, tally, added=tally.added, deleted=tally.deleted)


def follow_list(
    interface: str, name: str, named: list[Prefix], duration: int | None, form: str
) -> bytes | None:
    """A list of another shape than an item a line is returned whole, with nothing changed."""
    with standard_input() as arrivals:
        stream = SetStream(interface, name, arrivals, _Printer())
        if not stream.has_an_item_a_line():
            return arrivals.whole(lambda: note(_WAITING))
        if named and duration == DELETE:
            stream.tally.deleted = set_edits.delete(interface, name, dict.fromkeys(named))
        elif named:
            stream.tally.added = set_edits.add(interface, name, dict.fromkeys(named, duration))
        tally = stream.run(ListSyntax(duration))
    counts = {"deleted": tally.deleted} if duration == DELETE else {"added": tally.added}
    _finish(name, form, tally, **counts)
    return None


def _finish(name: str, form: str, tally: Tally, **counts: int) -> None:
    faults = {"bad_lines": tally.bad_lines, "refused_lines": tally.refused_lines}
    is_faulty = any(faults.values())
    # With one count, the keys are those of `--from FILE` unless there is more to say.
    shown = faults if form == "json" and (is_faulty or len(counts) > 1) else {}
    set_edits.report(name, form, **counts, **shown)
    if is_faulty:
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
