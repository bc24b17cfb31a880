"""Reads what `nft --json list ruleset` prints."""

import json
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial, reduce
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from operator import or_
from typing import Any

from xdpp.rulesets.iptables import TABLES
from xdpp.runtime.doctor.netfilter import FLAGS, Action, Hook, Probe, Rule, Test, Translation

_VERSIONS = {"ip": (4,), "ip6": (6,), "inet": (4, 6)}
_ACTIONS: dict[str, Action] = {
    "accept": "accept",
    "drop": "drop",
    "reject": "drop",
    "return": "return",
    "jump": "jump",
    "goto": "goto",
    "dnat": "redirect",
    "redirect": "redirect",
    "masquerade": "masquerade",
    "snat": "masquerade",
    "notrack": "notrack",
    "queue": "elsewhere",
    "tproxy": "elsewhere",
    "synproxy": "elsewhere",
}
_BYSTANDERS = ("counter", "log", "mangle", "set")
_ABSENT = object()  # a field of another protocol, for which no comparison holds

_Sets = dict[str, list[Any]]


def read_hooks(text: str, read_already: Collection[tuple[int, str]]) -> Iterator[Hook]:
    """Leaves out the chains that iptables-nft has printed, given as IP version and name."""
    tables: dict[tuple[str, str], list[tuple[str, Any]]] = defaultdict(list)
    for item in json.loads(text)["nftables"]:
        for kind, each in item.items():
            if each.get("family") in _VERSIONS and "table" in each:
                tables[each["family"], each["table"]].append((kind, each))
    for (family, table), items in tables.items():
        sets = {f"@{e['name']}": e.get("elem", []) for kind, e in items if kind in ("set", "map")}
        chains: dict[str, list[Rule]] = defaultdict(list)
        for rule in (each for kind, each in items if kind == "rule"):
            place = f"nftables rule {rule['handle']} of {family} {table} {rule['chain']}"
            chains[rule["chain"]] += _rules(rule["expr"], sets, place)
        for chain in (each for kind, each in items if kind == "chain" and "hook" in each):
            name, versions = chain["name"], _VERSIONS[family]
            if family != "inet" and table in TABLES and (versions[0], name) in read_already:
                continue
            where = shlex.join([family, table, name])
            yield Hook(
                name=name,
                point=chain["hook"],
                priority=chain["prio"],
                versions=versions,
                is_nat=chain["type"] == "nat",
                policy=Rule((), _ACTIONS[chain["policy"]], "", f"the nftables policy of {where}"),
                chains=chains,
                accepting=partial(_accepting, where),
            )


def _accepting(where: str, probe: Probe) -> str:
    port = f"{'s' if probe.is_outgoing else 'd'}port {probe.port}"
    stem, end = "ip" if probe.address.version == 4 else "ip6", "d" if probe.is_outgoing else "s"
    peer = f" {stem} {end}addr {probe.peer}" if probe.peer else ""
    return f"nft insert rule {where}{peer} {probe.protocol} {port} ct state untracked accept"


def _rules(statements: list[dict[str, Any]], sets: _Sets, text: str) -> Iterator[Rule]:
    """A verdict map gives a rule for each of its entries."""
    tests: list[Test] = []
    ports: tuple[int, ...] = ()
    for statement in statements:
        ((kind, body),) = statement.items()
        if kind == "match":
            tests.append(partial(_holds, body, sets))
            match body:
                case {"op": "==", "left": {"payload": {"field": "dport"}}, "right": right}:
                    ports += tuple(_firsts(right, sets))
        elif kind == "limit":
            tests += [lambda _: False] if isinstance(body, dict) and body.get("inv") else []
        elif kind == "vmap":
            data = body["data"]
            for key, verdict in sets.get(data, []) if isinstance(data, str) else data["set"]:
                match = {"match": {"op": "==", "left": body["key"], "right": key}}
                for rule in _rules([match, verdict], sets, text):
                    yield replace(rule, tests=[*tests, *rule.tests], ports=ports + rule.ports)
        elif kind in _ACTIONS:
            target = body["target"] if kind in ("jump", "goto") else ""
            yield from _deciding(Rule(list(tests), _ACTIONS[kind], target, text, ports), body, sets)
        elif kind not in _BYSTANDERS:
            tests.append(lambda _: None)


