"""Finds a short conjunction of tests that an attack meets, and ordinary packets do not."""

import math
from functools import reduce
from itertools import combinations, islice
from operator import and_

import numpy as np

from xdpp.commands.suggest.kinds import Kinds, Role
from xdpp.commands.suggest.table import Mask, Table, count, share
from xdpp.commands.suggest.traits import NO_MSS, common_values, frailty, is_large, telling
from xdpp.model import conditions as c, fields

Tests = tuple[c.Condition, ...]

TOLERANCE = 0.001  # the share of ordinary packets that one rule may hit
_MOST_STEPS, _MOST_TESTS, _MOST_CANDIDATES = 6, 4, 26
_AMPLE = 2000  # ordinary packets; among fewer, a kind that matters may be missing
_SCOPE = (fields.PROTO, fields.FRAGMENT, fields.TCP_FLAGS, fields.ICMP_TYPE, fields.ICMP6_TYPE)
_ORDER = (*_SCOPE, fields.ICMP_CODE, fields.SPORT, fields.DPORT)


def grow(
    table: Table, attack: Mask, ordinary: Mask, allowed: float, *, loose: bool
) -> Tests | None:
    """Adds the test with the best FOIL gain, until only `allowed` ordinary packets are left."""
    tests: list[c.Condition] = []
    odds = count(attack) / max(count(ordinary), 1)  # so that both sides weigh the same

    def purity(mask: Mask) -> float:
        kept = count(attack & mask)
        return math.log((kept + 1) / (kept + 1 + 20 * odds * count(ordinary & mask)))

    def gain(test: c.Condition) -> float:
        mask = table.where(test)
        gained = share(mask, attack) ** 2 * (purity(mask) - purity(attack | ordinary))
        return gained * (1 - frailty(test) / 50)

    while count(ordinary) > allowed:
        best = max(telling(table, attack, ordinary, loose=loose), key=gain, default=None)
        if best is None or gain(best) <= 0 or len(tests) == _MOST_STEPS:
            return None
        tests.append(best)
        attack, ordinary = attack & table.where(best), ordinary & table.where(best)
    return tuple(tests)


def signature(
    table: Table, kinds: Kinds, flood: Mask, attack: Mask, ordinary: Mask, *, is_guessed: bool
) -> Tests | None:
    """The least frail tests that stop the flood, and as much else of the attack as they can.

    Where `ordinary` is guessed, some real users may have been taken for the flood.
    """
    allowed = TOLERANCE * count(ordinary)
    if (grown := grow(table, flood, ordinary, allowed, loose=True)) is None:
        return None
    core = flood & table.where(c.And(grown))
    candidates = _candidates(table, flood, core, ordinary, grown)
    base = [each for each in candidates if _is_protocol(each)][:1]
    role = kinds.role_of(core)
    base += [c.WORDS["fragment"]] * (role is Role.FRAGMENT)
    candidates = list(dict.fromkeys([*base, *candidates]))
    is_unsure = is_guessed or count(ordinary) < _AMPLE
    attack = flood if is_unsure else attack
    stopped = {each: _bits(table.where(each)[attack]) for each in candidates}
    hit = {each: _bits(table.where(each)[ordinary]) for each in candidates}
    # A reflector cannot change its port, but the attacker picks the target's.
    is_answer = role is Role.UDP and share(kinds.has_sport, core) > 0.5
    base += [e for e in candidates if is_answer and field_of(e) is fields.SPORT and frailty(e) < 2]
    frailties = {
        e: frailty(e) + 2 * (is_answer and field_of(e) is fields.DPORT) for e in candidates
    }
    marks = {each for each in candidates if _is_mark(each)}
    alike = ordinary & np.isin(kinds.kind, kinds.kind[core])
    marks |= {
        e
        for e in candidates
        if count(alike) >= 5 and not isinstance(e, c.Not) and share(table.where(e), alike) < 0.5
    }
    in_core, total, others = _bits(core[attack]), count(attack), max(count(ordinary), 1)
    # Whatever the baseline lacks, real users send these.
    needs_mark = Role.ACK <= role <= Role.FIN
    wants_mark = is_unsure and role in (Role.UDP, Role.ICMP)

    def worth(tests: Tests) -> float:
        hits = reduce(and_, (hit[each] for each in tests)).bit_count()
        has_mark = not marks.isdisjoint(tests)
        if hits > allowed or (needs_mark and not has_mark):
            return -math.inf
        stops = reduce(and_, (stopped[each] for each in tests))
        covered = stops.bit_count() / total + (stops & in_core).bit_count() / count(core)
        harm = 0.02 * bool(hits) + 50 * hits / others + 0.05 * (wants_mark and not has_mark)
        return covered - harm - 0.004 * sum(frailties[each] for each in tests)

    rest = [each for each in candidates if each not in base]
    choices = [(*base, *more) for n in range(_MOST_TESTS + 1) for more in combinations(rest, n)]
    best = max(filter(None, [*choices, (*base, *grown)]), key=worth, default=None)
    if best is None or worth(best) == -math.inf:
        return None
    return in_order((*best, *_narrowing(table, attack, best, candidates)))


