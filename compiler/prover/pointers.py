"""A pointer is a region and an offset; or a choice between such, or between one and a number."""

from collections.abc import Callable
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from xdpp.compiler.prover import terms as t
from xdpp.compiler.prover.terms import LAYOUT, POINTER, Term

NULL = t.constant(0)
_MIDDLE = 2**62


class Kind(Enum):
    STACK = auto()
    FRAME = auto()
    CONTEXT = auto()
    TABLE = auto()  # bytes that the build fixes
    CONFIG = auto()
    STATE = auto()  # a value in a map, a socket, and whatever else the kernel lends
    MAP = auto()
    FUNCTION = auto()


class Region(NamedTuple):
    kind: Kind
    name: str = ""
    which: object = None  # the depth of a call, the key of a value, and so on


def pointer(region: Region, offset: Term = NULL) -> Term:
    return t.node("pointer", 64, offset, detail=region, inputs=POINTER)


def is_pointer(term: Term) -> bool:
    """Or may be one."""
    return bool(term.inputs & POINTER)


def choice(test: Term, yes: Term, no: Term) -> Term:
    if yes.op == no.op == "pointer" and yes.detail == no.detail and yes.detail.kind != Kind.STACK:
        return pointer(yes.detail, t.choice(test, yes.args[0], no.args[0]))
    return t.choice(test, yes, no)


def for_each(value: Term, change: Callable[[Term], Term]) -> Term:
    """Changes each pointer and number that it may be."""
    made: dict[Term, Term] = {}
    for term in t.inside([value], (), _is_open):
        if _is_open(term):
            made[term] = choice(term.args[0], made[term.args[1]], made[term.args[2]])
        elif term.width == value.width:
            made[term] = change(term)
    return made[value]


def _is_open(term: Term) -> bool:
    return term.op == "choice" and is_pointer(term)


def as_number(value: Term) -> Term:
    """Where a region lies is unknown."""

    def address(each: Term) -> Term:
        return t.add(_start_of(each.detail), each.args[0]) if is_pointer(each) else each

    return for_each(value, address) if is_pointer(value) else value


def moved(value: Term, distance: Term) -> Term:
    def move(each: Term) -> Term:
        if is_pointer(each):
            return pointer(each.detail, t.add(each.args[0], distance))
        return t.add(each, distance)

    return for_each(value, move)


def related(one: Term, other: Term, relation: Callable[[Term, Term], Term]) -> Term:
    """A difference or a comparison. Within a region, only the offsets matter."""

    def relate(a: Term, b: Term) -> Term:
        if is_pointer(a) and is_pointer(b) and a.detail == b.detail:
            offsets = a.args[0], b.args[0]
            may_be_negative = max(each.most for each in offsets) >= _MIDDLE
            return relation(*(t.add(each, _MIDDLE * may_be_negative) for each in offsets))
        if relation is t.equal and NULL in (a, b) and a is not b and is_pointer(a) != is_pointer(b):
            return t.FALSE
        return relation(as_number(a), as_number(b))

    return for_each(one, lambda a: for_each(other, lambda b: relate(a, b)))


@lru_cache(maxsize=256)
def _start_of(region: Region) -> Term:
    return t.variable(f"the address of {region.name or region.kind.name.lower()}", 64, LAYOUT)
