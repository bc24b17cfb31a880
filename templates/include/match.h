/* Tests on a parsed packet. Sizes and masks are constants, so each folds to a few instructions. */
#pragma once

#include "packet.h"

#define IPV4(a, b, c, d) ((u32)(a) << 24 | (b) << 16 | (c) << 8 | (d))

/* In a long list, each rule reads its fields afresh. Were they kept in registers, the verifier would
 * track what every earlier rule had learnt about them, and run out of budget. */
#define next_rule() barrier()

/* What packet.shared holds for a test. */
enum { NOT_TESTED, TESTED_FALSE, TESTED_TRUE };

INLINE bool between(u32 value, u32 first, u32 last)
{
	return value - first <= last - first;
}

INLINE bool in_prefix4(u32 address, u32 network, int length)
{
	return length == 0 || address >> (32 - length) == network >> (32 - length);
}

INLINE u64 top_bits(u64 word, int count)
{
	return count <= 0 ? 0 : count >= 64 ? word : word & ~0ULL << (64 - count);
}

INLINE bool in_prefix6(struct address address, u64 high, u64 low, int length)
{
	return top_bits(address.high, length) == high && top_bits(address.low, length - 64) == low;
}

INLINE bool flags_are(const struct packet *p, u32 mask, u32 wanted)
{
	return (p->tcp_flags & (mask | ABSENT)) == wanted;
}

INLINE bool has_same_address(const struct packet *p, int family)
{
	return family == 4 ? p->src4 == p->dst4 : p->src6.high == p->dst6.high && p->src6.low == p->dst6.low;
}

INLINE bool has_same_port(const struct packet *p)
{
	return p->sport == p->dport && p->sport != ABSENT;
}

INLINE u32 payload_length(const struct packet *p)
{
	return p->payload ? p->length - (p->payload - p->network) : ABSENT;
}

/* Where there can be no payload, both offsets are zero. */
INLINE bool payload_reaches(const struct packet *p, u32 size)
{
	return p->payload + size <= p->end;
}

/* 1, 2, 4 or 8 bytes that the payload is known to reach, as a big-endian number. */
INLINE u64 payload(struct xdp_md *ctx, const struct packet *p, u32 offset, u32 size)
{
	u64 spare;
	const void *bytes = frame_bytes(ctx, p->payload + offset, size, &spare);

	switch (size) {
	case 1:
		return *(const u8 *)bytes;
	case 2:
		return swap16(*(const u16 *)bytes);
	case 4:
		return swap32(*(const u32 *)bytes);
	default:
		return swap64(*(const u64 *)bytes);
	}
}

INLINE u32 payload_byte(struct xdp_md *ctx, const struct packet *p, u32 offset)
{
	return payload_reaches(p, offset + 1) ? payload(ctx, p, offset, 1) : ABSENT;
}
