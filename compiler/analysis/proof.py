"""Proves that an optimized program does just what its policy does.

The program must keep the policy's rules in order, and change nothing of them but conditions. Then,
going down the rules: if the two agree so far, the same packets reach this rule in both, so it is
enough that none of those tells the two conditions apart. Every packet then fires the same rules and
charges the same meters, which fixes its verdict, counts, logs and set writes, in any state.
"""

from dataclasses import replace

from xdpp.compiler.analysis.examples import example_at, natural_search
from xdpp.compiler.analysis.ladder import Ladder
from xdpp.compiler.analysis.space import Space
from xdpp.compiler.model.conditions import FALSE, TRUE, IsFamily
from xdpp.compiler.model.policy import Policy
from xdpp.compiler.model.prefix import FAMILIES
from xdpp.compiler.passes.program import Program, Rules


def find_fault(policy: Policy, program: Program) -> str | None:
    """What the program gets wrong; None means proved. Raises OutOfBudget."""
    lists = (policy.rules, *program.rules.values())
    space = Space(rule.condition for rules in lists for rule in rules)
    ladder = Ladder.of(space, policy.rules)
    for family in FAMILIES:
        if fault := _misshapen(policy.rules, program.rules[family]):
            return fault
        kept, in_family = {r.name: r for r in program.rules[family]}, space.of(IsFamily(family))
        for index, rule in enumerate(policy.rules):
            optimized = kept.get(rule.name) or replace(rule, condition=FALSE)
            differing = (ladder.matches[index] ^ space.matching(optimized)) & in_family
            if point := natural_search(differing, ladder.above(index)):
                return f"rule `{rule.name}` differs for {example_at(space, point)}"
    return None


def _misshapen(written: Rules, optimized: Rules) -> str | None:
    remaining = iter(written)
    for rule in optimized:
        source = next((each for each in remaining if each.name == rule.name), None)
        if source is None or replace(rule, condition=TRUE) != replace(source, condition=TRUE):
            return f"rule `{rule.name}` is out of order, or has changed"
    if not (optimized and optimized[-1].always_decides and optimized[-1].condition == TRUE):
        return "the last rule does not decide every packet"
    return None
