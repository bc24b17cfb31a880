"""What became of steered and forwarded packets. A count is None if tracing is not allowed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CpuStatus:
    cpu: int
    queue: int
    enqueued: int | None
    dropped: int | None  # at the queue, and so never enqueued
    processed: int | None


@dataclass(frozen=True)
class DeviceStatus:
    name: str
    sent: int | None
    failed: int | None


@dataclass(frozen=True)
class BackendStatus:
    address: str
    up: bool  # false while the health check keeps it out
    packets: int
    failed: int  # for want of a route, a neighbour entry or its interface
    draining: bool = False
    # These two are None for a build of the first release.
    connections: int | None = None
    mtu: int | None = None  # of its path, once it has been sent a packet

    @property
    def state(self) -> str:
        return "draining" if self.draining else "in" if self.up else "out"


@dataclass(frozen=True)
class PoolStatus:
    name: str
    family: int
    backends: tuple[BackendStatus, ...]
    no_backend: int  # packets dropped while all were out
    too_big: int = 0  # packets that did not fit their path
    too_big_errors: int = 0  # those of them that got an ICMP error
    untracked: int = 0  # packets whose connection found no room in the table


@dataclass(frozen=True)
class ForwardingStatus:
    """Since the last `apply`."""

    cpus: tuple[CpuStatus, ...]
    devices: tuple[DeviceStatus, ...]
    pools: tuple[PoolStatus, ...]
    untraced: str | None  # why the CPUs and devices have no counts
