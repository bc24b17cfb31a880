/* Keeps each backend's next hop fresh, from the packets that are sent to it. */
#pragma once

#include "backends.h"
#include "host.h"

#define FRESH_TIME 100000000ULL
#define PROBE_INTERVAL 1000000000ULL
#define RESOLVING_INTERVAL 10000000ULL
#define RESOLVING_BURST 16
#define MOST_BACKOFF 6
#define LARGEST_MTU 65535
#define LOOPBACK 1 /* where a test run seems to come from; no stack would take its frame */

struct probe {
	u64 hop, due;
};

/* So that the backends behind one gateway share its probe. */
struct {
	__uint(type, MAP_ARRAY);
	__uint(max_entries, 64);
	__type(key, u32);
	__type(value, struct probe);
} probes SEC(".maps");

/* A token bucket in one word, which holds when it will be full again. */
INLINE bool take_token(u64 *due, u64 time, u64 interval, u64 burst)
{
	u64 next = READ_ONCE(*due);

	next = (next > time ? next : time) + interval;
	if (next > time + burst * interval)
		return false;
	WRITE_ONCE(*due, next);
	return true;
}

INLINE long look_up_route(struct xdp_md *ctx, const struct backend *backend, struct route *route, u16 length)
{
	*route = (struct route){
		.family = backend->family,
		.length = length,
		.ifindex = ctx->ingress_ifindex,
		.dst = { backend->address[0], backend->address[1] },
	};
	return bpf_fib_lookup(ctx, route, sizeof(*route), 0);
}

/* Only a lookup that fails for it gives the MTU, on every kernel. */
INLINE u32 mtu_to(struct xdp_md *ctx, const struct backend *backend, struct route *route, u64 time)
{
	u32 mtu = look_up_route(ctx, backend, route, LARGEST_MTU) == ROUTE_TOO_BIG ? route->length : LARGEST_MTU;
	const struct path_mtu *told = bpf_map_lookup_elem(&path_mtus, backend->address);

	if (told && time < told->until && told->mtu < mtu)
		mtu = told->mtu;
	return mtu < backend->most_mtu ? mtu : backend->most_mtu;
}

/* The kernel would take half a minute to notice a new MAC. Each probe costs a packet if the relay has
 * been removed, so they then become rare. */
INLINE bool is_probe_due(struct backend *backend, u64 time)
{
	u64 hop = hash_finish(hash_step(hash_step(backend->hop_ifindex, backend->hop[0]), backend->hop[1]));
	u32 place = hop >> 58;
	struct probe *last = bpf_map_lookup_elem(&probes, &place);

	if (!last || time < backend->probe_due || (last->hop == hop && time < last->due))
		return false;
	*last = (struct probe){ hop, time + PROBE_INTERVAL };
	backend->probe_due = time + (PROBE_INTERVAL << backend->lost_probes);
	backend->lost_probes += backend->lost_probes < MOST_BACKOFF;
	return true;
}

/* Returns the path for the packet at hand. */
VERIFIED_ONCE int refresh_hop(struct xdp_md *ctx, u32 number, u64 time)
{
	struct backend *backend = bpf_map_lookup_elem(&backends, &number);
	bool has_relay, is_resolved, has_moved;
	struct route route;
	long result;

	if (!backend)
		return NO_PATH;
	result = look_up_route(ctx, backend, &route, 0);
	has_relay = backend->marker[0] && ctx->ingress_ifindex != LOOPBACK;
	is_resolved = result == ROUTE_FOUND;
	has_moved = route.ifindex != backend->ifindex;
	if (!backend->is_routed && (route.dst[0] != backend->address[0] || route.dst[1] != backend->address[1]))
		return NO_PATH;
	if ((!is_resolved && result != ROUTE_NO_NEIGHBOUR) || (!has_relay && (has_moved || !is_resolved)))
		return NO_PATH;
	if (!is_resolved && !take_token(&backend->resolving_due, time, RESOLVING_INTERVAL, RESOLVING_BURST))
		return NO_PATH;
	backend->hop[0] = route.dst[0];
	backend->hop[1] = route.dst[1];
	backend->hop_family = route.family;
	backend->hop_ifindex = route.ifindex;
	if (is_resolved) {
		unrolled for (int each = 0; each < 3; each++) {
			backend->macs[each] = route.next_mac[each];
			backend->macs[3 + each] = route.own_mac[each];
		}
	}
	backend->mtu = mtu_to(ctx, backend, &route, time);
	if (!is_resolved)
		return RESOLVING;
	barrier(); /* other CPUs take all of that as fresh from here on */
	if (!has_moved)
		WRITE_ONCE(backend->fresh_until, time + FRESH_TIME);
	if (has_relay && is_probe_due(backend, time))
		return PROBING;
	return has_moved ? BY_RELAY : DIRECT;
}
