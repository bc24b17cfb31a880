"""Real traffic of the host and its guests, under `pass if reply` and `default drop`."""

import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from itertools import product, takewhile

import pytest

from bench.flood.sender import Sender, forged_sources, syn_frame, udp_frame
from tests.support.doctoring import examined, install, problems, talks
from tests.support.gateway import FAR, FORGED, HOST, NATED, PATH_MTU, ROUTER, Gateway, datagram
from tests.support.network import HOST_MAC, drain, wait_until

pytestmark = pytest.mark.kernel

POLICY = "rule replies: pass if reply\ndefault drop"
SERVING = f"rule served: pass if dport in {{ 53, 80 }}\n{POLICY}"
_RECEIVE_ERRORS = {4: (socket.SOL_IP, 11), 6: (socket.IPPROTO_IPV6, 25)}
_HOPS = {4: (socket.SOL_IP, socket.IP_TTL), 6: (socket.IPPROTO_IPV6, socket.IPV6_UNICAST_HOPS)}


def asks(gateway, inside, version, port=53):
    """From an unconnected socket. What the same peer sends from its next port stays out."""
    with (
        inside.machine.socket(inside.address[version], socket.SOCK_DGRAM) as client,
        gateway.far.socket(FAR[version], socket.SOCK_DGRAM, port) as server,
        gateway.far.socket(FAR[version], socket.SOCK_DGRAM, port + 1) as neighbour,
    ):
        client.sendto(b"?", (FAR[version], port))
        _, seen = server.recvfrom(1)
        dropped = gateway.net.packets("default")
        neighbour.sendto(b"x", seen)
        wait_until(lambda: gateway.net.packets("default") > dropped)
        server.sendto(b"!", seen)
        return (seen[0], client.recv(1), drain(client)) == (inside.seen_as[version], b"!", [])


def route_of(inside, version):
    """As traceroute finds it."""
    hops = []
    with inside.machine.socket(inside.address[version], socket.SOCK_DGRAM) as probe:
        probe.setsockopt(*_RECEIVE_ERRORS[version], 1)
        while FAR[version] not in hops:
            probe.setsockopt(*_HOPS[version], len(hops) + 1)
            probe.sendto(b"", (FAR[version], 33434 + len(hops)))
            with pytest.raises(OSError, match=r"No route|refused"):
                probe.recv(1)
            (report,) = probe.recvmsg(0, 512, socket.MSG_ERRQUEUE)[1]
            packed = report[2][20:24] if version == 4 else report[2][24:40]
            hops.append(socket.inet_ntop(probe.family, packed))
    return hops


def transfers(gateway, inside, version, size=2 * 10**6):
    """Both ways. The upload needs the router's word that the path is narrower."""

    def echo():
        with listener.accept()[0] as far:
            far.settimeout(10)
            far.sendall(far.makefile("rb").read())

    gateway.far.run("ip", f"-{version}", "route", "flush", "cache")  # or its MSS would tell
    with (
        gateway.far.socket(FAR[version], socket.SOCK_STREAM) as listener,
        ThreadPoolExecutor() as pool,
    ):
        listener.listen()
        pool.submit(echo)
        with inside.machine.socket(inside.address[version], socket.SOCK_STREAM) as near:
            near.connect(listener.getsockname())
            near.sendall(bytes(size))
            near.shutdown(socket.SHUT_WR)
            (mtu,) = struct.unpack_from(
                "60xI", near.getsockopt(socket.SOL_TCP, socket.TCP_INFO, 64)
            )
            return (len(near.makefile("rb").read()), mtu) == (size, PATH_MTU)


@pytest.mark.parametrize("mode", ["native", "generic"])
def test_the_host_and_its_guests_get_their_replies_and_nothing_else(gateway, mode, hooks):
    assert problems(gateway.net, POLICY, mode) == {}
    assert install(gateway.net, POLICY, mode) == mode
    for inside, version in product(gateway.insiders.values(), (4, 6)):
        assert asks(gateway, inside, version)
        inside.machine.run("ping", "-c1", "-W5", FAR[version])
        assert route_of(inside, version)[-2:] == [ROUTER[version], FAR[version]]
        assert transfers(gateway, inside, version)
        dropped = gateway.net.packets("default")
        assert gateway.far.run(
            "ping", "-c1", "-W0.05", inside.seen_as[version], check=False
        ).returncode
        assert gateway.net.packets("default") > dropped


