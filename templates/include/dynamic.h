/* Dynamic sets. Each is three maps.
 *
 *   entries   A hash table from a whole key to its expiry: the packet path's prefixes, and the
 *             operator's single addresses.
 *   prefixes  A trie of the operator's prefixes. Each carries the latest expiry of all that
 *             contain it, so the longest match is the right one.
 *   index     Hints that spare most packets both lookups, and a heap of the packet path's
 *             entries by expiry, which says what to replace when the set is full.
 *
 * This file has the lookups, and dynamic_writes.h the changes. */
#pragma once

#include "host.h"
#include "match.h"

#define MOST_EDITS 256

enum owner { BY_PACKET, BY_OPERATOR };

/* An IPv4 address fills the top of `high`. */
struct set_key {
	struct address address;
	u16 family, length;
	u32 owner;
};

struct set_entry {
	u64 expiry;
	u64 ticket; /* of the packet path's entries: an index into `places` */
};

struct trie_key {
	u32 bits;
	u32 family;
	u64 address[2]; /* in network order */
};

struct trie_value {
	u64 latest, own;
};

/* `expiry` may be a little earlier than the entry's, since most renewals leave the heap alone. */
struct queued {
	u64 expiry;
	struct address address;
	u16 family, length;
	u32 ticket;
};

/* What the loader and `xdpp set` want done to the packet path's entries. */
struct edits {
	u32 count, done;
	struct edit {
		u64 expiry; /* zero removes it */
		struct set_key key;
	} items[MOST_EDITS];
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
	u64 evictions;    /* live entries that made room for others */
	u64 refusals;     /* additions that found no room */
	u32 tickets;      /* given out so far; those not in use wait past the heap's end */
	u32 more_padding[9];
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
	struct edits *edits;
	u32 *places; /* where in the heap each ticket is */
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
