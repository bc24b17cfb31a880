"""The translation unit: collects what must be declared above the translated rules."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from xdpp.artifact.tables.table import Array, Table
from xdpp.artifact.xdp import MeterRegion
from xdpp.compiler.backends.xdp.classifier import Classifier
from xdpp.compiler.backends.xdp.code import Expression, Identifiers
from xdpp.compiler.backends.xdp.forwarding import Sending
from xdpp.compiler.backends.xdp.set_groups import SetGroup
from xdpp.compiler.backends.xdp.shapes import Shapes
from xdpp.compiler.backends.xdp.tables.choose import build_table
from xdpp.compiler.backends.xdp.tables.classes import ClassTable
from xdpp.compiler.backends.xdp.tables.vectors import Vectors
from xdpp.model.conditions import Condition, In
from xdpp.model.fields import FIELDS, TCP_MSS, Field
from xdpp.model.policy import Rule
from xdpp.model.prefix import Family
from xdpp.model.ranges import Ranges


class NamedTable(NamedTuple):
    name: str
    title: str
    table: Table


class NamedGroup(NamedTuple):
    name: str
    value: str  # the C for its address
    titles: list[str]
    group: SetGroup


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
    targets: Sending = field(default_factory=Sending)
    rule_names: Identifiers = field(default_factory=Identifiers)
    set_names: Identifiers = field(default_factory=Identifiers)
    other_names: Identifiers = field(default_factory=Identifiers)

    @property
    def class_tables(self) -> dict[str, ClassTable]:
        grouped = {named.name: named.group.table for named in self.set_groups.values()}
        fields = (each for named in self.classifiers for each in named.fields)
        return grouped | {each.name: each.vectors.classes for each in fields}

    @property
    def arrays(self) -> list[tuple[str, Array]]:
        """The members of the C `tables` struct, each with the name of its table."""
        owned = [(named.name, named.table.arrays) for named in self.tables.values()]
        owned += [(named.name, named.group.table.arrays) for named in self.set_groups.values()]
        for named in self.classifiers:
            owned += [(each.name, each.vectors.arrays) for each in named.fields]
            owned.append((named.name, named.classifier.own_arrays))
        return [(name, array) for name, arrays in owned for array in arrays]

    @property
    def table_bytes(self) -> int:
        return sum(len(array.data) for _, array in self.arrays)

    def read(self, tested: Field) -> str:
        """The C for a field's value."""
        self.fields.update(filter(None, [tested.flag]))
        if tested is TCP_MSS:
            self.headers.add("tcp_options")
            return "tcp_mss(ctx, p)"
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
        self.classifiers.append(NamedClassifier(name, fields, classifier, shapes, words))
        self.headers.add("walk" if shapes else "classifier")
        return self.classifiers[-1]

    def add_set_group(self, group: SetGroup) -> None:
        name = self.other_names.of(f"sets_of_{group.field!r}", group.field)
        titles = [test.set_name or "an unnamed set" for test in group.members.values()]
        self.set_groups[group.field] = NamedGroup(name, self.read(group.field), titles, group)
        self.headers.add("tables")

    def table(self, test: In, rule: Rule) -> NamedTable:
        family = test.field.family if test.field.is_address else None
        key = family, test.values
        if key not in self.tables:
            title = test.set_name or f"{test.field.name} of {rule.name}"
            stem = test.set_name or f"{rule.name}_{test.field.name}"
            name = self.other_names.of(f"{stem}_{family.keyword}" if family else stem, key)
            table = build_table(test.field, test.values)
            self.tables[key] = NamedTable(name, title, table)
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
