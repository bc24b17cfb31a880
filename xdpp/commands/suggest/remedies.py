"""Writes rules for floods: a drop where that is safe, and otherwise something milder."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from xdpp.commands.suggest.botnets import nameable
from xdpp.commands.suggest.floods import Flood
from xdpp.commands.suggest.kinds import Kinds, Role
from xdpp.commands.suggest.signatures import TOLERANCE, Tests, field_of, scope, signature
from xdpp.commands.suggest.signs import FEWEST
from xdpp.commands.suggest.table import Mask, Table, count, distinct, repeats, share
from xdpp.commands.suggest.traits import NO_MSS, exceptions, frailty, sources_of
from xdpp.model import conditions as c, fields
from xdpp.model.policy import (
    DEFAULT_TRACK,
    Action,
    Decide,
    Key,
    RateMeter,
    Rule,
    SynCookie,
    Verdict,
)
from xdpp.model.units import DURATIONS, SECOND

_DROP = Decide(Verdict.DROP)
_COOKIES = SynCookie(10 * DURATIONS["ms"], SECOND)
_FRAIL = 3.5  # a test that a tool's author changes in a moment
_HEADROOM = 2  # a limit over the ordinary rate


@dataclass(frozen=True)
class Remedy:
    rule: Rule  # named for its kind
    reason: str
    caution: str = ""


@dataclass(frozen=True)
class Evidence:
    table: Table
    kinds: Kinds
    ordinary: Mask
    studied: Mask  # the packets that rules may be derived from
    is_guessed: bool  # `ordinary` is the rest of the capture, and no baseline
    ordinary_pace: float  # the packets a second that one of `ordinary` stands for
    attack_pace: float


def remedies(evidence: Evidence, floods: list[Flood]) -> list[Remedy]:
    """Without those that a later, wider rule makes needless."""
    kept: list[Remedy] = []
    for remedy in _in_turn(evidence, floods):
        if remedy.rule.action == _DROP and not remedy.rule.meter:
            kept = [each for each in kept if not _tests(remedy) <= _tests(each)]
        kept.append(remedy)
    return kept


def _tests(remedy: Remedy) -> set[c.Condition]:
    condition = remedy.rule.condition
    return set(condition.terms) if isinstance(condition, c.And) else {condition}


def _in_turn(evidence: Evidence, floods: list[Flood]) -> Iterator[Remedy]:
    table = evidence.table
    attack = left = np.any([each.packets for each in floods], axis=0)
    for flood in sorted(floods, key=lambda each: -count(each.packets)):
        for _ in range(3):
            packets = flood.packets & left
            is_worth_it = share(packets, attack) > 0.015 and share(left, flood.packets) > 0.03
            if not is_worth_it or count(packets & evidence.studied) < 10:
                break
            rule, caution = _drop(evidence, packets, left) or _milder(evidence, packets)
            yield Remedy(rule, flood.reason, caution)
            left = left & ~table.where(rule.condition)


def _drop(evidence: Evidence, flood: Mask, attack: Mask) -> tuple[Rule, str] | None:
    table, kinds, studied = evidence.table, evidence.kinds, evidence.studied
    ordinary = evidence.ordinary
    tests = signature(
        table,
        kinds,
        flood & studied,
        attack & studied,
        ordinary & studied,
        is_guessed=evidence.is_guessed,
    )
    met = table.where(c.And(tests)) if tests else table.nothing
    # One that stops a little of a flood has only found where the ordinary packets thin out.
    if share(met, flood) < 0.3 or share(met, ordinary) > 3 * TOLERANCE:
        tests = None
    if evidence.is_guessed and _takes_every_syn(evidence, met):
        tests = None
    bots = nameable(table, flood & studied, ordinary)
    if count(bots) and (
        not tests or share(met, flood) < 0.95 or max(map(frailty, tests)) >= _FRAIL
    ):
        named = (*scope(table, bots), sources_of(table, bots))
        caution = (
            f"the {distinct(table.source, bots)} sources seem real, since each keeps its own TTL; "
            "check that none is a customer or a proxy"
        )
        return Rule("botnet", _DROP, c.all_of(named)), caution
    if not tests:
        return None
    return _rule(evidence, flood, _DROP, (*tests, *_state(evidence, flood & met, tests))), ""


def _takes_every_syn(evidence: Evidence, met: Mask) -> bool:
    """Whether a service's clients would be left with no SYNs, so theirs are among these."""
    table, kinds = evidence.table, evidence.kinds
    syns = met & (kinds.role == Role.SYN)
    if share(table.where(NO_MSS), syns) > 0.9:  # every real stack sends one
        return False
    clients = evidence.ordinary & np.isin(kinds.service, kinds.service[syns])
    return count(clients) >= FEWEST and share(~met & (kinds.role == Role.SYN), clients) < 0.005