def _deciding(rule: Rule, body: Any, sets: _Sets) -> Iterator[Rule]:
    """NAT by a map gives a rule for each of its entries, since it takes only their keys."""
    match body:
        case {"addr": {"map": {"key": key, "data": data}}}:
            for value, to in sets.get(data, []) if isinstance(data, str) else data["set"]:
                match = {"match": {"op": "==", "left": key, "right": value}}
                address, *port = to["concat"] if isinstance(to, dict) and "concat" in to else [to]
                nat = {"dnat": {"addr": address, "port": next(iter(port), body.get("port"))}}
                for each in _rules([match, nat], sets, rule.text):
                    tests, ports = [*rule.tests, *each.tests], rule.ports + each.ports
                    yield replace(rule, tests=tests, ports=ports, to=each.to)
        case {**parts}:
            address, port = None, parts.get("port")
            with suppress(ValueError):
                address = ip_address(str(parts.get("addr")))
            # In an `inet` table, NAT to an address takes only that address's family.
            family = [partial(_is_of, address.version)] if address else []
            to = Translation(address, port if isinstance(port, int) else None)
            yield replace(rule, tests=[*rule.tests, *family], to=to)
        case _:
            yield rule


def _is_of(version: int, probe: Probe) -> bool:
    return probe.address.version == version


def _firsts(right: Any, sets: _Sets) -> Iterator[int]:
    match right:
        case int():
            yield right
        case {"set": [*items]}:
            yield from (first for each in items for first in _firsts(each, sets))
        case {"range": [item, _]} | {"elem": {"val": item}} | {"set": item}:
            yield from _firsts(item, sets)
        case str() if right in sets:
            yield from _firsts({"set": sets[right]}, sets)


def _holds(match: dict[str, Any], sets: _Sets, probe: Probe) -> bool | None:
    value, operator, right = _read(match["left"], probe), str(match["op"]), match["right"]
    if value is None or value is _ABSENT:
        return None if value is None else False
    if isinstance(value, int) and operator in ("in", "!"):
        return bool(value & _number(right)) == (operator == "in")
    if operator not in ("==", "in", "!=", "!"):
        return None
    is_among = _is_among(value, right, sets)
    return is_among if operator in ("==", "in") else not is_among


def _read(left: Any, probe: Probe) -> Any:
    """None if it cannot be known."""
    match left:
        case {"&": [inner, mask]}:
            value = _read(inner, probe)
            return value & _number(mask) if isinstance(value, int) else None
        case {"ct": {"key": "state"}}:
            return probe.state
        case {"meta": {"key": "l4proto"}}:
            return probe.protocol
        case {"ct": {"key": "status"}}:
            return "untranslated"  # no probe is followed past NAT
        case {"meta": {"key": "nfproto"}}:
            return f"ipv{probe.address.version}"
        case {"meta": {"key": "iif" | "iifname" | "oif" | "oifname" as key}}:
            return probe.device_at("in" if key[0] == "i" else "out")
        case {"fib": {"result": "type", "flags": ["daddr"]}}:
            return "local" if probe.is_local_at("dst") else "unicast"
        case {"payload": {"protocol": "tcp" | "udp" | "th" as protocol, "field": field}}:
            if protocol not in ("th", probe.protocol):
                return _ABSENT
            ports = {"sport": probe.port_at("src"), "dport": probe.port_at("dst")}
            return probe.flags if field == "flags" else ports.get(field)
        case {"payload": {"protocol": "ip" | "ip6" as protocol, "field": field}}:
            if _VERSIONS[protocol] != (probe.address.version,):
                return _ABSENT
            ends = {"saddr": probe.address_at("src"), "daddr": probe.address_at("dst")}
            return probe.protocol if field in ("protocol", "nexthdr") else ends.get(field)
        case {"payload": {"protocol": "icmp" | "icmpv6" | "igmp" | "sctp" | "esp" | "ah"}}:
            return _ABSENT
    return None


def _is_among(value: Any, right: Any, sets: _Sets) -> bool:
    is_address = isinstance(value, IPv4Address | IPv6Address)
    match right:
        case {"|": _} | [*_] if isinstance(value, int):
            return value == _number(right)
        case {"set": [*items]} | {"|": [*items]} | [*items]:
            return any(_is_among(value, each, sets) for each in items)
        case {"set": item} | {"elem": {"val": item}}:
            return _is_among(value, item, sets)
        case str() if right in sets:
            return _is_among(value, {"set": sets[right]}, sets)
        case {"range": [first, last]}:
            read = ip_address if is_address else type(value)
            return bool(read(first) <= value <= read(last))
        case {"prefix": {"addr": address, "len": length}}:
            return value in ip_network((address, length))
    if isinstance(value, int):
        return value == _number(right)
    if is_address:
        return bool(value == ip_address(right))
    return fnmatchcase(value, "tcp" if right == 6 else "udp" if right == 17 else str(right))


def _number(value: Any) -> int:
    """TCP flags come as names, in a list or joined by `|`."""
    match value:
        case {"|": [*items]} | [*items]:
            return reduce(or_, map(_number, items))
    return FLAGS[value] if isinstance(value, str) else int(value)
