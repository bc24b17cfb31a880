"""What a program that forwards needs of the host once it is attached, and the undoing of it."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from xdpp.runtime.datapaths.xdp.forwarding import neighbours
from xdpp.runtime.datapaths.xdp.forwarding.drivers import check_drivers
from xdpp.runtime.datapaths.xdp.forwarding.host import Neighbour
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.linux.interfaces import Interface, find_interface, has_carrier
from xdpp.runtime.linux.system import namespace_cookie

_LINK_SECONDS, _POLL_SECONDS = 20, 0.05


def check_devices(instance: Instance, native: Sequence[Interface]) -> None:
    """Raises UnfitHost if frames would be lost, once `native` run it in native mode if they can."""
    if record := instance.record.forwarding:
        check_drivers([find_interface(each.name) for each in record.devices], native)


def keep_neighbours(instance: Instance) -> None:
    neighbours.keep_resolved(neighbours_of(instance))


@contextmanager
def keeping_neighbours(instance: Instance) -> Iterator[None]:
    """Around the attach. If that resets a link, the kernel forgets them, and is told again."""
    keep_neighbours(instance)
    links = list(filter(has_carrier, {each.ifindex for each in neighbours_of(instance)}))
    yield
    with suppress(OSError):  # the policy is on by now, and `apply` goes on to check the backends
        deadline = time.monotonic() + _LINK_SECONDS
        while not all(map(has_carrier, links)) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        keep_neighbours(instance)


def release_neighbours(leaving: Iterable[Instance], staying: Iterable[Instance]) -> None:
    if unwanted := {each for instance in leaving for each in neighbours_of(instance)}:
        neighbours.release(unwanted.difference(*map(neighbours_of, staying)))


def neighbours_of(instance: Instance) -> list[Neighbour]:
    """None for another namespace's program, whose interfaces' numbers mean nothing here."""
    record = instance.record.forwarding
    if not record or record.namespace != namespace_cookie():
        return []
    devices, gateways = record.devices, record.gateways or {}
    hops = (Neighbour(gateways.get(e, e), devices[n].ifindex) for e, n in record.backends.items())
    return list(dict.fromkeys(hops))
