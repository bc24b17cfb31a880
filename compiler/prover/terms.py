"""Expressions over unsigned numbers of fixed widths. A truth value has one bit.

Equal expressions are one object, and each is simplified as it is made.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Container, Iterable, Sequence
from itertools import count, groupby
from typing import Any
from weakref import WeakValueDictionary

# What a term depends on: the frame's layout, or leftovers that should not matter; its content; and
# so on. It only steers the work. Each key of a table has a higher bit of its own.
LAYOUT, CONTENT, STATE, TABLE, MEMBER, POINTER, FIRST_KEY = (1 << n for n in range(7))


class Term:
    __slots__ = ("__weakref__", "args", "detail", "inputs", "most", "number", "op", "width")
    op: str
    width: int
    args: tuple[Term, ...]
    detail: Any  # a constant's value, a variable's name, the bytes of a table, and so on
    number: int  # higher than that of any term inside
    inputs: int
    most: int  # no value of it is higher

    @property
    def is_constant(self) -> bool:
        return self.op == "constant"


_made: WeakValueDictionary[Any, Term] = WeakValueDictionary()
_numbers = count()


def _signed(value: int, width: int) -> int:
    return value - (value >> width - 1 << width)


# As in SMT-LIB, which differs from BPF for a shift that is too far and a division by zero.
ARITHMETIC: dict[str, Callable[[int, int, int], int]] = {
    "add": lambda a, b, _: a + b,
    "sub": lambda a, b, _: a - b,
    "mul": lambda a, b, _: a * b,
    "div": lambda a, b, _: a // b if b else -1,
    "rem": lambda a, b, _: a % b if b else a,
    "and": lambda a, b, _: a & b,
    "or": lambda a, b, _: a | b,
    "xor": lambda a, b, _: a ^ b,
    "shl": lambda a, b, width: a << min(b, width),
    "shr": lambda a, b, width: a >> min(b, width),
    "sar": lambda a, b, width: _signed(a, width) >> min(b, width),
}


def node(
    op: str, width: int, *args: Term, detail: Any = None, inputs: int = 0, most: int = -1
) -> Term:
    key = op, width, detail, *(each.number for each in args)
    if (term := _made.get(key)) is None:
        term = _made[key] = Term()
        term.op, term.width, term.args, term.detail = op, width, args, detail
        term.number, term.most = next(_numbers), min(most, ones(width)) % (1 << width)
        for each in args:
            inputs |= each.inputs
        term.inputs = inputs
    return term


def ones(width: int) -> int:
    return (1 << width) - 1


def constant(value: int, width: int = 64) -> Term:
    return node("constant", width, detail=value & ones(width), most=value & ones(width))


TRUE, FALSE = constant(1, 1), constant(0, 1)


def variable(name: str, width: int, inputs: int) -> Term:
    """A new one, whatever its name."""
    return node("variable", width, detail=(name, next(_numbers)), inputs=inputs)


def _like(value: Term | int, other: Term) -> Term:
    return constant(value, other.width) if isinstance(value, int) else value


def binary(op: str, a: Term, other: Term | int) -> Term:
    b, width = _like(other, a), a.width
    if a.is_constant and b.is_constant:
        return constant(ARITHMETIC[op](a.detail, b.detail, width), width)
    if op in ("add", "mul", "and", "or", "xor") and _rank(a) > _rank(b):
        a, b = b, a
    if b.is_constant and (simple := _with_constant(op, a, b.detail)):
        return simple
    if a is b and op in ("and", "or", "xor", "sub"):
        return a if op in ("and", "or") else constant(0, width)
    if width == 1 and op in ("and", "or") and a is negation(b):
        return constant(op == "or", 1)
    bounds = {
        "add": a.most + b.most,
        "mul": a.most * b.most,
        "and": min(a.most, b.most),
        **dict.fromkeys(("or", "xor"), ones((a.most | b.most).bit_length())),
        **dict.fromkeys(("shr", "rem"), a.most),
    }
    if op in ("add", "mul") and (size := bounds[op].bit_length()) < width:
        return widened(binary(op, bits(a, 0, size), bits(b, 0, size)), width)
    return node(op, width, a, b, most=bounds.get(op, -1))


def narrowed(*terms: Term) -> list[Term]:
    """Without the top bits that are zero in all. So 32- and 64-bit arithmetic give one term."""
    size = max(1, *(each.most.bit_length() for each in terms))
    return [bits(each, 0, size) for each in terms]


def least(term: Term) -> int:
    """No value of it is lower."""
    if term.op == "join":
        return sum(least(part) << low for low, part in _parts(term))
    if term.op == "add" and sum(each.most for each in term.args) <= ones(term.width):
        return sum(map(least, term.args))
    return term.most * term.is_constant


def _rank(term: Term) -> tuple[bool, int]:
    return term.is_constant, term.number


def _with_constant(op: str, a: Term, value: int) -> Term | None:
    width = a.width
    if value == 0 and op not in ("div", "rem"):
        return constant(0, width) if op in ("mul", "and") else a
    if op == "sub":
        return binary("add", a, -value)
    if op in ("add", "xor") and a.op == op and a.args[1].is_constant:
        return binary(op, a.args[0], ARITHMETIC[op](a.args[1].detail, value, width))
    if op == "or" and value == ones(width):
        return constant(value, width)
    if op in ("shl", "shr") and value < width:
        kept = bits(a, value * (op == "shr"), width - value)
        return joined([constant(0, value), kept]) if op == "shl" else widened(kept, width)
    if op == "and":
        runs = [(bit, list(run)) for bit, run in groupby(range(width), lambda n: value >> n & 1)]
        return joined([bits(a, r[0], len(r)) if on else constant(0, len(r)) for on, r in runs])
    return None


def add(a: Term, b: Term | int) -> Term:
    return binary("add", a, b)


def negation(truth: Term) -> Term:
    return binary("xor", truth, 1)


def all_of(*truths: Term) -> Term:
    return _folded("and", truths, TRUE)


def any_of(*truths: Term) -> Term:
    return _folded("or", truths, FALSE)


def implies(one: Term, other: Term) -> Term:
    return any_of(negation(one), other)


def _folded(op: str, terms: Iterable[Term], result: Term) -> Term:
    for each in terms:
        result = binary(op, result, each)
    return result


def equal(a: Term, other: Term | int) -> Term:
    a, b = sorted(narrowed(a, _like(other, a)), key=_rank)
    if a is b or a.is_constant or (b.is_constant and b.detail > a.most):
        return constant(a is b, 1)
    if b.is_constant and a.width == 1:
        return a if b.detail else negation(a)
    if b.is_constant and a.op == "join":
        return all_of(*(equal(part, bits(b, low, part.width)) for low, part in _parts(a)))
    sides = {each.op for each in a.args[1:]} if a.op == "choice" else set()
    if b.is_constant and "constant" in sides and "choice" not in sides:
        return choice(a.args[0], equal(a.args[1], b), equal(a.args[2], b))
    return node("equal", 1, a, b)


def below(a: Term, other: Term | int) -> Term:
    a, b = narrowed(a, _like(other, a))
    if a is b or (a.is_constant and a.detail >= b.most) or b.most == 0:
        return FALSE
    return TRUE if b.is_constant and a.most < b.detail else node("below", 1, a, b)


def at_most(a: Term, other: Term | int) -> Term:
    return negation(below(_like(other, a), a))


def choice(test: Term, yes: Term, no: Term) -> Term:
    if test.is_constant:
        return yes if test.detail else no
    if test.op == "xor" and test.args[1] is TRUE:
        test, yes, no = test.args[0], no, yes
    if (narrow := narrowed(yes, no))[0].width < yes.width:
        return widened(choice(test, *narrow), yes.width)
    yes = yes.args[1] if yes.op == "choice" and yes.args[0] is test else yes
    no = no.args[2] if no.op == "choice" and no.args[0] is test else no
    if yes is no:
        return yes
    if yes.width == 1:
        return any_of(all_of(test, yes), all_of(negation(test), no))
    most = [yes.most, no.most]
    if test.op == "below" and narrowed(test.args[0]) == narrowed(yes):
        most[0] = min(most[0], test.args[1].most - 1)
    elif test.op == "below" and narrowed(test.args[1]) == narrowed(no):
        most[1] = min(most[1], test.args[0].most)
    return node("choice", yes.width, test, yes, no, most=max(most))


def bits(term: Term, low: int, width: int) -> Term:
    if width == term.width:
        return term
    if term.is_constant or term.most >> low == 0:
        return constant(term.most >> low, width)
    if term.op == "bits":
        return bits(term.args[0], term.detail + low, width)
    if term.op == "join":
        spans = ((p, max(low - at, 0), min(low + width - at, p.width)) for at, p in _parts(term))
        return joined(
            [bits(part, start, stop - start) for part, start, stop in spans if start < stop]
        )
    return node("bits", width, term, detail=low, most=term.most >> low)


def joined(parts: Sequence[Term]) -> Term:
    """From the lowest bits up."""
    flat: list[Term] = []
    for part in (
        each for whole in parts for each in (whole.args if whole.op == "join" else [whole])
    ):
        last = flat[-1] if flat else None
        if last and last.is_constant and part.is_constant:
            flat[-1] = constant(last.detail | part.detail << last.width, last.width + part.width)
        elif last and _is_next(last, part):
            flat[-1] = bits(last.args[0], last.detail, last.width + part.width)
        else:
            flat.append(part)
    if len(flat) == 1:
        return flat[0]
    width = most = 0
    for part in flat:
        width, most = width + part.width, most | part.most << width
    if len(flat) == 2 and flat[0].op == "bits" and flat[0].detail == flat[1].most == 0:
        whole = flat[0].args[0]  # with only zeros cut off
        if whole.width == width and whole.most <= ones(flat[0].width):
            return whole
    return node("join", width, *flat, most=most)


def _is_next(low: Term, high: Term) -> bool:
    is_of_one = low.op == high.op == "bits" and low.args[0] is high.args[0]
    return is_of_one and low.detail + low.width == high.detail


def _parts(join: Term) -> Iterable[tuple[int, Term]]:
    low = 0
    for part in join.args:
        yield low, part
        low += part.width


def widened(term: Term, width: int) -> Term:
    return joined([term, constant(0, width - term.width)]) if width > term.width else term


def swapped(term: Term) -> Term:
    return joined([bits(term, low, 8) for low in reversed(range(0, term.width, 8))])


def loaded(table: bytes, offset: Term, width: int) -> Term:
    """Little-endian, and zero past the end."""
    if offset.is_constant:
        return constant(_read(table, offset.detail, width), width)
    return node("load", width, offset, detail=table, inputs=TABLE)


def _read(table: bytes, offset: int, width: int) -> int:
    return int.from_bytes(table[offset : offset + width // 8], "little")


def member(key: Term, values: Any) -> Term:
    """`values` is a Ranges."""
    if key.is_constant or not values or values.size > ones(key.width):
        return constant(key.most in values, 1)
    return node("member", 1, key, detail=values, inputs=MEMBER)


def rebuilt(term: Term, args: Sequence[Term]) -> Term:
    if all(map(operator.is_, args, term.args)):
        return term
    match term.op:
        case "equal":
            return equal(*args)
        case "below":
            return below(*args)
        case "choice":
            return choice(*args)
        case "bits":
            return bits(args[0], term.detail, term.width)
        case "join":
            return joined(args)
        case "load":
            return loaded(term.detail, args[0], term.width)
        case "member":
            return member(args[0], term.detail)
    return binary(term.op, *args)


def inside(
    roots: Iterable[Term], skipped: Container[Term] = (), enters: Callable[[Term], Any] = bool
) -> list[Term]:
    """The roots and the terms in them, each after its own arguments."""
    found, pending = set(), list(roots)
    while pending:
        if (term := pending.pop()) not in found and term not in skipped:
            found.add(term)
            pending += term.args if enters(term) else ()
    return sorted(found, key=operator.attrgetter("number"))


def substituted(root: Term, changes: dict[Term, Term]) -> Term:
    made, oldest = dict(changes), min(each.number for each in changes)
    for term in inside([root], made, lambda each: each.number > oldest):
        made[term] = rebuilt(term, [made.get(each, each) for each in term.args])
    return made[root]


def value_of(root: Term, known: dict[Term, int]) -> int:
    """`known` gains the values of the terms inside. A variable that it lacks is zero."""
    for term in inside([root], known):
        known[term] = _value(term, [known[each] for each in term.args]) & ones(term.width)
    return known[root]


def _value(term: Term, args: list[int]) -> int:
    match term.op:
        case "constant" | "variable":
            return term.most * term.is_constant
        case "equal":
            return args[0] == args[1]
        case "below":
            return args[0] < args[1]
        case "choice":
            return args[1] if args[0] else args[2]
        case "bits":
            return args[0] >> int(term.detail)
        case "join":
            return sum(value << low for value, (low, _) in zip(args, _parts(term), strict=True))
        case "load":
            return _read(term.detail, args[0], term.width)
        case "member":
            return args[0] in term.detail
    return ARITHMETIC[term.op](args[0], args[1], term.width)
