/* `reply`. It only reads: the programs of watchers.h keep the table. */
#pragma once

#include "flows.h"
#include "sightings.h"

INLINE struct exchange exchange_of(const struct packet *p, int family, u32 ports, u32 kind)
{
	if (family == 4)
		return (struct exchange){ { (u64)p->dst4 << 32 | p->src4 }, ports, kind };
	return (struct exchange){ { p->dst6.high, p->dst6.low, p->src6.high, p->src6.low }, ports, kind };
}

/* Writes the exchange that it claims to belong to. An error must go to the sender of what it quotes. */
INLINE bool read_icmp(struct xdp_md *ctx, const struct packet *p, int family, struct sighting *seen)
{
	u64 *ends;
	u16 identifier;

	if (!p || !seen)
		return false;
	if (!is_icmp_error(p, family)) {
		if (bpf_xdp_load_bytes(ctx, p->quote - 4, &identifier, sizeof(identifier)))
			return false;
		seen->key = exchange_of(p, family, (u32)swap16(identifier) << 16, ECHO);
		return true;
	}
	if (!sight(ctx, QUOTED, p->quote, p->quote + p->quote_size, family, seen))
		return false;
	ends = seen->key.addresses;
	return family == 4 ? ends[0] >> 32 == p->dst4 : ends[0] == p->dst6.high && ends[1] == p->dst6.low;
}

VERIFIED_ONCE int read_icmp_ipv4(struct xdp_md *ctx, const struct packet *p, struct sighting *seen)
{
	return read_icmp(ctx, p, 4, seen);
}

VERIFIED_ONCE int read_icmp_ipv6(struct xdp_md *ctx, const struct packet *p, struct sighting *seen)
{
	return read_icmp(ctx, p, 6, seen);
}

INLINE bool is_icmp_reply(struct xdp_md *ctx, const struct packet *p, int family)
{
	struct sighting seen = {};

	if (p->icmp_type != (family == 4 ? 0 : 129) && !is_icmp_error(p, family))
		return false;
	if (config.is_replay && !is_given(HAS_EXCHANGES))
		return is_given(IS_REPLY);
	return (family == 4 ? read_icmp_ipv4(ctx, p, &seen) : read_icmp_ipv6(ctx, p, &seen)) && find_exchange(&seen.key, family);
}

/* A SYN starts something new, unless both ends are opening at once. */
INLINE bool is_reply(struct xdp_md *ctx, const struct packet *p, int family)
{
	u32 kind = UDP_FLOW + (TCP_OPENING - UDP_FLOW) * one_if_below(p->proto, UDP);
	struct exchange key;
	u64 found;

	if (unlikely(p->dport == ABSENT))
		return is_icmp_reply(ctx, p, family);
	if (config.is_replay && !is_given(HAS_EXCHANGES))
		return is_given(IS_REPLY);
	key = exchange_of(p, family, p->dport << 16 | p->sport, kind);
	found = find_exchange_quickly(&key, family);
	return found && (likely((p->tcp_flags & (SYN | ACK)) != SYN) || stage_of(found) == TCP_OPENING);
}
