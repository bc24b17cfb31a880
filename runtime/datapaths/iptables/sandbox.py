"""Runs a build's own rules on single frames, in a namespace that has only a loopback device.

Every address is local there, and every packet is dropped after its verdict. Each line that counts
gets a twin that logs, which is how the deciding rule is known.
"""

import fcntl
import socket
import struct
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from xdpp.artifact import netfilter_names as names
from xdpp.artifact.build import Build
from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.iptables.flows import note_connected_sockets
from xdpp.runtime.datapaths.iptables.script import Script
from xdpp.runtime.datapaths.iptables.set_parts import SetParts
from xdpp.runtime.datapaths.iptables.table import COUNTED
from xdpp.runtime.datapaths.sets import DynamicSet
from xdpp.runtime.linux import netlink
from xdpp.runtime.linux.nflog import Logged, LogGroup
from xdpp.runtime.linux.system import NetworkNamespace
from xdpp.runtime.linux.xtables import Iptables, change_sets

Endpoint = tuple[str, int]

LARGEST_FRAME = 66_000  # no IP packet reaches further

_TAG, _GROUP = "g00000", 1
_LOG = f"-j NFLOG --nflog-group {_GROUP} --nflog-size 8 --nflog-prefix"
_PATIENCE_SECONDS = 10
# An empty packet of protocol 253 from and to 192.0.2.1. It is told apart by the socket's mark.
_PROBE = bytes(12) + bytes.fromhex("0800 45000014 00000000 40fdf5ea c0000201 c0000201")
_SET_FLAGS, _SET_MTU, _UP = 0x8914, 0x8922, 1
_NEW_ROUTE, _CREATE, _TCP_REPAIR = 24, 0x400, 19


class Sandbox:
    def __init__(self, build: Build, iptables: Iptables) -> None:
        """Leaves out the rules that are unable."""
        self._iptables, self._layout = iptables, build.manifest.iptables
        self._rules = build.manifest.rules
        self._script = Script(build, _TAG, _TAG, [names.FILTER])
        self._sets = self._script.sets()
        self.packets: Counter[str] = Counter()
        self.bytes: Counter[str] = Counter()
        self.has_state = any("xdpp:" in "".join(each) for each in self._script.rules.values())
        self._open()

    def reset(self) -> None:
        self.packets.clear()
        self.bytes.clear()
        # A new namespace is quicker than emptying this one, and also forgets waiting fragments.
        remembers = self.has_state or self._layout.dynamic_sets or self._layout.reassembles
        if self._is_used and remembers:
            self.close()
            self._open()

    def run(self, frame: bytes) -> tuple[str, str | None] | None:
        """The verdict and the deciding rule, or None if the frame never reached the raw table."""
        self._is_used = True
        self._wire.send(frame)
        logged = self._log.read(0)
        if not logged or logged[-1].prefix != "passed":
            logged += self._until_probe()
        if not logged:
            return None
        decider = None
        for each in logged:
            if each.prefix.isdigit():
                rule = self._rules[int(each.prefix)]
                self.packets[rule.name] += 1
                self.bytes[rule.name] += each.length
                decider = rule.name if rule.verdict else decider
        return "pass" if logged[-1].prefix == "passed" else "drop", decider

    @contextmanager
    def connected(self, is_tcp: bool, local: Endpoint, remote: Endpoint) -> Iterator[None]:
        """A socket has these ends during the block. No packet is sent to make it."""
        with self._namespace.entered():
            family = socket.AF_INET6 if ":" in local[0] else socket.AF_INET
            handle = socket.socket(family, socket.SOCK_STREAM if is_tcp else socket.SOCK_DGRAM)
        with handle:
            handle.setsockopt(socket.SOL_IP, socket.IP_TRANSPARENT, 1)
            if is_tcp:
                handle.setsockopt(socket.SOL_TCP, _TCP_REPAIR, 1)
            handle.bind((*local, 0, 1) if family == socket.AF_INET6 else local)
            handle.connect((*remote, 0, 1) if family == socket.AF_INET6 else remote)
            with self._namespace.entered():
                note_connected_sockets(self._layout, _TAG)
            yield

    @contextmanager
    def dynamic_set(self, name: str) -> Iterator[DynamicSet]:
        self._is_used = True
        with self._namespace.entered():
            yield SetParts(self._layout, name, _TAG).as_set()

    def _open(self) -> None:
        self._namespace, self._is_used = NetworkNamespace(), False
        cleanup = ExitStack()
        self.close = weakref.finalize(self, cleanup.close)
        cleanup.callback(self._namespace.close)
        with self._namespace.entered():
            change_sets(self._sets)
            for family, lines in self._script.rules.items():
                self._iptables.restore(family, list(self._watched(lines)))
            self._log = LogGroup(_GROUP)
            cleanup.callback(self._log.close)
            self._wire, self._probes = (
                cleanup.enter_context(socket.socket(socket.AF_PACKET, socket.SOCK_RAW))
                for _ in "12"
            )
            _start_loopback(self._wire)
            self._probes.setsockopt(socket.SOL_SOCKET, socket.SO_MARK, 1)
            for each in (self._wire, self._probes):
                each.bind(("lo", 0))

    def _watched(self, lines: list[str]) -> Iterator[str]:
        numbers = {names.label(rule.name): number for number, rule in enumerate(self._rules)}
        for line in lines:
            if counted := COUNTED.match(line):
                yield f"{counted[1]} {_LOG} {numbers[counted[2]]}"
            if not line.endswith(f"-j xdpp.{_TAG}.{names.MISSING}"):
                yield line
        yield f"-A PREROUTING -m mark --mark 1 {_LOG} probe"
        yield "-A PREROUTING -m mark --mark 1 -j DROP"
        for target in (f"{_LOG} arrived", f"-j xdpp.{_TAG}.{names.FILTER}", f"{_LOG} passed"):
            yield f"-A PREROUTING {target}"
        yield from ("-A PREROUTING -j DROP", "-A OUTPUT -j DROP")

    def _until_probe(self) -> list[Logged]:
        """A packet that follows the frame shows when the kernel has finished with it."""
        self._probes.send(_PROBE)
        logged: list[Logged] = []
        while not any(each.prefix == "probe" for each in logged):
            if not (more := self._log.read(_PATIENCE_SECONDS)):
                raise XdppError("netfilter stopped reporting verdicts", "`dmesg` may say why")
            logged += more
        return [each for each in logged if each.prefix != "probe"]


def _start_loopback(handle: socket.socket) -> None:
    fcntl.ioctl(handle, _SET_MTU, struct.pack("16si20x", b"lo", LARGEST_FRAME))
    fcntl.ioctl(handle, _SET_FLAGS, struct.pack("16sh22x", b"lo", _UP))
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as routes:
        for family in (socket.AF_INET, socket.AF_INET6):
            # ip route add local default dev lo
            route = struct.pack("=B3xBBBB4x", family, 255, 3, 254, 2)
            device = netlink.attribute(4, struct.pack("=I", 1))
            netlink.ask(routes, _NEW_ROUTE, _CREATE | netlink.ACKNOWLEDGE, route + device)
