// The XDP program for the policy web. Made by xdpp; edit the policy instead.

enum rule {
	RULE_malformed,
	RULE_non_ip,
	RULE_link,
	RULE_admins,
	RULE_blocklist,
	RULE_banned,
	RULE_xmas,
	RULE_scanners,
	RULE_openers,
	RULE_web,
	RULE_pings,
	RULE_default,
	NUMBER_OF_RULES
};

#define FIELDS_USED (FIELD_DPORT | FIELD_DST | FIELD_ICMP | FIELD_OFFSETS | FIELD_SPORT | FIELD_SRC | FIELD_TCP_FLAGS | FIELD_TRANSPORT | FIELD_TTL)

#include "include/counters.h"
#include "include/match.h"
#include "include/parse.h"
#include "include/samples.h"

struct meter_layout {
	u64 meter_ipv4_of_scanners[1572864];
	u64 events_of_scanners[8];
	u64 meter_ipv4_of_openers[262144];
	u64 cookie_of_web[8];
	u64 meter_of_pings[8];
	u64 meter_ipv6_of_scanners[1572864];
	u64 meter_ipv6_of_openers[262144];
	u64 margin[128]; // so that a list of ports can be bounds-checked at its longest
};
#define MOST_PORTS 20
#define WORD(member) (__builtin_offsetof(struct meter_layout, member) / sizeof(u64))
#define METER_WORDS (sizeof(struct meter_layout) / sizeof(u64))

#include "include/tables.h"
#include "include/lists.h"
#include "include/meters.h"
#include "include/events.h"
#include "include/listed.h"
#include "include/dynamic_writes.h"
#include "include/sockets.h"
#include "include/cookies.h"

