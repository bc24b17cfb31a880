/* Dynamic sets. Each is three maps.
 *
 *   index     The packet path's entries, and what spares most packets the other two maps.
 *   entries   A hash table of the operator's single addresses.
 *   prefixes  A trie of the operator's prefixes.
 *
 * This file has what they hold. added.h searches the packet path's entries, dynamic_writes.h changes
 * them, and listed.h searches the operator's. xdpp/artifact/set_layout.py has the same layout. */
#pragma once

#include "host.h"
#include "match.h"
#include "tables.h"

#define MOST_EDITS 256
#define SET_WAYS 8
#define WIDE_HINT_BYTES 8192

#define KIND(family, length) ((family) | (length) << 16)

/* One of the packet path's entries. An IPv4 address fills the top of `high`. */
struct node {
	u64 expiry; /* zero while it is free, or changes hands */
	struct address address;
	u32 kind;
	u32 slot; /* of its tag; or in a free node, the next free one plus one */
};

/* What the loader and `xdpp set` want done to the packet path's entries. */
struct edits {
	u64 count, done;
	struct node items[MOST_EDITS]; /* an expiry of zero removes it */
};

/* Where the operator's entries may be. The higher bits count how often the flat tables changed. */
enum listed_state {
	HOST_HINTS = 1,
	WIDE_HINTS = 2,
	FLAT_BLOCKS = 4,
	FLAT_PIECES = 8,
	FLAT_TREE = 16,
	ANYWHERE = 32, /* the hints and the flat tables are being rewritten */
	ANY_LISTED = 63,
};

struct set_header {
	/* Written by the loader and `xdpp set`, but for `has_added`. */
	u64 seed;
	u64 state;
	u64 flat_until;           /* no entry of the flat tables expires before this */
	u32 inherited_lengths[2]; /* by family: up to four at which only an earlier policy added, plus one */
	u32 has_added;
	u32 size;
	u32 listed; /* the length of `listed_expiries` */
	u32 bucket_count, tree_depth;
	u32 for_commands[3];
	/* Written by the packet path, on a cache line of their own. */
	u32 lock, held;
	u64 evictions;       /* live entries that made room for others */
	u64 refusals;        /* additions that found no room */
	u32 used, next_free; /* how many nodes were ever taken; a free one of those, plus one */
	u32 padding[8];
};

#define INDEX_MEMBERS(bits)                                                      \
	struct set_header header;                                                \
	u64 tags[(2 << (bits)) / SET_WAYS]; /* a byte of each key's hash */      \
	u32 places[2 << (bits)];            /* each tag's node */                \
	u64 soonest[2 << (bits)];           /* a tournament between the nodes */ \
	struct node nodes[1 << (bits)];                                          \
	u64 listed_expiries[1 << (bits)]; /* latest first */                     \
	u8 host_hints[2 << (bits)];                                              \
	u8 wide_hints[2][WIDE_HINT_BYTES]

/* The tables of tables.h. */
#define FLAT_MEMBERS(leaf_count, bucket_count, node_count) \
	u16 blocks[1 << 16];                               \
	u8 leaves[32 * (leaf_count)];                      \
	u32 pieces[2 * (bucket_count)];                    \
	struct tree_node tree[2 * (node_count)]

typedef int set_function(u64 number, u64 high, u64 low, u64 argument);

/* A view of one set. All but the first two are constants, and its arrays are offsets in the index. */
struct set {
	u64 number; /* among the sets that share its code */
	struct set_header *header;
	int bits;
	u64 tags, places, soonest, nodes, listed_expiries, host_hints, wide_hints, edits;
	/* A small set has none of the rest. */
	u64 blocks, leaves, pieces, tree;
	u64 leaf_count, bucket_count, node_count;
};

#define IN(index, member) __builtin_offsetof(typeof(*index), member)

/* Worked out afresh each time. Were the addresses kept, they would overflow the stack. */
INLINE void *array_in(struct set set, u64 offset)
{
	void *index = set.header;

	opaque(index);
	return index + offset;
}

#define ARRAY(type, set, name) ((type *)array_in(set, (set).name))

INLINE u64 hash_in(struct set set, u64 high, u64 low)
{
	return hash_finish(hash_step(set.header->seed, high) ^ low);
}
