"""Picks the datapath for `apply`, and moves between datapaths with no moment unfiltered."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from xdpp.common.errors import XdppError
from xdpp.common.lazy import Lazy
from xdpp.runtime.datapaths.inheritance import Inheritance, merged
from xdpp.runtime.datapaths.protocols import (
    Datapath,
    Predecessors,
    Request,
    Unavailable,
    afterwards,
    inheritance_of,
)
from xdpp.runtime.datapaths.results import Attachment
from xdpp.runtime.datapaths.xdp.datapath import XdpDatapath
from xdpp.runtime.linux.interfaces import Interface

if TYPE_CHECKING:
    from xdpp.runtime.datapaths.iptables import datapath as iptables
else:  # a look at XDP never needs it
    iptables = Lazy("xdpp.runtime.datapaths.iptables.datapath")

_Result = TypeVar("_Result")


@contextmanager
def opened(variant: str | None = None, *, only_best: bool = False) -> Iterator[list[Datapath]]:
    """The best first. No other command changes any during the block."""
    with ExitStack() as locks:
        # The fallback's lock comes first.
        fallbacks = [] if only_best else [iptables.IptablesDatapath(locks, variant)]
        yield [XdpDatapath(locks), *fallbacks]


@contextmanager
def _changing(variant: str | None = None) -> Iterator[list[Datapath]]:
    with opened(variant) as datapaths:
        try:
            yield datapaths
        except BaseException:
            for datapath in datapaths:
                with suppress(XdppError, OSError):  # the first failure says more
                    datapath.tidy()
            raise


def apply(request: Request, saved: Inheritance) -> list[Attachment]:
    """`saved` has the operator's entries that no confirmed policy in the kernel holds."""
    with _changing(request.variant) as datapaths:
        bare = [e.name for e in request.interfaces if not any(d.occupies(e) for d in datapaths)]
        unloaded = merged([*(each.orphaned_sets(bare) for each in datapaths), saved])
        done, why = _in_best(datapaths, request, partial(_switch, datapaths, request, unloaded))
        mishaps: list[str] = []
        for datapath in datapaths:
            with afterwards("what the old policy left is not all removed", mishaps):
                datapath.tidy()
    return [
        replace(
            each,
            reason=f"{why}; {each.reason}" if why else each.reason,
            replaced=each.interface not in bare,
            differences=(*each.differences, *mishaps),
        )
        for each in done
    ]


def rehearse(request: Request) -> str:
    """Has the kernel check the build, apart from all traffic. Returns the datapath's name."""

    def load(datapath: Datapath) -> str:
        datapath.check(request)
        datapath.rehearse(request)
        return datapath.name

    with opened(request.variant) as datapaths:
        return _in_best(datapaths, request, load)[0]


def detach(names: list[str]) -> list[str]:
    """Returns those that had a policy. An interface that is gone may have left rules behind."""
    removed: list[str] = []
    with _changing() as datapaths:
        with ExitStack() as undo:
            for datapath in reversed(datapaths):
                removed += datapath.remove(names, removed, undo)
            undo.pop_all()
        for datapath in datapaths:
            datapath.tidy()
    return [name for name in names if name in removed]


def trial_time(interfaces: list[Interface]) -> int:
    """How long their trial has left; zero once any part of it is over."""
    with opened() as datapaths:
        return min((left for each in datapaths for left in each.trial_times(interfaces)), default=0)


def end_trial(interfaces: list[Interface], *, keep: bool) -> None:
    """Leaves the policy on trial, or else the confirmed one, and removes all that is not in use."""
    with _changing() as datapaths:
        with ExitStack() as ending:
            for datapath in datapaths:
                ending.enter_context(datapath.ending_trial(interfaces, keep=keep))
        for datapath in datapaths:
            datapath.tidy()


def running_builds(interface: Interface) -> set[str]:
    """The ids of those that filter it. There are two only while its mode changes."""
    with opened() as datapaths:
        found = (each for datapath in datapaths for each in datapath.filters([interface]))
        return {each.build for each in found if each.is_whole()}


def _in_best(
    datapaths: list[Datapath], request: Request, act: Callable[[Datapath], _Result]
) -> tuple[_Result, str]:
    """Also says why that datapath, unless it is the best."""
    best, *fallbacks = (each for each in datapaths if request.mode in ("auto", *each.modes))
    for fallback in () if any(map(best.occupies, request.interfaces)) else fallbacks:
        if any(map(fallback.occupies, request.interfaces)) and not _objection(fallback, request):
            return act(fallback), "as before"
    try:
        return act(best), "" if best is datapaths[0] else "as asked"
    except Unavailable as refusal:
        if not fallbacks or all(map(best.occupies, request.interfaces)):  # it does run here
            raise
        if not (fallback := fallbacks[0]).is_usable():
            hint = f"{refusal.hint}; or make {fallback.name} and ipset work, for the fallback"
            raise XdppError(refusal.message, hint) from refusal
        if fault := _objection(fallback, request):
            raise XdppError(f"{refusal.message}, and {fault.message}", fault.hint) from refusal
        return act(fallback), refusal.message


def _objection(datapath: Datapath, request: Request) -> XdppError | None:
    try:
        datapath.check(request)
    except XdppError as failure:
        return failure
    return None


def _switch(
    datapaths: list[Datapath], request: Request, unloaded: Inheritance, new: Datapath
) -> list[Attachment]:
    """The new policy is on before the old one is off, so for a moment a packet meets both."""
    interfaces, others = request.interfaces, [each for each in datapaths if each is not new]
    gapped = new.check(request)
    # State comes from what is confirmed: an unconfirmed policy's bans end with it.
    olds = [old for each in others for old in each.filters(interfaces, confirmed=True)]
    exist = any(each.occupies(e, confirmed=True) for each in others for e in interfaces)
    inherited, cover = merged([unloaded, inheritance_of(olds)]), None
    with ExitStack() as undo:
        if gapped:
            held = merged([inherited, inheritance_of(new.filters(interfaces, confirmed=True))])
            meanwhile = replace(request, interfaces=gapped), Inheritance(sets=held.sets), undo
            cover = next(filter(None, (each.cover(*meanwhile) for each in others)), None)
            olds += [cover] if cover else []
        steps = [each.give_way(request, undo) for each in others]

        def retire() -> None:
            for step in steps:
                step()

        handing = exist, inherited, retire, lambda: merged([unloaded, inheritance_of(olds)])
        done = new.install(request, Predecessors(*handing))
        undo.pop_all()
    gap = f"{cover.mode} filtered meanwhile" if cover else "it was unfiltered for a moment"
    moved = {each.name for each in gapped}
    return [replace(e, reason=f"{e.reason}; {gap}") if e.interface in moved else e for e in done]
