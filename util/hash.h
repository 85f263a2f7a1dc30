/* Running hashes that are the same on every machine, and never 0. Not for secrets. */
#ifndef UTIL_HASH_H
#define UTIL_HASH_H

#include <stddef.h>
#include <string.h>

#include "util/rng.h"

static inline uint64_t hash_number(uint64_t hash, uint64_t number)
{
	return mix64(mix64(hash + 1) + number) | 1;
}

static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
	hash = hash_number(hash, size);
	for (size_t i = 0; i < size; i++)
		hash = hash_number(hash, ((const uint8_t *)bytes)[i]);
	return hash;
}

static inline uint64_t hash_text(uint64_t hash, const char *text)
{
	return hash_bytes(hash, text, strlen(text));
}

#endif
