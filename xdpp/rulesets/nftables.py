"""Reads what `nft --json list ruleset` prints."""

import json
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import reduce
from ipaddress import ip_address
from operator import or_
from typing import Any

from xdpp.rulesets import model
from xdpp.rulesets.iptables import TABLES

_VERSIONS = {"ip": (4,), "ip6": (6,), "inet": (4, 6)}
_ACTIONS: dict[str, model.Action] = {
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
_KEYS: dict[str, model.Key] = {
    "ct state": "state",
    "ct status": "status",
    "meta l4proto": "protocol",
    "meta nfproto": "version",
    "meta iif": "in",
    "meta iifname": "in",
    "meta oif": "out",
    "meta oifname": "out",
}
_IP_FIELDS: dict[str, model.Key] = {
    "saddr": "src",
    "daddr": "dst",
    "protocol": "protocol",
    "nexthdr": "protocol",
}
_PORT_FIELDS: dict[str, model.Key] = {"sport": "sport", "dport": "dport", "flags": "tcp_flags"}

_Sets = dict[str, list[Any]]


def read_hooks(text: str, read_already: Collection[tuple[int, str]]) -> Iterator[model.Hook]:
    """Leaves out the chains that iptables-nft has printed, given as IP version and name."""
    tables: dict[tuple[str, str], list[tuple[str, Any]]] = defaultdict(list)
    for item in json.loads(text)["nftables"]:
        for kind, each in item.items():
            if each.get("family") in _VERSIONS and "table" in each:
                tables[each["family"], each["table"]].append((kind, each))
    for (family, table), items in tables.items():
        sets = {f"@{e['name']}": e.get("elem", []) for kind, e in items if kind in ("set", "map")}
        chains: dict[str, list[model.Rule]] = defaultdict(list)
        for rule in (each for kind, each in items if kind == "rule"):
            place = f"nftables rule {rule['handle']} of {family} {table} {rule['chain']}"
            chains[rule["chain"]] += _rules(rule["expr"], sets, place)
        for chain in (each for kind, each in items if kind == "chain" and "hook" in each):
            name, versions = chain["name"], _VERSIONS[family]
            if family != "inet" and table in TABLES and (versions[0], name) in read_already:
                continue
            where = shlex.join([family, table, name])
            yield model.Hook(
                name=name,
                point=chain["hook"],
                priority=chain["prio"],
                versions=versions,
                is_nat=chain["type"] == "nat",
                policy=model.Rule(
                    (), _ACTIONS[chain["policy"]], "", f"the nftables policy of {where}"
                ),
                chains=chains,
                insert=f"nft insert rule {where}",
            )


def _rules(statements: list[dict[str, Any]], sets: _Sets, text: str) -> Iterator[model.Rule]:
    """A verdict map gives a rule for each of its entries."""
    matches: tuple[model.Match, ...] = ()
    for statement in statements:
        ((kind, body),) = statement.items()
        if kind == "match":
            matches += _matches(body["left"], body["op"], body["right"], sets)
        elif kind == "limit":
            is_over = isinstance(body, dict) and bool(body.get("inv"))
            matches += (model.Match("limit", (json.dumps(body),), is_over),)
        elif kind == "vmap":
            for keyed, verdict in _entries(body, sets):
                for rule in _rules([verdict], sets, text):
                    yield rule._replace(matches=matches + keyed + rule.matches)
        elif kind in _ACTIONS:
            target = body["target"] if kind in ("jump", "goto") else ""
            yield from _deciding(model.Rule(matches, _ACTIONS[kind], target, text), body, sets)
        elif kind not in _BYSTANDERS:
            matches += (model.Match("unknown", (kind,)),)


def _entries(lookup: dict[str, Any], sets: _Sets) -> Iterator[tuple[tuple[model.Match, ...], Any]]:
    data = lookup["data"]
    for key, value in sets.get(data, []) if isinstance(data, str) else data["set"]:
        yield _matches(lookup["key"], "==", key, sets), value


def _deciding(rule: model.Rule, body: Any, sets: _Sets) -> Iterator[model.Rule]:
    """NAT by a map gives a rule for each of its entries, since it takes only their keys."""
    match body:
        case {"addr": {"map": lookup}}:
            for keyed, to in _entries(lookup, sets):
                address, *port = to["concat"] if isinstance(to, dict) and "concat" in to else [to]
                nat = {"addr": address, "port": next(iter(port), body.get("port"))}
                yield from _deciding(rule._replace(matches=rule.matches + keyed), nat, sets)
        case {**parts}:
            address, port = None, parts.get("port")
            with suppress(ValueError):
                address = ip_address(str(parts.get("addr")))
            # In an `inet` table, NAT to an address takes only that address's family.
            family = (model.Match("version", (f"ipv{address.version}",)),) if address else ()
            to = model.Translation(address, port if isinstance(port, int) else None)
            yield rule._replace(matches=rule.matches + family, to=to)
        case _:
            yield rule


def _matches(left: Any, operator: str, right: Any, sets: _Sets) -> tuple[model.Match, ...]:
    """A header's field first implies that header."""
    left, mask = left.get("&", (left, -1)) if isinstance(left, dict) else (left, -1)
    implied, key = _subject(left)
    with suppress(LookupError, TypeError, ValueError):
        if key == "tcp_flags" and operator in ("in", "!"):
            bits = _number(mask) & _number(right)
            return *implied, model.Match(key, ((0, 0),), operator == "in", bits)
        if key and operator in ("==", "in", "!=", "!") and (mask == -1 or key == "tcp_flags"):
            values = tuple(_values(key, right, sets))
            return *implied, model.Match(key, values, operator in ("!=", "!"), _number(mask))
    return *implied, model.Match("unknown", (json.dumps(left), operator))


def _subject(left: Any) -> tuple[tuple[model.Match, ...], model.Key | None]:
    match left:
        case {"ct": {"key": name}} | {"meta": {"key": name}}:
            return (), _KEYS.get(f"{next(iter(left))} {name}")
        case {"fib": {"result": "type", "flags": ["daddr"]}}:
            return (), "dst_type"
        case {"payload": {"protocol": "ip" | "ip6" as name, "field": field}}:
            return (model.Match("version", (f"ipv{_VERSIONS[name][0]}",)),), _IP_FIELDS.get(field)
        case {"payload": {"protocol": "th", "field": field}}:
            return (), _PORT_FIELDS.get(field)
        case {"payload": {"protocol": "tcp" | "udp" as name, "field": field}}:
            return (model.Match("protocol", (name,)),), _PORT_FIELDS.get(field)
        case {"payload": {"protocol": "icmp" | "icmpv6" | "igmp" | "sctp" | "esp" | "ah" as name}}:
            return (model.Match("protocol", (name,)),), None
    return (), None


def _values(key: model.Key, right: Any, sets: _Sets) -> Iterator[model.Value]:
    match right:
        case {"|": _} | [*_] if key == "tcp_flags":
            yield _number(right), _number(right)
        case {"set": [*items]} | {"|": [*items]} | [*items]:
            yield from (value for each in items for value in _values(key, each, sets))
        case {"set": item} | {"elem": {"val": item}}:
            yield from _values(key, item, sets)
        case str() if right in sets:
            yield from _values(key, {"set": sets[right]}, sets)
        case {"prefix": {"addr": address, "len": length}}:
            yield model.network_range(f"{address}/{length}")
        case _ if key in ("src", "dst", *_PORT_FIELDS.values()):
            ends = right["range"] if isinstance(right, dict) else (right, right)
            first, last = (
                int(ip_address(e)) if key in ("src", "dst") else _number(e) for e in ends
            )
            yield first, last
        case dict():
            raise TypeError(right)
        case _:
            yield model.protocol_name(right) if key == "protocol" else str(right)


def _number(value: Any) -> int:
    """TCP flags come as names, in a list or joined by `|`."""
    match value:
        case {"|": [*items]} | [*items]:
            return reduce(or_, map(_number, items))
    return model.FLAGS[value] if isinstance(value, str) else int(value)
