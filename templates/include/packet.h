/* Headers, and a parsed packet. Needs SHARED_COUNT if the policy shares tests. */
#pragma once

#include "kernel.h"

#define MAX_HEADERS 0x7fff /* no header starts further in; the verifier needs to know */

/* The value of a field that the packet lacks. No test matches it. */
#define ABSENT 0x20000

enum { ETHER_IPV4 = 0x0800, ETHER_VLAN = 0x8100, ETHER_IPV6 = 0x86dd, ETHER_QINQ = 0x88a8 };
enum { ICMP = 1, TCP = 6, UDP = 17, ICMP6 = 58 };
enum { HOP_BY_HOP = 0, ROUTING = 43, FRAGMENT_HEADER = 44, DESTINATION_OPTIONS = 60 };
enum { FIN = 1, SYN = 2, RST = 4, PSH = 8, ACK = 16, URG = 32, ECE = 64, CWR = 128 };
enum { WHOLE, FIRST_FRAGMENT, LATER_FRAGMENT };

struct ipv4_header {
	u8 version_and_words, service;
	u16 length, id, fragment;
	u8 ttl, proto;
	u16 checksum;
	u32 src, dst;
};

struct ipv6_header {
	u32 version_and_flow;
	u16 payload_length;
	u8 next, hop_limit;
	u64 src[2], dst[2];
};

union ip_header {
	struct ipv4_header ipv4;
	struct ipv6_header ipv6;
};

struct tcp_header {
	u16 sport, dport;
	u32 sequence, acknowledged;
	u8 words, flags;
	u16 window, checksum, urgent;
};

struct address {
	u64 high, low;
};

/* In host order. Offsets count from the start of the frame. */
struct packet {
	struct address src6, dst6;
	u32 src4, dst4;
	u32 length;
	u32 sport, dport, tcp_flags, icmp_type, icmp_code;
	u32 tcp_mss; /* plus one, once it has been looked for */
	u32 end;
	u16 network, transport, payload; /* payload is zero where there can be none */
	u8 proto, ttl, dscp, fragment;
	u16 quote; /* what follows an ICMP header */
	u8 quote_size; /* as far as 255 */
#ifdef SEARCH_PASSES
	u16 searched;
#endif
#ifdef HAS_TCP_WINDOW
	u32 tcp_window;
#endif
#ifdef HAS_VLAN
	u32 vlan;
#endif
#ifdef HAS_CLASSIFIER
	u32 first_match;
#endif
#ifdef HAS_SET_GROUPS
	u32 sets_of_src, sets_of_dst; /* a bit for each set that holds it; zero until looked up */
#endif
#ifdef SHARED_COUNT
	u8 shared[SHARED_COUNT];
#endif
};

/* Whether an answer can go to its source, and come from its destination. */
INLINE bool has_unicast_ends(const struct packet *p, int family)
{
	u32 network = p->src4 >> 24;

	if (family == 4)
		return network != 0 && network != 127 && network < 224 && p->dst4 >> 24 < 224;
	return p->src6.high != 0 && p->src6.high >> 56 != 0xff && p->dst6.high >> 56 != 0xff;
}

INLINE void *frame_start(struct xdp_md *ctx)
{
	return (void *)(long)ctx->data;
}

INLINE void *first_buffer_end(struct xdp_md *ctx)
{
	return (void *)(long)ctx->data_end;
}

INLINE bool is_in_first_buffer(struct xdp_md *ctx, const void *bytes, u32 size)
{
	return likely(bytes + size <= first_buffer_end(ctx));
}

/* Bytes that the frame is known to have: in place, or copied to `spare` if they lie past the first
 * buffer. A driver may end that anywhere. */
INLINE const void *frame_bytes(struct xdp_md *ctx, u64 offset, u32 size, void *spare)
{
	const void *bytes;

	opaque(offset);
	bytes = frame_start(ctx) + (offset & MAX_HEADERS);
	if (is_in_first_buffer(ctx, bytes, size))
		return bytes;
	bpf_xdp_load_bytes(ctx, offset, spare, size);
	return spare;
}
