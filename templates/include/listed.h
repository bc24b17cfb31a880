/* Searches the entries that the operator put in a dynamic set.
 *
 * The hash table and the trie hold them all, but are slow. So most of a large set is also in flat
 * tables, like a static one. Whatever is not, or has been edited since, has set a bit of the hints:
 * an address by its hash, and a prefix by 16 of its bits. */
#pragma once

#include "dynamic.h"

#define FOREVER (~0ULL >> 1)
#define DEEPEST_FLAT_TREE 8

enum whereabouts { IN_ENTRIES = 1 << 16, IN_PREFIXES = 2 << 16 }; /* above a family */

struct listed_key {
	u32 bits; /* those of the family, and the prefix's length */
	u32 family;
	u64 address[2]; /* in network order */
};

struct listed_value {
	u64 expiry, bits;
};

/* Only commands write to them, so they need no memory in advance. */
#define LISTED_MAP(name, kind, capacity)                         \
	struct name {                                            \
		__uint(type, kind);                              \
		__uint(map_flags, MAP_NO_PREALLOC);              \
		__uint(max_entries, capacity);                   \
		__uint(key_size, sizeof(struct listed_key));     \
		__uint(value_size, sizeof(struct listed_value)); \
	}

struct trie_search {
	struct listed_key key;
	void *prefixes;
	u64 time; /* zero once found */
};

/* The longest match may have expired, inside a wider prefix that has not. */
static __attribute__((unused)) long try_longest_match(u32 step, struct trie_search *search)
{
	const struct listed_value *found = bpf_map_lookup_elem(search->prefixes, &search->key);

	if (!found)
		return LOOP_STOP;
	search->key.bits = found->bits - 1;
	if (found->expiry <= search->time)
		return LOOP_AGAIN;
	search->time = 0;
	return LOOP_STOP;
}

INLINE bool search_listed(void *entries, void *prefixes, u64 high, u64 low, u64 where)
{
	u32 family = (u16)where;
	struct trie_search search = { { family == 4 ? 64 : 160, family, { swap64(high), swap64(low) } }, prefixes };
	const struct listed_value *found;

	if (!entries || !prefixes)
		return false;
	if (where & IN_ENTRIES && (found = bpf_map_lookup_elem(entries, &search.key)) &&
	    found->expiry > now(CLOCK_COARSE))
		return true;
	if (!(where & IN_PREFIXES))
		return false;
	search.time = now(CLOCK_COARSE);
	bpf_loop(128, try_longest_match, &search, 0);
	return !search.time;
}

INLINE bool in_flat_tree(struct set set, u64 high, u64 low)
{
	return rank_in_tree((struct address){ high, low }, ARRAY(struct tree_node, set, tree), set.node_count, set.header->tree_depth,
			    true, DEEPEST_FLAT_TREE) & 1;
}

INLINE u64 in_flat_ipv4(struct set set, u64 state, u32 address)
{
	u64 is_member = 0;

	if (state & FLAT_BLOCKS)
		is_member = in_blocks(address, ARRAY(u16, set, blocks), ARRAY(u8, set, leaves), set.leaf_count);
	if (state & FLAT_PIECES)
		is_member |= in_some_pieces(address, ARRAY(u32, set, pieces), set.header->bucket_count, set.bucket_count);
	return is_member;
}

INLINE bool holds_listed(struct set set, set_function *search, set_function *in_tree, int family, u64 high, u64 low)
{
	u64 state = READ_ONCE(set.header->state), is_flat = 0, where = 0, until;

	if (!(state & ANY_LISTED))
		return false;
	barrier();
	if (set.blocks && family == 4)
		is_flat = in_flat_ipv4(set, state, high >> 32);
	else if (set.blocks && state & FLAT_TREE)
		is_flat = in_tree(set.number, high, low, 0);
	if (state & HOST_HINTS) {
		u64 hint = hash_in(set, high, low) >> (64 - 4 - set.bits);

		where |= (ARRAY(u8, set, host_hints)[hint / 8] >> hint % 8 & 1) * IN_ENTRIES;
	}
	if (state & WIDE_HINTS) {
		u16 hint = family == 4 ? high >> 48 : high >> 32;

		where |= in_bitmap(hint, ARRAY(u8, set, wide_hints) + (family == 4 ? 0 : WIDE_HINT_BYTES), WIDE_HINT_BYTES) * IN_PREFIXES;
	}
	until = set.header->flat_until;
	barrier();
	/* A change of state means that any of that may have been read half written. */
	if (unlikely(READ_ONCE(set.header->state) != (state & ~ANYWHERE)))
		where = IN_ENTRIES | IN_PREFIXES;
	if (likely(!where) && (until == FOREVER || !is_flat || now(CLOCK_COARSE) < until))
		return is_flat;
	return search(set.number, high, low, family | (is_flat ? IN_ENTRIES | IN_PREFIXES : where));
}
