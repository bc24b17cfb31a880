"""A client and a host, each with a namespace and a core of its own, joined only by a veth pair."""

import json
import os
import re
import secrets
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from ipaddress import IPv4Network
from pathlib import Path

from xdpp.runtime.linux.system import NetworkNamespace

HOST, CLIENT = "203.0.113.1", "203.0.113.2"
HOST_MAC, CLIENT_MAC = "02:00:00:00:00:02", "02:00:00:00:00:01"
FORGED = IPv4Network("198.18.0.0/15")

USUAL_MODERATION = 100e-6  # seconds


class Machine:
    def __init__(self, core: int, cleanup: ExitStack) -> None:
        self.namespace = NetworkNamespace()
        self.core = core
        self.device = f"veth{secrets.token_hex(3)}"  # only its name tells whose a NAPI thread is
        self._cleanup = cleanup
        cleanup.callback(self.namespace.close)

    @contextmanager
    def entered(self) -> Iterator[None]:
        allowed = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {self.core})
        try:
            with self.namespace.entered():
                yield
        finally:
            os.sched_setaffinity(0, allowed)

    def run(self, *command: str | Path, given: str = "") -> str:
        with self.namespace.entered():
            result = subprocess.run(command, input=given, capture_output=True, text=True)
        if result.returncode != 0:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{result.stderr}")
        return result.stdout

    def serve(self, port: int, *command: str | Path) -> None:
        """Starts a server on this machine's core, and waits until it listens."""
        with self.entered():
            server = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        self._cleanup.enter_context(server)
        self._cleanup.callback(server.kill)
        while not self.run("ss", "--no-header", "--listening", "--tcp", f"sport = {port}"):
            if server.poll() is not None:
                raise SystemExit(f"{command[0]} did not start")
            time.sleep(0.01)

    def sysctl(self, name: str, value: int) -> None:
        with self.namespace.entered():
            Path("/proc/sys", *name.split(".")).write_text(str(value))

    def statistic(self, name: str) -> int:
        """By the name that nstat gives it."""
        found = self.run("nstat", "--ignore", "--noupdate", "--zeros", "--json", name)
        return int(json.loads(found)["kernel"][name])

    def frames_sent(self) -> int:
        (link,) = json.loads(self.run("ip", "-json", "-stats", "link", "show", self.device))
        return int(link["stats64"]["tx"]["packets"])

    def frames_polled(self) -> int:
        """Those that NAPI took from the ring."""
        counts = re.findall(r"_xdp_packets: (\d+)", self.run("ethtool", "-S", self.device))
        return sum(map(int, counts))

    def drop_at_ingress(self, match: str, sets: str = "") -> None:
        """With nftables, at the earliest hook that it has."""
        hook = f"type filter hook ingress device {self.device} priority 0"
        chain = f"chain ingress {{ {hook}; {match} counter name dropped drop; }}"
        lines = ["table netdev flood {", "counter dropped {}", sets, chain, "}"]
        self.run("nft", "-f", "-", given="\n".join(lines))

    def dropped_at_ingress(self) -> int:
        listed = self.run("nft", "--json", "list", "counter", "netdev", "flood", "dropped")
        return int(json.loads(listed)["nftables"][-1]["counter"]["packets"])

    def receive_in_a_thread(self, folder: Path) -> None:
        """Left alone, veth would do the receiver's work in a softirq on the sender's core."""
        mount = folder / self.device
        mount.mkdir()
        with self.namespace.entered():
            self._cleanup.enter_context(mounted("sysfs", mount))
        self._settings = mount / "class/net" / self.device
        (self._settings / "threaded").write_text("1")
        self.moderate(USUAL_MODERATION)
        self._thread = _napi_thread(self.device)
        os.sched_setaffinity(int(self._thread.name), {self.core})

    def moderate(self, seconds: float) -> None:
        """While busy, polls this often, as a NIC moderates its interrupts.

        Otherwise a fast filter is woken for every frame, and its time is that of the wake-up.
        """
        (self._settings / "gro_flush_timeout").write_text(str(round(seconds * 1e9)))
        (self._settings / "napi_defer_hard_irqs").write_text("1")

    def receiving_nanoseconds(self) -> int:
        """The scheduler's exact count, where /proc/stat would only sample at each tick."""
        return int((self._thread / "schedstat").read_text().split()[0])


class Testbed(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="xdpp-flood-")))
        cores = os.sched_getaffinity(0)
        self.client, self.host = Machine(min(cores), self), Machine(max(cores), self)
        self._wire_up()
        # Answers to forged sources end here. Neither machine has a way out in any case.
        self.client.drop_at_ingress(f"ip daddr {FORGED}")

    def _wire_up(self) -> None:
        host, client = self.host, self.client
        queues = "numrxqueues 1 numtxqueues 1"
        pair = (
            f"link add {host.device} address {HOST_MAC} {queues} type veth peer name "
            f"{client.device} address {CLIENT_MAC} {queues} netns {client.namespace.path}"
        )
        host.run("ip", *pair.split())
        for machine, own, other, mac in (
            (host, HOST, CLIENT, CLIENT_MAC),
            (client, CLIENT, HOST, HOST_MAC),
        ):
            # With no offloads and with GRO, every frame takes the ring, whatever the filter.
            machine.run("ethtool", "-K", machine.device, "tx", "off", "gro", "on")
            # With no ARP and no IPv6, the link carries only what an experiment sends.
            commands = [
                f"link set {machine.device} addrgenmode none",
                f"link set {machine.device} up",
                f"address add {own}/24 dev {machine.device}",
                f"neighbour add {other} lladdr {mac} dev {machine.device}",
            ]
            machine.run("ip", "-batch", "-", given="\n".join(commands))
        host.run("ip", "route", "add", str(FORGED), "via", CLIENT)


@contextmanager
def mounted(kind: str, folder: Path) -> Iterator[None]:
    subprocess.run(["mount", "-t", kind, kind, folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def _napi_thread(device: str) -> Path:
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has just ended
            if (process / "comm").read_text().startswith(f"napi/{device}"):
                return process
    raise SystemExit("the NAPI thread is not visible here; run this outside a container")
