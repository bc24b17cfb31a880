"""The status of interfaces, in Prometheus's text format."""

from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.registry import Collector

from xdpp.commands.status import read_details
from xdpp.runtime.datapaths.forwarding_status import ForwardingStatus
from xdpp.runtime.datapaths.results import Status

_HELP = {
    "up": "Whether the interface has a policy.",
    "policy_info": "The running policy.",
    "applied_timestamp_seconds": "When the running policy was applied.",
    "rule_packets_total": "Packets that fired the rule.",
    "rule_bytes_total": "The length of the packets that fired the rule.",
    "rule_evictions_total": "Live keys that the meter of the rule had to forget.",
    "rule_events_skipped_total": "Events of the rule that the rate limit skipped.",
    "rule_events_lost_total": "Events of the rule that found the ring full.",
    "set_entries": "Live entries in the dynamic set.",
    "set_capacity": "Entries that the dynamic set can hold.",
    "set_evictions_total": "Live entries of the policy that made room for others in the full set.",
    "set_refusals_total": "Additions by the policy that found no room in the set.",
    "set_bans": "Live entries that the policy put in a set that a ban rule writes.",
    "meter_keys": "Keys that take up room in the table of the rule's meter.",
    "meter_keys_at_limit": "Keys that have used up what the rule's meter allows.",
    "meter_capacity": "Keys that the table of the rule's meter is made to track.",
    "confirm_pending": "Whether the policy is rolled back unless it is confirmed.",
    "confirm_remaining_seconds": "The time until the unconfirmed policy is rolled back.",
    "syncookie_active": "Whether the rule asks about every SYN, and not only a sample.",
    "syncookies_sent_total": "SYN cookies sent from XDP.",
    "exchanges_held": "Exchanges that began on this side, and that `reply` knows.",
    "exchanges_capacity": "Exchanges that their table is made to track.",
    "exchanges_evictions_total": "Live exchanges that made room for others.",
    "synproxy_answered_total": "SYNs that the SYN proxy answered.",
    "synproxy_completed_total": "Handshakes that came back to the SYN proxy with a valid cookie.",
    "synproxy_refused_total": "Segments that the SYN proxy dropped, for lack of one.",
    "redirects_traced": "Whether the counts for CPUs and devices are known.",
    "cpu_enqueued_total": "Packets put in the queue of the CPU.",
    "cpu_dropped_total": "Packets that found the queue of the CPU full.",
    "cpu_processed_total": "Packets that the CPU took from its queue.",
    "device_sent_total": "Frames forwarded out of the device.",
    "device_failed_total": "Frames that the device did not take.",
    "backend_up": "Whether the health check lets the backend have packets.",
    "backend_packets_total": "Packets forwarded to the backend.",
    "backend_failed_total": "Packets dropped because the backend could not be reached.",
    "backend_draining": "Whether the operator has drained the backend.",
    "backend_connections": "Open TCP connections that are remembered for the backend.",
    "too_big_total": "Packets that did not fit the path to their backend.",
    "too_big_errors_total": "Those of them that got an ICMP error.",
    "untracked_total": "Balanced packets whose connection found no room in the table.",
    "no_backend_total": "Packets dropped while every backend of the set was out.",
    "reload_successful": "Whether the latest change of the policy was applied.",
}

_Sample = tuple[str, dict[str, str], float]


def format_metrics(statuses: Mapping[str, Status | None], reloaded: bool | None = None) -> bytes:
    """It reads the meter tables and bans of each interface that has a status."""
    samples = [sample for name, status in statuses.items() for sample in _samples(name, status)]
    samples += [] if reloaded is None else [("reload_successful", {}, reloaded)]
    families: dict[str, Metric] = {}
    for name, labels, value in samples:
        if name not in families:
            kind = "counter" if name.endswith("_total") else "gauge"
            families[name] = Metric(f"xdpp_{name.removesuffix('_total')}", _HELP[name], kind)
        # A file's or an interface's name need not be UTF-8, and a label must be.
        valid = {key: text.encode(errors="replace").decode() for key, text in labels.items()}
        families[name].add_sample(f"xdpp_{name}", valid, value)

    class Snapshot(Collector):
        def collect(self) -> list[Metric]:
            return list(families.values())

    registry = CollectorRegistry()
    registry.register(Snapshot())
    return generate_latest(registry)


