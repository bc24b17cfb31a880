"""What `top` and `metrics` show beyond the status: meter tables and bans.

None of it comes from events, since each of those goes to one reader, and that is `xdpp log`.
"""

from __future__ import annotations

import heapq
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from xdpp import api
from xdpp.artifact.build import Manifest
from xdpp.common.errors import XdppError, kernel_errors
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.sets import DynamicSet
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.datapaths.xdp.pins import Live
from xdpp.runtime.datapaths.xdp.sets import LiveSet
from xdpp.runtime.lifecycle.live import running
from xdpp.runtime.state import builds

if TYPE_CHECKING:
    from xdpp.model.policy import Rule
    from xdpp.runtime.datapaths.iptables.firewall import Firewall
    from xdpp.runtime.datapaths.iptables.records import Generation
    from xdpp.runtime.datapaths.meters import MeterTable

_MOST_BANS = 100


@dataclass(frozen=True)
class Ban:
    prefix: str
    expires_in: float


@dataclass(frozen=True)
class Bans:
    """The entries that the policy has put in a set that a `ban` rule writes."""

    set: str
    count: int
    newest: tuple[Ban, ...]


@dataclass(frozen=True)
class Details:
    meters: tuple[MeterTable, ...] = ()
    bans: tuple[Bans, ...] = ()
    problem: str | None = None  # why the meters could not be read
    has_kernel_cookies: bool = False  # `syncookie` rules in iptables mode, which have no status


def read_details(name: str) -> Details:
    """A failure is part of the result, since the counters are worth showing without it."""
    try:
        (interface,) = api.find_interfaces(name)
        with kernel_errors(f"read the tables of {name}"), running(interface) as found:
            if found is None:
                return Details()
            return _in_xdp(found.instance) if isinstance(found, Live) else _in_iptables(*found)
    except XdppError as failure:
        return Details(problem=failure.message)


def _in_xdp(instance: Instance) -> Details:
    bans = tuple(_bans(LiveSet(instance, each)) for each in _banning(instance.manifest))
    rules, problem = _keyed_rules(instance.manifest, instance.record["build"])
    if not rules:
        return Details((), bans, problem)
    from xdpp.runtime.datapaths.xdp.meter_tables import read_tables

    return Details(tuple(read_tables(instance, rules)), bans)


def _in_iptables(firewall: Firewall, generation: Generation) -> Details:
    from xdpp.runtime.datapaths.iptables.firewall import sets_of

    manifest = generation.manifest
    bans = tuple(_bans(sets_of(generation)[each].as_set()) for each in _banning(manifest))
    has_cookies = any("cookies_always" in rule for rule in manifest["rules"])
    rules, problem = _keyed_rules(manifest, generation.build)
    if not rules:
        return Details((), bans, problem, has_cookies)
    from xdpp.runtime.datapaths.iptables.meter_tables import read_tables

    return Details(tuple(read_tables(firewall, generation, rules)), bans, None, has_cookies)


def _keyed_rules(manifest: Manifest, build_id: str) -> tuple[dict[str, Rule], str | None]:
    """Those with a table, or why they are not known. Most policies spare us numpy and the build."""
    if not any(" per " in rule["text"] for rule in manifest["rules"]):
        return {}, None
    try:
        return _stored_keyed_rules(build_id), None
    except XdppError as failure:
        return {}, failure.message


@lru_cache(maxsize=16)
def _stored_keyed_rules(build_id: str) -> dict[str, Rule]:
    rules = builds.read(build_id).policy.rules
    return {rule.name: rule for rule in rules if rule.meter and rule.meter.keys}


def _banning(manifest: Manifest) -> list[str]:
    rules = (rule for rule in manifest["rules"] if "adds" in rule and rule["verdict"] == "drop")
    return sorted({rule["adds"]["set"] for rule in rules})


def _bans(members: DynamicSet) -> Bans:
    own = [(each.remaining or 0, each.prefix) for each in members.entries() if not each.by_operator]
    newest = (Ban(str(each), left / SECOND) for left, each in heapq.nlargest(_MOST_BANS, own))
    return Bans(members.name, len(own), tuple(newest))
