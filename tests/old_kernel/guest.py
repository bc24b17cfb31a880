"""The only process of the emulated machine: runs each case, and prints the results."""

import ctypes
import fcntl
import json
import os
import pickle
import socket
import struct
import subprocess
import time
import traceback
from dataclasses import asdict, astuple
from pathlib import Path

import xdpp
from xdpp.artifact.build import Build
from xdpp.commands.sample import Session
from xdpp.model.prefix import Family, Prefix
from xdpp.runtime.datapaths.iptables import sandbox as raw_table
from xdpp.runtime.datapaths.xdp.guard import Guard
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.datapaths.xdp.sandbox import Sandbox
from xdpp.runtime.datapaths.xdp.sets import LiveSet
from xdpp.runtime.lifecycle.live import running
from xdpp.runtime.linux import clsact
from xdpp.runtime.linux.interfaces import find_interface
from xdpp.runtime.linux.system import NetworkNamespace
from xdpp.runtime.linux.xtables import Iptables

libc = ctypes.CDLL(None)


def replay(files, steps):
    sandbox, outcomes = Sandbox(Build(files)), []
    for kind, *arguments in steps:
        if kind == "frame":
            outcomes.append(sandbox.run(arguments[0], established=arguments[1], reply=arguments[2]))
        elif kind == "wait":
            sandbox.now += arguments[0]
        else:
            sandbox.dynamic_set(arguments[0]).add(*arguments[1:])
    return {"outcomes": outcomes}


def operate(files, syn):
    """Applies twice, edits a set, and asks a real listener for a cookie."""
    Build(files).write(Path("/tmp/build"))
    with socket.socket() as handle:  # bring the loopback up
        fcntl.ioctl(handle, 0x8914, struct.pack("16sH22x", b"lo", 1))
    for name in ("tcp_syncookies", "tcp_timestamps"):
        Path("/proc/sys/net/ipv4", name).write_text("2")
    listener = socket.create_server(("", 443))
    xdpp.apply("/tmp/build", "lo")
    with running(find_interface("lo")) as live:
        LiveSet(live.instance, "offenders").add(
            [Prefix(Family.IPV4, 0xC6130000, n) for n in (16, 32)], None
        )
        answer = live.instance.program.run(syn)
    xdpp.apply("/tmp/build", "lo")
    status = xdpp.status("lo")
    listener.close()
    return {
        "answer": [answer.action, len(answer.frame)],
        "entries": status.sets[0].entries,
        "cookies": status.syncookies.sent,
        "trial": [through_a_guard(deadline) for deadline in (0, 2**63)],
        "detached": xdpp.detach("lo"),
    }


def through_a_guard(deadline):
    """What a malformed frame gets with the policy on either side, and nothing on the other."""
    with running(find_interface("lo")) as live:
        sides = live.instance.program, None
        guards = [Guard.load(*sides[::-1], deadline), Guard.load(*sides, deadline)]
        return [each.program.run(bytes(12) + b"\x08\x00").action for each in guards]


def filter_frames(files, variant, frames):
    sandbox = raw_table.Sandbox(Build(files), Iptables.chosen(variant))
    return {"outcomes": [sandbox.run(frame) for frame in frames]}


def filter_a_vlan(files, variant, frames):
    """Applies the fallback to an interface with a VLAN device on it."""
    os.environ["XDPP_IPTABLES"] = variant
    Build(files).write(Path("/tmp/build"))
    with NetworkNamespace().entered(), socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as wire:
        links = ["link add eth0 address 02:00:00:00:00:02 type veth peer name far"]
        links += ["link add link eth0 name tagged type vlan id 7"]
        links += [f"link set {name} up" for name in ("eth0", "far", "tagged")]
        subprocess.run(["ip", "-batch", "-"], input="\n".join(links), text=True, check=True)
        xdpp.apply("/tmp/build", "eth0", mode="iptables", confirm_within=600)  # through a gate
        wire.bind(("far", 0))
        for frame in frames:
            wire.send(frame)
        counted = {rule.name: rule.packets for rule in xdpp.status("eth0").rules}
        return {"counted": counted, "detached": xdpp.detach("eth0")}


