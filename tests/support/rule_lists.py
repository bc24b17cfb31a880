"""The text of long lists of rules, which the XDP back end turns into tables."""

from random import Random

from hypothesis import strategies as st

from xdpp.model.prefix import Family, Prefix
from xdpp.testing.policy_text import PolicyWriter

_NETWORKS = (Prefix(Family.IPV4, 0xC6120000, 15), Prefix(Family.IPV6, 0x20010DB8 << 96, 32))


def rule_lists(*, stateful: bool = False, effects: bool = False) -> st.SearchStrategy[str]:
    """A seed stands for each, since hundreds of rules would use up Hypothesis's budget."""
    seeds, sizes = st.integers(0, 2**32), st.sampled_from([150, 400, 1000 if effects else 2500])
    return st.builds(
        lambda seed, size: rule_list(Random(seed), size, stateful, effects), seeds, sizes
    )


def rule_list(random: Random, count: int, stateful: bool = False, effects: bool = False) -> str:
    """Mostly narrow rules that overlap here and there, among a few of every other kind."""
    writer = PolicyWriter(random, stateful)
    *declarations, _, default = writer.policy(1).removesuffix("\n").split("\n")
    ports = [random.randrange(65536) for _ in range(count // 2)] + [0, 65535]
    hosts = [(net, random.getrandbits(net.family.bits - net.length)) for net in _NETWORKS * count]

    def prefix() -> Prefix:
        network, host = random.choice(hosts[: count // 2])
        length = random.randint(network.length + 9, network.family.bits)
        return Prefix.around(network.family, network.address + host, length)

    def port_range() -> str:
        first = random.choice(ports)
        return f"{first}-{min(first + random.choice([0, 0, 9, 500]), 65535)}"

    def test() -> str:
        return random.choice(
            [
                f"src in {prefix()}",
                f"src in {{ {prefix()}, {prefix()} }}",
                f"dst in {prefix()}",
                f"dport in {port_range()}",
                f"(dport in {port_range()} or sport in {port_range()})",
            ]
        )

    def rule(name: str) -> str:
        if random.random() < (0.5 if effects else 10 / count):
            head, _, tail = writer.rule(name).partition(" if ")
            return (
                f"{head} if {test()} and not udp and {tail}" if " or " not in tail and tail else ""
            )
        wide = random.choice(["tcp", "udp", "not syn", f"not {test()}", writer.condition(0)])
        action = random.choice(["drop", "pass", "count"])
        return f"rule {name}: {action} if {test()} and {random.choice([wide, test()])}"

    return "\n".join([*declarations, *(rule(f"r{n}") for n in range(count)), default, ""])
