/* Picks a packet's backend, and sends it there. */
#pragma once

#include "connections.h"
#include "redirect.h"
#include "too_big.h"
#include "tunnels.h"

/* The relay takes such a frame before the stack does. */
INLINE int hand_to_relay(u16 *frame, const struct backend *backend, u32 number, enum path path)
{
	struct relayed *relayed = (void *)frame;

	*relayed = (struct relayed){ { backend->marker[0], backend->marker[1], backend->marker[2] }, 2, path, number };
	/* Or the kernel would not ask an IPv4 neighbour for its MAC. */
	if (path == RESOLVING && backend->hop_family == AF_INET && frame[6] == swap16(ETHER_IPV6))
		frame[6] = swap16(ETHER_IPV4);
	tallied(number, path == RESOLVING ? XDP_DROP : XDP_REDIRECT);
	return XDP_PASS;
}

/* IPv6 senders go no lower than 1,280, so one forged word from a router must not ask them to. */
INLINE u32 room_for(const struct backend *backend, int family, struct tunnel tunnel)
{
	u32 mtu = backend->mtu, overhead = overhead_of(tunnel);

	return family == 6 && mtu < LEAST_PATH_MTU + overhead ? LEAST_PATH_MTU : mtu - overhead;
}

INLINE int send_to_backend(struct xdp_md *ctx, const struct packet *p, int family, u32 pool_number, u32 number,
			   struct tunnel tunnel, u32 hash, u64 time)
{
	struct backend *backend = bpf_map_lookup_elem(&backends, &number);
	enum path path = DIRECT;
	u16 *frame;

	if (!backend)
		return XDP_DROP;
	if (unlikely(time >= READ_ONCE(backend->fresh_until)) && (path = refresh_hop(ctx, number, time)) == NO_PATH)
		return tallied(number, XDP_DROP);
	if (unlikely(p->length + overhead_of(tunnel) > backend->mtu) && (family == 4 || p->length > LEAST_PATH_MTU)) {
		if (config.is_replay)
			return XDP_REDIRECT;
		count_in_pool(pool_number, TOO_BIG);
		if (path == PROBING) /* skipped, and not lost */
			backend->lost_probes = 0;
		if (!answer_too_big(ctx, p, family, room_for(backend, family, tunnel), time))
			return XDP_DROP;
		count_in_pool(pool_number, ERRORS_SENT);
		return XDP_TX;
	}
	if (!is_in_first_buffer(ctx, frame_start(ctx), LONGEST_LINK_HEADER) && !pull_up(ctx))
		return tallied(number, XDP_DROP);
	if (tunnel.kind != NO_TUNNEL && !wrap(ctx, p, family, backend, tunnel, hash))
		return tallied(number, XDP_DROP);
	frame = frame_start(ctx);
	if (!is_in_first_buffer(ctx, frame, LINK_HEADER_BYTES))
		return tallied(number, XDP_DROP);
	if (unlikely(path != DIRECT))
		return hand_to_relay(frame, backend, number, path);
	unrolled for (int word = 0; word < 3; word++)
		((u32 *)frame)[word] = ((const u32 *)backend->macs)[word];
	return redirect(backend->device, number);
}

/* `tally` is the pool's, and each backend's follows. */
INLINE int balance(struct xdp_md *ctx, const struct packet *p, int family, u32 pool_number, u32 tally, struct tunnel tunnel)
{
	const struct pool *pool = bpf_map_lookup_elem(&pools, &pool_number);
	u64 key = key_of_flow(ctx, p, family), time = now(CLOCK_COARSE), place;
	u32 hash = hash_of_key(key);
	u64 slot = pick(hash, SLOTS);

	if (unlikely(!pool || !is_below(slot, SLOTS)))
		return XDP_DROP;
	if (!p->fragment && (p->proto == TCP || unlikely(is_icmp_error(p, family))))
		place = place_of_connection(pool, pool_number, key, slot, p->tcp_flags, time);
	else
		place = pool->slots[slot];
	if (config.is_replay)
		pretend(pool_number << 8 | place, XDP_REDIRECT);
	if (unlikely(place == NO_BACKEND))
		return tallied(tally, XDP_DROP);
	return send_to_backend(ctx, p, family, pool_number, tally + 1 + place, tunnel, hash, time);
}
