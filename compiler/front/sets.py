"""Works out what each static set holds."""

from contextlib import suppress
from typing import NamedTuple

from xdpp.common import limits
from xdpp.common.diagnostics import Code, Label, PolicyError, Reporter, error
from xdpp.common.wording import did_you_mean
from xdpp.compiler.front import syntax
from xdpp.compiler.front.scope import Definitions, Scope
from xdpp.compiler.front.syntax import Word
from xdpp.compiler.front.thousands import Grouped, grouped_numbers, warn_of_grouped
from xdpp.compiler.front.usage import set_terms
from xdpp.compiler.front.values import addresses_of, number_of, path_of, span_of, text_of
from xdpp.lists.files import ListFiles
from xdpp.lists.request import AddressList, Filter, Key, ListRequest
from xdpp.model.addresses import AddressSet
from xdpp.model.fields import LENGTH, NUMBER_FIELDS, Field
from xdpp.model.policy import NumberSet
from xdpp.model.ranges import EMPTY, Ranges

_VALUE_NAMES = {name for field in NUMBER_FIELDS.values() for name in field.value_names}
_ANY_NUMBER = Field("any field", "", LENGTH.maximum)


class Numbers(NamedTuple):
    """A number set as each field reads it: its members, or why it does not suit that field."""

    readings: dict[str, Ranges | PolicyError]
    grouped: frozenset[Grouped]  # judged once the field is known


Members = AddressSet | Numbers | None  # None is `{}`, which could be either


class Sets:
    def __init__(self, scope: Scope, files: ListFiles, reporter: Reporter) -> None:
        self.lists: list[AddressList] = []
        self.from_lists: set[str] = set()  # the sets that a list file has a part in
        self._scope, self._files, self._reporter = scope, files, reporter
        self._definitions = Definitions(self._define)

    def checked(self) -> dict[str, AddressSet | NumberSet]:
        for declaration in self._scope.sets.values():
            if isinstance(declaration, syntax.StaticSet):
                with self._reporter.recovering():
                    self._definitions.get(declaration.name)
        return {name: _finished(members) for name, members in self._definitions.values.items()}

    def addresses(self, subject: Word, written: Word | syntax.Literal) -> AddressSet:
        """What follows `src in`."""
        if isinstance(written, syntax.Literal):
            return self._address_items(written.items)
        if not written.is_name:
            return self._address_items((written,))
        members = self._named(written)
        if isinstance(members, Numbers):
            raise self._wrong_kind(written, f"holds numbers, and `{subject.keyword}` is an address")
        return members or AddressSet()

    def numbers(self, field: Field, written: Word | syntax.Literal) -> Ranges:
        """What follows `dport in`. A declared set wins over a value name."""
        if isinstance(written, syntax.Literal):
            warn_of_grouped(grouped_numbers(written.items), field.maximum, self._reporter)
            return self._number_items(written.items, field)
        is_value = written.keyword in field.value_names and written.text not in self._scope.sets
        if is_value or not written.is_name:
            return self._number_items((written,), field)
        members = self._named(written, *field.value_names)
        if isinstance(members, AddressSet):
            raise self._wrong_kind(written, f"holds addresses, and `{field.name}` is a number")
        if members is None:
            return EMPTY
        warn_of_grouped(members.grouped, field.maximum, self._reporter)
        reading = members.readings[field.name]
        if isinstance(reading, PolicyError):
            use = Label(written.span, f"compared with `{field.name}` here")
            found = reading.diagnostics[0]
            raise error(found.code, found.message, found.span, found.hint, use)
        return reading

    def _define(self, name: str) -> Members:
        declaration = self._scope.sets[name]
        assert isinstance(declaration, syntax.StaticSet)
        members = self._evaluate(declaration.value)
        terms = set_terms(declaration.value, with_excepted=True)
        if any(not isinstance(each, Word) or each.text in self.from_lists for each in terms):
            self.from_lists.add(name)
        return members

    def _evaluate(self, expression: syntax.SetExpression) -> Members:
        match expression:
            case Word():
                return self._named(expression)
            case syntax.Literal(items):
                return self._literal(items)
            case syntax.ListFile():
                return self._read(expression)
            case syntax.Combination(first, rest):
                members = self._evaluate(first)
                for operator, term in rest:
                    members = _combine(members, operator, self._evaluate(term))
                return members

    def _named(self, name: Word, *other_choices: str) -> Members:
        declaration = self._scope.sets.get(name.text)
        if declaration is None:
            advice = f"declare it: `set {name.text} = {{ ... }}`"
            if name.text in self._scope.lets:
                advice = f"`{name.text}` is a condition, so write it without `in`"
            raise self._scope.unknown(name, "set", [*self._scope.sets, *other_choices], advice)
        if isinstance(declaration, syntax.DynamicSet):
            message = f"the dynamic set `{name.text}` can stand only after `src in` or `dst in`"
            hint = f"combine conditions instead: `src in {name.text} and src not in OTHER`"
            raise error(Code.WRONG_KIND, message, name.span, hint)
        return self._definitions.get(name)

    def _literal(self, items: tuple[Word, ...]) -> Members:
        if not items:
            return None
        grouped = frozenset(grouped_numbers(items))
        warn_of_grouped(grouped, 0, self._reporter)
        for item in items:
            self._refuse_set_name(item)
            if item.is_address != items[0].is_address and not item.is_name:
                hint = "a set holds addresses or numbers, so split it in two"
                first = Label(items[0].span, "the first item is of the other kind")
                raise error(
                    Code.MIXED_SET, "this set mixes addresses and numbers", item.span, hint, first
                )
        if any(item.is_address for item in items):
            return self._address_items(items)
        for item in items:
            if item.is_name and item.keyword not in _VALUE_NAMES:
                hint = did_you_mean(item.text, _VALUE_NAMES, "write a number; ports have no names")
                raise error(Code.UNKNOWN_NAME, f"unknown value `{item.text}`", item.span, hint)
        self._number_items(tuple(item for item in items if not item.is_name), _ANY_NUMBER)
        readings = {name: _reading(items, field) for name, field in NUMBER_FIELDS.items()}
        return Numbers(readings, grouped)

    def _refuse_set_name(self, item: Word) -> None:
        if item.text in self._scope.sets and item.keyword not in _VALUE_NAMES:
            hint = f"join sets with `+`: `set NAME = {item.text} + {{ ... }}`"
            raise error(Code.WRONG_KIND, "a set cannot stand inside braces", item.span, hint)

    def _address_items(self, items: tuple[Word, ...]) -> AddressSet:
        found = []
        for item in items:
            with self._reporter.recovering():
                self._refuse_set_name(item)
                found.append(addresses_of(item, self._reporter))
        return AddressSet.of(found)

    def _number_items(self, items: tuple[Word, ...], field: Field) -> Ranges:
        found = []
        for item in items:
            with self._reporter.recovering():
                self._refuse_set_name(item)
                found.append(span_of(item, field))
        if len(found) < len(items):
            raise PolicyError()  # reported above
        return Ranges.from_spans(found)

    def _wrong_kind(self, name: Word, why: str) -> PolicyError:
        declared = Label(self._scope.sets[name.text].name.span, "declared here")
        hint = "`src` and `dst` take address sets, and the other fields take number sets"
        return error(Code.WRONG_KIND, f"`{name.text}` {why}", name.span, hint, declared)

    def _read(self, clause: syntax.ListFile) -> AddressSet:
        for repeated in (*clause.fields[1:], *clause.minimums[1:]):
            raise error(
                Code.BAD_LIST_CLAUSE, "this option is given twice", repeated.span, "keep one"
            )
        minimums = [number_of(word, "`min`", 0, limits.LIST_ENTRIES) for word in clause.minimums]
        request = ListRequest(
            path=path_of(clause.path),
            span=clause.span,
            field=_key(clause.fields[0]) if clause.fields else None,
            filters=tuple(map(_filter, clause.filters)),
            minimum=sum(minimums),
            lenient=clause.lenient,
        )
        self.lists.append(self._files.read(request, clause.path.span, self._reporter))
        return self.lists[-1].addresses


