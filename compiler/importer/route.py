"""The built-in chains that a packet crosses on its way through the chosen one."""

from collections.abc import Iterator
from typing import NamedTuple

from xdpp.common.errors import XdppError
from xdpp.common.wording import did_you_mean, first_names
from xdpp.model.prefix import Family
from xdpp.rulesets.saved import Chain, Clause, Ruleset

_CONNTRACK = {"conntrack", "state", "connlimit", "connmark", "connbytes", "helper", "socket"}
_CONNTRACK |= {"DNAT", "SNAT", "MASQUERADE", "REDIRECT", "NETMAP", "CONNMARK", "SYNPROXY", "TPROXY"}


class Stage(NamedTuple):
    table: str
    chain: str
    chains: dict[str, Chain]  # of its table
    is_local: bool  # the route ends at this host
    is_reassembled: bool

    @property
    def is_routed(self) -> bool:
        return self.chain != "PREROUTING"

    @property
    def is_forwarding(self) -> bool:
        return self.is_routed and not self.is_local


def find_route(ruleset: Ruleset, family: Family, chain: str) -> list[Stage]:
    """Less the chains that do nothing."""
    filters = ruleset.tables.get("filter", {})
    hook = _hook_of(chain, filters, ruleset.span.path)
    clauses = (each for rule in ruleset.rules() for each in (*rule.matches, rule.target))
    has_conntrack = any(map(_turns_conntrack_on, clauses))
    places = [(table, "PREROUTING") for table in ("raw", "mangle", "nat")]
    places += [("mangle", hook), ("filter", chain)] + [("security", hook)] * (chain == hook)
    stages = []
    for table, name in places:
        chains = ruleset.tables.get(table, {})
        # IPv4 is always reassembled before INPUT, and IPv6 only by conntrack.
        is_delivered = hook == "INPUT" and name != "PREROUTING"
        is_whole = has_conntrack or (is_delivered and family is Family.IPV4)
        if name in chains and (chains[name].rules or chains[name].policy == "DROP"):
            stages.append(Stage(table, name, chains, hook == "INPUT", is_whole))
    return stages


def _turns_conntrack_on(clause: Clause) -> bool:
    return clause.name in _CONNTRACK or (clause.name == "CT" and not clause.find("--notrack"))


def _hook_of(chain: str, filters: dict[str, Chain], path: str) -> str:
    if chain in ("INPUT", "FORWARD"):
        return chain
    if chain == "OUTPUT":
        raise XdppError("XDP sees only what arrives", "import INPUT or FORWARD")
    if chain not in filters:
        known = [name for name in dict.fromkeys(["INPUT", "FORWARD", *filters]) if name != "OUTPUT"]
        hint = did_you_mean(chain, known, f"it has: {first_names(known, 12)}")
        raise XdppError(f"the filter table of `{path}` has no chain `{chain}`", hint)
    only_forwarded = set(_called("FORWARD", filters)) - set(_called("INPUT", filters))
    return "FORWARD" if chain in only_forwarded else "INPUT"


def _called(start: str, chains: dict[str, Chain]) -> Iterator[str]:
    left, pending = dict(chains), [start]
    while pending:
        if chain := left.pop(name := pending.pop(), None):
            yield name
            pending += (rule.target.name for rule in chain.rules)
