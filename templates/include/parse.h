/* Reads a frame, once, and only for FIELDS_USED. */
#pragma once

#include "packet.h"

#define MAX_VLAN_TAGS 2
#define MAX_EXTENSION_HEADERS 8
#define USES(field) (FIELDS_USED & FIELD_##field)

enum frame_kind { FRAME_MALFORMED, FRAME_NON_IP, FRAME_IPV4 = 4, FRAME_IPV6 = 6 };
enum {
	FIELD_SRC = 1 << 0,
	FIELD_DST = 1 << 1,
	FIELD_TTL = 1 << 2,
	FIELD_DSCP = 1 << 3,
	FIELD_SPORT = 1 << 4,
	FIELD_DPORT = 1 << 5,
	FIELD_TCP_FLAGS = 1 << 6,
	FIELD_ICMP = 1 << 7,
	FIELD_OFFSETS = 1 << 8,
	FIELD_QUOTE = 1 << 9, /* what an ICMP error carries of another packet */
	FIELD_TRANSPORT = 1 << 10, /* only that one of the offsets */
	FIELD_TCP_WINDOW = 1 << 11,
	FIELD_VLAN = 1 << 12,
};

/* Only the policies that test these give them room on the stack. */
#ifdef HAS_TCP_WINDOW
#define set_tcp_window(p, value) ((p)->tcp_window = (value))
#else
#define set_tcp_window(p, value) ((void)(value))
#endif
#ifdef HAS_VLAN
#define set_vlan(p, value) ((p)->vlan = (value))
#else
#define set_vlan(p, value) ((void)0)
#endif

/* For a copy of one header that lies past the first buffer. An IPv6 header would take too much of
 * the stack, so it is copied in parts. */
union spare {
	u16 ethertype;
	struct ipv4_header ipv4;
	struct tcp_header tcp;
	u64 address[2];
};

/* The packet ends at its length or with the frame, whichever is first. */
INLINE u32 packet_end(struct xdp_md *ctx, u32 claimed)
{
	u32 frame_length = first_buffer_end(ctx) - frame_start(ctx);

	if (likely(claimed <= frame_length))
		return claimed;
	frame_length = bpf_xdp_get_buff_len(ctx);
	return claimed < frame_length ? claimed : frame_length;
}

/* An offloaded TCP segment leaves its length at zero. */
INLINE u32 length_field(u16 written, u8 proto)
{
	return unlikely(written == 0) && proto == TCP ? 0xffff : swap16(written);
}

INLINE void read_ipv4(struct packet *p, const struct ipv4_header *ip)
{
	if (USES(SRC))
		p->src4 = swap32(ip->src);
	if (USES(DST))
		p->dst4 = swap32(ip->dst);
	if (USES(TTL))
		p->ttl = ip->ttl;
	if (USES(DSCP))
		p->dscp = ip->service >> 2;
}

INLINE struct address address_at(const u64 *halves)
{
	return (struct address){ swap64(halves[0]), swap64(halves[1]) };
}

/* What comes before the addresses. */
INLINE void read_ipv6_start(struct packet *p, const struct ipv6_header *ip)
{
	if (USES(TTL))
		p->ttl = ip->hop_limit;
	if (USES(DSCP))
		p->dscp = swap32(ip->version_and_flow) >> 22 & 63;
}

INLINE void read_ipv6_addresses(struct packet *p, const struct ipv6_header *ip)
{
	if (USES(SRC))
		p->src6 = address_at(ip->src);
	if (USES(DST))
		p->dst6 = address_at(ip->dst);
}

/* UDP has its ports where TCP does. */
INLINE void read_ports(struct packet *p, const struct tcp_header *header, u32 start, u32 size, u32 end)
{
	if (USES(SPORT))
		p->sport = swap16(header->sport);
	if (USES(DPORT))
		p->dport = swap16(header->dport);
	if (USES(OFFSETS) | USES(TRANSPORT))
		p->transport = start;
	if (USES(OFFSETS)) {
		p->payload = start + size;
		p->end = end;
	}
}

