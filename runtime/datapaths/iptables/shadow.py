"""The rules that sample one interface. They are there only while someone reads them.

A packet that is picked takes a copy of the filter's chains, which shares their sets and meters, and
in which each deciding line has a twin that logs. The others meet no twin.

Picking is a ladder. Each rung has a quarter of the chance of the one before, and a packet stops at
the first whose ipset is open. A rung closes itself if it takes too many, and each times out.
An ipset is slow to ask, so the reader moves the way in up to the rung that the traffic needs: most
packets of a flood then meet one draw and nothing else.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import product

from xdpp.artifact import netfilter_names as names
from xdpp.artifact.manifest import RuleEntry
from xdpp.common.hashing import digest
from xdpp.model.prefix import Family
from xdpp.runtime.datapaths.iptables.gate import HALVES
from xdpp.runtime.datapaths.iptables.table import COUNTED, SHADOW
from xdpp.runtime.datapaths.protocols import LEASE_SECONDS
from xdpp.runtime.linux.xtables import families

RUNGS, STEP = 9, 4
KEY_BYTES = 64  # of a packet, which both of its messages have

_SEATS = 2  # a group has one reader, and each group takes a twin of its own
_FIRST_GROUP, _GROUPS = 2**14, 2**12
_DRAW = "-m statistic --mode random"
_LIMIT = "-m limit --limit 1250/sec --limit-burst 300"
_LONGEST_SNAP = 40 + 8 * 2048 + 60 + 1500  # as in XDP mode
_KINDS = {Family.IPV4: "inet", Family.IPV6: "inet6"}


class Shadow:
    """Each sample is two messages: `STEMrung.N`, and then `STEMrule.N` with the whole packet."""

    def __init__(self, tag: str, ifindex: int) -> None:
        self.stem = f"xdpp.{tag}.{SHADOW}{ifindex:x}."  # of its chains, sets and prefixes
        self.entry = f"xdpp.{tag}.{names.FILTER}"
        first = _FIRST_GROUP + _SEATS * (int(digest(self.stem, 4), 16) % _GROUPS)
        self.groups = range(first, first + _SEATS)

    def creation(self) -> list[str]:
        """Commands for ipset. The rungs start closed."""
        return [
            f"create {self._set(rung, family)} hash:net family {_KINDS[family]} hashsize 64"
            f" timeout {LEASE_SECONDS}"
            for rung in range(RUNGS)
            for family in families()
        ]

    def renewal(self) -> Iterator[str]:
        """Commands for ipset, which open every rung."""
        for family, rung in product(families(), reversed(range(RUNGS))):
            yield from (f"add {self._set(rung, family)} {half}" for half in HALVES[_KINDS[family]])

    def chains(self, family: Family, script: list[str], rules: Sequence[RuleEntry]) -> list[str]:
        """Commands for iptables. `script` made the filter."""
        chains = [line[1:].split()[0] for line in script if line.startswith(":")]
        copies = {name: f"{self.stem}{number}" for number, name in enumerate(chains)}
        own = [line for line in script if line.startswith(f"-A {self.entry} ")]
        lines = [
            *self._copied(script, copies, rules),
            *(line.replace(self.entry, f"{self.stem}rest", 1) for line in own),
            *self.ladder(family, copies[self.entry]),
        ]
        made = dict.fromkeys([*copies.values(), *(line.split(" ", 2)[1] for line in lines)])
        return [*(f":{name} - [0:0]" for name in made), *lines]

    def way_in(self, family: Family, rung: int, device: str | None) -> str:
        """A command for iptables. With no device, it is for all that reaches the filter."""
        tests = [f"-i {device}"] if device else []
        tests += [f"{_DRAW} --probability {STEP**-rung}"] if rung else []
        tests.append(self._is_open(RUNGS - 1, family))  # which is the lease
        return f"-I {self.entry} {' '.join(tests)} -g {self.stem}from{rung}"

    def ladder(self, family: Family, copy: str) -> Iterator[str]:
        """Each way in has a chain of its own, since nf_tables allows few jumps in a row."""
        for first in range(RUNGS):
            start, take = f"-A {self.stem}from{first}", f"-A {self.stem}take{first}"
            for rung in range(first, RUNGS):
                yield f"{start} {self._is_open(rung, family)} -g {self.stem}take{rung}"
                yield f"{start} {_DRAW} ! --probability {1 / STEP} -g {self.stem}rest"
            yield f"{start} -g {self.stem}rest"
            yield from self._logs(take, f"rung.{first}", KEY_BYTES)
            # The packet that closes a rung is still taken, or its weight would be lost.
            yield f"{take} {_LIMIT} -g {copy}"
            yield f"{take} -j SET --del-set {self._set(first, family)} src"
            yield f"{take} -g {copy}"

    def _copied(
        self, script: list[str], copies: dict[str, str], rules: Sequence[RuleEntry]
    ) -> Iterator[str]:
        deciders = {names.label(rule.name): n for n, rule in enumerate(rules) if rule.verdict}
        for original in (line for line in script if line.startswith("-A ")):
            line = re.sub(r"(?<=^-A )\S+|\S+$", lambda word: copies.get(word[0], word[0]), original)
            if (counted := COUNTED.match(line)) and counted[2] in deciders:
                yield from self._logs(counted[1], f"rule.{deciders[counted[2]]}", _LONGEST_SNAP)
            yield line

    def _logs(self, start: str, what: str, size: int) -> Iterator[str]:
        for group in self.groups:
            target = f"NFLOG --nflog-group {group} --nflog-size {size}"
            yield f"{start} -j {target} --nflog-prefix {self.stem}{what}"

    def _is_open(self, rung: int, family: Family) -> str:
        return f"-m set --match-set {self._set(rung, family)} src"

    def _set(self, rung: int, family: Family) -> str:
        return f"{self.stem}{rung}.v{family}"
