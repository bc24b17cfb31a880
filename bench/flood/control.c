/* The least that a filter can do: one compare. It counts the frames whose IPv4 source is in
 * NETWORK, and gives them VERDICT. */
#include "include/kernel.h"

enum { SOURCE_OFFSET = 26 };

struct {
	__uint(type, MAP_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, u64);
} counter SEC(".maps");

SEC("xdp.frags") int control(struct xdp_md *ctx)
{
	u32 *source = (void *)(long)ctx->data + SOURCE_OFFSET;
	u64 *count = only_entry(&counter);

	if (!count || (void *)(source + 1) > (void *)(long)ctx->data_end)
		return XDP_PASS;
	if ((swap32(*source) & MASK) != NETWORK)
		return XDP_PASS;
	++*count; /* only the one NAPI thread runs this */
	return VERDICT;
}
