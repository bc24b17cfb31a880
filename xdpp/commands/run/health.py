"""Looks after a running policy's backends, for `xdpp run`."""

import socket
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ipaddress import ip_address

from xdpp.artifact.build import Build
from xdpp.artifact.xdp import Targets
from xdpp.commands.run.probes import fault_of
from xdpp.common.errors import XdppError
from xdpp.model.names import ACK, SYN, TCP
from xdpp.model.packet import Fragment, Packet, header_length
from xdpp.model.policy import Tunnel, Verdict
from xdpp.model.prefix import Family
from xdpp.model.printer import format_packet
from xdpp.reference.interpreter import Interpreter
from xdpp.runtime.datapaths.xdp.filter import XdpFilter
from xdpp.runtime.datapaths.xdp.forwarding.host import family_and_bytes, route_to
from xdpp.runtime.datapaths.xdp.forwarding.links import keep_neighbours
from xdpp.runtime.datapaths.xdp.forwarding.pools import State
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.lifecycle.live import running
from xdpp.runtime.linux.interfaces import find_interface

_INTERVAL_SECONDS = 1
_ROUNDS_TO_CHANGE = 2  # so that one lost SYN moves no flow


class Backends:
    """Keeps their neighbour entries, which the kernel forgets when a link goes down. Given a port,
    it also takes out those that accept no connection there, and puts them back."""

    def __init__(self, names: Sequence[str], port: int | None, note: Callable[[str], None]) -> None:
        self._names, self._port, self._note = names, port, note
        self._down: set[str] = set()
        self._doubts: Counter[str] = Counter()  # rounds in a row that spoke against its state
        self._next_round = 0.0
        for instance in self._balancers() if port else ():  # as an earlier `run` left them
            self._down |= instance.pools.having(State.DOWN)

    def check(self, build: Build) -> None:
        """Refuses a policy that would drop the answers to the probes, and so every backend."""
        pools = targets.pools if self._port and (targets := build.manifest.targets) else []
        for backend in (address for pool in pools for address in pool.backends):
            if socket.if_indextoname(route_to(backend).hop.ifindex) not in self._names:
                continue
            with socket.socket(family_and_bytes(backend)[0], socket.SOCK_DGRAM) as unsent:
                unsent.connect((backend, 1))
                own, port = unsent.getsockname()[:2]
            answer = _syn_ack(backend, self._port, own, port)
            outcome = Interpreter(build.policy).run(answer)
            if outcome.verdict is not Verdict.PASS:
                message = f"the rule `{outcome.rule}` would stop the health check's answers"
                hint = "add `rule probes: pass if tcp and established` above it"
                raise XdppError(f"{message}, such as {format_packet(answer)}", hint)

    def tend(self) -> None:
        """Call it often: it does nothing until a round is due."""
        if time.monotonic() < self._next_round:
            return
        self._next_round = time.monotonic() + _INTERVAL_SECONDS
        if self._port:
            backends: dict[str, set[Tunnel]] = {}
            for pool in (each for live in self._balancers() for each in _targets(live).pools):
                # A backend need have no device for its own family, if it is sent none of that.
                tunnels = (pool.tunnels or ()) if pool.family in (pool.carries or ()) else ()
                for address in pool.backends:
                    backends.setdefault(address, set()).update(tunnels)
            self._judge(backends, self._port)
        self.enforce()

    def enforce(self) -> None:
        """A program that has just been applied starts with every backend in."""
        for instance in self._balancers():
            down = self._down.intersection(_targets(instance).backends)
            if self._port and instance.pools.having(State.DOWN) != down:
                instance.pools.give(State.DOWN, down)
            with suppress(OSError):  # its interface is gone, which `status` and `doctor` show
                keep_neighbours(instance)

    def _judge(self, backends: dict[str, set[Tunnel]], port: int) -> None:
        self._down &= set(backends)
        with ThreadPoolExecutor(len(backends) or 1) as pool:
            faults = list(pool.map(lambda each: fault_of(each, port, backends[each]), backends))
        for backend, fault in zip(backends, faults, strict=True):
            has_changed = bool(fault) != (backend in self._down)
            self._doubts[backend] = self._doubts[backend] + 1 if has_changed else 0
            if self._doubts[backend] == _ROUNDS_TO_CHANGE:
                self._doubts[backend] = 0
                self._down ^= {backend}
                self._note(f"backend {backend} is " + (f"out: {fault}" if fault else "back in"))

    def _balancers(self) -> Iterator[Instance]:
        """Each while no other command can replace it."""
        for name in self._names:
            with suppress(XdppError, OSError), running(find_interface(name)) as live:
                if isinstance(live, XdpFilter) and "pools" in live.instance.maps:
                    yield live.instance


def _syn_ack(src: str, sport: int | None, dst: str, dport: int) -> Packet:
    family = Family(ip_address(src).version)
    length = header_length(family, TCP, Fragment.WHOLE, has_mss=True)
    return Packet(
        *(family, int(ip_address(src)), int(ip_address(dst)), TCP, length),
        sport=sport,
        dport=dport,
        tcp_flags=SYN | ACK,
        tcp_mss=1460,
        established=True,
    )


def _targets(instance: Instance) -> Targets:
    assert instance.manifest.targets
    return instance.manifest.targets
