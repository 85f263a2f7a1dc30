/* Disjoint sets of the numbers below a count. A set is named after its lowest member. */
#ifndef UTIL_SETS_H
#define UTIL_SETS_H

#include <stdbool.h>
#include <stdint.h>

#include "util/alloc.h"

/* Puts each number into a set of its own. */
static inline uint32_t *sets_reset(uint32_t *sets, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		sets[i] = i;
	return sets;
}

/* The same in a new array, to be freed. */
static inline uint32_t *sets_create(uint32_t count)
{
	return sets_reset(xcalloc(count, sizeof(uint32_t)), count);
}

static inline uint32_t sets_find(uint32_t *sets, uint32_t member)
{
	while (sets[member] != member)
		member = sets[member] = sets[sets[member]];
	return member;
}

/* Returns whether the two were apart. */
static inline bool sets_join(uint32_t *sets, uint32_t a, uint32_t b)
{
	a = sets_find(sets, a);
	b = sets_find(sets, b);
	if (a < b)
		sets[b] = a;
	else
		sets[a] = b;
	return a != b;
}

#endif
