"""`drain` and `undrain`."""

import time
from collections.abc import Iterable
from ipaddress import ip_address

from xdpp.commands import status
from xdpp.common.errors import XdppError, kernel_errors
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.forwarding_status import BackendStatus
from xdpp.runtime.lifecycle.draining import set_draining
from xdpp.runtime.linux.interfaces import find_interface

_POLL_SECONDS = 0.5


def change(
    name: str, texts: Iterable[str], *, is_on: bool, force: bool = False, wait: int = 0
) -> list[BackendStatus]:
    """Returns those backends, once they have no connection or `wait` is over."""
    addresses, deadline = frozenset(map(_address, texts)), time.monotonic() + wait / SECOND
    with kernel_errors("change the backends"):
        set_draining(find_interface(name), addresses, is_on=is_on, force=force)
    while True:
        forwarding = (found := status.read(name)) and found.forwarding
        every = (
            each for pool in (forwarding.pools if forwarding else ()) for each in pool.backends
        )
        backends = list(
            {each.address: each for each in every if each.address in addresses}.values()
        )
        if time.monotonic() >= deadline or not any(each.connections for each in backends):
            return backends
        time.sleep(_POLL_SECONDS)


def _address(text: str) -> str:
    try:
        return str(ip_address(text))
    except ValueError:
        raise XdppError(f"`{text}` is not an address", "name each backend by its own") from None
