"""What `balance` costs: its decision for each packet, and a whole request beside a proxy hop."""

import socket
import statistics
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from ipaddress import ip_address
from pathlib import Path

import numpy as np

from bench import subjects, traffic
from bench.farm import BACKENDS, CLIENTS, SERVICE, Farm
from bench.harness import ROUNDS, Subject, load, measure, on_one_core
from bench.report import Target, heading, packet_heading, packet_row, row, verdict
from bench.traffic import REDIRECT, SAMPLES, always
from xdpp.commands import policy as policies
from xdpp.model.names import TCP
from xdpp.model.prefix import Family
from xdpp.runtime.datapaths.xdp.forwarding.links import keep_neighbours
from xdpp.runtime.datapaths.xdp.forwarding.status import read_forwarding
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.linux.bpf.handles import Link
from xdpp.runtime.linux.interfaces import find_interface
from xdpp.runtime.linux.system import NetworkNamespace

_NATIVE = 4
_FIVE_SECONDS = struct.pack("ll", 5, 0)
_TURNS, _REQUESTS_A_TURN = 20, 250
_PROXY = f"""*nat
-A PREROUTING -d {SERVICE[4]} -p tcp -m statistic --mode random --probability 0.5 \
-j DNAT --to-destination {BACKENDS[4][0]}
-A PREROUTING -d {SERVICE[4]} -p tcp -j DNAT --to-destination {BACKENDS[4][1]}
-A POSTROUTING -m conntrack --ctstate DNAT -j MASQUERADE
COMMIT
"""


def run() -> None:
    packet_heading()
    for family in Family:
        _decision(family)
    with on_one_core():  # the servers too, so that no wake-up hides the path's cost
        _latency()


def _decision(family: Family) -> None:
    """The whole of the live program, less what a program that only asks for the route costs."""
    random = np.random.default_rng(6)
    if family is Family.IPV4:
        first = ip_address("203.0.113.16")
        sources = random.integers(1 << 24, 224 << 24, SAMPLES)
        ports = random.integers(1024, 65536, SAMPLES)
        mix = traffic.ipv4_traffic(sources, TCP, ports, 443, always(REDIRECT))
    else:
        first = ip_address("2001:db8:1::10")
        networks = random.integers(0, 2**32, SAMPLES).tolist()
        sources6 = [0x20010DB8 << 96 | n << 64 | 1 for n in networks]
        mix = traffic.from_sources(family, sources6, always(REDIRECT))
    low, high = struct.unpack("<QQ", first.packed.ljust(16, b"\0"))
    route = f".family = AF_INET{'6' * (family is Family.IPV6)}, .dst = {{ {low}U, {high}U }}"
    with closing(NetworkNamespace()) as namespace, namespace.entered():
        _lay_link([str(first + number) for number in range(16)])
        instance = subjects.load_policy(
            f"set web = {{ {first}-{first + 15} }}\nrule web: balance web"
        )
        lookup = Subject(load(f"ROUTE_TO {route}")[0], passes_all=True)
        times = measure(mix, {"xdpp": Subject(instance.program), "lookup": lookup})
        status = read_forwarding(instance)
    assert status
    chosen, sent = [each.packets for each in status.pools[0].backends], 2 * ROUNDS * SAMPLES
    if sum(chosen) != sent or max(chosen) > 1.05 * min(chosen):
        raise SystemExit(f"the {sent:,} packets were not spread over the backends: {chosen}")
    title = f"`balance` over 16 backends, IPv{family}"
    packet_row(title, times, Target("empty"))
    apart = {"empty": times["empty"], "xdpp": times["xdpp"] - times["lookup"] + times["empty"]}
    packet_row(f"{title}, less the route lookup", apart, Target("empty", 3))


def _lay_link(backends: list[str]) -> None:
    """A test run delivers no frame, so nothing need be at the other end."""
    commands = ["link add eth0 up type veth", "link set veth0 up"]
    commands += [f"address add {each} dev eth0" for each in ("203.0.113.1/24", "2001:db8:1::1/64")]
    commands += [f"neighbour add {each} lladdr 02:00:00:00:00:0b dev eth0" for each in backends]
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)
    for setting in ("ipv4/ip_forward", "ipv6/conf/all/forwarding"):
        Path("/proc/sys/net", setting).write_text("1")


def _latency() -> None:
    heading(
        *("Request to nginx, median", "No balancer, us", "Direct return, us", "DNAT and SNAT, us"),
        *("Lower by", "Target"),
    )
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        direct, proxied, bare = (stack.enter_context(Farm(folder / name)) for name in "abc")
        for farm in (direct, proxied, bare):
            for index in range(len(farm.backends)):
                farm.serve(index, logs=False)
        stack.callback(_balance(direct).detach)
        proxied.balancer.run("iptables-restore", given=_PROXY)
        bare.router.run("ip", "route", "replace", SERVICE[4], "via", BACKENDS[4][0])
        # Each must show the backend the address that its kind of hop does.
        farms = [(direct, CLIENTS[4][0]), (proxied, "203.0.113.2"), (bare, CLIENTS[4][0])]
        for title, turn in (("A new connection", _on_new), ("An open connection", _on_open)):
            times: list[list[float]] = [[] for _ in farms]
            for _ in range(_TURNS):
                for (farm, seen_as), own in zip(farms, times, strict=True):
                    with farm.client.namespace.entered():
                        own += turn(seen_as)
            ours, theirs, floor = map(statistics.median, times)
            saved, cells = 1 - ours / theirs, (f"{each:.1f}" for each in (floor, ours, theirs))
            row(title, *cells, f"{saved:.1%}", verdict("16%", saved >= 0.16))


def _balance(farm: Farm) -> Link:
    build = policies.build(policies.checked(farm.write("rule web: balance web if dst in service")))
    with farm.balancer.namespace.entered():
        interface = find_interface("eth0")
        instance = Instance.load(build, interfaces=[interface])
        keep_neighbours(instance)
        farm.callback(instance.traces.clear)  # it is measured with its tracing on, as it runs
        return Link.attach(instance.program, interface.index, _NATIVE)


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
