"""Random rulesets and packets, from few enough values that they meet."""

from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from random import Random

from tests.support.network import endpoint, frame_of
from xdpp.model.printer import format_packet
from xdpp.reference.frames import checksum

_NETWORKS = {
    4: {"src": "198.18.0.0/28", "INPUT": "203.0.113.0/28", "FORWARD": "192.0.2.0/28"},
    6: {"src": "2001:db8:9::/124", "INPUT": "2001:db8:1::/124", "FORWARD": "2001:db8:2::/124"},
}
_PORTS = (22, 53, 80, 81, 443, 4000)
_FLAGS = ("SYN", "ACK", "FIN", "RST", "PSH", "URG")
_TTLS, _LENGTHS, _TEXTS = (2, 3, 63, 64, 65), (80, 81, 120, 400), ("GET /", "probe")
_SETS = {"hosts": "ip", "nets": "net", "pairs": "ip,port"}
_ICMP = {4: (0, 3, 8, 13), 6: (1, 2, 128, 129)}


@dataclass
class Writer:
    """`is_exact` keeps to what can be carried over exactly."""

    random: Random
    family: int
    chain: str
    is_exact: bool
    has_fragments: bool

    def ruleset(self):
        tables = [("raw", ["PREROUTING"]), ("mangle", ["PREROUTING", self.chain])]
        tables += [("nat", ["PREROUTING"])] * (not self.is_exact)
        chosen = [each for each in tables if self._chance(0.5)]
        return "".join(self._table(*each) for each in (*chosen, ("filter", [self.chain])))

    def ipsets(self):
        family = f"family inet{'6' * (self.family == 6)}"
        lines = [f"create {name} hash:{kind} {family}" for name, kind in _SETS.items()]
        lines += ["create ports bitmap:port range 0-5000", "create both list:set"]
        lines += ["add both hosts", "add both nets"]
        for _ in range(4):
            lines += [
                f"add hosts {self._address('src')}",
                f"add nets {self._prefix('src')}{' nomatch' * self._chance(0.3)}",
                f"add pairs {self._address('src')},{self._of('tcp', 'udp')}:{self._of(*_PORTS)}",
                f"add ports {self._of(*_PORTS)}",
            ]
        return "".join(f"{line} -exist\n" for line in lines)

    def packet(self, flow=None):
        """The frames of one datagram; of the same UDP flow, if a packet is given."""
        source, destination = self._address("src"), self._address(self.chain)
        protocol = self._of("tcp", "tcp", "udp", "udp", "icmp" + "6" * (self.family == 6), "gre")
        protocol = "udp" if flow else protocol
        details = f"ttl {self._of(*_TTLS)} dscp {self._of(0, 8, 46)} length {self._of(*_LENGTHS)}"
        if protocol in ("tcp", "udp"):
            source, destination = (endpoint(e, self._of(*_PORTS)) for e in (source, destination))
            if flow:
                _, source, _, destination, *_ = format_packet(flow).split()
            details += f' payload "{self._of(*_TEXTS, "get /", "a probe", "")}"'
        if protocol == "tcp":
            flags = "|".join(each for each in _FLAGS if self._chance(0.3)) or "none"
            details += f" {self._of('syn', 'ack', flags)}{self._of('', ' mss 500', ' mss 1460')}"
        elif protocol.startswith("icmp"):
            details += f" type {self._of(*_ICMP[self.family])} code {self._of(0, 4)}"
        frame = frame_of(f"{protocol} {source} > {destination} {details}")
        return (
            self._pieces(frame)
            if self.has_fragments and len(frame) > 120 and self._chance(0.2)
            else [frame]
        )

    def _pieces(self, frame):
        start, number = 34 if self.family == 4 else 54, self.random.randbytes(2)
        pieces = []
        for offset, data in ((0, frame[start : start + 48]), (48, frame[start + 48 :])):
            head, more = bytearray(frame[:start]), offset == 0
            if self.family == 4:
                head[16:22] = (
                    (20 + len(data)).to_bytes(2) + number + (more << 13 | offset // 8).to_bytes(2)
                )
                head[24:26] = bytes(2)
                head[24:26] = checksum(bytes(head[14:]))
            else:
                head += bytes([head[20], 0]) + (offset | more).to_bytes(2) + 2 * number
                head[18:21] = (8 + len(data)).to_bytes(2) + bytes([44])
            pieces.append(bytes(head) + data)
        return pieces

    def _table(self, table, bases):
        own = [f"c{number}" for number in range(self.random.randint(0, 3))]
        chance = {"filter": 0.5, "nat": 0}.get(table, 0.05)
        lines = [f"*{table}"]
        lines += [f":{name} {'DROP' if self._chance(chance) else 'ACCEPT'}" for name in bases]
        lines += [f":{name} -" for name in own]
        for name in (*bases, *own):
            below = own[own.index(name) + 1 :] if name in own else own
            for _ in range(self.random.randint(0, 7 if table == "filter" else 3)):
                lines += [f"-A {name} {each}" for each in self._rules(table, below)]
        if table == "filter" and not self.is_exact and self._chance(0.6):
            lines.append(f"-I {self.chain} -m state --state ESTABLISHED,RELATED -j ACCEPT")
        return "\n".join([*lines, "COMMIT", ""])

    def _rules(self, table, chains):
        protocol = self._of("", "tcp", "tcp", "udp", "icmp" + "v6" * (self.family == 6))
        makers = self._matches(protocol, table)
        parts = [f"-p {protocol}" if protocol else self._of("", "", "! -p tcp", "-p gre")]
        parts += [each() for each in self.random.sample(makers, self._of(0, 1, 1, 1, 2, 2, 3))]
        # iptables-nft saves a rule wrongly if it has two matches of its protocol.
        twice = [each for each in parts if each.split()[:2] == ["-m", protocol]][1:]
        parts = [each for each in parts if each not in twice]
        if any(" --set" in each for each in parts):  # `-m set` would take the option for its own
            parts = [each for each in parts if "-m set" not in each]
        rule = " ".join([*parts, self._target(table, protocol, chains)])
        if self._chance(0.1):
            return [f"-s {self._prefix('src')} {rule}" for _ in range(4)]
        return [f"{self._not()}-s {self._prefix('src')} {rule}" if self._chance(0.3) else rule]

    def _target(self, table, protocol, chains):
        targets = ["-j ACCEPT", "-j ACCEPT", "-j RETURN", "-j RETURN", "-j NFLOG --nflog-group 2"]
        targets += [f"-{how} {name}" for name in chains for how in "jjg"]
        if table == "nat":
            port = self._of(*_PORTS) if protocol in ("tcp", "udp") else None
            address = self._address(self._of(self.chain, "FORWARD"))
            targets += [
                f"-j DNAT --to-destination {endpoint(address, port) if port else address}"
            ] * 2
            targets += [f"-j REDIRECT --to-ports {port}" if port else "-j REDIRECT"] * 2
            return self._of(*targets)
        if not self.is_exact:
            ttl = "-j TTL --ttl-set 64" if self.family == 4 else "-j HL --hl-set 64"
            more = {"raw": ["-j NOTRACK"], "mangle": [ttl, "-j DSCP --set-dscp 8"]}
            targets += [f"-j SET --add-set {self._of('hosts', 'nets', 'both')} src"]
            targets += ["-j MARK --set-mark 1", *more.get(table, ["-j REJECT"])]
        return self._of(*targets, *["-j DROP"] * 3)

    def _matches(self, protocol, table):
        no, of, port = self._not, self._of, lambda: self._of(*_PORTS)
        hops = "ttl" if self.family == 4 else "hl"
        sets = ("hosts src", "nets src", "pairs src,dst", "ports dst", "both src", "pairs src")
        makers = [
            lambda: f"{no()}-d {self._prefix(self.chain)}",
            lambda: f"{no()}-i {of('eth0', 'eth+', 'eth1', 'lo')}",
            lambda: f"-m iprange {no()}--src-range {self._range('src')}",
            lambda: f"-m iprange {no()}--dst-range {self._range(self.chain)}",
            lambda: f"-m set {no()}--match-set {of(*sets)}",
            lambda: f"-m length {no()}--length {of('80', '81:120', '0:100', '120:65535')}",
            lambda: (
                f"-m {hops} {of(f'{no()}--{hops}-eq', f'--{hops}-lt', f'--{hops}-gt')} {of(*_TTLS)}"
            ),
            lambda: f"-m dscp {no()}--dscp {of(0, 8, 46)}",
            lambda: f"-m addrtype {no()}--dst-type MULTICAST",
            lambda: f'-m comment --comment "{of("Web", "-j DROP", "a b", "default", "7")}"',
        ]
        makers += [lambda: f"{no()}-f"] * (self.family == 4)
        if protocol in ("tcp", "udp"):
            spans = (
                lambda: of(port(), "53:81", "0:80", "443:65535"),
                lambda: of("22,443", "53,80:81"),
            )
            makers += [
                lambda: f"-m {protocol}",
                lambda: f"-m {protocol} {no()}--dport {spans[0]()}",
                lambda: f"-m {protocol} {no()}--dport {port()} --sport {spans[0]()}",
                lambda: f"-m {protocol} --dport {port()} {no()}--sport {spans[0]()}",
                lambda: (
                    f"-m {protocol} ! --dport {port()} "
                    f"! --sport {'53:81' if self.is_exact else spans[0]()}"
                ),
                lambda: f"-m multiport {no()}--{of('dports', 'sports', 'ports')} {spans[1]()}",
            ]
        if protocol == "tcp":
            makers += [
                lambda: f"-m tcp {no()}--syn",
                lambda: f"-m tcp {no()}--tcp-flags {self._flags()}",
                lambda: f"-m tcp --syn -m tcpmss {no()}--mss 400:600",  # alone, it drops fragments
            ]
        elif protocol.startswith("icmp"):
            option = "-m icmp {}--icmp-type" if self.family == 4 else "-m icmp6 {}--icmpv6-type"
            makers += [lambda: f"{option.format(no())} {of(*_ICMP[self.family])}{of('', '/4')}"] * 2
        return makers if self.is_exact else makers + self._inexact_matches()

    def _inexact_matches(self):
        no, of = self._not, self._of
        states = ("NEW", "INVALID", "ESTABLISHED,RELATED", "NEW,INVALID", "UNTRACKED", "DNAT")
        search = ("", "", "--icase", "--from 28", "--to 60", "--from 30 --to 40")
        rates = ("--hashlimit-upto 1/hour", "--hashlimit-above 1/hour")
        keys = ("srcip", "dstport", "srcip,dstip")
        recent = ("--set", "--set", "--rcheck --seconds 600", "--update --seconds 600")
        return [
            lambda: f"-m mark {no()}--mark 1",
            lambda: f"-m mac {no()}--mac-source 02:00:00:00:00:0{of(1, 9)}",
            lambda: f"-m addrtype {no()}--dst-type {of('LOCAL', 'UNICAST', 'LOCAL,MULTICAST')}",
            *[lambda: f"-m conntrack {no()}--ctstate {of(*states)}"] * 2,
            lambda: f'-m string --algo bm {no()}--string "{of(*_TEXTS)}" {of(*search)}',
            lambda: f"-m limit --limit 1/hour --limit-burst {of(1, 9)}",
            lambda: (
                f"-m hashlimit {of(*rates)} --hashlimit-burst 3 --hashlimit-mode {of(*keys)} "
                f"--hashlimit-name h{self.random.randrange(10**6)}"
            ),
            *[lambda: f"-m recent {of(*recent, '--update --seconds 600 --hitcount 3')}"] * 2,
        ]

    def _flags(self):
        mask = self.random.sample(_FLAGS, self.random.randint(1, 6))
        return f"{','.join(mask)} {','.join(e for e in mask if self._chance(0.3)) or 'NONE'}"

    def _address(self, side):
        return str(ip_network(_NETWORKS[self.family][side])[self.random.randrange(1, 16)])

    def _prefix(self, side):
        length = ip_address(address := self._address(side)).max_prefixlen - self._of(0, 1, 2, 3)
        return str(ip_network(f"{address}/{length}", strict=False))

    def _range(self, side):
        return "-".join(sorted((self._address(side), self._address(side)), key=ip_address))

    def _not(self):
        return "! " * self._chance(0.3)

    def _of(self, *choices):
        return self.random.choice(choices)

    def _chance(self, chance):
        return self.random.random() < chance


class StatefulWriter(Writer):
    """Short rulesets of little but lists, sets and NAT, so that a rule often bears on the next."""

    def ruleset(self):
        rules = [f"-A {self.chain} {self._rule()}" for _ in range(self.random.randint(2, 6))]
        lines = ["*filter", f":{self.chain} {self._of('ACCEPT', 'DROP')}", *rules, "COMMIT"]
        if self._chance(0.3):
            there = endpoint(self._address("FORWARD"), 80)
            target = self._of("REDIRECT --to-ports 80", f"DNAT --to-destination {there}")
            lines += ["*nat", f"-A PREROUTING -p udp --dport 22 -j {target}", "COMMIT"]
        return "\n".join([*lines, ""])

    def ipsets(self):
        family = f"family inet{'6' * (self.family == 6)}"
        lines = [f"create {name} hash:net {family} timeout 600" for name in "ab"]
        for _ in range(self._of(0, 0, 3)):
            options = f"timeout {self._of(0, 600)}{self._of('', ' nomatch')}"
            lines.append(f"add b {self._prefix('src')} {options} -exist")
        return "\n".join([*lines, ""])

    def packet(self, flow=None):
        ends = (endpoint(self._address(e), self._of(22, 53, 80)) for e in ("src", self.chain))
        return super().packet(flow) if flow else [frame_of("udp {} > {}".format(*ends))]

    def _rule(self):
        no, of = self._not, self._of
        name, add = of("a", "a", "b"), f"-j SET --add-set {of('a', 'a', 'b')} src"
        test = of(
            *("", "", f"-m set {no()}--match-set {name} src"),
            f"-m recent {no()}{of('--rcheck', '--update')} --seconds 600 --name {name}",
            of("", f"-m conntrack {no()}--ctstate DNAT"),
        )
        listing = "" if "-m set" in test else of("", f"-m recent --set --name {of('a', 'b')}")
        port = of("", "", f"-p udp --dport {of(22, 53, 80)}")
        return f"{port} {test} {listing} {of('-j ACCEPT', '-j DROP', '', add)}"
