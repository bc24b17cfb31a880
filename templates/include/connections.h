/* Remembers each TCP connection's backend. An entry is one word, so no lock is needed:
 * 32 bits of fingerprint, 16 of time, 14 of the backend's id and 2 of stage. */
#pragma once

#include "host.h"
#include "packet.h"
#include "pools.h"

#define CONNECTION_BITS 21
#define CONNECTION_WAYS 8 /* a cache line */
#define CLOSED_AFTER 14   /* a minute, in stamps of 2^32 ns */
#define IDLE_AFTER 210    /* a quarter of an hour */

enum connection_stage { SYN_SEEN, SEEN_ONCE, FIN_SEEN, FLOWING };

struct {
	__uint(type, MAP_ARRAY);
	__uint(map_flags, MAP_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, u64[1 << CONNECTION_BITS]);
} connections SEC(".maps");

INLINE u64 connection_entry(u64 hash, u16 stamp, u64 id, enum connection_stage stage)
{
	return (hash >> 11 | 1) << 32 | (u32)stamp << 16 | id << 2 | stage;
}

INLINE u64 id_in(u64 entry)
{
	return entry >> 2 & BACKEND_IDS - 1;
}

INLINE u16 idle_time(u64 entry, u16 stamp)
{
	return stamp - (entry >> 16);
}

/* The highest gives way, and zero never does. */
INLINE u64 spareness(u64 entry, u16 stamp)
{
	u64 idle = idle_time(entry, stamp);

	if ((entry & 3) == FLOWING)
		return idle > IDLE_AFTER;
	return entry ? 2 + idle + ((entry & 3) == SYN_SEEN) * CLOSED_AFTER : 1 << 17;
}

/* A SYN takes no entry of a connection that may be alive. */
VERIFIED_ONCE int add_connection(u64 hash, u64 fresh)
{
	u64 *table = only_entry(&connections), own = hash >> (64 - CONNECTION_BITS), best = 0, entry;
	u16 stamp = fresh >> 16;

	if (!table)
		return false;
	if ((fresh & 3) == SYN_SEEN) {
		entry = READ_ONCE(table[own]);
		if ((entry & 3) == SYN_SEEN || ((entry & 3) == FIN_SEEN && idle_time(entry, stamp) > CLOSED_AFTER))
			WRITE_ONCE(table[own], fresh);
		return true;
	}
	unrolled for (u64 way = 0; way < CONNECTION_WAYS; way++) {
		u64 place = own ^ way, rank;

		if (!is_below(place, 1 << CONNECTION_BITS))
			return false;
		rank = spareness(READ_ONCE(table[place]), stamp) * CONNECTION_WAYS + (CONNECTION_WAYS - 1 - way);
		best ^= (best ^ rank) & mask_if_below(best, rank);
	}
	own ^= ~best % CONNECTION_WAYS;
	if (best < CONNECTION_WAYS || !is_below(own, 1 << CONNECTION_BITS))
		return false;
	WRITE_ONCE(table[own], fresh);
	return true;
}

/* Returns the backend's place, which for a new connection is `chosen`. An ICMP error has no `flags`. */
VERIFIED_ONCE int track_connection(u32 pool_number, u64 hash, u64 chosen, u32 flags, u64 stamp)
{
	const struct pool *pool = bpf_map_lookup_elem(&pools, &pool_number);
	u64 *table = only_entry(&connections), *found = NULL, entry = 0;
	bool is_syn = (flags & (SYN | ACK)) == SYN;
	enum connection_stage stage;
	u64 place;

	if (!pool || !table || !is_below(chosen, NO_BACKEND + 1))
		return NO_BACKEND;
	unrolled for (u64 way = 0; way < CONNECTION_WAYS; way++) {
		u64 number = hash >> (64 - CONNECTION_BITS) ^ way;

		if (!found && is_below(number, 1 << CONNECTION_BITS)) {
			entry = READ_ONCE(table[number]);
			found = (entry ^ connection_entry(hash, 0, 0, 0)) >> 32 ? NULL : &table[number];
		}
	}
	if (!found) {
		entry = connection_entry(hash, stamp, pool->ids[chosen], is_syn ? SYN_SEEN : SEEN_ONCE);
		if (!(flags & (ABSENT | FIN | RST)) && chosen != NO_BACKEND && !add_connection(hash, entry))
			count_in_pool(pool_number, UNTRACKED);
		return chosen;
	}
	stage = entry & 3;
	place = pool->places[id_in(entry)];
	if (place == NO_BACKEND || (is_syn && (stage == SYN_SEEN || stage == FIN_SEEN || idle_time(entry, stamp) > IDLE_AFTER)))
		place = chosen;
	else if (is_syn) /* a forged one must not move a connection */
		return place;
	stage = is_syn ? SYN_SEEN : flags & (FIN | RST) || stage == FIN_SEEN ? FIN_SEEN : FLOWING;
	if (flags != ABSENT && place != NO_BACKEND)
		WRITE_ONCE(*found, connection_entry(hash, stamp, pool->ids[place], stage));
	return place;
}

/* Most packets find their entry in the first way, with nothing to change. */
INLINE u64 place_of_connection(const struct pool *pool, u32 pool_number, u64 key, u64 slot, u32 flags, u64 time)
{
	u64 hash = hash_finish(hash_step(key, config.seed)), *table = only_entry(&connections), entry;
	u16 stamp = time >> 32;

	if (likely(table && !(flags & (SYN | FIN | RST)))) {
		entry = READ_ONCE(table[hash >> (64 - CONNECTION_BITS)]);
		if (likely(entry == connection_entry(hash, stamp, id_in(entry), FLOWING) && pool->places[id_in(entry)] != NO_BACKEND))
			return pool->places[id_in(entry)];
	}
	return (u8)track_connection(pool_number, hash, pool->slots[slot], flags, stamp);
}
