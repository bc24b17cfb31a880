/* The table of exchanges that began on this side. Needs EXCHANGE_BUCKETS.
 *
 * Each family has its own. A key may sit in any of the 16 slots of its two buckets, and a byte of
 * its hash marks the slot in a small index. So a miss seldom leaves the index, and a hit reads one slot. */
#pragma once

#include "host.h"
#include "packet.h"

#define EXCHANGE_WAYS 16
#define EXCHANGE_SLOTS (EXCHANGE_BUCKETS * EXCHANGE_WAYS)
#define NOT_FOUND 0
#define ARRIVAL_BUCKETS 16384
#define ARRIVAL_WAYS 8
#define EACH_BYTE 0x0101010101010101ULL

/* Times are kept in steps of 2^30 ns, a little over a second, which 28 bits hold for nine years. */
#define STEP_BITS 30
#define STEP_MASK ((1 << 28) - 1)
#define STEPS(seconds) (((seconds) * 1000000000ULL >> STEP_BITS) + 2)

enum stage {
	UNUSED,
	UDP_FLOW,
	ECHO,
	CLAIMED, /* while its key is written */
	TCP_OPENING,
	TCP_RESET,
	TCP_OPEN = 8,
	SENT_FIN = 1, /* these two add to TCP_OPEN */
	GOT_FIN = 2,
	TCP_CLOSED = TCP_OPEN | SENT_FIN | GOT_FIN,
};

/* In host order, with this side's end first. */
struct exchange {
	u64 addresses[4]; /* IPv4 has both in the first */
	u32 ports;        /* or an echo's identifier, and zero */
	u32 kind;         /* UDP_FLOW, ECHO or TCP_OPENING */
};

/* What only the watchers need of a slot. */
struct exchange_detail {
	u32 expected; /* the sequence number that a genuine reset would be near */
	u32 within_step; /* the rest of the time when it was last used */
};

/* A slot is a word of ports << 32 | last use << 4 | stage, and then the addresses. */
struct exchanges {
	u64 seed, evictions, padding[6];
	u64 arrivals[ARRIVAL_BUCKETS][ARRIVAL_WAYS]; /* see arrivals.h */
	struct {
		u32 answered, overflowed;
	} ports[65536];
	u64 ipv4[EXCHANGE_SLOTS][2];
	u64 ipv6[EXCHANGE_SLOTS][5];
	u64 tags[2][EXCHANGE_BUCKETS][2]; /* a byte for each slot */
	struct exchange_detail details[2][EXCHANGE_SLOTS];
};

struct {
	__uint(type, MAP_ARRAY);
	__uint(map_flags, MAP_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct exchanges);
} exchanges SEC(".maps");

INLINE int address_words(int family)
{
	return family == 4 ? 1 : 4;
}

INLINE u32 step_now(void)
{
	return now(CLOCK_TICKS) >> STEP_BITS;
}

INLINE enum stage stage_of(u64 state)
{
	return state & 15;
}

/* With no branch, since the kinds come mixed. */
INLINE enum stage kind_of(u64 state)
{
	return 0x4444444444443210 >> stage_of(state) * 4 & 15;
}

INLINE u32 idle_steps(u64 state, u32 step)
{
	u32 one_more = (((step + 1) << 4) - ((u32)state & ~15)) >> 4; /* another CPU may have read the clock later */

	return one_more - 1 - mask_if_below(one_more, 1);
}

/* One bit for each stage that can last 5 days, 2 minutes or 30 seconds. */
INLINE bool is_current(u64 state, u32 step)
{
	u64 idle = idle_steps(state, step), stages = (7 << TCP_OPEN) * one_if_below(idle, STEPS(5 * 86400));

	stages |= (1 << UDP_FLOW | 1 << TCP_OPENING) * one_if_below(idle, STEPS(120));
	stages |= ~(1 << UNUSED) * one_if_below(idle, STEPS(30));
	return stages >> stage_of(state) & 1;
}

INLINE u64 *slot_at(struct exchanges *table, int family, u64 number)
{
	if (unlikely(!table) || !is_below(number, EXCHANGE_SLOTS))
		return NULL;
	return family == 4 ? table->ipv4[number] : table->ipv6[number];
}

/* Where a key may be. */
struct buckets {
	u64 numbers[2];
	u8 tag;
};

INLINE struct buckets buckets_of(const struct exchanges *table, const struct exchange *key, int family)
{
	u64 hash = table->seed + ((u64)key->kind << 32 | key->ports);

	hash *= 0xd6e8feb86659fd93;
	unrolled for (int word = 0; word < address_words(family); word++)
		hash = hash_step(hash, key->addresses[word]);
	hash = hash_finish(hash);
	return (struct buckets){ { (hash >> 32) * EXCHANGE_BUCKETS >> 32, (u64)(u32)(hash >> 12) * EXCHANGE_BUCKETS >> 32 },
			       (u8)(hash >> 4) ?: 1 }; /* an unused slot has zero */
}

