/* Sends a frame out of an interface. */
#pragma once

#include "buffers.h"
#include "targets.h"

/* The policy's interfaces, and then those that lead to backends. The loader makes it, to size. */
struct {
	__uint(type, MAP_DEVMAP);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, u32);
} devices SEC(".maps");

/* The kernel empties the entry of an interface that goes away. */
INLINE int redirect(u32 device, u32 tally)
{
	if (config.is_replay)
		return XDP_REDIRECT;
	return tallied(tally, bpf_redirect_map(&devices, device, XDP_DROP));
}

INLINE int redirect_unchanged(struct xdp_md *ctx, u32 device, u32 tally)
{
	return pull_link_header(ctx) ? redirect(device, tally) : tallied(tally, XDP_DROP);
}
