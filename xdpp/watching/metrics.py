"""The status of interfaces, in Prometheus's text format."""

from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.registry import Collector

from xdpp.runtime.results import Status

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
    "syncookie_active": "Whether the rule asks about every SYN, and not only a sample.",
    "syncookies_sent_total": "SYN cookies sent from XDP.",
    "reload_successful": "Whether the latest change of the policy was applied.",
}

_Sample = tuple[str, dict[str, str], float]


def format_metrics(statuses: Mapping[str, Status | None], reloaded: bool | None = None) -> bytes:
    samples = [sample for name, status in statuses.items() for sample in _samples(name, status)]
    samples += [] if reloaded is None else [("reload_successful", {}, reloaded)]
    families: dict[str, Metric] = {}
    for name, labels, value in samples:
        if name not in families:
            kind = "counter" if name.endswith("_total") else "gauge"
            families[name] = Metric(f"xdpp_{name.removesuffix('_total')}", _HELP[name], kind)
        families[name].add_sample(f"xdpp_{name}", labels, value)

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
    yield (
        "policy_info",
        here | {"policy": status.policy, "build": status.build, "mode": status.mode},
        1,
    )
    yield "applied_timestamp_seconds", here, status.applied_at
    for rule in status.rules:
        labels = here | {"rule": rule.name, "verdict": rule.verdict or "count"}
        for count in ("packets", "bytes", "evictions", "events_skipped", "events_lost"):
            if getattr(rule, count) or count in ("packets", "bytes"):
                yield f"rule_{count}_total", labels, getattr(rule, count)
    for each in status.sets:
        yield "set_entries", here | {"set": each.name}, each.entries
        yield "set_capacity", here | {"set": each.name}, each.size
    if status.syncookies:
        for name, mode in status.syncookies.modes.items():
            yield "syncookie_active", here | {"rule": name}, mode != "calm"
        for port, sent in status.syncookies.sent.items():
            yield "syncookies_sent_total", here | {"port": str(port)}, sent
