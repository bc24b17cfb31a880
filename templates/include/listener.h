/* What a listener will make of a SYN cookie, and of the options that its timestamp carries. */
#pragma once

#include "sockets.h"
#include "syn_ack.h"

#define RECEIVE_BUFFER_LOCKED 2

/* The loader finds these fields in the running kernel's own structures. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct netns_ipv4 {
	u8 sysctl_tcp_timestamps, sysctl_tcp_window_scaling, sysctl_tcp_sack;
	int sysctl_tcp_rmem[3];
};

struct net {
	struct netns_ipv4 ipv4;
};

typedef struct {
	struct net *net;
} possible_net_t;

struct sock_common {
	possible_net_t skc_net;
};

struct sock {
	struct sock_common __sk_common;
	u8 sk_userlocks;
};

struct tcp_sock {
	u32 window_clamp;
	void *md5sig_info, *ao_info;
};
#pragma clang attribute pop

HELPER(137, struct tcp_sock *, bpf_skc_to_tcp_sock, void *socket);

enum { FIELD_OFFSET, FIELD_EXISTS = 2, FIELD_SHIFT_LEFT = 4, FIELD_SHIFT_RIGHT };

/* A bit field within one byte in some kernels, and a whole byte in others. */
INLINE u64 user_locks(const struct sock *socket)
{
	u64 offset = __builtin_preserve_field_info(socket->sk_userlocks, FIELD_OFFSET), byte;

	opaque(offset); /* libbpf cannot fit a load of a byte to a bit field */
	byte = ((const u8 *)socket)[offset];
	byte <<= __builtin_preserve_field_info(socket->sk_userlocks, FIELD_SHIFT_LEFT);
	return byte >> __builtin_preserve_field_info(socket->sk_userlocks, FIELD_SHIFT_RIGHT);
}

/* Whether it holds a TCP-MD5 or TCP-AO key for any peer. A kernel may be built without either. */
INLINE bool has_keys(const struct tcp_sock *tcp)
{
	return (__builtin_preserve_field_info(tcp->md5sig_info, FIELD_EXISTS) && tcp->md5sig_info) ||
	       (__builtin_preserve_field_info(tcp->ao_info, FIELD_EXISTS) && tcp->ao_info);
}

/* The kernel reads the options back only if it adds no secret offset to timestamps. It also picks
 * the window scale afresh, so ours must be the one that it will pick. Where either is in doubt,
 * connections would stall, and the answer is none. */
INLINE u32 options_kept_by(const struct tcp_sock *tcp)
{
	const struct sock *socket = (const void *)tcp;
	const struct net *net;

	if (!config.receive_buffer)
		return 0;
	net = socket->__sk_common.skc_net.net;
	if (net->ipv4.sysctl_tcp_timestamps != 2 || net->ipv4.sysctl_tcp_rmem[2] != config.receive_buffer ||
	    tcp->window_clamp || user_locks(socket) & RECEIVE_BUFFER_LOCKED)
		return 0;
	return KEEPS_TIMESTAMPS | (net->ipv4.sysctl_tcp_window_scaling ? KEEPS_SCALE : 0) |
	       (net->ipv4.sysctl_tcp_sack ? KEEPS_SACK : 0);
}
