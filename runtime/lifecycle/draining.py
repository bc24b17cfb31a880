"""Drains backends of a live policy, and puts them back."""

from collections.abc import Collection
from contextlib import suppress

from xdpp.artifact.manifest import Manifest
from xdpp.common.errors import XdppError
from xdpp.common.wording import first_names
from xdpp.runtime.datapaths.results import NoPolicy
from xdpp.runtime.lifecycle import journal
from xdpp.runtime.lifecycle.live import running
from xdpp.runtime.linux.interfaces import Interface
from xdpp.runtime.state import draining


def set_draining(
    interface: Interface, backends: frozenset[str], *, is_on: bool, force: bool
) -> None:
    """On both sides of a trial, and on every interface that shares the policy."""
    with journal.changing():
        with running(interface) as found:
            names, status = found.interfaces(), found.forwarding()
            _check(found.manifest, backends, interface.name)
        before = draining.saved(names)
        after = before | backends if is_on else before - backends
        for pool in status.pools if status and is_on and not force else ():
            left = {each.address for each in pool.backends if each.up} - before
            if left and left <= backends:
                message = (
                    f"`{pool.name}` would have no IPv{pool.family} backend for new connections"
                )
                raise XdppError(message, "put another back first, or insist with `--force`")
        draining.save(names, after)
        for is_confirmed in (False, True):
            with suppress(NoPolicy), running(interface, confirmed=is_confirmed) as side:
                side.drain(after)


def _check(manifest: Manifest, backends: Collection[str], name: str) -> None:
    known = manifest.targets.backends if manifest.targets else []
    if not known:
        raise XdppError(f"the policy on {name} has no backends", "only `balance` has them")
    if unknown := sorted(set(backends) - set(known)):
        hint = f"its backends are {first_names(known, 8)}"
        raise XdppError(f"{unknown[0]} is no backend of the policy on {name}", hint)
    if manifest.program.layout == 1:
        message = f"an earlier xdpp compiled the policy on {name}, so it remembers no connection"
        raise XdppError(message, f"apply its source once more: `xdpp apply POLICY --dev {name}`")
