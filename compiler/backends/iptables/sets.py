"""The ipsets of a policy, and the text that makes them."""

from io import BytesIO

from xdpp.artifact.iptables import AddedPart, IpsetLayout, Ipsets
from xdpp.artifact.netfilter_names import LONGEST_TIMEOUT, Names, digest
from xdpp.compiler.backends.iptables.additions import additions
from xdpp.model.policy import Policy, Remember
from xdpp.model.prefix import FAMILIES, Family
from xdpp.model.ranges import Ranges
from xdpp.model.units import SECOND

_INET = {Family.IPV4: "inet", Family.IPV6: "inet6"}
_NO_LIMIT = 2**31


class Sets:
    def __init__(self, policy: Policy, names: Names) -> None:
        self.names = names
        self._static: dict[tuple[Family, Ranges], str] = {}
        self._commands: dict[str, list[str]] = {}  # for each set with state
        self._policy = policy
        self._writers: dict[str, list[Remember]] = {name: [] for name in policy.dynamic_sets}
        for rule in policy.rules:
            if isinstance(rule.action, Remember):
                self._writers[rule.action.set_name].append(rule.action)
        self.dynamic = {name: self._declare_dynamic(name) for name in policy.dynamic_sets}

    def static(self, family: Family, members: Ranges, title: str | None) -> str:
        """Named after its contents, since loading by hand only adds to a set that exists."""
        if (family, members) not in self._static:
            contents = digest(f"{family} {members.digest()}", 10)
            self._static[family, members] = self.names.fixed(f"{(title or 'set')[:8]}.{contents}")
        return self._static[family, members]

    def is_written(self, set_name: str) -> bool:
        return bool(self._writers[set_name])

    def added_by(self, action: Remember, family: Family) -> str:
        """One for each length and duration, so that adding again never brings an expiry nearer."""
        size = self._policy.dynamic_sets[action.set_name].size
        length, timeout = action.key.length(family), seconds(action.duration)
        room = f"hashsize {_buckets(size)} maxelem {size}"
        kind = f"{hosts(family, length)} {room} timeout {timeout} forceadd"
        return self.with_state(action.set_name, kind)

    def with_state(self, hint: str, kind: str, *identity: object, seed: str = "") -> str:
        name = self.names.state(hint, kind, *identity)
        self._commands[name] = [f"create {name} {kind}", *[f"add {name} {seed}"] * bool(seed)]
        return name

    def render(self) -> bytes:
        text = BytesIO()
        text.write(b"# Made by xdpp. Load it before the rules: ipset restore -exist < FILE\n")
        for commands in self._commands.values():
            text.write("".join(f"{each}\n" for each in commands).encode())
        for (family, members), name in self._static.items():
            room = f"hashsize {_buckets(members.span_count)} maxelem {_NO_LIMIT}"
            text.write(f"create {name} hash:net family {_INET[family]} {room}\n".encode())
            text.writelines(additions(name, family, members))
        return text.getvalue()

    def _declare_dynamic(self, name: str) -> IpsetLayout:
        size = self._policy.dynamic_sets[name].size
        return IpsetLayout(name, size, *(self._declare_parts(name, size, f) for f in FAMILIES))

    def _declare_parts(self, name: str, size: int, family: Family) -> Ipsets:
        nets = f"hash:net family {_INET[family]} maxelem {_NO_LIMIT} timeout 0"
        roles = {role: self.with_state(name, nets, role) for role in ("listed", "whole")}
        added = {
            self.added_by(action, family): {"length": length, "seconds": seconds(action.duration)}
            for action in self._writers[name]
            if (length := action.key.length(family))
        }
        roles["inherited"] = self.with_state(name, nets, list(added.values()), size)
        parts = [*added, *roles.values()]
        union = self.with_state(
            name, f"list:set size {len(parts)}", family, size, list(added.values())
        )
        self._commands[union] += [f"add {union} {part}" for part in parts]
        return Ipsets(union=union, **roles, added={n: AddedPart(**e) for n, e in added.items()})


def hosts(family: Family, length: int) -> str:
    """The type of a set that holds packets' addresses, cut to a prefix."""
    return f"hash:ip family {_INET[family]}" + f" netmask {length}" * (length < family.bits)


def host_ports(family: Family) -> str:
    return f"hash:net,port family {_INET[family]}"


def flows(family: Family) -> str:
    return f"hash:ip,port,ip family {_INET[family]}"


def sized(entries: int) -> str:
    """The packet path cannot grow a table, and the limit is shared out unevenly within one."""
    return f"hashsize {_buckets(entries)} maxelem {2 * entries}"


def seconds(duration: int) -> int:
    return min(-(-duration // SECOND), LONGEST_TIMEOUT)


def _buckets(entries: int) -> int:
    return 1 << max((entries - 1).bit_length() - 1, 6)
