"""Asks `doctor` about a network, and tries the same with real traffic."""

import re
import socket
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.network import CLIENTS4, CLIENTS6, HOST4, Machine
from xdpp.commands.apply import build_at
from xdpp.commands.doctor import examine_with_clang
from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.protocols import Request
from xdpp.runtime.doctor import examine
from xdpp.runtime.lifecycle import changes
from xdpp.runtime.linux.interfaces import find_interfaces

PLAIN = "rule telnet: drop if tcp and dport == 23"
GUEST4, GUEST6 = "192.0.2.2", "2001:db8:2::2"
ESTABLISHED = "-A INPUT -m conntrack --ctstate ESTABLISHED,RELATED -j ACCEPT"


@cache
def build_of(text, mode="auto"):
    with TemporaryDirectory() as folder:
        Path(folder, "edge.xdpp").write_text(text)
        return build_at(Path(folder, "edge.xdpp"), mode)


def _build(text, mode):
    return build_of(text, mode) if mode == "iptables" else build_of(text)


def examined(net, text=PLAIN, mode="auto", dev="eth0", compiles=False):
    with net.host.namespace.entered():
        check = examine_with_clang if compiles else examine
        return check(find_interfaces(dev), _build(text, mode), mode)


def problems(net, *arguments, **options):
    found = examined(net, *arguments, **options)
    # Neither the peer of a veth nor an untracked guest's connections can be seen from here.
    unknown = (each.message for each in found if not each.checked)
    assert [each for each in unknown if not re.search("veth peer|not track them", each)] == []
    assert all(each.fix for each in found if each.level != "ok")
    return {each.check: each for each in found if each.level != "ok"}


def levels(net, *arguments, **options):
    return {check: each.level for check, each in problems(net, *arguments, **options).items()}


def install(net, text=PLAIN, mode="auto", dev="eth0"):
    """Past the checks, to see what happens when they are ignored. Returns the mode, or None."""
    with net.host.namespace.entered():
        try:
            request = Request(_build(text, mode), find_interfaces(dev), mode, True)
            return changes.apply(request)[0].mode
        except XdppError:
            return None


def mend(net, finding):
    for command in re.findall("`((?:ip6?tables|nft|sysctl)[^`]*)`", finding.fix):
        net.host.run("sh", "-c", command)


def serve(net, address="::"):
    with net.host.namespace.entered():
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        made = socket.create_server((address, 80), family=family, dualstack_ipv6=address == "::")
    return net.enter_context(made)


def converses(net, listener, host=HOST4, patience=10):
    """Whether the listener gets a new connection, and data goes both ways."""
    with net.client.socket(
        CLIENTS4[0] if host == HOST4 else CLIENTS6[0], socket.SOCK_STREAM
    ) as near:
        near.settimeout(patience)
        listener.settimeout(patience)
        try:
            near.connect((host, 80))
            near.send(b"?")
            with listener.accept()[0] as far:
                far.settimeout(patience)
                far.send(far.recv(1))
                return near.recv(1) == b"?"
        except OSError:
            return False


def iptables(*rules, tool="iptables-nft"):
    return "; ".join(f"{tool} {rule}" for rule in rules)


def nft(rules, chain="type filter hook input priority 0", more=""):
    return f"nft 'table inet host {{ {more}\n chain gate {{ {chain}; {rules}; }}; }}'"


def add_guest(net):
    """A container or a machine, which the host routes for."""
    guest = Machine(net)
    net.host.ip(f"link add inner type veth peer name eth0 netns {guest.namespace.path}")
    for machine, name, last in ((net.host, "inner", 1), (guest, "eth0", 2)):
        machine.sysctl(f"net.ipv6.conf.{name}.accept_dad", 0)
        machine.ip(
            f"link set {name} up",
            f"address add 192.0.2.{last}/24 dev {name}",
            f"address add 2001:db8:2::{last}/64 dev {name} nodad",
        )
    guest.ip("route add default via 192.0.2.1", "route add default via 2001:db8:2::1")
    net.client.ip(f"route add 192.0.2.0/24 via {HOST4}")
    net.client.ip("route add 2001:db8:2::/64 via 2001:db8:1::1")
    net.host.sysctl("net.ipv4.ip_forward", 1)
    return guest


def talks(asker, server, *, to=None, kind=socket.SOCK_STREAM, expected=True):
    """Whether a question and its answer get through. Each end is a machine, an address and a port.

    Only a failure is waited for, so the wait is short where one is `expected`.
    """
    with asker[0].socket(asker[1], kind) as near:
        with server[0].namespace.entered():
            far = socket.socket(near.family, kind)
        with far:
            far.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            far.bind(server[1:])
            for each in (near, far):
                each.settimeout(10 if expected else 0.2)
            try:
                return _exchange(near, far, to or server[1:])
            except OSError:
                return False


def _exchange(near, far, address):
    if near.type == socket.SOCK_DGRAM:
        near.connect(address)
        near.send(b"?")
        far.sendto(*far.recvfrom(1))
        return near.recv(1) == b"?"
    far.listen()
    near.connect(address)
    near.send(b"?")
    with far.accept()[0] as accepted:
        accepted.settimeout(near.gettimeout())
        accepted.send(accepted.recv(1))
        return near.recv(1) == b"?"


def suggested(finding):
    """The rule that the fix says to add."""
    return "rule mended: " + re.search("`(pass if [^`]*)`", finding.fix)[1]
