"""Checks for `syncookie` rules: the sysctls, the listeners, and the handshake."""

from collections.abc import Iterator

from xdpp.model.policy import Rule, SynCookie
from xdpp.runtime.datapaths.iptables.host import COOKIES_ARE_OFF
from xdpp.runtime.doctor.elsewhere import served_elsewhere
from xdpp.runtime.doctor.findings import Case, Finding, Level, listed
from xdpp.runtime.doctor.handshake import Service, breakage, services
from xdpp.runtime.doctor.host import is_privileged
from xdpp.runtime.doctor.links import runs_natively
from xdpp.runtime.doctor.services import matches_syn, named_ports
from xdpp.runtime.linux.drivers import PEER_GRO, Features, driver_features
from xdpp.runtime.linux.sockets import listeners
from xdpp.runtime.linux.sysctl import setting

_ALWAYS = 2


def sysctls(case: Case) -> Iterator[Finding]:
    value = setting("ipv4/tcp_syncookies")
    if value is None:
        message = "this kernel has no SYN cookies: net.ipv4.tcp_syncookies is missing"
        yield Finding("syncookies", "warning", message, "boot a kernel with CONFIG_SYN_COOKIES")
    elif value == 0:
        fix = "`sysctl -w net.ipv4.tcp_syncookies=1`"
        yield Finding("syncookies", "warning", COOKIES_ARE_OFF, fix)
    else:
        when = "always" if value == _ALWAYS else "once a listener's SYN queue is full"
        message = f"the kernel issues cookies {when}"
        if not case.uses_iptables and setting("ipv4/tcp_timestamps") != 2:
            message += "; they cap windows at 64 KiB unless net.ipv4.tcp_timestamps is 2"
        yield Finding("syncookies", "ok", message)


def listening(case: Case) -> Iterator[Finding]:
    ports = {listener.port for listener in listeners()}
    for rule in _rules(case):
        elsewhere, explained = served_elsewhere(case, rule, ports)
        yield from elsewhere
        heard = sorted(port for port in ports if matches_syn(rule.condition, port) is not False)
        silent = [port for port in named_ports(rule.condition) if port not in ports]
        silent = [port for port in silent if port not in explained]
        if elsewhere and not silent:
            continue
        if heard and not silent:
            yield Finding("listener", "ok", f"rule {rule.name} has a listener on {_ports(heard)}")
            continue
        where = _ports(silent) if silent else "any port that it matches"
        message = f"rule {rule.name} sends no cookies for {where}: nothing on this host listens"
        fix = "start the service; `ss -ltn` lists listeners, and one on loopback does not count"
        yield Finding("listener", "warning", message, fix)


def replies(case: Case) -> Iterator[Finding]:
    """A veth reports that it transmits only while its peer can take a frame from XDP."""
    for interface in case.interfaces:
        name = interface.name
        if case.devices[interface.index].kind != "veth" or not runs_natively(case, interface):
            continue
        features = driver_features(interface)
        if features is None:
            message = f"whether the peer of {name} takes replies from XDP; it needs `gro on`"
            yield Finding.unknown("cookie-reply", message, name)
        elif Features.TRANSMITS in features:
            yield Finding("cookie-reply", "ok", f"the peer of {name} takes replies", "", name)
        else:
            message = f"the veth peer of {name} is not set up for XDP, and would lose every cookie"
            fix = f"at the far end, {PEER_GRO}; or use `--mode generic`"
            yield Finding("cookie-reply", "warning", message, fix, name)


def conntrack(case: Case) -> Iterator[Finding]:
    """The kernel's own cookies, which iptables mode uses, come after conntrack saw the SYN."""
    if case.uses_iptables or not setting("ipv4/tcp_syncookies"):
        return
    if not is_privileged():
        yield Finding.unknown("conntrack", "whether the firewall breaks cookies; that takes root")
        return
    assert case.build
    hooks, unread = case.firewall
    found: dict[tuple[str, str], Finding] = {}
    for service in services(case, _rules(case), case.build.policy.notracks):
        if broken := breakage(hooks, service):
            level = _level(case, service) if broken.is_certain else "warning"
            if service.is_untracked and level != "error":
                continue  # the `notrack` check reports it
            finding = Finding("conntrack", level, broken.message, broken.fix, service.interface)
            if level == "error" or (broken.message, service.interface) not in found:
                found[broken.message, service.interface] = finding
    yield from found.values()
    for reason in unread:
        yield Finding.unknown("conntrack", f"part of the firewall, since {reason}")
    if not found and not unread:
        yield Finding("conntrack", "ok", "no firewall rule was found that breaks a cookie")


def _level(case: Case, service: Service) -> Level:
    """Unless every SYN gets a cookie, connections break only during a flood."""
    is_sure = service.always_matches and setting("ipv4/tcp_syncookies") == _ALWAYS
    return case.xdp_level if is_sure else "warning"


def _rules(case: Case) -> list[Rule]:
    assert case.build
    return [rule for rule in case.build.policy.rules if isinstance(rule.action, SynCookie)]


def _ports(ports: list[int]) -> str:
    return f"port{'s' * (len(ports) > 1)} {listed(ports)}"
