"""W0801 and W0802: rules that never fire, and rules that a policy would not miss."""

from collections.abc import Iterable, Iterator

from xdpp.common.diagnostics import Code, Diagnostic, Label
from xdpp.compiler.lints.common import warning
from xdpp.compiler.symbolic.policy import SymbolicPolicy
from xdpp.compiler.symbolic.reachability import reaches, search
from xdpp.compiler.symbolic.witness import typical_point, typical_search, witness_at
from xdpp.lists.origins import Origins
from xdpp.model.policy import BUILT_IN, DEFAULT, LINK, Count, Decide, Rule

_MOST_LABELS = 8
_MOST_PRUNED = 32


def check(symbolic: SymbolicPolicy, _: Origins) -> Iterator[Diagnostic]:
    reach = symbolic.reach
    written = [n for n, rule in enumerate(symbolic.rules[:-1]) if rule.span != BUILT_IN]
    idle: set[int] = set()
    for index in written:
        matches, above = reach.matches[index], reach.above(index)
        if not reaches(matches, above):
            idle.add(index)
            yield _never_fires(symbolic, index, search(matches, above).stoppers)
    # Each is judged without those already named, so that all of them can go together.
    for index in reversed(written):
        rule = symbolic.rules[index]
        is_plain = isinstance(rule.action, Decide) and not rule.log and rule.name != LINK
        if is_plain and index not in idle and not _is_needed(symbolic, index, idle):
            yield _changes_nothing(symbolic, index, idle)
            idle.add(index)


def _never_fires(symbolic: SymbolicPolicy, index: int, stoppers: list[int]) -> Diagnostic:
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


def _is_needed(symbolic: SymbolicPolicy, index: int, idle: set[int]) -> bool:
    """Whether some packet of this rule would fare otherwise further down."""
    reach, rule = symbolic.reach, symbolic.rules[index]
    packets = reach.matches[index] & symbolic.space.real
    idle.add(index)
    try:
        for later in reach.sharing(index, packets):
            other = symbolic.rules[later]
            if later in idle or (isinstance(other.action, Count) and not other.log):
                continue
            differs = other.action != rule.action or other.log or other.meter
            if differs and reaches(packets & reach.matches[later], reach.above(later, idle)):
                return True
        return False
    finally:
        idle.remove(index)


def _changes_nothing(symbolic: SymbolicPolicy, index: int, idle: set[int]) -> Diagnostic:
    reach, rule = symbolic.reach, symbolic.rules[index]
    point = typical_search(reach.matches[index], reach.above(index))
    assert point is not None
    later = (n for n in reach.holding(point.bits, start=index + 1) if n not in idle)
    heir = next(symbolic.rules[n] for n in later if reach.stops[n])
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
