/* Asks the kernel which local socket a packet belongs to. */
#pragma once

#include "host.h"
#include "packet.h"

#define THIS_NAMESPACE (-1L)

enum { STATE_ESTABLISHED = 1, STATE_LISTEN = 10 };

struct bpf_sock {
	u32 bound_dev_if, family, type, protocol, mark, priority;
	u32 src_ip4, src_ip6[4], src_port;
	u32 dst_port, dst_ip4, dst_ip6[4];
	u32 state;
};

HELPER(85, struct bpf_sock *, bpf_sk_lookup_udp, void *ctx, void *flow, u32 size, u64 ns, u64 flags);
HELPER(86, long, bpf_sk_release, void *socket);
HELPER(99, struct bpf_sock *, bpf_skc_lookup_tcp, void *ctx, void *flow, u32 size, u64 ns, u64 flags);

/* The caller releases it. */
INLINE struct bpf_sock *find_socket(struct xdp_md *ctx, const struct packet *p, int family, int proto)
{
	u32 ports = swap32(p->sport << 16 | p->dport);
	union {
		struct {
			u32 src, dst, ports;
		} ipv4;
		struct {
			u64 src[2], dst[2];
			u32 ports;
		} ipv6;
	} flow;
	u32 size = family == 4 ? 12 : 36;

	if (family == 4) {
		flow.ipv4.src = swap32(p->src4);
		flow.ipv4.dst = swap32(p->dst4);
		flow.ipv4.ports = ports;
	} else {
		flow.ipv6.src[0] = swap64(p->src6.high);
		flow.ipv6.src[1] = swap64(p->src6.low);
		flow.ipv6.dst[0] = swap64(p->dst6.high);
		flow.ipv6.dst[1] = swap64(p->dst6.low);
		flow.ipv6.ports = ports;
	}
	if (proto == TCP)
		return bpf_skc_lookup_tcp(ctx, &flow, size, THIS_NAMESPACE, 0);
	return bpf_sk_lookup_udp(ctx, &flow, size, THIS_NAMESPACE, 0);
}

INLINE bool is_established(struct xdp_md *ctx, const struct packet *p, int family)
{
	struct bpf_sock *socket;
	u32 state;

	if (!p || p->dport == ABSENT)
		return false;
	if (config.is_replay) {
		struct replay *given = only_entry(&replay);

		return given && given->established;
	}
	/* The two helpers give the verifier different types, so their paths must not merge. */
	if (p->proto == TCP) {
		socket = find_socket(ctx, p, family, TCP);
		if (!socket)
			return false;
		state = socket->state;
		bpf_sk_release(socket);
		return state != STATE_LISTEN;
	}
	socket = find_socket(ctx, p, family, UDP);
	if (!socket)
		return false;
	state = READ_ONCE(socket->state);
	bpf_sk_release(socket);
	return state == STATE_ESTABLISHED;
}
