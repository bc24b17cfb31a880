/* Finds the rules that match a packet, from a bit for each of their terms and each field.
 *
 * The bits come in groups of up to a cache line. A field's value picks a row, which marks the groups
 * in which it has any bit, and names its line for each. Only groups that all fields mark are read.
 * Where rules overlap so much that most are marked, a joint summary of all fields marks them instead. */
#pragma once

#include "counters.h"
#include "tables.h"

#define MOST_WORDS 8
#define FIELDS_AT_ONCE 4 /* as many lines as there are registers to spare */
#define PLACE(array) __builtin_offsetof(typeof(tables), array)
#define NO_MATCH 0x7fffffff /* after every decision */

struct line {
	u64 words[MOST_WORDS];
};

/* Where one field's arrays are in the tables, and their sizes. All are constants. */
struct field {
	u64 rows, row_count, row_bytes;
	u64 lines, line_count;
	bool is_wide;
	u64 cell_shift, cell_stride; /* from its class to a place in the joint summary */
};

struct classifier {
	const void *tables;
	const u32 *classes; /* of the packet, for each field */
	const struct field *fields;
	int field_count, group_count, words;
	u64 results, term_count;
	u64 joint, cell_count; /* zero if it has no joint summary */
};

/* Worked out afresh each time. Were the addresses kept, many fields would overflow the stack. */
INLINE const void *item_at(struct classifier table, u64 array, u64 number, u64 count, u64 size)
{
	const void *item = table.tables;

	opaque(number);
	if (unlikely(number >= count))
		number = 0;
	opaque(number);
	opaque(item);
	item += array + number * size;
	opaque(item);
	return item;
}

INLINE const u64 *row_of(struct classifier table, int each)
{
	struct field field = table.fields[each];

	return item_at(table, field.rows, READ_ONCE(table.classes[each]), field.row_count, field.row_bytes);
}

INLINE const u64 *line_of(struct classifier table, int each, u64 group)
{
	struct field field = table.fields[each];
	const void *numbers = row_of(table, each) + 1;
	u64 line = field.is_wide ? ((const u32 *)numbers)[group] : ((const u16 *)numbers)[group];

	return item_at(table, field.lines, line, field.line_count, table.words * sizeof(u64));
}

INLINE u64 marked_groups(struct classifier table)
{
	u64 groups = ~0ULL, cell = 0;

	if (table.cell_count) {
		unrolled for (int each = 0; each < table.field_count; each++)
			cell += (READ_ONCE(table.classes[each]) >> table.fields[each].cell_shift) * table.fields[each].cell_stride;
		return *(const u64 *)item_at(table, table.joint, cell, table.cell_count, sizeof(u64));
	}
	unrolled for (int each = 0; each < table.field_count; each++)
		groups &= *row_of(table, each);
	return groups;
}

/* The terms of one group, which must exist, that the packet matches. Returns whether there are any. */
INLINE bool match_group(struct classifier table, u64 group, struct line *matched)
{
	u64 any = 0;

	unrolled for (int first = 0; first < table.field_count; first += FIELDS_AT_ONCE) {
		int count = table.field_count - first < FIELDS_AT_ONCE ? table.field_count - first : FIELDS_AT_ONCE;
		const u64 *lines[FIELDS_AT_ONCE];

		any = 0;
		unrolled for (int each = 0; each < FIELDS_AT_ONCE; each++)
			lines[each] = each < count ? line_of(table, first + each, group) : NULL;
		unrolled for (int word = 0; word < table.words; word++) {
			u64 bits = first ? READ_ONCE(matched->words[word]) : ~0ULL;

			unrolled for (int each = 0; each < FIELDS_AT_ONCE; each++)
				bits &= each < count ? lines[each][word] : ~0ULL;
			WRITE_ONCE(matched->words[word], bits);
			any |= bits;
			opaque(any);
		}
	}
	return any;
}

/* The lowest bit of a line that has one, with no branch to mispredict. */
INLINE u64 lowest_term(struct classifier table, const struct line *matched)
{
	u64 bits = READ_ONCE(matched->words[table.words - 1]), place = 0;

	unrolled for (int word = table.words - 2; word >= 0; word--) {
		u64 own = READ_ONCE(matched->words[word]);
		s64 is_set = own | -own;

		opaque(is_set);
		is_set >>= 63;
		opaque(is_set);
		bits = own | (bits & ~is_set);
		place = (place + 64) & ~is_set;
	}
	return place + lowest_bit(bits);
}

INLINE u32 decision_at(struct classifier table, u64 group, u64 term)
{
	return *(const u32 *)item_at(table, table.results, group * table.words * 64 + term,
				     table.term_count, sizeof(u32));
}

/* Takes the next of the marked groups, and returns whether the search is over. */
INLINE bool try_next(struct classifier table, u64 *groups, u64 *group, struct line *matched)
{
	if (!*groups)
		return true;
	*group = table.group_count > 1 ? lowest_bit(*groups) : 0;
	/* It never is. Going on with `matched` unwritten would trip a bug in the verifier of Linux 6.18. */
	if (!is_below(*group, table.group_count)) {
		*groups = 0;
		return true;
	}
	if (match_group(table, *group, matched))
		return true;
	*groups &= *groups - 1;
	return false;
}

/* How far the counting of one packet has come. */
struct tally {
	struct line matched; /* what is left of `group` */
	u64 groups;          /* those after it */
	u32 group, has_matches;
	u32 last, limit; /* the decision of the rule that was counted last, and the packet's own */
	u32 length;
};

/* Counts the next rule that matches, or moves on a group. Returns whether there may be more. */
INLINE bool count_next(struct classifier table, struct tally *tally)
{
	u64 term, word, rest = 0;
	u32 decision;

	if (!tally->has_matches) {
		u64 group = tally->group = lowest_bit(tally->groups);

		tally->groups &= tally->groups - 1;
		if (!is_below(group, table.group_count) || !match_group(table, group, &tally->matched))
			return tally->groups;
	}
	term = lowest_term(table, &tally->matched);
	decision = decision_at(table, tally->group, term);
	if (decision > tally->limit)
		return false;
	if (decision != tally->last) /* several terms of one rule can match */
		count(decision >> 3, tally->length);
	tally->last = decision;
	word = term / 64;
	if (is_below(word, table.words))
		tally->matched.words[word] &= tally->matched.words[word] - 1;
	unrolled for (int each = 0; each < table.words; each++)
		rest |= tally->matched.words[each];
	tally->has_matches = rest != 0;
	return rest | tally->groups;
}