/* The slots whose tag is the key's, and a few others. Each byte has a bit for each half of each bucket. */
INLINE u64 candidates_at(const struct exchanges *table, struct buckets place, int family)
{
	u64 found = 0;

	unrolled for (int choice = 0; choice < 2; choice++) {
		u64 bucket = place.numbers[choice];

		if (!is_below(bucket, EXCHANGE_BUCKETS))
			return 0;
		unrolled for (int half = 0; half < 2; half++) {
			u64 unlike = table->tags[family == 6][bucket][half] ^ place.tag * EACH_BYTE;

			found |= ((unlike - EACH_BYTE) & ~unlike & EACH_BYTE << 7) >> (7 - 2 * choice - half);
		}
	}
	return found;
}

/* Tries the lowest. */
INLINE u64 try_candidate(struct exchanges *table, const struct exchange *key, struct buckets place, u64 candidates, int family)
{
	u64 lowest = candidates & -candidates, bit = lowest * EACH_BYTE >> 56, half = (bit >> 1) - (bit >> 3);
	u64 number = place.numbers[0] + ((place.numbers[1] - place.numbers[0]) & -(half >> 1)), state, difference = 0, *slot;

	number = number * EXCHANGE_WAYS + (half & 1) * 8 + ((lowest >> half) * 0x0001020304050607 >> 56);
	if (!(slot = slot_at(table, family, number)))
		return NOT_FOUND;
	unrolled for (int word = 0; word < address_words(family); word++)
		difference |= READ_ONCE(slot[1 + word]) ^ key->addresses[word];
	state = READ_ONCE(slot[0]); /* after the key, which is only rewritten while the slot is CLAIMED */
	difference |= (state >> 32 ^ key->ports) | (kind_of(state) ^ key->kind);
	return likely(!difference && is_current(state, step_now())) ? number << 32 | (u32)state : NOT_FOUND;
}

struct exchange_search {
	const struct exchange *key;
	struct buckets place;
	u64 candidates, found;
};

INLINE long try_next_slot(struct exchange_search *search, int family)
{
	search->found = try_candidate(only_entry(&exchanges), search->key, search->place, search->candidates, family);
	search->candidates &= search->candidates - 1;
	return search->found || !search->candidates ? LOOP_STOP : LOOP_AGAIN;
}

static __attribute__((unused)) long try_next_slot_ipv4(u64 tried, struct exchange_search *search)
{
	return try_next_slot(search, 4);
}

static __attribute__((unused)) long try_next_slot_ipv6(u64 tried, struct exchange_search *search)
{
	return try_next_slot(search, 6);
}

INLINE u64 search_table(const struct exchange *key, int family)
{
	struct exchanges *table = only_entry(&exchanges);
	struct exchange_search search = { key };

	if (!table || !key)
		return NOT_FOUND;
	search.place = buckets_of(table, key, family);
	if ((search.candidates = candidates_at(table, search.place, family)))
		bpf_loop(2 * EXCHANGE_WAYS, family == 4 ? try_next_slot_ipv4 : try_next_slot_ipv6, &search, 0);
	return search.found;
}

VERIFIED_ONCE u64 find_exchange_ipv4(const struct exchange *key)
{
	return search_table(key, 4);
}

VERIFIED_ONCE u64 find_exchange_ipv6(const struct exchange *key)
{
	return search_table(key, 6);
}

/* The number of the key's live slot << 32 | its last use and stage; or NOT_FOUND. */
INLINE u64 find_exchange(const struct exchange *key, int family)
{
	return family == 4 ? find_exchange_ipv4(key) : find_exchange_ipv6(key);
}

/* The same, with no call where the first candidate settles it, as it nearly always does. */
INLINE u64 find_exchange_quickly(const struct exchange *key, int family)
{
	struct exchanges *table = only_entry(&exchanges);
	u64 candidates, found;
	struct exchange copy;
	struct buckets place;

	if (unlikely(!table))
		return NOT_FOUND;
	place = buckets_of(table, key, family);
	if (!(candidates = candidates_at(table, place, family)))
		return NOT_FOUND;
	found = try_candidate(table, key, place, candidates, family);
	if (likely(found || !(candidates & (candidates - 1))))
		return found;
	copy = *key; /* so that the key itself can stay in registers */
	return find_exchange(&copy, family);
}
