"""Edits a dynamic set as lines arrive. It holds nothing between two batches, so other commands go
on, and each batch meets the policy that runs then."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from xdpp.commands import sets
from xdpp.commands.set_stream.arrivals import Arrivals, Line, standard_input as standard_input
from xdpp.commands.set_stream.folds import BackgroundFolds
from xdpp.commands.set_stream.syntax import Syntax as Syntax
from xdpp.common.errors import XdppError
from xdpp.lists.lines import is_comment_or_blank as is_comment_or_blank
from xdpp.model.prefix import Prefix
from xdpp.model.units import DURATIONS
from xdpp.runtime.datapaths.sets import DELETE, DynamicSet, Edit

_TOO_LONG = "it is longer than the limit of 1 MB", "end each line with a line feed"


class Listener(Protocol):
    def error(self, lines: list[int], failure: XdppError) -> None: ...

    def warning(self, text: str) -> None: ...

    def covers(self, covers: dict[Prefix, Prefix]) -> None:
        """Deleted entries, each with a wider one that remains."""


@dataclass
class Tally:
    added: int = 0
    deleted: int = 0
    bad_lines: int = 0  # that could not be read
    refused_lines: int = 0  # that the set could not take


@dataclass
class _Batch:
    edits: list[Edit] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)  # of each edit's line
    bad: list[tuple[int, XdppError]] = field(default_factory=list)


class SetStream:
    def __init__(self, interface: str, name: str, arrivals: Arrivals, listener: Listener) -> None:
        """Raises XdppError if there is no such set, without waiting for a line."""
        self._interface, self._name = interface, name
        self._arrivals, self._listener = arrivals, listener
        self._folds, self._covers_left = BackgroundFolds(), sets.MOST_COVERS
        self._warnings: list[str] = []  # of the last batch
        self._has_masked = False
        self.tally = Tally()
        arrivals.prefers_large_batches = sets.edit(interface, name, lambda held: held.is_slow)[0]

    def run(self, syntax: Syntax) -> Tally:
        """To the end of the input."""
        self._arrivals.when_quiet = self._settle
        try:
            for lines in self._arrivals.batches():
                batch = _parsed(lines, syntax.read)
                if batch.edits:  # first, since messages take time
                    self._apply(batch)
                for number, failure in batch.bad:
                    self._listener.error([number], failure)
                self.tally.bad_lines += len(batch.bad)
                if syntax.masked and not self._has_masked:
                    self._listener.warning(f"{syntax.masked[0]}; so are any others like it")
                    self._has_masked = True
                syntax.masked.clear()
            self._settle()
        finally:
            self._folds.wait()
        if cut := self._arrivals.unfinished:
            self._listener.warning(f"line {cut} had not all arrived, and is skipped")
        return self.tally

    def _apply(self, batch: _Batch) -> None:
        edits, refusals = batch.edits, list[list[int]]()
        watched = (
            [e for e, t in edits if t == DELETE][: self._covers_left] if self._covers_left else []
        )

        def change(members: DynamicSet) -> tuple[DynamicSet, int, dict[Prefix, Prefix]]:
            deleted, refused = members.edit(edits)
            refusals.append(refused)
            return members, deleted, members.covers(watched)

        try:
            result, warnings = sets.edit(self._interface, self._name, change, self._folds.start)
        except XdppError as failure:
            self._refuse(batch.numbers, failure)
            return
        (members, deleted, covers), refused = result, set(refusals[0])
        self._arrivals.prefers_large_batches = members.is_slow
        self._covers_left -= len(watched)
        self.tally.deleted += deleted
        self.tally.added += len(
            {e for n, (e, t) in enumerate(edits) if t != DELETE and n not in refused}
        )
        self._listener.covers(covers)
        too_long = {place for place in refused if (edits[place][1] or 0) > members.longest}
        self._refuse((batch.numbers[place] for place in too_long), _lasts_too_long(members))
        self._refuse((batch.numbers[place] for place in refused - too_long), _is_full(members))
        if not all(map(refused.issuperset, refusals[1:])):
            warnings.append("the end of the trial would undo it: the confirmed set cannot take it")
        for text in warnings:
            if text not in self._warnings:
                self._listener.warning(f"the change is made, but {text}")
        self._warnings = warnings

    def _settle(self) -> None:
        """It may take longer than a line should wait. The set is right without it."""
        with suppress(XdppError):
            sets.edit(self._interface, self._name, lambda members: members.settle())

    def _refuse(self, numbers: Iterable[int], failure: XdppError) -> None:
        if lines := sorted(set(numbers)):
            self.tally.refused_lines += len(lines)
            self._listener.error(lines, failure)


def _parsed(lines: list[Line], read: Callable[[str], list[Edit]]) -> _Batch:
    batch = _Batch()
    for number, line in lines:
        try:
            if line is None:
                raise XdppError(*_TOO_LONG)
            for edit in read(line):
                batch.edits.append(edit)
                batch.numbers.append(number)
        except XdppError as failure:
            batch.bad.append((number, failure))
    return batch


def _is_full(members: DynamicSet) -> XdppError:
    message = f"the set `{members.name}` is full: it holds {members.size:,} entries of your own"
    return XdppError(message, "delete some, or apply the policy with a larger `size`")


def _lasts_too_long(members: DynamicSet) -> XdppError:
    days = members.longest // DURATIONS["d"]
    message = f"in iptables mode, an entry expires within {days} days or never"
    return XdppError(message, f"give it {days}d or less, or no duration")
