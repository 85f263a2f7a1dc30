/*
 * All sections at one moment, as one row of bytes:
 *
 *   index     for each chunk of the contents: its hash (8) and size (2)
 *   contents  for each section: its name, its size (4) and its bytes
 *
 * Where a chunk ends depends only on the bytes just before, so an insertion changes one chunk and
 * a standby that holds an older bundle reads little more than the index.
 */
#ifndef SM_HA_REPLICATION_SNAPSHOT_H
#define SM_HA_REPLICATION_SNAPSHOT_H

#include <stdbool.h>

#include "sm/core/section.h"

/* Many times what a full subnet needs. */
#define BUNDLE_MAX_SIZE (256U << 20)

struct bundle {
	uint64_t digest; /* of the contents */
	uint32_t index_size, size;
	unsigned users;
	uint64_t *changes; /* of each section, if it was taken here */
	uint8_t *bytes;
};

struct byte_range {
	uint32_t offset, size;
};

/* Sections that have not changed are taken from @last, which may be NULL. */
struct bundle *bundle_take(const struct bound_section *sections, const struct bundle *last);
bool bundle_is_current(const struct bound_section *sections, const struct bundle *bundle);

/* An empty one to be filled, or NULL if the sizes make no sense. */
struct bundle *bundle_expect(uint64_t digest, uint32_t index_size, uint32_t size);

/*
 * Once @bundle has its index: fills in the chunks that @old, which may be NULL, has too, and
 * lists the rest in a new array. Returns false if the index makes no sense.
 */
bool bundle_reuse(struct bundle *bundle, const struct bundle *old, struct byte_range **missing,
		  size_t *count);

bool bundle_is_intact(const struct bundle *bundle);

/*
 * Imports each section that differs from the one in @old, which may be NULL. Returns -1 if one is
 * missing or refused; the others are imported all the same.
 */
int bundle_import(const struct bound_section *sections, const struct bundle *bundle,
		  const struct bundle *old, struct error *err);

/* A new bundle has one user. Releasing NULL does nothing. */
struct bundle *bundle_use(struct bundle *bundle);
void bundle_release(struct bundle *bundle);

#endif
