"""Warns of rules that never fire, and of rules that a policy would not miss."""

from collections.abc import Iterator

from xdpp.compiler.analysis.examples import example_at, natural_point, natural_search
from xdpp.compiler.analysis.ladder import reaches, search
from xdpp.compiler.analysis.survey import Survey
from xdpp.compiler.analysis.wording import listed, warning
from xdpp.compiler.diagnostics import Code, Diagnostic, Label
from xdpp.compiler.model.policy import BUILT_IN, DEFAULT, LINK, Count, Decide, Rule

_MOST_LABELS = 8
_MOST_PRUNED = 32


def idle_rules(survey: Survey) -> Iterator[Diagnostic]:
    ladder = survey.ladder
    written = [n for n, rule in enumerate(survey.rules[:-1]) if rule.span != BUILT_IN]
    idle: set[int] = set()
    for index in written:
        matches, above = ladder.matches[index], ladder.above(index)
        if not reaches(matches, above):
            idle.add(index)
            yield _never_fires(survey, index, search(matches, above).stoppers)
    # Each is judged without those already named, so that all of them can go together.
    for index in reversed(written):
        rule = survey.rules[index]
        is_plain = isinstance(rule.action, Decide) and not rule.log and rule.name != LINK
        if is_plain and index not in idle and not _is_needed(survey, index, idle):
            yield _changes_nothing(survey, index, idle)
            idle.add(index)


def _never_fires(survey: Survey, index: int, stoppers: list[int]) -> Diagnostic:
    space, rule = survey.space, survey.rules[index]
    message = f"rule `{rule.name}` can never fire"
    if not stoppers:
        lacking = " and has its meter's keys" if rule.meter else ""
        hint = "look for tests that exclude each other, or for an empty set"
        message += f": no packet meets its condition{lacking}"
        return warning(Code.NEVER_FIRES, message, rule.span, hint)
    packets = survey.ladder.matches[index] & space.real
    needed = sorted(stoppers)
    for each in reversed(needed[:_MOST_PRUNED]):
        others = [n for n in needed if n != each]
        if packets.imp(space.diagrams.union(survey.ladder.matches[n] for n in others)).valid():
            needed = others
    shadows = [survey.rules[n] for n in needed]
    example = example_at(space, natural_point(space, packets))
    example.confirm(example.matches(rule) and any(map(example.matches, shadows)))
    verb = "decides" if len(shadows) == 1 else "together decide"
    message += f": {listed(map(_name, shadows))} {verb} all its packets first"
    labels = [Label(each.span, "this comes first") for each in shadows if each.span != BUILT_IN]
    hint = "move it up, or remove it"
    return warning(Code.NEVER_FIRES, message, rule.span, hint, example, labels[:_MOST_LABELS])


def _is_needed(survey: Survey, index: int, idle: set[int]) -> bool:
    """Whether some packet of this rule would fare otherwise further down."""
    ladder, rule = survey.ladder, survey.rules[index]
    packets = ladder.matches[index] & survey.space.real
    idle.add(index)
    try:
        for later in ladder.sharing(index, packets):
            other = survey.rules[later]
            if later in idle or (isinstance(other.action, Count) and not other.log):
                continue
            differs = other.action != rule.action or other.log or other.meter
            if differs and reaches(packets & ladder.matches[later], ladder.above(later, idle)):
                return True
        return False
    finally:
        idle.remove(index)


def _changes_nothing(survey: Survey, index: int, idle: set[int]) -> Diagnostic:
    ladder, rule = survey.ladder, survey.rules[index]
    point = natural_search(ladder.matches[index], ladder.above(index))
    assert point is not None
    later = (n for n in ladder.holding(point.bits, start=index + 1) if n not in idle)
    heir = next(survey.rules[n] for n in later if ladder.stops[n])
    example = example_at(survey.space, point)
    example.confirm(example.matches(rule) and example.matches(heir))
    return warning(
        Code.CHANGES_NOTHING,
        f"rule `{rule.name}` changes nothing: its packets would {rule.action.verdict} without it",
        rule.span,
        "remove it, or write `count` if it is there for its counter",
        example,
        [Label(heir.span, "this would decide the example")] * (heir.span != BUILT_IN),
    )


def _name(rule: Rule) -> str:
    is_built_in = rule.span == BUILT_IN and rule.name != DEFAULT
    return f"the built-in `{rule.name}`" if is_built_in else f"`{rule.name}`"
