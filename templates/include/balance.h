/* Sends a frame to a backend, changing only its MACs. Needs NUMBER_OF_POOLS and SENDING. */
#pragma once

#include "buffers.h"
#include "flows.h"
#include "redirect.h"
#include "routes.h"

#define SLOTS 65521
#define NO_BACKEND 255

struct backend {
	u64 address[2]; /* in network order */
	u32 family, ifindex;
	u32 device, tally;
};

/* The loader fills these in. The entry for NO_BACKEND has only a tally. */
struct pool {
	struct backend backends[NO_BACKEND + 1];
	u8 slots[SLOTS]; /* the Maglev table */
};

struct {
	__uint(type, MAP_ARRAY);
	__uint(max_entries, NUMBER_OF_POOLS);
	__type(key, u32);
	__type(value, struct pool);
} pools SEC(".maps");

INLINE bool find_on_link(struct xdp_md *ctx, const struct backend *backend, struct route *route)
{
	*route = (struct route){
		.family = backend->family,
		.ifindex = ctx->ingress_ifindex,
		.dst = { backend->address[0], backend->address[1] },
	};
	return bpf_fib_lookup(ctx, route, sizeof(*route), 0) == ROUTE_FOUND &&
	       route->ifindex == backend->ifindex && route->dst[0] == backend->address[0] &&
	       route->dst[1] == backend->address[1];
}

SENDING int send_to_backend(struct xdp_md *ctx, u32 pool_number, u64 number)
{
	const struct pool *pool = bpf_map_lookup_elem(&pools, &pool_number);
	const struct backend *backend;
	struct route route;
	u16 *macs;

	if (!pool || !is_below(number, NO_BACKEND + 1))
		return XDP_DROP;
	backend = &pool->backends[number];
	if (unlikely(number == NO_BACKEND || !find_on_link(ctx, backend, &route)))
		return tallied(backend->tally, XDP_DROP);
	macs = frame_start(ctx);
	if (!is_in_first_buffer(ctx, macs, LINK_HEADER_BYTES)) {
		pull_up(ctx);
		macs = frame_start(ctx);
		if (!is_in_first_buffer(ctx, macs, LINK_HEADER_BYTES))
			return tallied(backend->tally, XDP_DROP);
	}
	unrolled for (int each = 0; each < 3; each++) {
		macs[each] = route.next_mac[each];
		macs[3 + each] = route.own_mac[each];
	}
	return redirect(backend->device, backend->tally);
}

INLINE int balance(struct xdp_md *ctx, u32 pool_number, u32 hash)
{
	const struct pool *pool = bpf_map_lookup_elem(&pools, &pool_number);
	u64 slot = pick(hash, SLOTS);

	if (unlikely(!pool || !is_below(slot, SLOTS)))
		return XDP_DROP;
	if (config.is_replay)
		return pretend(pool_number << 8 | pool->slots[slot], XDP_REDIRECT);
	return send_to_backend(ctx, pool_number, pool->slots[slot]) & 7;
}
