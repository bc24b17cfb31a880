/* What the loader tells the program, and the clocks. Times are in nanoseconds. */
#pragma once

#include "kernel.h"

/* Frozen before loading, so the verifier removes whatever these values rule out. */
const volatile struct {
	u64 seed;
	u64 tick;
	u32 is_replay;
	u32 mtu;
	u32 window_scale;
	u32 receive_buffer; /* the sysctl value that window_scale was worked out from */
} config SEC(".rodata.config");

enum fact { IS_ESTABLISHED = 1, IS_REPLY = 2, HAS_EXCHANGES = 4 /* so that `reply` asks the table */ };

/* A replay supplies what a frame cannot carry, and learns which rule decided. */
struct replay {
	u64 now;
	u32 facts;
	u32 rule;
	u64 target; /* the CPU; or the pool, and the backend's place in it */
};

/* For a live program, the loader puts a hash table of the host's own MACs in its place. */
struct {
	__uint(type, MAP_ARRAY);
	__uint(map_flags, MAP_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct replay);
} outside SEC(".maps");

INLINE bool is_given(enum fact fact)
{
	struct replay *given = only_entry(&outside);

	return given && given->facts & fact;
}

enum clock {
	CLOCK_TICKS,   /* nearly free; moves once a tick, from an arbitrary start */
	CLOCK_COARSE,  /* CLOCK_MONOTONIC_COARSE, which user space can read too */
	CLOCK_PRECISE, /* the slowest */
};

INLINE u64 now(enum clock clock)
{
	if (config.is_replay) {
		struct replay *given = only_entry(&outside);

		return given ? given->now : 0;
	}
	if (clock == CLOCK_TICKS)
		return bpf_jiffies64() * config.tick;
	return clock == CLOCK_COARSE ? bpf_ktime_get_coarse_ns() : bpf_ktime_get_ns();
}

/* How much more time may have passed between two readings than they show. */
INLINE u64 clock_lag(enum clock clock)
{
	return clock == CLOCK_PRECISE || config.is_replay ? 0 : 2 * config.tick;
}
