"""Marks costly conditions that occur more than once, so that each runs at most once a packet.

    rule a: count if src in blocked and udp
    rule b: drop if src in blocked

becomes

    rule a: count if shared(src in blocked) and udp
    rule b: drop if shared(src in blocked)

A test of a dynamic set can be shared too: whatever writes to one also ends the packet's run.
Repeats of a plain compare are left to the C compiler, which keeps the answer in a register.
"""

from collections import Counter

from xdpp.compiler.passes.order import LOOKUP_COST, cost
from xdpp.model.conditions import Condition, Not, Shared, children, map_children
from xdpp.model.program import Rules, map_conditions

MOST_SHARED = 32  # each takes a byte of the program's small stack


def share_tests(rules: Rules) -> Rules:
    uses: Counter[Condition] = Counter()

    def count(condition: Condition) -> None:
        if cost(condition) < LOOKUP_COST:
            return
        if not isinstance(condition, Not):
            uses[condition] += 1
        if uses[condition] < 2:  # the inside of a repeat runs only the first time
            for child in children(condition):
                count(child)

    for rule in rules:
        count(rule.condition)
    repeated = [condition for condition, times in uses.items() if times > 1]
    repeated.sort(key=lambda condition: -cost(condition) * (uses[condition] - 1))
    chosen = set(repeated[:MOST_SHARED])

    def mark(condition: Condition) -> Condition:
        marked = map_children(condition, mark)
        return Shared(marked) if condition in chosen else marked

    return map_conditions(rules, mark) if chosen else rules
