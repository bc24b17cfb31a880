"""Translates a rule's meter and its action to C."""

from typing import assert_never

from xdpp.artifact.meter_layout import bucket_bits, clock_for, gcra_of
from xdpp.compiler.backends.xdp import state
from xdpp.compiler.backends.xdp.code import TRUE, Expression, Numbers, both, literal
from xdpp.compiler.backends.xdp.unit import KeyedMeter, Unit
from xdpp.model import policy as model
from xdpp.model.identity import rule_id
from xdpp.model.prefix import Family

_SENDING_WEIGHT = 30  # a flow's hash, and the choice of a CPU or a backend


class Effects:
    """Of one rule, in one family. A rule in a table has no names of its own in the C."""

    def __init__(self, unit: Unit, family: Family, rule: model.Rule, number: Numbers = literal):
        self._unit, self._family, self._rule, self._number = unit, family, rule, number
        self._constant = unit.rule_constant(rule.name) if number is literal else "record->rule"

    def meter(self) -> Expression:
        """Whether the rule fires, once its condition holds."""
        if not (meter := self._rule.meter):
            return TRUE
        used = {*(key.field for key in meter.keys), *["dport"] * isinstance(meter, model.ScanMeter)}
        self._unit.fields |= {field.upper() for field in used}
        call = self._keyed(meter) if meter.keys else f"total_is_over({self._word('meter')}"
        is_over = Expression(f"{call}, {self._charge(meter)})", 12)
        has_ports = [
            Expression(f"p->{port} != ABSENT") for port in sorted(used & {"sport", "dport"})
        ]
        return both([*has_ports[:1], is_over if self._rule.fires_when_over else is_over.negated()])

    def statements(self) -> tuple[str, ...]:
        rule, unit, family, number = self._rule, self._unit, self._family, self._number
        action, constant, statements = rule.action, self._constant, []
        if isinstance(action, model.Remember):
            source = unit.address_arguments("src", family)
            entry = f"{source}, {action.key.length(family)}, {number(action.duration)}"
            add = f"add_to_{unit.set_names.of(action.set_name)}({family}, {entry})"
            statements += [f"if ({add})", f"\t{self._report('true')}"]
            statements += ["else", f"\t{self._report('false')}"] if rule.log else []
        elif rule.log:
            statements.append(self._report("false"))

        match action:
            case model.Decide(verdict) | model.Remember(verdict):
                if number is literal:
                    return (*statements, f"return {verdict.name}({constant});")
                # As data, a mix of the two has no branch to mispredict.
                answer = number(1 if verdict is model.Verdict.DROP else 2)
            case model.Count():
                return (*statements, f"count({constant}, p->length);")
            case model.SynCookie(sample, hold):
                unit.headers.add("cookies")
                unit.fields |= {"SRC", "DST", "SPORT", "DPORT", "TCP_FLAGS", "OFFSETS"}
                times = f"{number(sample)}, {number(hold)}"
                answer = f"syncookie(ctx, p, {family}, {self._word('cookie')}, {times})"
            case model.SynProxy(mss, wscale):
                unit.headers.add("synproxy")
                unit.fields |= {"SRC", "DST", "SPORT", "DPORT", "TCP_FLAGS", "OFFSETS"}
                answer = f"synproxy(ctx, p, {family}, {number(mss)}, {number(wscale)})"
            case model.Steer() | model.Redirect() | model.Balance():
                answer = unit.targets.call(rule.name, action, family)
                unit.fields |= unit.targets.fields
            case _:
                assert_never(action)
        return (*statements, f"return DECISION({constant}, {answer});")

    def _keyed(self, meter: model.Meter) -> str:
        """The start of the call."""
        unit, family = self._unit, self._family
        key = state.pack_key(meter.keys, family)
        # Without an address in the key, both families draw on the same buckets.
        role = f"meter_{family.keyword}" if any(each.is_address for each in meter.keys) else "meter"
        word = self._word(role, state.table_words(meter, len(key)))
        kind = KeyedMeter("rate" if isinstance(meter, model.RateMeter) else "scan", tuple(key))
        stem = f"{kind.kind}_by_{'_'.join(each.field for each in meter.keys)}"
        name = unit.keyed_meters.setdefault(kind, unit.other_names.of(stem, kind))
        unit.keyed_calls.add((family, kind, self._constant))
        if isinstance(meter, model.ScanMeter):
            unit.most_ports = max(unit.most_ports, meter.threshold)
        return f"{name}(p, TABLE({self._constant}, {word}, {self._number(bucket_bits(meter))})"

    def _charge(self, meter: model.Meter) -> str:
        number, clock = self._number, clock_for(meter)
        if isinstance(meter, model.ScanMeter):
            return f"PROBE(p, {number(meter.threshold)}, {number(meter.window)}, {clock})"
        rate = gcra_of(meter)
        parts = map(number, (rate.price, rate.depth, rate.fraction_bits, rate.coarseness))
        tokens = "p->length" if meter.counts_bytes else "1"
        return f"CHARGE({tokens}, {', '.join(parts)}, {clock})"

    def _report(self, added_to_set: str) -> str:
        self._unit.headers.add("events")
        identity = rule_id(self._rule.name)
        arguments = self._constant, self._number(identity, f"{identity:#x}"), self._word("events")
        return f"report(ctx, {', '.join(arguments)}, {added_to_set});"

    def _word(self, role: str, words: int = state.LINE_WORDS) -> str:
        """The first of a region."""
        region = self._unit.region(self._rule, role, words)
        if self._number is literal:
            return f"WORD({self._unit.member_for(region)})"
        return self._number(region.first_word)


def weight_of(rule: model.Rule, statements: tuple[str, ...]) -> int:
    sending = _SENDING_WEIGHT * isinstance(rule.action, model.Forwarding | model.SynProxy)
    return 3 * len(statements) - 2 + sending
