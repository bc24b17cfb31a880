"""Proves that an optimized program does just what its policy does.

The program must keep the policy's rules in order, and change nothing of them but conditions. Then,
going down the rules: if the two agree so far, the same packets reach this rule in both, so it is
enough that none of those tells the two conditions apart. Every packet then fires the same rules and
charges the same meters, which fixes its verdict, counts, logs and set writes, in any state.

Most conditions are plainly the same on both sides, and need no diagrams.
"""

from collections.abc import Iterator

from xdpp.compiler.symbolic.questions import Questions
from xdpp.compiler.symbolic.sieve import matched_by
from xdpp.compiler.symbolic.witness import typical_search, witness_at
from xdpp.model.conditions import FALSE, TRUE, WORDS, Condition, In, conjuncts
from xdpp.model.policy import Policy
from xdpp.model.prefix import FAMILIES, Family
from xdpp.model.program import Program, Rules, with_condition


def find_fault(policy: Policy, program: Program) -> str | None:
    """What the program gets wrong; None means proved. Raises OutOfBudget."""
    for family in FAMILIES:
        if fault := _misshapen(policy.rules, program.rules[family]):
            return fault
    changes = [change for family in FAMILIES for change in _changes(policy, program, family)]
    written = policy.rules[: max((index + 1 for _, index, _ in changes), default=0)]
    questions = Questions(written, [each for _, _, each in changes])
    for family, index, condition in changes:
        old, new = matched_by(written[index]), matched_by(with_condition(written[index], condition))
        in_family = WORDS[family.keyword]
        if any(questions.reaches(index, (in_family, a), b) for a, b in ((old, new), (new, old))):
            space, above = questions.diagrams.space, questions.diagrams.above(index)
            point = typical_search((space.of(old) ^ space.of(new)) & space.of(in_family), above)
            assert point is not None
            return f"rule `{written[index].name}` differs for {witness_at(space, point)}"
    return None


def _changes(
    policy: Policy, program: Program, family: Family
) -> Iterator[tuple[Family, int, Condition]]:
    """Each rule whose new condition may mean something else. One that is gone has FALSE."""
    kept = {rule.name: rule.condition for rule in program.rules[family]}
    for index, rule in enumerate(policy.rules):
        terms = conjuncts(rule.condition)
        if rule.name in kept:
            if kept[rule.name] is not rule.condition and set(terms) != set(
                conjuncts(kept[rule.name])
            ):
                yield family, index, kept[rule.name]
        elif not any(_needs_other_family(term, family) for term in terms):
            yield family, index, FALSE


def _needs_other_family(term: Condition, family: Family) -> bool:
    return isinstance(term, In) and term.field.family not in (None, family)


def _misshapen(written: Rules, optimized: Rules) -> str | None:
    remaining = iter(written)
    for rule in optimized:
        source = next((each for each in remaining if each.name == rule.name), None)
        if source is None or with_condition(rule, source.condition) != source:
            return f"rule `{rule.name}` is out of order, or has changed"
    if not (optimized and optimized[-1].always_decides and optimized[-1].condition == TRUE):
        return "the last rule does not decide every packet"
    return None
