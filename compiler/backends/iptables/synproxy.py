"""The mangle table's part of `synproxy`, which every mode needs.

SYNPROXY takes the ACK that returns a cookie, and opens the connection to the server. Conntrack saw
no SYN, so it calls that ACK invalid; the mangle table gets it before any filter rule can drop it.
Without XDP, the raw table leaves the SYNs untracked, and SYNPROXY answers them too.
"""

from xdpp.artifact import netfilter_names as names
from xdpp.compiler.backends.iptables.chains import CLEAR, IS_SET, Chains, words
from xdpp.compiler.backends.iptables.conditions import Matcher
from xdpp.compiler.backends.iptables.formulas import NEVER
from xdpp.model.policy import Policy, SynProxy
from xdpp.model.prefix import Family
from xdpp.model.proxying import proxy_scope

_FLAGS = "-p tcp -m tcp --tcp-flags FIN,SYN,RST,ACK"
_LARGEST_IPV6_MSS = 1440  # where the rule's is that of IPv4 on plain Ethernet
_LAST_ACK = [
    "# SYNPROXY's own ACK echoes a wrong timestamp, for which a recent Linux server ignores it.",
    f"{_FLAGS} ACK -m owner ! --socket-exists -m conntrack --ctdir ORIGINAL "
    "-m addrtype ! --src-type LOCAL -j TCPOPTSTRIP --strip-options timestamp",
]

UNTRACK_SYN = f"{_FLAGS} SYN -j CT --notrack"


def write_proxy(policy: Policy, matcher: Matcher, chains: Chains) -> dict[str, str]:
    """Returns the chain of each entry."""
    lines = []
    for condition, proxy in proxy_scope(policy.rules):
        if (formula := matcher.formula(condition)) is not NEVER:
            target = f"-g {_handshake(proxy, matcher.family, chains)}" if proxy else "-j RETURN"
            lines += [*chains.evaluate(formula), words(IS_SET, target)]
    scope = chains.define_entry("proxy", chains.define("proxy-scope", lines))
    unknown = [f"-p tcp -m conntrack --ctstate INVALID,UNTRACKED -g {scope}"]
    entries = {names.PROXY_IN: unknown, names.PROXY_FORWARD: unknown, names.PROXY_OUT: _LAST_ACK}
    return {entry: chains.define(entry, each) for entry, each in entries.items()}


def _handshake(proxy: SynProxy, family: Family, chains: Chains) -> str:
    mss = _LARGEST_IPV6_MSS if (family, proxy.mss) == (Family.IPV6, SynProxy().mss) else proxy.mss
    target = f"-j SYNPROXY --sack-perm --timestamp --wscale {proxy.wscale} --mss {mss}"
    invalid, untracked = (f"-m conntrack --ctstate {each}" for each in ("INVALID", "UNTRACKED"))
    steps = f"{_FLAGS} SYN {untracked} {target}", f"{_FLAGS} ACK {invalid} {target}"
    return chains.holding("handshake", [CLEAR, *steps, f"{invalid} -j DROP"])
