"""Meters, as hashlimit and as ipsets. Where they round, it is towards not over."""

from xdpp.artifact.meter_layout import byte_rate
from xdpp.compiler.backends.iptables.chains import Chains
from xdpp.compiler.backends.iptables.formulas import Formula, both, line
from xdpp.compiler.backends.iptables.sets import Sets, host_ports, hosts, seconds, sized
from xdpp.model.identity import fingerprint
from xdpp.model.policy import Key, RateMeter, Rule, ScanMeter
from xdpp.model.prefix import Family, Prefix
from xdpp.model.units import DURATIONS, SECOND

MOST_KEYS = 2**20  # in a hashlimit table, which then drops the packets of any other

_MODES = {"src": "srcip", "dst": "dstip", "sport": "srcport", "dport": "dstport"}
_UNITS = {DURATIONS[unit[0]]: unit for unit in ("sec", "min", "hour", "day")}
_SLOWEST_TICKS = 100  # a second; a bucket refills only at each
_SWEEP_SECONDS = 2  # hashlimit frees idle keys once a second


def charge(rule: Rule, family: Family, sets: Sets, chains: Chains) -> tuple[list[str], Formula]:
    """Lines to run first, and then the test for being over, which must run once at most."""
    if isinstance(rule.meter, ScanMeter):
        return _count_ports(rule, rule.meter, family, sets, chains)
    assert rule.meter is not None
    return _take_token(rule, rule.meter, family, sets)


def packet_burst(meter: RateMeter) -> int:
    return max(meter.burst, -(-meter.amount * SECOND // (meter.period * _SLOWEST_TICKS)))


def refill_time(meter: RateMeter) -> int:
    burst = meter.burst if meter.counts_bytes else packet_burst(meter)
    return -(-burst * meter.period // meter.amount)


def keys_of(meter: RateMeter, family: Family) -> list[Key]:
    return [key for key in meter.keys if not key.is_address or key.length(family)]


def _take_token(
    rule: Rule, meter: RateMeter, family: Family, sets: Sets
) -> tuple[list[str], Formula]:
    keys, idle, identity = keys_of(meter, family), seconds(refill_time(meter)), fingerprint(rule)
    options = [_rate(meter), f"name {sets.names.state(rule.name, identity)}"]
    options.append(f"htable-expire {idle * 1000}")  # the default would refill a bucket early
    if keys:
        options.append("mode " + ",".join(_MODES[key.field] for key in keys))
        options += [f"{key.field}mask {key.length(family)}" for key in keys if key.is_address]
        options += [f"htable-size {min(meter.track, MOST_KEYS)}", f"htable-max {MOST_KEYS}"]
    text = " ".join(f"--hashlimit-{each}" for each in options)
    is_over = line("hashlimit", text, can_negate=False)
    if len(keys) != 1 or not keys[0].is_address:
        return [], is_over
    # Only addresses that find room in this set are metered, so the table never fills.
    room = sized(min(meter.track, MOST_KEYS // 4))
    kind = f"{hosts(family, keys[0].length(family))} {room} timeout {idle + _SWEEP_SECONDS}"
    tracked = f"{sets.with_state(rule.name, kind, identity)} {keys[0].field}"
    is_tracked = line("set", f"--match-set {tracked}")
    return [f"-j SET --add-set {tracked} --exist"], both(is_tracked, is_over)


def _rate(meter: RateMeter) -> str:
    if not meter.counts_bytes:
        rate = f"{meter.amount}/{_UNITS[meter.period]}"
        return f"above {rate} --hashlimit-burst {packet_burst(meter)}"
    # The bucket holds one second's worth, and the burst is a reserve of whole seconds on top.
    rate_bytes = byte_rate(meter)
    reserve = max(meter.burst - rate_bytes, 2 * rate_bytes)
    return f"above {rate_bytes}b/s" + f" --hashlimit-burst {reserve}b" * (meter.burst > rate_bytes)


def _count_ports(
    rule: Rule, meter: ScanMeter, family: Family, sets: Sets, chains: Chains
) -> tuple[list[str], Formula]:
    length, timeout = meter.keys[0].length(family), f"timeout {seconds(meter.window)}"
    # The packet path adds at the longest prefix length in the set, so a UDP-Lite entry fixes it.
    seed = f"{Prefix.around(family, 1 << family.bits - 1, length)},136:1 timeout 0"
    kind = f"{host_ports(family)} {sized(4 * meter.track)} {timeout}"
    seen = sets.with_state(rule.name, kind, fingerprint(rule), seed=seed)
    kind = f"{hosts(family, length)} {sized(meter.track)} {timeout} counters"
    counts = sets.with_state(rule.name, kind, fingerprint(rule))
    reading = f"--match-set {counts} src ! --update-counters --packets-gt {meter.threshold}"
    is_over = line("set", reading, can_negate=False)
    new_port = [
        f"{is_over} -j RETURN",
        f"-j SET --add-set {seen} src,dst",
        "# A port that found no room would be counted again and again.",
        f"-m set ! --match-set {seen} src,dst -j RETURN",
        "# Finding the source counts one, and so does adding it.",
        f"-m set ! --match-set {counts} src -j SET --add-set {counts} src",
    ]
    return [f"-m set ! --match-set {seen} src,dst -j {chains.holding('port', new_port)}"], is_over