def sample(files, mode, variant, frames):
    """A few frames, and then the first of them as a flood."""
    os.environ["XDPP_IPTABLES"] = variant
    Build(files).write(Path("/tmp/build"))
    with NetworkNamespace().entered(), socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as wire:
        ip("link add eth0 address 02:00:00:00:00:02 mtu 9000 type veth peer name far mtu 9000")
        ip(*(f"link set {name} addrgenmode none" for name in ("eth0", "far")))
        ip("link set eth0 up", "link set far up")
        xdpp.apply("/tmp/build", "eth0", mode=mode, allow_approximate=True)
        wire.bind(("far", 0))
        with Session(["eth0"]) as session:
            session.read()  # a renewal, after an emulated start
            for frame in frames:
                wire.send(frame)
            few = [[e.rule, e.weight, e.frame[:1600].hex()] for e in session.read()]
            flood = []
            for _ in range(20):
                for _ in range(500):
                    wire.send(frames[0])
                flood += (each.weight for each in session.read())
        counted = sum(rule.packets for rule in xdpp.status("eth0").rules)
        xdpp.detach("eth0")
    return {"few": few, "flood": [len(flood), sum(flood)], "counted": counted}


def choose_targets(files, frames, is_live):
    if is_live:  # a live program has code that a replay's lacks
        far = NetworkNamespace()
        with NetworkNamespace().entered():
            lay_links(far)
            Instance.load(Build(files))
    sandbox = Sandbox(Build(files))
    return {"outcomes": [[*sandbox.run(frame), sandbox.target()] for frame in frames]}


def forward(files, mode, frames):
    """One veth pair brings the frames, and another leads to a backend."""
    Build(files).write(Path("/tmp/build"))
    far = NetworkNamespace()
    with NetworkNamespace().entered(), socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as wire:
        lay_links(far)
        xdpp.apply("/tmp/build", "eth0", mode=mode, allow_approximate=True)  # `near` has TSO on
        wire.bind(("near", 0))
        for frame in frames:
            wire.send(frame)
        time.sleep(0.2)
        found = asdict(xdpp.status("eth0").forwarding)
        kept = ip("neighbour show").count("managed")
        xdpp.detach("eth0")
        return {"status": found, "kept": [kept, ip("neighbour show").count("managed")]}


