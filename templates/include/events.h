/* The events that `xdpp log` shows. */
#pragma once

#include "meters.h"

#define RING_BYTES (1 << 20)
#define SNAP_LENGTH 448 /* the usual headers, and all the payload that a rule can see */

struct event {
	u64 time;
	u64 rule_id; /* a hash of the name, which outlasts the rule's number */
	u32 ifindex;
	u32 frame_length;
	u32 added_to_set;
	u32 captured;
	u8 frame[SNAP_LENGTH];
};

struct {
	__uint(type, MAP_RINGBUF);
	__uint(max_entries, RING_BYTES);
} events SEC(".maps");

/* A second, for each rule. */
#define AT_MOST(events) CHARGE(1, 16000000000 / (events), 16000000000, 0, 0, CLOCK_TICKS)

/* `word` is the first of the rule's two token buckets. */
VERIFIED_ONCE int report(struct xdp_md *ctx, u32 rule, u64 rule_id, u64 word, u32 added_to_set)
{
	struct counter *counter = counter_of(rule);
	struct event *event;
	u64 captured;

	if (!counter)
		return 0;
	if (added_to_set ? total_is_over(word + 1, AT_MOST(1000)) : total_is_over(word, AT_MOST(100))) {
		counter->events_skipped++;
		return 0;
	}
	event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);
	if (!event) {
		counter->events_lost++;
		return 0;
	}
	event->time = now(CLOCK_PRECISE);
	event->rule_id = rule_id;
	event->ifindex = ctx->ingress_ifindex;
	event->added_to_set = added_to_set;
	event->frame_length = captured = bpf_xdp_get_buff_len(ctx);
	if (captured > SNAP_LENGTH)
		captured = SNAP_LENGTH;
	event->captured = captured--;
	if (!is_below(captured, SNAP_LENGTH) || bpf_xdp_load_bytes(ctx, 0, event->frame, captured + 1))
		event->captured = 0;
	bpf_ringbuf_submit(event, 0);
	return 0;
}
