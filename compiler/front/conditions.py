"""Checks conditions, and writes each `let` out where it is used."""

from functools import partial
from operator import and_
from typing import NamedTuple

from xdpp.common import limits
from xdpp.common.diagnostics import Code, PolicyError, Reporter, Span, error
from xdpp.compiler.front import syntax
from xdpp.compiler.front.scope import RESERVED, Definitions, Scope
from xdpp.compiler.front.sets import Sets
from xdpp.compiler.front.syntax import Word
from xdpp.compiler.front.tree import too_deep
from xdpp.compiler.front.values import addresses_of, data_of, flags_of, number_of, value_of
from xdpp.model import conditions as c
from xdpp.model.addresses import AddressSet
from xdpp.model.fields import ADDRESS_FIELDS, NUMBER_FIELDS, TCP_FLAGS, Field
from xdpp.model.names import CLASSIC_FLAGS
from xdpp.model.packet import PAYLOAD_REACH, USUAL_REACH
from xdpp.model.ranges import Ranges

_FIELD_NAMES = [*ADDRESS_FIELDS, *NUMBER_FIELDS, TCP_FLAGS.name]
_FIELDS_ELSEWHERE = {
    "port": "`dport` or `sport`",
    **dict.fromkeys(("saddr", "source", "ip.src"), "`src`"),
    **dict.fromkeys(("daddr", "dest", "destination", "ip.dst"), "`dst`"),
    **dict.fromkeys(("tcp.dport", "udp.dport", "tcp.port", "udp.port"), "`dport`"),
    **dict.fromkeys(("hoplimit", "hop-limit"), "`ttl`"),
    "flags": "`tcp.flags`",
    **dict.fromkeys(("window", "tcp.win", "tcp.window_size"), "`tcp.window`"),
    **dict.fromkeys(("udp.length", "tcp.len", "payload.len"), "`payload.length`"),
    "vlan.id": "`vlan`",
    "fragment": "`fragment`, `fragment first` or `fragment later`",
}
# The fields that can be compared with each other: the tests for `==` and for `!=`.
_PAIRS: dict[frozenset[str], tuple[c.Condition, c.Condition]] = {
    frozenset(("src", "dst")): (c.SameAddress(), c.Not(c.SameAddress())),
    frozenset(("sport", "dport")): (c.SamePort(), c.OTHER_PORT),
}


class _Checked(NamedTuple):
    condition: c.Condition
    tests: int = 1
    depth: int = 0