// The loader fills these from the build's .tables file.
struct {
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

// blocked: a list
INLINE bool in_table_blocked_ipv6(struct address value)
{
	return (PARAMETER(22) ? rank_in_tree(value, IN_LISTS(PARAMETER(23)), PARAMETER(24), PARAMETER(25), 0, 9) & 1 : 0) |
	       (PARAMETER(26) ? rank_in_tree(value, IN_LISTS(PARAMETER(27)), PARAMETER(28), PARAMETER(29), 1, 9) & 1 : 0);
}

struct index_of_offenders {
	INDEX_MEMBERS(16);
	FLAT_MEMBERS(65536, 65536, 18788);
	struct edits edits;
};
_Static_assert(sizeof(struct index_of_offenders) == 9638544, "as the loader has it");

struct index_map_of_offenders {
	__uint(type, MAP_ARRAY);
	__uint(map_flags, MAP_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(u32));
	__uint(value_size, sizeof(struct index_of_offenders));
};
LISTED_MAP(entries_map_of_offenders, MAP_HASH, 131072);
LISTED_MAP(prefixes_map_of_offenders, MAP_LPM_TRIE, 131072);

// dynamic set offenders size 65536
struct index_map_of_offenders index_of_offenders SEC(".maps");
struct entries_map_of_offenders entries_of_offenders SEC(".maps");
struct prefixes_map_of_offenders prefixes_of_offenders SEC(".maps");

INLINE struct index_of_offenders *open_offenders(u64 number)
{
	void *map = &index_of_offenders;

	return map ? only_entry(map) : NULL;
}

INLINE struct set view_of_offenders(struct index_of_offenders *index, u64 number)
{
	return (struct set){ number, &index->header, 16, IN(index, tags), IN(index, places), IN(index, soonest),
			     IN(index, nodes), IN(index, listed_expiries), IN(index, host_hints), IN(index, wide_hints), IN(index, edits),
			     IN(index, blocks), IN(index, leaves), IN(index, pieces), IN(index, tree), 65536, 65536, 18788,
	};
}

VERIFIED_ONCE int find_in_offenders(u64 number, u64 high, u64 low, u64 kind)
{
	struct index_of_offenders *index = open_offenders(number);

	return index ? find_node(view_of_offenders(index, number), high, low, kind) : NO_NODE;
}

VERIFIED_ONCE int added_in_offenders(u64 number, u64 high, u64 low, u64 kind)
{
	struct index_of_offenders *index = open_offenders(number);

	return index && holds_added(view_of_offenders(index, number), find_in_offenders, (u16)kind, high, low, (u8)(kind >> 16));
}

VERIFIED_ONCE int inherited_in_offenders(u64 number, u64 high, u64 low, u64 family)
{
	struct index_of_offenders *index = open_offenders(number);

	return index && holds_inherited(view_of_offenders(index, number), added_in_offenders, family, high, low);
}

VERIFIED_ONCE int search_in_offenders(u64 number, u64 high, u64 low, u64 where)
{
	return search_listed(&entries_of_offenders, &prefixes_of_offenders, high, low, where);
}

VERIFIED_ONCE int tree_in_offenders(u64 number, u64 high, u64 low, u64 unused)
{
	struct index_of_offenders *index = open_offenders(number);

	return index && in_flat_tree(view_of_offenders(index, number), high, low);
}

INLINE bool in_set_offenders_ipv4(u64 high, u64 low)
{
	const u64 number = 0;
	struct index_of_offenders *index = open_offenders(number);

	if (!index)
		return false;
	if (index->header.has_added) {
		if (holds_added(view_of_offenders(index, number), find_in_offenders, 4, high, low, 32))
			return true;
		if (unlikely(index->header.inherited_lengths[0]) && inherited_in_offenders(number, high, low, 4))
			return true;
	}
	return holds_listed(view_of_offenders(index, number), search_in_offenders, tree_in_offenders, 4, high, low);
}

INLINE bool in_set_offenders_ipv6(u64 high, u64 low)
{
	const u64 number = 0;
	struct index_of_offenders *index = open_offenders(number);

	if (!index)
		return false;
	if (index->header.has_added) {
		if (holds_added(view_of_offenders(index, number), find_in_offenders, 6, high, low, 64))
			return true;
		if (unlikely(index->header.inherited_lengths[1]) && inherited_in_offenders(number, high, low, 6))
			return true;
	}
	return holds_listed(view_of_offenders(index, number), search_in_offenders, tree_in_offenders, 6, high, low);
}

VERIFIED_ONCE int review_in_offenders(u64 number, u64 node, enum eviction eviction)
{
	struct index_of_offenders *index = open_offenders(number);

	return !index || review(view_of_offenders(index, number), node, eviction);
}

static long evict_from_offenders(u32 step, u64 *number)
{
	return review_in_offenders(*number, NO_NODE, eviction_at(step)) ? LOOP_STOP : LOOP_AGAIN;
}

VERIFIED_ONCE int add_in_offenders(u64 number, u64 high, u64 low, u64 kind, u64 duration)
{
	struct index_of_offenders *index = open_offenders(number);
	struct set_code code = { find_in_offenders, review_in_offenders, evict_from_offenders };

	return index && set_add(view_of_offenders(index, number), code, high, low, kind, duration);
}

INLINE bool add_to_offenders(int family, u64 high, u64 low, int length, u64 duration)
{
	return add_in_offenders(0, top_bits(high, length), top_bits(low, length - 64), KIND(family, length), duration);
}

VERIFIED_ONCE int edit_once_in_offenders(u64 number)
{
	struct index_of_offenders *index = open_offenders(number);
	struct set_code code = { find_in_offenders, review_in_offenders, NULL, add_in_offenders };

	return !index || edit_step(view_of_offenders(index, number), code);
}

static long edit_loop_of_offenders(u32 step, u64 *number)
{
	return edit_once_in_offenders(*number) ? LOOP_STOP : LOOP_AGAIN;
}

// Never attached: xdpp runs it until it passes, on a frame that starts with the set's number.
SEC("xdp")
int editor_of_offenders(struct xdp_md *ctx)
{
	u64 number = 0;

	bpf_xdp_load_bytes(ctx, 0, &number, sizeof(number));
	return bpf_loop(2 * MOST_EDITS, edit_loop_of_offenders, &number, 0) < 2 * MOST_EDITS ? XDP_PASS : XDP_DROP;
}

struct key1 {
	u64 words[1];
};

INLINE int rate1(const struct key1 *key, u64 table, u64 price, u64 depth, u64 time)
{
	return key && rate_is_over(key->words, 1, table, price, depth, time);
}

INLINE int scan1(const struct key1 *key, u64 table, u32 probe, u64 window, u64 time)
{
	return key && scan_is_over(key->words, 1, table, probe, window, time);
}

INLINE bool scan_by_src(const struct packet *p, u64 table, u32 probe, u64 window, u64 time)
{
	struct key1 key = { { p->src4 } };

	return scan1(&key, table, probe, window, time);
}

INLINE bool rate_by_src(const struct packet *p, u64 table, u64 price, u64 depth, u64 time)
{
	struct key1 key = { { p->src4 } };

	return rate1(&key, table, price, depth, time);
}

INLINE bool scan_by_src_2(const struct packet *p, u64 table, u32 probe, u64 window, u64 time)
{
	struct key1 key = { { p->src6.high } };

	return scan1(&key, table, probe, window, time);
}

INLINE bool rate_by_src_2(const struct packet *p, u64 table, u64 price, u64 depth, u64 time)
{
	struct key1 key = { { p->src6.high } };

	return rate1(&key, table, price, depth, time);
}

VERIFIED_ONCE int established_ipv4(struct xdp_md *ctx, const struct packet *p)
{
	return is_established(ctx, p, 4);
}

VERIFIED_ONCE int established_ipv6(struct xdp_md *ctx, const struct packet *p)
{
	return is_established(ctx, p, 6);
}

INLINE int filter_ipv4(struct xdp_md *ctx, struct packet *p)
{
	// rule admins: pass if src in admins
	if (in_prefix4(p->src4, IPV4(192, 0, 2, 0), 28))
		return PASS(RULE_admins);

	// rule blocklist: drop if src in blocked
	if (in_table_blocked_ipv4(p->src4))
		return DROP(RULE_blocklist);

	// rule banned: drop if src in offenders and not established
	if (in_set_offenders_ipv4((u64)p->src4 << 32, 0) && !established_ipv4(ctx, p))
		return DROP(RULE_banned);

	// rule xmas: drop if tcp.flags has fin|psh|urg
	if (flags_are(p, FIN | PSH | URG, FIN | PSH | URG))
		return DROP(RULE_xmas);

	// rule scanners: ban offenders for 10m if syn over 20 ports in 10s per src log
	if (flags_are(p, FIN | SYN | RST | ACK, SYN) &&
	    p->dport != ABSENT &&
	    scan_by_src(p, TABLE(RULE_scanners, WORD(meter_ipv4_of_scanners), 15), PROBE(p, 20, 10000000000, CLOCK_TICKS))) {
		if (add_to_offenders(4, (u64)p->src4 << 32, 0, 32, 600000000000))
			report(ctx, RULE_scanners, 0x17c4f801b14d374c, WORD(events_of_scanners), true);
		else
			report(ctx, RULE_scanners, 0x17c4f801b14d374c, WORD(events_of_scanners), false);
		return DROP(RULE_scanners);
	}

	// rule openers: drop if tcp and dport in { 80, 443 } and syn over 100/s burst 200 per src
	if ((p->dport == 80 || p->dport == 443) &&
	    flags_are(p, FIN | SYN | RST | ACK, SYN) &&
	    rate_by_src(p, TABLE(RULE_openers, WORD(meter_ipv4_of_openers), 15), CHARGE(1, 160000000, 32000000000, 0, 0, CLOCK_TICKS)))
		return DROP(RULE_openers);

	// rule web: syncookie sample 10ms hold 1s if tcp and dport in { 80, 443 }
	if (p->proto == TCP && (p->dport == 80 || p->dport == 443))
		return DECISION(RULE_web, syncookie(ctx, p, 4, WORD(cookie_of_web), 10000000, 1000000000));

	// rule pings: drop if icmp.type == echo-request or icmp6.type == echo-request over 100/s
	//     burst 100
	if (p->icmp_type == 8 &&
	    total_is_over(WORD(meter_of_pings), CHARGE(1, 160000000, 16000000000, 0, 0, CLOCK_TICKS)))
		return DROP(RULE_pings);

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

	// rule banned: drop if src in offenders and not established
	if (in_set_offenders_ipv6(p->src6.high, p->src6.low) && !established_ipv6(ctx, p))
		return DROP(RULE_banned);

	// rule xmas: drop if tcp.flags has fin|psh|urg
	if (flags_are(p, FIN | PSH | URG, FIN | PSH | URG))
		return DROP(RULE_xmas);

	// rule scanners: ban offenders for 10m if syn over 20 ports in 10s per src log
	if (flags_are(p, FIN | SYN | RST | ACK, SYN) &&
	    p->dport != ABSENT &&
	    scan_by_src_2(p, TABLE(RULE_scanners, WORD(meter_ipv6_of_scanners), 15), PROBE(p, 20, 10000000000, CLOCK_TICKS))) {
		if (add_to_offenders(6, p->src6.high, p->src6.low, 64, 600000000000))
			report(ctx, RULE_scanners, 0x17c4f801b14d374c, WORD(events_of_scanners), true);
		else
			report(ctx, RULE_scanners, 0x17c4f801b14d374c, WORD(events_of_scanners), false);
		return DROP(RULE_scanners);
	}

	// rule openers: drop if tcp and dport in { 80, 443 } and syn over 100/s burst 200 per src
	if ((p->dport == 80 || p->dport == 443) &&
	    flags_are(p, FIN | SYN | RST | ACK, SYN) &&
	    rate_by_src_2(p, TABLE(RULE_openers, WORD(meter_ipv6_of_openers), 15), CHARGE(1, 160000000, 32000000000, 0, 0, CLOCK_TICKS)))
		return DROP(RULE_openers);

	// rule web: syncookie sample 10ms hold 1s if tcp and dport in { 80, 443 }
	if (p->proto == TCP && (p->dport == 80 || p->dport == 443))
		return DECISION(RULE_web, syncookie(ctx, p, 6, WORD(cookie_of_web), 10000000, 1000000000));

	// rule pings: drop if icmp.type == echo-request or icmp6.type == echo-request over 100/s
	//     burst 100
	if (p->icmp_type == 128 &&
	    total_is_over(WORD(meter_of_pings), CHARGE(1, 160000000, 16000000000, 0, 0, CLOCK_TICKS)))
		return DROP(RULE_pings);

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
