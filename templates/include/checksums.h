/* The Internet checksum. Words are added as they lie in memory. */
#pragma once

#include "kernel.h"

INLINE u64 sum_words(const void *bytes, int size, u64 sum)
{
	barrier(); /* the bytes were written as other types */
	unrolled for (int word = 0; word < size / 4; word++)
		sum += ((const u32 *)bytes)[word];
	return sum;
}

INLINE u16 checksum(u64 sum)
{
	sum = (sum & 0xffffffff) + (sum >> 32);
	unrolled for (int folds = 0; folds < 3; folds++)
		sum = (sum & 0xffff) + (sum >> 16);
	return ~sum;
}