def guard_a_guest(files):
    """`reply` and `synproxy` for a routed guest, in each family."""

    def made(namespace, address, kind, port=0):
        with namespace.entered():
            end = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, kind)
        end.settimeout(20)
        end.bind((address, port))
        return end

    def answers(inner, outer):
        client = made(guest, inner, socket.SOCK_DGRAM)
        server, stranger = (made(far, outer, socket.SOCK_DGRAM) for _ in "12")
        client.sendto(b"", server.getsockname())
        server.recv(1)
        stranger.sendto(b"unasked", client.getsockname())
        server.sendto(b"asked", client.getsockname())
        return [client.recv(9).decode()]

    def proxied(inner, outer):
        listener = made(guest, inner, socket.SOCK_STREAM, 80)
        client = made(far, outer, socket.SOCK_STREAM)
        listener.listen()
        client.connect((inner, 80))
        listener.accept()[0].sendall(b"hello")
        return client.recv(5).decode()

    Build(files).write(Path("/tmp/build"))
    far, guest = NetworkNamespace(), NetworkNamespace()
    ends = ("192.0.2.2", "203.0.113.2"), ("2001:db8:2::2", "2001:db8:1::2")
    subprocess.run(["modprobe", "nf_conntrack"], check=True)
    with NetworkNamespace().entered():
        for name in ("ipv4/ip_forward", "ipv6/conf/all/forwarding"):
            Path("/proc/sys/net", name).write_text("1")
        Path("/proc/sys/net/netfilter/nf_conntrack_tcp_loose").write_text("0")
        for side, (name, namespace) in enumerate((("inner", guest), ("eth0", far))):
            ip(f"link add {name} type veth peer name eth0 netns {namespace.path}")
            own = [pair[side] for pair in ends]
            address_link(name, *(each[:-1] + "1" for each in own))
            with namespace.entered():
                address_link("eth0", *own)
                ip(*(f"route add default via {each[:-1]}1" for each in own))
        xdpp.apply("/tmp/build", "eth0", mode="native")
        found = {"answers": [answers(*each) for each in ends]}
        xdpp.apply("/tmp/build", "eth0")
        found["proxied"] = [proxied(*each) for each in ends]
        status, hooks = xdpp.status("eth0"), Path("/sys/fs/bpf/xdpp").glob("programs/*/hook_*")
        found["hooks"] = [each.name.split("_")[1] for each in hooks]
        xdpp.detach("eth0")
        left = clsact.filters(socket.if_nametoindex("eth0"), "outgoing")
    counts = {"handshakes": astuple(status.synproxy), "exchanges": status.exchanges.held}
    return found | counts | {"left": left}


def address_link(name, ipv4, ipv6):
    Path(f"/proc/sys/net/ipv6/conf/{name}/accept_dad").write_text("0")
    ip(
        f"link set {name} up",
        f"address add {ipv4}/24 dev {name}",
        f"address add {ipv6}/64 dev {name} nodad",
    )
    subprocess.run(
        ["ethtool", "-K", name, "tx", "off", "gro", "on"], check=True, capture_output=True
    )


def lay_links(far):
    for family in ("ipv4", "ipv6"):
        Path(f"/proc/sys/net/{family}/conf/all/forwarding").write_text("1")
    Path("/proc/sys/net/ipv6/conf/default/accept_dad").write_text("0")
    ip(
        "link add eth0 up type veth peer name near",
        "link set near up",
        f"link add eth1 up type veth peer name eth0 netns {far.path}",
        "address add 203.0.113.1/24 dev eth1",
        "address add 2001:db8:1::1/64 dev eth1",
    )
    with far.entered():
        Path("/proc/sys/net/ipv6/conf/eth0/accept_dad").write_text("0")
        ip("link set eth0 up", "address add 203.0.113.11/24 dev eth0")
        ip("address add 2001:db8:1::11/64 dev eth0")


def ip(*commands):
    options = {"input": "\n".join(commands), "text": True, "check": True, "capture_output": True}
    return subprocess.run(["ip", "-batch", "-"], **options).stdout


JOBS = {
    job.__name__: job
    for job in (
        replay,
        operate,
        filter_frames,
        filter_a_vlan,
        sample,
        forward,
        choose_targets,
        guard_a_guest,
    )
}

for kind, folder in (("proc", "/proc"), ("sysfs", "/sys"), ("bpf", "/sys/fs/bpf")):
    os.makedirs(folder, exist_ok=True)
    libc.mount(kind.encode(), folder.encode(), kind.encode(), 0, None)
for folder in ("/tmp", "/run"):
    os.makedirs(folder, exist_ok=True)
results = {"release": os.uname().release}
for name, (job, *arguments) in pickle.loads(Path("/cases").read_bytes()).items():
    try:
        results[name] = JOBS[job](*arguments)
    except Exception:
        results[name] = {"error": traceback.format_exc()[-600:]}
        for log in Path("/tmp").glob("xdpp-verifier-*"):
            results[name]["error"] += log.read_text()[-2000:]
            log.unlink()
print("RESULTS", json.dumps(results), flush=True)
libc.tcdrain(1)
libc.reboot(0x4321FEDC)  # power off