def test_it_needs_no_conntrack(net):
    gateway = Gateway(net, has_nat=False)
    install(net, POLICY)
    assert asks(gateway, gateway.insiders["routed"], 4)
    assert net.host.run("cat", "/proc/sys/net/netfilter/nf_conntrack_count").stdout == "0\n"


def test_what_is_routed_back_out_opens_nothing(gateway):
    net = gateway.net
    install(net, SERVING)
    with gateway.far.socket(FAR[4], socket.SOCK_DGRAM, 53) as server:
        frames = [datagram((str(FORGED[4] + n), 4000), (FAR[4], 53)) for n in range(20)]
        gateway.flood(frames, len(frames)).wait()
        assert [server.recv(1) for _ in frames] == [b"?"] * len(frames)
    assert net.status().exchanges.held == 0


@pytest.mark.parametrize("calls", [0, 1])
def test_a_bridge_that_undoes_nat_first_is_refused(gateway, calls):
    net = gateway.net
    net.host.ip(
        f"link add br0 up address {HOST_MAC} type bridge",
        "address flush dev eth0",
        "link set eth0 master br0",
        f"address add {HOST[4]}/24 dev br0",
        f"route replace default via {ROUTER[4]}",
    )
    for tables in ("iptables", "ip6tables"):
        net.host.sysctl(f"net.bridge.bridge-nf-call-{tables}", calls)
    ends = (gateway.nated, NATED[4]), (gateway.far, FAR[4], 443)
    found = [e for e in examined(net, POLICY, "generic", "br0") if e.level != "ok"]
    assert [(each.level, "eth0" in each.fix) for each in found] == [("error", True)] * calls
    install(net, POLICY, "generic", "br0")
    assert talks(*ends, expected=not calls) == (not calls)
    net.host.xdpp("detach", "--dev", "br0")
    install(net, POLICY)
    assert talks(*ends)


@pytest.mark.slow
def test_a_million_forged_queries_and_syns_open_no_exchange(gateway):
    net, million = gateway.net, 10**6
    gateway.serve_udp(53)
    net.host.socket(HOST[4], socket.SOCK_STREAM, 80).listen()
    net.host.sysctl("net.netfilter.nf_conntrack_udp_timeout", 600)
    # Without `notrack`, conntrack's own table would be what fills.
    install(net, f"track replies 100\nnotrack if dport in {{ 53, 80 }}\n{SERVING}")
    far = gateway.far.socket(FAR[4], socket.SOCK_DGRAM, 123)
    clients = [e.machine.socket(e.address[4], socket.SOCK_DGRAM) for e in gateway.insiders.values()]
    seen = [(each.sendto(b"?", (FAR[4], 123)), far.recvfrom(1)[1])[1] for each in clients]
    sources = forged_sources()
    queries, sender = list(map(udp_frame, sources)), Sender(net.folder, [])
    syns = b"".join(map(syn_frame, sources))
    for batch in (
        lambda n: b"".join(e[:34] + struct.pack("!HH", 1024 + n, 53) + e[38:] for e in queries),
        lambda _: syns,
    ):
        goal = net.packets("served") + million
        for number in takewhile(lambda _, goal=goal: net.packets("served") < goal, range(60)):
            command = sender.program, "eth0", len(sources) * 2, 0.5, 60
            net.client.run(*command, input=batch(number), text=False)
        assert net.packets("served") >= goal
    assert int(net.host.run("nstat", "-asz", "UdpOutDatagrams").stdout.split()[2]) > 10_000
    assert (net.status().exchanges.held, net.status().exchanges.evictions) == (len(clients), 0)
    for client, address in zip(clients, seen, strict=True):
        far.sendto(b"!", address)
        assert client.recv(1) == b"!"
    assert all(asks(gateway, each, 4, 5353) for each in gateway.insiders.values())
