"""The manifest's account of the iptables rules."""

from dataclasses import dataclass

from xdpp.artifact.fidelity import Fidelity
from xdpp.artifact.formats import optional
from xdpp.artifact.netfilter_names import (
    NOTRACK_IN,
    NOTRACK_OUT,
    PROXY_FORWARD,
    PROXY_IN,
    PROXY_OUT,
)
from xdpp.model.prefix import Family


@dataclass(frozen=True)
class AddedPart:
    length: int
    seconds: int


@dataclass(frozen=True, kw_only=True)
class Ipsets:
    """The names of those that hold one family of a dynamic set."""

    union: str
    listed: str  # the operator's entries
    whole: str  # and their /0, as two halves, since hash:net refuses it
    inherited: str | None = optional()  # bans that no rule here would add; not in format 1
    added: dict[str, AddedPart]  # by rules


@dataclass(frozen=True)
class IpsetLayout:
    name: str
    size: int
    ipv4: Ipsets
    ipv6: Ipsets

    def of(self, family: Family) -> Ipsets:
        return self.ipv4 if family is Family.IPV4 else self.ipv6


@dataclass(frozen=True)
class IptablesSection:
    ipv4: str  # the names of the three files
    ipv6: str
    ipset: str
    tag: str
    rules: list[Fidelity]
    dynamic_sets: list[IpsetLayout]
    logs: bool
    notrack: bool
    reassembles: bool
    flows: dict[str, str]  # the ipsets of `established`, by family
    synproxy: bool | None = optional()  # true, or left out

    @property
    def companions(self) -> list[str]:
        """The entry chains that are hooked in every mode."""
        proxy = [PROXY_IN, PROXY_FORWARD, PROXY_OUT] if self.synproxy else []
        return [NOTRACK_IN, NOTRACK_OUT] * self.notrack + proxy