def scope(table: Table, flood: Mask, *more: fields.Field) -> Tests:
    """The tests that say no more than which protocol and service a flood is aimed at."""
    tests = []
    for field in (*more, fields.PROTO, fields.DPORT):
        common = islice(common_values(table, field, flood), 1 if field in _SCOPE else None)
        tests += [each for each in common if share(table.where(each), flood) > 0.95][:1]
    return in_order(tuple(tests))


def in_order(tests: Tests) -> Tests:
    """From the outer header inwards, as people write them, and without what is implied."""
    kept, tested = list(dict.fromkeys(tests)), [*filter(None, map(field_of, set(tests)))]
    if any(len(field.protocols) == 1 for field in tested):
        kept = [each for each in kept if not _is_protocol(each)]
    if tested.count(fields.FRAGMENT) > 1 and c.WORDS["fragment"] in kept:
        kept.remove(c.WORDS["fragment"])
    places = {field: place for place, field in enumerate((*_ORDER, None))}
    return tuple(sorted(kept, key=lambda each: places.get(field_of(each), len(_ORDER))))


def field_of(test: c.Condition) -> fields.Field | None:
    return test.field if isinstance(test, c.In) else None


def _candidates(
    table: Table, flood: Mask, core: Mask, ordinary: Mask, grown: Tests
) -> list[c.Condition]:
    """The grown tests, and others that nearly all of their packets meet."""
    found = telling(table, core, ordinary, loose=True)
    near = ordinary
    for each in sorted(found, key=frailty):
        if field_of(each) in _ORDER and share(table.where(each), core) > 0.99:
            narrower = near & table.where(each)
            near = narrower if count(narrower) else near
    found += telling(table, core, near, loose=True) + telling(table, flood, near, loose=True)
    fitting = (each for each in found if share(table.where(each), core) >= 0.97)
    useful = (
        each
        for each in fitting
        if _is_protocol(each) or any(share(table.where(each), e) < 0.9 for e in (ordinary, near))
    )
    by_effect: dict[bytes, c.Condition] = {}
    for each in sorted(useful, key=frailty):
        is_alike = isinstance(each, c.Payload | c.Contains)  # payloads yield many, to one effect
        effect = table.where(each).tobytes() if is_alike else repr(each).encode()
        by_effect.setdefault(effect, each)

    def promise(test: c.Condition) -> float:
        is_basic = field_of(test) in _ORDER and frailty(test) <= 2
        return frailty(test) / 8 + share(table.where(test), near) - is_basic

    chosen = sorted(by_effect.values(), key=promise)[:_MOST_CANDIDATES]
    return sorted(dict.fromkeys([*grown, *chosen]), key=frailty)


def _narrowing(table: Table, attack: Mask, tests: Tests, candidates: list[c.Condition]) -> Tests:
    """Tests that cost no coverage, and keep a rule off the services that were not sampled."""
    if c.SameAddress() in tests or c.WORDS["fragment"] in tests:
        return ()
    stopped = attack & table.where(c.And(tests))
    chosen = {field_of(each): each for each in tests}
    for each in candidates:
        field = field_of(each)
        is_apt = field in _ORDER[2:] and (frailty(each) <= 2 or field is fields.DPORT)
        # A reflector's port says enough, and its target's is the attacker's to choose.
        is_needless = field is fields.DPORT and frailty(chosen.get(fields.SPORT, NO_MSS)) < 2
        if is_apt and not is_needless and share(table.where(each), stopped) > 0.998:
            chosen.setdefault(field, each)
    return tuple(chosen.values())


def _is_protocol(test: c.Condition) -> bool:
    return isinstance(test, c.In) and test.field is fields.PROTO and test.values.size == 1


def _is_mark(test: c.Condition) -> bool:
    """Whether it says more than that a packet uses some service."""
    if isinstance(test, c.In):
        return is_large(test) or (
            test.values.size == 1 and test.field not in (*_ORDER, fields.DSCP)
        )
    return test == NO_MSS or not isinstance(test, c.Not)


def _bits(mask: Mask) -> int:
    return int.from_bytes(np.packbits(mask).tobytes())
