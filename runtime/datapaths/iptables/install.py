"""Loads a build beside the running one, and then moves the hooks.

Nothing that runs is changed until everything is loaded, so a failure has only hooks to put back.
"""

import re
import time
from contextlib import ExitStack

from xdpp.artifact import netfilter_names as names
from xdpp.runtime.datapaths.inheritance import Inheritance
from xdpp.runtime.datapaths.iptables.devices import devices_of
from xdpp.runtime.datapaths.iptables.firewall import Firewall
from xdpp.runtime.datapaths.iptables.flows import note_connected_sockets
from xdpp.runtime.datapaths.iptables.records import Generation
from xdpp.runtime.datapaths.iptables.script import Script
from xdpp.runtime.datapaths.iptables.set_parts import SetParts
from xdpp.runtime.datapaths.iptables.table import Hook
from xdpp.runtime.datapaths.protocols import Request
from xdpp.runtime.linux.xtables import change_sets, ipset


class Installation:
    """One build for some interfaces: its filter and the rules of every mode, or only the latter."""

    def __init__(self, firewall: Firewall, request: Request, *, filters: bool) -> None:
        self._firewall, self._build, self._trial = firewall, request.build, request.trial
        self._names, layout = request.names, request.build.manifest.iptables
        self._entries = [names.FILTER] * filters
        self._entries += layout.companions
        self._entries += [names.OUTGOING] * (filters and bool(layout.flows))
        self._owners: dict[str, str] = {}  # of each device
        for interface in request.interfaces if self._entries else ():
            self._owners |= dict.fromkeys(devices_of(interface, filters=filters), interface.name)
        self._owners |= {name: name for name in self._names if name in self._owners}

    def is_in_place(self) -> bool:
        running = self._running()
        if running is None or running.build != self._build.id:
            return False
        hooks = self._hooks(running)
        return self._firewall.has_hooks(self._names, hooks) and self._firewall.is_whole(running)

    def load(self, inherited: Inheritance) -> Generation | None:
        """No packet reaches it yet. None if there is nothing to load."""
        if not self._entries:
            return None
        running, iptables = self._running(), self._firewall.chosen
        tag = self._firewall.new_tag()
        # A ban by the policy on trial must not outlast it: it could be the operator's own.
        state = running.state if running and not self._trial else tag
        script = Script(self._build, tag, state, self._entries)
        commands = script.sets()
        sets = [name.decode() for name in re.findall(rb"create (\S+)", commands)]
        new = Generation(
            *(tag, state, iptables.variant, self._build.id, time.time(), self._build.manifest),
            sets=sets,
            interfaces=self._names,
            lines=sum(line.startswith("-A") for lines in script.tables.values() for line in lines),
        )
        self._firewall.begin(new)
        change_sets(commands if state == tag else _without_existing(commands))
        for (family, table), lines in script.tables.items():
            self._firewall.restore((iptables, family, table), lines)
        if names.FILTER in self._entries:
            self.inherit(new, inherited)
        return new

    def finish_handshakes(self, generation: Generation | None, undo: ExitStack) -> None:
        """Beside the running rules, so that no cookie of the new program comes back too soon."""
        hooks = (
            [each for each in self._hooks(generation) if each.table == "mangle"]
            if generation
            else []
        )
        self._firewall.add_until_switch(self._names, hooks, undo)

    def switch_to(self, generation: Generation | None, undo: ExitStack) -> None:
        hooks = self._hooks(generation) if generation else []
        self._firewall.switch(self._names, hooks, undo, self._trial)

    def inherit(self, generation: Generation, inherited: Inheritance) -> None:
        """Can be done again, with a later reading of the same policies."""
        for name in generation.manifest.set_names:
            if any(entries := inherited.entries_of(name)):
                SetParts(generation.manifest.iptables, name, generation.state).absorb(entries)
        note_connected_sockets(generation.manifest.iptables, generation.state)
        unchanged = {rule.fingerprint for rule in generation.manifest.rules}
        counted = inherited.counts.items()
        generation.carried = {key: list(each) for key, each in counted if key in unchanged}
        self._firewall.records.write(generation)

    def _running(self) -> Generation | None:
        """The confirmed generation, if these interfaces alone have it: its state may be kept."""
        hooks = self._firewall.hooks(confirmed=True)
        tags = {hook.tag for hook in hooks if hook.interface in self._names}
        users = {hook.interface for hook in hooks if hook.tag in tags}
        is_own = len(tags) == 1 and users <= set(self._names)
        return self._firewall.records.read(tags.pop()) if is_own else None

    def _hooks(self, generation: Generation) -> list[Hook]:
        hooks = (
            Hook.to(generation.tag, generation.state, entry, interface, device)
            for entry in self._entries
            for device, interface in self._owners.items()
        )
        return list(dict.fromkeys(hooks))


def _without_existing(commands: bytes) -> bytes:
    """A set that is kept may have been resized, and ipset would then refuse to create it again."""
    existing = set(ipset("list", "-name").encode().split()) if commands else set()
    return re.sub(rb"create (\S+) .*\n", lambda c: b"" if c[1] in existing else c[0], commands)
