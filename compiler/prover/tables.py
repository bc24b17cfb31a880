"""Takes the tables out of a term, by working out what each lookup gives for every key.

    load(tables, 4 * (src >> 16) + 64) ...

becomes, for each bit of the result, a test that `src` is in some set. The solver sees no table.
"""

from collections import defaultdict
from collections.abc import Callable
from itertools import count

import numpy as np

from xdpp.compiler.prover import terms as t
from xdpp.compiler.prover.intervals import Stretches, tabulated, values_of
from xdpp.compiler.prover.terms import FIRST_KEY, TABLE, Term
from xdpp.compiler.prover.undecided import Undecided
from xdpp.model.ranges import Ranges

_LARGEST_INDEX, _MOST_INDEXES, _MOST_SEARCHED = 2**21, 200, 400


class Tables:
    """A lookup is *pure* if it depends on one key alone: an address, or an index that is named."""

    def __init__(self, addresses: list[Term], begin: Callable[[str], None]) -> None:
        self._keys = {key.inputs: key for key in addresses}
        self._begin, self._bits = begin, (FIRST_KEY << n for n in count(2))
        self._indexes: dict[Term, Term] = {}  # and the key that names each

    def removed_from(self, roots: list[Term]) -> tuple[list[Term], list[Term]]:
        """The same terms; and what holds of the keys that they now have."""
        order = t.inside(roots)
        while (made := self._purified(order)) is None:
            continue
        facts = [
            t.equal(t.widened(key, index.width), index) for index, key in self._indexes.items()
        ]
        both = self._tabulated([*map(made.__getitem__, roots), *facts])
        return both[: len(roots)], both[len(roots) :]

    def _key_of(self, term: Term) -> Term | None:
        return self._keys.get(term.inputs & ~TABLE)

    def _is_pure(self, term: Term) -> bool:
        return term.is_constant or bool(self._key_of(term))

    def _purified(self, order: list[Term]) -> dict[Term, Term] | None:
        """Each term, with only pure lookups. None if that first needs a new key."""
        made: dict[Term, Term] = {}
        for term in order:
            new = t.rebuilt(term, [made[each] for each in term.args])
            if new.op == "load" and not (self._is_pure(new) or _is_selector(new)):
                if not (by_cases := self._by_selector(new)):
                    self._name(_narrowest_index(new.args[0]))
                    return None
                new = by_cases
            made[term] = t.widened(self._indexes[new], new.width) if new in self._indexes else new
        return made

    def _name(self, index: Term) -> None:
        if index in self._indexes or len(self._indexes) == _MOST_INDEXES:
            raise Undecided("a table is read at an index that was not followed")
        width = max(index.most.bit_length(), 1)
        key = self._indexes[index] = t.variable("an index", width, next(self._bits))
        self._keys[key.inputs] = key

    def _by_selector(self, load: Term) -> Term | None:
        if not (selector := self._selector_in(load)):
            return None
        values = sorted({0, *selector.detail})
        cases = [t.substituted(load, {selector: t.constant(each, 8)}) for each in values]
        return _by_cases(selector, values, cases) if all(map(self._is_pure, cases)) else None

    def _selector_in(self, load: Term) -> Term | None:
        """Such as the number of a classifier's group, without which the lookup is pure."""
        pending = [load.args[0]]
        for _ in range(_MOST_SEARCHED):
            if not pending or (_is_selector(term := pending.pop()) and not self._is_pure(term)):
                return term if _is_selector(term) else None
            pending += (e for e in term.args[::-1] if e.inputs & TABLE and not self._is_pure(e))
        return None

    def _tabulated(self, roots: list[Term]) -> list[Term]:
        outer = t.inside(roots, (), lambda each: not self._is_pure(each))
        lookups = [each for each in outer if each.inputs & TABLE and self._is_pure(each)]
        made: dict[Term, Term] = {}
        for waist, own in _by_waist(lookups).items():
            key = self._key_of(waist)
            assert key
            self._begin(f"the tables of {_name(key)}")
            starts, given = self._stretches(waist, key)
            for lookup, values in zip(own, values_of(own, waist, given), strict=True):
                made[lookup] = _as_members(key, Stretches(starts, values), lookup.width)
        for term in outer:
            if term not in made:
                args = term.args if self._is_pure(term) else [made[each] for each in term.args]
                new = t.rebuilt(term, args)
                made[term] = _small_lookup(new) if new.op == "load" else new
        return [made[each] for each in roots]

    def _stretches(self, term: Term, key: Term) -> Stretches:
        for index, named in self._indexes.items():
            if named is key:
                every = np.arange(index.most + 1, dtype=np.uint64)
                values = next(values_of([term], key, every))
                starts = np.flatnonzero(np.concatenate(([True], np.diff(values) != 0)))
                return Stretches(starts, values[starts])
        return tabulated(term, key)


def _name(key: Term) -> str:
    return "other fields" if key.detail[0] == "an index" else f"`{key.detail[0]}`"


def _is_selector(term: Term) -> bool:
    """A byte from one of the program's own small arrays."""
    return term.op == "load" and term.width == 8 and len(term.detail) == 64


def _by_cases(selector: Term, values: list[int], cases: list[Term]) -> Term:
    result = cases[0]
    for value, case in zip(values, cases, strict=True):
        if case is not cases[0]:
            result = t.choice(t.equal(selector, value), case, result)
    return result


def _narrowest_index(offset: Term) -> Term:
    """The term of which it is a function that has the fewest values."""
    chain, cut = [offset], {offset}
    for _ in range(_MOST_SEARCHED):
        if not (last := max(cut, key=lambda each: each.number)).args or len(cut) > 8:
            break
        cut = cut - {last} | {each for each in last.args if not each.is_constant}
        chain += cut if len(cut) == 1 else ()
    index = min(reversed(chain), key=lambda each: each.most)
    if index.most > _LARGEST_INDEX:
        raise Undecided("a table is read at an index with no plain bound")
    return index


def _by_waist(lookups: list[Term]) -> dict[Term, list[Term]]:
    """Many lookups depend on their key through one term alone, such as a class or a rank."""
    waists: dict[Term, Term | None] = {}
    for term in t.inside(lookups):
        below = {waists[each] for each in term.args if not each.is_constant}
        only = below.pop() if len(below) == 1 else None
        waists[term] = only or (term if term.inputs & TABLE else None)
    found = defaultdict(list)
    for each in lookups:
        found[waists[each] or each].append(each)
    return found


def _as_members(key: Term, stretches: Stretches, width: int) -> Term:
    flips = stretches.values ^ np.concatenate(([np.uint64(0)], stretches.values[:-1]))
    starts, flips = stretches.starts[flips != 0], flips[flips != 0]
    parts = []
    for bit in range(width):
        bounds = starts[flips >> np.uint64(bit) & np.uint64(1) != 0].tolist()
        parts.append(t.member(key, Ranges(bounds + [1 << key.width] * (len(bounds) % 2))))
    return t.joined(parts)


def _small_lookup(load: Term) -> Term:
    offset, table = load.args[0], load.detail
    every = np.frombuffer(table + b"\0", np.uint8).astype(np.uint64)
    is_inside = t.below(offset, len(table))
    key = t.bits(offset, 0, (len(table) - 1).bit_length())
    value = _as_members(key, Stretches(np.arange(len(table)), every[:-1]), 8)
    return t.choice(is_inside, value, t.constant(0, 8))
