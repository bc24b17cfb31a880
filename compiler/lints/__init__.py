"""Warnings of what is legal, but probably not meant. One kind a file."""

from xdpp.compiler.lints import (
    forgeable_ban,
    fragment_bypass,
    idle_rules,
    never_tested,
    pass_over,
    private_in_list,
    required_traffic,
    strands_packet_too_big,
    synproxy_not_tcp,
)

# The cheap ones first, since they share one budget.
LINTS = (
    *(required_traffic.check, private_in_list.check, pass_over.check, never_tested.check),
    *(forgeable_ban.check, strands_packet_too_big.check, synproxy_not_tcp.check),
    *(fragment_bypass.check, idle_rules.check),
)
# The conditions that they will ask about, besides the policy's own.
QUESTIONS = (*required_traffic.QUESTIONS, *private_in_list.QUESTIONS)
