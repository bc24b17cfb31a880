"""Reads the hashlimit tables and the ipsets that hold keyed meters."""

import heapq
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice

from xdpp.artifact import netfilter_names as names
from xdpp.artifact.meter_layout import byte_rate
from xdpp.model.policy import Meter, RateMeter, Rule, ScanMeter
from xdpp.model.prefix import Family, parse_address
from xdpp.runtime.datapaths.iptables.firewall import Firewall
from xdpp.runtime.datapaths.iptables.records import Generation
from xdpp.runtime.datapaths.meters import MOST_LISTED, KeyUse, MeterTable, key_text, limit_share
from xdpp.runtime.linux.xtables import families, ipset

_MOST_READ = 2**18  # keys of one table; the kernel locks it against new ones while it prints
_COARSE_CLOCK = 6
_STORE = re.compile(r"--hashlimit-name (\S+)|--match-set (\S+) src ! --update-counters")

_Use = tuple[float, str]  # the share used, and the key as `SRC:PORT->DST:PORT`


def read_tables(
    firewall: Firewall, generation: Generation, rules: Mapping[str, Rule]
) -> Iterator[MeterTable]:
    for family, table in zip(families(), firewall.tables_of(generation), strict=True):
        stores = _stores(table.text, generation.tag)
        for rule in rules.values():
            if (meter := rule.meter) and (store := stores.get(names.label(rule.name))):
                if isinstance(meter, RateMeter):
                    uses = _buckets(meter, family, store)
                else:
                    uses = _scanners(meter, store)
                yield _table(rule.name, meter, family, list(uses))


def _stores(table: str, tag: str) -> dict[str, str]:
    """By label. A meter sits in the chain that counts for its rule, or in one under that."""
    chains: dict[str, list[str]] = defaultdict(list)
    for chain, line in re.findall(rf"-A (xdpp\.{tag}\.\S+) (.*)", table):
        chains[chain].append(line)

    def store_under(chain: str) -> str | None:
        for line in chains.get(chain, ()):
            if found := _STORE.search(line):
                return found[1] or found[2]
            if store := store_under(line.rpartition(" ")[2]):
                return store
        return None

    tried = re.findall(rf'--comment "try ([^"]+)" -j (xdpp\.{tag}\.\S+)', table)
    return {label: store for label, chain in tried if (store := store_under(chain))}


def _buckets(meter: RateMeter, family: Family, name: str) -> Iterator[_Use]:
    ticks = round(1 / time.clock_getres(_COARSE_CLOCK))
    a_second = ticks << ((2**32 - 1) // ticks).bit_length() - 1  # in the credits of byte mode
    folder = "ipt_hashlimit" if family is Family.IPV4 else "ip6t_hashlimit"
    with open(f"/proc/thread-self/net/{folder}/{name}") as table:
        for _, key, credit, cap, _ in map(str.split, islice(table, _MOST_READ)):
            if meter.counts_bytes:  # `cap` is then a reserve of whole seconds
                left = (int(credit) / a_second + int(cap)) / max(meter.burst / byte_rate(meter), 1)
            else:
                left = int(credit) / int(cap)
            yield 1 - left, key


def _scanners(meter: ScanMeter, name: str) -> Iterator[_Use]:
    for source, ports in re.findall(r"^add \S+ (\S+) .*packets (\d+)", ipset("save", name), re.M):
        yield int(ports) / meter.threshold, f"{source}:0->{source}:0"


def _table(rule: str, meter: Meter, family: Family, uses: list[_Use]) -> MeterTable:
    limit = limit_share(meter)
    busiest = tuple(
        KeyUse(_key(meter, family, key), min(used, 1), used > limit)
        for used, key in heapq.nlargest(MOST_LISTED, uses)
        if used > 0
    )
    at_limit = sum(used > limit for used, _ in uses)
    return MeterTable(rule, family.keyword, len(uses), meter.track, at_limit, busiest)


def _key(meter: Meter, family: Family, text: str) -> str:
    (src, sport), (dst, dport) = (end.rsplit(":", 1) for end in text.split("->"))
    addresses = {"src": parse_address(src)[1], "dst": parse_address(dst)[1]}
    return key_text(meter, family, addresses | {"sport": int(sport), "dport": int(dport)})
