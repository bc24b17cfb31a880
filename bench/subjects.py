"""The programs under test: xdpp's, and those that people use today."""

import os
import struct
import tempfile
from collections.abc import Iterable
from pathlib import Path

from bench.harness import Subject, load
from xdpp.commands import policy as policies
from xdpp.model.prefix import Family, Prefix
from xdpp.runtime.datapaths.xdp.handover import Handover
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.linux.bpf.handles import Map, Program
from xdpp.runtime.linux.bpf.library import checked, ffi, libbpf

_MATCH_SOURCE = 1


def load_policy(text: str) -> Instance:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "bench.xdpp")
        path.write_text(text)
        return load_file(path)


def load_file(path: Path) -> Instance:
    """Just as `apply` loads it."""
    build = policies.build(policies.read(path))
    instance = Instance.load(build)
    Handover([], build, may_share=False).before_swap(instance)
    return instance


def xdpp(text: str) -> Subject:
    return Subject(load_policy(text).program)


def blocklist(prefixes: Iterable[Prefix]) -> Subject:
    with tempfile.NamedTemporaryFile("w") as listed:
        listed.writelines(f"{prefix}\n" for prefix in prefixes)
        listed.flush()
        return xdpp(f'set listed = file "{listed.name}"\nrule blocklist: drop if src in listed')


def trie(family: Family, prefixes: Iterable[Prefix]) -> Subject:
    size = family.bits // 8
    program, maps = load(f"TRIE_BYTES {size}")
    maps["listed"].update(
        {struct.pack("<I", p.length) + p.address.to_bytes(size): b"1" for p in prefixes}
    )
    return Subject(program)


def lru_limiter(packets_a_second: int) -> Subject:
    return Subject(load(f"LRU_LIMIT {packets_a_second}")[0])


def xdp_filter(hosts: list[Prefix]) -> Subject | None:
    """Debian's own object, which matches single addresses only. Its table is enlarged to fit."""
    path = next(Path("/usr/lib").glob("*/bpf/xdpfilt_alw_ip.o"), None)
    if path is None:
        return None
    lib = libbpf()
    opened, each = lib.bpf_object__open(os.fsencode(path)), ffi.NULL
    while each := lib.bpf_object__next_map(opened, each):
        checked(lib.bpf_map__set_pin_path(each, ffi.NULL))
    table = lib.bpf_object__find_map_by_name(opened, b"filter_ipv4")
    checked(lib.bpf_map__set_max_entries(table, len(hosts)))
    checked(lib.bpf_object__load(opened))
    value = struct.pack("<Q", _MATCH_SOURCE) * lib.libbpf_num_possible_cpus()
    Map(os.dup(lib.bpf_map__fd(table))).update({host.address.to_bytes(4): value for host in hosts})
    entry = lib.bpf_object__find_program_by_name(opened, b"xdpfilt_alw_ip")
    program = Program(os.dup(lib.bpf_program__fd(entry)))
    lib.bpf_object__close(opened)
    return Subject(program, has_frags=False)
