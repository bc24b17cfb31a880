"""What `balance` costs: its decision for each packet, and a whole request beside a proxy hop."""

import os
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from ipaddress import ip_address
from pathlib import Path

import numpy as np

from bench import subjects, traffic
from bench.farm import CLIENTS, SERVICE, Farm
from bench.flood.testbed import mounted
from bench.harness import ROUNDS, Subject, measure, on_one_core
from bench.report import Target, heading, packet_heading, packet_row, row, verdict
from bench.traffic import REDIRECT, SAMPLES, SERVER, Traffic, always
from xdpp.model.names import TCP, UDP
from xdpp.model.policy import IPIP, VXLAN, VXLAN_PORT, Tunnel
from xdpp.model.prefix import Family
from xdpp.model.printer import format_tunnel
from xdpp.runtime.datapaths.xdp.forwarding.status import read_forwarding
from xdpp.runtime.linux.system import NetworkNamespace

_FIVE_SECONDS = struct.pack("ll", 5, 0)
_TURNS, _REQUESTS_A_TURN = 20, 250
_MIXES = (("UDP", UDP, SAMPLES), ("10,000 connections", TCP, 10_000), ("a million", TCP, SAMPLES))
_PROXY = """*nat
-A PREROUTING -d {0} -p tcp -m statistic --mode random --probability 0.5 -j DNAT --to {1}
-A PREROUTING -d {0} -p tcp -j DNAT --to {2}
-A POSTROUTING -m conntrack --ctstate DNAT -j MASQUERADE
COMMIT
"""


def run() -> None:
    packet_heading()
    for family in Family:
        for tunnel in (None, Tunnel(IPIP), Tunnel(VXLAN, 7, VXLAN_PORT)):
            _decision(family, tunnel)
    with on_one_core():  # the servers too, so that no wake-up hides the path's cost
        heading(
            *("Request to nginx, median", "No balancer, us", "Direct return, us"),
            *("DNAT and SNAT, us", "Lower by", "Target"),
        )
        for is_routed in (False, True):
            _latency(is_routed)


def _decision(family: Family, tunnel: Tunnel | None) -> None:
    """The whole of the live program."""
    first = ip_address("203.0.113.16" if family is Family.IPV4 else "2001:db8:1::10")
    via = f" via {format_tunnel(tunnel)}" if tunnel else ""
    for title, proto, flows in _MIXES:
        with closing(NetworkNamespace()) as namespace, namespace.entered():
            _lay_link([str(first + number) for number in range(16)])
            text = f"set web = {{ {first}-{first + 15} }}\nrule web: balance web{via}"
            instance = subjects.load_policy(text)
            subject = Subject(instance.program, wrapping=tunnel.overhead(family) if tunnel else 0)
            times = measure(_flows(family, proto, flows), {"xdpp": subject})
            status = read_forwarding(instance)
        assert status
        chosen, sent = [each.packets for each in status.pools[0].backends], 2 * ROUNDS * SAMPLES
        if sum(chosen) != sent or max(chosen) > 1.25 * min(chosen):
            raise SystemExit(f"the {sent:,} packets were not spread over the backends: {chosen}")
        target = Target("empty", 4 if tunnel else 3)
        packet_row(f"`balance{via}` over 16 backends, IPv{family}: {title}", times, target)


def _flows(family: Family, proto: int, count: int) -> Traffic:
    """Their packets come in a random order, so none follows one of its own."""
    random = np.random.default_rng(6)
    order = random.integers(0, count, SAMPLES)
    sources = random.integers(1 << 24, 224 << 24, count, np.uint64)[order]
    sources |= np.uint64(0x20010DB8 << 32 if family is Family.IPV6 else 0)
    columns = sources, SERVER, proto, random.integers(1024, 65536, count)[order], 443
    flows = np.stack([np.broadcast_to(each, SAMPLES).astype(np.uint64) for each in columns], 1)
    return traffic.flow_traffic(family, flows, always(REDIRECT))


