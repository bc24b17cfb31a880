/* Turns a SYN into the SYN-ACK that carries a cookie. */
#pragma once

#include "buffers.h"
#include "checksums.h"
#include "host.h"
#include "tcp_options.h"

#define NO_SCALE 15
#define SACK_BIT 16
#define TIMESTAMP_OPTION_BITS 63

enum { KEEPS_TIMESTAMPS = 1, KEEPS_SCALE = 2, KEEPS_SACK = 4 };

struct cookie {
	u32 value, acknowledged;
	u16 mss, window;
	u8 kept, scale, ttl;
};

struct full_tcp_header {
	struct tcp_header fixed;
	u32 options[MAX_OPTION_BYTES / 4];
};

/* Whether the frame is for one of the host's MACs, and from one that a reply can go to. */
INLINE bool has_own_mac(struct xdp_md *ctx)
{
	u8 spare[8];
	const u8 *macs = frame_bytes(ctx, 0, sizeof(spare), spare);

	return !config.is_replay && !(macs[6] & 1) && bpf_map_lookup_elem(&outside, macs);
}

/* Copies the headers that a cookie is made from. Returns the size of TCP's, or zero. */
INLINE u64 copy_syn(struct xdp_md *ctx, const struct packet *p, int family, union ip_header *ip,
		    struct full_tcp_header *tcp)
{
	u64 size = p->payload - p->transport - sizeof(tcp->fixed);

	if (!is_below(size, MAX_OPTION_BYTES + 1))
		return 0;
	size += sizeof(tcp->fixed);
	if (bpf_xdp_load_bytes(ctx, p->transport, tcp, size))
		return 0;
	if (family == 4 ? bpf_xdp_load_bytes(ctx, p->network, ip, sizeof(ip->ipv4)) :
			  bpf_xdp_load_bytes(ctx, p->network, ip, sizeof(ip->ipv6)))
		return 0;
	return size;
}

/* A peer that guards its session by TTL (RFC 5082) sends with 255, and takes nothing much lower. */
INLINE u8 reply_ttl(u8 received)
{
	return received > 128 ? 255 : 64;
}

INLINE u32 option_word(u8 a, u8 b, u8 c, u8 d)
{
	return a | b << 8 | c << 16 | (u32)d << 24;
}

/* Writes four words that offer what both ends keep, or returns false. The low bits of our
 * timestamp come back in the client's ACK, and tell the kernel what the client offered. */
INLINE bool offer_options(struct xdp_md *ctx, const struct packet *p, const struct cookie *cookie, u32 *words)
{
	u32 kept = cookie->kept, offset = kept ? option_data(ctx, p, OPTION_TIMESTAMPS, 10) : 0, milliseconds, stamp;
	u8 offered = NO_SCALE;

	if (!offset || bpf_xdp_load_bytes(ctx, offset, &words[2], 4))
		return false;
	words[0] = option_word(OPTION_NOP, OPTION_NOP, OPTION_TIMESTAMPS, 10);
	words[3] = option_word(OPTION_NOP, OPTION_NOP, OPTION_NOP, OPTION_NOP);
	offset = kept & KEEPS_SCALE ? option_data(ctx, p, OPTION_SCALE, 3) : 0;
	if (offset && !bpf_xdp_load_bytes(ctx, offset, &offered, 1)) {
		offered = offered > 14 ? 14 : offered;
		words[3] = option_word(OPTION_NOP, OPTION_SCALE, 3, cookie->scale);
	}
	if (kept & KEEPS_SACK && option_data(ctx, p, OPTION_SACK, 2)) {
		offered |= SACK_BIT;
		words[0] = option_word(OPTION_SACK, 2, OPTION_TIMESTAMPS, 10);
	}
	milliseconds = now(CLOCK_COARSE) / 1000000;
	stamp = (milliseconds & ~TIMESTAMP_OPTION_BITS) | offered;
	if (stamp > milliseconds) /* the kernel's later stamps must not seem older */
		stamp -= TIMESTAMP_OPTION_BITS + 1;
	words[1] = swap32(stamp);
	return true;
}

/* Turns the frame into the SYN-ACK, within its first buffer. VLAN tags stay; IP options and extension headers go. */
INLINE bool write_reply(struct xdp_md *ctx, const struct packet *p, int family, const struct cookie *cookie)
{
	u32 ip_size = family == 4 ? sizeof(struct ipv4_header) : sizeof(struct ipv6_header);
	u32 own_mss = config.mtu - ip_size - sizeof(struct tcp_header), tcp_size;
	struct {
		struct tcp_header fixed;
		u32 options[5];
	} tcp = {};
	union ip_header ip;
	u16 *macs;
	u64 sum;

	if (!p || !cookie)
		return false;
	tcp_size = offer_options(ctx, p, cookie, &tcp.options[1]) ? sizeof(tcp) : 24;
	tcp.options[0] = swap32(OPTION_MSS << 24 | 4 << 16 | (cookie->mss < own_mss ? cookie->mss : own_mss));
	tcp.fixed = (struct tcp_header){ swap16(p->dport), swap16(p->sport), swap32(cookie->value),
					 swap32(cookie->acknowledged), tcp_size << 2, SYN | ACK, cookie->window };
	if (family == 4) {
		ip.ipv4 = (struct ipv4_header){ 0x45, .length = swap16(ip_size + tcp_size),
						.fragment = swap16(0x4000), .ttl = cookie->ttl, .proto = TCP,
						.src = swap32(p->dst4), .dst = swap32(p->src4) };
		ip.ipv4.checksum = checksum(sum_words(&ip, ip_size, 0));
		sum = sum_words(&ip.ipv4.src, 8, 0);
	} else {
		ip.ipv6 = (struct ipv6_header){ swap32(6 << 28), swap16(tcp_size), TCP, cookie->ttl,
						{ swap64(p->dst6.high), swap64(p->dst6.low) },
						{ swap64(p->src6.high), swap64(p->src6.low) } };
		sum = sum_words(ip.ipv6.src, 32, 0);
	}
	tcp.fixed.checksum = checksum(sum_words(&tcp, sizeof(tcp), sum + swap32(TCP + tcp_size)));

	/* The last step that can fail, and the first that changes the frame. */
	if (bpf_xdp_adjust_tail(ctx, p->network + ip_size + tcp_size - bpf_xdp_get_buff_len(ctx)))
		return false;
	bpf_xdp_store_bytes(ctx, p->network, &ip, ip_size);
	bpf_xdp_store_bytes(ctx, p->network + ip_size, &tcp, tcp_size);
	macs = frame_start(ctx);
	if ((void *)(macs + 6) <= first_buffer_end(ctx)) {
		unrolled for (int half = 0; half < 3; half++) {
			u16 ours = macs[half];

			macs[half] = macs[half + 3];
			macs[half + 3] = ours;
		}
	}
	return true;
}

VERIFIED_ONCE int syn_ack_ipv4(struct xdp_md *ctx, const struct packet *p, const struct cookie *cookie)
{
	return write_reply(ctx, p, 4, cookie);
}

VERIFIED_ONCE int syn_ack_ipv6(struct xdp_md *ctx, const struct packet *p, const struct cookie *cookie)
{
	return write_reply(ctx, p, 6, cookie);
}

INLINE bool answer_syn(struct xdp_md *ctx, const struct packet *p, int family, const struct cookie *cookie)
{
	return pull_front(ctx) && (family == 4 ? syn_ack_ipv4(ctx, p, cookie) : syn_ack_ipv6(ctx, p, cookie));
}
