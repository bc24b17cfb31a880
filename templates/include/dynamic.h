/* Dynamic sets. Each is three maps.
 *
 *   entries   A hash table from a whole key to its expiry: the packet path's prefixes, and the
 *             operator's single addresses.
 *   prefixes  A trie of the operator's prefixes. Each carries the latest expiry of all that
 *             contain it, so the longest match is the right one.
 *   index     Hints that spare most packets both lookups, and a heap of the packet path's
 *             entries by expiry, which says what to replace when the set is full. */
#pragma once

#include "host.h"
#include "match.h"

#define LOCK_TRIES 4096
#define EVICTION_STEPS 256

enum owner { BY_PACKET, BY_OPERATOR };

/* An IPv4 address fills the top of `high`. */
struct set_key {
	struct address address;
	u16 family, length;
	u32 owner;
};

struct trie_key {
	u32 bits;
	u32 family;
	u64 address[2]; /* in network order */
};

struct trie_value {
	u64 latest, own;
};

/* `expiry` may be earlier than the entry's, since renewing an entry leaves the heap alone. */
struct queued {
	u64 expiry;
	struct set_key key;
};

struct set_header {
	/* Written by the loader and `xdpp set`. */
	u64 seed;
	u32 has_hosts, has_prefixes;
	u32 inherited_lengths[2]; /* by family: up to four at which only an earlier policy added, plus one */
	/* Written by the packet path. */
	u32 has_queued;
	u32 padding[9];
	u32 lock, queued; /* on a cache line of their own */
	u32 more_padding[14];
};

/* Each key sets one bit of one hint, so a clear bit rules a key out. The packet path also counts
 * its keys, to know when it may clear the bits. */
struct queued_hint {
	u8 bits, keys;
};

/* A view of one set, with sizes that are constants. */
struct set {
	void *entries, *prefixes;
	struct set_header *header;
	struct queued_hint *queued_hints;
	u8 *host_hints;
	struct queued *heap;
	u64 *listed_expiries; /* the operator's, latest first; 2^heap_depth of them, padded with zeros */
	u64 size;
	int hint_bits, heap_depth;
};

INLINE struct address masked(struct address address, int length)
{
	return (struct address){ top_bits(address.high, length), top_bits(address.low, length - 64) };
}

/* The number of the hint, times eight, plus the number of the bit. */
INLINE u64 hint_for(struct set set, struct address address)
{
	u64 hash = hash_step(set.header->seed, address.high);

	return hash_finish(hash ^ address.low) >> (64 - 3 - set.hint_bits);
}

INLINE bool is_live(const u64 *expiry)
{
	return expiry && now(CLOCK_COARSE) < *expiry;
}

INLINE bool may_hold_added(struct set set, struct address address, int length)
{
	u64 hint;

	if (!set.header->has_queued)
		return false;
	hint = hint_for(set, masked(address, length));
	return set.queued_hints[hint / 8].bits >> hint % 8 & 1;
}

INLINE bool may_hold_host(struct set set, struct address address)
{
	u64 hint;

	if (!set.header->has_hosts)
		return false;
	hint = hint_for(set, address);
	return set.host_hints[hint / 8] >> hint % 8 & 1;
}

INLINE bool holds_added(struct set set, int family, struct address address, int length)
{
	struct set_key key = { masked(address, length), family, length, BY_PACKET };

	return may_hold_added(set, address, length) && is_live(bpf_map_lookup_elem(set.entries, &key));
}

INLINE bool holds_inherited(struct set set, int family, struct address address)
{
	u32 lengths = set.header->inherited_lengths[family == 6];

	unrolled for (int each = 0; each < 4; each++) {
		u8 length = lengths >> 8 * each;

		if (!length)
			break;
		if (holds_added(set, family, address, length - 1))
			return true;
	}
	return false;
}

INLINE bool holds_listed(struct set set, int family, struct address address)
{
	int length = family == 4 ? 32 : 128;

	if (may_hold_host(set, address)) {
		struct set_key key = { address, family, length, BY_OPERATOR };

		if (is_live(bpf_map_lookup_elem(set.entries, &key)))
			return true;
	}
	if (set.header->has_prefixes) {
		struct trie_key key = { 32 + length, family, { swap64(address.high), swap64(address.low) } };

		return is_live(bpf_map_lookup_elem(set.prefixes, &key));
	}
	return false;
}

