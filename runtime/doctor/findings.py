"""What a check finds, and what it is asked about."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from xdpp.artifact.build import Build
from xdpp.common.errors import XdppError
from xdpp.model.policy import Policy
from xdpp.runtime.datapaths.iptables.records import Records
from xdpp.runtime.doctor.rulesets import Ruleset, read_ruleset
from xdpp.runtime.doctor.surroundings import Surroundings
from xdpp.runtime.linux.interfaces import Device, Interface, all_devices
from xdpp.runtime.state import history

Level = Literal["ok", "warning", "error"]

_MOST_LISTED = 10


@dataclass(frozen=True)
class Finding:
    """An error is certain to make the apply fail, or to break traffic."""

    check: str
    level: Level
    message: str  # with the cause
    fix: str = ""  # the command that mends it
    interface: str | None = None
    checked: bool = True  # if not, the level is "ok" and the message says why

    @staticmethod
    def of(check: str, level: Level, failure: XdppError, interface: str | None = None) -> Finding:
        return Finding(check, level, failure.message, failure.hint, interface)

    @staticmethod
    def unknown(check: str, message: str, interface: str | None = None, fix: str = "") -> Finding:
        """`apply` prints it only if it has a fix."""
        return Finding(check, "ok", message, fix, interface, checked=False)


@dataclass
class Case:
    """The apply that is examined."""

    interfaces: list[Interface]
    build: Build | None
    mode: str
    xdp_is_ruled_out: bool = False  # the checks that run first find this out

    @cached_property
    def devices(self) -> dict[int, Device]:
        return all_devices()

    @cached_property
    def surroundings(self) -> list[Surroundings]:
        return [Surroundings(interface, self.devices) for interface in self.interfaces]

    @cached_property
    def firewall(self) -> Ruleset:
        """Reading it takes root, and a few processes."""
        return read_ruleset()

    @property
    def policy(self) -> Policy:
        """This loads numpy, which a plain `apply` on a plain host does without."""
        assert self.build
        return self.build.policy

    @property
    def has_established(self) -> bool:
        """A set or a payload of that name also counts."""
        rules = self.build.manifest.rules if self.build else []
        return any("established" in rule.text for rule in rules)

    @property
    def has_notrack(self) -> bool:
        return bool(self.build and self.build.manifest.iptables.notrack)

    @property
    def has_reply(self) -> bool:
        xdp = self.build.manifest.xdp if self.build and not self.uses_iptables else None
        return bool(xdp and xdp.exchanges)

    @property
    def has_synproxy(self) -> bool:
        return bool(self.build and self.build.manifest.iptables.synproxy)

    @property
    def has_cookies(self) -> bool:
        return bool(self.build and self.build.manifest.has_cookies)

    @property
    def uses_iptables(self) -> bool:
        return self.mode == "iptables" or (self.mode == "auto" and self.xdp_is_ruled_out)

    @cached_property
    def may_keep_iptables(self) -> bool:
        """`auto` then never tries XDP. Only a process could say for sure, so this asks records."""
        if self.mode != "auto":
            return False
        try:
            recorded = {name for generation in Records().all() for name in generation.interfaces}
            applied = (history.read(e.name).current for e in self.interfaces if e.name in recorded)
            return any(not each or each.mode not in ("native", "generic") for each in applied)
        except PermissionError:
            return False
        except (OSError, XdppError):
            return True

    @property
    def xdp_level(self) -> Level:
        """Of what is wrong in XDP alone, and is no reason to fall back."""
        return "warning" if self.may_keep_iptables else "error"

    def rule_out_xdp(self) -> Level:
        """Returns how bad that is: `auto` falls back."""
        self.xdp_is_ruled_out = True
        return "warning" if self.mode == "auto" else "error"


def listed(items: Iterable[object]) -> str:
    """The first few that differ."""
    words = list(dict.fromkeys(map(str, items)))
    return ", ".join(words[:_MOST_LISTED]) + ", ..." * (len(words) > _MOST_LISTED)
