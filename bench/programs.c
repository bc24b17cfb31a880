/* The benchmark's harness, and the programs that xdpp is measured against. */
#include "include/kernel.h"

#define SAMPLES (1 << 20)
#define MAP_PROG_ARRAY 3
#define MAP_LRU_HASH 9

HELPER(12, long, bpf_tail_call, void *ctx, void *programs, u32 index);

#ifdef FEEDER
/* One repeated frame would hide every cache miss and wrong prediction. So each run first writes
 * the next sample over bytes 22 to 37: an IPv6 source, or IPv4 from the TTL to the ports. */
struct {
	u64 samples[SAMPLES][2];
	u8 verdicts[SAMPLES];
} traffic;

struct tally {
	u64 runs, wrong;
};

struct {
	__uint(type, MAP_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct tally);
} tally SEC(".maps");

struct {
	__uint(type, MAP_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, 4);
	__uint(value_size, 4);
} subject SEC(".maps");

/* A tail call from a function returns to that function's caller, which can check the verdict. The
 * return costs up to 10 ns, which would flatter every ratio to the empty program. So rounds that
 * check and rounds that are timed take turns. */
const volatile struct {
	u32 is_checking;
	u32 has_ipv6_flows; /* a sample is then a source's /64, the ports, and the protocol */
	u32 has_payloads; /* the first samples are then 1,024 UDP payloads of 256 bytes */
	u32 wrapping; /* the bytes that a subject adds, and the frame's own length and EtherType */
	u32 length, ethertype;
} mode SEC(".rodata.mode");

static __attribute__((noinline)) int run_subject(struct xdp_md *ctx)
{
	int none = 0;

	bpf_tail_call(ctx, &subject, 0);
	opaque(none);
	return none;
}

SEC(FEEDER)
int program(struct xdp_md *ctx)
{
	struct tally *counts = only_entry(&tally);
	u64 *bytes, index;
	u32 verdict;

	/* Every run has the same buffer. Undoing the last one's work counts against the subject. */
	if (mode.wrapping && (void *)(long)ctx->data_end - (void *)(long)ctx->data > mode.length)
		bpf_xdp_adjust_head(ctx, mode.wrapping);
	bytes = (void *)(long)ctx->data + 22;
	if (!counts || (void *)(bytes + 2) > (void *)(long)ctx->data_end)
		return 0;
	if (mode.wrapping)
		((u16 *)bytes)[-5] = mode.ethertype;
	index = counts->runs++ % SAMPLES;
	if (mode.has_payloads) {
		u64 *payload = (void *)bytes + 20;

		index %= 1024;
		if ((void *)(payload + 32) <= (void *)(long)ctx->data_end)
			unrolled for (int word = 0; word < 32; word++)
				WRITE_ONCE(payload[word], traffic.samples[16 * index + word / 2][word % 2]);
	} else if (!mode.has_ipv6_flows) {
		bytes[0] = traffic.samples[index][0];
		bytes[1] = traffic.samples[index][1];
	} else if ((void *)(bytes + 5) <= (void *)(long)ctx->data_end) {
		bytes[0] = traffic.samples[index][0];
		*(u32 *)(bytes + 4) = traffic.samples[index][1];
		((u8 *)bytes)[-2] = traffic.samples[index][1] >> 32;
	}
	if (!mode.is_checking) {
		bpf_tail_call(ctx, &subject, 0);
		return 0;
	}
	verdict = run_subject(ctx);
	counts->wrong -= mask_if_below(0, verdict ^ traffic.verdicts[index]);
	return verdict;
}
#endif

#ifdef ONE_READ
/* The least that any exact table of this many bytes can cost: one read at a place that varies. */
u64 table[ONE_READ / 8];

SEC("xdp.frags")
int program(struct xdp_md *ctx)
{
	u64 *bytes = (void *)(long)ctx->data + 22, place;

	if ((void *)(bytes + 1) > (void *)(long)ctx->data_end)
		return XDP_DROP;
	place = (hash_finish(hash_step(0, *bytes)) >> 32) * (ONE_READ / 8) >> 32;
	return is_below(place, ONE_READ / 8) && !table[place] ? XDP_PASS : XDP_DROP;
}
#endif

#ifdef EMPTY
SEC("xdp.frags")
int program(struct xdp_md *ctx)
{
	return XDP_PASS;
}
#endif

#ifdef TRIE_BYTES
struct key {
	u32 length;
	u8 address[TRIE_BYTES];
};

struct {
	__uint(type, MAP_LPM_TRIE);
	__uint(map_flags, MAP_NO_PREALLOC);
	__uint(max_entries, 1 << 25);
	__type(key, struct key);
	__type(value, u8);
} listed SEC(".maps");

SEC("xdp.frags")
int program(struct xdp_md *ctx)
{
	u8 *frame = (void *)(long)ctx->data;
	struct key key = { TRIE_BYTES * 8 };

	if ((void *)frame + 54 > (void *)(long)ctx->data_end ||
	    *(u16 *)(frame + 12) != swap16(TRIE_BYTES == 4 ? 0x0800 : 0x86dd))
		return XDP_PASS;
	__builtin_memcpy(key.address, (u32 *)(frame + (TRIE_BYTES == 4 ? 26 : 22)), TRIE_BYTES);
	return bpf_map_lookup_elem(&listed, &key) ? XDP_DROP : XDP_PASS;
}
#endif

#ifdef LRU_LIMIT
/* The usual limiter: so many packets a second from each source, in an LRU hash table. */
struct window {
	u64 end, packets;
};

struct {
	__uint(type, MAP_LRU_HASH);
	__uint(max_entries, 65536);
	__type(key, u32);
	__type(value, struct window);
} sources SEC(".maps");

SEC("xdp.frags")
int program(struct xdp_md *ctx)
{
	u8 *frame = (void *)(long)ctx->data;
	struct window *known, fresh;
	u64 now;
	u32 source;

	if ((void *)frame + 34 > (void *)(long)ctx->data_end || *(u16 *)(frame + 12) != swap16(0x0800))
		return XDP_PASS;
	source = *(u32 *)(frame + 26);
	now = bpf_ktime_get_ns();
	fresh = (struct window){ now + 1000000000, 1 };
	known = bpf_map_lookup_elem(&sources, &source);
	if (!known)
		bpf_map_update_elem(&sources, &source, &fresh, 0);
	else if (now >= known->end)
		*known = fresh;
	else if (++known->packets > LRU_LIMIT)
		return XDP_DROP;
	return XDP_PASS;
}
#endif
