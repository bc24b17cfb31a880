/* Lookups in the tables of static sets. A flood's addresses are unpredictable, so they hardly branch
 * on them. */
#pragma once

#include "packet.h"

#define ZONE_BITS 20
#define MOST_STEPS 27
#define MOST_USUAL_STEPS 4
#define NODE_KEYS 7
#define LOW_63_BITS (~0ULL >> 1)

INLINE u64 in_bitmap(u32 value, const u8 *bits, u64 size)
{
	u64 byte = value / 8;

	return is_below(byte, size) ? bits[byte] >> (value % 8) & 1 : 0;
}

/* Whole /24s: each /16 names a leaf of 256 bits. */
INLINE u64 in_blocks(u32 address, const u16 *index, const u8 *leaves, u64 leaf_count)
{
	u64 bit = index[address >> 16] << 8 | (address >> 8 & 0xff);

	return in_bitmap(bit, leaves, leaf_count * 32);
}

/* The members that one of a /28's two buckets holds for it. A slot is a tag above 16 member bits.
 * The hash is one to one, and the bucket and the tag together give all of it, so no other /28 can
 * match. */
INLINE u64 members_in_bucket(u32 piece, const u32 *slots, u64 bucket_count, u64 most, u32 multiplier, int choice)
{
	u64 hash = piece * multiplier & 0xfffffff, bucket = hash * bucket_count >> 28;
	u64 tag = (choice << 15 | (hash & 0x7fff)) << 16, members = 0;

	if (!is_below(bucket, most))
		return 0;
	unrolled for (int way = 0; way < 2; way++) {
		u64 untagged = slots[2 * bucket + way] ^ tag;

		members |= untagged & mask_if_below(untagged, 1 << 16);
	}
	return members;
}

/* Parts of /24s, in a cuckoo hash table of /28s. The verifier must know `most`. */
INLINE u64 in_some_pieces(u32 address, const u32 *slots, u64 bucket_count, u64 most)
{
	u64 members = members_in_bucket(address >> 4, slots, bucket_count, most, 0x9e3779b1, 0) |
		      members_in_bucket(address >> 4, slots, bucket_count, most, 0x85ebca6b, 1);

	return members >> (address & 15) & 1;
}

INLINE u64 in_pieces(u32 address, const u32 *slots, u64 bucket_count)
{
	return in_some_pieces(address, slots, bucket_count, bucket_count);
}

INLINE u64 at_most(u64 value, u64 most)
{
	return most + ((value - most) & mask_if_below(value, most));
}

/* The other two tables hold the sorted points where membership flips. An address's rank is the
 * number of them at or below it, and it is a member if that is odd. */

/* Halves the search once for each power of two from `widest` down to `narrowest`. */
INLINE const u32 *narrow(const u32 *edges, u32 address, u64 widest, u64 narrowest, int most)
{
	unrolled for (int step = most; step >= 1; step--)
		if (step <= widest && step >= narrowest)
			edges += one_if_below(edges[(1 << step) - 1], address) << step;
	return edges;
}

/* The index says where in `edges` to start. Each edge is a point minus one. A search may run past
 * its own stretch: later edges are larger, and the array is padded. */
INLINE u64 rank_from(u32 address, const u32 *stretch, const u32 *edges, u64 edge_count, u64 steps,
		     u64 usual_steps)
{
	const u32 *first = edges;
	u64 start = stretch[0];

	if (!is_below(start, edge_count + 1))
		return 0;
	edges += start;
	if (steps > usual_steps && stretch[1] - start >= 1ULL << usual_steps)
		edges = narrow(edges, address, steps - 1, usual_steps, MOST_STEPS - 1);
	edges = narrow(edges, address, usual_steps - 1, 1, MOST_USUAL_STEPS - 1);
	return ((u64)edges - (u64)first) / sizeof(u32) - mask_if_below(edges[0], address);
}

INLINE u64 rank_in_sorted_edges(u32 address, const u32 *index, const u32 *edges, u64 index_bits,
				u64 edge_count, u64 steps, u64 usual_steps)
{
	return rank_from(address, index + (address >> (32 - index_bits)), edges, edge_count, steps, usual_steps);
}

/* A zone gives its first place in the index, and how many low bits of the address that ignores. */
INLINE u64 rank_in_zones(u32 address, const u32 *zones, const u32 *index, const u32 *edges,
			 u64 index_count, u64 edge_count, u64 steps, u64 usual_steps)
{
	u32 zone = zones[address >> ZONE_BITS];
	u64 place = (zone >> 5) + (address % (1 << ZONE_BITS) >> (zone & 31));

	if (!is_below(place, index_count))
		return 0;
	return rank_from(address, index + place, edges, edge_count, steps, usual_steps);
}

/* One cache line of a B-tree. `first` is its first child or, in a leaf, its first key's rank. */
struct tree_node {
	u64 keys[NODE_KEYS];
	u64 first;
};

/* All ones if the key is at or below the address, whose halves are given plus one. A wide tree
 * keeps each key's low half in the next node along. */
INLINE u64 key_is_passed(const u64 *key, bool is_wide, u64 high, u64 low)
{
	u64 borrow = is_wide ? mask_if_below(key[sizeof(struct tree_node) / sizeof(u64)], low) : 0;

	return mask_if_below(*key + borrow, high);
}

/* The address's top two bits pick one of four roots, which leaves two 63-bit halves: small enough
 * to compare by subtraction. */
INLINE u64 rank_in_tree(struct address address, const struct tree_node *nodes, u64 node_count,
			u64 depth, bool is_wide, int most_depth)
{
	u64 high = ((address.high << 1 | address.low >> 63) & LOW_63_BITS) + !is_wide;
	u64 low = (address.low & LOW_63_BITS) + 1;
	u64 next = address.high >> 62;

	opaque(high);
	unrolled for (int level = 0; level < most_depth; level++) {
		const struct tree_node *node;
		u64 others = 0;

		if (level == depth)
			break;
		if (!is_below(next, node_count))
			return 0;
		node = nodes + (next << is_wide);
		/* Two sums, so that neither is a long chain of waits. */
		next = node->first;
		unrolled for (int key = 0; key < NODE_KEYS; key++) {
			if (key % 2)
				next -= key_is_passed(&node->keys[key], is_wide, high, low);
			else
				others += key_is_passed(&node->keys[key], is_wide, high, low);
		}
		opaque(next);
		opaque(others);
		next -= others;
	}
	return next;
}
