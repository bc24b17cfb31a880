/* Hashes a packet's flow, as model/spreading.py does. With no seed, every host agrees. */
#pragma once

#include "packet.h"

/* A key has enough bits to tell flows apart. */
INLINE u64 key_ipv4(u32 src, u32 dst, u32 ports)
{
	return hash_step(hash_step(0, (u64)src << 32 | dst), ports);
}

INLINE u64 key_ipv6(struct address src, struct address dst, u32 ports)
{
	u64 hash = hash_step(hash_step(0, src.high), src.low);

	return hash_step(hash_step(hash_step(hash, dst.high), dst.low), ports);
}

INLINE u32 hash_of_key(u64 key)
{
	return hash_finish(key) >> 32;
}

/* A number below `count`. */
INLINE u64 pick(u32 hash, u32 count)
{
	return (u64)hash * count >> 32;
}

INLINE bool read_quote(struct xdp_md *ctx, u32 start, u32 end, void *to, u32 size)
{
	return start + size <= end && !bpf_xdp_load_bytes(ctx, start, to, size);
}

/* The ports of the flow that a quoted packet answers; zero if it shows none. */
INLINE u32 quoted_ports(struct xdp_md *ctx, u8 proto, u32 start, u32 end)
{
	u16 ports[2];

	if ((proto != TCP && proto != UDP) || !read_quote(ctx, start, end, ports, sizeof(ports)))
		return 0;
	return (u32)swap16(ports[1]) << 16 | swap16(ports[0]);
}

/* An ICMP error quotes a reply, so its flow is that packet's, turned round. */
VERIFIED_ONCE u64 key_of_quoted_ipv4(struct xdp_md *ctx, u32 start, u32 end, u64 otherwise)
{
	struct ipv4_header ip;
	u32 ports = 0;

	if (!read_quote(ctx, start, end, &ip, sizeof(ip)) || ip.version_and_words >> 4 != 4)
		return otherwise;
	if (!(ip.fragment & swap16(0x1fff)))
		ports = quoted_ports(ctx, ip.proto, start + (ip.version_and_words & 15) * 4, end);
	return key_ipv4(swap32(ip.dst), swap32(ip.src), ports);
}

VERIFIED_ONCE u64 key_of_quoted_ipv6(struct xdp_md *ctx, u32 start, u32 end, u64 otherwise)
{
	struct ipv6_header ip;
	u16 fragment[2];

	if (!read_quote(ctx, start, end, &ip, sizeof(ip)) || (u8)ip.version_and_flow >> 4 != 6)
		return otherwise;
	start += sizeof(ip);
	if (ip.next == FRAGMENT_HEADER && read_quote(ctx, start, end, fragment, sizeof(fragment)) &&
	    !(fragment[1] & swap16(0xfff8))) {
		ip.next = fragment[0];
		start += 8;
	}
	return key_ipv6((struct address){ swap64(ip.dst[0]), swap64(ip.dst[1]) },
			 (struct address){ swap64(ip.src[0]), swap64(ip.src[1]) },
			 quoted_ports(ctx, ip.next, start, end));
}

INLINE bool is_icmp_error(const struct packet *p, int family)
{
	if (family == 4)
		return p->icmp_type == 3 || p->icmp_type == 11 || p->icmp_type == 12;
	return p->icmp_type >= 1 && p->icmp_type <= 4;
}

/* The pieces of a datagram share only their addresses, so the first one's ports do not count. */
INLINE u64 key_of_flow(struct xdp_md *ctx, const struct packet *p, int family)
{
	u32 ports = unlikely(p->fragment) ? 0 : p->sport << 16 | (u16)p->dport; /* ABSENT gives 0 */
	u64 key = family == 4 ? key_ipv4(p->src4, p->dst4, ports) : key_ipv6(p->src6, p->dst6, ports);

	if (likely(!is_icmp_error(p, family) || p->fragment))
		return key;
	if (family == 4)
		return key_of_quoted_ipv4(ctx, p->quote, p->quote + p->quote_size, key);
	return key_of_quoted_ipv6(ctx, p->quote, p->quote + p->quote_size, key);
}

INLINE u32 hash_of_flow(struct xdp_md *ctx, const struct packet *p, int family)
{
	return hash_of_key(key_of_flow(ctx, p, family));
}

INLINE u32 hash_of_source(const struct packet *p, int family)
{
	return hash_of_key(family == 4 ? key_ipv4(p->src4, 0, 0) : key_ipv6(p->src6, (struct address){}, 0));
}
