"""Collects what the translated rules need declared above them."""

from dataclasses import dataclass, field

from xdpp.compiler.model.conditions import Condition, In
from xdpp.compiler.model.policy import Meter, Rule
from xdpp.compiler.model.prefix import Family
from xdpp.compiler.model.ranges import Ranges
from xdpp.compiler.xdp.code import Expression, Identifiers
from xdpp.compiler.xdp.forwarding import Targets
from xdpp.compiler.xdp.state import Rate, Region
from xdpp.compiler.xdp.tables.choose import build_table
from xdpp.compiler.xdp.tables.table import Table


@dataclass(frozen=True)
class NamedTable:
    name: str
    title: str
    values: Ranges
    table: Table


@dataclass(frozen=True)
class Predicate:
    """A condition with a function of its own."""

    name: str
    body: Expression
    is_shared: bool  # inlined, and remembers its answer; otherwise called, and verified once


@dataclass(frozen=True)
class MeterFunction:
    name: str
    rule: str  # its constant
    text: str
    meter: Meter
    region: str
    clock: str
    rate: Rate | None
    key: list[str]
    bucket_bits: int


@dataclass
class Needs:
    fields: set[str] = field(default_factory=set)
    headers: set[str] = field(default_factory=set)
    tables: dict[tuple[Family | None, Ranges], NamedTable] = field(default_factory=dict)
    predicates: list[Predicate] = field(default_factory=list)
    shared: dict[tuple[Family, Condition], Expression] = field(default_factory=dict)
    meters: dict[str, MeterFunction] = field(default_factory=dict)
    regions: dict[tuple[str, str], Region] = field(default_factory=dict)
    region_words: int = 0
    set_lookups: set[tuple[str, Family]] = field(default_factory=set)
    set_writes: set[str] = field(default_factory=set)
    established: set[Family] = field(default_factory=set)
    targets: Targets = field(default_factory=Targets)
    rule_names: Identifiers = field(default_factory=Identifiers)
    set_names: Identifiers = field(default_factory=Identifiers)
    other_names: Identifiers = field(default_factory=Identifiers)

    def table(self, test: In, rule: Rule) -> NamedTable:
        family = test.field.family if test.field.is_address else None
        key = family, test.values
        if key not in self.tables:
            title = test.set_name or f"{test.field.name} of {rule.name}"
            stem = test.set_name or f"{rule.name}_{test.field.name}"
            name = self.other_names.of(f"{stem}_{family.keyword}" if family else stem, key)
            table = build_table(test.field, test.values)
            self.tables[key] = NamedTable(name, title, test.values, table)
            self.headers.add("tables")
        return self.tables[key]

    def region(self, rule: Rule, role: str, words: int) -> str:
        """The name of the region's member in `struct meter_layout`."""
        if (rule.name, role) not in self.regions:
            name = f"{role}_of_{self.rule_names.of(rule.name)}"
            self.regions[rule.name, role] = Region(rule.name, role, name, self.region_words, words)
            self.region_words += words
            self.headers.add("meters")
        return self.regions[rule.name, role].name
