"""A rule on its way from a chain to a policy."""

from dataclasses import dataclass
from typing import NamedTuple

from xdpp.compiler.importer.terms import Difference, Over
from xdpp.model.conditions import Condition
from xdpp.model.policy import Key, RateMeter, Verdict
from xdpp.rulesets.saved import SavedRule


class Write(NamedTuple):
    """Adds the source to a dynamic set."""

    set_name: str
    duration: int
    key: Key | None  # None if xdpp cannot add what iptables does
    renews: bool = True  # an entry that is there


@dataclass(frozen=True)
class Step:
    """In a list of these, the first that holds and has a verdict decides."""

    condition: Condition
    verdict: Verdict | None
    source: SavedRule | None = None  # None if the importer adds it
    name: str = ""  # "" leaves it to the writer
    comments: tuple[str, ...] = ()
    log: bool = False
    write: Write | None = None
    charges: Over | None = None  # only says which packets a meter sees in iptables
    meter: RateMeter | None = None  # over it for a drop, and under it for a pass
    is_optional: bool = False  # a pass that is left out unless a rule below would drop its packets
    is_reassembled: bool = False  # its table sees whole datagrams
    differences: tuple[Difference, ...] = ()
    twin: SavedRule | None = None  # the same rule of the other family
    stricter: tuple["Step", ...] = ()  # as written, where caution made it otherwise
