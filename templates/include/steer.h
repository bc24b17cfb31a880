/* Hands a packet to another CPU's network stack. */
#pragma once

#include "buffers.h"
#include "targets.h"

/* Each CPU's queue. The loader makes it, to size. */
struct {
	__uint(type, MAP_CPUMAP);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, u32);
} cpus SEC(".maps");

/* Each receiving CPU keeps its own turn. */
INLINE u64 next_turn(u32 tally_number, u32 count)
{
	struct target_tally *tally = tally_of(tally_number);

	return tally ? tally->packets++ % count : 0;
}

INLINE int steer(struct xdp_md *ctx, u32 cpu)
{
	if (!pull_link_header(ctx))
		return XDP_PASS;
	return config.is_replay ? pretend(cpu, XDP_PASS) : bpf_redirect_map(&cpus, cpu, XDP_PASS);
}

INLINE int steer_among(struct xdp_md *ctx, const u16 *choices, u32 count, u64 choice)
{
	return likely(is_below(choice, count)) ? steer(ctx, choices[choice]) : XDP_PASS;
}
