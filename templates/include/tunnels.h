/* Wraps a packet in IPIP or VXLAN, as reference/tunnels.py does. */
#pragma once

#include "backends.h"
#include "checksums.h"
#include "packet.h"

#define OUTER_TTL 64
#define DONT_FRAGMENT 0x4000
#define VXLAN_BYTES 30 /* UDP, VXLAN and the inner Ethernet header */
#define SUMMED_AT_ONCE 32

enum { IPV4_IN_IP = 4, IPV6_IN_IP = 41 };

/* Always a constant. */
struct tunnel {
	enum { NO_TUNNEL, IPIP, VXLAN } kind;
	u32 outer; /* its family */
	u32 id, port;
	u32 first_source, source_count;
};

INLINE u32 overhead_of(struct tunnel tunnel)
{
	return tunnel.kind == NO_TUNNEL ? 0 : (tunnel.outer == 4 ? 20 : 40) + (tunnel.kind == VXLAN) * VXLAN_BYTES;
}

struct summing {
	struct xdp_md *ctx;
	u32 start, end;
	u64 sum;
};

static __attribute__((unused)) long sum_piece(u64 number, struct summing *summing)
{
	u64 piece[SUMMED_AT_ONCE / 8] = {};
	u32 offset = summing->start + number * SUMMED_AT_ONCE;
	u64 last = summing->end - offset - 1;

	if (last >= SUMMED_AT_ONCE)
		last = SUMMED_AT_ONCE - 1;
	if (is_below(last, SUMMED_AT_ONCE) && !bpf_xdp_load_bytes(summing->ctx, offset, piece, last + 1))
		summing->sum = sum_words(piece, SUMMED_AT_ONCE, summing->sum);
	return LOOP_AGAIN;
}

VERIFIED_ONCE u64 sum_bytes(struct xdp_md *ctx, u32 start, u32 end)
{
	u32 frame_end = bpf_xdp_get_buff_len(ctx);
	struct summing summing = { ctx, start, end < frame_end ? end : frame_end, 0 };

	bpf_loop((summing.end - start + SUMMED_AT_ONCE - 1) / SUMMED_AT_ONCE, sum_piece, &summing, 0);
	return summing.sum;
}

/* A checksum of TCP or UDP cancels the addresses and all that follows them, so that need not be read.
 * If it is wrong, then so is the outer one. `start` is the sum of what precedes the addresses. */
INLINE u64 sum_of_packet(struct xdp_md *ctx, const struct packet *p, int family, u64 start)
{
	u32 header = family == 4 ? 20 : 40, size = p->length - header;
	bool is_plain = p->payload && !p->fragment && p->transport == p->network + header && p->end == p->network + p->length;
	u16 spare[4];

	if (is_plain && p->proto == UDP) {
		const u16 *udp = frame_bytes(ctx, p->transport, sizeof(spare), spare);

		is_plain = udp[2] == swap16(size) && udp[3];
	}
	return likely(is_plain) ? start + ~swap32(p->proto + size) : sum_bytes(ctx, p->network, p->network + p->length);
}

/* The words that follow the outer IP header. The last half word, the inner EtherType, is left out. */
INLINE u64 write_vxlan(u32 *words, struct tunnel tunnel, u32 hash, u32 size)
{
	u32 id = swap32(tunnel.id << 8);
	u32 all[] = { swap32((0xc000 | hash) << 16 | tunnel.port), swap16(size), 8, id,
		      2 | id << 24, id >> 8 | 2 << 16, 1 | id << 8 };
	u64 sum = 0;

	unrolled for (int each = 0; each < 7; each++)
		sum += words[each] = all[each];
	return sum;
}

/* Any VLAN tags go. The frame's link header must be in its first buffer. The MACs are left to fill in. */
INLINE bool wrap(struct xdp_md *ctx, const struct packet *p, int family, const struct backend *backend,
		 struct tunnel tunnel, u32 hash)
{
	u32 overhead = overhead_of(tunnel), header = tunnel.outer == 4 ? 20 : 40, size = overhead - header + p->length;
	u32 spare[3], proto = tunnel.kind == VXLAN ? UDP : family == 4 ? IPV4_IN_IP : IPV6_IN_IP;
	const u32 *inner = frame_bytes(ctx, p->network, sizeof(spare), spare);
	u32 first = inner[0], second = inner[1], service = swap32(first) >> (family == 4 ? 16 : 20) & 0xff, *words;
	u16 ethertype = swap16(family == 4 ? ETHER_IPV4 : ETHER_IPV6), *frame;
	u64 sum = 0;

	if (tunnel.kind == VXLAN && tunnel.outer == 6) /* where a stock device insists on a checksum */
		sum = sum_of_packet(ctx, p, family, (u64)first + second + (family == 4 ? inner[2] : 0));
	if (bpf_xdp_adjust_head(ctx, p->network - 14 - overhead))
		return false;
	frame = frame_start(ctx);
	if (!is_in_first_buffer(ctx, frame, 14 + overhead))
		return false;
	frame[6] = swap16(tunnel.outer == 4 ? ETHER_IPV4 : ETHER_IPV6);
	words = (void *)(frame + 7);
	if (tunnel.outer == 4) {
		u32 start = swap32(0x45000000 | service << 16 | header + size), kind = OUTER_TTL | proto << 8;
		u32 pieces = swap32(hash << 16) ^ (family == 4 ? second & swap32(0xffff0000 | DONT_FRAGMENT) : swap32(DONT_FRAGMENT));
		u32 src = backend->source[0], dst = backend->address[0];

		if (tunnel.source_count)
			src = swap32(tunnel.first_source + ((hash & 0xffff) * tunnel.source_count >> 16));
		words[0] = start, words[1] = pieces, words[3] = src, words[4] = dst;
		words[2] = kind | checksum((u64)start + pieces + kind + src + dst) << 16;
	} else {
		words[0] = swap32(6 << 28 | service << 20 | (hash & 0xfffff));
		words[1] = swap32(size << 16 | proto << 8 | OUTER_TTL);
		unrolled for (int half = 0; half < 2; half++) {
			((u64 *)words)[1 + half] = backend->source[half];
			((u64 *)words)[3 + half] = backend->address[half];
		}
	}
	if (tunnel.kind == VXLAN) {
		sum += write_vxlan(words + header / 4, tunnel, hash, size) + ethertype;
		frame[6 + overhead / 2] = ethertype;
		if (tunnel.outer == 6)
			frame[7 + header / 2 + 3] = checksum(sum_words(backend->address, 32, sum + swap32(UDP + size))) ?: 0xffff;
	}
	return true;
}
