"""Follows an interface's events from one `apply` to the next, through a change of mode too."""

import socket
import time

from xdpp.artifact.manifest import RuleEntry
from xdpp.runtime.datapaths.inheritance import total
from xdpp.runtime.datapaths.protocols import EventSource, RawEvent
from xdpp.runtime.datapaths.results import Event
from xdpp.runtime.lifecycle.live import running
from xdpp.runtime.linux.interfaces import Interface

_REMOVED = RuleEntry("(removed)", None, "", "")


class Events:
    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self._rules: dict[str | None, RuleEntry] = {}
        self._follow(None)

    def read(self, wait_seconds: float) -> list[Event]:
        """Raises NoPolicy once the policy is detached."""
        found = self.source.read(wait_seconds)
        is_due = not found and time.monotonic() >= self._looked_at + self.source.rest_seconds
        if is_due or any(each.event_id not in self._rules for each in found):
            self._follow(self.source)
        names = dict(socket.if_nameindex()) if found else {}
        return [self._named(each, names.get(each.ifindex, str(each.ifindex))) for each in found]

    def missed(self) -> tuple[int, int]:
        """How many events the rate limit has skipped, and at least how many were lost."""
        counts = total(self._filter.counts())
        return counts.events_skipped, counts.events_lost + self.source.overflows

    def _follow(self, previous: EventSource | None) -> None:
        with running(self._interface) as found:
            self._filter, self.source = found, found.events(previous)
        self._rules |= {rule.event_id: rule for rule in found.manifest.rules}
        self._looked_at = time.monotonic()

    def _named(self, raw: RawEvent, interface: str) -> Event:
        rule = self._rules.get(raw.event_id, _REMOVED)
        added = rule.adds if raw.was_added else None
        return Event(
            raw.time, interface, rule.name, rule.verdict, raw.frame, raw.frame_length, added
        )