INLINE bool parse_transport(struct xdp_md *ctx, struct packet *p, u32 start, u32 end, u8 icmp, union spare *spare)
{
	const struct tcp_header *header;
	u32 size = 8;

	p->sport = p->dport = p->tcp_flags = p->icmp_type = p->icmp_code = ABSENT;
	set_tcp_window(p, ABSENT);
	if (unlikely(p->fragment == LATER_FRAGMENT))
		return true;
	if (p->proto == TCP) {
		if (unlikely(start + sizeof(*header) > end))
			return false;
		header = frame_bytes(ctx, start, sizeof(*header), spare);
		size = (header->words >> 4) * 4;
		if (unlikely(size < sizeof(*header) || start + size > end))
			return false;
		if (USES(TCP_FLAGS))
			p->tcp_flags = header->flags;
		set_tcp_window(p, swap16(header->window));
	} else if (p->proto != UDP && p->proto != icmp) {
		return true;
	} else if (unlikely(start + size > end)) {
		return false;
	} else {
		header = frame_bytes(ctx, start, 4, spare);
		if (p->proto == icmp) {
			if (USES(ICMP)) {
				p->icmp_type = ((const u8 *)header)[0];
				p->icmp_code = ((const u8 *)header)[1];
			}
			if (USES(QUOTE)) {
				p->quote = start + size;
				p->quote_size = end - p->quote < 255 ? end - p->quote : 255;
			}
			return true;
		}
	}
	read_ports(p, header, start, size, end);
	return true;
}

INLINE bool parse_ipv4(struct xdp_md *ctx, struct packet *p, u32 start, union spare *spare)
{
	const struct ipv4_header *ip = frame_start(ctx) + start;
	u32 words, end;

	if (!is_in_first_buffer(ctx, ip, sizeof(*ip))) {
		if (bpf_xdp_load_bytes(ctx, start, spare, sizeof(*ip)))
			return false;
		ip = &spare->ipv4;
	}
	words = ip->version_and_words - 0x40;
	if (unlikely(words - 5 > 10)) /* a wrong version too */
		return false;
	p->proto = ip->proto;
	p->length = length_field(ip->length, ip->proto);
	if (unlikely(ip->fragment & swap16(0x3fff))) {
		u16 offset = swap16(ip->fragment) & 0x1fff;

		if (offset == 1 && ip->proto == TCP)
			return false;
		p->fragment = offset ? LATER_FRAGMENT : FIRST_FRAGMENT;
	}
	read_ipv4(p, ip);
	end = packet_end(ctx, start + p->length);
	start += words * 4;
	return likely(start <= end) && parse_transport(ctx, p, start, end, ICMP, spare);
}

INLINE bool is_extension(u8 proto)
{
	return proto == HOP_BY_HOP || proto == ROUTING || proto == FRAGMENT_HEADER ||
	       proto == DESTINATION_OPTIONS;
}

/* Returns offset << 16 | fragment << 8 | proto for what follows them, or zero if malformed. */
VERIFIED_ONCE u32 skip_extensions(struct xdp_md *ctx, u32 proto, u32 offset, u32 end)
{
	u32 fragment = WHOLE;

	unrolled for (int skipped = 0; skipped < MAX_EXTENSION_HEADERS; skipped++) {
		struct {
			u8 next, more_words;
			u16 position;
		} header;

		if (offset + 8 > end || bpf_xdp_load_bytes(ctx, offset, &header, sizeof(header)))
			return 0;
		offset += 8;
		if (proto != FRAGMENT_HEADER)
			offset += header.more_words * 8;
		else if (header.position & swap16(0xfff8))
			fragment = LATER_FRAGMENT;
		else if (header.position & swap16(1))
			fragment = FIRST_FRAGMENT;
		proto = header.next;
		if (!is_extension(proto) || fragment == LATER_FRAGMENT)
			return offset > end ? 0 : offset << 16 | fragment << 8 | proto;
	}
	return 0;
}

INLINE bool parse_ipv6(struct xdp_md *ctx, struct packet *p, u32 start, union spare *spare)
{
	const struct ipv6_header *ip = frame_start(ctx) + start;
	u32 end;

	if (is_in_first_buffer(ctx, ip, sizeof(*ip))) {
		read_ipv6_addresses(p, ip);
	} else {
		if (bpf_xdp_load_bytes(ctx, start + 24, spare, sizeof(spare->address)))
			return false;
		if (USES(DST))
			p->dst6 = address_at(spare->address);
		if (USES(SRC) && !bpf_xdp_load_bytes(ctx, start + 8, spare, sizeof(spare->address)))
			p->src6 = address_at(spare->address);
		bpf_xdp_load_bytes(ctx, start, spare, 8);
		ip = (const void *)spare;
	}
	if (unlikely(*(const u8 *)ip >> 4 != 6))
		return false;
	p->proto = ip->next;
	p->length = sizeof(*ip) + length_field(ip->payload_length, ip->next);
	read_ipv6_start(p, ip);
	end = packet_end(ctx, start + p->length);
	start += sizeof(*ip);
	if (unlikely(p->proto != TCP && p->proto != UDP && is_extension(p->proto))) {
		u32 found = skip_extensions(ctx, p->proto, start, end);

		if (!found)
			return false;
		start = found >> 16;
		p->fragment = found >> 8;
		p->proto = found;
	}
	return parse_transport(ctx, p, start, end, ICMP6, spare);
}

