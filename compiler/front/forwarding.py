"""Checks `steer`, `redirect` and `balance`."""

import re

from xdpp.common.diagnostics import Code, error
from xdpp.common.wording import did_you_mean
from xdpp.compiler.front import syntax
from xdpp.compiler.front.scope import Scope
from xdpp.compiler.front.sets import Sets
from xdpp.compiler.front.syntax import Word
from xdpp.compiler.front.values import number_of, text_of
from xdpp.model.addresses import AddressSet
from xdpp.model.policy import IPIP, VXLAN, VXLAN_PORT, Balance, Redirect, Spread, Steer, Tunnel
from xdpp.model.prefix import FAMILIES, Family, parse_range
from xdpp.model.spreading import MOST_BACKENDS

_LAST_CPU, _LONGEST_QUEUE = 8191, 16384  # the kernel's limits
_MOST_SOURCES = 2**16
TUNNEL_FORMS = {IPIP: ("from", "via ipip [from PREFIX]"), VXLAN: ("port", "via vxlan ID [port N]")}
_INTERFACE = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@+=-]{0,126}")
_NEVER_A_NEIGHBOUR = AddressSet.of(
    parse_range(text)[0]
    for text in ("0.0.0.0/8", "127.0.0.0/8", "224.0.0.0/3", "::/127", "fe80::/10", "ff00::/8")
)


def check_steer(written: syntax.Action) -> Steer:
    assert isinstance(written.target, syntax.Literal)
    cpus = sorted({cpu for item in written.target.items for cpu in _cpus(item)})
    if not cpus:
        hint = "name at least one, as in `steer cpus { 1-3 }`"
        raise error(Code.BAD_ACTION, "there is no CPU to steer to", written.target.span, hint)
    queue = number_of(written.queue, "`queue`", 1, _LONGEST_QUEUE) if written.queue else 0
    return Steer(tuple(cpus), _spread(written.spread) if written.spread else Spread.FLOW, queue)


def check_redirect(name: Word) -> Redirect:
    if not _INTERFACE.fullmatch(text_of(name)):
        hint = 'write it as `ip link` shows it, such as "eth1"'
        raise error(Code.BAD_ACTION, "this is not the name of an interface", name.span, hint)
    return Redirect(text_of(name))


def check_balance(name: Word, tunnel: syntax.Tunnel | None, scope: Scope, sets: Sets) -> Balance:
    if isinstance(scope.sets.get(name.text), syntax.DynamicSet):
        message = f"`{name.text}` is dynamic, and `balance` needs a fixed set"
        hint = "list the backends; `xdpp run --health-port` takes out those that die"
        raise error(Code.WRONG_KIND, message, name.span, hint)
    backends = sets.addresses(Word("backend", name.span), name)
    if not backends:
        message = f"`{name.text}` is empty, so there is no backend"
        raise error(Code.BAD_ACTION, message, name.span, "list the address of each backend")
    for family in FAMILIES:
        if (count := backends[family].size) > MOST_BACKENDS:
            message = f"`{name.text}` has {count:,} IPv{family} addresses, and each is a backend"
            hint = f"list the backends, not their network; the most is {MOST_BACKENDS}"
            raise error(Code.BAD_ACTION, message, name.span, hint)
        if unusable := backends[family] & _NEVER_A_NEIGHBOUR[family]:
            message = f"{family.format(unusable.first)} in `{name.text}` cannot be a backend"
            hint = "a backend needs a unicast address that is neither loopback nor IPv6 link-local"
            raise error(Code.BAD_ACTION, message, name.span, hint)
    return Balance(name.text, backends, _tunnel(tunnel, sets) if tunnel else None)


def _tunnel(written: syntax.Tunnel, sets: Sets) -> Tunnel:
    kind, number, option, value = written
    if kind.keyword not in TUNNEL_FORMS:
        hint = did_you_mean(kind.text, TUNNEL_FORMS, "write `via ipip` or `via vxlan ID`")
        raise error(Code.BAD_ACTION, f"packets cannot be wrapped in `{kind.text}`", kind.span, hint)
    own_option, form = TUNNEL_FORMS[kind.keyword]
    stray = option if option and option.keyword != own_option else None
    if stray := number if number and kind.keyword == IPIP else stray:
        message = f"`via {kind.keyword}` takes no `{stray.text}`"
        raise error(Code.BAD_ACTION, message, stray.span, f"it reads `{form}`")
    if kind.keyword == IPIP:
        return Tunnel(IPIP, 0, 0, *_sources(value, sets)) if value else Tunnel(IPIP)
    if not number:
        raise error(Code.BAD_ACTION, "VXLAN needs an ID", kind.span, f"it reads `{form}`")
    port = number_of(value, "`port`", 1, 65535) if value else VXLAN_PORT
    return Tunnel(VXLAN, number_of(number, "a VXLAN ID", 0, 2**24 - 1), port)


def _sources(item: Word, sets: Sets) -> tuple[int, int]:
    """The first, and how many."""
    written = sets.addresses(Word("from", item.span), item)
    own = written[Family.IPV4]
    is_usable = not written[Family.IPV6] and not own & _NEVER_A_NEIGHBOUR[Family.IPV4]
    if not is_usable or own.span_count != 1 or own.size > _MOST_SOURCES:
        message = f"`from` takes one range of up to {_MOST_SOURCES:,} unicast IPv4 addresses"
        hint = "such as a /24 that is routed to this host; IPv6 has its flow label, and needs none"
        raise error(Code.BAD_ACTION, message, item.span, hint)
    return own.first, own.size


def _cpus(item: Word) -> range:
    texts = [item.text] if item.is_name or item.is_address else item.text.split("-")
    ends = [number_of(Word(text, item.span), "a CPU", 0, _LAST_CPU) for text in texts]
    if ends[0] > ends[-1]:
        message = f"the range `{item.text}` runs backwards"
        raise error(Code.BAD_NUMBER, message, item.span, f"write {ends[-1]}-{ends[0]}")
    return range(ends[0], ends[-1] + 1)


def _spread(word: Word) -> Spread:
    if word.keyword not in tuple(Spread):
        hint = did_you_mean(word.text, Spread, "write `by flow`, `by src` or `by turn`")
        raise error(Code.BAD_ACTION, f"packets cannot be steered by `{word.text}`", word.span, hint)
    return Spread(word.keyword)
