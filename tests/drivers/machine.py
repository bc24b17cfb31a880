"""Debian's Linux 6.12 under qemu. Each of its NICs leads to a tap in a private namespace."""

import json
import socket
import struct
import subprocess
from contextlib import ExitStack
from multiprocessing import Pipe
from pathlib import Path

import xdpp
from bench.farm import nginx
from tests.support.files import ROOT
from tests.support.network import CLIENT_MAC, HOST4, HOST6, HOST_MAC, Machine, wait_until
from tests.support.qemu import Image
from xdpp.artifact.build import Build
from xdpp.commands.apply import build_at

KERNEL = ROOT / ".cache/linux-6.12"
NICS = {  # in the order in which the guest finds them
    "eth0": "virtio-net-pci",
    "eth1": "virtio-net-pci",
    "eth2": f"vmxnet3,mac={HOST_MAC}",  # strips tags; resets its link, and in qemu its MAC
    "eth3": "e1000",  # has no XDP
}
PEER4, PEER6 = "203.0.113.2", "2001:db8:1::2"
SERVICE4, SERVICE6 = "192.0.2.80", "2001:db8:80::1"

_MODULES = (
    *(f"net/{folder}/**/*.ko.xz" for folder in ("802*", "bridge", "core", "llc", "tls", "xfrm")),
    *("net/**/netfilter/**/*.ko.xz", "lib/libcrc32c.ko.xz"),
    *(
        f"drivers/net/**/{name}.ko.xz"
        for name in ("virtio_net", "net_failover", "vmxnet3", "e1000")
    ),
    *(f"drivers/net/**/{name}.ko.xz" for name in ("bonding", "team", "*vlan", "vxlan", "veth")),
    *("net/ipv?/*tunnel*.ko.xz", "net/ipv4/ipip.ko.xz", "net/ipv6/sit.ko.xz"),
    "crypto/crc32c*.ko.xz",
)
_EVERY_PROTOCOL, _PACKET, _EXTRA_DATA, _IGNORE_OUTGOING, _HAS_TAG = 3, 263, 8, 23, 16


class Guest(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder, self._builds = folder, {}

    def boot(self):
        assert KERNEL.exists(), "apt has no Linux 6.12 here; unpack Debian's into .cache/linux-6.12"
        image = Image(KERNEL, self._folder)
        image.add_python("numpy", "click")
        image.add_modules(*_MODULES)
        image.add_network_tools()
        image.add_programs(sh="sh", sysctl="sysctl", nginx=nginx())
        self._pipe, far = Pipe()
        command = image.boot_command(Path(__file__).with_name("guest.py"))
        command += ["-cpu", "Nehalem,+rdrand", "-smp", "2", "-device", "virtio-serial"]
        command += ["-chardev", f"socket,id=host,fd={far.fileno()}"]
        command += ["-device", "virtserialport,chardev=host"]
        self.outside = Machine(self)
        self.outside.sysctl("net.ipv6.conf.default.accept_dad", 0)
        self.outside.ip(
            "link set lo up", *(f"address add {a} dev lo" for a in (SERVICE4, SERVICE6))
        )
        for name, model in NICS.items():  # a tap has the name of its NIC
            self.outside.ip(f"tuntap add {name} mode tap", f"link set {name} address {CLIENT_MAC}")
            command += ["-netdev", f"tap,id={name},ifname={name},script=no,downscript=no"]
            command += ["-device", f"{model},netdev={name},romfile="]
        self._console = self._folder / "console"
        with far, self._console.open("w") as console:
            streams = {"stdin": subprocess.DEVNULL, "stdout": console, "stderr": console}
            self.outside.start(*command, pass_fds=[far.fileno()], **streams)

    def call(self, function, *arguments, **options):
        """One of guest.py by its name, or any that the guest can import."""
        self._pipe.send((function, arguments, options))
        try:
            assert self._pipe.poll(300)
            result, failure = self._pipe.recv()
        except (AssertionError, EOFError, OSError):
            raise RuntimeError(f"the guest is gone:\n{self._console.read_text()[-3000:]}") from None
        if failure:
            raise failure
        return result

    def reset(self):
        self.call("reset", list(NICS))
        self.outside.ip(*(f"link set {name} down\naddress flush dev {name}" for name in NICS))

    def ip(self, *commands):
        return self.call("run", "ip", "-batch", "-", text="\n".join(commands))

    def link(self, name):
        return json.loads(self.call("run", "ip", "-json", "-d", "-s", "-s", "link", "show", name))[
            0
        ]

    def build(self, text):
        """Compiles it here. Returns its path in the guest."""
        if text not in self._builds:
            source = self._folder / f"p{len(self._builds)}.xdpp"
            source.write_text(text)
            self._builds[text] = Path("/tmp", source.stem)
            self.call(Build.write, Build(build_at(source, "auto").files), self._builds[text])
        return self._builds[text]

    def apply(self, text, names, mode="native", **options):
        return self.call(xdpp.apply, self.build(text), names, mode=mode, **options)

    def counts(self, name):
        return {rule.name: rule.packets for rule in self.call(xdpp.status, name).rules}

    def problems(self, text, names, mode="native"):
        found = self.call("doctor", self.build(text), names, mode)
        assert {each.check for each in found if not each.checked} <= {"backends"}, found
        return {each.check: each for each in found if each.level != "ok"}

    def carrier_changes(self, name):
        return self.link(name)["stats64"]["tx"]["carrier_changes"]

    def connect(self, device, nic, mtu=1500):
        """Gives the addresses to a device of the guest, and to the tap of a NIC below it."""
        self.outside.ip(f"link set {nic} mtu {mtu} up", *_addresses(nic, PEER4, PEER6))
        self.ip(
            f"link set {device} address {HOST_MAC} mtu {mtu} up", *_addresses(device, HOST4, HOST6)
        )
        wait_until(lambda: self.link(device)["operstate"] in ("UP", "UNKNOWN"), 30)


class Wire:
    """Frames to and from one NIC, with their tags in them."""

    def __init__(self, guest, nic):
        self._socket = guest.outside.packet_socket(nic, _EVERY_PROTOCOL)
        for option in (_EXTRA_DATA, _IGNORE_OUTGOING):
            self._socket.setsockopt(_PACKET, option, 1)

    def send(self, *frames):
        for frame in frames:
            self._socket.send(frame)

    def receive(self, is_wanted):
        while not is_wanted(frame := self._next()):
            pass
        return frame

    def _next(self):
        frame, ((*_, extra),), *_ = self._socket.recvmsg(2**16, socket.CMSG_SPACE(20))
        status, tag, kind = struct.unpack("=I12xHH", extra)
        return frame[:12] + struct.pack("!HH", kind, tag) * bool(status & _HAS_TAG) + frame[12:]


def _addresses(device, ipv4, ipv6):
    return f"address add {ipv4}/24 dev {device}", f"address add {ipv6}/64 dev {device} nodad"
