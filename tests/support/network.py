"""A host and a client, each in a namespace of its own, joined by a veth pair and nothing else."""

import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import xdpp
from bench.iproute import run_batch
from xdpp.commands.explain import read_packet
from xdpp.reference.frames import checksum, encode
from xdpp.runtime.linux.system import NetworkNamespace

HOST4, HOST6 = "203.0.113.1", "2001:db8:1::1"
CLIENTS4 = [f"198.51.100.{number}" for number in range(1, 7)]
CLIENTS6 = [f"2001:db8:{number}::2" for number in range(10, 14)]
HOST_MAC, CLIENT_MAC = "02:00:00:00:00:02", "02:00:00:00:00:01"  # those of `encode`


def frame_of(text):
    return encode(read_packet(text))


def endpoint(address, port):
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def wait_until(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


class Machine:
    def __init__(self, cleanup):
        self.namespace = NetworkNamespace()
        self._cleanup = cleanup
        cleanup.callback(self.namespace.close)

    def run(self, *command, check=True, **options):
        with self.namespace.entered():
            options = {"capture_output": True, "text": True, "timeout": 120, **options}
            result = subprocess.run([str(part) for part in command], **options)
        assert not check or result.returncode == 0, result.stderr
        return result

    def start(self, *command, **options):
        with self.namespace.entered():
            process = self._cleanup.enter_context(
                subprocess.Popen(list(map(str, command)), **options)
            )
        self._cleanup.callback(process.kill)
        return process

    def ip(self, *commands):
        run_batch(self.namespace, *commands)

    def sysctl(self, name, value):
        with self.namespace.entered(), open("/proc/sys/" + name.replace(".", "/"), "w") as setting:
            setting.write(str(value))

    def socket(self, address, kind, port=0):
        with self.namespace.entered():
            made = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, kind)
        self._cleanup.enter_context(made).settimeout(10)
        made.bind((address, port))
        return made

    def packet_socket(self, interface, protocol=0):
        with self.namespace.entered():
            made = self._cleanup.enter_context(socket.socket(socket.AF_PACKET, socket.SOCK_RAW))
            made.bind((interface, protocol))
        made.settimeout(10)
        return made

    def xdpp(self, *arguments, check=True, **options):
        result = self.run(sys.executable, "-m", "xdpp", *arguments, check=check, **options)
        assert "Traceback" not in result.stderr
        return result


class Network(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.host, self.client = Machine(self), Machine(self)
        self.host.ip(
            f"link add eth0 address {HOST_MAC} type veth "
            f"peer name eth0 address {CLIENT_MAC} netns {self.client.namespace.path}"
        )
        for machine, last in ((self.host, 1), (self.client, 2)):
            machine.sysctl("net.ipv6.conf.eth0.accept_dad", 0)
            machine.ip(
                "link set lo up",
                "link set eth0 up",
                f"address add 203.0.113.{last}/24 dev eth0",
                f"address add 2001:db8:1::{last}/64 dev eth0 nodad",
            )
            # Real checksums on the wire; and GRO, without which the peer loses an XDP_TX. Some
            # kernels take note of that only while the link is up.
            machine.run("ethtool", "-K", "eth0", "tx", "off", "gro", "on" if last == 2 else "off")
        self.client.ip(*(f"address add {each} dev eth0" for each in CLIENTS4 + CLIENTS6))
        routes = ("198.51.100.0/24 via 203.0.113.2", "198.18.0.0/15 via 203.0.113.2")
        self.host.ip(
            *(f"route add {route}" for route in (*routes, "2001:db8::/32 via 2001:db8:1::2"))
        )
        self._wire = self.client.packet_socket("eth0")

    def apply(self, text, interfaces="eth0", **options):
        path = self.folder / "live.xdpp"
        path.write_text(text)
        with self.host.namespace.entered():
            return xdpp.apply(path, interfaces, **options)

    def status(self, interface="eth0"):
        with self.host.namespace.entered():
            return xdpp.status(interface)

    def packets(self, rule, interface="eth0"):
        return next(each.packets for each in self.status(interface).rules if each.name == rule)

    def set(self, *arguments, check=True):
        return self.host.xdpp("set", *arguments, "--dev", "eth0", check=check)

    def entries(self, name):
        listed = json.loads(self.set("list", name, "--format", "json").stdout)
        return {entry["prefix"]: entry for entry in listed["entries"]}

    def inject(self, *frames):
        """Raw frames, or packets as a test block writes them, from the client's end."""
        for frame in frames:
            self._wire.send(frame_of(frame) if isinstance(frame, str) else frame)

    def passes(self, source, port=9):
        """Whether a UDP packet from this source is passed. A socket takes it, so none answers."""
        destination = HOST6 if ":" in source else HOST4

        def drops():
            return sum(rule.packets for rule in self.status().rules if rule.verdict == "drop")

        with self.host.socket(destination, socket.SOCK_DGRAM, port) as server:
            frame = bytearray(
                frame_of(f"udp {endpoint(source, 4000)} > {endpoint(destination, port)}")
            )
            if ":" in source:  # IPv6 insists on a checksum
                frame[-2:] = udp6_checksum(frame)
            dropped = drops()
            self.inject(bytes(frame))
            arrivals = []
            wait_until(lambda: arrivals.extend(drain(server)) or arrivals or drops() > dropped)
        return bool(arrivals)


def udp6_checksum(frame):
    return checksum(bytes(frame[22:]) + bytes([0, 17]) + bytes(frame[18:20]))


def drain(server):
    """Every datagram that is waiting, as (data, source address)."""
    found = []
    server.setblocking(False)
    try:
        while True:
            data, source = server.recvfrom(65536)
            found.append((data, source[0]))
    except BlockingIOError:
        return found
