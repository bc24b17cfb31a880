"""What each match of a rule means, at its place on the route."""

from collections.abc import Sequence

from xdpp.compiler.importer import headers, rates, recent
from xdpp.compiler.importer.nat import Nat
from xdpp.compiler.importer.places import AddressTypes, Interfaces
from xdpp.compiler.importer.route import Stage
from xdpp.compiler.importer.sets import IpSets
from xdpp.compiler.importer.states import States
from xdpp.compiler.importer.steps import Write
from xdpp.compiler.importer.strings import string_test
from xdpp.compiler.importer.terms import Difference, both, either, negated, replaced, unseen, varies
from xdpp.model import conditions as c, fields
from xdpp.model.conditions import Condition
from xdpp.model.fields import Field
from xdpp.model.prefix import Family
from xdpp.rulesets.ipsets import IpSet
from xdpp.rulesets.saved import Clause, Ruleset, SavedRule
from xdpp.rulesets.words import Option

_SOURCE_ROUTE = Option("--rt-type", ("0",))
_BARE = (Clause("tcp"), Clause("udp"))
_OPTIONS = {
    "set": "match-set set",
    "string": "string hex-string algo from to icase",
    "limit": "limit limit-burst",
    "hashlimit": rates.HASHLIMIT_OPTIONS,
    "recent": recent.OPTIONS,
    "rt": "rt-type",
}
_MERGED_PORTS = "iptables-nft 1.8.9 takes two negated ports to mean that either one differs"
_PORTLESS_FRAGMENTS = "hashlimit by port may drop any later fragment, and the policy does not"
_MODULES = (*headers.MODULES, "state", "conntrack", "addrtype")


class Matches:
    """The walk tells it of rules that change packets, through `nat`, `states` and `altered`."""

    def __init__(
        self,
        ruleset: Ruleset,
        family: Family,
        ipsets: dict[str, IpSet] | None,
        devices: Sequence[str],
    ) -> None:
        self.nat = Nat()
        self.notes: list[Difference] = []  # that hold whatever becomes of their rules
        self.states = States(ruleset, self.notes)
        self.altered: set[Field] = set()
        self._family = family
        self._sets, self._recent = (
            IpSets(ipsets, ruleset, family),
            recent.RecentLists(ruleset, family),
        )
        self._interfaces = Interfaces(ruleset, devices)
        self._hashlimits = rates.hashlimits_by_name(ruleset)
        self._types: dict[bool, AddressTypes] = {}

    def test(self, rule: SavedRule, clause: Clause, stage: Stage) -> Condition:
        """Raises ValueError for what iptables would refuse too."""
        given = rule.find("-p")
        protocol = headers.protocol_number(given.value) if given and not given.is_negated else 0
        context = headers.Context(rule.span, self._family, protocol or None, stage.is_forwarding)
        if clause in _BARE and not rule.find("--sport", "--dport", "--syn", "--tcp-flags"):
            return negated(c.WORDS["fragment later"])
        if clause.name in _MODULES:
            plain = both(*(self._option(each, context, stage) for each in clause.options))
            if not (other := _negated_with(clause, rule)):
                return plain
            why = Difference(rule.span, _MERGED_PORTS)
            return either(plain, both(self._option(other, context, stage), unseen(why)))
        if "port" in clause.value("--hashlimit-mode") and not stage.is_reassembled:
            self.notes.append(Difference(rule.span, _PORTLESS_FRAGMENTS))
        test = self._module(rule, clause, context)
        if test is None:
            return unseen(Difference(rule.span, f"xdpp cannot test `{clause}`"))
        return self._as_seen(test, context, stage)

    def write(self, clause: Clause) -> Write | None:
        """What a match or a target adds to a dynamic set."""
        if clause.name == "recent":
            return self._recent.write(clause)
        return self._sets.write(clause) if clause.name == "SET" else None

    def _module(
        self, rule: SavedRule, clause: Clause, context: headers.Context
    ) -> Condition | None:
        if not clause.has_only(_OPTIONS.get(clause.name, "")):
            return None
        match clause.name:
            case "set":
                return self._sets.test(clause, rule.span)
            case "string":
                return string_test(clause, context)
            case "rt" if clause.options == (_SOURCE_ROUTE,) and rule.target.name == "DROP":
                # No host sends one any more, so they use up no honest client's limit below.
                return unseen(Difference(rule.span, f"xdpp cannot test `{clause}`"), maybe=c.FALSE)
            case "limit" if _has_address_list(rule):
                cause = "iptables makes a rule of each address in a list, each with its own limit"
                hint = "load the rules, and give what `iptables-save` prints"
                return unseen(Difference(rule.span, cause, hint))
            case "limit":
                return rates.limit_test(clause, context)
            case "hashlimit":
                return rates.hashlimit_test(clause, context, self._hashlimits)
            case "recent":
                return self._recent.test(rule, clause, context)
        return None

    def _option(self, option: Option, context: headers.Context, stage: Stage) -> Condition:
        if option.name in ("-i", "-o"):
            if not option.value:
                raise ValueError("it takes an interface")
            return self._interfaces.test(option, context.span, is_routed=stage.is_forwarding)
        if option.name in ("--state", "--ctstate") and stage.table != "raw":
            # A flow's later packets have its DNAT state before they get to the nat table.
            translated = self.nat.translated if stage.is_routed else c.TRUE
            return self.states.test(option, context, translated)
        if option.name == "--dst-type":
            types = AddressTypes(self._family, is_local=stage.is_local, is_routed=stage.is_routed)
            return self._types.setdefault(stage.is_routed, types).test(option, context.span)
        read = headers.OPTIONS.get(option.name)
        if not read or (test := read(option, context)) is None:
            return unseen(Difference(context.span, f"xdpp cannot test `{option}`"))
        return self._as_seen(test, context, stage)

    def _as_seen(self, condition: Condition, context: headers.Context, stage: Stage) -> Condition:
        def change(test: Condition, _: bool) -> Condition:
            if stage.table == "nat" and varies(test):
                cause = "NAT tests only the first packet of a flow, and XDP tests each"
                return unseen(Difference(context.span, cause))
            if isinstance(test, c.In) and test.field in self.altered:
                cause = f"a rule above changes `{test.field.name}`, and XDP sees it unchanged"
                return unseen(Difference(context.span, cause))
            if isinstance(test, c.In) and test.field is fields.LENGTH and stage.is_reassembled:
                return headers.of_whole_datagram(test, context.span)
            return test

        return replaced(condition, change)


def _has_address_list(rule: SavedRule) -> bool:
    return any("," in each.value for each in map(rule.find, ("-s", "-d")) if each)


def _negated_with(clause: Clause, rule: SavedRule) -> Option | None:
    """The other of `! --sport N ! --dport M`, if the clause is one of them."""
    ports = (rule.find("--sport"), rule.find("--dport"))
    pair = [each for each in ports if each and each.is_negated and ":" not in each.value]
    others = [each for each in pair if each not in clause.options]
    return others[0] if len(pair) == 2 and len(others) == 1 else None
