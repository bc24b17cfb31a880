/* Reads the exchange of an IP packet: one that a tc program sees, or one that an ICMP error quotes. */
#pragma once

#include "exchanges.h"
#include "parse.h"

HELPER(26, long, bpf_skb_load_bytes, const void *skb, u32 offset, void *to, u32 size);

struct __sk_buff {
	u32 unread[9], ingress_ifindex, ifindex, also_unread[8], data, data_end;
};

enum source { QUOTED, OUTGOING, INCOMING };

struct sighting {
	struct exchange key;
	u32 sequence, acknowledged, flags; /* of TCP, unless it is quoted */
};

/* Whole words. */
INLINE bool load(void *ctx, enum source source, u32 start, u32 end, void *to, u32 size)
{
	const struct __sk_buff *skb = ctx;
	u64 offset = start;
	const u32 *bytes;

	if (source == QUOTED)
		return start + size <= end && !bpf_xdp_load_bytes(ctx, start, to, size);
	opaque(offset);
	bytes = (void *)(long)skb->data + (offset & MAX_HEADERS);
	if (unlikely((void *)bytes + size > (void *)(long)skb->data_end))
		return !bpf_skb_load_bytes(ctx, start, to, size);
	unrolled for (int word = 0; word < size / 4; word++)
		((u32 *)to)[word] = bytes[word];
	return true;
}

/* These two return where the transport header starts << 8 | its protocol; or zero if there is none. */
INLINE u32 sight_ipv4(void *ctx, enum source source, u32 start, u32 end, struct exchange *key)
{
	struct ipv4_header ip;

	if (!load(ctx, source, start, end, &ip, sizeof(ip)) || ip.version_and_words - 0x45U > 10 ||
	    ip.fragment & swap16(0x1fff))
		return 0;
	key->addresses[0] = swap64(source == INCOMING ? (u64)ip.src << 32 | ip.dst : (u64)ip.dst << 32 | ip.src);
	return (start + (ip.version_and_words & 15) * 4) << 8 | ip.proto;
}

INLINE u32 sight_ipv6(void *ctx, enum source source, u32 start, u32 end, struct exchange *key)
{
	struct ipv6_header ip;
	u8 proto;

	if (!load(ctx, source, start, end, &ip, sizeof(ip)) || (u8)ip.version_and_flow >> 4 != 6)
		return 0;
	unrolled for (int half = 0; half < 2; half++) {
		key->addresses[half] = swap64(source == INCOMING ? ip.dst[half] : ip.src[half]);
		key->addresses[2 + half] = swap64(source == INCOMING ? ip.src[half] : ip.dst[half]);
	}
	start += sizeof(ip);
	proto = ip.next;
	unrolled for (int skipped = 0; skipped < MAX_EXTENSION_HEADERS && is_extension(proto); skipped++) {
		u8 header[4] __attribute__((aligned(4)));

		if (!load(ctx, source, start, end, header, sizeof(header)))
			return 0;
		if (proto == FRAGMENT_HEADER && (header[2] || header[3] & 0xf8))
			return 0;
		start += proto == FRAGMENT_HEADER ? 8 : 8 + header[1] * 8;
		proto = header[0];
	}
	return start << 8 | proto;
}

/* False for a packet that belongs to no exchange. Of ICMP, only an echo request that leaves does. */
INLINE bool sight(void *ctx, enum source source, u32 start, u32 end, int family, struct sighting *seen)
{
	u32 found = (family == 4 ? sight_ipv4 : sight_ipv6)(ctx, source, start, end, &seen->key);
	struct tcp_header header = {};
	u8 proto = found;

	start = found >> 8;
	if (proto == TCP && source != QUOTED ? !load(ctx, source, start, end, &header, sizeof(header)) :
					       !found || !load(ctx, source, start, end, &header, 8))
		return false;
	if (proto != TCP && proto != UDP) {
		seen->key.kind = ECHO;
		seen->key.ports = swap32(header.sequence) & 0xffff0000;
		return source != INCOMING && proto == (family == 4 ? ICMP : ICMP6) && (u8)header.sport == (family == 4 ? 8 : 128);
	}
	seen->key.kind = proto == TCP ? TCP_OPENING : UDP_FLOW;
	seen->key.ports = swap32(source == INCOMING ? (u32)header.sport << 16 | header.dport :
						      (u32)header.dport << 16 | header.sport);
	seen->sequence = swap32(header.sequence);
	seen->acknowledged = swap32(header.acknowledged);
	seen->flags = header.flags;
	return true;
}
