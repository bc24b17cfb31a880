"""XDP as a datapath."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from xdpp.common.errors import XdppError
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.inheritance import Inheritance
from xdpp.runtime.datapaths.protocols import Filter, Predecessors, Request, Unavailable
from xdpp.runtime.datapaths.results import Attachment
from xdpp.runtime.datapaths.xdp import hooks
from xdpp.runtime.datapaths.xdp.attach import check_ethernet, put
from xdpp.runtime.datapaths.xdp.exchanges.handover import ExchangeHandover
from xdpp.runtime.datapaths.xdp.filter import XdpFilter, find
from xdpp.runtime.datapaths.xdp.forwarding.host import UnfitHost
from xdpp.runtime.datapaths.xdp.forwarding.links import check_devices, keeping_neighbours
from xdpp.runtime.datapaths.xdp.forwarding.loader import Balancing
from xdpp.runtime.datapaths.xdp.forwarding.relay import start_relay
from xdpp.runtime.datapaths.xdp.guard import Guard
from xdpp.runtime.datapaths.xdp.handover import Handover, backend_ids
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.datapaths.xdp.pins import Pins, Slot, has_libbpf
from xdpp.runtime.linux.bpf.handles import Program
from xdpp.runtime.linux.bpf.objects import VerifierError
from xdpp.runtime.linux.interfaces import Interface, present

_LAST_PACKETS_SECONDS = 0.002  # for a run of the old program to end on every other CPU


class XdpDatapath:
    name = "xdp"
    modes: tuple[str, ...] = ("native", "generic")

    def __init__(self, locks: ExitStack) -> None:
        self._pins, self._locks = Pins(), locks
        self._is_locked = locks.enter_context(self._pins.locked())

    def find(self, interface: Interface, *, confirmed: bool = False) -> XdpFilter | None:
        return find(self._pins, interface, confirmed=confirmed)

    def filters(self, interfaces: list[Interface], *, confirmed: bool = False) -> list[XdpFilter]:
        found = filter(None, (self.find(e, confirmed=confirmed) for e in self._slots(interfaces)))
        return list({each.instance.program.id: each for each in found}.values())

    def occupies(self, interface: Interface, *, confirmed: bool = False) -> bool:
        slot = self._pins.own_slot(interface)
        return bool(slot and slot.program_id(confirmed=confirmed))

    def orphaned_sets(self, names: list[str]) -> Inheritance:
        return Inheritance()  # maps go with their program

    def drift(self, interface: Interface, running: Filter) -> Iterator[str]:
        if not isinstance(running, XdpFilter):
            return
        folder, wired = (
            self._pins.folder(running.instance.program.id),
            running.instance.record.forwarding,
        )
        if hooks.is_overtaken(folder, interface.index):
            word = "reply" if "exchanges" in running.instance.maps else "balance"
            yield f"a tc filter of {interface.name} runs first, and may hide packets from `{word}`"
        if wired and wired.marker and hooks.is_removed(folder, hooks.RELAY, interface.index):
            yield f"the tc filter that `balance` needs on {interface.name} has been removed"
        if running.instance.has_stale_cookies():
            changed = f"a MAC or the MTU of {interface.name} has changed"
            yield f"{changed}, and SYN cookies use the old one"

    def is_usable(self) -> bool:
        return has_libbpf()

    def check(self, request: Request) -> list[Interface]:
        """The kernel allows one mode at a time, so a move between the two has a gap."""
        mode, _ = request.mode, request.build.manifest.program
        for interface in request.interfaces:
            check_ethernet(interface)
        if not self.is_usable():
            raise Unavailable("libbpf 1.x is not installed", "install it: `apt install libbpf1`")
        slots = self._slots(request.interfaces)
        leaving = [each for each, slot in slots.items() if mode not in ("auto", slot.mode)]
        if leaving and request.trial:
            raise XdppError(
                f"{leaving[0].name} could not go back from {mode} mode with no process running",
                "apply without `--mode`, and change the mode in a step of its own",
            )
        return leaving

    def rehearse(self, request: Request) -> None:
        slots = {interface: self._pins.slot(interface) for interface in request.interfaces}
        _load(request, slots, Handover([], request.build, may_share=False), {})

    def install(self, request: Request, predecessors: Predecessors) -> list[Attachment]:
        pins, trial = self._pins, request.trial
        self._is_locked = self._is_locked or self._locks.enter_context(pins.locked(create=True))
        slots = {interface: pins.slot(interface) for interface in request.interfaces}
        olds = [each.instance for each in self.filters(request.interfaces, confirmed=True)]
        users = sum(len(pins.links_to(old.program.id, confirmed=True)) for old in olds)
        handover = Handover(
            olds,
            request.build,
            may_share=users == sum(self.occupies(each, confirmed=True) for each in slots),
            inherited=predecessors.inheritance,
            is_trial=trial is not None,
        )
        exchanges = ExchangeHandover(pins, request.build, request.interfaces)
        handover.shared |= exchanges.shared
        balancers = [*olds, *(each.instance for each in self.filters(request.interfaces))]
        handover.share_connections(balancers)
        new = _load(request, slots, handover, backend_ids(balancers))
        handover.before_swap(new)
        pins.keep_instance(new)
        exchanges.start_watching(new)
        start_relay(new, pins.folder(new.program.id), request.interfaces)
        # A trial outlasts its deadline a little, so that whatever was retired can come back first.
        overlap = SECOND * predecessors.exist
        # `tidy` releases the neighbours, when the program's folder goes.
        with keeping_neighbours(new), ExitStack() as undo:
            done = []
            for interface, slot in slots.items():
                program = new.program
                if trial:
                    program = self._guarded(program, slot, trial.deadline + overlap)
                done.append(put(pins, program, interface, slot, request, undo))
            predecessors.retire()
            final = predecessors.last_reading()
            undo.pop_all()
        if olds or final.counts:
            time.sleep(_LAST_PACKETS_SECONDS)
            handover.after_swap(new, final)
        return done

    def cover(self, request: Request, sets: Inheritance, undo: ExitStack) -> None:
        return None  # no other datapath has a gap

    def give_way(self, request: Request, undo: ExitStack) -> Callable[[], None]:
        def retire() -> None:
            for slot in self._slots(request.interfaces).values():
                trial = request.trial
                self._lead_to(slot, self._guarded(None, slot, trial.deadline) if trial else None)

        return retire

    def remove(self, names: list[str], elsewhere: list[str], undo: ExitStack) -> list[str]:
        pins = self._pins
        slots = {
            each.name: pins.own_slot(each) if each.name in elsewhere else pins.slot(each)
            for each in present(names)
        }
        had_policy = [name for name, slot in slots.items() if slot and slot.program_id()]
        for slot in filter(None, slots.values()):
            self._lead_to(slot, None)
        return had_policy

    def trial_times(self, interfaces: list[Interface]) -> list[int]:
        return [slot.guard.remaining for slot in self._slots(interfaces).values() if slot.guard]

    @contextmanager
    def ending_trial(self, interfaces: list[Interface], *, keep: bool) -> Iterator[None]:
        slots = self._slots(interfaces).values()
        ends = [(s, self._pins.program(s.guard.side(on_trial=keep))) for s in slots if s.guard]
        for slot, program in ends:
            if program:
                self._lead_to(slot, program)
        yield
        for slot, program in ends:
            if not program:
                self._lead_to(slot, None)

    def tidy(self) -> None:
        if self._is_locked:
            self._pins.tidy()

    def _slots(self, interfaces: list[Interface]) -> dict[Interface, Slot]:
        return {each: slot for each in interfaces if (slot := self._pins.own_slot(each))}

    def _guarded(self, program: Program | None, slot: Slot | None, deadline: int) -> Program:
        fallback = self._pins.program(slot.program_id(confirmed=True)) if slot else None
        guard = Guard.load(program, fallback, deadline)
        self._pins.keep_guard(guard)
        return guard.program

    def _lead_to(self, slot: Slot, program: Program | None) -> None:
        if program:
            slot.link.replace(self._pins.attached(slot), program)
        else:
            slot.link.detach()  # unpinning alone detaches later, and the next attach could fail


def _load(
    request: Request, slots: dict[Interface, Slot | None], handover: Handover, ids: dict[str, int]
) -> Instance:
    build, mode, balancing = request.build, request.mode, Balancing(ids, request.draining)
    try:
        new = Instance.load(
            build,
            seed=handover.seed,
            interfaces=[*slots],
            shared=handover.shared,
            balancing=balancing,
        )
    except (VerifierError, UnfitHost):
        raise  # a fault of xdpp or of the policy, which no fallback may hide
    except XdppError as failure:
        raise Unavailable(failure.message, failure.hint) from failure
    modes = {each: slot.mode if slot and mode == "auto" else mode for each, slot in slots.items()}
    check_devices(new, [each for each in slots if modes[each] != "generic"])
    return new
