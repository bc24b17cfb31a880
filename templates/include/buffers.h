/* Brings the front of a split frame into its first buffer, which a driver may leave empty. Whatever
 * takes a frame from XDP expects its headers there. Linux has a call for this only from 6.18. */
#pragma once

#include "packet.h"

#define PULLED_BYTES 128 /* more than the longest SYN-ACK, and within every driver's headroom */
#define MOVED_AT_ONCE 64
#define LINK_HEADER_BYTES 18 /* with one tag; some NICs send nothing from a shorter first buffer */

struct move {
	struct xdp_md *ctx;
	u32 length;
};

static __attribute__((unused)) long move_piece(u64 number, struct move *move)
{
	u64 piece[MOVED_AT_ONCE / 8] = {};
	u32 offset = number * MOVED_AT_ONCE;
	u64 last = move->length - offset - 1;

	if (last >= MOVED_AT_ONCE)
		last = MOVED_AT_ONCE - 1;
	if (is_below(last, MOVED_AT_ONCE) && !bpf_xdp_load_bytes(move->ctx, PULLED_BYTES + offset, piece, last + 1))
		bpf_xdp_store_bytes(move->ctx, offset, piece, last + 1);
	return LOOP_AGAIN;
}

/* Grows the first buffer into the headroom, moves the whole frame up, and cuts off what is left over.
 * The frame's bytes and length stay the same. */
VERIFIED_ONCE int pull_up(struct xdp_md *ctx)
{
	struct move move = { ctx, bpf_xdp_get_buff_len(ctx) };

	if (bpf_xdp_adjust_head(ctx, -PULLED_BYTES))
		return false;
	bpf_loop((move.length + MOVED_AT_ONCE - 1) / MOVED_AT_ONCE, move_piece, &move, 0);
	return !bpf_xdp_adjust_tail(ctx, -PULLED_BYTES);
}

/* For a frame that is to be redirected. */
INLINE bool pull_link_header(struct xdp_md *ctx)
{
	return is_in_first_buffer(ctx, frame_start(ctx), LINK_HEADER_BYTES) || pull_up(ctx);
}

/* For a frame that is to be rewritten. Few drivers let a later buffer grow. */
INLINE bool pull_front(struct xdp_md *ctx)
{
	u32 size = first_buffer_end(ctx) - frame_start(ctx);

	return size >= PULLED_BYTES || likely(size == bpf_xdp_get_buff_len(ctx)) || pull_up(ctx);
}
