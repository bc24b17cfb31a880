/* Changes the entries that the packet path added to a dynamic set.
 *
 * A tournament tree says which expires soonest. Under a flood the nodes are reused in turn, so that
 * an addition misses the cache only at its tags. */
#pragma once

#include "added.h"

#define LOCK_TRIES (1 << 16)
#define EVICTION_STEPS 256
#define RENEWAL_BITS 29 /* the tree hears of a renewal about twice a second, so few take the lock */
#define LATEST_RANKED ((1ULL << 62) - (1ULL << 32))
#define NO_SLOT ~0ULL

HELPER(8, u32, bpf_get_smp_processor_id, void);

enum eviction { EVICT_NONE, EVICT_IF_SOONEST, EVICT_ANYWAY };

typedef int review_function(u64 set, u64 node, enum eviction eviction);
typedef int add_function(u64 set, u64 high, u64 low, u64 kind, u64 duration);

/* The functions that sets of one size share. */
struct set_code {
	set_function *find;
	review_function *review;
	void *evict; /* for bpf_loop, with the set's number */
	add_function *add;
};

/* Higher for a sooner expiry, whose lowest bits give way to the node's number. A free node has zero. */
INLINE u64 rank_of(struct set set, u64 number, u64 expiry)
{
	return ((1ULL << 62) - at_most(expiry, LATEST_RANKED)) >> set.bits << set.bits | number;
}

INLINE void put_rank(struct set set, u64 number, u64 rank)
{
	u64 at = sizeof(u64) * (1 << set.bits | (number & ((1 << set.bits) - 1)));
	void *tree = ARRAY(u64, set, soonest);

	unrolled for (int level = 0; level < set.bits; level++) {
		u64 lead;

		opaque(at); /* or clang works out every address first, and spills them */
		opaque(tree);
		*(u64 *)(tree + at) = rank;
		lead = rank - *(u64 *)(tree + (at ^ sizeof(u64)));
		rank -= lead & mask_if_below(lead, 0);
		at = at / 2 & -sizeof(u64);
	}
	ARRAY(u64, set, soonest)[1] = rank;
}

INLINE u64 first_to_expire(struct set set)
{
	return ARRAY(u64, set, soonest)[1] & ((1 << set.bits) - 1);
}

/* The tree's time for a node may be too early, since most renewals leave the tree alone. */
INLINE bool is_truly_first(struct set set, u64 number, u64 time)
{
	u64 expiry = READ_ONCE(node_at(set, number)->expiry);

	return expiry <= time || rank_of(set, number, expiry) == ARRAY(u64, set, soonest)[1];
}

INLINE u8 *tag_at(struct set set, u64 slot)
{
	opaque(slot);
	return ARRAY(u8, set, tags) + (slot & ((2 << set.bits) - 1));
}

/* It is the next to be taken. Its rank is left to the caller. */
INLINE void free_node(struct set set, u64 number)
{
	struct node *node = node_at(set, number);

	WRITE_ONCE(node->expiry, 0);
	WRITE_ONCE(*tag_at(set, node->slot), 0);
	node->slot = set.header->next_free;
	set.header->next_free = number + 1;
	set.header->held--;
}

INLINE void evict_node(struct set set, u64 number, u64 time)
{
	set.header->evictions -= mask_if_below(time, node_at(set, number)->expiry);
	free_node(set, number);
}

/* Brings a node's rank up to date, or evicts it. Says whether that made room. NO_NODE stands for
 * the first to expire. Hold the lock. */
INLINE bool review(struct set set, u64 number, enum eviction eviction)
{
	u64 time = now(CLOCK_COARSE), expiry;

	if (number == NO_NODE)
		number = first_to_expire(set);
	if (!set.header->held || !node_at(set, number)->expiry)
		return true;
	if (eviction == EVICT_ANYWAY || (eviction && is_truly_first(set, number, time)))
		evict_node(set, number, time);
	expiry = READ_ONCE(node_at(set, number)->expiry);
	put_rank(set, number, expiry ? rank_of(set, number, expiry) : 0);
	return !expiry;
}

/* Where many were renewed just now, the first will do: it is within a second of the soonest. */
INLINE enum eviction eviction_at(u32 step)
{
	return step + 1 < EVICTION_STEPS ? EVICT_IF_SOONEST : EVICT_ANYWAY;
}

INLINE bool try_lock(u32 *lock)
{
	return !READ_ONCE(*lock) && __sync_bool_compare_and_swap(lock, 0, bpf_get_smp_processor_id() + 1);
}

static long __attribute__((unused)) retry_lock(u32 tries, u32 **lock)
{
	/* The last turn never tries, so that a full count of turns means failure. */
	return tries + 1 < LOCK_TRIES && try_lock(*lock) ? LOOP_STOP : LOOP_AGAIN;
}

INLINE bool lock_set(struct set set)
{
	u32 *wanted = &set.header->lock;

	if (try_lock(wanted))
		return true;
	/* On Linux 6.1 a packet can interrupt the editor, which then cannot let go. */
	if (READ_ONCE(*wanted) == bpf_get_smp_processor_id() + 1)
		return false;
	return bpf_loop(LOCK_TRIES, retry_lock, &wanted, 0) < LOCK_TRIES;
}

INLINE void unlock_set(struct set set)
{
	__sync_lock_test_and_set(&set.header->lock, 0);
}

