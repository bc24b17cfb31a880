"""Runs a policy one packet at a time, in the most obvious way."""

from collections import Counter
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import assert_never

from xdpp.model import conditions as c, policy as model
from xdpp.model.packet import Packet
from xdpp.model.policy import MALFORMED, NON_IP, Policy, RateMeter, Rule, Verdict
from xdpp.model.prefix import Prefix
from xdpp.reference.frames import MalformedFrame, decode
from xdpp.reference.state import PortWindows, TimedSet, TokenBuckets, meter_key
from xdpp.reference.targets import target_of, wrapped


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    rule: str
    target: str | None = None  # "cpu 3", an interface, or a backend's address
    wrapped: bytes | None = None  # the frame that goes there by a tunnel, after its MACs


class Step(StrEnum):
    """What one rule did with a packet."""

    NO_MATCH = "no match"
    NO_KEY = "lacks the meter's key"
    NOT_OVER = "not over the limit"
    NOT_UNDER = "over the limit"
    FIRED = "fired"


class Interpreter:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.now = 0  # nanoseconds; the caller moves it, and only forwards
        self.packets: Counter[str] = Counter()
        self.bytes: Counter[str] = Counter()
        self.sets = {name: TimedSet(each.size) for name, each in policy.dynamic_sets.items()}
        self._meters = {
            rule.name: TokenBuckets(meter) if isinstance(meter, RateMeter) else PortWindows(meter)
            for rule in policy.rules
            if (meter := rule.meter)
        }

    def run_frame(self, frame: bytes, *, established: bool = False, reply: bool = False) -> Outcome:
        try:
            packet = decode(frame)
        except MalformedFrame:
            self._count(MALFORMED, len(frame))
            return Outcome(Verdict.DROP, MALFORMED)
        if packet is None:
            self._count(NON_IP, len(frame))
            return Outcome(Verdict.PASS, NON_IP)
        if established or reply:
            packet = replace(packet, established=established, reply=reply)
        return self.run(packet, frame=frame)

    def run(
        self,
        packet: Packet,
        trace: list[tuple[Rule, Step]] | None = None,
        frame: bytes | None = None,
    ) -> Outcome:
        for rule in self.policy.rules:
            step = self._try(rule, packet)
            if trace is not None:
                trace.append((rule, step))
            if step is Step.FIRED:
                self._fire(rule, packet)
                if rule.action.verdict:
                    target = target_of(rule.action, packet, frame)
                    sent = wrapped(rule.action, packet, frame) if target else None
                    return Outcome(rule.action.verdict, rule.name, target, sent)
        raise AssertionError("a policy ends with a rule that always decides")

    def holds(self, condition: c.Condition, packet: Packet) -> bool:
        match condition:
            case c.In(field, values):
                value = field.read(packet)
                return value is not None and value in values
            case c.And(terms):
                return all(self.holds(term, packet) for term in terms)
            case c.Or(terms):
                return any(self.holds(term, packet) for term in terms)
            case c.Not(term):
                return not self.holds(term, packet)
            case c.Shared(term):
                return self.holds(term, packet)
            case c.IsFamily(family):
                return packet.family is family
            case c.Payload() | c.Contains():
                return condition.is_in(packet.payload)
            case c.SameAddress():
                return packet.src == packet.dst
            case c.SamePort():
                return packet.dport is not None and packet.sport == packet.dport
            case c.InDynamic(address, set_name):
                return self.sets[set_name].holds(packet.family, getattr(packet, address), self.now)
            case c.Established():
                return packet.established and packet.dport is not None
            case c.Reply():
                return packet.reply and can_reply(packet)
        assert_never(condition)

    def _try(self, rule: Rule, packet: Packet) -> Step:
        if not self.holds(rule.condition, packet):
            return Step.NO_MATCH
        if rule.meter is None:
            return Step.FIRED
        key = meter_key(rule.meter, packet)
        if key is None:
            return Step.NO_KEY
        if self._meters[rule.name].is_over(key, packet, self.now):
            return Step.FIRED if rule.fires_when_over else Step.NOT_UNDER
        return Step.NOT_OVER if rule.fires_when_over else Step.FIRED

    def _fire(self, rule: Rule, packet: Packet) -> None:
        self._count(rule.name, packet.length)
        match rule.action:
            case model.Remember(_, set_name, duration, key):
                source = Prefix.around(packet.family, packet.src, key.length(packet.family))
                self.sets[set_name].add(source, duration, self.now, by_operator=False)
            case model.Decide() | model.Count() | model.SynCookie() | model.SynProxy():
                pass  # nothing that a later packet's verdict depends on
            case model.Steer() | model.Redirect() | model.Balance():
                pass  # see targets.py
            case _:
                assert_never(rule.action)

    def _count(self, name: str, length: int) -> None:
        self.packets[name] += 1
        self.bytes[name] += length


def can_reply(packet: Packet) -> bool:
    """Whether packets of its kind can belong to an exchange."""
    values = ((each.field.read(packet), each.values) for each in c.REPLYING)
    return any(value is not None and value in wanted for value, wanted in values)
