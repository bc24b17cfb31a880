"""manifest.json: what the runtime must know of a build. docs/formats.md lists its keys."""

from dataclasses import dataclass, field
from typing import Any

from xdpp.artifact.formats import Format, Json, optional
from xdpp.artifact.iptables import IptablesSection
from xdpp.artifact.xdp import Targets, XdpSection
from xdpp.common.errors import XdppError


@dataclass(frozen=True)
class Addition:
    """What a `ban` or an `admit` adds."""

    set: str
    duration: int
    ipv4_length: int
    ipv6_length: int


@dataclass(frozen=True)
class RuleEntry:
    name: str
    verdict: str | None
    text: str
    fingerprint: str  # holds while the rule is unchanged
    event_id: str | None = optional()
    adds: Addition | None = optional()
    cookies_always: bool | None = optional()  # only for `syncookie`
    file: str | None = optional()
    line: int | None = optional()


def _version_2(manifest: Json) -> Json:
    """An object file cannot be upgraded, so the loader keeps the old `config` and maps for it."""
    added: Json = {"xdp": {"layout": 1}, "iptables": {"flows": {}}}
    return manifest | {key: manifest[key] | added[key] for key in added.keys() & manifest.keys()}


@dataclass(frozen=True, kw_only=True)
class Manifest:
    FORMAT = Format(_version_2)

    name: str
    note: str | None  # why it is not optimized
    rules: list[RuleEntry]  # in the order of the counters
    policy: dict[str, str]  # the files of stored_policy.py: `rules` and `bounds`
    merging: list[str] | None = optional()  # the rules that merged packets affect; not in format 1
    iptables: IptablesSection
    targets: Targets | None = optional()
    xdp: XdpSection | None = optional()
    summary: dict[str, Any] | None = optional()  # for people: what `compile` prints
    files: dict[str, str] = field(default_factory=dict)  # the digest of each
    digest: str = ""

    @property
    def set_names(self) -> list[str]:
        """Of the dynamic sets."""
        return [each.name for each in self.iptables.dynamic_sets]

    @property
    def has_cookies(self) -> bool:
        return any(rule.cookies_always is not None for rule in self.rules)

    @property
    def program(self) -> XdpSection:
        """Raises XdppError for a build that was made for iptables alone."""
        if self.xdp is None:
            raise XdppError("this build has no XDP program", "use `--mode iptables`")
        return self.xdp
