"""What `balance` costs: its decision for each packet, and a whole request beside a proxy hop."""

import os
import socket
import statistics
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from bench import subjects, traffic
from bench.farm import BACKENDS, CLIENTS, SERVICE, Farm
from bench.harness import ROUNDS, Subject, measure
from bench.report import Target, heading, packet_heading, packet_row, row, verdict
from bench.traffic import DROP, SAMPLES, always
from xdpp import policies
from xdpp.compiler.model.names import TCP
from xdpp.compiler.model.prefix import Family
from xdpp.runtime.bpf.handles import Link
from xdpp.runtime.forwarding.pools import take_out
from xdpp.runtime.forwarding.results import PoolStatus
from xdpp.runtime.forwarding.status import read_forwarding
from xdpp.runtime.forwarding.upkeep import keep_neighbours
from xdpp.runtime.interfaces import find_interface
from xdpp.runtime.system import NetworkNamespace
from xdpp.runtime.xdp.instance import Instance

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
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})  # the servers too, so no wake-up hides the path's cost
    try:
        packet_heading()
        for family in Family:
            _decision(family)
        _latency()
    finally:
        os.sched_setaffinity(0, allowed)


def _decision(family: Family) -> None:
    """The live program, twice. With every backend out, it hashes, reads its table and counts, but
    asks for no route. With them in and forwarding off, it also enters the lookup, which refuses."""
    random = np.random.default_rng(6)
    if family is Family.IPV4:
        backends = "203.0.113.11-203.0.113.26"
        sources, ports = (
            random.integers(1 << 24, 224 << 24, SAMPLES),
            random.integers(1024, 65536, SAMPLES),
        )
        mix = traffic.ipv4_traffic(
            sources, np.full(SAMPLES, TCP), ports, np.full(SAMPLES, 443), always(DROP)
        )
    else:
        backends = "2001:db8:1::10/124"
        networks = random.integers(0, 2**32, SAMPLES).tolist()
        mix = traffic.from_sources(
            family, [0x20010DB8 << 96 | n << 64 | 1 for n in networks], always(DROP)
        )
    with closing(NetworkNamespace()) as namespace, namespace.entered():
        _lay_link()
        text = f"set web = {{ {backends} }}\nrule web: balance web"
        alone, asking = subjects.load_policy(text), subjects.load_policy(text)
        layout = alone.manifest["xdp"]["forwarding"]
        take_out(alone.maps["pools"], layout, layout["pools"][0]["backends"])
        times = measure(mix, {"xdpp": Subject(alone.program), "asking": Subject(asking.program)})
    chosen, sent = [each.failed for each in _pool(asking).backends], 2 * ROUNDS * SAMPLES
    if {sum(chosen), _pool(alone).no_backend} != {sent} or max(chosen) > 1.05 * min(chosen):
        raise SystemExit(f"the {sent:,} packets were not spread over the backends: {chosen}")
    title = f"`balance` over 16 backends, IPv{family}"
    packet_row(f"{title}, with no route lookup", times, Target("empty", 3))
    with_lookup = times | {"xdpp": times["asking"]}
    packet_row(f"{title}, with a lookup that refuses at once", with_lookup, Target("empty"))


def _pool(instance: Instance) -> PoolStatus:
    status = read_forwarding(instance)
    assert status
    return status.pools[0]


def _lay_link() -> None:
    """For the backends to be on."""
    commands = ["link add eth0 up type veth", "link set veth0 up"]
    commands += [f"address add {each} dev eth0" for each in ("203.0.113.1/24", "2001:db8:1::1/64")]
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)
    for setting in ("ipv4/ip_forward", "ipv6/conf/all/forwarding"):
        Path("/proc/sys/net", setting).write_text("0")


def _latency() -> None:
    heading(
        "Request to nginx, median", "Direct return, us", "DNAT and SNAT, us", "Lower by", "Target"
    )
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        direct, proxied = (stack.enter_context(Farm(folder / name)) for name in ("direct", "proxy"))
        for farm in (direct, proxied):
            for index in range(len(farm.backends)):
                farm.serve(index, logs=False)
        stack.callback(_balance(direct).detach)
        proxied.balancer.run("iptables-restore", given=_PROXY)
        # Each must show the backend the address that its kind of hop does.
        farms = {CLIENTS[4][0]: direct, "203.0.113.2": proxied}
        for title, turn in (("A new connection", _on_new), ("An open connection", _on_open)):
            times: dict[str, list[float]] = {seen_as: [] for seen_as in farms}
            for _ in range(_TURNS):
                for seen_as, farm in farms.items():
                    with farm.client.namespace.entered():
                        times[seen_as] += turn(seen_as)
            ours, theirs = (statistics.median(each) for each in times.values())
            saved = 1 - ours / theirs
            row(
                title, f"{ours:.1f}", f"{theirs:.1f}", f"{saved:.0%}", verdict("16%", saved >= 0.16)
            )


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
