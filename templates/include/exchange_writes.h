/* Opens and renews exchanges. Any CPU may, and none waits for another. */
#pragma once

#include "exchanges.h"

#define WITHIN_STEP ((1 << STEP_BITS) - 1)
#define MOST_CLAIMS 4
#define DEAD_RANK (1ULL << 62)

INLINE struct exchange_detail *detail_at(struct exchanges *table, int family, u64 number)
{
	return table && is_below(number, EXCHANGE_SLOTS) ? &table->details[family == 6][number] : NULL;
}

/* Of one bucket: its idlest slot's rank, with the way in the low four bits; and how many are live. */
struct bucket_review {
	u64 idlest;
	u32 family, first, step, live;
};

static __attribute__((unused)) long review_way(u64 way, struct bucket_review *review)
{
	struct exchanges *table = only_entry(&exchanges);
	struct exchange_detail *detail = detail_at(table, review->family, review->first + way);
	u64 *slot = slot_at(table, review->family, review->first + way), state, rank = DEAD_RANK;

	if (!slot || !detail)
		return LOOP_STOP;
	state = READ_ONCE(slot[0]);
	if (is_current(state, review->step)) {
		review->live++;
		rank = ((u64)idle_steps(state, review->step) << STEP_BITS | (~detail->within_step & WITHIN_STEP)) << 4;
		rank = stage_of(state) == CLAIMED ? 0 : rank;
	}
	if ((rank | way) > review->idlest)
		review->idlest = rank | way;
	return LOOP_AGAIN;
}

VERIFIED_ONCE int review_bucket(struct bucket_review *review)
{
	struct bucket_review copy;

	if (!review)
		return 0;
	copy = *review;
	bpf_loop(EXCHANGE_WAYS, review_way, &copy, 0);
	*review = copy;
	return 0;
}

/* Takes a dead slot of the emptier bucket, or else the idlest of both. False if another CPU was first. */
INLINE bool try_to_open(const struct exchange *key, int family, enum stage stage, u64 time, u32 expected)
{
	struct exchanges *table = only_entry(&exchanges);
	struct bucket_review reviews[2], *chosen;
	struct exchange_detail *detail;
	u32 step = step_now();
	struct buckets place;
	u64 number, old, *slot;

	if (!table || !key)
		return true;
	place = buckets_of(table, key, family);
	unrolled for (int choice = 0; choice < 2; choice++) {
		reviews[choice] = (struct bucket_review){ 0, family, place.numbers[choice] * EXCHANGE_WAYS, step };
		review_bucket(&reviews[choice]);
	}
	chosen = &reviews[0];
	if (reviews[1].live == chosen->live ? reviews[1].idlest >> 4 > chosen->idlest >> 4 : reviews[1].live < chosen->live)
		*chosen = reviews[1];
	number = chosen->first + chosen->idlest % EXCHANGE_WAYS;
	if (!(slot = slot_at(table, family, number)) || !(detail = detail_at(table, family, number)))
		return true;
	old = READ_ONCE(slot[0]);
	if (is_current(old, step) && (chosen->idlest >= DEAD_RANK || stage_of(old) == CLAIMED))
		return false;
	if (!__sync_bool_compare_and_swap(slot, old, step << 4 | CLAIMED))
		return false;
	if (is_current(old, step))
		__sync_fetch_and_add(&table->evictions, 1);
	unrolled for (int word = 0; word < address_words(family); word++)
		WRITE_ONCE(slot[1 + word], key->addresses[word]);
	*detail = (struct exchange_detail){ expected, time & WITHIN_STEP };
	if (is_below(number, EXCHANGE_SLOTS))
		WRITE_ONCE(((u8 *)table->tags[family == 6])[number], place.tag);
	__sync_lock_test_and_set(slot, (u64)key->ports << 32 | (u32)(time >> STEP_BITS << 4) | stage);
	return true;
}

VERIFIED_ONCE int try_to_open_ipv4(const struct exchange *key, u32 stage, u64 time, u32 expected)
{
	return try_to_open(key, 4, stage, time, expected);
}

VERIFIED_ONCE int try_to_open_ipv6(const struct exchange *key, u32 stage, u64 time, u32 expected)
{
	return try_to_open(key, 6, stage, time, expected);
}

INLINE void open_exchange(const struct exchange *key, int family, enum stage stage, u64 time, u32 expected)
{
	unrolled for (int claim = 0; claim < MOST_CLAIMS; claim++)
		if (family == 4 ? try_to_open_ipv4(key, stage, time, expected) : try_to_open_ipv6(key, stage, time, expected))
			return;
}

/* Gives a slot that `find_exchange` found a stage, and marks it as used now. It writes only what
 * changes, so that a busy flow does not bounce the slot between CPUs. */
INLINE void renew_exchange(const struct exchange *key, int family, u32 number, u32 state, enum stage stage)
{
	struct exchanges *table = only_entry(&exchanges);
	struct exchange_detail *detail = detail_at(table, family, number);
	u64 *slot = slot_at(table, family, number), time = now(CLOCK_TICKS), ports = (u64)key->ports << 32;
	u32 renewed = time >> STEP_BITS << 4 | stage;

	if (!slot || !detail)
		return;
	if (renewed != state)
		__sync_bool_compare_and_swap(slot, ports | state, ports | renewed);
	if (detail->within_step != (time & WITHIN_STEP))
		detail->within_step = time & WITHIN_STEP;
}
