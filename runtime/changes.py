"""Changes what the interfaces run, and keeps the state directory in step with the kernel.

A change records its intent first, then changes the kernel, and then records the result. Wherever
it is stopped, the next command finds the intent, and finishes the change or drops it.
"""

import socket
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from xdpp.errors import XdppError
from xdpp.runtime import modes
from xdpp.runtime.build import Build
from xdpp.runtime.interfaces import Interface, find_interface
from xdpp.runtime.modes import Request
from xdpp.runtime.results import Attachment
from xdpp.runtime.state import builds, entries, folder, history
from xdpp.runtime.state.history import Applied, History


@dataclass(frozen=True)
class Restored:
    interface: str
    policy: str
    attachment: Attachment | None = None  # None if it was running already, or on a failure
    failure: XdppError | None = None


def apply(request: Request) -> list[Attachment]:
    with _changing(create=True):
        return _apply(request)


def detach(names: list[str]) -> list[str]:
    """Returns those that had a policy."""
    with folder.locked():
        with suppress(XdppError):  # no damaged record or full disk may keep a filter on
            for confirmed, group in _groups(lambda each: each.confirmed, names).items():
                _update(set(group) & set(names), intent=confirmed)
        try:
            detached = modes.detach(names, _present(names))
        except (XdppError, OSError):
            with suppress(XdppError):
                _update(names, intent=None)
            raise
        for name in names:
            history.forget(name)
        _tidy_builds()
    return detached


def end_trials(names: Collection[str], *, keep: bool) -> dict[str, Applied]:
    """Ends those of the named interfaces, or all. Returns what was on trial, by interface."""
    ended: dict[str, Applied] = {}
    with _changing():
        for trial, group in _groups(lambda each: each.trial, names).items():
            if keep:
                kept = replace(trial, is_trial=False)
                _update(group, intent=kept)
                modes.end_trial(_present(group), keep=True)
                _commit(group, kept)
            else:
                _drop_trial(group)
            ended |= dict.fromkeys(group, trial)
    return ended


def way_back(names: Collection[str]) -> tuple[list[str], Applied | None, bool]:
    """The interfaces that `rollback` would change, to what, and whether that just ends a trial."""
    with _changing():
        groups = _groups(lambda each: each.trial, names) or _groups(lambda e: e.confirmed, names)
        if len(groups) != 1:
            choices = "; ".join(", ".join(group) for group in groups.values())
            if groups:
                raise XdppError(f"these were applied apart: {choices}", "name one with `--dev`")
            raise XdppError("there is no policy to roll back", "see what runs with `xdpp status`")
        ((current, group),) = groups.items()
        records = {name: history.read(name) for name in group}
    earlier = {
        n: each.confirmed if current.is_trial else each.previous for n, each in records.items()
    }
    target = earlier[next(name for name in (*names, *group) if name in group)]
    if current.is_trial:
        return group, target, True
    if target is None:
        hint = f"apply another, or remove this one with `xdpp detach --dev {group[0]}`"
        raise XdppError(f"no other policy was confirmed before {current.policy}", hint)
    return [name for name in group if earlier[name] == target], target, False


def restore(names: Collection[str]) -> list[Restored]:
    """Puts the confirmed policy back on the named interfaces, or on all that have lost it."""
    with folder.locked():
        history.adopt({name for _, name in socket.if_nameindex()})
    results: list[Restored] = []
    with _changing():
        for applied, group in _groups(lambda each: each.current, names).items():
            present = _present(group)
            try:
                is_on = all(modes.running_builds(each) == {applied.build} for each in present)
                done = [None] * len(present) if is_on else _apply_again(applied, present)
                results += map(Restored, _names(present), [applied.policy] * len(present), done)
            except XdppError as failure:
                results += (Restored(each.name, applied.policy, None, failure) for each in present)
            for name in sorted((set(group) & set(names or group)) - set(_names(present))):
                hint = f"restore it once it exists, or forget it with `xdpp detach --dev {name}`"
                missing = XdppError(f"there is no interface `{name}`", hint)
                results.append(Restored(name, applied.policy, None, missing))
    return results


def catch_up() -> None:
    """Clears up after a trial that has run out, or a command that was killed."""
    with _changing():
        pass


