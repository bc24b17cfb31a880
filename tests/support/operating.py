"""Two policies that real packets can tell apart, and a look at what xdpp has left behind."""

import os
import socket
from functools import cache
from pathlib import Path

import xdpp
from bench.harness import on_one_core
from tests.support.network import CLIENTS4, CLIENTS6, HOST4, HOST6, HOST_MAC
from xdpp.runtime.linux.bpf.handles import attached_programs

_PORT = 7000


def blocking(number, extra=""):
    return f"{extra}\nrule block: drop if src in {{ {CLIENTS4[number]}, {CLIENTS6[number]} }}\n"


SETS = "dynamic set bans\nrule banned: drop if src in bans"
OLD, NEW, THIRD = (blocking(number, SETS) for number in range(3))


class Watched:
    """A network whose filter is seen through packets alone, so that looking tidies nothing."""

    def __init__(self, net, builds_folder):
        self.net, self._builds = net, builds_folder
        # `blocked` relies on order, and a packet can overtake those that waited for a neighbour.
        net.client.ip(
            *(f"neighbour replace {to} lladdr {HOST_MAC} dev eth0" for to in (HOST4, HOST6))
        )
        self._servers = [net.host.socket(host, socket.SOCK_DGRAM, _PORT) for host in (HOST4, HOST6)]
        self._senders = [
            [net.client.socket(source, socket.SOCK_DGRAM) for source in clients[:4]]
            for clients in (CLIENTS4, CLIENTS6)
        ]
        assert self.blocked() == set()

    def blocked(self):
        """Which of the first three clients are dropped; both families must agree."""
        found = []
        for server, senders in zip(self._servers, self._senders, strict=True):
            with on_one_core():  # each core has its own queue
                for number, sender in enumerate(senders):  # the last is never dropped
                    sender.sendto(bytes([number]), server.getsockname()[:2])
            found.append({0, 1, 2} - set(iter(lambda s=server: s.recv(1)[0], 3)))
        assert found[0] == found[1]
        return found[0]

    def build(self, text):
        return _build(text, self._builds)

    def apply(self, text, interfaces="eth0", **options):
        with self.net.host.namespace.entered():
            return xdpp.apply(self.build(text), interfaces, **options)

    def xdpp(self, *arguments, check=True):
        return self.net.host.xdpp(*arguments, check=check)

    def leftovers(self):
        """How many of each kind of thing there are."""
        pins, state = (Path(os.environ[name]) for name in ("XDPP_PIN_DIR", "XDPP_STATE_DIR"))
        tables = [self.net.host.run(f"ip{n}tables-save", "-t", "raw").stdout for n in ("", "6")]
        with self.net.host.namespace.entered():
            programs = attached_programs(socket.if_nametoindex("eth0"))
        return {
            "attached": len(programs),
            "pins": sorted(path.parent.name for path in pins.glob("*/*")),
            "rules": [table.count("xdpp") for table in tables],
            "ipsets": len(self.net.host.run("ipset", "list", "-name").stdout.split()),
            "records": len(list(state.glob("iptables/*/*"))),
            "drafts": list(state.glob("builds/draft")),
        }


@cache
def _build(text, folder):
    name = f"p{len(list(folder.iterdir()))}"
    (folder / f"{name}.xdpp").write_text(text)
    xdpp.compile(folder / f"{name}.xdpp", folder / name)
    return folder / name
