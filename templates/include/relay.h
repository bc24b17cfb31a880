/* Sends on the few frames that the XDP program marks, and notes what routers say of a path's MTU. */
#pragma once

#include "backends.h"
#include "checksums.h"
#include "packet.h"

#define NEXT_PROGRAM (-1)
#define DISCARD 2
#define ETHER_ARP 0x0806
#define PATH_MTU_TIME 600000000000ULL

const volatile u16 marker[3] SEC(".rodata.marker");

struct __sk_buff {
	u32 len, also_unread[3], protocol, unread[14], data, data_end;
};

struct neighbour {
	u32 family, address[4];
};

HELPER(9, long, bpf_skb_store_bytes, void *skb, u32 offset, const void *from, u32 size, u64 flags);
HELPER(13, long, bpf_clone_redirect, void *skb, u32 ifindex, u64 flags);
HELPER(19, long, bpf_skb_vlan_pop, void *skb);
HELPER(23, long, bpf_redirect, u32 ifindex, u64 flags);
HELPER(26, long, bpf_skb_load_bytes, const void *skb, u32 offset, void *to, u32 size);
HELPER(38, long, bpf_skb_change_tail, void *skb, u32 size, u64 flags);
HELPER(152, long, bpf_redirect_neigh, u32 ifindex, struct neighbour *neighbour, int size, u64 flags);

INLINE void copy_halves(u16 *to, const void *from, int count)
{
	unrolled for (int each = 0; each < count; each++)
		to[each] = ((const u16 *)from)[each];
}

/* Makes the frame an ARP request or a neighbour solicitation. The kernel takes in the answer. */
INLINE bool write_probe(struct __sk_buff *skb, const struct backend *backend)
{
	struct {
		u16 unsent, link[7], body[36];
	} __attribute__((aligned(4))) probe = {};
	const u16 *hop = (const u16 *)backend->hop, *own_mac = backend->macs + 3;
	u16 *link = probe.link, *body = probe.body;

	copy_halves(link + 3, own_mac, 3);
	if (backend->family == AF_INET) {
		link[0] = link[1] = link[2] = 0xffff, link[6] = swap16(ETHER_ARP);
		body[0] = swap16(1), body[1] = swap16(ETHER_IPV4), body[2] = swap16(0x0604), body[3] = swap16(1);
		copy_halves(body + 4, own_mac, 3);
		copy_halves(body + 7, backend->source, 2);
		copy_halves(body + 12, hop, 2);
	} else {
		link[0] = 0x3333, link[1] = hop[6] | 0xff, link[2] = hop[7], link[6] = swap16(ETHER_IPV6);
		body[0] = swap16(0x6000), body[2] = swap16(32), body[3] = swap16(ICMP6 << 8 | 255);
		copy_halves(body + 4, backend->source, 8);
		body[12] = swap16(0xff02), body[17] = swap16(1), body[18] = link[1], body[19] = link[2];
		body[20] = swap16(135 << 8), body[32] = swap16(0x0101);
		copy_halves(body + 24, hop, 8);
		copy_halves(body + 33, own_mac, 3);
		body[21] = checksum(sum_words(body + 4, 64, swap32(ICMP6 + 32)));
	}
	bpf_skb_vlan_pop(skb);
	bpf_skb_vlan_pop(skb);
	return !bpf_skb_change_tail(skb, 86, 0) && !bpf_skb_store_bytes(skb, 0, link, 86, 0);
}

INLINE int relay(struct __sk_buff *skb, u32 number, enum path path)
{
	struct backend *backend = bpf_map_lookup_elem(&backends, &number);
	struct neighbour neighbour;

	if (!backend)
		return DISCARD;
	backend->lost_probes = 0;
	if (backend->is_routed) /* a tag that the NIC stripped is back, and is not the outer header's */
		bpf_skb_vlan_pop(skb);
	if (path == RESOLVING) {
		neighbour.family = backend->hop_family;
		copy_halves((u16 *)neighbour.address, backend->hop, 8);
		barrier();
		return bpf_redirect_neigh(backend->hop_ifindex, &neighbour, sizeof(neighbour), 0);
	}
	bpf_skb_store_bytes(skb, 0, backend->macs, sizeof(backend->macs), 0);
	if (path == PROBING && backend->hop_family == backend->family) {
		bpf_clone_redirect(skb, backend->hop_ifindex, 0);
		if (!write_probe(skb, backend))
			return DISCARD;
	}
	return bpf_redirect(backend->hop_ifindex, 0);
}

/* If this ICMP message says that a wrapped packet was too big. */
INLINE void note_path_mtu(struct __sk_buff *skb, int family, u32 start)
{
	u64 backend[2] = {}, time = bpf_ktime_get_coarse_ns();
	struct path_mtu *known;
	u32 icmp[2], mtu;

	if (bpf_skb_load_bytes(skb, start, icmp, sizeof(icmp)) || (u16)icmp[0] != (family == 4 ? 3 | 4 << 8 : 2))
		return;
	bpf_skb_load_bytes(skb, start + 8 + (family == 4 ? 16 : 24), backend, family == 4 ? 4 : 16);
	mtu = family == 4 ? (u16)swap32(icmp[1]) : swap32(icmp[1]);
	mtu = mtu < LEAST_PATH_MTU ? LEAST_PATH_MTU : mtu;
	known = bpf_map_lookup_elem(&path_mtus, backend);
	if (known && (time >= known->until || mtu < known->mtu))
		*known = (struct path_mtu){ time + PATH_MTU_TIME, mtu };
}

SEC("tc")
int xdpp_relay(struct __sk_buff *skb)
{
	u32 spare[6];
	const u8 *frame = (void *)(long)skb->data;
	const struct relayed *relayed;

	if (unlikely((void *)frame + sizeof(spare) > (void *)(long)skb->data_end)) {
		if (bpf_skb_load_bytes(skb, 0, spare, sizeof(spare)))
			return NEXT_PROGRAM;
		frame = (void *)spare;
	}
	relayed = (const void *)frame;
	if (relayed->marker[0] == marker[0] && relayed->marker[1] == marker[1] && relayed->marker[2] == marker[2])
		return relay(skb, relayed->backend, relayed->path);
	if (skb->protocol == swap16(ETHER_IPV4) && frame[14 + 9] == ICMP)
		note_path_mtu(skb, 4, 14 + (frame[14] & 15) * 4);
	else if (skb->protocol == swap16(ETHER_IPV6) && frame[14 + 6] == ICMP6)
		note_path_mtu(skb, 6, 14 + 40);
	return NEXT_PROGRAM;
}
