"""Translates rules to C, and groups them into functions that clang and the verifier can take."""

import zlib
from bisect import bisect
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple, assert_never

from xdpp.artifact.meter_layout import bucket_bits, clock_for, gcra_of
from xdpp.compiler.backends.xdp import state
from xdpp.compiler.backends.xdp.classifier import classifiers
from xdpp.compiler.backends.xdp.code import TRUE, Expression, both
from xdpp.compiler.backends.xdp.conditions import Translator
from xdpp.compiler.backends.xdp.set_groups import set_groups
from xdpp.compiler.backends.xdp.unit import MeterFunction, NamedClassifier, Unit
from xdpp.model import policy as model
from xdpp.model.conditions import walk
from xdpp.model.identity import rule_id
from xdpp.model.prefix import Family
from xdpp.model.printer import format_meter, format_rule
from xdpp.model.program import Program

_MOST_INLINED_NODES = 100
_USUAL_CHUNK_WEIGHT, _HEAVIEST_CHUNK = 256, 4096
_SENDING_WEIGHT = 30  # a flow's hash, and the choice of a CPU or a backend
_MOST_CHUNKS = 64  # for each family; the kernel allows 256 functions in all


class RuleCode(NamedTuple):
    rule: model.Rule
    comment: str
    test: Expression | None
    statements: tuple[str, ...]

    @property
    def weight(self) -> int:
        sending = _SENDING_WEIGHT * isinstance(self.rule.action, model.Forwarding | model.SynProxy)
        return (self.test.weight if self.test else 0) + 3 * len(self.statements) - 2 + sending


class Chunk(NamedTuple):
    name: str
    rules: list[RuleCode]


class Filter(NamedTuple):
    """One family's rules: `chunks` run first, each in a function, and then `rules` in line."""

    family: Family
    chunks: list[Chunk]
    rules: list[RuleCode]
    classifiers: list[NamedClassifier]

    @property
    def in_tables(self) -> list[model.Rule]:
        return [rule for named in self.classifiers for rule in named.classifier.rules]

    @property
    def in_code(self) -> list[model.Rule]:
        tabled = {rule.name for rule in self.in_tables}
        return [code.rule for code in self.all_rules if code.rule.name not in tabled]

    @property
    def all_rules(self) -> list[RuleCode]:
        return [*(code for chunk in self.chunks for code in chunk.rules), *self.rules]


def translate_filter(program: Program, family: Family, unit: Unit) -> Filter:
    numbers = {name: number for number, name in enumerate(program.policy.counter_names)}
    tables = [unit.add_classifier(c, family) for c in classifiers(program.rules[family], numbers)]
    table_of = {rule.name: named for named in tables for rule in named.classifier.rules}
    rules = [rule for rule in program.rules[family] if rule.name not in table_of]
    for group in set_groups(rules):
        unit.add_set_group(group)
    nodes = sum(1 + 4 * bool(rule.meter) + len(list(walk(rule.condition))) for rule in rules)
    is_inlined = nodes <= _MOST_INLINED_NODES
    written = {rule.name: rule for rule in program.policy.rules}
    codes = [_translate(rule, written[rule.name], family, unit, is_inlined) for rule in rules]
    codes += (code for named in tables for code in _lookups(named, rules, numbers, unit))
    codes.sort(key=lambda code: numbers[code.rule.name])
    if is_inlined:
        return Filter(family, [], codes, tables)
    chunks = [
        Chunk(f"{family.keyword}_from_{unit.rule_names.of(run[0].rule.name)}", run)
        for run in _split(codes[:-1])
    ]
    return Filter(family, chunks, codes[-1:], tables)


def rule_constant(name: str, unit: Unit) -> str:
    return f"RULE_{unit.rule_names.of(name)}"


def _lookups(
    named: NamedClassifier, in_code: list[model.Rule], numbers: dict[str, int], unit: Unit
) -> Iterator[RuleCode]:
    """The code that stands for a table's rules: one lookup, and a test for each unbroken run."""
    if named.classifier.only_counts:  # they are counted once the decision is known
        return
    rules, breaks = named.classifier.rules, [numbers[rule.name] for rule in in_code]
    comment = f"The first of {len(rules):,} rules that matches, from a table"
    yield RuleCode(rules[0], comment, None, (f"p->first_match = {named.name}(p);",))
    for _, (first, *rest) in groupby(rules, key=lambda rule: bisect(breaks, numbers[rule.name])):
        last = rest[-1] if rest else first
        test = Expression(f"p->first_match <= PASS({rule_constant(last.name, unit)})")
        comment = f"rules {first.name} to {last.name}" if rest else f"rule {first.name}"
        yield RuleCode(first, comment, test, ("return p->first_match;",))


