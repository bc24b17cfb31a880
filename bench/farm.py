"""A service on two backends, each machine in a namespace of its own.

    client --- router --+-- balancer
                        +-- backend 11
                        +-- backend 12

If it is routed, the backends are on another link of the router's. The router sends the service's
addresses to the balancer. Nothing has a route out.
"""

import os
import re
import shutil
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from bench.flood.testbed import Machine
from bench.iproute import run_batch

SERVICE = {4: "192.0.2.80", 6: "2001:db8:80::1"}
CLIENTS = {4: ["198.51.100.2", "198.51.100.3"], 6: ["2001:db8:a::2", "2001:db8:a::3"]}
BACKENDS = {4: ["203.0.113.11", "203.0.113.12"], 6: ["2001:db8:1::11", "2001:db8:1::12"]}
FAR_BACKENDS = {4: ["198.18.2.11", "198.18.2.12"], 6: ["2001:db8:2::11", "2001:db8:2::12"]}

_MANUAL = Path(__file__).parents[1] / "docs/forwarding.md"
_UNPACKED = Path(__file__).parents[1] / ".cache/tools/usr/sbin"

_NGINX = """
daemon off; master_process off; user root; pid pid;
events {{}}
http {{
    client_body_temp_path temporary; proxy_temp_path temporary; fastcgi_temp_path temporary;
    uwsgi_temp_path temporary; scgi_temp_path temporary;
    log_format client '$remote_addr'; access_log {log}; keepalive_requests 1000000;
    server {{
        listen {port}; listen [::]:{port};
        location / {{ return 200 '{name} $remote_addr $server_port\\n'; }}
        location /upload {{ client_max_body_size 0; dav_methods PUT; root .; }}
        location /slow {{ limit_rate 100k; root .; }}
        location /large {{ return 200 '{large}'; }}
    }}
}}
"""


class Farm(ExitStack):
    def __init__(self, folder: Path, *, is_routed: bool = False) -> None:
        super().__init__()
        self.folder, self.addresses = folder, FAR_BACKENDS if is_routed else BACKENDS
        self.client, self.router, self.balancer = (
            Machine(0, self),
            Machine(0, self),
            Machine(0, self),
        )
        self.backends = [Machine(0, self), Machine(0, self)]
        for machine in (self.client, self.router, self.balancer, *self.backends):
            machine.sysctl("net.ipv6.conf.default.accept_dad", 0)
            machine.sysctl("net.ipv4.conf.all.rp_filter", 0)
            machine.sysctl("net.ipv4.conf.default.rp_filter", 0)
        for machine in (self.router, self.balancer):
            machine.sysctl("net.ipv4.ip_forward", 1)
            machine.sysctl("net.ipv6.conf.all.forwarding", 1)
        ip(
            self.router,
            "link add lan type bridge mcast_snooping 0",
            "link set lan up",
            "address add 203.0.113.1/24 dev lan",
            "address add 2001:db8:1::1/64 dev lan",
            f"route add {SERVICE[4]} via 203.0.113.2",
            f"route add {SERVICE[6]} via 2001:db8:1::2",
        )
        self._plug(self.client, "wan", "198.51.100.", "2001:db8:a::", [2, 3])
        ip(
            self.router,
            "address add 198.51.100.1/24 dev wan",
            "address add 2001:db8:a::1/64 dev wan",
        )
        members = {2: self.balancer, 11: self.backends[0], 12: self.backends[1]}
        far = (
            "link add far up type bridge mcast_snooping 0",
            *(f"address add {each} dev far" for each in ("198.18.2.1/24", "2001:db8:2::1/64")),
        )
        ip(self.router, *far)
        for number, machine in members.items():
            is_far = is_routed and machine is not self.balancer
            networks = ("198.18.2.", "2001:db8:2::") if is_far else ("203.0.113.", "2001:db8:1::")
            self._plug(machine, f"port{number}", *networks, [number])
            ip(self.router, f"link set port{number} master {'far' if is_far else 'lan'}")
        self.router.run("ethtool", "-K", "port2", "gro", "on")  # or it takes no XDP frames
        for backend in () if is_routed else self.backends:
            backend.sysctl("net.ipv4.conf.all.arp_ignore", 1)
            backend.sysctl("net.ipv4.conf.all.arp_announce", 2)
            ip(backend, *(f"address add {each} dev lo" for each in SERVICE.values()))

    def _plug(
        self, machine: Machine, port: str, network4: str, network6: str, numbers: list[int]
    ) -> None:
        mac = f"02:00:00:00:{port == 'wan':02x}:{numbers[0]:02x}"
        peer = f"peer name eth0 address {mac} netns {machine.namespace.path}"
        ip(self.router, f"link add {port} up type veth {peer}")
        # XDP sends a frame on as it is, so checksums must be real.
        self.router.run("ethtool", "-K", port, "tx", "off")
        machine.run("ethtool", "-K", "eth0", "tx", "off")
        ip(
            machine,
            "link set lo up",
            "link set eth0 up",
            *(f"address add {network4}{number}/24 dev eth0" for number in numbers),
            *(f"address add {network6}{number}/64 dev eth0 nodad" for number in numbers),
            f"route add default via {network4}1",
            f"route add default via {network6}1",
        )

    def serve(self, index: int, port: int = 80, *, logs: bool = True) -> subprocess.Popen[bytes]:
        """Starts nginx on a backend. It answers with its number, the client and the local port."""
        folder, backend = self.folder / f"nginx{index}", self.backends[index]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "conf").write_text(nginx_settings(index, port, logs=logs))
        server = self.start(backend, nginx(), "-p", folder, "-c", "conf", "-e", "errors")
        while not backend.run("ss", "--no-header", "--listening", "--tcp", f"sport = {port}"):
            if server.poll() is not None:
                raise SystemExit(f"nginx did not start: {(folder / 'errors').read_text()}")
            time.sleep(0.01)
        return server

    def start(
        self, machine: Machine, *command: str | Path, errors: IO[str] | None = None
    ) -> subprocess.Popen[bytes]:
        with machine.namespace.entered():
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def write(self, rules: str) -> Path:
        """A policy for the balancer, with the sets `service`, `web`, `web4` and `web6`."""
        four, six = self.addresses.values()
        sets = {"service": SERVICE.values(), "web": four + six, "web4": four, "web6": six}
        used = (name for name in sets if re.search(rf"(in|balance) {name}\b", rules))
        lines = (f"set {name} = {{ {', '.join(sets[name])} }}\n" for name in used)
        self.folder.mkdir(exist_ok=True)
        (self.folder / "live.xdpp").write_text("".join(lines) + rules)
        return self.folder / "live.xdpp"

    def unwrap(self, title: str) -> None:
        """Runs on each backend the commands that the manual gives under this title."""
        for backend in self.backends:
            backend.run("sh", "-e", given=commands_for(title))


def commands_for(title: str) -> str:
    return _MANUAL.read_text().split(f"```sh\n# {title}\n")[1].split("```")[0]


def ip(machine: Machine, *commands: str) -> None:
    run_batch(machine.namespace, *commands)


def nginx_settings(name: int, port: int, *, logs: bool) -> str:
    return _NGINX.format(
        log="log client" if logs else "off", port=port, name=name, large="x" * 3000
    )


def nginx() -> str:
    if found := shutil.which("nginx", path=os.pathsep.join([str(_UNPACKED), *os.get_exec_path()])):
        return found
    raise SystemExit("nginx is missing; `make bench` gets it")
