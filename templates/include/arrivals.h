/* Tells a UDP answer from a request, by the flows that arrived first.
 *
 * A flood overruns their table, and an answer whose flow is forgotten would open an exchange. So a port
 * that has given answers, and has just lost a flow, opens none. Both must hold, or a flood of every
 * port would stop this side's own requests. */
#pragma once

#include "exchanges.h"

#define SERVER_STEPS STEPS(3600)

/* An entry is a tag << 48 | this side's port << 32 | a state as in a slot. */
struct arrival {
	u64 *bucket;
	u32 name; /* the top half of its entry */
	u32 turn;
};

/* This side's address is left out, since a server may answer from another than was asked.
 * Outsiders choose these keys. Half a word at a time, no two collide whatever the seed. */
INLINE struct arrival arrival_of(struct exchanges *table, const struct exchange *key)
{
	u64 hash = hash_step(table->seed, key->ports), ipv6 = key->addresses[2] | key->addresses[3];

	hash = hash_step(hash, ipv6 ? 0 : (u32)key->addresses[0]);
	unrolled for (int half = 4; half < 8; half++)
		hash = hash_step(hash, (u32)(key->addresses[half / 2] >> half % 2 * 32));
	hash = hash_finish(hash);
	return (struct arrival){ table->arrivals[hash >> 48 & (ARRIVAL_BUCKETS - 1)],
				 (hash >> 32) << 16 | key->ports >> 16, hash >> 24 };
}

INLINE u64 arrival_entry(struct arrival arrival, u32 step)
{
	return (u64)arrival.name << 32 | step << 4 | UDP_FLOW;
}

INLINE bool renew_arrival(struct arrival arrival, u32 step)
{
	unrolled for (int way = 0; way < ARRIVAL_WAYS; way++) {
		u64 entry = READ_ONCE(arrival.bucket[way]);

		if (entry >> 32 == arrival.name && idle_steps(entry, step) < STEPS(120)) {
			if (idle_steps(entry, step))
				__sync_bool_compare_and_swap(&arrival.bucket[way], entry, arrival_entry(arrival, step));
			return true;
		}
	}
	return false;
}

/* It takes a dead entry; or else one of its own port, so that a flood spares other services. */
VERIFIED_ONCE int note_arrival(const struct exchange *key)
{
	struct exchanges *table = only_entry(&exchanges);
	u32 step = step_now();
	struct arrival arrival;
	u64 best = 0, lost;

	if (!table || !key)
		return 0;
	arrival = arrival_of(table, key);
	if (renew_arrival(arrival, step))
		return 0;
	unrolled for (int way = 0; way < ARRIVAL_WAYS; way++) {
		u64 entry = READ_ONCE(arrival.bucket[way]);
		u64 rank = (one_if_below(STEPS(120) - 1, idle_steps(entry, step)) | one_if_below(stage_of(entry), 1)) << 4;

		rank |= one_if_below((u16)(entry >> 32 ^ arrival.name), 1) << 3;
		rank |= (way ^ arrival.turn) % ARRIVAL_WAYS;
		best += (rank - best) & mask_if_below(best, rank);
	}
	lost = __sync_lock_test_and_set(&arrival.bucket[(best ^ arrival.turn) % ARRIVAL_WAYS], arrival_entry(arrival, step));
	if (lost && idle_steps(lost, step) < STEPS(120) && table->ports[(u16)(lost >> 32)].overflowed != step)
		table->ports[(u16)(lost >> 32)].overflowed = step;
	return 0;
}

VERIFIED_ONCE int is_answer(const struct exchange *key)
{
	struct exchanges *table = only_entry(&exchanges);
	u32 step = step_now();
	typeof(*table->ports) *port;

	if (!table || !key)
		return false;
	port = &table->ports[key->ports >> 16];
	if (renew_arrival(arrival_of(table, key), step)) {
		if (port->answered != step)
			port->answered = step;
		return true;
	}
	return port->answered && idle_steps(port->answered << 4, step) < SERVER_STEPS &&
	       port->overflowed && idle_steps(port->overflowed << 4, step) < STEPS(120);
}
