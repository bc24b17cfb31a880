"""Follows a policy's events, from one `apply` to the next."""

import socket
import struct
import time
from typing import Any

from xdpp.runtime.datapaths.results import Event
from xdpp.runtime.datapaths.xdp.counters import read_counters
from xdpp.runtime.datapaths.xdp.filter import running_on
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.linux.bpf.ring import RingReader
from xdpp.runtime.linux.interfaces import Interface

_EVENT = struct.Struct("<QQIIII")  # `struct event` in events.h, up to the frame


class EventReader:
    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self._rules: dict[int, dict[str, Any]] = {}
        self._ring: RingReader | None = None
        with running_on(interface) as live:
            self._adopt(live.instance)

    @property
    def has_sources(self) -> bool:
        """Whether any rule of the running policy makes events."""
        return self._ring is not None

    def missed(self) -> tuple[int, int]:
        """How many events the rate limit has skipped, and how many a full ring has lost."""
        counts = read_counters(self._instance)
        return sum(c.events_skipped for c in counts), sum(c.events_lost for c in counts)

    def read(self, wait_seconds: float) -> list[Event]:
        """Raises XdppError once the policy is detached."""
        if self._ring:
            records = self._ring.read(round(wait_seconds * 1000))
        else:
            time.sleep(wait_seconds)
            records = []
        if not records or any(_EVENT.unpack_from(each)[1] not in self._rules for each in records):
            with running_on(self._interface) as live:
                if live.instance.program.id != self._instance.program.id:
                    self._adopt(live.instance)
        since_1970 = time.time_ns() - time.monotonic_ns()
        names = dict(socket.if_nameindex()) if records else {}
        return [self._decode(record, since_1970, names) for record in records]

    def _adopt(self, instance: Instance) -> None:
        self._instance = instance
        rules = instance.manifest["rules"]
        self._rules |= {int(rule["event_id"], 16): rule for rule in rules if "event_id" in rule}
        self._ring = RingReader(instance.maps["events"]) if "events" in instance.maps else None

    def _decode(self, record: bytes, since_1970: int, names: dict[int, str]) -> Event:
        when, rule_id, ifindex, frame_length, was_added, captured = _EVENT.unpack_from(record)
        rule = self._rules.get(rule_id, {"name": "(removed)", "verdict": None})
        return Event(
            time=since_1970 + when,
            interface=names.get(ifindex, str(ifindex)),
            rule=rule["name"],
            verdict=rule["verdict"],
            frame=record[_EVENT.size : _EVENT.size + captured],
            frame_length=frame_length,
            added=rule.get("adds") if was_added else None,
        )
