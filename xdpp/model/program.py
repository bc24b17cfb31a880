"""The optimized form: a list of rules for each address family."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from xdpp.model.conditions import And, Condition, IsFamily
from xdpp.model.policy import Policy, Rule
from xdpp.model.prefix import Family
from xdpp.model.printer import format_rule

Rules = tuple[Rule, ...]


@dataclass(frozen=True)
class Program:
    """Each list ends with a rule that decides every packet."""

    policy: Policy
    rules: dict[Family, Rules]
    note: str | None = None  # why it is not fully optimized, if it should have been

    def as_policy(self) -> Policy:
        """The same behaviour as one list, which the reference interpreter can run."""
        joined = (
            replace(rule, condition=And((IsFamily(family), rule.condition)))
            for family, rules in self.rules.items()
            for rule in rules
        )
        return replace(self.policy, rules=tuple(joined))

    def __str__(self) -> str:
        return "\n".join(
            f"{family.keyword}:\n" + "".join(f"  {format_rule(rule)}\n" for rule in rules)
            for family, rules in self.rules.items()
        )


def map_conditions(rules: Rules, change: Callable[[Condition], Condition]) -> Rules:
    return tuple(with_condition(rule, change(rule.condition)) for rule in rules)


def with_condition(rule: Rule, condition: Condition) -> Rule:
    return rule if condition is rule.condition else replace(rule, condition=condition)
