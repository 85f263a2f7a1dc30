/* One-way functions, for secrets. */
#ifndef UTIL_DIGEST_H
#define UTIL_DIGEST_H

#include <stddef.h>
#include <stdint.h>

#define DIGEST_SIZE 32

/* SHA-256. */
void digest_of(const void *data, size_t size, uint8_t digest[DIGEST_SIZE]);

/* HMAC-SHA-256. */
void digest_keyed(const void *key, size_t key_size, const void *data, size_t size,
		  uint8_t digest[DIGEST_SIZE]);

#endif
