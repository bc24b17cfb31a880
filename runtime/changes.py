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
from xdpp.runtime import live, modes
from xdpp.runtime.build import Build
from xdpp.runtime.inheritance import Inheritance, merged
from xdpp.runtime.interfaces import Interface, present
from xdpp.runtime.modes import Request
from xdpp.runtime.results import Attachment
from xdpp.runtime.sets import NoSuchSet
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
            detached = modes.detach(names, present(names))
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
                modes.end_trial(present(group), keep=True)
                _commit(group, kept, builds.read(kept.build))
            else:
                _drop_trial(group)
            ended |= dict.fromkeys(group, trial)
    return ended


def way_back(names: Collection[str], is_dry: bool) -> tuple[list[str], Applied | None, bool]:
    """The interfaces that `rollback` would change, to what, and whether that just ends a trial."""
    with _changing():
        groups = _groups(lambda each: each.trial, names)
        if not groups and (lapsed := _groups(lambda each: each.lapsed, names)):
            # Whoever types this just after the deadline does not mean the build before.
            undone = [name for group in lapsed.values() for name in group]
            for name in () if is_dry else undone:
                history.write(name, replace(history.read(name), lapsed=None))
            message = f"the unconfirmed change to {', '.join(undone)} is undone already"
            raise XdppError(message, "nothing was changed; run this again to go further back")
        groups = groups or _groups(lambda each: each.confirmed, names)
        if len(groups) > 1:
            choices = "; ".join(", ".join(group) for group in groups.values())
            raise XdppError(f"these were applied apart: {choices}", "name one with `--dev`")
        group = [each.name for members in groups.values() for each in present(members)]
        if not group:
            raise XdppError("there is no policy to roll back", "see what runs with `xdpp status`")
        (current,), records = groups, {name: history.read(name) for name in group}
    first = records[next(name for name in (*names, *group) if name in group)]
    if current.is_trial:
        return group, first.confirmed, True
    if first.previous is None:
        hint = f"apply another, or remove this one with `xdpp detach --dev {group[0]}`"
        raise XdppError(f"no other policy was confirmed before {current.policy}", hint)
    return (
        [name for name in group if records[name].previous == first.previous],
        first.previous,
        False,
    )


def restore(names: Collection[str]) -> list[Restored]:
    """Puts the confirmed policy back on the named interfaces, or on all that have lost it."""
    with folder.locked():
        history.adopt({name for _, name in socket.if_nameindex()})
    results: list[Restored] = []
    with _changing():
        for name in () if names else history.interfaces():
            try:
                history.read(name)
            except XdppError as failure:
                results.append(Restored(name, "", None, failure))
        for applied, group in _groups(lambda each: each.current, names).items():
            results += _restore(applied, present(group))
            for name in sorted(set(group) & set(names or group) - set(_names(present(group)))):
                hint = f"restore it once it exists, or forget it with `xdpp detach --dev {name}`"
                missing = XdppError(f"there is no interface `{name}`", hint)
                results.append(Restored(name, applied.policy, None, missing))
    return results


def _restore(applied: Applied, interfaces: list[Interface]) -> Iterator[Restored]:
    if applied.is_trial or _is_running(applied, interfaces):
        yield from (Restored(each.name, applied.policy) for each in interfaces)
        return
    try:
        for name in _names(interfaces):
            for path in entries.discard_damaged(name):
                loss = XdppError(f"a set's saved entries are lost: {path}", "add them again")
                yield Restored(name, applied.policy, None, loss)
        for done in _apply_again(applied, interfaces):
            yield Restored(done.interface, applied.policy, done)
    except XdppError as failure:
        yield from (Restored(each.name, applied.policy, None, failure) for each in interfaces)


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
            for trial, group in _groups(lambda each: each.trial).items():
                if not (modes.trial_time(present(group)) and _is_running(trial, present(group))):
                    _drop_trial(group)
            yield
        finally:
            _tidy_builds()


def _tidy_builds() -> None:
    with suppress(XdppError):  # a record that cannot be read may need any build
        builds.tidy(history.needed_builds())


