/* Decisions, and each rule's counters. Needs NUMBER_OF_RULES. */
#pragma once

#include "host.h"

struct counter {
	u64 packets;
	u64 bytes;
	u64 evictions;      /* live keys that its meter had to forget */
	u64 events_skipped; /* by the rate limit on its events */
	u64 events_lost;    /* to a full ring */
};

struct {
	__uint(type, MAP_PERCPU_ARRAY);
	__uint(max_entries, NUMBER_OF_RULES);
	__type(key, u32);
	__type(value, struct counter);
} counters SEC(".maps");

/* A decision is the deciding rule and an XDP action. Zero is none yet. */
#define DECISION(rule, action) ((rule) << 3 | (action))
#define PASS(rule) DECISION(rule, XDP_PASS)
#define DROP(rule) DECISION(rule, XDP_DROP)
#define UNDECIDED 0

INLINE struct counter *counter_of(u32 rule)
{
	return bpf_map_lookup_elem(&counters, &rule);
}

INLINE void count(u32 rule, u32 length)
{
	struct counter *counter = counter_of(rule);

	if (likely(counter)) {
		counter->packets++;
		counter->bytes += length;
	}
}

INLINE int carry_out(u32 decision, u32 length)
{
	count(decision >> 3, length);
	if (config.is_replay) {
		struct replay *result = only_entry(&outside);

		if (result)
			result->rule = decision >> 3;
	}
	return decision & 7;
}
