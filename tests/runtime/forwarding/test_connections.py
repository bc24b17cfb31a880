"""The table of connections, also when it is full."""

from functools import cache

import numpy as np
import pytest

from tests.runtime.forwarding.frames import too_big
from tests.support.files import policy_of
from tests.support.network import endpoint, frame_of
from xdpp.commands.engines import XdpEngine
from xdpp.compiler.passes.optimize import optimize
from xdpp.compiler.pipeline import build_program
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.xdp.forwarding import connections
from xdpp.runtime.datapaths.xdp.forwarding.connections import count_connections, ids_for, keep_idle
from xdpp.runtime.datapaths.xdp.forwarding.pools import State

pytestmark = pytest.mark.kernel

A, B = "203.0.113.11", "203.0.113.12"
SYN_SEEN, SEEN_ONCE, FIN_SEEN, FLOWING = range(4)


@cache
def build():
    return build_program(optimize(policy_of(f"set web = {{ {A}, {B} }}\nrule web: balance web")))


class Balancer:
    def __init__(self, ends=("198.18.0.1", "192.0.2.80")):
        self.engine, self._ends = XdpEngine(build()), ends
        self.pools = self.engine.sandbox.instance.pools
        self.table = np.frombuffer(self.engine.sandbox.instance.maps["connections"].memory, "<u8")

    def send(self, flags, ports=range(1000, 1040)):
        client, service = self._ends
        texts = (f"tcp {endpoint(client, n)} > {endpoint(service, 80)} {flags}" for n in ports)
        return {self.engine.run(frame_of(each)).target for each in texts}

    def drain(self, *backends):
        self.pools.give(State.DRAINING, backends)

    def fill(self, stage):
        self.table[:] = np.random.default_rng(1).integers(1, 2**31, len(self.table)) << 32 | stage


@pytest.mark.parametrize(
    "ends",
    [("198.18.0.1", "192.0.2.80", "198.18.0.9"), ("2001:db8::1", "2001:db8:80::1", "2001:db8::9")],
)
def test_a_connection_s_life(ends):
    balancer = Balancer(ends[:2])
    balancer.drain(B)
    assert balancer.send("syn") == {A}
    balancer.drain(A)
    assert balancer.send("ack") == balancer.send("syn") == balancer.send("ack") == {A}
    reply = frame_of(f"tcp {endpoint(ends[1], 80)} > {endpoint(ends[0], 1000)}")
    assert balancer.engine.run(too_big(ends[2], reply)).target == A
    balancer.engine.wait(3600 * SECOND)
    assert balancer.send("ack") == balancer.send("fin|ack") == balancer.send("ack") == {A}
    assert balancer.send("syn") == balancer.send("ack") == {B}


def test_a_backend_that_is_down_loses_its_connections_unless_it_drains():
    balancer = Balancer()
    balancer.drain(B)
    assert balancer.send("ack") == {A}
    balancer.drain(A)
    balancer.pools.give(State.DOWN, [A])
    assert balancer.send("ack") == {A}
    balancer.drain()
    assert balancer.send("ack") == {B}


@pytest.mark.parametrize(
    ("flags", "stage"), [("syn", SEEN_ONCE), ("syn", FIN_SEEN), ("syn", FLOWING), ("ack", FLOWING)]
)
def test_a_flood_pushes_no_connection_out(flags, stage):
    balancer = Balancer()
    balancer.fill(stage)
    before = balancer.table.copy()
    assert balancer.send(flags, range(1000, 2000)) == {A, B}
    assert (balancer.table == before).all()


@pytest.mark.parametrize(("stage", "idle"), [(SYN_SEEN, 0), (SEEN_ONCE, 0), (FLOWING, 1000)])
def test_a_connection_finds_room_after_a_flood(stage, idle):
    balancer = Balancer()
    balancer.fill(stage)
    balancer.engine.wait(idle * SECOND)
    balancer.drain(B)
    assert balancer.send("syn") == balancer.send("ack") == {A}
    balancer.drain(A)
    assert balancer.send("ack") == {A}


def test_abandoned_connections_do_not_come_back_during_a_drain(monkeypatch):
    balancer, stamps = Balancer(), np.arange(2**16, dtype="<u8")
    table = balancer.engine.sandbox.instance.maps["connections"]
    balancer.table[: 2**16] = (stamps + 1) << 32 | stamps << 16 | 7 << 2 | FLOWING

    def count_at(stamp):
        monkeypatch.setattr(connections, "coarse_time", lambda: stamp << 32)
        return count_connections(table, {A: 7})[A]

    assert count_at(100) == 211
    keep_idle(table)
    assert [count_at(each) for each in (100, 200, 311, 30_000)] == [211, 111, 0, 0]
    assert (balancer.table[: 2**16] >> 32 == stamps + 1).all()


def test_ids_differ_and_outlast_a_change():
    many = [f"198.18.{n // 250}.{n % 250}" for n in range(2000)]
    first = ids_for(many[:1000], {})
    second = ids_for(many[:499:-1], first)
    assert len(set((first | second).values())) == 2000
    assert all(second[each] == first[each] for each in many[500:1000])
