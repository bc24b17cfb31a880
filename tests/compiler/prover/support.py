"""Builds, their mutants, and the kernel's own answer."""

import struct
from functools import cache
from io import BytesIO
from itertools import pairwise

from elftools.elf.elffile import ELFFile

from tests.support.files import policy_of
from xdpp.artifact.build import Build
from xdpp.compiler.passes.optimize import optimize
from xdpp.compiler.pipeline import build_program
from xdpp.compiler.prover.object_file import ObjectFile
from xdpp.compiler.prover.proof import Prover
from xdpp.runtime.datapaths.xdp.counters import read_counters
from xdpp.runtime.datapaths.xdp.handover import Handover
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.linux.system import NetworkNamespace

_LISTED = ", ".join(f"198.18.{n}.0/{24 + n % 7}, 2001:db8:{n}::/48" for n in range(0, 60, 3))
SMALL = f"""
set listed = {{ {_LISTED} }}
rule listed: drop if src in listed
rule mss:    drop if syn and tcp.mss < 500
rule text:   drop if udp and payload at 2 == "abc" and length > 40
rule ports:  pass if dport in {{ 22, 53, 80, 443, 1000-2000 }}
default drop
"""
SEARCHES = """
rule long:  drop if udp and payload contains "a longer text" nocase within 60
rule short: pass if payload contains "abcde"
default drop
"""
_OPPOSITES = {1: 5, 5: 1, 2: 11, 11: 2, 3: 10, 10: 3, 6: 13, 13: 6, 7: 12, 12: 7}


@cache
def build_of(text):
    return build_program(optimize(policy_of(text)))


def prover_of(build):
    xdp = build.manifest.program
    return Prover(build.policy, build.files[xdp.object], build.files[xdp.tables])


def edited(build, name, change):
    content = bytearray(build.files[name])
    change(content)
    return Build(build.files | {name: bytes(content)})


def instructions(build):
    """Where each is in the object file, and its fields."""
    content = build.files[build.manifest.program.object]
    for section in map(ELFFile(BytesIO(content)).get_section_by_name, (".text", "xdp.frags")):
        for at in range(section["sh_offset"], section["sh_offset"] + section["sh_size"], 8):
            yield at, *struct.unpack_from("<BBhi", content, at)


def places_of(build, function):
    elf = ELFFile(BytesIO(build.files[build.manifest.program.object]))
    [symbol] = elf.get_section_by_name(".symtab").get_symbol_by_name(function)
    start = elf.get_section(symbol["st_shndx"])["sh_offset"] + symbol["st_value"]
    return range(start, start + symbol["st_size"])


def mutant(build, kind, random, places=range(2**31)):
    xdp = build.manifest.program
    if kind == "table":
        # An array first, or nearly every one would be in an index of empty space.
        tables, arrays = build.files[xdp.tables], ObjectFile(build.files[xdp.object]).tables
        starts = sorted(each.offset for each in arrays.values())
        start, end = random.choice(list(pairwise([*starts, len(tables)])))
        used = [at for at in range(start, end) if 0 < tables[at] < 255] or [start]
        at, bit = random.choice(used), 1 << random.randrange(8)
        return edited(build, xdp.tables, lambda data: data.__setitem__(at, data[at] ^ bit))
    choices = []
    for at, code, registers, offset, value in instructions(build):
        is_branch = code & 7 in (5, 6) and code >> 4 in _OPPOSITES
        if kind == "sense" and is_branch:
            choices.append((at, _OPPOSITES[code >> 4] << 4 | code & 15, registers, offset, value))
        elif kind == "constant" and (is_branch or code & 7 in (4, 7)) and not code & 8:
            choices.append((at, code, registers, offset, value ^ 1 << random.randrange(6)))
        elif kind == "offset" and (is_branch or code & 7 == 1):
            choices.append((at, code, registers, offset + random.choice([-1, 1]), value))
    at, *fields = random.choice([each for each in choices if each[0] in places])
    return edited(build, xdp.object, lambda data: struct.pack_into("<BBhi", data, at, *fields))


class Kernel:
    """The live program, whose deciding rule only its counters show. It sends nothing."""

    def __init__(self, build):
        self._namespace, self._instance = NetworkNamespace(), Instance.load(build)
        Handover([], build, may_share=False).before_swap(self._instance)
        deciders = (rule.name for rule in build.policy.rules if rule.action.verdict)
        self._names, self._deciders = build.policy.counter_names, {"malformed", "non-ip", *deciders}

    def run(self, frame, first_size=None):
        before = read_counters(self._instance)
        with self._namespace.entered():
            split = None if first_size == len(frame) else first_size
            action = self._instance.program.run(frame, split=split).action
        counts = zip(self._names, before, read_counters(self._instance), strict=True)
        moved = (name for name, old, new in counts if old[0] != new[0] and name in self._deciders)
        return action, next(moved, None)
