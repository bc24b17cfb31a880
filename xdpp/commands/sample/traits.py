"""What a sample is counted under."""

from typing import NamedTuple

from xdpp.model.names import PROTOCOLS, flag_names, name_of
from xdpp.model.policy import MALFORMED, NON_IP
from xdpp.model.prefix import Family, Prefix
from xdpp.reference.frames import MalformedFrame, decode
from xdpp.runtime.datapaths.results import Sample

_SOURCE_LENGTHS = {Family.IPV4: 24, Family.IPV6: 48}

Key = tuple[str | int, ...]


class Breakdown(NamedTuple):
    name: str  # in JSON
    title: str
    fields: tuple[str, ...]  # the JSON names of the parts of its keys


VERDICT = Breakdown("verdicts", "verdict", ("verdict",))
RULE = Breakdown("rules", "verdict and rule", ("verdict", "rule"))
PROTOCOL = Breakdown("protocols", "protocol", ("protocol",))
DPORT = Breakdown("destination_ports", "destination port", ("protocol", "port"))
SPORT = Breakdown("source_ports", "source port", ("protocol", "port"))
SOURCE = Breakdown("sources", "source prefix", ("prefix",))
LENGTH = Breakdown("lengths", "length", ("length",))
FLAGS = Breakdown("tcp_flags", "TCP flags", ("flags",))

BREAKDOWNS = VERDICT, RULE, PROTOCOL, DPORT, SPORT, SOURCE, LENGTH, FLAGS


def traits_of(sample: Sample) -> tuple[int, dict[Breakdown, Key]]:
    """Its bytes, as the counters have them; and its key in each breakdown that it belongs to."""
    keys: dict[Breakdown, Key] = {VERDICT: (sample.verdict,), RULE: (sample.verdict, sample.rule)}
    try:
        packet = decode(sample.frame)
    except MalformedFrame:
        return sample.frame_length, keys | {PROTOCOL: (MALFORMED,)}
    if packet is None:
        return sample.frame_length, keys | {PROTOCOL: (NON_IP,)}
    protocol = name_of(packet.proto, PROTOCOLS)
    source = Prefix.around(packet.family, packet.src, _SOURCE_LENGTHS[packet.family])
    keys |= {PROTOCOL: (protocol,), SOURCE: (str(source),), LENGTH: (packet.length,)}
    if packet.dport is not None and packet.sport is not None:
        keys |= {DPORT: (protocol, packet.dport), SPORT: (protocol, packet.sport)}
    if packet.tcp_flags is not None:
        keys[FLAGS] = (flag_names(packet.tcp_flags),)
    return packet.length, keys
