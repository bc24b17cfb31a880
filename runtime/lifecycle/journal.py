"""Keeps the state directory in step with the kernel.

A change records its intent first, then changes the kernel, and then records the result. Wherever
it is stopped, the next command finds the intent, and finishes the change or drops it.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from xdpp.artifact.build import Build
from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.inheritance import Inheritance, merged
from xdpp.runtime.datapaths.protocols import Request
from xdpp.runtime.datapaths.results import Attachment, NoPolicy
from xdpp.runtime.datapaths.sets import NoSuchSet
from xdpp.runtime.lifecycle import live, modes
from xdpp.runtime.linux.interfaces import Interface, present
from xdpp.runtime.linux.xtables import Iptables
from xdpp.runtime.state import builds, draining, entries, folder, history
from xdpp.runtime.state.expiries import Expiries
from xdpp.runtime.state.history import Applied, History


@contextmanager
def changing(*, create: bool = False) -> Iterator[None]:
    """Takes the lock, and first clears up after any killed command or ended trial."""
    with folder.locked(create=create):
        try:
            for intent, group in history.groups(lambda each: each.intent).items():
                _finish(intent, group)
            for trial, group in history.groups(lambda each: each.trial).items():
                if not (modes.trial_time(present(group)) and is_running(trial, present(group))):
                    drop_trial(group)
            yield
        finally:
            tidy_builds()


def tidy_builds() -> None:
    with suppress(XdppError):  # a record that cannot be read may need any build
        builds.tidy(history.needed_builds())


def apply(request: Request, again: Applied | None = None) -> list[Attachment]:
    build, names = request.build, request.names
    request = replace(request, draining=draining.saved(names))
    intent = Applied(
        build=build.id,
        policy=build.manifest.name,
        mode=request.mode,
        allow_approximate=request.allow_approximate,
        is_trial=request.trial is not None,
        at=again.at if again else time.time(),
        variant=Iptables.chosen(as_before=request.variant).variant,
    )
    running = {each.name: modes.running_builds(each) for each in request.interfaces}
    records = {name: history.read(name) for name in names}
    saved = [_unloaded(each, build, records[each.name]) for each in request.interfaces]
    # Putting back what is recorded already needs no room on the disk.
    is_recorded = all(each.confirmed == intent and not each.intent for each in records.values())
    if is_recorded:
        return modes.apply(request, merged(saved))
    try:
        history.set_intent(names, intent)
        builds.keep(build)
        done = modes.apply(request, merged(saved))
    except (XdppError, OSError):
        with suppress(XdppError, OSError):  # the first failure says more
            if all(modes.running_builds(e) == running[e.name] for e in request.interfaces):
                history.set_intent(names, None)
        raise
    used = {each.mode for each in done}
    try:
        commit(names, replace(intent, mode=used.pop() if len(used) == 1 else "auto"), build)
    except XdppError as failure:
        outcome = "is on trial, and cannot be confirmed" if request.trial else "is on"
        message = f"the new policy {outcome}, but xdpp {failure.message}"
        raise XdppError(message, failure.hint) from None
    return done


def request_for(applied: Applied, interfaces: list[Interface]) -> Request:
    build = builds.read(applied.build)
    settings = applied.mode, applied.allow_approximate, None, applied.variant
    return Request(build, interfaces, *settings, is_restore=True)


def apply_again(applied: Applied, interfaces: list[Interface]) -> list[Attachment]:
    request = request_for(applied, interfaces)
    try:
        return apply(request, applied)
    except XdppError:
        if applied.mode != "native":
            raise
        return apply(replace(request, mode="auto"), applied)  # the driver may have changed


def _finish(intent: Applied, names: list[str]) -> None:
    """Once packets have met a plain change, it goes on to its end. Any other is taken back."""
    interfaces = present(names)
    has_begun = any(intent.build in modes.running_builds(each) for each in interfaces)
    if has_begun and not intent.is_trial:
        with suppress(XdppError):
            apply_again(intent, interfaces)
    drop_trial(names, intent if intent.is_trial else None)
    for confirmed, group in history.groups(lambda each: each.confirmed, names).items():
        if not all(map(modes.running_builds, present(group))):  # stopped between two modes
            with suppress(XdppError):
                apply_again(confirmed, present(group))
    history.set_intent(names, None)


def drop_trial(names: list[str], begun: Applied | None = None) -> None:
    modes.end_trial(present(names), keep=False)
    with suppress(XdppError):  # the kernel is right, and the next command records that
        for name in names:
            history.write(name, history.read(name).without_trial(begun))


def commit(names: list[str], applied: Applied, build: Build) -> None:
    listed = {} if applied.is_trial else _listed(present(names)[0], build.manifest.set_names)
    for name in names:
        after = history.read(name).after(applied)
        if not applied.is_trial:
            entries.save_all(name, listed, partial(builds.set_names, after.previous))
        history.write(name, after)
    if not applied.is_trial:  # one that leaves the policy is in again if it comes back
        backends = targets.backends if (targets := build.manifest.targets) else []
        draining.save(names, draining.saved(names).intersection(backends))


def _unloaded(interface: Interface, build: Build, own: History) -> Inheritance:
    """The operator's entries for those of the build's sets that no confirmed policy has loaded."""
    if not build.manifest.set_names:
        return Inheritance()
    loaded = live.set_names(interface, confirmed=True)
    missing = [name for name in build.manifest.set_names if name not in loaded]
    on_trial = _listed(interface, missing) if own.trial else {}
    listed = {name: entries.at_start(interface.name, name, build.id) for name in missing} | on_trial
    return Inheritance(sets={name: ({}, each) for name, each in listed.items() if each})


def _listed(interface: Interface, names: list[str]) -> dict[str, Expiries]:
    """The operator's entries in those of these sets that the interface has now."""
    found = {}
    for name in names:
        with suppress(NoPolicy, NoSuchSet), live.dynamic_set(interface, name) as members:
            found[name] = members.live()[1]
    return found


def is_running(applied: Applied, interfaces: list[Interface]) -> bool:
    return all(modes.running_builds(each) == {applied.build} for each in interfaces)
