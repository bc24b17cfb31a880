/* Changes to the packet path's entries in a dynamic set, and to the heap that orders them. */
#pragma once

#include "dynamic.h"

#define LOCK_TRIES (1 << 16)
#define EVICTION_STEPS 256
#define RENEWAL_BITS 29 /* the heap hears of a renewal about twice a second, so few take the lock */

HELPER(8, u32, bpf_get_smp_processor_id, void);

enum eviction { EVICT_NONE, EVICT_IF_SOONEST, EVICT_ANYWAY };

/* A set's own copies of `review` and `set_add`. */
typedef int review_function(u64 place, enum eviction eviction);
typedef int add_function(int family, u64 high, u64 low, int length, u64 duration);

/* Word by word: clang would copy a struct a byte at a time, through the stack. */
INLINE void copy_item(struct queued *to, const struct queued *from)
{
	barrier();
	unrolled for (int word = 0; word < sizeof(*to) / sizeof(u64); word++)
		((u64 *)to)[word] = READ_ONCE(((const u64 *)from)[word]);
	barrier();
}

/* The item that is being sifted waits past the heap's end. */
INLINE struct queued *moving(struct set set)
{
	return &set.heap[set.size];
}

INLINE void put_in_heap(struct set set, u64 at, const struct queued *item)
{
	u64 ticket = item->ticket;

	copy_item(&set.heap[at], item);
	if (is_below(ticket, set.size))
		set.places[ticket] = at;
}

INLINE void sift_down(struct set set, u64 at)
{
	u64 count = set.header->queued;

	/* No level past the last: Linux 6.1 would follow that impossible path, and refuse it. */
	unrolled for (int level = 1; level < set.heap_depth; level++) {
		u64 child = 2 * at + 1;

		if (child >= count || !is_below(child, set.size))
			break;
		child += mask_if_below(child + 1, count) &
			 mask_if_below(set.heap[child + 1].expiry, set.heap[child].expiry) & 1;
		if (moving(set)->expiry <= set.heap[child].expiry)
			break;
		put_in_heap(set, at, &set.heap[child]);
		at = child;
	}
	put_in_heap(set, at, moving(set));
}

INLINE void sift_up(struct set set, u64 at)
{
	unrolled for (int level = 0; level < set.heap_depth; level++) {
		u64 parent = (at - 1) / 2; /* the root's is out of bounds */

		if (!is_below(parent, set.size) || set.heap[parent].expiry <= moving(set)->expiry)
			break;
		put_in_heap(set, at, &set.heap[parent]);
		at = parent;
	}
	put_in_heap(set, at, moving(set));
}

/* Moves an item down to where its entry's expiry belongs, or evicts the heap's first. Says whether
 * that made room. */
INLINE bool review(struct set set, u64 at, enum eviction eviction)
{
	u64 last = set.header->queued - 1ULL, time = now(CLOCK_COARSE), expiry;
	const struct set_entry *entry;
	struct set_key key;
	bool is_evicted;

	if (!is_below(last, set.size) || !is_below(at, set.size))
		return true;
	key = (struct set_key){ set.heap[at].address, set.heap[at].family, set.heap[at].length, BY_PACKET };
	entry = bpf_map_lookup_elem(set.entries, &key);
	expiry = entry ? entry->expiry : 0;
	is_evicted = eviction == EVICT_ANYWAY || (eviction && (expiry <= set.heap[at].expiry || expiry <= time));
	if (is_evicted) {
		struct queued_hint *hint = &set.queued_hints[hint_for(set, key.address) / 8];

		bpf_map_delete_elem(set.entries, &key);
		if (--hint->keys == 0)
			hint->bits = 0;
		set.header->evictions += expiry > time;
		set.header->queued = last;
		copy_item(moving(set), &set.heap[last]);
		set.heap[last].ticket = set.heap[at].ticket;
	} else {
		copy_item(moving(set), &set.heap[at]);
		moving(set)->expiry = expiry;
	}
	sift_down(set, at);
	return is_evicted;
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
	u64 count = 0;

	unrolled for (int step = set.heap_depth - 1; step >= 0; step--) {
		u64 passed = mask_if_below(time, set.listed_expiries[count + (1 << step) - 1]) & 1 << step;

		opaque(passed); /* clang would use an OR, through which Linux 6.1 loses the bounds */
		count += passed;
	}
	return (set.size - count) & mask_if_below(count, set.size);
}