INLINE bool is_vlan(u16 ethertype)
{
	return ethertype == swap16(ETHER_VLAN) || ethertype == swap16(ETHER_QINQ);
}

INLINE enum frame_kind parse_any(struct xdp_md *ctx, struct packet *p)
{
	union spare spare;
	u16 ethertype;
	u32 start;

	unrolled for (int tags = 0; tags <= MAX_VLAN_TAGS; tags++) {
		const u16 *in_place = frame_start(ctx) + 12 + 4 * tags;

		start = 14 + 4 * tags;
		if (is_in_first_buffer(ctx, in_place, 2))
			ethertype = *in_place;
		else if (!bpf_xdp_load_bytes(ctx, start - 2, &spare, 2))
			ethertype = spare.ethertype;
		else
			return FRAME_MALFORMED;
		if (!is_vlan(ethertype))
			break;
	}
	if (USES(OFFSETS))
		p->network = start;
	set_vlan(p, start > 14 ? swap16(*(const u16 *)frame_bytes(ctx, 14, 2, &spare)) & 0xfff : ABSENT);
	if (likely(ethertype == swap16(ETHER_IPV4)))
		return parse_ipv4(ctx, p, start, &spare) ? FRAME_IPV4 : FRAME_MALFORMED;
	if (ethertype == swap16(ETHER_IPV6))
		return parse_ipv6(ctx, p, start, &spare) ? FRAME_IPV6 : FRAME_MALFORMED;
	return is_vlan(ethertype) ? FRAME_MALFORMED : FRAME_NON_IP;
}

/* Takes a whole TCP or UDP packet within the first buffer, and leaves `p` alone otherwise. */
INLINE bool take_plain(struct packet *p, const void *frame, const void *frame_end, u32 start, u8 proto, u32 length)
{
	const struct tcp_header *header = frame + start;
	u32 end = 14 + length, size = 8, flags = ABSENT, window = ABSENT;

	if (unlikely(end > (u32)(frame_end - frame)))
		return false;
	if (proto == TCP) {
		if ((void *)(header + 1) > frame_end || header->words < 5 << 4)
			return false;
		size = (header->words >> 4) * 4;
		flags = USES(TCP_FLAGS) ? header->flags : ABSENT;
		window = swap16(header->window);
	} else if (proto != UDP) {
		return false;
	}
	if (unlikely(start + size > end))
		return false;
	p->proto = proto;
	p->length = length;
	p->tcp_flags = flags;
	set_tcp_window(p, window);
	set_vlan(p, ABSENT);
	p->icmp_type = p->icmp_code = ABSENT;
	if (USES(OFFSETS))
		p->network = 14;
	read_ports(p, header, start, size, end);
	return true;
}

/* Most frames have no tag, option, extension header or fragment. At fixed offsets, those take a
 * third of the instructions. */
INLINE enum frame_kind parse(struct xdp_md *ctx, struct packet *p)
{
	const void *frame = frame_start(ctx), *frame_end = first_buffer_end(ctx);
	const struct ipv4_header *ipv4 = frame + 14;
	const struct ipv6_header *ipv6 = frame + 14;

	if (likely((void *)(ipv4 + 1) + 8 <= frame_end)) {
		u32 type_and_version = swap32(*(const u32 *)(frame + 12));

		if (likely(type_and_version >> 8 == (ETHER_IPV4 << 8 | 0x45))) {
			if (likely(!(ipv4->fragment & swap16(0x3fff)) &&
				   take_plain(p, frame, frame_end, 34, ipv4->proto, swap16(ipv4->length)))) {
				read_ipv4(p, ipv4);
				return FRAME_IPV4;
			}
		} else if (likely(type_and_version >> 12 == (ETHER_IPV6 << 4 | 6) && (void *)(ipv6 + 1) + 8 <= frame_end &&
				  take_plain(p, frame, frame_end, 54, ipv6->next, 40 + swap16(ipv6->payload_length)))) {
			read_ipv6_addresses(p, ipv6);
			read_ipv6_start(p, ipv6);
			return FRAME_IPV6;
		}
	}
	return parse_any(ctx, p);
}
