/* Searches the entries that the packet path added to a dynamic set.
 *
 * A key has a bucket of eight tags in each half of the table, and a miss seldom reads more. */
#pragma once

#include "dynamic.h"

#define EACH_BYTE 0x0101010101010101ULL
#define NO_NODE 0x7fffffff

INLINE u64 bucket_of(struct set set, u64 hash, int half)
{
	int bits = set.bits - 3;

	return (hash << half * bits >> (64 - bits)) + ((u64)half << bits);
}

/* Never zero, which marks a free slot. */
INLINE u64 tag_of(u64 hash)
{
	return ((hash >> 10 & 0xffff) * 255 >> 16) + 1;
}

/* The top bit of each byte that is zero. */
INLINE u64 zero_bytes(u64 word)
{
	return ~((word & 0x7f * EACH_BYTE) + 0x7f * EACH_BYTE | word) & 0x80 * EACH_BYTE;
}

/* Bit 8 * way + half, for each slot that has the key's tag. */
INLINE u64 tagged_slots(struct set set, u64 hash)
{
	u64 tags = tag_of(hash) * EACH_BYTE;

	return zero_bytes(READ_ONCE(ARRAY(u64, set, tags)[bucket_of(set, hash, 0)]) ^ tags) >> 7 |
	       zero_bytes(READ_ONCE(ARRAY(u64, set, tags)[bucket_of(set, hash, 1)]) ^ tags) >> 6;
}

INLINE struct node *node_at(struct set set, u64 number)
{
	opaque(number);
	return &ARRAY(struct node, set, nodes)[number & ((1 << set.bits) - 1)];
}

INLINE bool is_node_of(const struct node *node, u64 high, u64 low, u32 kind)
{
	return !((READ_ONCE(node->address.high) ^ high) | (READ_ONCE(node->address.low) ^ low) |
		 (READ_ONCE(node->kind) ^ kind));
}

/* The number of the key's node, or NO_NODE. */
INLINE int find_node(struct set set, u64 high, u64 low, u32 kind)
{
	u64 hash = hash_in(set, high, low), slots = tagged_slots(set, hash);
	u64 first = bucket_of(set, hash, 0), apart = bucket_of(set, hash, 1) - first;

	unrolled for (int each = 0; each < 2 * SET_WAYS; each++) {
		u64 bit, slot, number;

		if (!slots)
			break;
		bit = lowest_bit(slots);
		slot = (first + apart * (bit & 1)) * SET_WAYS + bit / 8;
		opaque(slot);
		number = READ_ONCE(ARRAY(u32, set, places)[slot & ((2 << set.bits) - 1)]);
		if (is_node_of(node_at(set, number), high, low, kind))
			return number;
		slots &= slots - 1;
	}
	return NO_NODE;
}

/* Zero if the node has gone to another key since it was found. */
INLINE u64 expiry_in(const struct node *node, u64 high, u64 low, u32 kind)
{
	u64 expiry = READ_ONCE(node->expiry);

	return is_node_of(node, high, low, kind) ? expiry : 0;
}

INLINE bool holds_added(struct set set, set_function *find, int family, u64 high, u64 low, int length)
{
	u32 number, kind = KIND(family, length);

	high = top_bits(high, length);
	low = top_bits(low, length - 64);
	if (!tagged_slots(set, hash_in(set, high, low)) || (number = find(set.number, high, low, kind)) == NO_NODE)
		return false;
	return expiry_in(node_at(set, number), high, low, kind) > now(CLOCK_COARSE);
}

/* `added` takes a KIND. */
INLINE bool holds_inherited(struct set set, set_function *added, int family, u64 high, u64 low)
{
	u32 lengths = family == 4 ? set.header->inherited_lengths[0] : set.header->inherited_lengths[1];

	unrolled for (int each = 0; each < 4; each++) {
		u8 length = lengths >> 8 * each;

		if (!length)
			break;
		if (added(set.number, high, low, KIND(family, length - 1)))
			return true;
	}
	return false;
}
