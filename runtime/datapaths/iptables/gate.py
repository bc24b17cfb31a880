"""A switch that hooks can stand behind: an ipset that holds every address, or none.

One command moves both families and all interfaces, and a timed gate closes with no process.
"""

import time
from typing import NamedTuple

from xdpp.model.units import SECOND
from xdpp.runtime.linux.xtables import change_sets, ipset
from xdpp.runtime.state.expiries import FOREVER

HALVES = {"inet": ("0.0.0.0/1", "128.0.0.0/1"), "inet6": ("::/1", "8000::/1")}  # /0 is refused


class Gate(NamedTuple):
    tag: str

    @property
    def name(self) -> str:
        return f"xdpp.{self.tag}.gate"

    @property
    def sets(self) -> list[str]:
        return [self.name, *self._members.values()]

    def create(self) -> None:
        """It starts closed."""
        commands = [f"create {self.name} list:set timeout 0"]
        for family, member in self._members.items():
            commands.append(f"create {member} hash:net family {family} hashsize 64")
            commands += (f"add {member} {half}" for half in HALVES[family])
        change_sets(commands)

    def open(self, until: int | None = None) -> None:
        """For good; or until this time on the monotonic clock, and under a second more."""
        seconds = 0 if until is None else max(-((time.monotonic_ns() - until) // SECOND), 1)
        change_sets(f"add {self.name} {each} timeout {seconds}" for each in self._members.values())

    def close(self) -> None:
        ipset("flush", self.name)

    def remaining(self) -> int:
        """How long it stays open, which may be FOREVER."""
        left = [int(line.split()[4]) for line in ipset("save", self.name).splitlines()[1:]]
        if len(left) < len(self._members):
            return 0
        return min(seconds * SECOND or FOREVER for seconds in left)

    @property
    def _members(self) -> dict[str, str]:
        return {family: f"xdpp.{self.tag}.all-{family}" for family in HALVES}
