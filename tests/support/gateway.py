"""A host with a routed guest and a masqueraded one, and a server beyond a narrow router."""

import struct
import subprocess
import sys
from ipaddress import ip_address
from typing import NamedTuple

from tests.support.network import CLIENT_MAC, HOST4, HOST6, HOST_MAC, Machine, endpoint
from tests.support.tools import tool
from xdpp.reference.frames import checksum

HOST = {4: HOST4, 6: HOST6}
ROUTER = {4: "203.0.113.2", 6: "2001:db8:1::2"}
FAR = {4: "192.0.2.66", 6: "2001:db8:4::2"}
ROUTED = {4: "192.0.2.2", 6: "2001:db8:2::2"}
NATED = {4: "192.0.2.34", 6: "2001:db8:3::2"}
FORGED = {4: ip_address("198.18.0.0"), 6: ip_address("2001:db8:f::")}
PATH_MTU = 1300
FIN, SYN, RST, ACK = 1, 2, 4, 16

_MACS = bytes.fromhex(f"{HOST_MAC}{CLIENT_MAC}".replace(":", ""))
_OPTIONS = bytes.fromhex("020405b4 0402080a 00000001 00000000 01030307")
_NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{ access_log off; {paths} server {{ listen [::]:80 ipv6only=off; root {root}; }} }}
"""
_SERVER = """
import socket
server = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
server.bind(("::", {port}))
print(flush=True)
while True:
    server.sendto(*server.recvfrom(1))
"""


class Inside(NamedTuple):
    machine: Machine
    address: dict
    seen_as: dict


class Gateway:
    def __init__(self, net, *, has_nat=True, path_mtu=PATH_MTU):
        self.net, self.host, self.router = net, net.host, net.client
        self.routed = self._join(net.host, "routed", ROUTED)
        self.nated = self._join(net.host, "nated", NATED)
        self.far = self._join(net.client, "far", FAR)
        for machine in (net.host, net.client):
            machine.sysctl("net.ipv4.ip_forward", 1)
            machine.sysctl("net.ipv6.conf.all.forwarding", 1)
            machine.sysctl("net.ipv4.icmp_ratelimit", 0)
            machine.sysctl("net.ipv6.icmp.ratelimit", 0)
        for n, tables in ((4, "iptables"), (6, "ip6tables")):
            net.host.ip(
                f"neighbour replace {ROUTER[n]} lladdr {CLIENT_MAC} dev eth0",
                f"route add default via {ROUTER[n]}",
            )
            net.client.ip(
                f"neighbour replace {HOST[n]} lladdr {HOST_MAC} dev eth0",
                f"route add {ROUTED[n]} via {HOST[n]} mtu lock {path_mtu}",
                f"route add {HOST[n]} dev eth0 mtu lock {path_mtu}",
                f"route add {FAR[n]} dev far mtu lock {path_mtu}",
                f"route add blackhole {FORGED[n]}/{15 if n == 4 else 48}",
            )
            if has_nat:
                net.host.run(*f"{tables} -t nat -A POSTROUTING -s {NATED[n]} -j MASQUERADE".split())
        self.insiders = {
            "host": Inside(net.host, HOST, HOST),
            "routed": Inside(self.routed, ROUTED, ROUTED),
            "nated": Inside(self.nated, NATED, HOST),
        }

    def publish(self, port, chains=("PREROUTING", "OUTPUT")):
        """The masqueraded guest's port 80, as Docker would."""
        for n, tables in ((4, "iptables"), (6, "ip6tables")):
            rule = f"-m addrtype --dst-type LOCAL -p tcp --dport {port}"
            rule += f" -j DNAT --to {endpoint(NATED[n], 80)}"
            for chain in chains:
                self.host.run(*f"{tables} -t nat -A {chain} {rule}".split())

    def start_nginx(self, machine, content):
        folder = self.net.folder / f"nginx-{id(machine)}"
        folder.mkdir()
        (folder / "file").write_bytes(content)
        kinds = ("client_body", "fastcgi", "proxy", "scgi", "uwsgi")
        paths = " ".join(f"{each}_temp_path {each};" for each in kinds)
        (folder / "nginx.conf").write_text(_NGINX.format(paths=paths, root=folder))
        machine.start(tool("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr")
        while not machine.run("ss", "-Hltn").stdout:
            pass

    def serve_udp(self, port):
        script = _SERVER.format(port=port)
        self.host.start(sys.executable, "-c", script, stdout=subprocess.PIPE).stdout.readline()

    def flood(self, frames, count):
        """From a process of its own, which sends these frames round and round."""
        script = f"""
import socket, sys
wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
wire.bind(("eth0", 0))
frames = list(map(bytes.fromhex, sys.stdin))
for number in range({count}):
    try:
        wire.send(frames[number % len(frames)])
    except OSError:
        pass
"""
        process = self.router.start(sys.executable, "-c", script, stdin=subprocess.PIPE, text=True)
        process.stdin.write("".join(f"{frame.hex()}\n" for frame in frames))
        process.stdin.close()
        return process

    def _join(self, router, name, address):
        machine = Machine(self.net)
        router.ip(f"link add {name} type veth peer name eth0 netns {machine.namespace.path}")
        for each, device, step in ((router, name, -1), (machine, "eth0", 0)):
            each.run("ethtool", "-K", device, "tx", "off")
            each.sysctl(f"net.ipv6.conf.{device}.accept_dad", 0)
            each.ip(
                f"address add fe80::{step + 2}/64 dev {device} nodad",  # or discovery waits for one
                f"link set {device} up",
                f"address add {ip_address(address[4]) + step}/27 dev {device}",
                f"address add {ip_address(address[6]) + step}/64 dev {device} nodad",
            )
        machine.ip(*(f"route add default via {ip_address(each) - 1}" for each in address.values()))
        return machine


def segment(source, destination, flags, sequence=1, acknowledged=0):
    """With a right checksum. Each end is an address and a port."""
    options = _OPTIONS if flags == SYN else b""
    numbers = sequence, acknowledged, 20 + len(options) << 2, flags, 64240
    header = struct.pack("!HHIIBBH4x", source[1], destination[1], *numbers) + options
    return _with_checksum("tcp", source, destination, header, 16)


def datagram(source, destination):
    header = struct.pack("!HHH2xc", source[1], destination[1], 9, b"?")
    return _with_checksum("udp", source, destination, header, 6)


def _with_checksum(protocol, source, destination, header, place):
    ends = [ip_address(end[0]) for end in (source, destination)]
    number = {"tcp": 6, "udp": 17}[protocol]
    pseudo = ends[0].packed + ends[1].packed + struct.pack("!HH", number, len(header))
    if ends[0].version == 4:
        start = struct.pack("!BxH4xBB", 0x45, 20 + len(header), 64, number)
        front = b"\x08\x00" + start + checksum(start + pseudo[:8]) + pseudo[:8]
    else:
        front = b"\x86\xdd" + struct.pack("!IHBB", 6 << 28, len(header), number, 64) + pseudo[:32]
    total = checksum(pseudo + header)
    total = b"\xff\xff" if total == bytes(2) else total
    return _MACS + front + header[:place] + total + header[place + 2 :]
