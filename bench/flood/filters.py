"""Each of these puts a filter on the host, and returns a way to read what it has counted."""

import os
import re
import sys
from collections.abc import Callable, Collection
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path

import xdpp
from bench.flood.testbed import FORGED, Testbed, mounted
from xdpp.compiler.backends.xdp.clang import compile_c
from xdpp.compiler.backends.xdp.emit import fixed_headers
from xdpp.runtime.linux.bpf.handles import FIRST, Link
from xdpp.runtime.linux.bpf.objects import load_programs
from xdpp.runtime.linux.interfaces import find_interface

Counter = Callable[[], int]

_MODE_FLAGS = {"generic": 2, "native": 4}


def control(
    bed: Testbed, verdict: str, mode: str = "native", sources: IPv4Network = FORGED
) -> Counter:
    settings = {
        "VERDICT": f"XDP_{verdict}",
        "NETWORK": int(sources[0]),
        "MASK": int(sources.netmask),
    }
    text = "".join(f"#define {name} {value}\n" for name, value in settings.items())
    text += Path(__file__).with_name("control.c").read_text()
    object_file = compile_c("main.c", {"main.c": text.encode(), **fixed_headers()})
    programs, maps = load_programs(object_file, {}, {})
    program = programs["control"]
    with bed.host.namespace.entered():
        link = Link.attach(program, find_interface(bed.host.device).index, _MODE_FLAGS[mode])
    bed.callback(link.detach)
    return lambda: int.from_bytes(maps["counter"].get(FIRST), sys.byteorder)


def policy(bed: Testbed, build: Path, mode: str) -> Callable[[], xdpp.Status]:
    """Through `xdpp apply`, as an operator would."""
    pins = bed.folder / "pins"
    pins.mkdir()
    bed.enter_context(mounted("bpf", pins))
    folders = {"XDPP_PIN_DIR": str(pins), "XDPP_STATE_DIR": str(bed.folder / "state")}
    os.environ |= folders
    arguments = ("--dev", bed.host.device, "--mode", mode)
    bed.host.run(sys.executable, "-m", "xdpp", "apply", build, *arguments)

    def status() -> xdpp.Status:
        os.environ |= folders
        with bed.host.namespace.entered():
            found = xdpp.status(bed.host.device)
        assert found, "the policy has gone"
        return found

    return status


def rules(bed: Testbed, build: Path, mode: str, names: Collection[str]) -> Counter:
    status = policy(bed, build, mode)
    return lambda: sum(rule.packets for rule in status().rules if rule.name in names)


def iptables(bed: Testbed, match: str = f"--source {FORGED}") -> Counter:
    """One rule in the raw table."""
    bed.host.run("iptables", "-t", "raw", "-A", "PREROUTING", *match.split(), "-j", "DROP")

    def count() -> int:
        saved = bed.host.run("iptables-save", "--counters", "-t", "raw")
        return int(re.findall(r"\[(\d+):\d+\] -A PREROUTING", saved)[0])

    return count


def ipset(bed: Testbed, blocked: Collection[IPv4Address]) -> Counter:
    lines = [f"create blocked hash:ip hashsize 65536 maxelem {len(blocked)}"]
    lines += [f"add blocked {address}" for address in blocked]
    bed.host.run("ipset", "restore", given="\n".join(lines) + "\n")
    return iptables(bed, "-m set --match-set blocked src")


def nftables(bed: Testbed, match: str = f"ip saddr {FORGED}", sets: str = "") -> Counter:
    bed.host.drop_at_ingress(match, sets)
    return bed.host.dropped_at_ingress


def nftables_set(bed: Testbed, blocked: Collection[IPv4Address]) -> Counter:
    """A `size` lets nftables choose its fastest kind of hash table."""
    elements = f"elements = {{ {', '.join(map(str, blocked))} }}"
    declared = f"set blocked {{ type ipv4_addr; size {len(blocked)}; {elements}; }}"
    return nftables(bed, "ip saddr @blocked", declared)


def compiled(folder: Path, text: str) -> Path:
    (folder / "flood.xdpp").write_text(text)
    xdpp.compile(folder / "flood.xdpp", folder / "build")
    return folder / "build"
