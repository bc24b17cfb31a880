"""A Hypothesis strategy for policy text.

Values come from small pools, so that rules overlap and shadow each other, and from sizes on both
sides of each choice that the back ends make.
"""

from random import Random

from hypothesis import strategies as st

from xdpp.model.fields import NUMBER_FIELDS
from xdpp.model.names import TCP_FLAGS
from xdpp.model.prefix import Family, Prefix

_NETWORKS = [
    Prefix(Family.IPV4, 0xC6120000, 15),  # 198.18.0.0/15
    Prefix(Family.IPV4, 0xC0000200, 24),  # 192.0.2.0/24
    Prefix(Family.IPV6, 0x20010DB8 << 96, 32),
    Prefix(Family.IPV6, 0x20010DB8 << 96, 62),
    Prefix(Family.IPV6, 0x20010DB8 << 96, 120),
]
_EXTREMES = [
    *("0.0.0.0/0", "0.0.0.0", "255.255.255.255", "128.0.0.0/1", "224.0.0.0/4", "::/0", "::"),
    *("8000::/1", "4000::/2", "fe80::/10", "ff00::/8", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"),
]
_NUMBERS = {
    **{name: [0, 1, f.usual or 0, f.maximum - 1, f.maximum] for name, f in NUMBER_FIELDS.items()},
    "proto": [0, 1, 6, 17, 44, 47, 50, 58, 60, 255],
    "ttl": [0, 1, 2, 63, 64, 65, 254, 255],
    "dscp": [0, 1, 46, 63],
    "length": [0, 20, 28, 40, 41, 48, 60, 100, 576, 1500, 9000, 65535, 65575],
    "payload.length": [0, 1, 2, 3, 8, 12, 40, 256, 1472, 65507, 65535],
    "vlan": [0, 1, 7, 8, 4095],
    "tcp.mss": [0, 1, 535, 536, 1460, 65535],
    **dict.fromkeys(("sport", "dport"), (0, 1, 22, 53, 80, 81, 443, 1023, 1024, 4000, 65535)),
    **dict.fromkeys(("icmp.type", "icmp.code"), (0, 1, 3, 4, 8, 11, 255)),
    **dict.fromkeys(("icmp6.type", "icmp6.code"), (0, 1, 2, 128, 130, 133, 135, 136, 255)),
}
_WORDS = [
    *("tcp", "udp", "tcp", "udp", "icmp", "icmp6", "ipv4", "ipv6", "syn"),
    *("fragment", "fragment first", "fragment later"),
    *("src == dst", "src != dst", "sport == dport", "sport != dport"),
]
_RATES = ["1/d", "2/h", "30/m", "1/s", "3/s", "100/s", "7000/s", "14880000/s"]
_BYTE_RATES = ["1kbyte/d", "8kbit/s", "3kbyte/s", "100mbit/s", "10gbit/s"]
_DURATIONS = ["5ms", "100ms", "1s", "10s", "10m"]
_KEYS = ["src", "src/24/48", "src/31/127", "src/0/0", "dst", "dst/16/96", "sport", "dport"]
_CPUS = ["0", "1", "0-1", "1-3, 7", "0-63"]
_TUNNELS = ("ipip", "ipip from 198.18.7.0/24", "vxlan 7", "vxlan 16777215 port 8472")
_BACKENDS = {
    "b4": "203.0.113.11-203.0.113.15",
    "b6": "2001:db8:1::11",
    "b46": "203.0.113.11, 203.0.113.12, 2001:db8:1::10/126",
}


def policies(
    *, stateful: bool = False, forwarding: bool = False, most_rules: int = 8
) -> st.SearchStrategy[str]:
    """Policies that compile. Stateful ones add meters, dynamic sets, cookies, `reply` and
    `log`, and forwarding ones add `steer`, `redirect` and `balance`."""
    randoms = st.randoms(use_true_random=False)
    return randoms.map(lambda random: PolicyWriter(random, stateful, forwarding).policy(most_rules))


class PolicyWriter:
    def __init__(self, random: Random, stateful: bool = False, forwarding: bool = False) -> None:
        self._random, self._stateful, self._forwarding = random, stateful, forwarding
        self._lets: list[str] = []

    def policy(self, most_rules: int, least_rules: int = 1) -> str:
        random = self._random
        lines = [f"set a{index} = {self._address_set(index)}" for index in range(3)]
        lines.append(f"set ports = {self._number_literal('dport')}")
        if self._stateful:
            # The small set fills up; only the large one is for `add`.
            lines += [
                f"dynamic set small size {random.randint(1, 4)}",
                "dynamic set large size 999",
                "track replies 100",
            ]
        if self._forwarding:
            lines += (f"set {name} = {{ {items} }}" for name, items in _BACKENDS.items())
        for index in range(random.randint(0, 2)):
            lines.append(f"let c{index} = {self.condition(2)}")
            self._lets.append(f"c{index}")
        names = [f"r{index}" for index in range(random.randint(least_rules, most_rules))]
        if self._chance(0.1):
            names[-1] = "link"
        lines += map(self.rule, names)
        lines.append(random.choice(["", "default pass", "default drop"]))
        return "\n".join(lines) + "\n"

    def rule(self, name: str) -> str:
        random = self._random
        actions = ["drop", "pass", "count"]
        if self._stateful:
            adding = f"{random.choice(['small', 'large'])} for {random.choice(_DURATIONS)}"
            actions += [f"ban {adding}", f"admit {adding}", "syncookie"]
            actions += [random.choice(["synproxy", "synproxy mss 1400 wscale 0"])]
        if self._forwarding:
            interface, backends = random.choice(["eth1", "eth2"]), random.choice(list(_BACKENDS))
            actions += [self._steer(), f'redirect "{interface}"', f"balance {backends}"]
            actions += [f"balance {backends} via {random.choice(_TUNNELS)}"]
        action = random.choice(actions)
        parts = [f"rule {name}: {action}"]
        is_metered = self._stateful and self._chance(0.6)
        if not self._chance(0.4 if is_metered else 0.03):
            parts.append(f"if {self.condition(random.randint(0, 1 if is_metered else 3))}")
        if is_metered:
            parts += [random.choice(["over", "over", "under"]), self._meter(" for " in action)]
        return " ".join(parts + ["log"] * (self._stateful and self._chance(0.2)))

    def condition(self, depth: int) -> str:
        random = self._random
        if depth == 0 or self._chance(0.2):
            return "not " * self._chance(0.2) + self._test()
        joiner = random.choice([" and ", " and ", " or "])
        terms = (self.condition(depth - 1) for _ in range(random.randint(2, 3)))
        return "not " * self._chance(0.2) + f"({joiner.join(terms)})"

    def _test(self) -> str:
        random = self._random
        kind = random.choice(["word", "address", "address", "number", "number", "flags", "other"])
        member = random.choice(["in", "in", "not in"])
        if kind == "word":
            return random.choice(
                _WORDS + self._lets * 3 + ["established", "reply"] * self._stateful
            )
        if kind == "address":
            field = random.choice(["src", "src", "dst"])
            if self._chance(0.2):
                return f"{field} {random.choice(['==', '!='])} {self._address(random)}"
            names = ["a0", "a1", "a2"] + ["small", "large"] * 2 * self._stateful
            literal = self._address_literal() if self._chance(0.3) else random.choice(names)
            return f"{field} {member} {literal}"
        if kind == "number":
            field = random.choice(["dport", "dport", *NUMBER_FIELDS])
            if self._chance(0.5):
                operator = random.choice(["==", "==", "!=", "<", "<=", ">", ">="])
                return f"{field} {operator} {random.choice(_NUMBERS[field])}"
            is_named = field.endswith("port") and self._chance(0.4)
            return f"{field} {member} {'ports' if is_named else self._number_literal(field)}"
        if kind == "flags":
            flags = "|".join(random.sample(list(TCP_FLAGS), random.randint(1, 3)))
            return "tcp.flags " + random.choice(
                [f"has {flags}", f"== {flags}", f"!= {flags}", "== none"]
            )
        return self._search() if self._chance(0.4) else self._payload_test()

    def _steer(self) -> str:
        spread = self._random.choice(["", " by flow", " by src", " by turn"])
        return (
            f"steer cpus {{ {self._random.choice(_CPUS)} }}{spread}"
            + " queue 64" * self._chance(0.2)
        )

    def _payload_test(self) -> str:
        random = self._random
        size = random.choice([1, 2, 3, 7, 8, 13])
        offset = random.choice([0, 1, 4, 256 - size])
        value, mask = (
            bytes(random.choice(pool) for _ in range(size)).hex()
            for pool in (b"\x00a\xff", b"\xff\x00\x0f")
        )
        masked = f' mask hex "{mask}"' * self._chance(0.3)
        return f'payload at {offset} {random.choice(["==", "!="])} hex "{value}"{masked}'

    def _search(self) -> str:
        random = self._random
        size = random.choice([1, 2, 3, 4, 5, 8, 9, 17])
        text = bytes(random.choice(b"aaAb@`\x00\xc1") for _ in range(size)).hex()
        within = random.choice(["", "", f" within {size + 20}", " within 257", " within 1500"])
        return f'payload contains hex "{text}"' + " nocase" * self._chance(0.4) + within

    def _meter(self, needs_source: bool) -> str:
        random = self._random
        if self._chance(0.25):
            window, key = random.choice(_DURATIONS), random.choice(_KEYS[:3])
            return f"{random.randint(1, 5)} ports in {window} per {key} track 500"
        if self._chance(0.3):
            rate = f"{random.choice(_BYTE_RATES)} burst {random.choice([100, 200, 3000])}byte"
        else:
            rate = random.choice(_RATES) + f" burst {random.randint(1, 4)}" * self._chance(0.9)
        chosen = random.sample(_KEYS, random.randint(0, 3)) + ["src"] * needs_source
        keys = {key.partition("/")[0]: key for key in reversed(chosen)}
        return f"{rate} per {', '.join(keys.values())} track 500" if keys else rate

    def _address_set(self, earlier_sets: int) -> str:
        text = self._address_literal()
        for _ in range(self._random.randint(0, 2)):
            names = [f"a{index}" for index in range(earlier_sets)]
            term = (
                self._random.choice(names)
                if names and self._chance(0.5)
                else self._address_literal()
            )
            text += f" {self._random.choice(['+', 'except'])} {term}"
        return text

    def _address_literal(self) -> str:
        count = self._random.choice([1, 1, 2, 3, 0, 20, 300])
        # A long list comes from one drawn seed, so that it does not use up Hypothesis's budget.
        random = Random(self._random.randint(0, 999)) if count > 3 else self._random
        items = [self._address_item(random, is_narrow=count > 3) for _ in range(count)]
        return f"{{ {', '.join(items)} }}"

    def _address_item(self, random: Random, is_narrow: bool) -> str:
        if random.random() > (0.99 if is_narrow else 0.85):
            return random.choice(_EXTREMES)
        network = random.choice(_NETWORKS)
        family, address = network.family, _inside(network, random)
        if random.random() > 0.8:
            last = min(address + random.randint(0, 9), network.range.last)
            return f"{family.format(address)}-{family.format(last)}"
        shortest = min(network.length + 7, family.bits) if is_narrow else network.length
        return str(Prefix.around(family, address, random.randint(shortest, family.bits)))

    def _address(self, random: Random) -> str:
        network = random.choice(_NETWORKS)
        return network.family.format(_inside(network, random))

    def _number_literal(self, field: str) -> str:
        random, items = self._random, []
        for _ in range(random.choice([1, 2, 3, 6])):
            first, last = sorted(random.choice(_NUMBERS[field]) for _ in range(2))
            items.append(f"{first}-{last}" if self._chance(0.25) else str(last))
        return f"{{ {', '.join(items)} }}"

    def _chance(self, probability: float) -> bool:
        """Shrinks towards false."""
        return self._random.randint(0, 99) >= 100 - 100 * probability


def _inside(network: Prefix, random: Random) -> int:
    return network.address + random.getrandbits(network.family.bits - network.length)
