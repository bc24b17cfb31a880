"""W0801 and W0802: rules that never fire, and rules that a policy would not miss."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from xdpp.common.diagnostics import Code, Diagnostic, Label
from xdpp.compiler.lints.common import warning
from xdpp.compiler.symbolic.box_index import bits_at
from xdpp.compiler.symbolic.policy import SymbolicPolicy
from xdpp.compiler.symbolic.reachability import reaches, search
from xdpp.compiler.symbolic.witness import typical_point, typical_search, witness_at
from xdpp.lists.origins import Origins
from xdpp.model.policy import BUILT_IN, DEFAULT, LINK, Count, Decide, Rule, Verdict

_MOST_LABELS = 8
_MOST_PRUNED = 32
# Diagrams give the plainest examples, but slowly for a rule amid a crowd of others. So once the
# analysis has taken this many steps, the boxes explain those.
_CROWD, _LEISURELY_STEPS = 32, 1_000_000


def check(symbolic: SymbolicPolicy, _: Origins) -> Iterator[Diagnostic]:
    reach, sieve, rules = symbolic.reach, symbolic.sieve, symbolic.rules
    written = [n for n, rule in enumerate(rules[:-1]) if rule.span != BUILT_IN]
    idle = _Idle()
    for index in written:
        sifted = sieve.sift(sieve.shapes[index], sieve.above(index))
        if (
            sifted.passing is None
            if sifted
            else not reaches(reach.matches[index], reach.above(index))
        ):
            idle.bits |= 1 << index
            if sifted and _is_hurried(symbolic, index):
                yield _never_fires(symbolic, index, sifted.stoppers)
            else:
                stoppers = search(reach.matches[index], reach.above(index)).stoppers
                yield _never_fires(symbolic, index, stoppers)
    differing = {
        verdict: bits_at(n for n, rule in enumerate(rules) if _differs(rule, verdict))
        for verdict in (Verdict.PASS, Verdict.DROP)
    }
    # Each is judged without those already named, so that all of them can go together.
    for index in reversed(written):
        rule = rules[index]
        if not isinstance(rule.action, Decide) or rule.log or rule.name == LINK or index in idle:
            continue
        with_it = _Idle(idle.bits | 1 << index)
        if not _is_needed(symbolic, index, differing[rule.action.verdict], with_it):
            yield _changes_nothing(symbolic, index, idle)
            idle = with_it


@dataclass
class _Idle:
    bits: int = 0

    def __contains__(self, index: object) -> bool:
        return isinstance(index, int) and bool(self.bits >> index & 1)


def _differs(rule: Rule, verdict: Verdict) -> bool:
    """Whether it does more to a packet than count it, or give it this verdict."""
    if isinstance(rule.action, Count):
        return rule.log
    is_alike = isinstance(rule.action, Decide) and rule.action.verdict is verdict
    return not is_alike or rule.log or rule.meter is not None


def _is_hurried(symbolic: SymbolicPolicy, index: int) -> bool:
    sieve = symbolic.sieve
    crowd = sieve.index.overlapping(sieve.boxes[index], sieve.above(index))
    return symbolic.space.bdd.spent > _LEISURELY_STEPS and crowd.bit_count() > _CROWD


def _never_fires(symbolic: SymbolicPolicy, index: int, stoppers: Sequence[int]) -> Diagnostic:
    space, rule = symbolic.space, symbolic.rules[index]
    message = f"rule `{rule.name}` can never fire"
    if not stoppers:
        lacking = " and has its meter's keys" if rule.meter else ""
        hint = "look for tests that exclude each other, or for an empty set"
        message += f": no packet meets its condition{lacking}"
        return warning(Code.NEVER_FIRES, message, rule.span, hint)
    packets = symbolic.reach.matches[index] & space.real
    needed = sorted(stoppers)
    for each in reversed(needed[:_MOST_PRUNED]):
        others = [n for n in needed if n != each]
        if packets.imp(space.bdd.union(symbolic.reach.matches[n] for n in others)).valid():
            needed = others
    shadows = [symbolic.rules[n] for n in needed]
    witness = witness_at(space, typical_point(space, packets))
    witness.confirm(witness.matches(rule) and any(map(witness.matches, shadows)))
    verb = "decides" if len(shadows) == 1 else "together decide"
    message += f": {_listed(map(_name, shadows))} {verb} all its packets first"
    labels = [Label(each.span, "this comes first") for each in shadows if each.span != BUILT_IN]
    hint = "move it up, or remove it"
    return warning(Code.NEVER_FIRES, message, rule.span, hint, witness, labels[:_MOST_LABELS])


def _is_needed(symbolic: SymbolicPolicy, index: int, differing: int, idle: _Idle) -> bool:
    """Whether some packet of this rule would fare otherwise further down."""
    reach, sieve = symbolic.reach, symbolic.sieve
    goals = (differing & ~idle.bits) >> index << index
    if sifted := sieve.sift(sieve.shapes[index], sieve.stops & ~idle.bits, goals):
        return sifted.passing is not None
    packets = reach.matches[index] & symbolic.space.real
    return any(
        reaches(packets & reach.matches[later], reach.above(later, idle))
        for later in reach.sharing(index, packets)
        if goals >> later & 1
    )


def _changes_nothing(symbolic: SymbolicPolicy, index: int, idle: _Idle) -> Diagnostic:
    reach, sieve, rule = symbolic.reach, symbolic.sieve, symbolic.rules[index]
    packets = reach.matches[index]
    sifted = _is_hurried(symbolic, index) and sieve.sift(sieve.shapes[index], sieve.above(index))
    if sifted and sifted.passing:
        packets &= symbolic.space.around(sifted.passing)
    point = typical_search(packets, reach.above(index))
    assert point is not None
    heirs = reach.holding(point.bits, start=index + 1, among=reach.stopping & ~idle.bits)
    heir = symbolic.rules[next(heirs)]
    witness = witness_at(symbolic.space, point)
    witness.confirm(witness.matches(rule) and witness.matches(heir))
    return warning(
        Code.CHANGES_NOTHING,
        f"rule `{rule.name}` changes nothing: its packets would {rule.action.verdict} without it",
        rule.span,
        "remove it, or write `count` if it is there for its counter",
        witness,
        [Label(heir.span, "this would decide the example")] * (heir.span != BUILT_IN),
    )


def _name(rule: Rule) -> str:
    is_built_in = rule.span == BUILT_IN and rule.name != DEFAULT
    return f"the built-in `{rule.name}`" if is_built_in else f"`{rule.name}`"


def _listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
