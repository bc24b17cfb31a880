"""The commands that change what an interface runs."""

import socket
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.protocols import Request
from xdpp.runtime.datapaths.results import Attachment, NotConfirmed
from xdpp.runtime.datapaths.synproxy import restore_strict_tracking
from xdpp.runtime.lifecycle import journal, live, modes
from xdpp.runtime.linux.interfaces import Interface, present
from xdpp.runtime.state import builds, entries, folder, history
from xdpp.runtime.state.history import Applied


@dataclass(frozen=True)
class Restored:
    interface: str
    policy: str
    attachment: Attachment | None = None  # None if it was running already, or on a failure
    failure: XdppError | None = None
    warnings: tuple[str, ...] = ()


def apply(request: Request) -> list[Attachment]:
    with journal.changing(create=True):
        return journal.apply(request)


def detach(names: list[str]) -> list[str]:
    """Returns those that had a policy."""
    with folder.locked():
        with suppress(XdppError):  # no damaged record or full disk may keep a filter on
            for confirmed, group in history.groups(lambda each: each.confirmed, names).items():
                history.set_intent(set(group) & set(names), confirmed)
        try:
            detached = modes.detach(names)
        except (XdppError, OSError):
            with suppress(XdppError):
                history.set_intent(names, None)
            raise
        for name in names:
            history.forget(name)
        journal.tidy_builds()
    return detached


def end_trials(names: Collection[str], *, keep: bool) -> dict[str, Applied]:
    """Ends those of the named interfaces, or all. Returns what was on trial, by interface."""
    ended: dict[str, Applied] = {}
    with journal.changing():
        for trial, group in history.groups(lambda each: each.trial, names).items():
            if keep:
                kept = replace(trial, is_trial=False)
                history.set_intent(group, kept)
                modes.end_trial(present(group), keep=True)
                journal.commit(group, kept, builds.read(kept.build))
            else:
                journal.drop_trial(group)
            ended |= dict.fromkeys(group, trial)
    return ended


def confirm(names: Collection[str]) -> tuple[list[str], list[str]]:
    """The interfaces whose trial it kept, and those whose trial was over already.

    Raises NotConfirmed if one that was named is among the latter. With none named, it does so only
    if the latest `apply` is, since another interface's may have run out long ago.
    """
    confirmed, records = list(end_trials(names, keep=True)), history.read_all()
    late = {name: each.lapsed for name, each in records.items() if each.lapsed}
    lapsed = [name for name in late if name in (names or late)]
    kept = [each.confirmed.at for each in records.values() if each.confirmed]
    is_latest = any(each.at > max(kept, default=0) for each in late.values())
    if lapsed and (names or (is_latest and not confirmed)):
        raise NotConfirmed(lapsed, confirmed)
    return confirmed, lapsed


def rollback_target(names: Collection[str], is_dry: bool) -> tuple[list[str], Applied | None, bool]:
    """The interfaces that `rollback` would change, to what, and whether that just ends a trial."""
    with folder.locked() if is_dry else journal.changing():
        records = history.read_all(names)
        records |= {each.name: live.read_history(each) for each in present(records)}
        groups = history.groups(lambda each: each.trial, names, records)
        if not groups and (lapsed := history.groups(lambda each: each.lapsed, names, records)):
            # Whoever types this just after the deadline does not mean the build before.
            undone = [name for group in lapsed.values() for name in group]
            for name in () if is_dry else undone:
                history.write(name, replace(history.read(name), lapsed=None))
            message = f"the unconfirmed change to {', '.join(undone)} is undone already"
            raise XdppError(message, "nothing was changed; run this again to go further back")
        groups = groups or history.groups(lambda each: each.confirmed, names)
        if len(groups) > 1:
            choices = "; ".join(", ".join(group) for group in groups.values())
            raise XdppError(f"these were applied apart: {choices}", "name one with `--dev`")
        group = [each.name for members in groups.values() for each in present(members)]
        if not group:
            raise XdppError(
                "there is no policy to roll back", "`xdpp status --dev IFACE` shows what runs"
            )
        (current,) = groups
    first = records[next(name for name in (*names, *group) if name in group)]
    if current.is_trial:
        return group, first.confirmed, True
    if first.previous is None:
        hint = f"apply another, or remove this one with `xdpp detach --dev {group[0]}`"
        raise XdppError(f"no other policy was confirmed before {current.policy}", hint)
    alike = [name for name in group if records[name].previous == first.previous]
    return alike, first.previous, False


def restore(names: Collection[str]) -> list[Restored]:
    """Puts the confirmed policy back on the named interfaces, or on all that have lost it.

    One that runs is installed again if the host has changed under it.
    """
    with folder.locked():
        history.adopt({name for _, name in socket.if_nameindex()})
    results: list[Restored] = []
    with journal.changing():
        for name in () if names else history.interfaces():
            try:
                history.read(name)
            except XdppError as failure:
                results.append(Restored(name, "", None, failure))
        for applied, group in history.groups(lambda each: each.confirmed, names).items():
            interfaces = present(group)
            results += map(_with_settings, _restore(applied, interfaces))
            for name in sorted(set(group) & set(names or group) - {e.name for e in interfaces}):
                hint = f"restore it once it exists, or forget it with `xdpp detach --dev {name}`"
                missing = XdppError(f"there is no interface `{name}`", hint)
                results.append(Restored(name, applied.policy, None, missing))
    return results


def _with_settings(result: Restored) -> Restored:
    """A proxy that cannot finish a handshake would shut everyone out of its ports."""
    for interface in () if result.failure else present([result.interface]):
        with suppress(XdppError), live.running(interface) as found:
            if found.manifest.iptables.synproxy and (said := restore_strict_tracking()):
                return replace(result, warnings=(*result.warnings, said))
    return result


def _restore(applied: Applied, group: list[Interface]) -> Iterator[Restored]:
    interfaces = []
    for each in group:
        if (trial := history.read(each.name).trial) and modes.trial_time([each]):
            yield Restored(each.name, trial.policy)
        else:
            interfaces.append(each)
    if journal.is_running(applied, interfaces) and not any(map(live.drift, interfaces)):
        yield from (Restored(each.name, applied.policy) for each in interfaces)
        return
    try:
        for name in (each.name for each in interfaces):
            for path in entries.discard_damaged(name):
                loss = XdppError(f"a set's saved entries are lost: {path}", "add them again")
                yield Restored(name, applied.policy, None, loss)
        for done in journal.apply_again(applied, interfaces):
            warnings = done.differences
            if applied.mode not in ("auto", done.mode):
                warnings += (f"{done.interface} was in {applied.mode} mode, but {done.reason}",)
            yield Restored(done.interface, applied.policy, done, None, warnings)
    except XdppError as failure:
        yield from (Restored(each.name, applied.policy, None, failure) for each in interfaces)
