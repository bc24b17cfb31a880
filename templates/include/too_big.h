/* Turns a packet that does not fit its path into the ICMP error that says so. */
#pragma once

#include "buffers.h"
#include "checksums.h"
#include "flows.h"
#include "next_hops.h"

#define QUOTED_BYTES 96 /* with the link header, within PULLED_BYTES */
#define LONGEST_LINK_HEADER 22
#define ERROR_INTERVAL 4000000ULL
#define ERROR_BURST 50

/* Token buckets, by a hash of the source, so that one sender cannot use up everyone's errors. */
struct {
	__uint(type, MAP_ARRAY);
	__uint(max_entries, 16);
	__type(key, u32);
	__type(value, u64);
} error_limits SEC(".maps");

/* No error answers an error, or a later fragment of IPv4. */
INLINE bool may_get_error(const struct packet *p, int family, u64 time)
{
	u32 place = hash_finish(hash_step(hash_of_source(p, family), config.seed)) >> 60;
	u64 *limit = bpf_map_lookup_elem(&error_limits, &place);

	if (p->length < QUOTED_BYTES || is_icmp_error(p, family) || (family == 4 && p->fragment == LATER_FRAGMENT))
		return false;
	return has_unicast_ends(p, family) && limit && take_token(limit, time, ERROR_INTERVAL, ERROR_BURST);
}

/* It comes from the address that the packet was for. VLAN tags stay. */
INLINE bool write_too_big(struct xdp_md *ctx, const struct packet *p, int family, u32 mtu)
{
	u32 header = family == 4 ? 20 : 40, size = 8 + QUOTED_BYTES, *ip, *icmp, *quote;
	u64 network = p ? p->network : 0, sum = 0;
	u16 *link, *old;

	if (!p || bpf_xdp_get_buff_len(ctx) < network + p->length)
		return false;
	if (bpf_xdp_adjust_tail(ctx, network + QUOTED_BYTES - bpf_xdp_get_buff_len(ctx)) || bpf_xdp_adjust_head(ctx, -header - 8))
		return false;
	link = frame_start(ctx);
	old = link + (header + 8) / 2;
	if (!is_below(network, LONGEST_LINK_HEADER + 1) || !is_in_first_buffer(ctx, old, LONGEST_LINK_HEADER))
		return false;
	unrolled for (int half = 0; half < LONGEST_LINK_HEADER / 2; half++)
		link[half] = old[half < 6 ? (half + 3) % 6 : half];
	barrier();
	ip = (void *)link + network;
	icmp = ip + header / 4;
	quote = icmp + 2;
	if (!is_in_first_buffer(ctx, ip, header + size))
		return false;
	if (family == 4) {
		ip[0] = swap32(0x45c00000 | header + size), ip[1] = 0, ip[2] = 64 | ICMP << 8;
		ip[3] = quote[4], ip[4] = quote[3];
		ip[2] |= checksum(sum_words(ip, header, 0)) << 16;
		icmp[0] = 3 | 4 << 8;
	} else {
		ip[0] = swap32(6 << 28), ip[1] = swap32(size << 16 | ICMP6 << 8 | 64);
		unrolled for (int word = 0; word < 8; word++)
			ip[2 + word] = quote[2 + (word + 4) % 8];
		sum = sum_words(ip + 2, 32, swap32(ICMP6 + size));
		icmp[0] = 2;
	}
	icmp[1] = swap32(mtu);
	icmp[0] |= checksum(sum_words(icmp, size, sum)) << 16;
	return true;
}

VERIFIED_ONCE int too_big_ipv4(struct xdp_md *ctx, const struct packet *p, u32 mtu)
{
	return write_too_big(ctx, p, 4, mtu);
}

VERIFIED_ONCE int too_big_ipv6(struct xdp_md *ctx, const struct packet *p, u32 mtu)
{
	return write_too_big(ctx, p, 6, mtu);
}

INLINE bool answer_too_big(struct xdp_md *ctx, const struct packet *p, int family, u32 mtu, u64 time)
{
	if (!may_get_error(p, family, time) || !pull_front(ctx))
		return false;
	return family == 4 ? too_big_ipv4(ctx, p, mtu) : too_big_ipv6(ctx, p, mtu);
}
