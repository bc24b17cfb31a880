/* Finds TCP options. */
#pragma once

#include "packet.h"

#define MAX_OPTION_BYTES 40

enum { OPTION_END, OPTION_NOP, OPTION_MSS, OPTION_SCALE, OPTION_SACK, OPTION_TIMESTAMPS = 8 };

/* The offset of the data of the first option of this kind and size, or zero if the list ends or
 * breaks before one. */
VERIFIED_ONCE u32 find_option(struct xdp_md *ctx, u32 offset, u32 end, u32 kind, u32 size)
{
	for (int seen = 0; seen < MAX_OPTION_BYTES && offset + 2 <= end; seen++) {
		struct {
			u8 kind, size;
		} option;

		if (bpf_xdp_load_bytes(ctx, offset, &option, sizeof(option)) || option.kind == OPTION_END)
			break;
		if (option.kind == OPTION_NOP) {
			offset++;
			continue;
		}
		if (option.size < 2 || offset + option.size > end)
			break;
		if (option.kind == kind && option.size == size)
			return offset + 2;
		offset += option.size;
	}
	return 0;
}

INLINE u32 option_data(struct xdp_md *ctx, const struct packet *p, u32 kind, u32 size)
{
	return find_option(ctx, p->transport + sizeof(struct tcp_header), p->payload, kind, size);
}

/* Looked for only when a rule gets as far as asking. */
INLINE u32 tcp_mss(struct xdp_md *ctx, struct packet *p)
{
	if (!p->tcp_mss) {
		u32 offset = p->proto == TCP && p->payload ? option_data(ctx, p, OPTION_MSS, 4) : 0;
		u16 mss;

		if (offset && !bpf_xdp_load_bytes(ctx, offset, &mss, sizeof(mss)))
			p->tcp_mss = swap16(mss) + 1;
		else
			p->tcp_mss = ABSENT + 1;
	}
	return p->tcp_mss - 1;
}
