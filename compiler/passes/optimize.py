"""The passes, in order."""

from xdpp.compiler.model.conditions import FALSE
from xdpp.compiler.model.policy import Policy
from xdpp.compiler.model.prefix import FAMILIES, Family
from xdpp.compiler.passes.merge import merge_ranges
from xdpp.compiler.passes.normalize import normalize
from xdpp.compiler.passes.order import cheap_tests_first
from xdpp.compiler.passes.program import Program, Rules
from xdpp.compiler.passes.protocols import settle_protocols
from xdpp.compiler.passes.prune import prune_dead_rules
from xdpp.compiler.passes.reach import remove_unreached
from xdpp.compiler.passes.share import share_tests
from xdpp.compiler.passes.split import for_family


def optimize(policy: Policy) -> Program:
    return Program(policy, {family: _optimize(policy.rules, family) for family in FAMILIES})


def unoptimized(policy: Policy) -> Program:
    """Only the split by family, which every back end needs."""
    return Program(policy, {family: for_family(policy.rules, family) for family in FAMILIES})


def _optimize(rules: Rules, family: Family) -> Rules:
    rules = normalize(for_family(rules, family))
    rules = tuple(rule for rule in rules if rule.condition is not FALSE)  # spares the next passes
    rules = normalize(merge_ranges(rules))
    rules = normalize(settle_protocols(rules))
    rules = prune_dead_rules(rules)
    rules = cheap_tests_first(rules)
    rules = normalize(remove_unreached(rules, family))
    return share_tests(rules)
