/* Rate and scan meters. Needs METER_WORDS, and MOST_PORTS: the highest scan threshold.
 *
 * Every meter lives in one array of words that all CPUs share. A keyed meter is a table of slots,
 * each a state word and then the whole key. A key may sit in any of the four slots of its two
 * buckets. Races and evictions only ever lose a charge. */
#pragma once

#include "counters.h"
#include "packet.h"

#define WAYS 4
#define CHANGING_HANDS 1 /* while a key is rewritten: long past, and unlike any other state */
#define PORT_COUNT 511ULL /* a scan state is the window's end, with a count in these bits */

struct meters {
	u64 words[METER_WORDS];
};

struct {
	__uint(type, MAP_ARRAY);
	__uint(map_flags, MAP_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct meters);
} meters SEC(".maps");

/* A table in one word, since a function has only five arguments. */
#define TABLE(rule, first_word, bucket_bits) \
	((u64)(rule) << 40 | (u64)(bucket_bits) << 32 | (first_word))
#define TABLE_RULE(table) ((table) >> 40)
#define TABLE_BUCKET_BITS(table) ((table) >> 32 & 31)
#define TABLE_FIRST_WORD(table) ((u32)(table))

INLINE u64 *meter_words(struct meters *all, u64 first, u64 count)
{
	if (unlikely(!all) || !is_below(first, METER_WORDS - count + 1))
		return NULL;
	return all->words + first;
}

INLINE bool holds_key(const u64 *slot, const u64 *key, int key_words)
{
	u64 difference = 0;

	unrolled for (int word = 0; word < key_words; word++)
		difference |= READ_ONCE(slot[1 + word]) ^ key[word];
	return difference == 0;
}

/* One key's place in one table. */
struct search {
	struct meters *all;
	u64 table;
	const u64 *key;
	int key_words;
	u64 *buckets[2];
};

/* The key's slot, or NULL. Then both buckets are known, unless the table is out of bounds. */
INLINE u64 *find_slot(struct search *search)
{
	u64 hash = config.seed, slot_words = 1 + search->key_words;

	unrolled for (int word = 0; word < search->key_words; word++)
		hash = hash_step(hash, search->key[word]);
	hash = hash_finish(hash);
	unrolled for (int choice = 0; choice < 2; choice++) {
		u64 number = hash << choice * 24 >> (64 - TABLE_BUCKET_BITS(search->table));
		u64 first = TABLE_FIRST_WORD(search->table) + number * WAYS * slot_words;
		u64 *bucket = meter_words(search->all, first, WAYS * slot_words);

		if (!bucket)
			return NULL;
		search->buckets[choice] = bucket;
		unrolled for (int way = 0; way < WAYS; way++)
			if (holds_key(bucket + way * slot_words, search->key, search->key_words))
				return bucket + way * slot_words;
	}
	return NULL;
}

/* Less for a quieter key, with the low three bits to spare. */
INLINE u64 loudness(u64 state, u64 now, bool is_scan)
{
	return is_scan ? mask_if_below(now, state & ~PORT_COUNT) & (state & PORT_COUNT) << 3 : state & ~7ULL;
}

/* Gives the quietest slot of the two buckets to a new key. No atomic instruction is needed: of two
 * CPUs that take one slot, one loses a charge; and a CPU that is charging the old key sees the
 * state change. */
INLINE u64 *take_slot(const struct search *search, u64 state, u64 now, bool is_scan)
{
	u64 slot_words = 1 + search->key_words, least = 0, offset, *slot;

	if (!search->buckets[1])
		return NULL;
	/* Among equals, taking the buckets in turn fills them evenly. */
	unrolled for (int each = 0; each < 2 * WAYS; each++) {
		u64 rank = loudness(search->buckets[each % 2][each / 2 * slot_words], now, is_scan) | each;

		least = each ? least + ((rank - least) & mask_if_below(rank, least)) : rank;
	}
	offset = ((void *)search->buckets[1] - (void *)search->buckets[0]) & -(least & 1);
	offset += (void *)search->buckets[0] - (void *)search->all;
	slot = meter_words(search->all, offset / sizeof(u64) + (least >> 1 & 3) * slot_words, slot_words);
	if (!slot)
		return NULL;
	WRITE_ONCE(slot[0], CHANGING_HANDS);
	unrolled for (int word = 0; word < search->key_words; word++)
		WRITE_ONCE(slot[1 + word], search->key[word]);
	WRITE_ONCE(slot[0], state);

	struct counter *counter = counter_of(TABLE_RULE(search->table));

	if (counter)
		counter->evictions -= mask_if_below(is_scan ? 7 : now | 7, least);
	return slot;
}

