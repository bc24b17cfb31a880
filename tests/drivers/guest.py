"""The only lasting process of the emulated machine: calls what the host asks it to."""

import ctypes
import os
import shutil
import socket
import struct
import subprocess
import time
import traceback
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from pathlib import Path

from click.testing import CliRunner

import xdpp
from xdpp.cli import cli
from xdpp.commands.apply import build_at
from xdpp.runtime.doctor import examine
from xdpp.runtime.linux.interfaces import find_interfaces
from xdpp.runtime.state import history

EVERY_PROTOCOL, FORCE_RECEIVE_BUFFER = 3, 33
sockets, cleanup = {}, ExitStack()


def run(*command, text=None):
    result = subprocess.run(command, input=text, text=True, capture_output=True)
    if result.returncode:
        raise RuntimeError(result.stderr)
    return result.stdout


def sysctl(settings):
    for name, value in settings.items():
        Path("/proc/sys/net", name).write_text(str(value))


def doctor(build, names, mode):
    return examine(find_interfaces(names), build_at(build, mode), mode)


def command(*words):
    """Its exit status, and what it says on standard error."""
    result = CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)
    return result.exit_code, result.stderr


def watch(device):
    """From now on, `watched` has the frames that the stack gets on it."""
    made = sockets["watch"] = cleanup.enter_context(
        socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    )
    made.setsockopt(socket.SOL_SOCKET, FORCE_RECEIVE_BUFFER, 2**26)
    made.bind((device, EVERY_PROTOCOL))
    made.settimeout(30)


def watched(last):
    return list(iter(lambda: sockets["watch"].recv(2**16), last))


def listen(port):
    made = socket.create_server(("::", port), family=socket.AF_INET6, dualstack_ipv6=True)
    sockets["listen"] = cleanup.enter_context(made)
    made.settimeout(10)


def receive(size):
    """From the next connection."""
    connection = cleanup.enter_context(sockets["listen"].accept()[0])
    connection.settimeout(30)
    # Or it would linger, and take the next test's SYN from the same port.
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    return connection.makefile("rb").read(size)


def start_nginx(settings):
    """It works in /tmp/nginx."""
    for folder in ("/tmp/nginx", "/etc"):
        os.makedirs(folder, exist_ok=True)
    Path("/tmp/nginx/conf").write_text(settings)
    Path("/etc/passwd").write_text("root:x:0:0::/:\n")
    Path("/etc/group").write_text("root:x:0:\n")
    server = subprocess.Popen(["nginx", "-p", "/tmp/nginx", "-c", "conf", "-e", "stderr"])
    cleanup.callback(shutil.rmtree, "/tmp/nginx")
    cleanup.enter_context(server)
    cleanup.callback(server.kill)
    while server.poll() is None and not Path("/tmp/nginx/pid").exists():
        time.sleep(0.05)


def ask(address, port):
    """From an unconnected socket, for which `answer` then waits."""
    made = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM)
    sockets["ask"] = cleanup.enter_context(made)
    made.settimeout(10)
    made.sendto(b"?", (address, port))


def answer():
    return sockets["ask"].recv(2**16)


def lose_pins():
    """As a reboot does."""
    shutil.rmtree("/sys/fs/bpf/xdpp")
    while "prog/xdp" in run("ip", "link"):
        time.sleep(0.05)


def reset(nics):
    cleanup.close()
    if names := history.interfaces():
        xdpp.detach(names)
    subprocess.run(
        ["modprobe", "--remove", "ipip", "sit"], capture_output=True
    )  # and their devices
    for _, name in socket.if_nameindex():
        with suppress(RuntimeError):  # it went with the one below
            if name not in ("lo", *nics):
                run("ip", "link", "delete", name)
    commands = [f"link set {name} down mtu 1500\naddress flush dev {name}" for name in nics]
    run("ip", "-batch", "-", text="\n".join(commands))
    run("ethtool", "-K", "eth2", "rxvlan", "on")
    sysctl({"ipv4/ip_forward": 1, "ipv6/conf/all/forwarding": 1})  # only a change reaches all
    sysctl({"ipv4/ip_forward": 0, "ipv6/conf/all/forwarding": 0})


def serve(host):
    while True:
        function, arguments, options = host.recv()
        try:
            host.send((globals().get(function, function)(*arguments, **options), None))
        except Exception as failure:
            failure.add_note(traceback.format_exc())
            host.send((None, failure))


MOUNTS = {"/proc": "proc", "/sys": "sysfs", "/sys/fs/bpf": "bpf", "/dev": "devtmpfs"}
for folder, kind in (MOUNTS | {"/tmp": "tmpfs", "/run": "tmpfs"}).items():
    os.makedirs(folder, exist_ok=True)
    ctypes.CDLL(None).mount(kind.encode(), folder.encode(), kind.encode(), 0, None)
sysctl({"ipv6/conf/default/accept_dad": 0})
run("ip", "link", "set", "lo", "up")
run("modprobe", "bonding", "max_bonds=0")
run("modprobe", "--all", "virtio_net", "vmxnet3", "e1000")
(port,) = Path("/dev").glob("vport*")
serve(Connection(os.open(port, os.O_RDWR)))
