"""Reads what `iptables-save` prints on this host, as far as `doctor` needs."""

import glob
import re
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address

from xdpp.rulesets import model
from xdpp.rulesets.words import split_options, with_whole_comments

TABLES = {"raw": -300, "mangle": -150, "nat": -100, "filter": 0, "security": 50}  # priorities
_ACTIONS: dict[str, model.Action] = {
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
_BARE_MATCHES = ("socket", "rpfilter")  # they need no option
_PORTS: dict[str, model.Key] = {"--sport": "sport", "--dport": "dport", "--port": "port"}


def read_hooks(text: str, tool: str, version: int) -> Iterator[model.Hook]:
    for table, body in re.findall(
        r"^\*(\w+)\n(.*?)^COMMIT", with_whole_comments(text), re.M | re.S
    ):
        policies = dict(re.findall(r"^:(\S+) (\S+)", body, re.M))
        chains: dict[str, list[model.Rule]] = {name: [] for name in policies}
        command = tool if table == "filter" else f"{tool} -t {table}"
        for chain, spec in re.findall(r"^(?:\[\S+\] )?-A (?!xdpp\.)(\S+) (.*)", body, re.M):
            if rule := _rule(spec, chains, f"{command} -A {chain} {spec}"):
                chains[chain].append(rule)
        for name, policy in policies.items():
            if policy in _ACTIONS and table in TABLES:
                yield model.Hook(
                    name=name,
                    point=name.lower(),
                    priority=TABLES[table],
                    versions=(version,),
                    is_nat=table == "nat",
                    policy=model.Rule((), _ACTIONS[policy], "", f"{command} -P {name} {policy}"),
                    chains=chains,
                    insert=f"{command} -I {name}",
                )


def _rule(spec: str, chains: dict[str, list[model.Rule]], text: str) -> model.Rule | None:
    """None if it decides nothing."""
    matches: tuple[model.Match, ...] = ()
    for option, values, is_negated in split_options(spec)[0]:
        if option in ("-j", "-g"):
            target = values[0]
            if target in chains:
                return model.Rule(matches, "jump" if option == "-j" else "goto", target, text)
            action = "notrack" if spec.endswith("-j CT --notrack") else _ACTIONS.get(target)
            return model.Rule(matches, action, "", text, _translation(spec)) if action else None
        if option != "--comment" and (option != "-m" or values[0] in _BARE_MATCHES):
            found = model.Match("unknown", (option, *values))
            with suppress(ValueError):
                found = _match(option, values) or found
            matches += (found._replace(is_negated=found.is_negated != is_negated),)
    return None


def _translation(spec: str) -> model.Translation:
    """Of a range, the first."""
    if found := re.search(r" --to-ports ([0-9]+)", spec):
        return model.Translation(None, int(found[1]))
    address = r"\[([^]]+)]|([0-9.]+\.[0-9]+|[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*)?"
    if found := re.search(rf" --to(?:-destination|-source)? (?:{address})(?::([0-9]+))?", spec):
        with suppress(ValueError):
            host, port = found[1] or found[2], int(found[3]) if found[3] else None
            return model.Translation(ip_address(host) if host else None, port)
    return model.Translation()


def _match(option: str, values: tuple[str, ...]) -> model.Match | None:
    match option, *values:
        case "-p", protocol:
            return model.Match("protocol", (model.protocol_name(protocol),))
        case ["-f"]:
            return model.Match("fragment", ("later",))
        case "-i" | "-o", name:
            pattern = re.sub(r"\+$", "*", glob.escape(name))
            return model.Match("in" if option == "-i" else "out", (pattern,))
        case "-s" | "-d", network:
            return model.Match("src" if option == "-s" else "dst", (model.network_range(network),))
        case _, ports if key := _PORTS.get(option.removesuffix("s")):
            spans = (each.split(":") for each in ports.split(","))
            return model.Match(key, tuple((int(span[0]), int(span[-1])) for span in spans))
        case "--tcp-flags", mask, wanted:
            return model.Match("tcp_flags", ((_flags(wanted), _flags(wanted)),), mask=_flags(mask))
        case "--state" | "--ctstate", states:
            return model.Match("state", tuple(states.lower().split(",")))
        case "--dst-type" | "--src-type", kinds:
            key = "src_type" if option == "--src-type" else "dst_type"
            return model.Match(key, tuple(kinds.lower().split(",")))
    if option.startswith(("--limit", "--hashlimit-", "--connlimit-above")):
        return model.Match("limit", (option, *values), is_negated=option.endswith("-above"))
    return None


def _flags(names: str) -> int:
    return sum(model.FLAGS.get(name, 0) for name in names.lower().split(","))
