"""Turns one reading after another into rates, and a short history."""

import time
from dataclasses import asdict, dataclass, field
from typing import Any

from xdpp.commands.sample.summary import Summary
from xdpp.commands.status import Details, read as read_status, read_details
from xdpp.commands.top.traffic import Traffic
from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.results import RuleStatus, Status

HISTORY = 30  # samples

_LEAST_OFFENCE = 0.5  # of its limit; an ordinary client must not be listed as an offender


@dataclass(frozen=True)
class RuleRate:
    """The rates are None for the first sample of each policy."""

    name: str
    verdict: str | None
    packets: int
    bytes: int
    packets_per_second: float | None
    bits_per_second: float | None
    history: tuple[float, ...]  # packets a second, oldest first


@dataclass(frozen=True)
class Offender:
    key: str
    rule: str
    used: float
    at_limit_for: float | None  # seconds, as far as the samples go back


@dataclass(frozen=True)
class Sample:
    interface: str
    time: float  # seconds since 1970
    status: Status | None = None
    rules: tuple[RuleRate, ...] = ()
    offenders: tuple[Offender, ...] = ()
    details: Details = field(default_factory=Details)
    error: str | None = None
    traffic: Summary | str | None = None  # or why there is none, if it was asked for

    def to_json(self) -> dict[str, Any]:
        status: dict[str, Any] = asdict(self.status) if self.status else {"mode": None, "rules": []}
        fills = (vars(table).copy() for table in self.details.meters)
        return status | {
            "interface": self.interface,
            "time": self.time,
            "error": self.error or self.details.problem,
            "rules": [
                counts | {key: value for key, value in vars(rate).items() if key != "history"}
                for counts, rate in zip(status["rules"], self.rules, strict=True)
            ],
            "offenders": list(map(asdict, self.offenders)),
            "bans": list(map(asdict, self.details.bans)),
            "meters": [{key: each[key] for key in each if key != "busiest"} for each in fills],
            "traffic": self.traffic.to_json() if isinstance(self.traffic, Summary) else None,
            "traffic_error": self.traffic if isinstance(self.traffic, str) else None,
        }


class Sampler:
    def __init__(self, interface: str, traffic: Traffic | None = None) -> None:
        """Raises XdppError if the first reading fails. A later failure is part of its sample."""
        self._traffic = traffic
        self._last, self._read_at = Sample(interface, time.time()), time.monotonic()
        self.latest = self._read()

    def take(self) -> Sample:
        self._last = self.latest
        try:
            self.latest = self._read()
        except XdppError as failure:
            error = f"{failure.message}; {failure.hint}"
            self.latest = Sample(self._last.interface, time.time(), error=error)
        return self.latest

    def _read(self) -> Sample:
        name, now = self._last.interface, time.monotonic()
        elapsed, self._read_at = now - self._read_at, now
        traffic = self._traffic.take() if self._traffic else None
        if (status := read_status(name)) is None:
            return Sample(name, time.time())
        details = read_details(name)
        rules, offenders = self._rates(status, elapsed), self._offenders(details, elapsed)
        return Sample(name, time.time(), status, rules, offenders, details, traffic=traffic)

    def _rates(self, status: Status, elapsed: float) -> tuple[RuleRate, ...]:
        """An apply resets some counters and keeps others, so no rate is taken across one."""
        was = self._last.status
        is_same = was and (was.build, was.applied_at) == (status.build, status.applied_at)
        before = {rule.name: rule for rule in self._last.rules}
        seconds = elapsed if is_same else None
        return tuple(_rate(rule, before.get(rule.name), seconds) for rule in status.rules)

    def _offenders(self, details: Details, elapsed: float) -> tuple[Offender, ...]:
        """A meter writes nothing for a packet that is over, so persistence ranks those."""
        earlier = {(each.rule, each.key): each.at_limit_for for each in self._last.offenders}
        found = []
        for table in details.meters:
            for use in (e for e in table.busiest if e.is_at_limit or e.used >= _LEAST_OFFENCE):
                since = earlier.get((table.rule, use.key))
                lasted = 0.0 if since is None else since + elapsed
                found.append(
                    Offender(use.key, table.rule, use.used, lasted if use.is_at_limit else None)
                )
        return tuple(sorted(found, key=_rank))


def _rank(offender: Offender) -> tuple[float, str]:
    """Those at their limit keep their places from one sample to the next."""
    lasted = offender.at_limit_for
    return (1 - offender.used if lasted is None else -1 - lasted), offender.key


def _rate(rule: RuleStatus, before: RuleRate | None, seconds: float | None) -> RuleRate:
    history, packets, bits = before.history if before else (), None, None
    if before and seconds and rule.packets >= before.packets:
        packets = (rule.packets - before.packets) / seconds
        bits = 8 * max(rule.bytes - before.bytes, 0) / seconds
        history = (*history[1 - HISTORY :], packets)
    return RuleRate(rule.name, rule.verdict, rule.packets, rule.bytes, packets, bits, history)