def _lay_link(backends: list[str]) -> None:
    """A test run delivers no frame, so nothing need be at the other end."""
    commands = ["link add eth0 up type veth", "link set veth0 up"]
    commands += [
        "address add 203.0.113.1/24 dev eth0",
        "address add 2001:db8:1::1/64 dev eth0 nodad",
    ]
    commands += [f"neighbour add {each} lladdr 02:00:00:00:00:0b dev eth0" for each in backends]
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)
    for setting in ("ipv4/ip_forward", "ipv6/conf/all/forwarding"):
        Path("/proc/sys/net", setting).write_text("1")


def _latency(is_routed: bool) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        made = [stack.enter_context(Farm(folder / name, is_routed=is_routed)) for name in "abc"]
        for farm in made:
            for index in range(len(farm.backends)):
                farm.serve(index, logs=False)
            if is_routed:
                farm.unwrap("VXLAN 7 over IPv4")
        direct, proxied, bare = made
        _balance(direct, " via vxlan 7" * is_routed)
        proxied.balancer.run(
            "iptables-restore", given=_PROXY.format(SERVICE[4], *proxied.addresses[4])
        )
        bare.router.run("ip", "route", "replace", SERVICE[4], "via", bare.addresses[4][0])
        # Each must show the backend the address that its kind of hop does.
        farms = [(direct, CLIENTS[4][0]), (proxied, "203.0.113.2"), (bare, CLIENTS[4][0])]
        for title, turn in (("a new connection", _on_new), ("an open connection", _on_open)):
            times: list[list[float]] = [[] for _ in farms]
            for _ in range(_TURNS):
                for (farm, seen_as), own in zip(farms, times, strict=True):
                    with farm.client.namespace.entered():
                        own += turn(seen_as)
            ours, theirs, floor = map(statistics.median, times)
            saved, cells = 1 - ours / theirs, (f"{each:.1f}" for each in (floor, ours, theirs))
            place = "VXLAN through a router" if is_routed else "On a link"
            row(f"{place}, {title}", *cells, f"{saved:.1%}", verdict("16%", saved >= 0.16))


def _balance(farm: Farm, via: str) -> None:
    """With its tracing and its relay, as it runs."""
    policy = farm.write(f"rule web: balance web4{via} if dst in service")
    (pins := farm.folder / "pins").mkdir()
    farm.enter_context(mounted("bpf", pins))
    os.environ |= {"XDPP_PIN_DIR": str(pins), "XDPP_STATE_DIR": str(farm.folder / "state")}
    farm.balancer.run(sys.executable, "-m", "xdpp", "apply", policy, "--dev=eth0", "--mode=native")


def _on_new(seen_as: str) -> list[float]:
    def request() -> None:
        with _connect() as connection:
            _ask(connection, seen_as, "close")

    return _timed(request)


def _on_open(seen_as: str) -> list[float]:
    with _connect() as connection:
        return _timed(lambda: _ask(connection, seen_as, "keep-alive"))


def _timed(request: Callable[[], None]) -> list[float]:
    """In microseconds."""
    times = []
    for _ in range(_REQUESTS_A_TURN):
        start = time.perf_counter_ns()
        request()
        times.append((time.perf_counter_ns() - start) / 1000)
    return times


def _connect() -> socket.socket:
    connection = socket.socket()
    for option in (socket.SO_SNDTIMEO, socket.SO_RCVTIMEO):  # Python's own would add a poll a call
        connection.setsockopt(socket.SOL_SOCKET, option, _FIVE_SECONDS)
    connection.connect((SERVICE[4], 80))
    return connection


def _ask(connection: socket.socket, seen_as: str, then: str) -> None:
    connection.send(f"GET / HTTP/1.1\r\nHost: service\r\nConnection: {then}\r\n\r\n".encode())
    if not (answer := connection.recv(4096)).endswith(f" {seen_as} 80\n".encode()):
        raise SystemExit(f"nginx did not see a request from {seen_as}: {answer!r}")
