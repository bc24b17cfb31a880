/* Lookups in the tables of static sets.
 *
 * An address set is the sorted list of points where membership flips, so an address is a member
 * if an odd number of them lie at or below it. The searches count those without branching on the
 * data, since a flood's addresses are unpredictable. */
#pragma once

#include "packet.h"

#define NEAR_STEPS 4
#define NODE_KEYS 7
#define LOW_63_BITS (~0ULL >> 1)

INLINE bool in_bitmap(const u8 *bits, u64 size, u32 value)
{
	u64 byte = value / 8;

	return is_below(byte, size) && bits[byte] >> (value % 8) & 1;
}

/* Halves the search once for each power of two from `widest` down to `narrowest`. */
INLINE const u32 *narrow(const u32 *edges, u32 address, int widest, int narrowest)
{
#pragma unroll
	for (int step = widest; step >= narrowest; step--)
		edges = (const void *)edges +
			(mask_if_below(edges[(1 << step) - 1], address) & sizeof(u32) << step);
	return edges;
}

/* The address's top bits say where in `edges` to start. Each edge is a point minus one. A search
 * may run past its own stretch: later edges are larger, and the array is padded. */
INLINE bool in_ipv4_table(const u32 *index, int index_bits, const u32 *edges, u64 edge_count,
			  int steps, u32 address)
{
	const u32 *stretch = index + (address >> (32 - index_bits));
	u64 start = stretch[0];

	if (!is_below(start, edge_count + 1))
		return false;
	edges += start;
	if (steps > NEAR_STEPS && stretch[1] - start >= 1 << NEAR_STEPS)
		edges = narrow(edges, address, steps - 1, NEAR_STEPS);
	edges = narrow(edges, address, (steps < NEAR_STEPS ? steps : NEAR_STEPS) - 1, 1);
	return (start ^ mask_if_below(edges[0], address)) & 1; /* the wider steps were all even */
}

/* One cache line of a B-tree. `first` is its first child or, in a leaf, its first key's rank. */
struct ipv6_node {
	u64 keys[NODE_KEYS];
	u64 first;
};

/* All ones if the key is above the address. A wide tree keeps each key's low 63 bits in the next
 * node along. */
INLINE u64 key_is_above(const u64 *key, bool is_wide, u64 high, u64 low)
{
	u64 borrow = is_wide ? mask_if_below(low, key[sizeof(struct ipv6_node) / sizeof(u64)]) : 0;

	return mask_if_below(high + borrow, *key);
}

/* The address's top two bits pick one of four roots, which leaves two 63-bit halves: small enough
 * to compare by subtraction. */
INLINE bool in_ipv6_table(const struct ipv6_node *nodes, u64 node_count, int depth, bool is_wide,
			  struct address address)
{
	u64 high = (address.high << 1 | address.low >> 63) & LOW_63_BITS;
	u64 low = address.low & LOW_63_BITS;
	u64 next = address.high >> 62;

#pragma unroll
	for (int level = 0; level < depth; level++) {
		const struct ipv6_node *node;

		if (!is_below(next, node_count))
			return false;
		node = nodes + (next << is_wide);
		next = node->first + NODE_KEYS;
#pragma unroll
		for (int key = 0; key < NODE_KEYS; key++)
			next += key_is_above(&node->keys[key], is_wide, high, low);
	}
	return next & 1;
}
