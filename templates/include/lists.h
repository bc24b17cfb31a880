/* The tables of list files. Their sizes and places are written into the object file after clang has
 * made it, at the labels here. To the verifier they are constants like any other. */
#pragma once

#include "tables.h"

#define PARAMETER(number)                                                           \
	({                                                                          \
		u64 parameter;                                                      \
		asm volatile("xdpp_parameter_" #number "_%=: %0 = 0" : "=r"(parameter)); \
		parameter;                                                          \
	})

/* They lie past the end of `tables`, as clang knows it. */
#define IN_LISTS(offset)                        \
	({                                      \
		const void *lists = tables.lists; \
		opaque(lists);                  \
		lists + (offset);               \
	})
