/* What the XDP program and the relay both know of each backend. Addresses are in network order. */
#pragma once

#include "routes.h"

#define LEAST_PATH_MTU 1280

/* How a frame gets to its backend. The last three go up to the relay, which is a tc program. */
enum path { DIRECT, NO_PATH, BY_RELAY, PROBING, RESOLVING };

struct backend {
	/* The loader sets these. */
	u64 address[2], source[2];
	u32 ifindex, device; /* the one that it has checked, and its place in `devices` */
	u8 family, is_routed;
	u16 most_mtu;
	/* The program keeps these fresh. */
	u16 macs[6];
	u64 fresh_until;
	u32 mtu, hop_ifindex;
	u64 hop[2], probe_due, resolving_due;
	u8 hop_family, lost_probes;
	u16 marker[3]; /* the MAC of a frame that is for the relay; zero if there is no relay */
	u64 padding[2];
};

/* By the number of its tally. The loader makes it, to size. */
struct {
	__uint(type, MAP_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct backend);
} backends SEC(".maps");

struct path_mtu {
	u64 until, mtu;
};

/* What routers have said, by the address of each routed backend. The loader makes it too. */
struct {
	__uint(type, MAP_HASH);
	__uint(max_entries, 1);
	__type(key, u64[2]);
	__type(value, struct path_mtu);
} path_mtus SEC(".maps");

/* In place of the MACs. */
struct relayed {
	u16 marker[3];
	u8 unicast, path;
	u32 backend;
};
