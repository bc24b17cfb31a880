/* Takes a packet through the rules with effects that a classifier finds for it, in order.
 *
 * Finding them, running them and finishing the one that decides are calls side by side, so that the
 * stack holds one at a time. */
#pragma once

#include "classifier.h"

#define GROUPS_A_SEARCH 4
#define UNFINISHED 7 /* in place of an action; the decision then names a term */

/* What a term's rule does: a shape for each part, and the numbers that those shapes read. */
struct record {
	u16 rule, residual, meter, action;
	u64 data[];
};

struct walk {
	u64 groups;  /* those that may still hold a candidate */
	u64 pending; /* the candidates in the word before `next_word` */
	u16 next_word;
	u16 last_rule; /* several of its terms can match */
	u32 decision;
};

struct walker {
	struct xdp_md *ctx;
	struct packet *p;
	struct walk walk;
};

typedef int walk_function(struct xdp_md *ctx, struct packet *p, struct walk *walk);

/* Moves on to the next word that has candidates, or at least past a few groups. */
INLINE void find_candidates(struct classifier table, struct walk *walk)
{
	u64 groups = walk->groups & marked_groups(table), group = 0, word, later = 0;
	struct line matched;
	bool is_over = false;

	unrolled for (int each = 0; each < GROUPS_A_SEARCH; each++)
		is_over = is_over || (each < table.group_count && try_next(table, &groups, &group, &matched));
	walk->groups = groups;
	if (!is_over || !groups)
		return;
	group *= table.words;
	unrolled for (int each = 0; each < table.words - 1; each++)
		matched.words[each] &= ~mask_if_below(group + each, walk->next_word);
	word = table.words > 1 ? lowest_term(table, &matched) / 64 : 0;
	unrolled for (int each = 0; each < table.words; each++) {
		u64 bits = READ_ONCE(matched.words[each]), is_later = each ? mask_if_below(word, each) : 0;

		walk->pending |= bits & ~is_later; /* the earlier ones are empty */
		later |= bits & is_later;
	}
	walk->next_word = group + word + 1;
	walk->groups = later ? groups : groups & (groups - 1);
}

INLINE const struct record *record_of(struct classifier table, u64 term, u64 record_words)
{
	return item_at(table, table.results, term, table.term_count, record_words * sizeof(u64));
}

/* NULL if its rule has just run. */
INLINE const struct record *take_candidate(struct classifier table, struct walk *walk, u64 record_words)
{
	u64 term = (walk->next_word - 1) * 64 + lowest_bit(walk->pending);
	const struct record *record = record_of(table, term, record_words);

	walk->decision = DECISION(term, UNFINISHED);
	walk->pending &= walk->pending - 1;
	if (record->rule == walk->last_rule)
		return NULL;
	walk->last_rule = record->rule;
	return record;
}

INLINE long walk_on(struct walker *walker, walk_function *find, walk_function *run)
{
	struct walk *walk = &walker->walk;

	if (!walk->pending)
		find(walker->ctx, walker->p, walk);
	if (walk->pending && (walk->decision = run(walker->ctx, walker->p, walk)))
		return LOOP_STOP;
	return walk->pending | walk->groups ? LOOP_AGAIN : LOOP_STOP;
}
