/* Rate and scan meters. Needs METER_WORDS.
 *
 * Every meter lives in one array of words that all CPUs share. A keyed meter is a table of slots,
 * each a state word and then the whole key. A key may sit in any of the four slots of its two
 * buckets. Races and evictions only ever lose a charge. */
#pragma once

#include "counters.h"
#include "packet.h"

#define WAYS 4
#define NO_SLOT (~0ULL)
#define CHANGING_HANDS 1 /* while a key is rewritten: long past, and unlike any other state */
#define PORT_COUNT 511ULL /* a scan state is the window's end, with a count in these bits */
#define MAX_PORTS 255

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

INLINE u64 *slots_at(struct meters *all, u64 table, int key_words, u64 slot, u64 count)
{
	return meter_words(all, TABLE_FIRST_WORD(table) + slot * (1 + key_words), count * (1 + key_words));
}

INLINE bool holds_key(const u64 *slot, const u64 *key, int key_words)
{
	u64 difference = 0;

	for (int word = 0; word < key_words; word++)
		difference |= READ_ONCE(slot[1 + word]) ^ key[word];
	return difference == 0;
}

/* The quietest slot has the least weight, and a free one has none. */
INLINE u64 weight(u64 state, u64 now, bool is_scan)
{
	u64 is_live = mask_if_below(now, is_scan ? state & ~PORT_COUNT : state);

	return is_live & (is_scan ? state & PORT_COUNT : state);
}

/* The number of the key's slot. A new key takes the quietest slot, with a state of zero. */
INLINE u64 slot_for(struct meters *all, u64 table, const u64 *key, int key_words, u64 now, bool is_scan)
{
	u64 hash = config.seed, first[2], least = ~0ULL >> 1, victim = 0, state, *buckets[2], *slot;
	u32 bits = TABLE_BUCKET_BITS(table);

	for (int word = 0; word < key_words; word++)
		hash = hash_step(hash, key[word]);
	hash = hash_finish(hash);
#pragma unroll
	for (int choice = 0; choice < 2; choice++) {
		first[choice] = (hash << choice * 24 >> (64 - bits)) * WAYS;
		buckets[choice] = slots_at(all, table, key_words, first[choice], WAYS);
		if (!buckets[choice])
			return NO_SLOT;
#pragma unroll
		for (int way = 0; way < WAYS; way++)
			if (holds_key(buckets[choice] + way * (1 + key_words), key, key_words))
				return first[choice] + way;
	}

	/* Taking the buckets in turn fills them evenly. */
#pragma unroll
	for (int each = 0; each < 2 * WAYS; each++) {
		u64 its = weight(buckets[each % 2][each / 2 * (1 + key_words)], now, is_scan);
		u64 is_less = mask_if_below(its, least);

		least ^= (least ^ its) & is_less;
		victim ^= (victim ^ (first[each % 2] + each / 2)) & is_less;
	}
	slot = slots_at(all, table, key_words, victim, 1);
	if (!slot)
		return NO_SLOT;
	state = READ_ONCE(slot[0]);
	if (!__sync_bool_compare_and_swap(slot, state, CHANGING_HANDS))
		return NO_SLOT;
	for (int word = 0; word < key_words; word++)
		WRITE_ONCE(slot[1 + word], key[word]);
	WRITE_ONCE(slot[0], 0);
	if (least) {
		struct counter *counter = counter_of(TABLE_RULE(table));

		if (counter)
			counter->evictions++;
	}
	return victim;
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

/* A rate in steps of 2^coarseness sixteenths of a nanosecond. */
struct rate {
	u64 price; /* of a packet or a byte, times 2^fraction_bits */
	u64 depth;
	int fraction_bits, coarseness;
	enum clock clock;
};

INLINE u64 in_steps(struct rate rate, u64 time)
{
	return time << 4 >> rate.coarseness;
}

/* The last three arguments of bucket_is_over, for a packet that needs this many tokens. */
#define CHARGE(rate, tokens)                                      \
	(u64)(tokens) * (rate).price >> (rate).fraction_bits,     \
	(rate).depth + in_steps(rate, clock_lag((rate).clock)), in_steps(rate, now((rate).clock))

INLINE bool total_is_over(u64 word, u64 price, u64 depth, u64 now)
{
	u64 *slot = meter_words(only_entry(&meters), word, 1);

	return slot && bucket_is_over(slot, NULL, 0, price, depth, now);
}

INLINE bool rate_is_over(const u64 *key, int key_words, u64 table, u64 price, u64 depth, u64 now)
{
	struct meters *all = only_entry(&meters);
	u64 number = slot_for(all, table, key, key_words, now, false);
	u64 *slot = number == NO_SLOT ? NULL : slots_at(all, table, key_words, number, 1);

	return slot && bucket_is_over(slot, key, key_words, price, depth, now);
}

/* Whether the port is among the first `count` of the list. If not, it is written after them. */
VERIFIED_ONCE int has_seen_port(u64 first_word, u32 count, u32 port, u32 threshold)
{
	u32 *seen = (u32 *)meter_words(only_entry(&meters), first_word, MAX_PORTS / 2 + 1);

	if (!seen)
		return true;
	for (u32 each = 0; each < MAX_PORTS; each++) {
		if (each == count) {
			if (count < threshold)
				seen[each] = port;
			break;
		}
		if (seen[each] == port)
			return true;
	}
	return false;
}

/* A scan meter's threshold and the packet's port, in one argument. */
#define PROBE(threshold, p) ((threshold) << 24 | (p)->proto << 16 | (p)->dport)

/* The slots are followed by a list of ports for each. */
INLINE bool scan_is_over(const u64 *key, int key_words, u64 table, u32 probe, u64 window, u64 now)
{
	struct meters *all = only_entry(&meters);
	u64 number = slot_for(all, table, key, key_words, now, true);
	u64 *slot = number == NO_SLOT ? NULL : slots_at(all, table, key_words, number, 1);
	u64 slot_count = (u64)WAYS << TABLE_BUCKET_BITS(table), threshold = probe >> 24;
	u64 ports = TABLE_FIRST_WORD(table) + slot_count * (1 + key_words) + number * ((threshold + 1) / 2);
	u64 seen, state;

	if (!slot)
		return false;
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