def _samples(interface: str, status: Status | None) -> Iterator[_Sample]:
    here = {"interface": interface}
    yield "up", here, status is not None
    if status is None:
        return
    running = {"policy": status.policy, "build": status.build, "mode": status.mode}
    yield "policy_info", here | running, 1
    yield "applied_timestamp_seconds", here, status.applied_at
    yield "confirm_pending", here, status.confirm_within is not None
    if status.confirm_within is not None:
        yield "confirm_remaining_seconds", here, status.confirm_within
    for rule in status.rules:
        labels = here | {"rule": rule.name, "verdict": rule.verdict or "count"}
        for count in ("packets", "bytes", "evictions", "events_skipped", "events_lost"):
            if getattr(rule, count) or count in ("packets", "bytes"):
                yield f"rule_{count}_total", labels, getattr(rule, count)
    for each in status.sets:
        yield "set_entries", here | {"set": each.name}, each.entries
        yield "set_capacity", here | {"set": each.name}, each.size
        for count in ("evictions", "refusals"):
            if getattr(each, count) is not None:
                yield f"set_{count}_total", here | {"set": each.name}, getattr(each, count)
    if status.syncookies:
        for name, mode in status.syncookies.modes.items():
            yield "syncookie_active", here | {"rule": name}, mode != "calm"
        for port, sent in status.syncookies.sent.items():
            yield "syncookies_sent_total", here | {"port": str(port)}, sent
    if status.exchanges:
        yield "exchanges_held", here, status.exchanges.held
        yield "exchanges_capacity", here, status.exchanges.size
        yield "exchanges_evictions_total", here, status.exchanges.evictions
    for step, number in vars(status.synproxy).items() if status.synproxy else ():
        yield f"synproxy_{step}_total", here, number
    if status.forwarding:
        yield from _forwarding_samples(here, status.forwarding)
    yield from _detail_samples(interface)


def _forwarding_samples(here: dict[str, str], found: ForwardingStatus) -> Iterator[_Sample]:
    """A count that is not known has no series."""
    yield "redirects_traced", here, not found.untraced
    for cpu in () if found.untraced else found.cpus:
        for count in ("enqueued", "dropped", "processed"):
            yield f"cpu_{count}_total", here | {"cpu": str(cpu.cpu)}, getattr(cpu, count)
    for device in () if found.untraced else found.devices:
        for count in ("sent", "failed"):
            yield f"device_{count}_total", here | {"device": device.name}, getattr(device, count)
    for pool in found.pools:
        labels = here | {"set": pool.name}
        for count in ("no_backend", "too_big", "too_big_errors", "untracked"):
            yield f"{count}_total", labels | {"family": f"ipv{pool.family}"}, getattr(pool, count)
        for backend in pool.backends:
            named = labels | {"backend": backend.address}
            yield "backend_up", named, backend.up
            yield "backend_packets_total", named, backend.packets
            yield "backend_failed_total", named, backend.failed
            yield "backend_draining", named, backend.draining
            if backend.connections is not None:
                yield "backend_connections", named, backend.connections


def _detail_samples(interface: str) -> Iterator[_Sample]:
    """Never an address, since an attacker would then choose how many series there are."""
    details = read_details(interface)
    for bans in details.bans:
        yield "set_bans", {"interface": interface, "set": bans.set}, bans.count
    for table in details.meters:
        labels = {"interface": interface, "rule": table.rule, "family": table.family}
        yield "meter_keys", labels, table.keys
        yield "meter_keys_at_limit", labels, table.at_limit
        yield "meter_capacity", labels, table.track