def _reading(items: tuple[Word, ...], field: Field) -> Ranges | PolicyError:
    try:
        return Ranges.from_spans([span_of(item, field) for item in items])
    except PolicyError as failure:
        return failure


def _combine(left: Members, operator: Word, right: Members) -> Members:
    is_union = operator.text == "+"
    if left is None or right is None:
        return right if left is None and is_union else left
    if isinstance(left, AddressSet) and isinstance(right, AddressSet):
        return left | right if is_union else left - right
    if isinstance(left, AddressSet) or isinstance(right, AddressSet):
        hint = "a set holds addresses or numbers, so keep them apart"
        raise error(Code.MIXED_SET, "this combines addresses with numbers", operator.span, hint)

    def join(one: Ranges | PolicyError, other: Ranges | PolicyError) -> Ranges | PolicyError:
        if isinstance(one, Ranges) and isinstance(other, Ranges):
            return one | other if is_union else one - other
        return one if isinstance(one, PolicyError) else other

    readings = {name: join(left.readings[name], right.readings[name]) for name in NUMBER_FIELDS}
    return Numbers(readings, left.grouped | right.grouped)


def _finished(members: Members) -> AddressSet | NumberSet:
    if isinstance(members, Numbers):
        readings = members.readings.items()
        return NumberSet({name: each for name, each in readings if isinstance(each, Ranges)})
    return members or AddressSet()


def _key(word: Word) -> Key:
    return text_of(word) if word.is_string else number_of(word, "a column", 1, 10_000)


def _filter(written: syntax.ListFilter) -> Filter:
    word = written.value
    value: str | int | float = text_of(word) if word.is_string else word.text
    if not word.is_string and not word.is_name:
        with suppress(ValueError):  # an address is compared as text
            base = 16 if "x" in word.keyword else 10
            value = float(word.text) if "." in word.text else int(word.text, base)
    return Filter(_key(written.key), written.operator.text, value, written.key.span.to(word.span))
