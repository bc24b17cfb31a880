/* Finds TCP options. */
#pragma once

#include "packet.h"

#define MAX_OPTION_BYTES 40

enum { OPTION_END, OPTION_NOP, OPTION_MSS, OPTION_SCALE, OPTION_SACK, OPTION_TIMESTAMPS = 8 };
enum { OPTION_MD5 = 19, OPTION_AUTHENTICATION = 29, OPTION_MULTIPATH = 30 };
enum { ANY_SIZE };

struct option_search {
	struct xdp_md *ctx;
	u32 offset, end, kinds, size, found;
};

static long try_option(u64 seen, struct option_search *search)
{
	struct {
		u8 kind, size;
	} option;
	bool is_whole;

	if (search->offset + 2 > search->end ||
	    bpf_xdp_load_bytes(search->ctx, search->offset, &option, sizeof(option)) ||
	    option.kind == OPTION_END)
		return LOOP_STOP;
	if (option.kind == OPTION_NOP) {
		search->offset++;
		return LOOP_AGAIN;
	}
	is_whole = option.size >= 2 && search->offset + option.size <= search->end;
	if (option.kind < 32 && search->kinds >> option.kind & 1 &&
	    (search->size == ANY_SIZE || (is_whole && option.size == search->size))) {
		search->found = search->offset + 2;
		return LOOP_STOP;
	}
	search->offset += option.size;
	return is_whole ? LOOP_AGAIN : LOOP_STOP;
}

/* The offset of the data of the first option of this size whose kind has a bit in `kinds`, or zero
 * if the list ends or breaks before one. */
VERIFIED_ONCE u32 find_option(struct xdp_md *ctx, u32 offset, u32 end, u32 kinds, u32 size)
{
	struct option_search search = { ctx, offset, end, kinds, size };

	bpf_loop(MAX_OPTION_BYTES, try_option, &search, 0);
	return search.found;
}

INLINE u32 option_data(struct xdp_md *ctx, const struct packet *p, u32 kind, u32 size)
{
	return find_option(ctx, p->transport + sizeof(struct tcp_header), p->payload, 1 << kind, size);
}

INLINE bool has_any_option(struct xdp_md *ctx, const struct packet *p, u32 kinds)
{
	return find_option(ctx, p->transport + sizeof(struct tcp_header), p->payload, kinds, ANY_SIZE);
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
