"""The passes, in order."""

from xdpp.compiler.passes.merge import merge_ranges
from xdpp.compiler.passes.normalize import normalize
from xdpp.compiler.passes.order import cheap_tests_first
from xdpp.compiler.passes.protocols import settle_protocols
from xdpp.compiler.passes.prune import prune_dead_rules
from xdpp.compiler.passes.reach import remove_unreached
from xdpp.compiler.passes.share import share_tests
from xdpp.compiler.passes.split import for_family
from xdpp.compiler.symbolic.bdd import OutOfBudget
from xdpp.model.conditions import FALSE
from xdpp.model.policy import Policy
from xdpp.model.prefix import FAMILIES, Family
from xdpp.model.program import Program, Rules

_UNFINISHED = "only partly optimized, because the search for dead rules ran out of budget"


def optimize(policy: Policy) -> Program:
    optimized, note = {}, None
    for family in FAMILIES:
        rules = simple = _simplify(policy.rules, family)
        try:
            rules = remove_unreached(rules, family)
        except OutOfBudget:
            note = _UNFINISHED
        optimized[family] = share_tests(normalize(rules, simple))
    return Program(policy, optimized, note)


def unoptimized(policy: Policy) -> Program:
    """Only the split by family, which every back end needs."""
    return Program(policy, {family: for_family(policy.rules, family) for family in FAMILIES})


def _simplify(rules: Rules, family: Family) -> Rules:
    rules = normalize(for_family(rules, family))
    rules = tuple(rule for rule in rules if rule.condition is not FALSE)  # spares the next passes
    rules = normalize(merge_ranges(rules), rules)
    rules = normalize(settle_protocols(rules), rules)
    rules = prune_dead_rules(rules)
    return cheap_tests_first(rules)
