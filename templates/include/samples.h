/* The samples that `xdpp sample` shows.
 *
 * Each sample puts its interface a millisecond in debt, and time pays that off. Past an allowance,
 * every step of debt halves a packet's chance. So the rate is bounded with no help from a reader;
 * and since the chance is fixed before the draw, its inverse is a weight without bias.
 *
 * Samples go to a ring that overwrites itself, so any number of readers can follow it. */
#pragma once

#include "counters.h"
#include "packet.h"

#define TAPS 1024 /* interfaces that share one share a rate, and the reader tells them apart */
#define SAMPLE_COST 1000000
#define DEBT_STEP_BITS 25
#define FREE_STEPS 8
#define MOST_HALVINGS 40
#define SAMPLE_RING_BYTES (1 << 22)
/* Two tags, the longest headers, and all the payload that a rule can see. */
#define USUAL_SNAP (22 + 60 + 60 + 1500)
#define LONGEST_SNAP (22 + 40 + 8 * 2048 + 60 + 1500)

struct sample {
	u64 seal; /* written last: its position plus the seed, which no frame in the ring can forge */
	u64 time;
	u32 ifindex;
	u32 frame_length;
	u32 decision;
	u16 captured;
	u16 halvings;
	u8 frame[LONGEST_SNAP]; /* the next sample starts after what was captured */
};

struct tap {
	u64 lease;   /* its end, by CLOCK_COARSE */
	u64 paid_at; /* by CLOCK_TICKS */
};

/* The end of the last lease; zero turns the hook off. A variable is quicker to read than a map. */
u64 last_lease SEC(".data.last_lease");

struct samples {
	u64 head; /* bytes that were ever reserved in the ring */
	struct tap taps[TAPS];
	u8 ring[SAMPLE_RING_BYTES + sizeof(struct sample)]; /* a sample runs on, and never wraps */
};

struct {
	__uint(type, MAP_ARRAY);
	__uint(map_flags, MAP_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct samples);
} samples SEC(".maps");

/* What passes between the two ends of the program. On the stack, it would cost every policy. */
struct sampler {
	u64 random;
	u64 awaited; /* one more than the position of the sample that lacks a decision */
};

struct {
	__uint(type, MAP_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct sampler);
} samplers SEC(".maps");

INLINE struct sample *sample_at(struct samples *all, u64 position)
{
	return (struct sample *)(all->ring + (position & (SAMPLE_RING_BYTES - 8)));
}

INLINE bool has_extension_headers(struct xdp_md *ctx)
{
	u16 words[9] = {}; /* from the first EtherType on */
	bool found = false;

	bpf_xdp_load_bytes(ctx, 12, words, sizeof(words));
	unrolled for (int tags = 0; tags <= 2; tags++) {
		u8 next = words[2 * tags + 4];

		found |= words[2 * tags] == swap16(ETHER_IPV6) &&
			 (next == HOP_BY_HOP || next == ROUTING || next == FRAGMENT_HEADER ||
			  next == DESTINATION_OPTIONS);
	}
	return found;
}

/* Copies the frame before any rule can rewrite it. Returns how many bytes that took. */
INLINE u64 begin_sample(struct xdp_md *ctx, struct samples *all, struct sampler *own, u32 halvings)
{
	u64 length = bpf_xdp_get_buff_len(ctx), last, position;
	u64 most = has_extension_headers(ctx) ? LONGEST_SNAP : USUAL_SNAP;
	u64 captured = length < most ? length : most;
	struct sample *sample;

	position = __sync_fetch_and_add(&all->head, __builtin_offsetof(struct sample, frame) + (captured + 7 & ~7));
	own->awaited = position + 1;
	sample = sample_at(all, position);
	sample->time = now(CLOCK_PRECISE);
	sample->ifindex = ctx->ingress_ifindex;
	sample->frame_length = length;
	sample->captured = captured;
	sample->halvings = halvings;
	last = captured - 1;
	if (is_below(last, LONGEST_SNAP))
		bpf_xdp_load_bytes(ctx, 0, sample->frame, last + 1);
	return captured;
}

/* An interface that nobody samples runs up a debt too, so that its packets seldom come here. */
VERIFIED_ONCE int take_sample(struct xdp_md *ctx, u32 halvings)
{
	struct samples *all = only_entry(&samples);
	struct sampler *own = only_entry(&samplers);
	u64 time = now(CLOCK_COARSE), cost = SAMPLE_COST, lease;
	struct tap *tap;

	if (!all || !own)
		return 0;
	lease = READ_ONCE(last_lease);
	if (time >= lease) {
		__sync_val_compare_and_swap(&last_lease, lease, 0);
		return 0;
	}
	own->random += (u64)bpf_get_prandom_u32() << 16;
	tap = &all->taps[ctx->ingress_ifindex % TAPS];
	if (time < READ_ONCE(tap->lease)) /* long samples cost more, so bytes are bounded too */
		cost += begin_sample(ctx, all, own, halvings) / 2048 * SAMPLE_COST;
	time = now(CLOCK_TICKS);
	if (READ_ONCE(tap->paid_at) < time)
		WRITE_ONCE(tap->paid_at, time);
	__sync_fetch_and_add(&tap->paid_at, cost);
	return 0;
}

INLINE void consider_sample(struct xdp_md *ctx)
{
	struct samples *all;
	struct sampler *own;
	s64 debt, halvings;

	if (likely(!READ_ONCE(last_lease)) || !(own = only_entry(&samplers)) || !(all = only_entry(&samples)))
		return;
	debt = READ_ONCE(all->taps[ctx->ingress_ifindex % TAPS].paid_at) - now(CLOCK_TICKS);
	halvings = (debt >> DEBT_STEP_BITS) - FREE_STEPS;
	if (halvings > MOST_HALVINGS)
		halvings = MOST_HALVINGS;
	own->awaited = 0; /* the hook may have gone off before the last one was finished */
	own->random = own->random * 0xd1342543de82ef95 + 1; /* its high bits are the good ones */
	if (halvings <= 0 || !(own->random >> (64 - halvings)))
		take_sample(ctx, halvings > 0 ? halvings : 0);
}

INLINE void finish_sample(u32 decision)
{
	struct samples *all;
	struct sampler *own;
	struct sample *sample;
	u64 position;

	if (likely(!READ_ONCE(last_lease)) || !(own = only_entry(&samplers)) || !own->awaited)
		return;
	if (!(all = only_entry(&samples)))
		return;
	position = own->awaited - 1;
	own->awaited = 0;
	sample = sample_at(all, position);
	sample->decision = decision;
	__sync_lock_test_and_set(&sample->seal, position + config.seed);
}

INLINE int conclude(u32 decision, u32 length)
{
	int action = carry_out(decision, length);

	finish_sample(decision);
	return action;
}
