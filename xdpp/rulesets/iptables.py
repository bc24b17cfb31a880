"""Reads what `iptables-save` prints."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from ipaddress import ip_address, ip_network

from xdpp.runtime.doctor.netfilter import (
    FLAGS,
    Action,
    Hook,
    Probe,
    Rule,
    Test,
    Translation,
    negated,
)

TABLES = {"raw": -300, "mangle": -150, "nat": -100, "filter": 0, "security": 50}  # priorities
_ACTIONS: dict[str, Action] = {
    "ACCEPT": "accept",
    "DROP": "drop",
    "REJECT": "drop",
    "RETURN": "return",
    "DNAT": "redirect",
    "REDIRECT": "redirect",
    "NETMAP": "redirect",
    "MASQUERADE": "masquerade",
    "SNAT": "masquerade",
    "NOTRACK": "notrack",
    "NFQUEUE": "elsewhere",
    "TPROXY": "elsewhere",
    "SYNPROXY": "elsewhere",
}
_WORD = re.compile(r'"(?:\\.|[^"\\])*"|\S+')
# These hold for a lone packet. A match that has no option at all is judged by its name.
_HOLDING = ("--comment", "--limit", "--limit-burst", "--hashlimit-upto")
_BARE_MATCHES = ("socket", "rpfilter")


def read_hooks(text: str, tool: str, version: int) -> Iterator[Hook]:
    for table, body in re.findall(r"^\*(\w+)\n(.*?)^COMMIT", text, re.M | re.S):
        policies = dict(re.findall(r"^:(\S+) (\S+)", body, re.M))
        chains: dict[str, list[Rule]] = {name: [] for name in policies}
        command = tool if table == "filter" else f"{tool} -t {table}"
        for chain, spec in re.findall(r"^(?:\[\S+\] )?-A (?!xdpp\.)(\S+) (.*)", body, re.M):
            if rule := _rule(spec, chains, f"{command} -A {chain} {spec}"):
                chains[chain].append(rule)
        for name, policy in policies.items():
            if policy in _ACTIONS and table in TABLES:
                yield Hook(
                    name=name,
                    point=name.lower(),
                    priority=TABLES[table],
                    versions=(version,),
                    is_nat=table == "nat",
                    policy=Rule((), _ACTIONS[policy], "", f"{command} -P {name} {policy}"),
                    chains=chains,
                    accepting=partial(_accepting, f"{command} -I {name}"),
                )


def _accepting(insert: str, probe: Probe) -> str:
    port = f"--{'s' if probe.is_outgoing else 'd'}port {probe.port}"
    peer = f" -{'d' if probe.is_outgoing else 's'} {probe.peer}" if probe.peer else ""
    return f"{insert}{peer} -p {probe.protocol} {port} -m conntrack --ctstate UNTRACKED -j ACCEPT"


def _rule(spec: str, chains: dict[str, list[Rule]], text: str) -> Rule | None:
    """None if it decides nothing."""
    tests: list[Test] = []
    lists = re.findall(r"(?<!! )--dports? ([0-9:,]+)", spec)
    ports = tuple(int(span.split(":")[0]) for each in lists for span in each.split(","))
    for is_negated, option, values in _options(spec):
        if option in ("-j", "-g"):
            target = values[0]
            if target in chains:
                return Rule(tests, "jump" if option == "-j" else "goto", target, text, ports)
            action = "notrack" if spec.endswith("-j CT --notrack") else _ACTIONS.get(target)
            return Rule(tests, action, "", text, ports, _translation(spec)) if action else None
        test = partial(_holds, option, values)
        tests.append(negated(test) if is_negated else test)
    return None


def _translation(spec: str) -> Translation:
    """Of a range, the first."""
    if found := re.search(r" --to-ports ([0-9]+)", spec):
        return Translation(None, int(found[1]))
    address = r"\[([^]]+)]|([0-9.]+\.[0-9]+|[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*)?"
    if found := re.search(rf" --to(?:-destination|-source)? (?:{address})(?::([0-9]+))?", spec):
        with suppress(ValueError):
            host, port = found[1] or found[2], found[3]
            return Translation(ip_address(host) if host else None, int(port) if port else None)
    return Translation()


def _options(spec: str) -> list[tuple[bool, str, list[str]]]:
    found: list[tuple[bool, str, list[str]]] = []
    previous = ""
    for word in _WORD.findall(spec):
        if word.startswith("-") and previous != "--comment":
            found.append((previous == "!", word, []))
        elif word != "!" and found:
            found[-1][2].append(word)
        previous = word
    return found


def _holds(option: str, values: list[str], probe: Probe) -> bool | None:
    end = "src" if option.lstrip("-").startswith("s") else "dst"
    match option, *values:
        case "-m", name:
            return None if name in _BARE_MATCHES else True
        case "-p", protocol:
            return protocol in (probe.protocol, "6" if probe.protocol == "tcp" else "17")
        case ["-f"]:
            return False
        case "-i" | "-o", name:
            device = probe.device_at("in" if option == "-i" else "out")
            return device.startswith(name[:-1]) if name.endswith("+") else device == name
        case "-s" | "-d", network if ":" in network or network.count(".") == 3:
            address = probe.address_at(end)
            return None if address is None else address in ip_network(network, strict=False)
        case "--sport" | "--sports" | "--dport" | "--dports", ports:
            return _has_port(ports, probe.port_at(end))
        case "--ports", ports:
            return any(_has_port(ports, probe.port_at(each)) for each in ("src", "dst"))
        case "--tcp-flags", mask, wanted:
            return probe.flags & _flags(mask) == _flags(wanted)
        case "--state" | "--ctstate", states:
            return probe.state in states.lower().split(",")
        case "--dst-type" | "--src-type", kinds:
            return ("LOCAL" if probe.is_local_at(end) else "UNICAST") in kinds.split(",")
        case "--hashlimit-above" | "--connlimit-above", _:
            return False
    return True if option in _HOLDING or option.startswith("--hashlimit-") else None


def _has_port(ports: str, port: int) -> bool:
    spans = (each.split(":") for each in ports.split(","))
    return any(int(span[0]) <= port <= int(span[-1]) for span in spans)


def _flags(names: str) -> int:
    return sum(FLAGS.get(name, 0) for name in names.lower().split(","))
