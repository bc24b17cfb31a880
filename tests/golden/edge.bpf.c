// The XDP program for the policy edge. Made by xdpp; edit the policy instead.

enum rule {
	RULE_malformed,
	RULE_non_ip,
	RULE_link,
	RULE_admins,
	RULE_blocklist,
	RULE_xmas,
	RULE_no_flags,
	RULE_tiny_mss,
	RULE_reflection,
	RULE_ssh,
	RULE_default,
	NUMBER_OF_RULES
};

#define FIELDS_USED (FIELD_DPORT | FIELD_ICMP | FIELD_OFFSETS | FIELD_SPORT | FIELD_SRC | FIELD_TCP_FLAGS | FIELD_TTL)

#include "include/counters.h"
#include "include/match.h"
#include "include/parse.h"
#include "include/samples.h"
#include "include/tables.h"
#include "include/lists.h"
#include "include/tcp_options.h"

// The loader fills these from the build's .tables file.
struct {
	u8 bits_of_reflectors[1408];
	u8 lists[64];
} tables;

// blocked: a list
INLINE bool in_table_blocked_ipv4(u32 value)
{
	return (PARAMETER(0) ? in_blocks(value, IN_LISTS(PARAMETER(1)), IN_LISTS(PARAMETER(2)), PARAMETER(3)) : 0) |
	       (PARAMETER(4) ? in_pieces(value, IN_LISTS(PARAMETER(5)), PARAMETER(6)) : 0) |
	       (PARAMETER(7) ? rank_in_sorted_edges(value, IN_LISTS(PARAMETER(8)), IN_LISTS(PARAMETER(9)), PARAMETER(10), PARAMETER(11), PARAMETER(12), PARAMETER(13)) & 1 : 0) |
	       (PARAMETER(14) ? rank_in_zones(value, IN_LISTS(PARAMETER(15)), IN_LISTS(PARAMETER(16)), IN_LISTS(PARAMETER(17)), PARAMETER(18), PARAMETER(19), PARAMETER(20), PARAMETER(21)) & 1 : 0);
}

// reflectors: a bitmap
INLINE bool in_table_reflectors(u32 value)
{
	return in_bitmap(value, tables.bits_of_reflectors, 1408);
}

// blocked: a list
INLINE bool in_table_blocked_ipv6(struct address value)
{
	return (PARAMETER(22) ? rank_in_tree(value, IN_LISTS(PARAMETER(23)), PARAMETER(24), PARAMETER(25), 0, 9) & 1 : 0) |
	       (PARAMETER(26) ? rank_in_tree(value, IN_LISTS(PARAMETER(27)), PARAMETER(28), PARAMETER(29), 1, 9) & 1 : 0);
}

INLINE int filter_ipv4(struct xdp_md *ctx, struct packet *p)
{
	// rule admins: pass if src in admins
	if (in_prefix4(p->src4, IPV4(192, 0, 2, 0), 28))
		return PASS(RULE_admins);

	// rule blocklist: drop if src in blocked
	if (in_table_blocked_ipv4(p->src4))
		return DROP(RULE_blocklist);

	// rule xmas: drop if tcp.flags has fin|psh|urg
	if (flags_are(p, FIN | PSH | URG, FIN | PSH | URG))
		return DROP(RULE_xmas);

	// rule no-flags: drop if tcp.flags == none
	if (flags_are(p, FIN | SYN | RST | PSH | ACK | URG, 0))
		return DROP(RULE_no_flags);

	// rule tiny-mss: drop if syn and tcp.mss <= 499
	if (flags_are(p, FIN | SYN | RST | ACK, SYN) && between(tcp_mss(ctx, p), 0, 499))
		return DROP(RULE_tiny_mss);

	// rule reflection: drop if udp and sport in reflectors and length >= 201
	if (p->proto == UDP && between(p->length, 201, 65575) && in_table_reflectors(p->sport))
		return DROP(RULE_reflection);

	// rule ssh: drop if tcp and dport == 22
	if (p->proto == TCP && p->dport == 22)
		return DROP(RULE_ssh);

	// default pass
	return PASS(RULE_default);
}

INLINE int filter_ipv6(struct xdp_md *ctx, struct packet *p)
{
	// rule link: pass if icmp6.type in 133-136 and ttl == 255 or icmp6.type ==
	//     mld-listener-query and src in fe80::/10
	if ((between(p->icmp_type, 133, 136) && p->ttl == 255) ||
	    (p->icmp_type == 130 && in_prefix6(p->src6, 0xfe80000000000000, 0, 10)))
		return PASS(RULE_link);

	// rule admins: pass if src in admins
	if (in_prefix6(p->src6, 0x20010db8000a0000, 0, 48))
		return PASS(RULE_admins);

	// rule blocklist: drop if src in blocked
	if (in_table_blocked_ipv6(p->src6))
		return DROP(RULE_blocklist);

	// rule xmas: drop if tcp.flags has fin|psh|urg
	if (flags_are(p, FIN | PSH | URG, FIN | PSH | URG))
		return DROP(RULE_xmas);

	// rule no-flags: drop if tcp.flags == none
	if (flags_are(p, FIN | SYN | RST | PSH | ACK | URG, 0))
		return DROP(RULE_no_flags);

	// rule tiny-mss: drop if syn and tcp.mss <= 499
	if (flags_are(p, FIN | SYN | RST | ACK, SYN) && between(tcp_mss(ctx, p), 0, 499))
		return DROP(RULE_tiny_mss);

	// rule reflection: drop if udp and sport in reflectors and length >= 201
	if (p->proto == UDP && between(p->length, 201, 65575) && in_table_reflectors(p->sport))
		return DROP(RULE_reflection);

	// rule ssh: drop if tcp and dport == 22
	if (p->proto == TCP && p->dport == 22)
		return DROP(RULE_ssh);

	// default pass
	return PASS(RULE_default);
}

SEC("xdp.frags")
int xdpp(struct xdp_md *ctx)
{
	struct packet packet = {};
	int decision;

	consider_sample(ctx);
	switch (parse(ctx, &packet)) {
	case FRAME_IPV4:
		decision = filter_ipv4(ctx, &packet);
		break;
	case FRAME_IPV6:
		decision = filter_ipv6(ctx, &packet);
		break;
	case FRAME_NON_IP:
		return conclude(PASS(RULE_non_ip), bpf_xdp_get_buff_len(ctx));
	default:
		return conclude(DROP(RULE_malformed), bpf_xdp_get_buff_len(ctx));
	}
	return conclude(decision, packet.length);
}

// The kernel lends its SYN cookie helper only to programs under a GPL-compatible licence.
char licence_text[] SEC("license") = "Dual MIT/GPL";
