"""Debian 12 with systemd under qemu. Its two NICs lead to taps in a private namespace."""

import socket
import struct
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress

from tests.packages.debian import Root, built, run
from tests.support.network import Machine, drain, wait_until
from xdpp.reference.frames import checksum

# systemd-networkd configures the first, and ifupdown the second. The guest is .1 on each.
NETWORKS = {"eth0": "203.0.113", "eth1": "198.51.100"}
ADMIN, PEERS = 2, range(10, 14)

_PACKAGES = (
    *("linux-image-cloud-amd64", "systemd-sysv", "udev", "dbus", "openssh-server"),
    *("ifupdown", "ipset", "iptables", "nftables"),
)
_FILES = {
    "etc/fstab": "/dev/vda / ext4 defaults 0 0\n",
    "etc/resolv.conf": "",
    "etc/systemd/network/eth0.network": (
        f"[Match]\nName=eth0\n[Network]\nAddress={NETWORKS['eth0']}.1/24\nLinkLocalAddressing=no\n"
    ),
    "etc/network/interfaces": (
        f"auto eth1\niface eth1 inet static\naddress {NETWORKS['eth1']}.1/24\n"
    ),
}
_ECHO, _ECHO_REPLY = 8, 0
_BOOT_SECONDS = 400


class Guest(ExitStack):
    """It has what xdpp-runtime depends on, and that package and the builds in /srv."""

    def __init__(self, folder):
        super().__init__()
        self._folder, self._key, self._disk = folder, folder / "key", folder / "disk"

    def prepare(self, builds):
        root = Root.bootstrap(self._folder / "root", *_PACKAGES).install(built("xdpp-runtime"))
        root.run("dpkg", "--purge", "xdpp-runtime")
        # nftables flushes every table as it starts.
        root.run("systemctl", "enable", "systemd-networkd", "nftables")
        root.run("systemctl", "mask", "apt-daily.timer", "apt-daily-upgrade.timer")
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self._key)
        root.write("root/.ssh/authorized_keys", self._key.with_suffix(".pub").read_text())
        for path, text in _FILES.items():
            root.write(path, text)
        for each in builds:
            root.put(each)
        for name in ("vmlinuz", "initrd.img"):
            run("cp", *root.path.glob(f"boot/{name}-*"), self._folder / name)
        run("mke2fs", "-q", "-t", "ext4", "-d", root.path, self._disk, "2G")
        self.callback(self._disk.unlink)
        root.delete()

        self._outside = Machine(self)
        for name, network in NETWORKS.items():
            self._outside.ip(
                f"tuntap add {name} mode tap",
                f"link set {name} up",
                *(f"address add {network}.{each}/24 dev {name}" for each in (ADMIN, *PEERS)),
            )

    def boot(self):
        """Returns, for each NIC, the peers that got an answer at any time until it had started."""
        command = ["qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem,+rdrand", "-m", "1024"]
        command += ["-nographic", "-no-reboot", "-drive", f"file={self._disk},format=raw,if=virtio"]
        command += ["-kernel", self._folder / "vmlinuz", "-initrd", self._folder / "initrd.img"]
        command += ["-append", "root=/dev/vda console=ttyS0 net.ifnames=0 mitigations=off quiet"]
        for name in NETWORKS:
            command += ["-netdev", f"tap,id={name},ifname={name},script=no,downscript=no"]
            command += ["-device", f"virtio-net-pci,netdev={name},mac={_mac(name)},romfile="]
        with self.pinging() as answered, (self._folder / "console").open("a") as console:
            streams = {"stdin": subprocess.DEVNULL, "stdout": console, "stderr": console}
            self._qemu = self._outside.start(*command, **streams)
            wait_until(self._has_started, _BOOT_SECONDS)
        return answered

    def _has_started(self):
        assert self._qemu.poll() is None, (self._folder / "console").read_text()[-3000:]
        return self.ssh("systemctl is-system-running --wait", check=False).stdout

    def reboot(self):
        self.ssh("systemctl reboot", check=False)
        assert self._qemu.wait(_BOOT_SECONDS) == 0
        return self.boot()

    def cut_power(self):
        self._qemu.kill()
        self._qemu.wait()
        return self.boot()

    def ssh(self, command, check=True):
        options = "StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "ConnectTimeout=30"
        words = ["ssh", "-F", "none", "-i", self._key, *(f"-o{each}" for each in options)]
        words += ["-b", f"{NETWORKS['eth0']}.{ADMIN}", f"root@{NETWORKS['eth0']}.1", command]
        return self._outside.run(*words, check=check, timeout=_BOOT_SECONDS, input="")

    @contextmanager
    def pinging(self):
        """Each peer pings 20 times a second, with no wait for ARP. Gives those with answers."""
        answered, is_over = {name: set() for name in NETWORKS}, threading.Event()
        request = struct.pack("!BB6x", _ECHO, 0)
        request = request[:2] + checksum(request) + request[4:]

        def ping(sockets):
            while not is_over.wait(0.05):
                for (name, peer), each in sockets.items():
                    if any(data[20] == _ECHO_REPLY for data, _ in drain(each)):
                        answered[name].add(peer)
                    with suppress(OSError):  # the tap has no carrier yet, or its queue is full
                        each.sendto(request, (f"{NETWORKS[name]}.1", 0))

        with ExitStack() as stack:
            sockets = {
                (n, p): stack.enter_context(self._socket(n, p)) for n in NETWORKS for p in PEERS
            }
            for name, network in NETWORKS.items():
                self._outside.ip(f"neighbour replace {network}.1 lladdr {_mac(name)} dev {name}")
            thread = threading.Thread(target=ping, args=[sockets])
            thread.start()
            stack.callback(thread.join)
            stack.callback(is_over.set)
            yield answered

    def _socket(self, name, peer):
        with self._outside.namespace.entered():
            made = socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_ICMP)
        made.bind((f"{NETWORKS[name]}.{peer}", 0))
        return made


def _mac(name):
    return f"02:00:00:00:01:0{name[-1]}"
