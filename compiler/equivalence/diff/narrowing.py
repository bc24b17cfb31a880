"""Leaves out the rules that have no part in a difference, which after a small edit are most.

A packet that matches no changed rule meets the same rules in the same order in both versions. Any
other packet matches none of those that are left out. So the shorter versions differ on just the
packets that the whole ones do, and in the same way.
"""

from bisect import bisect_left
from dataclasses import replace

from xdpp.compiler.equivalence.diff.versions import Pairs
from xdpp.compiler.symbolic.box_index import BoxIndex
from xdpp.compiler.symbolic.boxes import Box, around, shape_of
from xdpp.model.policy import Policy, Rule


def narrowed(old: Policy, new: Policy) -> tuple[Policy, Policy]:
    if _settings(old) != _settings(new):  # those can bear on any packet
        return old, new
    places = {rule.name: index for index, rule in enumerate(new.rules[:-1])}
    namesakes = ((index, places.get(rule.name)) for index, rule in enumerate(old.rules[:-1]))
    same = longest_run(
        [(a, b) for a, b in namesakes if b is not None and old.rules[a] == new.rules[b]]
    )
    changed = BoxIndex(
        [_box(rule) for side in _without(old, new, same) for rule in side.rules[:-1]]
    )
    apart = [p for p in same if not changed.overlapping(_box(old.rules[p[0]]), changed.all)]
    return _without(old, new, apart)


def longest_run(pairs: Pairs) -> Pairs:
    """The most of the sorted pairs that rise in their second numbers too."""
    ends: list[int] = []  # the least end of a run of each length
    lengths = []
    for _, theirs in pairs:
        lengths.append(length := bisect_left(ends, theirs))
        ends[length : length + 1] = [theirs]
    run: Pairs = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(run) - 1:
            run.append(pair)
    return run[::-1]


def _settings(policy: Policy) -> object:
    return policy.notracks, policy.dynamic_sets, policy.exchanges, policy.rules[-1]


def _box(rule: Rule) -> Box:
    return around(shape_of(rule.condition).boxes)


def _without(old: Policy, new: Policy, pairs: Pairs) -> tuple[Policy, Policy]:
    def rest(policy: Policy, gone: set[int]) -> Policy:
        return replace(policy, rules=tuple(e for n, e in enumerate(policy.rules) if n not in gone))

    return rest(old, {pair[0] for pair in pairs}), rest(new, {pair[1] for pair in pairs})
