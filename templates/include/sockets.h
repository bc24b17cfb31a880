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
HELPER(100, long, bpf_tcp_check_syncookie, void *socket, const void *ip, u32 ip_size, const void *tcp, u32 tcp_size);

struct bpf_sock_tuple {
	union {
		struct {
			u32 src, dst, ports;
		} ipv4;
		struct {
			u64 src[2], dst[2];
			u32 ports;
		} ipv6;
	};
};

/* Returns its size. */
INLINE u32 write_tuple(struct bpf_sock_tuple *flow, const struct packet *p, int family)
{
	u32 ports = swap32(p->sport << 16 | p->dport);

	if (family == 4) {
		flow->ipv4.src = swap32(p->src4);
		flow->ipv4.dst = swap32(p->dst4);
		flow->ipv4.ports = ports;
		return 12;
	}
	flow->ipv6.src[0] = swap64(p->src6.high);
	flow->ipv6.src[1] = swap64(p->src6.low);
	flow->ipv6.dst[0] = swap64(p->dst6.high);
	flow->ipv6.dst[1] = swap64(p->dst6.low);
	flow->ipv6.ports = ports;
	return 36;
}

/* The caller releases it. */
INLINE struct bpf_sock *find_socket(struct xdp_md *ctx, const struct packet *p, int family, int proto)
{
	struct bpf_sock_tuple flow;
	u32 size = write_tuple(&flow, p, family);

	if (proto == TCP)
		return bpf_skc_lookup_tcp(ctx, &flow, size, THIS_NAMESPACE, 0);
	return bpf_sk_lookup_udp(ctx, &flow, size, THIS_NAMESPACE, 0);
}

/* As much of the IP header as the kernel reads to check a cookie. */
INLINE void write_addresses(union ip_header *ip, const struct packet *p, int family)
{
	if (family == 4)
		ip->ipv4 = (struct ipv4_header){ 0x45, .src = swap32(p->src4), .dst = swap32(p->dst4) };
	else
		ip->ipv6 = (struct ipv6_header){ swap32(6 << 28), .src = { swap64(p->src6.high), swap64(p->src6.low) },
						 .dst = { swap64(p->dst6.high), swap64(p->dst6.low) } };
}

/* Whether it answers a cookie, from XDP or from the stack. Until the stack has taken such a packet,
 * the connection has no socket. */
INLINE bool completes_cookie(struct xdp_md *ctx, const struct packet *p, int family, struct bpf_sock *listener)
{
	struct tcp_header spare;
	const struct tcp_header *tcp = frame_bytes(ctx, p->transport, sizeof(*tcp), &spare);
	union ip_header ip;

	if ((tcp->flags & (SYN | RST | ACK)) != ACK)
		return false;
	write_addresses(&ip, p, family);
	return !bpf_tcp_check_syncookie(listener, &ip, family == 4 ? sizeof(ip.ipv4) : sizeof(ip.ipv6), tcp,
					sizeof(*tcp));
}

INLINE bool is_established(struct xdp_md *ctx, const struct packet *p, int family)
{
	struct bpf_sock *socket;
	bool is_connected;
	u32 state;

	if (!p || p->dport == ABSENT)
		return false;
	if (config.is_replay)
		return is_given(IS_ESTABLISHED);
	/* The two helpers give the verifier different types, so their paths must not merge. */
	if (p->proto == TCP) {
		socket = find_socket(ctx, p, family, TCP);
		if (!socket)
			return false;
		is_connected = socket->state != STATE_LISTEN || completes_cookie(ctx, p, family, socket);
		bpf_sk_release(socket);
		return is_connected;
	}
	socket = find_socket(ctx, p, family, UDP);
	if (!socket)
		return false;
	state = READ_ONCE(socket->state);
	bpf_sk_release(socket);
	return state == STATE_ESTABLISHED;
}
