"""Reads what became of a program's steered and forwarded packets."""

from collections import Counter
from collections.abc import Iterator

from xdpp.artifact.xdp import Targets
from xdpp.runtime.datapaths import forwarding_status as report
from xdpp.runtime.datapaths.xdp.forwarding.backends import path_mtu
from xdpp.runtime.datapaths.xdp.forwarding.connections import count_connections
from xdpp.runtime.datapaths.xdp.forwarding.loader import Wired
from xdpp.runtime.datapaths.xdp.forwarding.pools import State, key_of, tally_of
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.linux.bpf.handles import Map

_POOL_COUNTS = 3  # as in pools.h


def read_forwarding(instance: Instance) -> report.ForwardingStatus | None:
    layout, wired = instance.manifest.targets, instance.record.forwarding
    if layout is None or wired is None:
        return None
    pools = tuple(_pools(instance, layout))
    devices = tuple(_devices(instance, layout, wired, pools))
    return report.ForwardingStatus(tuple(_cpus(instance, layout)), devices, pools, wired.untraced)


def _cpus(instance: Instance, layout: Targets) -> Iterator[report.CpuStatus]:
    queues = instance.maps.get("queues")
    for each in layout.cpus:
        counts = _totals(queues, each.cpu, 3) if queues else [None] * 3
        yield report.CpuStatus(each.cpu, each.queue, *counts)


def _pools(instance: Instance, layout: Targets) -> Iterator[report.PoolStatus]:
    if not layout.pools:
        return
    maps, wired = instance.maps, instance.record.forwarding
    down, draining = map(instance.pools.having, (State.DOWN, State.DRAINING))
    connections = count_connections(maps["connections"], wired.ids) if wired and wired.ids else {}

    def backend(address: str, tally: int) -> report.BackendStatus:
        packets, failed = _totals(maps["tallies"], tally, 2)
        mtu = path_mtu(maps["backends"], tally) if connections else None
        facts = address in draining, connections.get(address), mtu
        return report.BackendStatus(address, address not in down, packets, failed, *facts)

    for number, pool in enumerate(layout.pools):
        backends = tuple(backend(e, tally_of(pool, n)) for n, e in enumerate(pool.backends))
        _, no_backend = _totals(maps["tallies"], pool.tally, 2)
        places = range(_POOL_COUNTS * number, _POOL_COUNTS * (number + 1)) if connections else ()
        counts = (_totals(maps["pool_counts"], each, 1)[0] for each in places)
        yield report.PoolStatus(pool.name, pool.family, backends, no_backend, *counts)


def _devices(
    instance: Instance, layout: Targets, record: Wired, pools: tuple[report.PoolStatus, ...]
) -> Iterator[report.DeviceStatus]:
    """The program counts what it hands to the kernel, and the tracer what the kernel then drops."""
    unsent = instance.maps.get("unsent")
    names = [each.name for each in record.devices]
    if unsent is None:
        yield from (report.DeviceStatus(name, None, None) for name in dict.fromkeys(names))
        return
    offered, failed = Counter[str](), Counter[str]()
    for name, interface in zip(names, layout.interfaces, strict=False):
        handed, refused = _totals(instance.maps["tallies"], interface.tally, 2)
        offered[name] += handed + refused
        failed[name] += refused
    for backend in (backend for pool in pools for backend in pool.backends):
        offered[names[record.backends[backend.address]]] += backend.packets
    for place, name in enumerate(names):
        failed[name] += _totals(unsent, place, 1)[0]
    for name in dict.fromkeys(names):
        yield report.DeviceStatus(name, max(offered[name] - failed[name], 0), failed[name])


def _totals(per_cpu: Map, key: int, count: int) -> list[int]:
    words = memoryview(per_cpu.get(key_of(key))).cast("Q")
    return [sum(words[index::count]) for index in range(count)]