@contextmanager
def _changing(*, create: bool = False) -> Iterator[None]:
    with folder.locked(create=create):
        try:
            for intent, group in _groups(lambda each: each.intent).items():
                _finish(intent, group)
            for group in _groups(lambda each: each.trial).values():
                if not modes.trial_time(_present(group)):
                    _drop_trial(group)
            yield
        finally:
            _tidy_builds()


def _tidy_builds() -> None:
    with suppress(XdppError):  # a record that cannot be read may need any build
        builds.tidy(history.needed_builds())


def _apply(request: Request, at: float | None = None) -> list[Attachment]:
    build, names = request.build, _names(request.interfaces)
    intent = Applied(
        build=build.id,
        policy=build.manifest["name"],
        mode=request.mode,
        allow_approximate=request.allow_approximate,
        is_trial=request.trial is not None,
        at=at or time.time(),
    )
    running = {each.name: modes.running_builds(each) for each in request.interfaces}
    saved = entries.saved([name for name in names if not running[name]], _set_names(build))
    try:
        _update(names, intent=intent)
        builds.keep(build)
        done = modes.apply(request, saved)
    except (XdppError, OSError):
        with suppress(XdppError, OSError):  # the first failure says more
            if all(modes.running_builds(e) == running[e.name] for e in request.interfaces):
                _update(names, intent=None)
        raise
    used = {each.mode for each in done}
    try:
        _commit(names, replace(intent, mode=used.pop() if len(used) == 1 else "auto"), build)
    except XdppError as failure:
        outcome = "is on trial, and cannot be confirmed" if request.trial else "is on"
        raise XdppError(
            f"the new policy {outcome}, but xdpp {failure.message}", failure.hint
        ) from None
    return done


def _apply_again(applied: Applied, interfaces: list[Interface]) -> list[Attachment]:
    request = Request(
        builds.read(applied.build), interfaces, applied.mode, applied.allow_approximate
    )
    try:
        return _apply(request, applied.at)
    except XdppError:
        if applied.mode != "native":
            raise
        return _apply(replace(request, mode="auto"), applied.at)  # the driver may have changed


def _finish(intent: Applied, names: list[str]) -> None:
    """Once packets have met a plain change, it goes on to its end. Any other is taken back."""
    interfaces = _present(names)
    has_begun = any(intent.build in modes.running_builds(each) for each in interfaces)
    if has_begun and not intent.is_trial:
        with suppress(XdppError):
            _apply_again(intent, interfaces)
    _drop_trial(names)
    for confirmed, group in _groups(lambda each: each.confirmed, names).items():
        present = _present(group)
        if not all(map(modes.running_builds, present)):  # stopped between two modes
            with suppress(XdppError):
                _apply_again(confirmed, present)
    _update(names, intent=None)


def _drop_trial(names: list[str]) -> None:
    modes.end_trial(_present(names), keep=False)
    with suppress(XdppError):  # the kernel is right, and the next command records that
        for name in names:
            before = history.read(name)
            lapsed = before.trial or before.lapsed
            history.write(name, replace(before, trial=None, lapsed=lapsed))
            kept = _set_names(builds.read(before.confirmed.build)) if before.confirmed else []
            entries.regroup([name], kept)


def _commit(names: list[str], applied: Applied, build: Build | None = None) -> None:
    if not applied.is_trial:
        entries.regroup(names, _set_names(build or builds.read(applied.build)))
    for name in names:
        history.write(name, history.read(name).after(applied))


def _update(names: Collection[str], *, intent: Applied | None) -> None:
    for name in names:
        history.write(name, replace(history.read(name), intent=intent))


def _groups(
    pick: Callable[[History], Applied | None], names: Collection[str] = ()
) -> dict[Applied, list[str]]:
    """The interfaces that were applied together; only groups with one of `names`, if any."""
    groups: dict[Applied, list[str]] = {}
    for name, each in history.read_all().items():
        if applied := pick(each):
            groups.setdefault(applied, []).append(name)
    return {key: group for key, group in groups.items() if not names or set(group) & set(names)}


def _present(names: Collection[str]) -> list[Interface]:
    return [find_interface(name) for _, name in socket.if_nameindex() if name in names]


def _names(interfaces: list[Interface]) -> list[str]:
    return [interface.name for interface in interfaces]


def _set_names(build: Build) -> list[str]:
    return [layout["name"] for layout in build.manifest["iptables"]["dynamic_sets"]]
