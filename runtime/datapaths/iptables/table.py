"""What xdpp has in one table, as the kernel tells it."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from xdpp.artifact import netfilter_names as names
from xdpp.runtime.datapaths.inheritance import Counts, total
from xdpp.runtime.datapaths.iptables.gate import Gate

TAG = "g[0-9a-f]{5}"
SHADOW = "~"  # after the tag, in the names of what sampling adds to a generation
COUNTED = re.compile(r'(.*) -m comment --comment "([^ "]+)"')  # a line of a build, and its label

_HOOK = re.compile(rf'.* --comment "xdpp (\S+) ({TAG})" -j xdpp\.({TAG})\.(\S+)')
_GATE = re.compile(rf"-m set (! )?--match-set xdpp\.({TAG})\.gate src ")
_RULE = re.compile(r"^\[\d+:\d+\] -A (PREROUTING|INPUT|FORWARD|OUTPUT) (.*)$", re.M)
_CHAIN = re.compile(rf"^:(xdpp\.({TAG})\.\S+)", re.M)
_COMMENTED = r'^\[(\d+):(\d+)\] -A xdpp\.{}\..* --comment ("[^"]*"|\S+)(.*)'


class Hook(NamedTuple):
    """A jump from a built-in chain to a generation."""

    chain: str
    spec: str
    interface: str  # as named to `apply`; the jump may be for a device on top of it
    state: str
    tag: str
    entry: str

    @staticmethod
    def to(tag: str, state: str, entry: str, interface: str, device: str) -> "Hook":
        _, chain, devices = names.HOOKS[entry]
        comment = f'-m comment --comment "xdpp {interface} {state}"'
        spec = f"{devices.format(device)}{comment} -j xdpp.{tag}.{entry}"
        return Hook(chain, spec, interface, state, tag, entry)

    @property
    def device(self) -> str:
        """Of a hook for what arrives."""
        return self.spec.split()[1]

    @property
    def table(self) -> str:
        return names.HOOKS[self.entry][0] if self.entry in names.HOOKS else "raw"

    @property
    def gates(self) -> dict[Gate, bool]:
        """Those that it stands behind, and whether each must be open for it to jump."""
        return {Gate(tag): not is_negated for is_negated, tag in _GATE.findall(self.spec)}

    def behind(self, gate: Gate, *, is_open: bool) -> "Hook":
        test = f"-m set {'' if is_open else '! '}--match-set {gate.name} src "
        return self._replace(spec=self.spec.replace("-m comment", f"{test}-m comment", 1))

    def without_gates(self) -> "Hook":
        return self._replace(spec=_GATE.sub("", self.spec))


@dataclass(frozen=True)
class Table:
    text: str  # from `iptables-save -c`

    @cached_property
    def hooks(self) -> list[Hook]:
        found = ((chain, spec, _HOOK.fullmatch(spec)) for chain, spec in self._built_in)
        return [Hook(chain, spec, *hook.groups()) for chain, spec, hook in found if hook]

    def swap(self, old: list[Hook], new: list[Hook]) -> list[str]:
        """Commands that put the new hooks where the old ones were, or else first."""
        commands = [f"-D {hook.chain} {hook.spec}" for hook in old]
        for chain in dict.fromkeys(hook.chain for hook in new):
            specs = [spec for each, spec in self._built_in if each == chain]
            first = min((specs.index(hook.spec) for hook in old if hook.chain == chain), default=0)
            added = enumerate((hook for hook in new if hook.chain == chain), start=first + 1)
            commands += (f"-I {chain} {position} {hook.spec}" for position, hook in added)
        return commands

    def removal(self, kept: set[str]) -> list[str]:
        """Commands that delete the chains of every other generation."""
        chains = [name for name, tag in _CHAIN.findall(self.text) if tag not in kept]
        return [f"{command} {name}" for command in ("-F", "-X") for name in chains]

    def part(self, stem: str) -> "Table":
        """The chains whose names start so."""
        own = re.findall(rf"^(?::|\S+ -A ){re.escape(stem)}.*", self.text, re.M)
        return Table("\n".join(own))

    def lines(self, tag: str) -> int:
        """How many a generation has, apart from those for sampling."""
        added = re.findall(rf"^\S+ -A (?=xdpp\.{tag}\.).*xdpp\.{tag}\.{SHADOW}", self.text, re.M)
        return self.text.count(f"] -A xdpp.{tag}.") - len(added)

    def counts(self, tag: str) -> dict[str, Counts]:
        """By label."""
        fired: dict[str, Counts] = {}
        logged: dict[str, int] = {}
        sampled = set()
        for packets, size, comment, rest in re.findall(_COMMENTED.format(tag), self.text, re.M):
            role, _, label = comment.strip('"').rpartition(" ")
            if not role:
                fired[label] = total((fired.get(label, Counts()), Counts(int(packets), int(size))))
            elif role == "log":
                logged[label] = logged.get(label, 0) + int(packets)
                sampled |= {label} if "packet:" in rest else set()
        for label in sampled:
            skipped = max(fired[label].packets - logged[label], 0)
            fired[label] = fired[label]._replace(events_skipped=skipped)
        return fired

    @cached_property
    def _built_in(self) -> list[tuple[str, str]]:
        return _RULE.findall(self.text)
