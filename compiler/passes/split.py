"""Answers every test that the address family alone decides.

    icmp6 or src in { 192.0.2.0/24, 2001:db8::/32 }

becomes, for IPv4,

    (FALSE and proto == 58) or src in 192.0.2.0/24 or FALSE
"""

from xdpp.model.conditions import FALSE, TRUE, Condition, In, IsFamily, map_children
from xdpp.model.prefix import Family
from xdpp.model.program import Rules, map_conditions


def for_family(rules: Rules, family: Family) -> Rules:
    def settle(condition: Condition) -> Condition:
        if isinstance(condition, IsFamily):
            return TRUE if condition.family is family else FALSE
        if isinstance(condition, In) and condition.field.family not in (None, family):
            return FALSE
        return map_children(condition, settle)

    return map_conditions(rules, settle)