class Conditions:
    def __init__(self, scope: Scope, sets: Sets, reporter: Reporter) -> None:
        self._scope, self._sets, self._reporter = scope, sets, reporter
        self._lets = Definitions(self._define)
        self._tests_in_policy = 0

    def checked_lets(self) -> dict[str, c.Condition]:
        for let in self._scope.lets.values():
            with self._reporter.recovering():
                self._lets.get(let.name)
        return {name: each.condition for name, each in self._lets.values.items()}

    def check(self, written: syntax.Condition, place: Span) -> c.Condition:
        """Reports every fault in the condition. What it returns is sound only if there was none."""
        checked = self._check(written)
        if checked.depth > limits.DEPTH:
            raise too_deep(place)
        if self._tests_in_policy + checked.tests > limits.TESTS_IN_POLICY:
            message = f"the policy is over the limit of {limits.TESTS_IN_POLICY:,} tests"
            hint = "a `let` counts in full at each use; one test of a set can replace many"
            raise error(Code.LIMIT, message, place, hint)
        self._tests_in_policy += checked.tests
        return checked.condition

    def _define(self, name: str) -> _Checked:
        let = self._scope.lets[name]
        checked = self._check(let.condition)
        if checked.depth > limits.DEPTH:
            raise too_deep(let.name.span)
        return checked

    def _check(self, written: syntax.Condition) -> _Checked:
        match written:
            case syntax.Junction(is_and, terms):
                parts = [self._check(term) for term in terms]
                joined = (c.And if is_and else c.Or)(tuple(part.condition for part in parts))
                tests, depth = sum(part.tests for part in parts), max(part.depth for part in parts)
                return _Checked(joined, tests, depth)
            case syntax.Negation(term):
                inner = self._check(term)
                return _Checked(c.Not(inner.condition), inner.tests, inner.depth)
            case syntax.Group(term):
                inner = self._check(term)
                return _Checked(inner.condition, inner.tests, inner.depth + 1)
        with self._reporter.recovering():
            match written:
                case Word():
                    return self._word(written)
                case syntax.Comparison():
                    return _Checked(self._comparison(written))
                case syntax.Membership():
                    return _Checked(self._membership(written))
                case syntax.PayloadComparison():
                    return _Checked(_payload(written))
                case syntax.PayloadSearch():
                    return _Checked(_search(written))
        return _Checked(c.FALSE)

    def _word(self, word: Word) -> _Checked:
        if word.text in self._scope.lets and word.keyword not in RESERVED["let"]:
            inner = self._lets.get(word)
            return _Checked(inner.condition, inner.tests, inner.depth + 1)
        if word.keyword in c.WORDS:
            return _Checked(c.WORDS[word.keyword])
        if word.keyword in (*_FIELD_NAMES, "payload"):
            example = {"tcp.flags": "has syn", "payload": 'at 0 == "text"'}.get(word.keyword)
            hint = f"compare it: `{word.keyword} {example or 'in ...'}`"
            raise _no_condition(word, "field", hint)
        if word.text in self._scope.sets:
            raise _no_condition(word, "set", f"say which field is in it: `src in {word.text}`")
        advice = f"declare it: `let {word.text} = CONDITION`"
        if word.keyword in NUMBER_FIELDS["proto"].value_names:
            advice = f"write `proto == {word.keyword}`"
        if f"fragment {word.keyword}" in c.WORDS:
            advice = f"write `fragment {word.keyword}`"
        raise self._scope.unknown(word, "condition", [*self._scope.lets, *c.WORDS], advice)

    def _comparison(self, written: syntax.Comparison) -> c.Condition:
        subject, operator = written.subject, written.operator.keyword
        if subject.keyword == TCP_FLAGS.name:
            return _flags(written, self._reporter)
        field = None if subject.keyword in ADDRESS_FIELDS else self._number_field(subject)
        value, *extra = written.values
        if operator == "has" or extra:
            hint = f"for one of several values, write `{subject.keyword} in {{ A, B }}`"
            raise _bad(written.operator, "`has` and `|` go with `tcp.flags` only", hint)
        if value.keyword in _FIELD_NAMES and value.text not in self._scope.sets:
            return _two_fields(subject, written.operator, value)
        if value.text in self._scope.sets and not (field and value.keyword in field.value_names):
            hint = f"write `{subject.keyword} in {value.text}`"
            raise _bad(written.operator, f"`{value.text}` is a set, not one value", hint)
        if field is None:
            if operator not in ("==", "!="):
                raise _bad(written.operator, "addresses have no order", "write `in FIRST-LAST`")
            members = AddressSet.of([addresses_of(value, self._reporter)])
            equal = c.address_in(subject.keyword, members)
            return equal if operator == "==" else c.Not(equal)
        if "-" in value.text and not (value.is_name or value.is_address):
            hint = f"write `{field.name} in {value.text}`"
            raise _bad(written.operator, "a range is not one value", hint)
        return c.In(field, _compared(field, operator, value_of(value, field)))

    def _membership(self, written: syntax.Membership) -> c.Condition:
        subject, members = written.subject, written.members
        declaration = self._scope.sets.get(members.text) if isinstance(members, Word) else None
        name = declaration.name.text if declaration else None
        if subject.keyword in ADDRESS_FIELDS:
            test: c.Condition
            if isinstance(declaration, syntax.DynamicSet):
                test = c.InDynamic(subject.keyword, declaration.name.text)
            else:
                addresses = self._sets.addresses(subject, members)
                test = c.address_in(
                    subject.keyword, addresses, name, is_list=name in self._sets.from_lists
                )
            return c.Not(test) if written.is_negated else test
        if subject.keyword == TCP_FLAGS.name:
            raise _bad(subject, "`tcp.flags` takes no set", "write `tcp.flags has syn|ack`")
        field = self._number_field(subject)
        values = self._sets.numbers(field, members)
        if written.is_negated:
            return c.In(field, field.domain - values, outside_of=name)
        return c.In(field, values, name)

    def _number_field(self, word: Word) -> Field:
        if word.keyword in NUMBER_FIELDS:
            return NUMBER_FIELDS[word.keyword]
        if word.keyword in _FIELDS_ELSEWHERE:
            raise self._scope.unknown(word, "field", [], f"write {_FIELDS_ELSEWHERE[word.keyword]}")
        advice = "the fields are " + ", ".join(_FIELD_NAMES)
        raise self._scope.unknown(word, "field", _FIELD_NAMES, advice)


