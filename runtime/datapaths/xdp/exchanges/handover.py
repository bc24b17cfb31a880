"""Passes the exchanges on to a new instance, before any packet meets it.

They are facts about the traffic, and no work of a policy's. So a trial shares them too.
"""

import time

from xdpp.artifact.build import Build
from xdpp.runtime.datapaths.xdp import hooks
from xdpp.runtime.datapaths.xdp.exchanges.already_open import open_flows
from xdpp.runtime.datapaths.xdp.exchanges.table import Table
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.datapaths.xdp.pins import Pins
from xdpp.runtime.linux.bpf.handles import Map
from xdpp.runtime.linux.interfaces import Interface

# For servers to answer what arrived unseen, since those answers would open exchanges.
_DRAINING_SECONDS = 0.1


class ExchangeHandover:
    def __init__(self, pins: Pins, build: Build, interfaces: list[Interface]) -> None:
        self._pins, self._interfaces = pins, interfaces
        self._layout = build.manifest.program.exchanges
        slots = filter(None, map(pins.own_slot, interfaces if self._layout else ()))
        ids = {each for slot in slots for each in slot.program_ids}
        olds = [old for old in map(pins.instance, sorted(ids)) if "exchanges" in old.maps]
        self._watched = {n for old in olds for n in hooks.watched(pins.folder(old.program.id))}
        self._olds = list({old.maps["exchanges"].id: old for old in olds}.values())
        self.shared: dict[str, Map] = {}
        # An interface that is left behind must not go on opening exchanges for these.
        is_alone = len(self._olds) == 1 and self._watched <= {each.index for each in interfaces}
        if is_alone and self._olds[0].manifest.program.exchanges == self._layout:
            self.shared = {"exchanges": self._olds[0].maps["exchanges"]}

    def start_watching(self, new: Instance) -> None:
        """Its folder must exist. Copies come last, so that they miss nothing."""
        if not self._layout:
            return
        table, copied = Table(new), [] if self.shared else list(map(Table, self._olds))
        if not self.shared:
            table.start(next(iter(copied), None))
        unwatched = [each for each in self._interfaces if each.index not in self._watched]
        self._attach(new, hooks.INCOMING)
        time.sleep(_DRAINING_SECONDS * bool(unwatched))
        self._attach(new, hooks.OUTGOING)
        flows = (flow for each in copied for flow in each.flows())
        table.add(sorted(flows, key=lambda flow: -flow.idle))  # a smaller table keeps the latest
        if unwatched:
            table.add(open_flows(unwatched))

    def _attach(self, new: Instance, direction: str) -> None:
        for interface in self._interfaces:
            hooks.attach(new, self._pins.folder(new.program.id), interface.index, direction)
