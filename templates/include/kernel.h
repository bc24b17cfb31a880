/* The little of the kernel's BPF interface that xdpp uses, so that a build needs only clang. */
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long s64;
typedef _Bool bool;
enum { false, true };

#define NULL ((void *)0)
#define SEC(name) __attribute__((section(name), used))
#define INLINE static inline __attribute__((always_inline, unused))
/* The verifier checks such a function once, however many paths lead to it. It is weak, or clang
 * would stop passing the arguments that it does not use. */
#define VERIFIED_ONCE __attribute__((noinline, weak))
/* Linux 6.1 refuses some of the loops that clang lays out. So each is unrolled, or is a bpf_loop. */
#define unrolled _Pragma("clang loop unroll(full)")
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define READ_ONCE(place) (*(const volatile typeof(place) *)&(place))
#define WRITE_ONCE(place, value) (*(volatile typeof(place) *)&(place) = (value))

/* Stops clang from reasoning about a value, and so from turning arithmetic into branches. */
#define opaque(variable) asm volatile("" : "+r"(variable))
#define barrier() asm volatile("" ::: "memory")

/* A bounds check on a u64 that the verifier can follow. Left alone, clang would drop it, check a
 * copy, or work out the address first. */
#define is_below(variable, limit)                        \
	({                                               \
		opaque(variable);                        \
		bool is_in_bounds = variable < (limit);  \
		if (likely(is_in_bounds))                \
			opaque(variable);                \
		is_in_bounds;                            \
	})

/* Between network and host order, either way. Objects are little-endian. */
#define swap16 __builtin_bswap16
#define swap32 __builtin_bswap32
#define swap64 __builtin_bswap64

#define __uint(name, value) int (*name)[value]
#define __type(name, value) typeof(value) *name
#define __array(name, value) typeof(value) *name[]

enum { XDP_DROP = 1, XDP_PASS, XDP_TX, XDP_REDIRECT };
enum {
	MAP_HASH = 1,
	MAP_ARRAY = 2,
	MAP_PERCPU_HASH = 5,
	MAP_PERCPU_ARRAY = 6,
	MAP_LPM_TRIE = 11,
	MAP_ARRAY_OF_MAPS = 12,
	MAP_DEVMAP = 14,
	MAP_CPUMAP = 16,
	MAP_RINGBUF = 27,
};
enum { MAP_NO_PREALLOC = 1 << 0, MAP_MMAPABLE = 1 << 10 };
enum { UPDATE_IF_NEW = 1 };
enum { LOOP_AGAIN, LOOP_STOP };

struct xdp_md {
	u32 data, data_end, data_meta, ingress_ifindex, rx_queue_index, egress_ifindex;
};

#define HELPER(number, result, name, ...) \
	static result (*const name)(__VA_ARGS__) __attribute__((unused)) = (void *)number

HELPER(1, void *, bpf_map_lookup_elem, void *map, const void *key);
HELPER(2, long, bpf_map_update_elem, void *map, const void *key, const void *value, u64 flags);
HELPER(3, long, bpf_map_delete_elem, void *map, const void *key);
HELPER(5, u64, bpf_ktime_get_ns, void);
HELPER(7, u32, bpf_get_prandom_u32, void);
HELPER(44, long, bpf_xdp_adjust_head, struct xdp_md *ctx, int delta);
HELPER(51, long, bpf_redirect_map, void *map, u64 key, u64 action_if_missing);
HELPER(65, long, bpf_xdp_adjust_tail, struct xdp_md *ctx, int delta);
HELPER(118, u64, bpf_jiffies64, void);
HELPER(131, void *, bpf_ringbuf_reserve, void *ring, u64 size, u64 flags);
HELPER(132, void, bpf_ringbuf_submit, void *record, u64 flags);
HELPER(160, u64, bpf_ktime_get_coarse_ns, void);
HELPER(181, long, bpf_loop, u32 most, void *step, void *context, u64 flags);
HELPER(188, u64, bpf_xdp_get_buff_len, struct xdp_md *ctx);
HELPER(189, long, bpf_xdp_load_bytes, struct xdp_md *ctx, u32 offset, void *to, u32 size);
HELPER(190, long, bpf_xdp_store_bytes, struct xdp_md *ctx, u32 offset, void *from, u32 size);

/* The value of an array map with one entry. */
INLINE void *only_entry(void *map)
{
	u32 first = 0;

	return bpf_map_lookup_elem(map, &first);
}

INLINE void *inner_map(void *maps, u32 number)
{
	return bpf_map_lookup_elem(maps, &number);
}

/* One if a < b, else zero, with no branch to mispredict. They must differ by under 2^63. */
INLINE u64 one_if_below(u64 a, u64 b)
{
	u64 difference = a - b;

	opaque(difference);
	difference >>= 63;
	opaque(difference);
	return difference;
}

/* The same, with all ones. Never AND or OR it with a constant: since Linux 6.12.75 and 6.18.16 the
 * verifier then follows both cases, and a few of those in a row are too many for it. */
INLINE u64 mask_if_below(u64 a, u64 b)
{
	s64 difference = a - b;

	opaque(difference);
	difference >>= 63;
	opaque(difference);
	return difference;
}

/* BPF has no instruction for this. Multiplying by a de Bruijn sequence gives each bit its own top. */
INLINE u64 lowest_bit(u64 bits)
{
	static const u8 places[64] = {
		0,  1,  48, 2,  57, 49, 28, 3,  61, 58, 50, 42, 38, 29, 17, 4,  62, 55, 59, 36, 53, 51,
		43, 22, 45, 39, 33, 30, 24, 18, 12, 5,  63, 47, 56, 27, 60, 41, 37, 16, 54, 35, 52, 21,
		44, 32, 23, 11, 46, 26, 40, 15, 34, 20, 31, 10, 25, 14, 19, 9,  13, 8,  7,  6,
	};

	return places[(bits & -bits) * 0x03f79d71b4cb0a89 >> 58];
}

INLINE u64 hash_step(u64 hash, u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

/* The high bits of the result are the good ones. */
INLINE u64 hash_finish(u64 hash)
{
	return hash * 0xd6e8feb86659fd93;
}
