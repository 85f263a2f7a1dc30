/* A seeded generator (SplitMix64) whose sequence is the same on every machine. Not for keys. */
#ifndef UTIL_RNG_H
#define UTIL_RNG_H

#include <stdint.h>

struct rng {
	uint64_t state; /* initialise with the seed */
};

/* Scatters the bits of @x; also a good hash for GUIDs. */
static inline uint64_t mix64(uint64_t x)
{
	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
	return x ^ x >> 31;
}

static inline uint64_t rng_next(struct rng *rng)
{
	return mix64(rng->state += 0x9e3779b97f4a7c15ULL);
}

/* A number from 0 to @bound - 1. */
static inline uint32_t rng_below(struct rng *rng, uint32_t bound)
{
	return (rng_next(rng) >> 32) * bound >> 32;
}

/* Fills @order with the numbers below @count, in random order. */
static inline void rng_permutation(struct rng *rng, unsigned *order, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		unsigned other = rng_below(rng, i + 1);

		order[i] = other < i ? order[other] : i;
		order[other] = i;
	}
}

#endif
