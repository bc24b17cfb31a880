/* The front of a SYN proxy: answers SYNs, and lets on only what has a cookie or a connection.
 * Netfilter's SYNPROXY takes the ACK from there, and opens the connection to the server. */
#pragma once

#include "match.h"
#include "sockets.h"
#include "syn_ack.h"

#define NO_SUCH_ENTRY (-2)
/* Weak, so that a replay loads where conntrack is absent. */
#define KERNEL_FUNCTION extern __attribute__((section(".ksyms"), weak))

HELPER(204, s64, bpf_tcp_raw_gen_syncookie_ipv4, void *ip, void *tcp, u32 tcp_size);
HELPER(205, s64, bpf_tcp_raw_gen_syncookie_ipv6, void *ip, void *tcp, u32 tcp_size);
HELPER(206, long, bpf_tcp_raw_check_syncookie_ipv4, void *ip, void *tcp);
HELPER(207, long, bpf_tcp_raw_check_syncookie_ipv6, void *ip, void *tcp);

struct nf_conn {
	u32 unread;
};

struct bpf_ct_opts {
	int namespace, error;
	u8 proto, direction, reserved[2];
};

KERNEL_FUNCTION struct nf_conn *bpf_xdp_ct_lookup(struct xdp_md *ctx, struct bpf_sock_tuple *flow, u32 flow_size,
						  struct bpf_ct_opts *options, u32 options_size);
KERNEL_FUNCTION void bpf_ct_release(struct nf_conn *connection);

enum handshake { ANSWERED, COMPLETED, REFUSED, NO_HANDSHAKE };

struct {
	__uint(type, MAP_PERCPU_ARRAY);
	__uint(max_entries, NO_HANDSHAKE);
	__type(key, u32);
	__type(value, u64);
} handshakes SEC(".maps");

/* The window stays shut until the server has answered, so the client sends nothing that would be lost. */
VERIFIED_ONCE int make_cookie(struct xdp_md *ctx, const struct packet *p, int family, struct cookie *cookie)
{
	struct full_tcp_header tcp = {};
	union ip_header ip = {};
	s64 answer;
	u64 size;

	if (!p || !cookie || !has_unicast_ends(p, family) || !(size = copy_syn(ctx, p, family, &ip, &tcp)))
		return false;
	answer = family == 4 ? bpf_tcp_raw_gen_syncookie_ipv4(&ip, &tcp, size) :
			       bpf_tcp_raw_gen_syncookie_ipv6(&ip, &tcp, size);
	cookie->value = answer;
	cookie->acknowledged = swap32(tcp.fixed.sequence) + 1;
	cookie->ttl = reply_ttl(family == 4 ? ip.ipv4.ttl : ip.ipv6.hop_limit);
	return answer >= 0;
}

INLINE bool is_tracked(struct xdp_md *ctx, const struct packet *p, int family)
{
	struct bpf_ct_opts options = { THIS_NAMESPACE, .proto = TCP };
	struct bpf_sock_tuple flow = {};
	struct nf_conn *connection = bpf_xdp_ct_lookup(ctx, &flow, write_tuple(&flow, p, family), &options, sizeof(options));

	if (!connection)
		return options.error != NO_SUCH_ENTRY;
	bpf_ct_release(connection);
	return true;
}

INLINE bool has_cookie(struct xdp_md *ctx, const struct packet *p, int family)
{
	struct tcp_header tcp = {};
	union ip_header ip = {};

	if (!flags_are(p, FIN | SYN | RST | ACK, ACK) || bpf_xdp_load_bytes(ctx, p->transport, &tcp, sizeof(tcp)))
		return false;
	write_addresses(&ip, p, family);
	return !(family == 4 ? bpf_tcp_raw_check_syncookie_ipv4(&ip, &tcp) : bpf_tcp_raw_check_syncookie_ipv6(&ip, &tcp));
}

INLINE enum handshake judge_segment(struct xdp_md *ctx, const struct packet *p, int family)
{
	return !p || is_tracked(ctx, p, family) ? NO_HANDSHAKE : has_cookie(ctx, p, family) ? COMPLETED : REFUSED;
}

VERIFIED_ONCE u32 judge_segment_ipv4(struct xdp_md *ctx, const struct packet *p)
{
	return config.is_replay ? NO_HANDSHAKE : judge_segment(ctx, p, 4);
}

VERIFIED_ONCE u32 judge_segment_ipv6(struct xdp_md *ctx, const struct packet *p)
{
	return config.is_replay ? NO_HANDSHAKE : judge_segment(ctx, p, 6);
}

/* A frame for another MAC is only bridged, so netfilter could not finish its handshake. */
INLINE int synproxy(struct xdp_md *ctx, struct packet *p, int family, u16 mss, u8 scale)
{
	struct cookie cookie = { .mss = mss, .kept = KEEPS_TIMESTAMPS | KEEPS_SCALE | KEEPS_SACK, .scale = scale };
	u64 *count;
	u32 step;

	if (p->tcp_flags == ABSENT || !has_own_mac(ctx))
		return XDP_PASS;
	if (!flags_are(p, FIN | SYN | RST | ACK, SYN))
		step = family == 4 ? judge_segment_ipv4(ctx, p) : judge_segment_ipv6(ctx, p);
	else if (p->fragment == WHOLE && make_cookie(ctx, p, family, &cookie) && answer_syn(ctx, p, family, &cookie))
		step = ANSWERED;
	else
		step = REFUSED;
	if (!(count = bpf_map_lookup_elem(&handshakes, &step)))
		return XDP_PASS;
	++*count;
	return step == ANSWERED ? XDP_TX : step == COMPLETED ? XDP_PASS : XDP_DROP;
}
