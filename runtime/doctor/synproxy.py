"""Follows a proxied handshake through the policy, the firewall and the routes, on paper."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from xdpp.model.policy import Policy, Rule, SynProxy
from xdpp.model.proxying import proxy_scope
from xdpp.reference.interpreter import Interpreter
from xdpp.rulesets.iptables import TABLES
from xdpp.runtime.datapaths.synproxy import loose_tracking
from xdpp.runtime.doctor import flows
from xdpp.runtime.doctor.findings import Case, Finding, Level, listed
from xdpp.runtime.doctor.netfilter import Probe
from xdpp.runtime.doctor.proxied import Server, device_towards, servers
from xdpp.runtime.doctor.samples import dropper, packet_of
from xdpp.runtime.doctor.surroundings import Surroundings
from xdpp.runtime.linux import conntrack

_MOST_CONNECTIONS = 20_000  # to read; more would take seconds

_Fault = tuple[Level, str, str]  # with its cause and its fix


def synproxy(case: Case) -> Iterator[Finding]:
    if failure := loose_tracking():
        yield Finding.of("synproxy", "error", failure)
    elif not case.uses_iptables and not _has_lookup():
        message = "`synproxy` needs bpf_xdp_ct_lookup, and the kernel's BTF does not show it"
        fix = "boot a kernel with CONFIG_DEBUG_INFO_BTF_MODULES, or use `--mode iptables`"
        yield Finding("synproxy", "warning", message, fix)
    for place in case.surroundings:
        for rule in (each for each in case.policy.rules if isinstance(each.action, SynProxy)):
            yield from _of_rule(case, place, rule)
    for reason in case.firewall.unread:
        yield Finding.unknown("synproxy", f"part of the firewall, since {reason}")


def proxy_for(policy: Policy, probe: Probe) -> SynProxy | None:
    """As netfilter sees it."""
    interpreter, packet = Interpreter(policy), packet_of(probe)
    scope = proxy_scope(policy.rules)
    return next((proxy for condition, proxy in scope if interpreter.holds(condition, packet)), None)


def _of_rule(case: Case, place: Surroundings, rule: Rule) -> Iterator[Finding]:
    name = place.interface.name
    matched = list(servers(case, place, rule))
    # A meter, or a set that is empty now, can keep every sample from the rule.
    found = [e for e in matched if e.is_reached or not dropper(case.policy, packet_of(e.syn))]
    if matched and not found:
        message = f"whether rule {rule.name} can proxy {listed(matched)}: no sample SYN reaches it"
        fix = "run `doctor` on a policy that has this rule alone"
        yield Finding.unknown("synproxy", message, name, fix)
        return
    # A policy that several gateways share names servers that lie beyond the others.
    found = [each for each in found if each.syn.onward != each.syn.device] or found
    faults: dict[_Fault, list[Server]] = {}
    for server in found:
        checks = (check(case, place, server) for check in (_route, _policy, _firewall))
        if fault := next((each for some in checks for each in some), None):
            faults.setdefault(fault, []).append(server)
    for (level, cause, fix), each in faults.items():
        message = f"rule {rule.name} cannot proxy {listed(each)}: {cause}"
        yield Finding("synproxy", level, message, fix, name)
    if not found:
        message = f"rule {rule.name} matches no server on this host or routed by it"
        fix = "start or publish the service; one that is only bridged is passed unproxied"
        yield Finding("synproxy", "warning", message, fix, name)
    elif not faults:
        yield from _unanswered(found, name)
        yield from _open_connections(case, found, name)
        message = f"rule {rule.name} can proxy {listed(found)}"
        message += "; a server needs net.ipv4.tcp_mtu_probing where a path's MTU is smaller"
        yield Finding("synproxy", "ok", message, "", name)


def _route(case: Case, place: Surroundings, server: Server) -> Iterator[_Fault]:
    syn, version = server.syn, server.syn.address.version
    onward = _inside(case, server).onward
    back = device_towards(case, syn.peer)
    if onward and not place.entrance(version):
        name = "ipv4.ip_forward" if version == 4 else "ipv6.conf.all.forwarding"
        yield "error", f"net.{name} is 0", f"`sysctl -w net.{name}=1`"
    elif not onward and not any(e.name == "lo" and e.is_up for e in case.devices.values()):
        yield "error", "the proxy reaches it over lo, which is down", "`ip link set lo up`"
    elif syn.onward == syn.device:
        cause = (
            f"the route is asymmetric: it is on {onward} like its clients, and can answer past us"
        )
        yield "error", cause, "put it behind an interface or a VLAN of its own"
    elif back and not any(back in each.stack.values() for each in case.surroundings):
        cause = (
            f"the route is asymmetric: cookies leave by {place.interface.name}, the rest by {back}"
        )
        fix = f"apply with `--dev {back}` too, or narrow the rule with `and src in ...`"
        yield "error", cause, fix


def _policy(case: Case, place: Surroundings, server: Server) -> Iterator[_Fault]:
    ack, interpreter = packet_of(flows.exchange(server.syn)[2]), Interpreter(case.policy)
    if rule := dropper(case.policy, ack):
        fix = "let the `synproxy` rule take the whole connection: it drops forged ACKs itself"
        yield "error", f"{rule} drops the ACK that returns the cookie", fix
    elif any(interpreter.holds(each.condition, ack) for each in case.policy.notracks):
        yield (
            "error",
            "`notrack` keeps it out of conntrack",
            "leave it out of the `notrack` condition",
        )


def _firewall(case: Case, place: Surroundings, server: Server) -> Iterator[_Fault]:
    hooks, syn, inside = case.firewall.hooks, server.syn, _inside(case, server)
    # After NAT, the later hooks see the server's own address.
    ordinary = [
        e for e in flows.drops(hooks, [syn]) if not server.nat or e.hook.point == "prerouting"
    ]
    ordinary += (
        e for e in flows.drops(hooks, [inside]) if server.nat and e.hook.point != "prerouting"
    )
    for stop in ordinary:
        level: Level = "error" if stop.is_certain and not server.is_hidden else "warning"
        cause = f"`{stop.rule.text}` keeps its client out, and the proxy would let it in"
        yield level, cause, "narrow the rule with `and dst in ...` or `and src in ...`"
    ack = replace(flows.exchange(syn)[2], state="invalid")
    for stop in flows.drops(hooks, [ack]):
        if stop.hook.point == "prerouting" or stop.hook.priority < TABLES["mangle"]:
            cause = f"`{stop.rule.text}` drops the ACK that returns the cookie, which is INVALID"
            yield _level(stop.is_certain), cause, "move that rule to the filter table"
    if untracker := _untracker(case, ack):
        yield "error", f"`{untracker}` keeps it out of conntrack", "remove that rule, or narrow it"
    if server.nat and not flows.translation(hooks, replace(syn, is_proxied=True)):
        to = server.nat.rule.text.partition(" -j ")[2]
        tool = server.nat.hook.insert.replace("PREROUTING", "OUTPUT")
        fix = f"`{tool} -d {syn.address} -p tcp --dport {syn.port} -j {to}`"
        cause = f"`{server.nat.rule.text}` does not translate the proxy's own SYN"
        fix = fix if to else "add the same rule to a nat chain at the output hook"
        if syn.onward:  # a NAT rule that names no address takes routed packets too
            fix = "narrow the `synproxy` rule to the published address, with `and dst == ...`"
        yield "error", cause, fix
    sent = [replace(each, is_proxied=True) for each in flows.exchange(inside)[::2]]
    if server.nat:  # the output hook goes by the route from before NAT
        sent = [replace(each, onward=syn.onward) for each in sent]
    for stop in flows.drops(hooks, sent):
        if inside.onward and stop.hook.point in ("prerouting", "input"):
            continue
        cause = (
            f"`{stop.rule.text}` drops the proxy's own handshake, which has the client's address"
        )
        yield (
            _level(stop.is_certain),
            cause,
            f"accept that port there, with `{stop.hook.insert} ...`",
        )


def _inside(case: Case, server: Server) -> Probe:
    """The SYN after NAT."""
    if not server.nat:
        return server.syn
    address, port = server.nat.rule.to
    moved = replace(server.syn, address=address or server.syn.address, port=port or server.syn.port)
    return replace(moved, onward=device_towards(case, address))


def _untracker(case: Case, ack: Probe) -> str | None:
    for hook in (
        each for each in case.firewall.hooks if each.point == "prerouting" and ack.meets(each)
    ):
        for rule in hook.rules:
            if rule.action == "notrack" and all(map(ack.satisfies, rule.matches)):
                return rule.text
    return None


def _unanswered(found: list[Server], name: str) -> Iterator[Finding]:
    """All that this host can see of a server whose own route goes round it."""
    tracked = list(conntrack.connections()) if conntrack.count() <= _MOST_CONNECTIONS else []
    for server in (each for each in found if each.syn.onward or each.nat):
        answers = {
            e.was_answered for e in tracked if e.asked == (server.syn.address, server.syn.port)
        }
        if answers == {False}:
            message = f"{server} has given no answer: it is down, or the route is asymmetric"
            yield Finding(
                "synproxy", "warning", message, "route its clients through this host", name
            )


def _open_connections(case: Case, found: list[Server], name: str) -> Iterator[Finding]:
    untracked = [e for e in found if not case.firewall.turns_conntrack_on(e.syn.address.version)]
    if untracked and not conntrack.count():
        message = (
            f"which connections to {listed(untracked)} are open now, since conntrack is not running"
        )
        fix = "they will be cut; to keep them, add any `-m conntrack` rule well before this apply"
        yield Finding.unknown("synproxy", message, name, fix)


def _has_lookup() -> bool:
    files = (Path("/sys/kernel/btf", name) for name in ("nf_conntrack", "vmlinux"))
    return any(each.exists() and b"\0bpf_xdp_ct_lookup\0" in each.read_bytes() for each in files)


def _level(is_certain: bool) -> Level:
    return "error" if is_certain else "warning"
