"""`established`, from `-m socket` and from what the host has sent.

`-m socket` cannot tell a connected UDP socket from one that is only bound, and netfilter cannot
check a SYN cookie. So a chain in OUTPUT notes the UDP flows that the host opens, and the clients'
ports that it sends cookies to. Where a table overflows, the answer errs towards true.
"""

from xdpp.compiler.backends.iptables.formulas import Formula, Line, both, either, line
from xdpp.compiler.backends.iptables.sets import Sets, flows, sized
from xdpp.model.names import TCP
from xdpp.model.prefix import Family

_MOST_FLOWS = 2**16
_IDLE_SECONDS, _COOKIE_SECONDS, _ANSWER_SECONDS = 3600, 128, 120
_SOCKET = line("socket", "", can_negate=False)
_SOCKET_ON_ANY_ADDRESS = line("socket", "--nowildcard", can_negate=False)
_INBOUND, _OUTBOUND = "dst,dst,src", "src,src,dst"  # the local address and port, and the peer


class Sockets:
    def __init__(self, family: Family, sets: Sets) -> None:
        def ports(hint: str, seconds: int) -> str:
            return sets.with_state(hint, f"bitmap:port range 0-65535 timeout {seconds}", family)

        kind = f"{flows(family)} {sized(_MOST_FLOWS)} timeout {_IDLE_SECONDS}"
        self.flows = sets.with_state("flows", kind)
        self._unrecorded = ports("overflow", _ANSWER_SECONDS)  # their flows found no room
        self._servers = ports("servers", _ANSWER_SECONDS)  # they took a packet that was not asked
        self._cookies = ports("cookies", _COOKIE_SECONDS)

    def is_established(self, proto: int) -> Formula:
        if proto == TCP:
            tcp, is_ack = line("", "-p tcp"), line("tcp", "--tcp-flags SYN,RST,ACK ACK")
            has_cookie = both(tcp, is_ack, _has(self._cookies, "src"), _SOCKET_ON_ANY_ADDRESS)
            return either([both(tcp, line("tcp", "! --syn"), _SOCKET), has_cookie])
        asked = _has(self.flows, _INBOUND), _has(self._unrecorded, "dst")
        return either(both(line("", "-p udp"), each, _SOCKET) for each in asked)

    def on_arrival(self) -> list[str]:
        """For packets that pass."""
        is_unasked = f"-m set ! --match-set {self.flows} {_INBOUND}"
        is_unasked += f" -m set ! --match-set {self._unrecorded} dst"
        return [
            f"-p udp {_has(self.flows, _INBOUND)} {_add(self.flows, _INBOUND)}",
            f"-p udp {is_unasked} {_SOCKET_ON_ANY_ADDRESS} {_add(self._servers, 'dst')}",
        ]

    def on_departure(self) -> list[str]:
        is_cookie = "-p tcp -m tcp --tcp-flags SYN,ACK SYN,ACK -m owner ! --socket-exists"
        is_lost = f"-m set ! --match-set {self.flows} {_OUTBOUND}"
        return [
            "# A cookie is the only SYN-ACK that has no socket.",
            f"{is_cookie} {_add(self._cookies, 'dst')}",
            "! -p udp -j RETURN",
            "# A server's answer opens no flow.",
            f"-p udp {_has(self._servers, 'src')} -j RETURN",
            f"-p udp {_add(self.flows, _OUTBOUND)}",
            f"-p udp {is_lost} {_add(self._unrecorded, 'src')}",
        ]


def _has(name: str, ends: str) -> Line:
    return line("set", f"--match-set {name} {ends}")


def _add(name: str, ends: str) -> str:
    return f"-j SET --add-set {name} {ends} --exist"
