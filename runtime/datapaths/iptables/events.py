"""Follows a policy's events in iptables mode, from one `apply` to the next."""

import socket
import time
from typing import Any

from xdpp.runtime.datapaths.iptables.firewall import reading
from xdpp.runtime.datapaths.iptables.script import log_group
from xdpp.runtime.datapaths.iptables.status import find_filter
from xdpp.runtime.datapaths.results import Event, NoPolicy
from xdpp.runtime.linux.interfaces import Interface
from xdpp.runtime.linux.nflog import Logged, LogGroup

_CHECK_SECONDS = 1  # between looks at what is running, each of which reads the whole table


class EventReader:
    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self._rules: dict[str, dict[str, Any]] = {}
        self._group: LogGroup | None = None
        self._catch_up()

    def missed(self) -> tuple[int, int]:
        """How many events the rate limit has skipped, and at least how many were lost."""
        assert self._group
        return self._skipped, self._group.overflows

    def read(self, wait_seconds: float) -> list[Event]:
        """Raises NoPolicy once the policy is detached."""
        assert self._group
        logged = self._group.read(wait_seconds)
        is_due = time.monotonic() > self._checked_at + _CHECK_SECONDS
        is_known = all(each.prefix[-16:] in self._rules for each in logged)
        if (is_due and not logged) or not is_known:
            self._catch_up()
        names = dict(socket.if_nameindex()) if logged else {}
        return [self._decode(each, names) for each in logged]

    def _catch_up(self) -> None:
        with reading() as firewall:
            generation = find_filter(firewall, self._interface)
            if generation is None:
                raise NoPolicy(self._interface.name)
            self._skipped = sum(each.events_skipped for each in firewall.counts(generation))
        self._checked_at = time.monotonic()
        self.has_sources: bool = generation.manifest["iptables"]["logs"]
        self._rules |= {r["event_id"]: r for r in generation.manifest["rules"] if "event_id" in r}
        if self._group is None or self._group.number != log_group(generation.state):
            self._group = LogGroup(log_group(generation.state))

    def _decode(self, logged: Logged, names: dict[int, str]) -> Event:
        kind, _, event_id = logged.prefix.partition(":")
        rule = self._rules.get(event_id, {"name": "(removed)", "verdict": None})
        return Event(
            time=time.time_ns(),
            interface=names.get(logged.ifindex, str(logged.ifindex)),
            rule=rule["name"],
            verdict=rule["verdict"],
            frame=logged.frame,
            frame_length=max(14 + logged.length, len(logged.frame)),
            added=rule.get("adds") if kind == "added" else None,
        )
