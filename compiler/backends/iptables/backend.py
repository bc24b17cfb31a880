"""The iptables back end: joins the pieces into three files."""

from collections.abc import Iterator

from xdpp.artifact import netfilter_names as names
from xdpp.artifact.fidelity import APPROXIMATE, EXACT, UNABLE, Fidelity
from xdpp.artifact.iptables import IptablesSection
from xdpp.compiler.backends.iptables import fidelity
from xdpp.compiler.backends.iptables.rules import RuleWriter, remark
from xdpp.compiler.backends.iptables.sets import Sets
from xdpp.compiler.backends.iptables.sockets import Sockets
from xdpp.compiler.backends.protocol import Output
from xdpp.model.conditions import Condition, Established, walk
from xdpp.model.policy import Remember
from xdpp.model.prefix import FAMILIES, Family
from xdpp.model.program import Program

_TOOLS = {Family.IPV4: "iptables", Family.IPV6: "ip6tables"}
_HOOKS = {
    names.FILTER: "PREROUTING ! -i lo",
    names.OUTGOING: "OUTPUT ! -o lo",
    names.NOTRACK_IN: "PREROUTING ! -i lo",
    names.NOTRACK_OUT: "OUTPUT ! -o lo",
}


def emit(program: Program) -> Output[IptablesSection]:
    policy = program.policy
    sets = Sets(policy, names.Names(policy.name))
    notracks = {f"notrack {n}": each.condition for n, each in enumerate(policy.notracks, start=1)}
    paths = {family.keyword: f"{policy.name}.{tool}" for family, tool in _TOOLS.items()}
    reassembles = any(
        isinstance(test, Established)
        for rules in program.rules.values()
        for rule in rules
        for test in walk(rule.condition)
    )
    sockets = {family: Sockets(family, sets) for family in FAMILIES if reassembles}
    files, obstacles = {}, dict[str, list[str]]()
    for family in FAMILIES:
        writer = RuleWriter(family, sets)
        text = "\n".join(_table(program, family, writer, notracks, sockets.get(family)))
        files[paths[family.keyword]] = f"{text}\n".encode()
        obstacles |= writer.obstacles
    files[f"{policy.name}.ipset"] = sets.render()
    differences: dict[str, list[str]] = {name: [] for name in (*policy.counter_names, *notracks)}
    for family, rules in program.rules.items():
        for rule in rules:
            if rule.name not in obstacles:
                differences[rule.name] += fidelity.differences(rule, family, sets, reassembles)
    section = IptablesSection(
        **paths,
        ipset=f"{policy.name}.ipset",
        tag=sets.names.tag,
        rules=[_classed(name, obstacles.get(name), each) for name, each in differences.items()],
        dynamic_sets=list(sets.dynamic.values()),
        logs=any(rule.log or isinstance(rule.action, Remember) for rule in policy.rules),
        notrack=bool(notracks),
        reassembles=reassembles,
        flows={family.keyword: each.flows for family, each in sockets.items()},
    )
    return Output(files, section, section.rules)


def listings(program: Program) -> dict[str, str]:
    files, section = (output := emit(program)).files, output.section
    return {name: files[name].decode() for name in (section.ipv4, section.ipv6)}


def _table(
    program: Program,
    family: Family,
    writer: RuleWriter,
    notracks: dict[str, Condition],
    sockets: Sockets | None,
) -> Iterator[str]:
    after = sockets.on_arrival() if sockets else []
    entries = {names.FILTER: writer.write_filter(program.rules[family], after)}
    if sockets:
        entries[names.OUTGOING] = writer.chains.define(names.OUTGOING, sockets.on_departure())
    for entry in (names.NOTRACK_IN, names.NOTRACK_OUT) if notracks else ():
        entries[entry] = writer.write_notrack(entry, notracks)
    yield f"# {remark(program.policy.name)} for IPv{family}, made by xdpp. Load the sets, and then:"
    yield f"#     {_TOOLS[family]}-restore --noflush < FILE"
    yield "# The last lines choose the interfaces, and each load adds them again."
    yield "# Later fragments and IPv6 AH take `bare-rules`; other packets take `rules`."
    yield "*raw"
    main = writer.chains.names.fixed("rules")
    chains = sorted(writer.chains.lines.items(), key=lambda chain: chain[0] != main)
    yield from (f":{name} - [0:0]" for name, _ in chains)
    for name, lines in chains:
        yield ""
        yield from (each if each.startswith("#") else f"-A {name} {each}" for each in lines)
    yield ""
    yield from (f"-A {_HOOKS[entry]} -j {chain}" for entry, chain in entries.items())
    yield "COMMIT"


def _classed(name: str, obstacles: list[str] | None, differences: list[str]) -> Fidelity:
    kind = UNABLE if obstacles else APPROXIMATE if differences else EXACT
    return Fidelity(name, kind, list(dict.fromkeys(obstacles or differences)))
