/* The tc programs that keep the table of exchanges. They change no packet, and leave each to whatever
 * runs next. The incoming one sees only what the policy has passed. */
#pragma once

#include "arrivals.h"
#include "exchange_writes.h"
#include "sightings.h"

#define NEXT_PROGRAM (-1)
#define RESET_WINDOW 65536
#define FIN_WINDOW (1 << 24) /* it follows all the data that is in flight */

HELPER(66, long, bpf_skb_get_xfrm_state, void *skb, u32 index, void *state, u32 size, u64 flags);

/* An outsider can provoke a reset with any stray segment, but not one that acknowledges what we did.
 * A socket that is gone acknowledges nothing, so after our FIN any reset counts. */
INLINE bool is_own_reset(enum stage stage, const struct sighting *seen, u32 expected)
{
	return stage < TCP_OPEN || stage & SENT_FIN || (seen->flags & ACK && seen->acknowledged - expected < RESET_WINDOW);
}

/* The next real segment takes a reset back. A SYN-ACK means that an outsider has opened a new
 * connection from the same port. */
INLINE enum stage after_sending(enum stage stage, u32 flags)
{
	if (flags & SYN)
		return flags & ACK && stage != TCP_OPENING ? UNUSED : TCP_OPENING;
	if (flags & RST)
		return stage == TCP_CLOSED ? stage : TCP_RESET;
	return (stage < TCP_OPEN ? TCP_OPEN : stage) | (flags & FIN ? SENT_FIN : 0);
}

VERIFIED_ONCE int note_outgoing(const struct sighting *seen, int family)
{
	struct exchange_detail *detail;
	u32 state, number, expected;
	enum stage stage;
	u64 found;

	if (!seen)
		return 0;
	found = family == 4 ? find_exchange_quickly(&seen->key, 4) : find_exchange_quickly(&seen->key, 6);
	state = found, number = found >> 32, stage = stage_of(state);
	expected = seen->flags & SYN ? seen->sequence + 1 : seen->acknowledged;
	if (found == NOT_FOUND) {
		if (seen->key.kind == TCP_OPENING ? (seen->flags & (FIN | SYN | RST | ACK)) == SYN :
						    seen->key.kind == ECHO || !is_answer(&seen->key))
			open_exchange(&seen->key, family, seen->key.kind, now(CLOCK_TICKS), expected);
		return 0;
	}
	if (seen->key.kind == TCP_OPENING) {
		enum stage before = stage;

		stage = after_sending(stage, seen->flags);
		if (!(detail = detail_at(only_entry(&exchanges), family, number)))
			return 0;
		if (seen->flags & RST && (stage == before || !is_own_reset(before, seen, detail->expected)))
			return 0; /* nor does it renew, or an outsider could keep it for ever */
		if (!(seen->flags & RST) && detail->expected != expected)
			detail->expected = expected;
	}
	renew_exchange(&seen->key, family, number, state, stage);
	return 0;
}

/* Only a reset or FIN with the right numbers counts, or a flood of them would end every connection. */
INLINE enum stage after_receiving(enum stage stage, const struct sighting *seen, u32 expected)
{
	if (!(seen->flags & RST))
		return stage >= TCP_OPEN && seen->sequence - expected < FIN_WINDOW ? stage | GOT_FIN : stage;
	if (stage == TCP_OPENING)
		return seen->acknowledged == expected ? TCP_RESET : stage;
	return stage != TCP_CLOSED && seen->sequence - expected < RESET_WINDOW ? TCP_RESET : stage;
}

VERIFIED_ONCE int note_incoming(const struct sighting *seen, int family)
{
	struct exchange_detail *detail;
	enum stage stage;
	u64 found;

	if (!seen)
		return 0;
	found = find_exchange(&seen->key, family);
	if (found == NOT_FOUND || !(detail = detail_at(only_entry(&exchanges), family, found >> 32)))
		return seen->key.kind == UDP_FLOW && note_arrival(&seen->key);
	stage = seen->key.kind == UDP_FLOW ? UDP_FLOW : after_receiving(stage_of(found), seen, detail->expected);
	if (stage == UDP_FLOW || stage != stage_of(found))
		renew_exchange(&seen->key, family, found >> 32, found, stage);
	return 0;
}

INLINE int watch(struct __sk_buff *skb, enum source source)
{
	struct sighting seen = {};
	struct {
		u16 before, ethertype;
	} __attribute__((aligned(4))) link = {};
	u32 start = 10;
	int family;

	unrolled for (int tags = 0; tags <= MAX_VLAN_TAGS && (!tags || is_vlan(link.ethertype)); tags++) {
		start += 4;
		load(skb, source, start - sizeof(link), 0, &link, sizeof(link));
	}
	if (link.ethertype == swap16(ETHER_IPV4) && sight(skb, source, start, 0, 4, &seen))
		family = 4;
	else if (link.ethertype == swap16(ETHER_IPV6) && sight(skb, source, start, 0, 6, &seen))
		family = 6;
	else
		return NEXT_PROGRAM;
	if (source == OUTGOING)
		note_outgoing(&seen, family);
	else if (seen.key.kind == UDP_FLOW || unlikely(seen.flags & (FIN | RST))) /* what we acknowledge renews TCP */
		note_incoming(&seen, family);
	return NEXT_PROGRAM;
}

/* What is routed back out of the interface is an outsider's, unless IPsec brought it in. */
INLINE bool is_hairpin(struct __sk_buff *skb)
{
	u32 state[7];

	return unlikely(skb->ingress_ifindex == skb->ifindex) && bpf_skb_get_xfrm_state(skb, 0, state, sizeof(state), 0);
}

SEC("tc")
int xdpp_outgoing(struct __sk_buff *skb)
{
	return is_hairpin(skb) ? NEXT_PROGRAM : watch(skb, OUTGOING);
}

SEC("tc")
int xdpp_incoming(struct __sk_buff *skb)
{
	return watch(skb, INCOMING);
}

/* An exchange that began before the watchers did; or, as UNUSED, a UDP flow that an outsider began. */
struct known_flow {
	struct exchange key;
	u64 idle;
	u32 expected;
	u16 family, stage;
};

VERIFIED_ONCE int seed_flow(const struct known_flow *flow)
{
	if (!flow || find_exchange(&flow->key, flow->family) != NOT_FOUND)
		return 0;
	if (flow->stage == UNUSED)
		return note_arrival(&flow->key);
	open_exchange(&flow->key, flow->family, flow->stage, now(CLOCK_TICKS) - flow->idle, flow->expected);
	return 0;
}

static long seed_next(u64 number, struct xdp_md **ctx)
{
	struct known_flow flow;

	if (bpf_xdp_load_bytes(*ctx, number * sizeof(flow), &flow, sizeof(flow)))
		return LOOP_STOP;
	seed_flow(&flow);
	return LOOP_AGAIN;
}

/* Never attached: xdpp runs it on a frame that is a list of known flows. */
SEC("xdp")
int xdpp_seeder(struct xdp_md *ctx)
{
	bpf_loop(1024, seed_next, &ctx, 0);
	return XDP_PASS;
}
