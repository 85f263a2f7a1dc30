/*
 * One text in terms of another. A snapshot's chunks cost a kilobyte or two for each place that has
 * changed, which is too much where an SMP carries 64 bytes and a controller waits for each change.
 *
 *   its size (4), and then for each step: a count (4) of new bytes, those bytes, and the offset (4)
 *   and size (4) of what follows them from the base
 */
#ifndef SM_HA_REPLICATION_DIFFERENCE_H
#define SM_HA_REPLICATION_DIFFERENCE_H

#include "util/pack.h"

#define DIFFERENCE_MAX_SIZE 65536

/* Fills @out, which must be empty. Returns false, and leaves it so, if it would be too long. */
bool difference_make(const uint8_t *base, size_t base_size, const uint8_t *text, size_t size,
		     struct packer *out);

/* Returns whether @in, which may be anything, fills exactly the @size bytes of @text. */
bool difference_apply(const uint8_t *base, size_t base_size, struct unpacker in, uint8_t *text,
		      size_t size);

#endif
