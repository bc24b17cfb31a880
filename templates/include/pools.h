/* The backends that one set has of one family. Needs NUMBER_OF_POOLS. */
#pragma once

#include "kernel.h"

#define SLOTS 65521
#define NO_BACKEND 255
#define BACKEND_IDS (1 << 14)

/* The loader fills these in. A backend has a place in its pool, and an id that outlasts the policy. */
struct pool {
	u16 ids[NO_BACKEND + 1];
	u8 states[NO_BACKEND + 1]; /* for the loader alone */
	u8 places[BACKEND_IDS];    /* of those that keep their connections */
	u8 slots[SLOTS];           /* the Maglev table, of those that take new ones */
};

struct {
	__uint(type, MAP_ARRAY);
	__uint(max_entries, NUMBER_OF_POOLS);
	__type(key, u32);
	__type(value, struct pool);
} pools SEC(".maps");

enum pool_count { TOO_BIG, ERRORS_SENT, UNTRACKED, POOL_COUNTS };

struct {
	__uint(type, MAP_PERCPU_ARRAY);
	__uint(max_entries, NUMBER_OF_POOLS * POOL_COUNTS);
	__type(key, u32);
	__type(value, u64);
} pool_counts SEC(".maps");

INLINE void count_in_pool(u32 pool_number, enum pool_count what)
{
	u32 number = pool_number * POOL_COUNTS + what;
	u64 *count = bpf_map_lookup_elem(&pool_counts, &number);

	if (count)
		++*count;
}
