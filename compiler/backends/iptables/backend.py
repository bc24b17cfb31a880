"""The iptables back end: joins the pieces into three files."""

from collections.abc import Iterator
from dataclasses import replace

from xdpp.artifact import netfilter_names as names
from xdpp.artifact.fidelity import APPROXIMATE, EXACT, UNABLE, Fidelity
from xdpp.artifact.iptables import IptablesSection
from xdpp.compiler.backends.iptables import fidelity
from xdpp.compiler.backends.iptables.chains import Chains
from xdpp.compiler.backends.iptables.conditions import Matcher
from xdpp.compiler.backends.iptables.rules import RuleWriter, remark
from xdpp.compiler.backends.iptables.sets import Sets
from xdpp.compiler.backends.iptables.sockets import Sockets
from xdpp.compiler.backends.iptables.synproxy import write_proxy
from xdpp.compiler.backends.protocol import Output
from xdpp.model.conditions import Condition, Established, walk
from xdpp.model.policy import MALFORMED, Remember, SynProxy
from xdpp.model.prefix import FAMILIES, Family
from xdpp.model.program import Program

_TOOLS = {Family.IPV4: "iptables", Family.IPV6: "ip6tables"}


def emit(program: Program) -> Output[IptablesSection]:
    sets = Sets(program.policy, names.Names(program.policy.name))
    output = _without_sets(program, sets)
    return replace(output, files=output.files | {output.section.ipset: sets.render()})


def fidelities(program: Program) -> list[Fidelity]:
    """As `emit` gives them, but spared writing out the sets."""
    return _without_sets(program, Sets(program.policy, names.Names(program.policy.name))).fidelity


def _without_sets(program: Program, sets: Sets) -> Output[IptablesSection]:
    policy = program.policy
    notracks = {f"notrack {n}": each.condition for n, each in enumerate(policy.notracks, start=1)}
    paths = {family.keyword: f"{policy.name}.{tool}" for family, tool in _TOOLS.items()}
    reassembles = any(
        isinstance(test, Established)
        for rules in program.rules.values()
        for rule in rules
        for test in walk(rule.condition)
    )
    sockets = {family: Sockets(family, sets) for family in FAMILIES if reassembles}
    proxies = any(isinstance(r.action, SynProxy) for each in program.rules.values() for r in each)
    reassembler = "`established`" if reassembles else "`synproxy`" if proxies else None
    files, obstacles = {}, dict[str, list[str]]()
    for family in FAMILIES:
        writer = RuleWriter(family, sets)
        lines = list(_raw_table(program, family, writer, notracks, sockets.get(family)))
        if proxies:
            chains = Chains(sets.names)
            entries = write_proxy(policy, Matcher(family, False, sets), chains)
            lines += ["", *_table("mangle", chains, entries)]
        text = "\n".join(lines)
        files[paths[family.keyword]] = f"{text}\n".encode()
        obstacles |= writer.obstacles
    differences: dict[str, list[str]] = {name: [] for name in (*policy.counter_names, *notracks)}
    if reassembler:
        differences[MALFORMED].append(fidelity.REASSEMBLED.format(reassembler))
    for family, rules in program.rules.items():
        for rule in rules:
            if rule.name not in obstacles:
                differences[rule.name] += fidelity.differences(rule, family, sets, reassembler)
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
        synproxy=proxies or None,
    )
    return Output(files, section, section.rules)


def listings(program: Program) -> dict[str, str]:
    files, section = (output := emit(program)).files, output.section
    return {name: files[name].decode() for name in (section.ipv4, section.ipv6)}


def _raw_table(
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
    yield from _table("raw", writer.chains, entries)


def _table(table: str, chains: Chains, entries: dict[str, str]) -> Iterator[str]:
    yield f"*{table}"
    main = chains.names.fixed("rules")
    in_order = sorted(chains.lines.items(), key=lambda chain: chain[0] != main)
    yield from (f":{name} - [0:0]" for name, _ in in_order)
    for name, lines in in_order:
        yield ""
        yield from (each if each.startswith("#") else f"-A {name} {each}" for each in lines)
    yield ""
    for entry, chain in entries.items():
        _, built_in, devices = names.HOOKS[entry]
        every = f"! {devices.format('lo')}" if "{}" in devices else devices
        yield f"-A {built_in} {every}-j {chain}"
    yield "COMMIT"


def _classed(name: str, obstacles: list[str] | None, differences: list[str]) -> Fidelity:
    kind = UNABLE if obstacles else APPROXIMATE if differences else EXACT
    return Fidelity(name, kind, list(dict.fromkeys(obstacles or differences)))
