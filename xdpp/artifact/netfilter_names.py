"""What chains, sets and rules are called in the kernel.

    xdpp.TAG.rules     chains and static sets, which last for one generation
    xdpp:TAG:bans...   dynamic sets and meters, which the next generation may keep

A build's own tag starts with `h`, for use by hand. `apply` puts others in its place.
"""

from xdpp.common.hashing import digest as digest

FILTER, NOTRACK_IN, NOTRACK_OUT = "filter", "notrack-in", "notrack-out"  # the entry chains
OUTGOING = "outgoing"  # and the one that notes what the host sends, for `established`
PROXY_IN, PROXY_FORWARD, PROXY_OUT = "proxy-in", "proxy-forward", "proxy-out"  # of `synproxy`
MISSING = "unable"  # a chain that is never declared, so that rules which jump to it cannot load
LOG_GROUP = 30820
LONGEST_TIMEOUT = 2_147_483  # seconds, in an ipset

_LONGEST_LABEL = 200

# Of each entry: its table, the built-in chain that jumps to it, and the devices that it is for.
HOOKS = {
    FILTER: ("raw", "PREROUTING", "-i {} "),
    OUTGOING: ("raw", "OUTPUT", "! -o lo "),  # an answer may come back another way
    NOTRACK_IN: ("raw", "PREROUTING", "-i {} "),
    NOTRACK_OUT: ("raw", "OUTPUT", "-o {} "),
    PROXY_IN: ("mangle", "INPUT", "-i {} "),
    PROXY_FORWARD: ("mangle", "FORWARD", "-i {} "),
    PROXY_OUT: ("mangle", "OUTPUT", ""),
}


class Names:
    def __init__(self, policy_name: str) -> None:
        self.tag = "h" + digest(policy_name, 5)

    def fixed(self, word: str) -> str:
        return f"xdpp.{self.tag}.{word}"

    def numbered(self, hint: str, number: int) -> str:
        """Within the 28 characters of a chain's name."""
        return self.fixed(f"{hint[: 15 - len(str(number))]}.{number}")

    def state(self, hint: str, *identity: object) -> str:
        """Within the 31 of a set's. The kernel ignores new parameters under an old name."""
        return f"xdpp:{self.tag}:{hint[:8]}.{digest(repr((hint, *identity)), 10)}"


def label(rule_name: str) -> str:
    """The comment on the lines that count a rule's packets."""
    if len(rule_name) <= _LONGEST_LABEL:
        return rule_name
    return f"{rule_name[:_LONGEST_LABEL]}.{digest(rule_name, 16)}"
