"""A build's iptables and ipset text, under the names of one generation."""

import re
from collections.abc import Iterable

from xdpp.artifact import netfilter_names as names
from xdpp.artifact.build import Build
from xdpp.model.prefix import Family
from xdpp.runtime.linux.xtables import families

_SET_NAME = re.compile(r"-set (xdpp\S+)")


class Script:
    """Holds only what the entry chains lead to, and none of the build's own hooks."""

    def __init__(self, build: Build, tag: str, state: str, entries: Iterable[str]) -> None:
        self._build, self._layout = build, build.manifest.iptables
        self._entries = list(entries)
        self._tag, self._state = tag, state
        self.rules = {family: self._rules(family, "raw") for family in families()}
        self.tables = {(family, "raw"): lines for family, lines in self.rules.items()}
        if names.PROXY_IN in self._entries:
            self.tables |= {(each, "mangle"): self._rules(each, "mangle") for each in families()}

    def sets(self) -> bytes:
        text = self._build.files[self._layout.ipset].partition(b"\n")[2]
        for old, new in renaming(self._layout.tag, self._tag, self._state).items():
            text = text.replace(old.encode(), new.encode())
        if names.FILTER in self._entries:
            return text
        lines = (line for each in self.tables.values() for line in each)
        used = {name.encode() for line in lines for name in _SET_NAME.findall(line)}
        return b"".join(line for line in text.splitlines(True) if line.split()[1] in used)

    def _rules(self, family: Family, table: str) -> list[str]:
        text = self._build.files[getattr(self._layout, family.keyword)].decode()
        text = text.partition(f"\n*{table}\n")[2].partition("\nCOMMIT\n")[0]
        for old, new in renaming(self._layout.tag, self._tag, self._state).items():
            text = text.replace(old, new)
        text = text.replace(f"-group {names.LOG_GROUP} ", f"-group {log_group(self._state)} ")
        chains = {line[1:].split()[0]: list[str]() for line in re.findall("^:.*", text, re.M)}
        for line in text.splitlines():
            if line.startswith("-A xdpp."):
                chains[line.split(" ", 2)[1]].append(line)
        reached: dict[str, list[str]] = {}
        pending = [f"xdpp.{self._tag}.{entry}" for entry in self._entries]
        while pending:
            if (name := pending.pop()) in chains and name not in reached:
                reached[name] = chains[name]
                pending += (line.rpartition(" ")[2] for line in chains[name])
        declared = [f":{name} - [0:0]" for name in reached]
        return declared + [line for lines in reached.values() for line in lines]


def renaming(built: str, tag: str, state: str) -> dict[str, str]:
    return {f"xdpp.{built}.": f"xdpp.{tag}.", f"xdpp:{built}:": f"xdpp:{state}:"}


def log_group(state: str) -> int:
    """A group has one reader, so each policy on a host gets its own."""
    return 2**15 + int(state[1:], 16) % 2**15
