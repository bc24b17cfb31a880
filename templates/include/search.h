/* Looks for many texts in one pass over a copy of the payload. searches.py explains the tables.
 * Needs SEARCH_PASSES, and MOST_TEXTS: the most of any pass. */
#pragma once

#include "packet.h"

#define SEARCH_REACH 1500
#define BLOCK_GRAMS 16 /* are read with no branch */
#define BITS_A_CHAIN 7
#define FOUND_WORDS ((MOST_TEXTS + 63) / 64)

/* Eight bytes of a text. The next eight are in the compare that follows. */
struct compare {
	u64 value, mask;
	u32 next; /* another text whose gram this may be, or zero */
	u32 text;
	u16 back; /* from the gram to the start of the text */
	u16 offset, length, within;
};

/* Too large for the stack. And the verifier does not track what a map holds, so the loop is quick
 * to verify. */
struct haystack {
	u8 bytes[SEARCH_REACH + 8 * BLOCK_GRAMS + 4]; /* those past `size` are an earlier packet's */
	u32 size;
	u32 block; /* where the next one starts */
	u32 marked; /* a bit for each gram of the last block that is still to try */
	u32 gram, compare; /* what is being tried */
	u32 finds;
	u64 found[SEARCH_PASSES][FOUND_WORDS];
};

struct {
	__uint(type, MAP_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct haystack);
} haystack SEC(".maps");

struct pass {
	u32 number, texts, stride, gram_mask, filter_bits;
	const u8 *filter;
	const u32 *chains;
	const struct compare *compares;
	u32 compare_count;
};

INLINE u64 hash_of_gram(struct pass pass, const u8 *gram)
{
	return (u64)(*(const u32 *)gram & pass.gram_mask) * 0x9e3779b100000000 >> (64 - pass.filter_bits);
}

INLINE long read_block(struct pass pass, struct haystack *hay)
{
	u64 start = hay->block, left = hay->size - start;
	u32 marked = 0;

	if (start >= hay->size || !is_below(start, SEARCH_REACH))
		return LOOP_STOP;
	unrolled for (int each = BLOCK_GRAMS - 1; each >= 0; each--) {
		marked = 2 * marked + pass.filter[hash_of_gram(pass, hay->bytes + start + each * pass.stride)];
		opaque(marked);
	}
	hay->marked = marked;
	hay->block = start + BLOCK_GRAMS * pass.stride;
	return marked || left > BLOCK_GRAMS * pass.stride ? LOOP_AGAIN : LOOP_STOP;
}

INLINE long take_gram(struct pass pass, struct haystack *hay)
{
	u64 gram = hay->block - (BLOCK_GRAMS - lowest_bit(hay->marked)) * pass.stride;

	if (gram >= hay->size || !is_below(gram, SEARCH_REACH))
		return LOOP_STOP;
	hay->marked &= hay->marked - 1;
	hay->gram = gram;
	hay->compare = pass.chains[hash_of_gram(pass, hay->bytes + gram) >> BITS_A_CHAIN];
	return LOOP_AGAIN;
}

INLINE long compare_word(struct pass pass, struct haystack *hay)
{
	u64 number = hay->compare, start, end, at, word, bit;
	const struct compare *compare;

	if (!is_below(number, pass.compare_count))
		return LOOP_STOP;
	compare = pass.compares + number;
	start = (u64)hay->gram - compare->back;
	end = start + compare->length;
	at = start + compare->offset;
	hay->compare = compare->next;
	if (start > end || end > hay->size || end > compare->within || !is_below(at, SEARCH_REACH) ||
	    (*(const u64 *)(hay->bytes + at) & compare->mask) != compare->value)
		return LOOP_AGAIN;
	if (at + 8 < end) {
		hay->compare = number + 1;
		return LOOP_AGAIN;
	}
	if (!hay->finds)
		unrolled for (int each = 0; each < FOUND_WORDS; each++)
			WRITE_ONCE(hay->found[pass.number][each], 0);
	word = compare->text / 64;
	bit = 1ULL << compare->text % 64;
	if (!is_below(word, FOUND_WORDS) || hay->found[pass.number][word] & bit)
		return LOOP_AGAIN;
	hay->found[pass.number][word] |= bit;
	return ++hay->finds == pass.texts ? LOOP_STOP : LOOP_AGAIN;
}

/* One loop does all three jobs, since each nested one would take a frame of the stack. */
INLINE long search_step(struct pass pass, struct haystack *hay)
{
	if (unlikely(hay->compare))
		return compare_word(pass, hay);
	return unlikely(hay->marked) ? take_gram(pass, hay) : read_block(pass, hay);
}

/* Two bits of `searched` for each pass. */
#define HAS_RUN(pass) (1 << 2 * (pass))
#define HAS_FOUND(pass) (2 << 2 * (pass))

INLINE int search(struct xdp_md *ctx, struct packet *p, u32 pass, u32 within, void *step, u32 most_steps)
{
	struct haystack *hay = only_entry(&haystack);
	u64 last;

	if (!p || !hay)
		return 0;
	p->searched |= HAS_RUN(pass);
	last = p->end - p->payload;
	last = (last < within ? last : within) - 1;
	if (!is_below(last, within) || bpf_xdp_load_bytes(ctx, p->payload, hay->bytes, last + 1))
		return 0;
	hay->size = last + 1;
	hay->block = hay->marked = hay->compare = hay->finds = 0;
	bpf_loop(most_steps, step, &hay, 0);
	if (hay->finds)
		p->searched |= HAS_FOUND(pass);
	return 0;
}

INLINE bool was_found(const struct packet *p, u32 pass, u32 text)
{
	struct haystack *hay;
	u64 word = text / 64;

	if (likely(!(p->searched & HAS_FOUND(pass))))
		return false;
	hay = only_entry(&haystack);
	return hay && is_below(word, FOUND_WORDS) && hay->found[pass][word] >> text % 64 & 1;
}