def _apply(request: Request, again: Applied | None = None) -> list[Attachment]:
    build, names = request.build, _names(request.interfaces)
    intent = Applied(
        build=build.id,
        policy=build.manifest["name"],
        mode=request.mode,
        allow_approximate=request.allow_approximate,
        is_trial=request.trial is not None,
        at=again.at if again else time.time(),
    )
    running = {each.name: modes.running_builds(each) for each in request.interfaces}
    records = {name: history.read(name) for name in names}
    saved = [entries.saved([name for name in names if not running[name]], build.set_names)]
    saved += (_listed(each, build) for each in request.interfaces if records[each.name].trial)
    # Putting back what is recorded already needs no room on the disk.
    is_recorded = all(each.confirmed == intent and not each.intent for each in records.values())
    if is_recorded:
        return modes.apply(request, merged(saved))
    try:
        _update(names, intent=intent)
        builds.keep(build)
        done = modes.apply(request, merged(saved))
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
        message = f"the new policy {outcome}, but xdpp {failure.message}"
        raise XdppError(message, failure.hint) from None
    return done


def _apply_again(applied: Applied, interfaces: list[Interface]) -> list[Attachment]:
    request = Request(
        builds.read(applied.build), interfaces, applied.mode, applied.allow_approximate
    )
    try:
        return _apply(request, applied)
    except XdppError:
        if applied.mode != "native":
            raise
        return _apply(replace(request, mode="auto"), applied)  # the driver may have changed


def _finish(intent: Applied, names: list[str]) -> None:
    """Once packets have met a plain change, it goes on to its end. Any other is taken back."""
    interfaces = present(names)
    has_begun = any(intent.build in modes.running_builds(each) for each in interfaces)
    if has_begun and not intent.is_trial:
        with suppress(XdppError):
            _apply_again(intent, interfaces)
    _drop_trial(names, intent if intent.is_trial else None)
    for confirmed, group in _groups(lambda each: each.confirmed, names).items():
        if not all(map(modes.running_builds, present(group))):  # stopped between two modes
            with suppress(XdppError):
                _apply_again(confirmed, present(group))
    _update(names, intent=None)


def _drop_trial(names: list[str], begun: Applied | None = None) -> None:
    modes.end_trial(present(names), keep=False)
    with suppress(XdppError):  # the kernel is right, and the next command records that
        for name in names:
            before = history.read(name)
            lapsed = begun or before.trial or before.lapsed
            history.write(name, replace(before, trial=None, lapsed=lapsed))


def _commit(names: list[str], applied: Applied, build: Build) -> None:
    if not applied.is_trial:
        held = _listed(present(names)[0], build).sets
        entries.save_all(names, {name: listed for name, (_, listed) in held.items()})
    for name in names:
        history.write(name, history.read(name).after(applied))


def _listed(interface: Interface, build: Build) -> Inheritance:
    """The operator's entries in those of the build's sets that the interface has now."""
    found = Inheritance()
    for name in build.set_names:
        with suppress(NoSuchSet), live.dynamic_set(interface, name) as members:
            if listed := members.live()[1]:
                found.sets[name] = {}, listed
    return found


def _is_running(applied: Applied, interfaces: list[Interface]) -> bool:
    return all(modes.running_builds(each) == {applied.build} for each in interfaces)


def _update(names: Collection[str], *, intent: Applied | None) -> None:
    for name in names:
        history.write(name, replace(history.read(name), intent=intent))


def _groups(
    pick: Callable[[History], Applied | None], names: Collection[str] = ()
) -> dict[Applied, list[str]]:
    """The interfaces that were applied together; only groups with one of `names`, if any."""
    groups: dict[Applied, list[str]] = {}
    for name, each in (history.read_all() | {name: history.read(name) for name in names}).items():
        if applied := pick(each):
            groups.setdefault(applied, []).append(name)
    return {key: group for key, group in groups.items() if not names or set(group) & set(names)}


def _names(interfaces: list[Interface]) -> list[str]:
    return [interface.name for interface in interfaces]
