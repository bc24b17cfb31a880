"""The translation unit: collects what must be declared above the translated rules."""

from dataclasses import dataclass, field
from typing import NamedTuple

from xdpp.artifact.meter_layout import Gcra
from xdpp.artifact.tables.table import Array, Table
from xdpp.artifact.xdp import MeterRegion
from xdpp.compiler.backends.xdp.classifier import Classifier
from xdpp.compiler.backends.xdp.code import Expression, Identifiers
from xdpp.compiler.backends.xdp.forwarding import Sending
from xdpp.compiler.backends.xdp.set_groups import SetGroup
from xdpp.compiler.backends.xdp.tables.choose import build_table
from xdpp.compiler.backends.xdp.tables.classes import ClassTable
from xdpp.compiler.backends.xdp.tables.vectors import Vectors
from xdpp.model.conditions import Condition, In
from xdpp.model.fields import TCP_MSS, Field
from xdpp.model.policy import Meter, Rule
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


class Predicate(NamedTuple):
    """A condition with a function of its own."""

    name: str
    body: Expression
    is_shared: bool  # inlined, and remembers its answer; otherwise called, and verified once


class MeterFunction(NamedTuple):
    name: str
    rule: str  # its constant
    text: str
    meter: Meter
    region: str
    clock: str
    rate: Gcra | None
    key: list[str]
    bucket_bits: int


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
    meters: dict[str, MeterFunction] = field(default_factory=dict)
    regions: dict[str, MeterRegion] = field(default_factory=dict)  # by the name of its member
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
            owned.append((named.name, [named.classifier.decisions]))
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
        return f"p->{tested.attribute}{tested.family if tested.is_address else ''}"

    def add_classifier(self, classifier: Classifier, family: Family) -> NamedClassifier:
        stem = f"{'count' if classifier.only_counts else 'classify'}_{family.keyword}"
        name = self.other_names.of(stem, len(self.classifiers))
        fields = [
            NamedField(self.other_names.of(f"{name}_{each.name}", name), self.read(each), vectors)
            for each, vectors in classifier.fields.items()
        ]
        self.classifiers.append(NamedClassifier(name, fields, classifier))
        self.headers.add("classifier")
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

    def region(self, rule: Rule, role: str, words: int) -> str:
        """The name of the region's member in `struct meter_layout`."""
        if (name := f"{role}_of_{self.rule_names.of(rule.name)}") not in self.regions:
            self.regions[name] = MeterRegion(rule.name, role, self.region_words, words)
            self.region_words += words
            self.headers.add("meters")
        return name