def _milder(evidence: Evidence, flood: Mask) -> tuple[Rule, str]:
    table, role = evidence.table, evidence.kinds.role_of(flood)
    studied = flood & evidence.studied
    why = "no test tells these packets from real users'"
    is_repeating = share(repeats(table.source, flood) >= 20, flood) > 0.9
    if role is Role.SYN:
        caution = f"{why}, so cookies answer them; `xdpp doctor` checks the host for that"
        return _rule(evidence, flood, _COOKIES, scope(table, studied)), caution
    kind = (fields.TCP_FLAGS, fields.SPORT, fields.ICMP_TYPE, fields.ICMP6_TYPE)
    tests = scope(table, studied, *kind)
    tests += (c.WORDS["fragment"],) * (role is Role.FRAGMENT)
    if role is Role.UDP and fields.DPORT not in map(field_of, tests):
        tests += tuple(exceptions(table, fields.DPORT, studied, evidence.ordinary))
    if state := _state(evidence, flood, tests):
        if role is not Role.UDP and fields.TCP_FLAGS not in map(field_of, tests):
            tests += (c.Not(c.WORDS["syn"]),)
        caution = (
            f"{why}, but the host's own state does. A sample lacks that state, so the share of "
            "ordinary packets is an upper bound"
        )
        caution += "; it is real for traffic that the host forwards" * (role is not Role.UDP)
        return _rule(evidence, flood, _DROP, (*tests, *state)), caution
    meter = _limit(evidence, flood, table.where(c.And(tests)), per_source=is_repeating)
    caution = f"{why}, so it is a limit"
    caution += "" if meter.keys else "; while the flood lasts, real users share it with the flood"
    return _rule(evidence, flood, _DROP, tests, meter), caution


def _state(evidence: Evidence, flood: Mask, tests: Tests) -> Tests:
    """A test that spares the host's own exchanges, if the flood is outside them."""
    table, kinds = evidence.table, evidence.kinds
    role = kinds.role_of(flood)
    is_answer = any(
        isinstance(each, c.In) and each.field is fields.SPORT and each.values.size < 10
        for each in tests
    )
    is_aimless = role is Role.UDP and share(kinds.has_dport, flood) < 0.5
    if role is Role.UDP and (is_answer or is_aimless):
        return (c.Not(c.Reply()),)
    is_opened = repeats(table.flow, kinds.role == Role.SYN) > 0
    is_stray = (
        share(repeats(table.flow, flood) <= 3, flood) > 0.9 and share(is_opened, flood) < 0.02
    )
    is_brief = share(kinds.role == role, flood) > 0.95  # real connections have several roles
    if role in (Role.ACK, Role.SYN_ACK, Role.RST, Role.FIN) and is_stray and is_brief:
        return (c.Not(c.Established()),)
    return ()


def _limit(evidence: Evidence, flood: Mask, met: Mask, *, per_source: bool) -> RateMeter:
    source, users = evidence.table.source, evidence.ordinary & met & evidence.studied
    usual, sent = 2 * count(users), count(flood)
    if per_source:
        usual = 2 * int(repeats(source, users).max())
        sent = int(np.median(repeats(source, flood)[flood]))
    rate = _HEADROOM * usual * evidence.ordinary_pace or sent * evidence.attack_pace / 20
    unit = 10 ** math.floor(math.log10(max(rate, 10)))
    amount = math.ceil(max(rate, 10) / unit) * unit
    return RateMeter(amount, SECOND, amount, False, (Key("src"),) * per_source, DEFAULT_TRACK)


def _rule(
    evidence: Evidence, flood: Mask, action: Action, tests: Tests, meter: RateMeter | None = None
) -> Rule:
    role = evidence.kinds.role_of(flood)
    name = "ip" if role is Role.OTHER else role.name.lower().replace("_", "-")
    return Rule(f"{name}-flood", action, c.all_of(tests), meter)