/* Where an entry's item is in the heap; out of bounds if there is none. Hold the lock. */
INLINE u64 place_of(struct set set, const struct set_key *key)
{
	const struct set_entry *entry = bpf_map_lookup_elem(set.entries, key);
	u64 ticket = entry ? entry->ticket : set.size;

	return is_below(ticket, set.size) ? set.places[ticket] : set.size;
}

/* Hold the lock. */
INLINE bool enqueue(struct set set, const struct set_key *key, u64 expiry)
{
	u64 count = READ_ONCE(set.header->queued), hint;
	struct set_entry entry = { expiry, count };

	if (!is_below(count, set.size))
		return false;
	if (count < set.header->tickets)
		entry.ticket = set.heap[count].ticket;
	if (bpf_map_update_elem(set.entries, key, &entry, UPDATE_IF_NEW))
		return false;
	hint = hint_for(set, key->address);
	set.queued_hints[hint / 8].bits |= 1 << hint % 8;
	set.queued_hints[hint / 8].keys++;
	set.header->tickets += count == set.header->tickets;
	set.header->queued = count + 1;
	if (!set.header->has_queued)
		set.header->has_queued = true;
	*moving(set) = (struct queued){ expiry, key->address, key->family, key->length, entry.ticket };
	sift_up(set, count);
	return true;
}

/* Returns whether the key was not live before, and is now. */
INLINE bool set_add(struct set set, review_function *review_at, void *evict, struct set_key key, u64 duration)
{
	u64 time = now(CLOCK_COARSE), expiry = time + duration, room;
	struct set_entry *known = bpf_map_lookup_elem(set.entries, &key);
	bool is_added = false, is_refused = true;

	if (known) {
		u64 before = known->expiry;

		if (before >= expiry)
			return false;
		known->expiry = expiry;
		if ((before ^ expiry) >> RENEWAL_BITS && try_lock(&set.header->lock)) {
			review_at(place_of(set, &key), EVICT_NONE);
			unlock_set(set);
		}
		return before <= time;
	}
	room = room_in(set, time);
	if (room && lock_set(set)) {
		is_refused = false;
		if (!bpf_map_lookup_elem(set.entries, &key)) { /* or another CPU has just added it */
			if (READ_ONCE(set.header->queued) >= room)
				bpf_loop(EVICTION_STEPS, evict, NULL, 0);
			is_added = enqueue(set, &key, expiry);
			is_refused = !is_added;
		}
		unlock_set(set);
	}
	if (is_refused)
		__sync_fetch_and_add(&set.header->refusals, 1);
	return is_added;
}

/* Makes an entry expire, and brings it to the top of the heap. Hold the lock. */
INLINE bool raise_for_removal(struct set set, const struct set_key *key)
{
	struct set_entry *entry = bpf_map_lookup_elem(set.entries, key);
	u64 at = place_of(set, key);

	if (!entry || !is_below(at, set.size))
		return false;
	copy_item(moving(set), &set.heap[at]);
	moving(set)->expiry = entry->expiry = 0;
	sift_up(set, at);
	return true;
}

/* Makes the next edit or, after the last, evicts what no longer fits. Says whether all is done. */
INLINE bool edit_step(struct set set, review_function *review_at, add_function *add)
{
	u64 next = set.edits->done, time = now(CLOCK_COARSE);
	const struct edit *edit;

	if (next >= set.edits->count || !is_below(next, MOST_EDITS)) {
		if (READ_ONCE(set.header->queued) <= room_in(set, time))
			return true;
		if (lock_set(set)) {
			review_at(0, EVICT_IF_SOONEST);
			unlock_set(set);
		}
		return false;
	}
	edit = &set.edits->items[next];
	if (edit->expiry > time) {
		add(edit->key.family, edit->key.address.high, edit->key.address.low, edit->key.length,
		    edit->expiry - time);
	} else if (!edit->expiry) {
		if (!lock_set(set))
			return false;
		if (raise_for_removal(set, &edit->key))
			review_at(0, EVICT_ANYWAY);
		unlock_set(set);
	}
	set.edits->done++;
	return false;
}
