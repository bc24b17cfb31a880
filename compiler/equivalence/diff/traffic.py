"""Describes the traffic of a change as a short condition, in the policy's own words.

    tcp and dport in { 80, 443, 8080 }, less what `tcp and dport in { 80, 443 }` matches

reads

    tcp and dport == 8080
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache, reduce

from xdpp.compiler.symbolic.bdd import meet
from xdpp.compiler.symbolic.space import Space
from xdpp.model.conditions import WORDS, And, Condition, In, Not, Or, all_of, any_of, children, walk
from xdpp.model.fields import ADDRESS_FIELDS, FRAGMENT, TCP_FLAGS, Field
from xdpp.model.policy import Rule
from xdpp.model.printer import format_condition
from xdpp.model.ranges import EMPTY, Ranges

OLD_MARK = " (old)"

_MOST_EXCLUSIONS = 5
_MOST_TESTS = 3  # in one exclusion
_MOST_TERMS = 32  # that are weighed against each other
_FEW_SPANS = 4


class Traffic:
    def __init__(self, space: Space, conditions: list[Condition]) -> None:
        self._space = space
        self._terms = [term for each in conditions for term in _conjuncts(each)]
        self._room = _MOST_EXCLUSIONS
        self.packets = space.real & space.of(all_of(self._terms))
        self.unless: dict[str, None] = {}  # the exclusions that the condition has no room for

    def exclude(self, rule: Rule, condition: Condition, has_changed: bool) -> None:
        """Takes out what an earlier rule decides: in the condition if that helps, or by name."""
        if rule.name in self.unless or not meet(self.packets, self._space.of(condition)):
            return
        core = self._core(condition) if self._room and not rule.meter else None
        if core is None or not self._is_worth_saying(core, has_changed):
            self.unless[rule.name] = None
            return
        self._take_out(core)
        self._room -= 1

    def subtract(self, condition: Condition) -> None:
        """Always in the condition, however long that gets."""
        if meet(self.packets, self._space.of(condition)):
            self._take_out(self._core(condition))

    @property
    def fields(self) -> set[Field]:
        return {e.field for term in self._terms for e in _tests(term) if isinstance(e, In)}

    def __str__(self) -> str:
        space, terms = self._space, list(dict.fromkeys(self._terms))
        for index in reversed(range(len(terms)) if len(terms) <= _MOST_TERMS else ()):
            others = space.of(all_of(terms[:index] + terms[index + 1 :])) & space.real
            if not meet(others, ~space.of(terms[index])):
                del terms[index]
        by_subject: dict[str | int, list[Condition]] = defaultdict(list)
        for index, term in enumerate(terms):
            term = self._without_idle_choices(term)
            subjects = {_subject(test) for test in _tests(term)}
            by_subject[(subjects.pop() if len(subjects) == 1 else None) or index].append(term)
        return format_condition(all_of(t for group in by_subject.values() for t in _merged(group)))

    def _take_out(self, core: Condition) -> None:
        self._terms += _conjuncts(Not(core))
        self.packets &= ~self._space.of(core)

    def _is_worth_saying(self, core: Condition, has_changed: bool) -> bool:
        subjects = {_subject(test) or test for test in _tests(core)}
        if has_changed:
            return len(subjects) <= _MOST_TESTS
        mentioned = {_subject(test) for term in self._terms for test in _tests(term)}
        return len(subjects) == 1 and subjects <= mentioned

    def _core(self, condition: Condition) -> Condition:
        """The condition, less the parts that go without saying for this traffic."""
        if isinstance(condition, And) and condition not in WORDS.values():
            telling = (t for t in condition.terms if meet(self.packets, ~self._space.of(t)))
            return all_of(map(self._core, telling))
        if isinstance(condition, Or):
            possible = (t for t in condition.terms if meet(self.packets, self._space.of(t)))
            return any_of(map(self._core, possible))
        return condition

    def _without_idle_choices(self, term: Condition) -> Condition:
        if not isinstance(term, Or) or len({_subject(test) for test in _tests(term)}) == 1:
            return term
        return any_of(each for each in term.terms if meet(self.packets, self._space.of(each)))


def _conjuncts(condition: Condition) -> Iterator[Condition]:
    inner = condition.term if isinstance(condition, Not) else None
    if isinstance(condition, And) and condition not in WORDS.values():
        yield from (each for term in condition.terms for each in _conjuncts(term))
    elif isinstance(inner, Not):
        yield from _conjuncts(inner.term)
    elif isinstance(inner, Or) and (not inner.terms or len(set(map(_subject, _tests(inner)))) > 1):
        yield from (each for term in inner.terms for each in _conjuncts(Not(term)))
    else:
        yield condition


def _tests(condition: Condition) -> Iterator[Condition]:
    return (each for each in walk(condition) if not children(each))


def _subject(test: Condition) -> str | None:
    """The field of a test that reads well as a set of values."""
    is_plain = isinstance(test, In) and test.field not in (TCP_FLAGS, FRAGMENT)
    return test.field.name if isinstance(test, In) and is_plain else None


def _merged(terms: list[Condition]) -> list[Condition]:
    """Several terms on one field as one test, unless the names of their sets say it better."""
    tests = [test for term in terms for test in _tests(term) if isinstance(test, In)]
    has_field = any(all(isinstance(each, In | Or) for each in walk(term)) for term in terms)
    if len(terms) == 1 or not has_field:
        return terms
    first = tests[0].field
    merged = []
    for field in ADDRESS_FIELDS[first.name].values() if first.is_address else [first]:
        # The largest first: two versions of a long list cancel out, and that is remembered.
        by_size = sorted((_values(t, field) for t in terms), key=lambda each: -each.span_count)
        if values := reduce(_common, by_size):
            merged.append(In(field, values))
    names = [test.set_name for test in tests if test.set_name]
    is_short = sum(each.values.span_count for each in merged) <= _FEW_SPANS
    if is_short or not names or any(name.endswith(OLD_MARK) for name in names):
        return [any_of(merged)]
    return terms


def _values(term: Condition, field: Field) -> Ranges:
    if isinstance(term, In):
        return term.values if term.field is field else EMPTY
    if isinstance(term, Not):
        return _complement(_values(term.term, field), field)
    parts = [_values(child, field) for child in children(term)]
    if isinstance(term, And):
        return reduce(_common, parts, field.domain)
    return reduce(Ranges.__or__, list(filter(None, parts)) or [EMPTY])


@lru_cache(maxsize=8)
def _common(one: Ranges, other: Ranges) -> Ranges:
    return one & other


@lru_cache(maxsize=8)
def _complement(values: Ranges, field: Field) -> Ranges:
    return field.domain - values
