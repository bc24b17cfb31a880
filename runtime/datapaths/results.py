"""What the runtime reports."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.forwarding_status import ForwardingStatus
from xdpp.runtime.datapaths.sets import SetEntry as SetEntry

if TYPE_CHECKING:  # every command loads this module, and few need a manifest
    from xdpp.artifact.manifest import Addition

MODES = ("auto", "native", "generic", "iptables")


class NoPolicy(XdppError):
    def __init__(self, interface: str) -> None:
        hint = f"apply one: `xdpp apply POLICY --dev {interface}`"
        super().__init__(f"{interface} has no xdpp policy", hint)


class NotConfirmed(XdppError):
    def __init__(self, lapsed: list[str], confirmed: list[str]) -> None:
        message = f"the change to {', '.join(lapsed)} is undone: its time ran out, or it was ended"
        super().__init__(message, "apply it again, with a longer `--confirm` if you need one")
        self.lapsed, self.confirmed = lapsed, confirmed


@dataclass(frozen=True)
class Attachment:
    """What `apply` did on one interface."""

    interface: str
    mode: str  # "native", "generic" or "iptables"
    reason: str  # why that mode
    replaced: bool = False
    differences: tuple[str, ...] = ()  # from the policy as written, in iptables mode


@dataclass(frozen=True)
class RuleStatus:
    name: str
    verdict: str | None
    packets: int
    bytes: int
    evictions: int
    events_skipped: int
    events_lost: int


@dataclass(frozen=True)
class SetStatus:
    name: str
    entries: int
    size: int
    # Of the policy's own entries, since the set's maps were made. None where they are not counted.
    evictions: int | None = None  # live ones that made room for others
    refusals: int | None = None  # new ones that found no room


@dataclass(frozen=True)
class CookieStatus:
    modes: dict[str, str]  # by rule: "calm", "flood" or "always"
    sent: dict[int, int]  # by port


@dataclass(frozen=True)
class ExchangeStatus:
    held: int
    size: int  # as `track replies` says
    evictions: int  # live ones that made room for others


@dataclass(frozen=True)
class HandshakeStatus:
    """Of `synproxy`."""

    answered: int
    completed: int
    refused: int


@dataclass(frozen=True)
class Status:
    interface: str
    mode: str
    policy: str
    build: str
    applied_at: float  # seconds since 1970
    shared_with: tuple[str, ...]  # the interfaces whose packets are in these counts too
    rules: tuple[RuleStatus, ...]
    sets: tuple[SetStatus, ...]
    syncookies: CookieStatus | None
    confirm_within: float | None = None  # seconds until the previous policy is back
    forwarding: ForwardingStatus | None = None
    exchanges: ExchangeStatus | None = None
    synproxy: HandshakeStatus | None = None


@dataclass(frozen=True)
class Event:
    time: int  # nanoseconds since 1970
    interface: str
    rule: str
    verdict: str | None
    frame: bytes  # its start
    frame_length: int
    added: "Addition | None"


@dataclass(frozen=True)
class Sample:
    """A packet that was picked at random from all that arrived."""

    time: int  # nanoseconds since 1970
    interface: str
    frame: bytes  # as it arrived, and at least as far as any rule can see
    frame_length: int
    weight: float  # how many packets it stands for
    verdict: str
    rule: str  # that decided
