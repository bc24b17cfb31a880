"""The status; and what `top` and `metrics` show beyond it: meter tables and bans.

None of it comes from events, since each of those goes to one reader, and that is `xdpp log`.
"""

import heapq
from dataclasses import dataclass
from functools import lru_cache

from xdpp.artifact.manifest import Manifest
from xdpp.common.errors import XdppError, kernel_errors
from xdpp.model.policy import Rule
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.meters import MeterTable
from xdpp.runtime.datapaths.results import NoPolicy, Status
from xdpp.runtime.datapaths.sets import DynamicSet
from xdpp.runtime.lifecycle import live
from xdpp.runtime.linux.interfaces import find_interface
from xdpp.runtime.state import builds
from xdpp.runtime.state.history import History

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


def read(name: str) -> Status | None:
    with kernel_errors(f"read the status of {name}"):
        return live.read_status(find_interface(name))


def read_history(name: str) -> History:
    return live.read_history(find_interface(name))


def read_details(name: str) -> Details:
    """A failure is part of the result, since the counters are worth showing without it."""
    try:
        with (
            kernel_errors(f"read the tables of {name}"),
            live.running(find_interface(name)) as found,
        ):
            bans = tuple(_bans(found.dynamic_set(each)) for each in _banning(found.manifest))
            rules, problem = _keyed_rules(found.manifest, found.build)
            tables = tuple(found.meter_tables(rules)) if rules else ()
            has_kernel_cookies = found.manifest.has_cookies and not found.cookies()
            return Details(tables, bans, problem, has_kernel_cookies)
    except NoPolicy:
        return Details()
    except XdppError as failure:
        return Details(problem=failure.message)


def _keyed_rules(manifest: Manifest, build_id: str) -> tuple[dict[str, Rule], str | None]:
    """Those with a table, or why they are not known. Most policies spare us numpy and the build."""
    if not any(" per " in rule.text for rule in manifest.rules):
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
    return sorted({r.adds.set for r in manifest.rules if r.adds and r.verdict == "drop"})


def _bans(members: DynamicSet) -> Bans:
    own = [(each.remaining or 0, each.prefix) for each in members.entries() if not each.by_operator]
    newest = (Ban(str(each), left / SECOND) for left, each in heapq.nlargest(_MOST_BANS, own))
    return Bans(members.name, len(own), tuple(newest))
