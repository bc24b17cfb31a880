/* Asks the kernel's routing and neighbour tables. */
#pragma once

#include "kernel.h"

enum { AF_INET = 2, AF_INET6 = 10 };
enum { ROUTE_FOUND = 0, ROUTE_NOT_FORWARDED = 4, ROUTE_FORWARDING_OFF = 5, ROUTE_NO_NEIGHBOUR = 7, ROUTE_TOO_BIG = 8 };

/* Addresses are in network order. The answer overwrites `ifindex`, `dst` and `family` with any
 * gateway's, and a `length` that is too big with the MTU. */
struct route {
	u8 family, proto;
	u16 sport, dport, length;
	u32 ifindex, service;
	u64 src[2], dst[2];
	u16 vlan[2], own_mac[3], next_mac[3];
};

HELPER(69, long, bpf_fib_lookup, void *ctx, struct route *route, int size, u32 flags);
