/* Answers a SYN with the listener's own cookie. Whatever cannot be answered passes unchanged. */
#pragma once

#include "listener.h"
#include "match.h"
#include "meters.h"
#include "routes.h"
#include "syn_ack.h"

#define MAX_COOKIE_PORTS 1024
/* Only the stack can sign its reply, or join a multipath connection. */
#define OPTIONS_FOR_THE_STACK (1 << OPTION_MD5 | 1 << OPTION_AUTHENTICATION | 1 << OPTION_MULTIPATH)

HELPER(110, s64, bpf_tcp_gen_syncookie, void *socket, void *ip, u32 ip_size, void *tcp, u32 tcp_size);

struct {
	__uint(type, MAP_PERCPU_HASH);
	__uint(max_entries, MAX_COOKIE_PORTS);
	__type(key, u32);
	__type(value, u64);
} cookies SEC(".maps");

struct cookie_mode {
	u64 next_sample, flood_until;
};

/* A wildcard listener matches any destination, even one that this host only bridges or routes to. */
VERIFIED_ONCE int is_for_this_host(struct xdp_md *ctx, const struct packet *p, int family)
{
	struct route route = { .family = family == 4 ? AF_INET : AF_INET6, .ifindex = ctx->ingress_ifindex };
	long result;

	if (!p || !has_own_mac(ctx) || !has_unicast_ends(p, family))
		return false;
	if (family == 4) {
		route.src[0] = swap32(p->src4);
		route.dst[0] = swap32(p->dst4);
	} else {
		route.src[0] = swap64(p->src6.high);
		route.src[1] = swap64(p->src6.low);
		route.dst[0] = swap64(p->dst6.high);
		route.dst[1] = swap64(p->dst6.low);
	}
	result = bpf_fib_lookup(ctx, &route, sizeof(route), 0);
	return result == ROUTE_NOT_FORWARDED || result == ROUTE_FORWARDING_OFF;
}

/* False if there is no listener, or its kernel wants no cookie. One with keys may have to ignore an
 * unsigned SYN, so it gets them all. */
VERIFIED_ONCE int ask_listener(struct xdp_md *ctx, const struct packet *p, int family, struct cookie *cookie)
{
	struct full_tcp_header tcp = {};
	const struct tcp_sock *full;
	struct bpf_sock *listener;
	union ip_header ip = {};
	s64 answer = -1;
	u64 size;

	if (!p || !cookie || !(size = copy_syn(ctx, p, family, &ip, &tcp)))
		return false;
	listener = find_socket(ctx, p, family, TCP);
	if (!listener)
		return false;
	full = listener->state == STATE_LISTEN ? bpf_skc_to_tcp_sock(listener) : NULL;
	if (full && !has_keys(full))
		answer = bpf_tcp_gen_syncookie(listener, &ip, sizeof(ip), &tcp, size);
	if (answer >= 0)
		*cookie = (struct cookie){ answer, swap32(tcp.fixed.sequence) + 1, answer >> 32, 0xffff,
					   options_kept_by(full), config.window_scale,
					   reply_ttl(family == 4 ? ip.ipv4.ttl : ip.ipv6.hop_limit) };
	bpf_sk_release(listener);
	return answer >= 0;
}

VERIFIED_ONCE int count_cookie(u32 port)
{
	u64 *sent = bpf_map_lookup_elem(&cookies, &port), first = 1;

	if (sent)
		++*sent;
	else
		bpf_map_update_elem(&cookies, &port, &first, 0);
	return 0;
}

/* While calm it asks about one SYN every `sample`; after a cookie, about every SYN for `hold`.
 * The clock moves once a tick, and so at most that often is the mode written. */
INLINE int syncookie(struct xdp_md *ctx, struct packet *p, int family, u64 word, u64 sample, u64 hold)
{
	struct cookie cookie = {};
	struct cookie_mode *mode;
	u64 time;

	if (likely(!flags_are(p, FIN | SYN | RST | ACK, SYN)) || p->fragment != WHOLE)
		return XDP_PASS;
	mode = (void *)meter_words(only_entry(&meters), word, 2);
	if (!mode)
		return XDP_PASS;
	time = now(CLOCK_COARSE);
	if (sample && time >= mode->flood_until) {
		if (time < mode->next_sample)
			return XDP_PASS;
		mode->next_sample = time + sample;
	}
	if (!is_for_this_host(ctx, p, family) || has_any_option(ctx, p, OPTIONS_FOR_THE_STACK) ||
	    !ask_listener(ctx, p, family, &cookie) || !answer_syn(ctx, p, family, &cookie))
		return XDP_PASS;
	if (mode->flood_until < time + hold)
		mode->flood_until = time + hold;
	count_cookie(p->dport);
	return XDP_TX;
}
