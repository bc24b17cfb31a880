/* What `steer`, `redirect` and `balance` share. Needs NUMBER_OF_TALLIES. */
#pragma once

#include "host.h"

/* One for each interface, pool and backend, and for each rule that steers by turn. */
struct target_tally {
	u64 packets; /* handed to the kernel */
	u64 failed;  /* dropped here */
};

struct {
	__uint(type, MAP_PERCPU_ARRAY);
	__uint(max_entries, NUMBER_OF_TALLIES);
	__type(key, u32);
	__type(value, struct target_tally);
} tallies SEC(".maps");

INLINE struct target_tally *tally_of(u32 number)
{
	return bpf_map_lookup_elem(&tallies, &number);
}

INLINE int tallied(u32 number, int action)
{
	struct target_tally *tally = tally_of(number);

	if (likely(tally)) {
		tally->packets += action == XDP_REDIRECT;
		tally->failed += action != XDP_REDIRECT;
	}
	return action;
}

/* A replay has nowhere to send a frame, so it says where it would have. */
INLINE int pretend(u64 target, int action)
{
	struct replay *result = only_entry(&outside);

	if (result)
		result->target = target;
	return action;
}