/* Puts `item` where the heap's first was. */
INLINE void sift_down(struct set set, struct queued item)
{
	u64 count = set.header->queued, at = 0;

	/* No level past the last: Linux 6.1 would follow that impossible path, and refuse it. */
	unrolled for (int level = 1; level < set.heap_depth; level++) {
		u64 child = 2 * at + 1;

		if (child >= count || !is_below(child, set.size))
			break;
		child += mask_if_below(child + 1, count) &
			 mask_if_below(set.heap[child + 1].expiry, set.heap[child].expiry) & 1;
		if (item.expiry <= set.heap[child].expiry)
			break;
		set.heap[at] = set.heap[child];
		at = child;
	}
	set.heap[at] = item;
}

INLINE void sift_up(struct set set, u64 at, struct queued item)
{
	unrolled for (int level = 0; level < set.heap_depth; level++) {
		u64 parent = (at - 1) / 2; /* the root's is out of bounds */

		if (!is_below(parent, set.size) || set.heap[parent].expiry <= item.expiry)
			break;
		set.heap[at] = set.heap[parent];
		at = parent;
	}
	set.heap[at] = item;
}

/* Removes the entry at the top of the heap or, if it has been renewed, moves it down. Says whether
 * the packet path is now using less than its room. */
INLINE bool evict_step(struct set set, u64 room)
{
	struct queued item = set.heap[0];
	u64 *expiry = bpf_map_lookup_elem(set.entries, &item.key);
	u64 last = set.header->queued - 1ULL;

	if (!is_below(last, set.size))
		return true;
	if (expiry && *expiry > item.expiry) {
		item.expiry = *expiry;
	} else {
		struct queued_hint *hint = &set.queued_hints[hint_for(set, item.key.address) / 8];

		bpf_map_delete_elem(set.entries, &item.key);
		if (--hint->keys == 0)
			hint->bits = 0;
		item = set.heap[last];
		set.header->queued = last;
	}
	sift_down(set, item);
	return set.header->queued < room;
}

static long __attribute__((unused)) retry_lock(u32 tries, u32 **lock)
{
	/* The last turn never tries, so that a full count of turns means failure. */
	if (tries + 1 == LOCK_TRIES || READ_ONCE(**lock) || !__sync_bool_compare_and_swap(*lock, 0, 1))
		return LOOP_AGAIN;
	return LOOP_STOP;
}

/* XDP programs do not interrupt each other, so the holder is running on another CPU. */
INLINE bool lock_set(struct set set)
{
	u32 *wanted = &set.header->lock;

	if (__sync_bool_compare_and_swap(wanted, 0, 1))
		return true;
	return bpf_loop(LOCK_TRIES, retry_lock, &wanted, 0) < LOCK_TRIES;
}

INLINE void unlock_set(struct set set)
{
	__sync_lock_test_and_set(&set.header->lock, 0);
}

/* How many of the operator's entries are live. */
INLINE u64 count_listed(struct set set, u64 time)
{
	u64 count = 0;

	unrolled for (int step = set.heap_depth - 1; step >= 0; step--) {
		u64 passed = mask_if_below(time, set.listed_expiries[count + (1 << step) - 1]) & 1 << step;

		opaque(passed); /* clang would use an OR, through which Linux 6.1 loses the bounds */
		count += passed;
	}
	return count;
}

/* Returns whether the key was not live before, and is now. */
INLINE bool set_add(struct set set, void *evict, struct set_key key, u64 duration)
{
	u64 time = now(CLOCK_COARSE), expiry = time + duration, listed, room, count;
	u64 *known = bpf_map_lookup_elem(set.entries, &key);
	bool is_added = false;

	if (known) {
		is_added = *known <= time;
		if (*known < expiry)
			*known = expiry;
		return is_added;
	}
	listed = count_listed(set, time);
	if (listed >= set.size || !lock_set(set))
		return false;
	room = set.size - listed;
	if (READ_ONCE(set.header->queued) >= room)
		bpf_loop(EVICTION_STEPS, evict, &room, 0);
	count = READ_ONCE(set.header->queued);
	if (count < room && is_below(count, set.size) &&
	    !bpf_map_update_elem(set.entries, &key, &expiry, UPDATE_IF_NEW)) {
		u64 hint = hint_for(set, key.address);

		set.queued_hints[hint / 8].bits |= 1 << hint % 8;
		set.queued_hints[hint / 8].keys++;
		set.header->queued = count + 1;
		if (!set.header->has_queued)
			set.header->has_queued = true;
		sift_up(set, count, (struct queued){ expiry, key });
		is_added = true;
	}
	unlock_set(set);
	return is_added;
}