/* The set's size, less the operator's live entries. */
INLINE u64 room_in(struct set set, u64 time)
{
	u64 count = set.header->listed, last = count - 1, size = set.header->size;

	if (is_below(last, 1 << set.bits) && ARRAY(u64, set, listed_expiries)[last] <= time) {
		count = 0;
		unrolled for (int step = set.bits - 1; step >= 0; step--) {
			u64 passed = one_if_below(time, ARRAY(u64, set, listed_expiries)[count + (1 << step) - 1]) << step;

			opaque(passed); /* clang would use an OR, through which Linux 6.1 loses the bounds */
			count += passed;
		}
	}
	return (size - count) & mask_if_below(count, size);
}

/* In the emptier of the key's buckets. Both are full less than once in a billion times. */
INLINE u64 free_slot(struct set set, u64 hash)
{
	u64 first = bucket_of(set, hash, 0), second = bucket_of(set, hash, 1);
	u64 one = zero_bytes(ARRAY(u64, set, tags)[first]) >> 7, other = zero_bytes(ARRAY(u64, set, tags)[second]) >> 7;
	u64 is_second = mask_if_below(one * EACH_BYTE >> 56, other * EACH_BYTE >> 56);
	u64 free = one ^ ((one ^ other) & is_second), bucket = first + ((second - first) & is_second);

	return free ? bucket * SET_WAYS + (((free - 1) & ~free & EACH_BYTE) * EACH_BYTE >> 56) : NO_SLOT;
}

/* Hold the lock. A reader finds the node only once it is whole. */
INLINE void insert(struct set set, u64 slot, u64 hash, u64 high, u64 low, u32 kind, u64 expiry)
{
	u64 number = set.header->next_free;
	struct node *node;

	if (number) {
		node = node_at(set, --number);
		set.header->next_free = node->slot;
	} else {
		node = node_at(set, number = set.header->used++);
		set.header->has_added = true;
	}
	WRITE_ONCE(node->address.high, high);
	WRITE_ONCE(node->address.low, low);
	WRITE_ONCE(node->kind, kind);
	WRITE_ONCE(node->slot, slot);
	WRITE_ONCE(node->expiry, expiry);
	opaque(slot);
	WRITE_ONCE(ARRAY(u32, set, places)[slot & ((2 << set.bits) - 1)], number);
	WRITE_ONCE(*tag_at(set, slot), tag_of(hash));
	set.header->held++;
	put_rank(set, number, rank_of(set, number, expiry));
}

/* Hold the lock. */
INLINE void make_room(struct set set, struct set_code code, u64 time)
{
	u64 first = first_to_expire(set), number = set.number;

	if (is_truly_first(set, first, time))
		evict_node(set, first, time); /* the new entry takes over its place in the tree */
	else
		bpf_loop(EVICTION_STEPS, code.evict, &number, 0);
}

/* Returns whether the key was not live before, and is now. Its address is already masked. */
INLINE bool set_add(struct set set, struct set_code code, u64 high, u64 low, u32 kind, u64 duration)
{
	u64 time = now(CLOCK_COARSE), expiry = time + duration, hash = hash_in(set, high, low), room, slot = NO_SLOT;
	u32 number;

	if (tagged_slots(set, hash) && (number = code.find(set.number, high, low, kind)) != NO_NODE) {
		struct node *known = node_at(set, number);
		u64 before = expiry_in(known, high, low, kind);

		if (before >= expiry)
			return false;
		if (before && __sync_bool_compare_and_swap(&known->expiry, before, expiry)) {
			if ((before ^ expiry) >> RENEWAL_BITS && try_lock(&set.header->lock)) {
				code.review(set.number, number, EVICT_NONE);
				unlock_set(set);
			}
			return before <= time;
		}
	}
	room = room_in(set, time);
	if (room && lock_set(set)) {
		/* Another CPU may have just added it. */
		if (tagged_slots(set, hash) && code.find(set.number, high, low, kind) != NO_NODE) {
			unlock_set(set);
			return false;
		}
		if ((slot = free_slot(set, hash)) != NO_SLOT) {
			if (set.header->held >= room)
				make_room(set, code, time);
			insert(set, slot, hash, high, low, kind, expiry);
		}
		unlock_set(set);
	}
	if (slot == NO_SLOT)
		__sync_fetch_and_add(&set.header->refusals, 1);
	return slot != NO_SLOT;
}

/* Makes the next edit or, after the last, evicts what no longer fits. Says whether all is done. */
INLINE bool edit_step(struct set set, struct set_code code)
{
	struct edits *edits = ARRAY(struct edits, set, edits);
	u64 next = edits->done, time = now(CLOCK_COARSE);
	const struct node *edit;

	if (next >= edits->count || !is_below(next, MOST_EDITS)) {
		if (READ_ONCE(set.header->held) <= room_in(set, time))
			return true;
		if (lock_set(set)) {
			code.review(set.number, NO_NODE, EVICT_IF_SOONEST);
			unlock_set(set);
		}
		return false;
	}
	edit = &edits->items[next];
	if (edit->expiry > time) {
		code.add(set.number, edit->address.high, edit->address.low, edit->kind, edit->expiry - time);
	} else if (!edit->expiry) {
		u32 number;

		if (!lock_set(set))
			return false;
		if ((number = code.find(set.number, edit->address.high, edit->address.low, edit->kind)) != NO_NODE) {
			free_node(set, number);
			put_rank(set, number, 0);
		}
		unlock_set(set);
	}
	edits->done++;
	return false;
}
