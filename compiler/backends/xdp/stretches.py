"""Chooses the stretches of rules with effects that are quicker in a classifier than in the code.

Such a stretch takes every rule from its first to its last, since effects have an order. A rule
that the tables rule out costs nothing there, but one that they do not costs several plain tests.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable
from itertools import compress
from math import inf

from xdpp.compiler.backends.xdp import classifier
from xdpp.compiler.backends.xdp.classifier import Covered, is_plain, rare_fields
from xdpp.compiler.backends.xdp.terms import Cover, cover
from xdpp.model.conditions import In, Payload, conjuncts, walk

CANDIDATE_COST = 8  # in rules of the code
_MOST_ALIKE = (
    8  # more rules than this with the same terms are a crowd, which one packet meets whole
)
_MOST_IN_CODE = 2000  # more would not load, or not stay in the cache
_MOST_PROBES = 6
_LARGEST_RESIDUAL = 200
_PLAIN_GAIN = 0.01  # such a rule could have a table of its own kind, but one lookup beats two


def stretches(covered: list[Covered], lists: frozenset[In]) -> list[list[Covered]]:
    rules, covers = [each.rule for each in covered], [each.cover for each in covered]
    needy = [
        not is_plain(rule) or bool(own.residual) for rule, own in zip(rules, covers, strict=True)
    ]
    if sum(needy) < classifier.LEAST_RULES:
        return []
    rare, probed = rare_fields(covers), _probes(list(compress(covers, needy)))
    if rare or probed:
        skipped = rare | lists
        covers = [cover(rule.condition, skipped, probed) for rule in rules]
    alike = Counter(map(_likeness, compress(covers, needy)))

    def gain(own: Cover, is_needy: bool) -> float:
        if sum(1 for each in own.residual for _ in walk(each)) > _LARGEST_RESIDUAL:
            return -inf
        if not is_needy:
            return _PLAIN_GAIN if any(own.terms) else -CANDIDATE_COST
        return 1 if any(own.terms) and alike[_likeness(own)] <= _MOST_ALIKE else -CANDIDATE_COST

    gains = list(map(gain, covers, needy))
    chosen = _best_runs(gains)
    if sum(needy) - sum(sum(needy[run]) for run in chosen) > _MOST_IN_CODE:
        chosen = _best_runs([each if each == -inf else 1 for each in gains])
    covered = list(map(Covered, rules, covers))
    return [covered[run] for run in chosen]


def _likeness(own: Cover) -> Hashable:
    return tuple(frozenset(term.items()) for term in own.terms)


def _probes(covers: list[Cover]) -> list[int]:
    """The offsets of the payload's bytes that best tell apart rules with the same terms."""
    crowds = defaultdict(list)
    for own in covers:
        tests = [t for each in own.residual for t in conjuncts(each) if isinstance(t, Payload)]
        if tests:
            held = {t.offset + n: t.value[n] for t in tests for n, m in enumerate(t.mask) if m}
            crowds[_likeness(own)].append(held)
    probed: list[int] = []
    left = [crowd for crowd in crowds.values() if len(crowd) > 2]
    while left and len(probed) < _MOST_PROBES:
        parted: Counter[int] = Counter()  # pairs of rules that no packet would then meet together
        for crowd in left:
            pairs = Counter(item for held in crowd for item in held.items())
            users = Counter(offset for held in crowd for offset in held)
            for (offset, _), count in pairs.items():
                parted[offset] += count * (users[offset] - count)
        best, count = max(parted.items(), key=lambda item: item[1], default=(0, 0))
        if count < max(classifier.LEAST_RULES, len(covers)):
            break
        probed.append(best)
        split = defaultdict(list)
        for number, crowd in enumerate(left):
            for held in crowd:
                split[number, held.get(best)].append(held)
        left = [crowd for crowd in split.values() if len(crowd) > 2]
    return probed


def _best_runs(gains: list[float]) -> list[slice]:
    """The run with the largest sum, then the next in what is left, and so on."""
    gains, runs = list(gains), list[slice]()
    while len(runs) < classifier.MOST_TABLES:
        best, found, first, total = 0.0, slice(0, 0), 0, 0.0
        for index, gain in enumerate(gains):
            total += gain
            if total < 0:
                first, total = index + 1, 0
            elif total > best:
                best, found = total, slice(first, index + 1)
        if best < classifier.LEAST_RULES:
            break
        runs.append(found)
        gains[found] = [-inf] * len(gains[found])
    return runs
