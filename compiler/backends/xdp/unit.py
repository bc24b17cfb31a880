"""The translation unit: collects what must be declared above the translated rules."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from xdpp.artifact.tables.table import Array, Lookup, Table
from xdpp.artifact.xdp import MeterRegion
from xdpp.compiler.backends.xdp.classifier import Classifier
from xdpp.compiler.backends.xdp.code import Expression, Identifiers
from xdpp.compiler.backends.xdp.forwarding import Sending
from xdpp.compiler.backends.xdp.lists import WEIGHTS, Lists
from xdpp.compiler.backends.xdp.searches import Searches
from xdpp.compiler.backends.xdp.set_groups import SetGroup
from xdpp.compiler.backends.xdp.shapes import Shapes
from xdpp.compiler.backends.xdp.tables.choose import build_table
from xdpp.compiler.backends.xdp.tables.classes import ClassTable
from xdpp.compiler.backends.xdp.tables.vectors import Vectors
from xdpp.model.conditions import Condition, In
from xdpp.model.fields import FIELDS, PAYLOAD_LENGTH, TCP_MSS, Field
from xdpp.model.policy import Rule
from xdpp.model.prefix import Family
from xdpp.model.ranges import Ranges


class NamedTable(NamedTuple):
    name: str
    title: str
    table: Table
    calls: list[str]  # a value is a member if any of them says so
    is_list: bool


class ClassCode(NamedTuple):
    """The C for each part of a class table."""

    table: ClassTable
    ranks: list[str]  # all but one are zero
    classes: str
    length: str


class NamedGroup(NamedTuple):
    name: str
    value: str  # the C for its address
    titles: list[str]
    group: SetGroup
    weight: int


class NamedField(NamedTuple):
    name: str
    value: str
    vectors: Vectors


class NamedClassifier(NamedTuple):
    name: str
    fields: list[NamedField]
    classifier: Classifier
    shapes: Shapes | None  # of a walk
    record_words: int


class Predicate(NamedTuple):
    """A condition with a function of its own."""

    name: str
    body: Expression
    is_shared: bool  # inlined, and remembers its answer; otherwise called, and verified once


class KeyedMeter(NamedTuple):
    kind: str  # "rate" or "scan"
    key: tuple[str, ...]  # the C for each word


@dataclass
class Unit:
    fields: set[str] = field(default_factory=set)
    headers: set[str] = field(default_factory=set)
    tables: dict[tuple[Family | None, Ranges], NamedTable] = field(default_factory=dict)
    class_tables: dict[str, ClassCode] = field(default_factory=dict)
    arrays: list[tuple[str, Array]] = field(default_factory=list)  # of `tables`, with their owners
    lists: Lists = field(default_factory=Lists)
    list_tests: set[In] = field(default_factory=set)
    set_groups: dict[Field, NamedGroup] = field(default_factory=dict)
    groups_in_use: set[Field] = field(default_factory=set)
    classifiers: list[NamedClassifier] = field(default_factory=list)
    predicates: list[Predicate] = field(default_factory=list)
    shared: dict[tuple[Family, Condition], Expression] = field(default_factory=dict)
    keyed_meters: dict[KeyedMeter, str] = field(default_factory=dict)  # the function of each
    keyed_calls: set[tuple[Family, KeyedMeter, str]] = field(default_factory=set)
    most_ports: int = 1
    regions: dict[tuple[str, str], MeterRegion] = field(default_factory=dict)  # by rule and role
    members: dict[MeterRegion, str] = field(default_factory=dict)  # of those that the C names
    named_rules: set[str] = field(default_factory=set)
    region_words: int = 0
    set_lookups: set[tuple[str, Family]] = field(default_factory=set)
    established: set[Family] = field(default_factory=set)
    searches: Searches = field(default_factory=Searches)
    targets: Sending = field(default_factory=Sending)
    rule_names: Identifiers = field(default_factory=Identifiers)
    set_names: Identifiers = field(default_factory=Identifiers)
    other_names: Identifiers = field(default_factory=Identifiers)

    @property
    def table_parts(self) -> list[bytes]:
        """The contents of the C `tables` struct."""
        return [each.data for each in (*(array for _, array in self.arrays), *self.lists.arrays)]

    @property
    def table_bytes(self) -> int:
        return sum(map(len, self.table_parts))

    def read(self, tested: Field) -> str:
        """The C for a field's value."""
        self.fields.update(filter(None, [tested.flag]))
        if tested is TCP_MSS:
            self.headers.add("tcp_options")
            return "tcp_mss(ctx, p)"
        if tested is PAYLOAD_LENGTH:
            return "payload_length(p)"
        if tested not in FIELDS:  # a byte of the payload
            return tested.attribute
        return f"p->{tested.attribute}{tested.family if tested.is_address else ''}"

    def address_arguments(self, address: str, family: Family) -> str:
        """As the two halves of a `struct address`."""
        self.fields.add(address.upper())
        if family is Family.IPV4:
            return f"(u64)p->{address}4 << 32, 0"
        return f"p->{address}6.high, p->{address}6.low"

    def rule_constant(self, name: str) -> str:
        self.named_rules.add(name)
        return f"RULE_{self.rule_names.of(name)}"

    def add_classifier(
        self, classifier: Classifier, family: Family, shapes: Shapes | None = None, words: int = 0
    ) -> NamedClassifier:
        name = self.other_names.of(f"{classifier.kind}_{family.keyword}", len(self.classifiers))
        fields = [
            NamedField(self.other_names.of(f"{name}_{each.name}", name), self.read(each), vectors)
            for each, vectors in classifier.fields.items()
        ]
        for each in fields:
            self._add_class_table(each.name, each.vectors.classes)
            self.arrays += [(each.name, each.vectors.rows), (each.name, each.vectors.lines)]
        self.arrays += ((name, array) for array in classifier.own_arrays)
        self.classifiers.append(NamedClassifier(name, fields, classifier, shapes, words))
        self.headers.add("walk" if shapes else "classifier")
        return self.classifiers[-1]

    def add_set_group(self, group: SetGroup) -> None:
        name = self.other_names.of(f"sets_of_{group.field!r}", group.field)
        titles = [test.set_name or "an unnamed set" for test in group.members.values()]
        has_list = not self.list_tests.isdisjoint(group.members.values())
        family = group.field.family if has_list else None
        self._add_class_table(name, group.table, family)
        weight = WEIGHTS[family] if family else group.table.rank.weight
        self.set_groups[group.field] = NamedGroup(
            name, self.read(group.field), titles, group, weight
        )
        self.headers.add("tables")

    def table(self, test: In, rule: Rule) -> NamedTable:
        family = test.field.family if test.field.is_address else None
        key = family, test.values
        if key not in self.tables:
            title = test.set_name or f"{test.field.name} of {rule.name}"
            stem = test.set_name or f"{rule.name}_{test.field.name}"
            name = self.other_names.of(f"{stem}_{family.keyword}" if family else stem, key)
            table = build_table(test.field, test.values)
            if family and test in self.list_tests:
                self.headers.add("lists")
                calls = self.lists.lookups(family, table.lookups)
            else:
                calls = [
                    self._call(name, each) + " & 1" * each.gives_rank for each in table.lookups
                ]
            self.tables[key] = NamedTable(name, title, table, calls, test in self.list_tests)
            self.headers.add("tables")
        return self.tables[key]

    def region(self, rule: Rule, role: str, words: int) -> MeterRegion:
        if (key := (rule.name, role)) not in self.regions:
            self.regions[key] = MeterRegion(rule.name, role, self.region_words, words)
            self.region_words += words
            self.headers.add("meters")
        return self.regions[key]

    def member_for(self, region: MeterRegion) -> str:
        """Its name in `struct meter_layout`."""
        return self.members.setdefault(
            region, f"{region.role}_of_{self.rule_names.of(region.rule)}"
        )

    @property
    def meter_layout(self) -> list[tuple[str, int]]:
        """Each member and its words. The regions of rules in tables are joined."""
        layout = []
        for name, group in groupby(self.regions.values(), key=self.members.get):
            run = list(group)
            layout.append((name or f"from_{run[0].first_word}", sum(each.words for each in run)))
        return layout

    def _add_class_table(self, name: str, table: ClassTable, list_of: Family | None = None) -> None:
        if list_of:
            self.headers.add("lists")
            ranks = self.lists.lookups(list_of, [table.rank], only_rank=True)
            classes = f"((const {table.classes.element} *){self.lists.place(table.classes)})"
            count = self.lists.number(table.classes.count)
        else:
            ranks, classes = [self._call(name, table.rank)], f"tables.classes_of_{name}"
            count = str(table.classes.count)
            self.arrays.append((name, table.classes))
        self.class_tables[name] = ClassCode(table, ranks, classes, count)

    def _call(self, name: str, lookup: Lookup) -> str:
        self.arrays += ((name, array) for array in lookup.arrays)
        arrays = (f"tables.{array.role}_of_{name}" for array in lookup.arrays)
        return f"{lookup.function}({', '.join(['value', *arrays, *map(str, lookup.constants)])})"