/* A token bucket is one word: the time when it will be full again. A packet moves that on by its
 * price, unless it would then lie more than `depth` ahead. So a packet that is over writes
 * nothing, and a flood does not bounce the word between CPUs. */
INLINE bool bucket_is_over(u64 *slot, const u64 *key, int key_words, u64 price, u64 depth, u64 now)
{
	u64 due = READ_ONCE(slot[0]);
	u64 moved = (due > now ? due : now) + price;

	if (unlikely(!holds_key(slot, key, key_words)))
		return false;
	if (moved - now > depth)
		return true;
	if (!__sync_bool_compare_and_swap(slot, due, moved) && holds_key(slot, key, key_words))
		__sync_fetch_and_add(slot, price);
	return false;
}

/* A rate's times are in steps of 2^coarseness sixteenths of a nanosecond. */
INLINE u64 in_steps(u64 time, int coarseness)
{
	return time << 4 >> coarseness;
}

/* The last three arguments of bucket_is_over, for a packet that needs this many tokens. The price
 * is of one token, times 2^fraction_bits. */
#define CHARGE(tokens, price, depth, fraction_bits, coarseness, clock) \
	(u64)(tokens) * (price) >> (fraction_bits),                    \
	(depth) + in_steps(clock_lag(clock), coarseness), in_steps(now(clock), coarseness)

INLINE bool total_is_over(u64 word, u64 price, u64 depth, u64 now)
{
	u64 *slot = meter_words(only_entry(&meters), word, 1);

	return slot && bucket_is_over(slot, NULL, 0, price, depth, now);
}

INLINE bool rate_is_over(const u64 *key, int key_words, u64 table, u64 price, u64 depth, u64 now)
{
	struct search search = { only_entry(&meters), table, key, key_words };
	u64 *slot = find_slot(&search);

	if (slot)
		return bucket_is_over(slot, key, key_words, price, depth, now);
	if (price > depth)
		return true;
	take_slot(&search, now + price, now, false);
	return false;
}

/* Whether the port is among the first `count` of the list. If not, it is written after them. */
VERIFIED_ONCE int has_seen_port(u64 first_word, u32 count, u32 port, u32 threshold)
{
	u32 *seen = (u32 *)meter_words(only_entry(&meters), first_word, MOST_PORTS / 2 + 1);
	u64 next = count;

	if (!seen)
		return true;
	unrolled for (u32 each = 0; each < MOST_PORTS; each++) {
		opaque(count);
		if (each == count)
			break;
		if (seen[each] == port)
			return true;
	}
	if (count < threshold && is_below(next, MOST_PORTS))
		seen[next] = port;
	return false;
}

/* The last three arguments of scan_is_over. The threshold and the packet's port share one. */
#define PROBE(p, threshold, window, clock) \
	(u32)(threshold) << 24 | (p)->proto << 16 | (p)->dport, (window) - clock_lag(clock), now(clock)

/* The slots are followed by a list of ports for each. */
INLINE bool scan_is_over(const u64 *key, int key_words, u64 table, u32 probe, u64 window, u64 now)
{
	struct search search = { only_entry(&meters), table, key, key_words };
	u64 *slot = find_slot(&search) ?: take_slot(&search, 0, now, true);
	u64 first = TABLE_FIRST_WORD(table), threshold = probe >> 24, number, ports, seen, state;

	if (!slot)
		return false;
	number = ((u64)((void *)slot - (void *)search.all) / sizeof(u64) - first) / (1 + key_words);
	ports = first + ((u64)WAYS << TABLE_BUCKET_BITS(table)) * (1 + key_words) + number * ((threshold + 1) / 2);
	seen = state = READ_ONCE(slot[0]);
	if (!holds_key(slot, key, key_words))
		return false;
	if ((state & ~PORT_COUNT) <= now)
		state = (now + window) & ~PORT_COUNT;
	if ((state & PORT_COUNT) > threshold)
		return true;
	if (has_seen_port(ports, state & PORT_COUNT, probe, threshold))
		return false;
	return __sync_bool_compare_and_swap(slot, seen, state + 1) && (state & PORT_COUNT) == threshold;
}