def _translate(
    rule: model.Rule, written: model.Rule, family: Family, unit: Unit, is_inlined: bool
) -> RuleCode:
    translator = Translator(unit, family, rule, is_inlined=is_inlined)
    test = translator.translate(rule.condition)
    if rule.meter:
        test = both([test, *_meter_tests(rule, rule.meter, family, unit)])
    statements = _statements(rule, family, unit, translator)
    return RuleCode(rule, format_rule(written), None if test == TRUE else test, statements)


def _meter_tests(
    rule: model.Rule, meter: model.Meter, family: Family, unit: Unit
) -> list[Expression]:
    used = {*(key.field for key in meter.keys), *["dport"] * isinstance(meter, model.ScanMeter)}
    unit.fields |= {field.upper() for field in used}
    key = state.pack_key(meter.keys, family) if meter.keys else []
    # Without an address in the key, both families draw on the same buckets.
    role = f"meter_{family.keyword}" if any(each.is_address for each in meter.keys) else "meter"
    words = state.table_words(meter, len(key)) if key else state.LINE_WORDS
    region = unit.region(rule, role, words)
    function = MeterFunction(
        name=f"over_{region}",
        rule=rule_constant(rule.name, unit),
        text=format_meter(meter),
        meter=meter,
        region=region,
        clock=clock_for(meter),
        rate=gcra_of(meter) if isinstance(meter, model.RateMeter) else None,
        key=key,
        bucket_bits=bucket_bits(meter),
    )
    unit.meters[function.name] = function
    is_over = Expression(f"{function.name}(p)", 12)
    has_ports = [Expression(f"p->{port} != ABSENT") for port in sorted(used & {"sport", "dport"})]
    return [*has_ports[:1], is_over if rule.fires_when_over else is_over.negated()]


def _statements(
    rule: model.Rule, family: Family, unit: Unit, translator: Translator
) -> tuple[str, ...]:
    action, constant = rule.action, rule_constant(rule.name, unit)

    def report(added_to_set: str) -> str:
        unit.headers.add("events")
        region = unit.region(rule, "events", state.LINE_WORDS)
        return f"report(ctx, {constant}, {rule_id(rule.name):#x}, WORD({region}), {added_to_set});"

    statements = []
    if isinstance(action, model.Remember):
        arguments = f"{family}, {translator.address_arguments('src')}, {action.key.length(family)}"
        add = f"add_to_{unit.set_names.of(action.set_name)}({arguments}, {action.duration})"
        statements += [f"if ({add})", f"\t{report('true')}"]
        statements += ["else", f"\t{report('false')}"] if rule.log else []
    elif rule.log:
        statements.append(report("false"))

    match action:
        case model.Decide(verdict) | model.Remember(verdict):
            return (*statements, f"return {verdict.name}({constant});")
        case model.Count():
            return (*statements, f"count({constant}, p->length);")
        case model.SynCookie(sample, hold):
            unit.headers.add("cookies")
            unit.fields |= {"SRC", "DST", "SPORT", "DPORT", "TCP_FLAGS", "OFFSETS"}
            mode = unit.region(rule, "cookie", state.LINE_WORDS)
            answer = f"syncookie(ctx, p, {family}, WORD({mode}), {sample}, {hold})"
        case model.SynProxy(mss, wscale):
            unit.headers.add("synproxy")
            unit.fields |= {"SRC", "DST", "SPORT", "DPORT", "TCP_FLAGS", "OFFSETS"}
            answer = f"synproxy(ctx, p, {family}, {mss}, {wscale})"
        case model.Steer() | model.Redirect() | model.Balance():
            answer = unit.targets.call(rule.name, action, family)
            unit.fields |= unit.targets.fields
        case _:
            assert_never(action)
    return (*statements, f"return DECISION({constant}, {answer});")


def _split(codes: list[RuleCode]) -> list[list[RuleCode]]:
    """Cuts where a rule's name says to, so that an edit moves no boundary but the nearest."""
    total = sum(code.weight for code in codes)
    usual = max(_USUAL_CHUNK_WEIGHT, 1 << (total // _MOST_CHUNKS).bit_length())
    heaviest = min(2 * usual, _HEAVIEST_CHUNK)
    runs: list[list[RuleCode]] = []
    weight = 0
    for code in codes:
        is_boundary = zlib.crc32(code.rule.name.encode()) % usual < 2 * code.weight
        is_full = weight + code.weight > heaviest or (is_boundary and weight >= usual // 2)
        if not runs or (is_full and code.rule is not runs[-1][-1].rule):
            runs.append([])
            weight = 0
        runs[-1].append(code)
        weight += code.weight
    return runs
