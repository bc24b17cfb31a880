/* Finds TCP options. */
#pragma once

#include "packet.h"

#define MAX_OPTION_BYTES 40

enum { OPTION_END, OPTION_NOP, OPTION_MSS, OPTION_SCALE, OPTION_SACK, OPTION_TIMESTAMPS = 8 };

struct option_search {
	struct xdp_md *ctx;
	u32 offset, end, kind, size, found;
};

static long try_option(u64 seen, struct option_search *search)
{
	struct {
		u8 kind, size;
	} option;

	if (search->offset + 2 > search->end ||
	    bpf_xdp_load_bytes(search->ctx, search->offset, &option, sizeof(option)) ||
	    option.kind == OPTION_END)
		return LOOP_STOP;
	if (option.kind == OPTION_NOP)
		option.size = 1;
	else if (option.size < 2 || search->offset + option.size > search->end)
		return LOOP_STOP;
	if (option.kind == search->kind && option.size == search->size) {
		search->found = search->offset + 2;
		return LOOP_STOP;
	}
	search->offset += option.size;
	return LOOP_AGAIN;
}

/* The offset of the data of the first option of this kind and size, or zero if the list ends or
 * breaks before one. */
VERIFIED_ONCE u32 find_option(struct xdp_md *ctx, u32 offset, u32 end, u32 kind, u32 size)
{
	struct option_search search = { ctx, offset, end, kind, size };

	bpf_loop(MAX_OPTION_BYTES, try_option, &search, 0);
	return search.found;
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
