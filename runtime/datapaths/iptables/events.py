"""Reads the events that a generation's NFLOG rules send."""

from xdpp.runtime.datapaths.protocols import RawEvent
from xdpp.runtime.linux.nflog import Logged, LogGroup


class LogEvents:
    has_rules, overflows = True, 0
    rest_seconds = 1.0  # each look reads the whole table

    def __init__(self, number: int) -> None:
        self.number, self._group = number, LogGroup(number)

    def read(self, wait_seconds: float) -> list[RawEvent]:
        logged, self.overflows = self._group.read(wait_seconds), self._group.overflows
        return list(map(_decode, logged))


def _decode(logged: Logged) -> RawEvent:
    kind, _, event_id = logged.prefix.partition(":")
    frame = logged.frame, logged.frame_length
    return RawEvent(logged.time, logged.ifindex, event_id, *frame, kind == "added")