def _compared(field: Field, operator: str, value: int) -> Ranges:
    if operator == "!=":
        return field.domain - Ranges.of(value)
    first = {"==": value, ">": value + 1, ">=": value}.get(operator, 0)
    last = {"==": value, "<": value - 1, "<=": value}.get(operator, field.maximum)
    return Ranges.span(first, last)


def _two_fields(one: Word, operator: Word, other: Word) -> c.Condition:
    tests = _PAIRS.get(frozenset((one.keyword, other.keyword)))
    if not tests or operator.text not in ("==", "!="):
        message = f"`{one.keyword} {operator.text} {other.keyword}` cannot be tested"
        hint = "only `src` and `dst`, or `sport` and `dport`, can be compared, by `==` or `!=`"
        raise _bad(operator, message, hint)
    return tests[operator.text == "!="]


def _flags(written: syntax.Comparison, reporter: Reporter) -> c.Condition:
    operator, flags = written.operator.keyword, flags_of(written.values)
    if operator == "has":
        if not flags:
            raise _bad(written.operator, "`has none` says nothing", "write `tcp.flags == none`")
        return c.In(TCP_FLAGS, c.flag_values(flags, flags))
    if operator not in ("==", "!="):
        raise _bad(written.operator, "flags have no order", "write `has`, `==` or `!=`")
    if flags & ~CLASSIC_FLAGS:
        message = f"`{operator}` ignores ECE and CWR"
        reporter.warn(Code.IGNORED_FLAG, message, written.operator.span, "test those with `has`")
    exactly = c.flag_values(CLASSIC_FLAGS, flags & CLASSIC_FLAGS)
    return c.In(TCP_FLAGS, exactly if operator == "==" else TCP_FLAGS.domain - exactly)


def _payload(written: syntax.PayloadComparison) -> c.Condition:
    if written.operator.text not in ("==", "!="):
        raise _bad(written.operator, "payload bytes have no order", "write `==` or `!=`")
    offset = number_of(written.offset, "a payload offset", 0, USUAL_REACH - 1)
    value, place = data_of(written.value), written.value.string.span
    mask = data_of(written.mask) if written.mask else b"\xff" * len(value)
    bad = partial(error, Code.BAD_PAYLOAD)
    if not value:
        raise bad("there is nothing to compare", place, "write one byte or more")
    if offset + len(value) > USUAL_REACH:
        message = f"this ends {offset + len(value)} bytes into the payload"
        raise bad(message, place, f"only the first {USUAL_REACH} can be tested")
    if written.mask and len(mask) != len(value):
        message = f"the mask has {len(mask)} bytes, and the value has {len(value)}"
        raise bad(message, written.mask.string.span, "make them the same length")
    equal = c.Payload(offset, bytes(map(and_, value, mask)), mask)
    present = c.Payload(equal.end - 1, b"\0", b"\0")
    return equal if written.operator.text == "==" else c.And((present, c.Not(equal)))


def _search(written: syntax.PayloadSearch) -> c.Condition:
    text, place = data_of(written.value), written.value.string.span
    within = number_of(written.within, "`within`", 1, PAYLOAD_REACH) if written.within else None
    within = within or USUAL_REACH
    if not text:
        raise error(Code.BAD_PAYLOAD, "there is nothing to look for", place, "write a byte or more")
    if len(text) > within:
        message = f"these {len(text)} bytes cannot lie within the first {within}"
        hint = f"shorten them, or write `within N`, up to {PAYLOAD_REACH}"
        raise error(Code.BAD_PAYLOAD, message, place, hint)
    folds = written.nocase and text.lower() != text.upper()
    return c.Contains(text.lower() if folds else text, folds, within)


def _bad(word: Word, message: str, hint: str) -> PolicyError:
    return error(Code.BAD_COMPARISON, message, word.span, hint)


def _no_condition(word: Word, kind: str, hint: str) -> PolicyError:
    return error(Code.WRONG_KIND, f"`{word.text}` is a {kind}, not a condition", word.span, hint)
