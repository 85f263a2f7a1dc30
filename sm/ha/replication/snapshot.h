/*
 * All sections at one moment, as one row of bytes:
 *
 *   index     for each chunk of the contents: its hash (8) and size (2)
 *   contents  for each section: its name, its size (4) and its bytes
 *
 * Where a chunk ends depends only on the bytes just before, so an insertion changes one chunk and
 * a standby that holds an older snapshot reads little more than the index.
 */
#ifndef SM_HA_REPLICATION_SNAPSHOT_H
#define SM_HA_REPLICATION_SNAPSHOT_H

#include <stdbool.h>

#include "sm/core/section.h"

/* Many times what a full subnet needs. */
#define SNAPSHOT_MAX_SIZE (256U << 20)

struct snapshot {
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
struct snapshot *snapshot_take(const struct bound_section *sections, const struct snapshot *last);
bool snapshot_is_current(const struct bound_section *sections, const struct snapshot *snapshot);

/* An empty one to be filled, or NULL if the sizes make no sense. */
struct snapshot *snapshot_expect(uint64_t digest, uint32_t index_size, uint32_t size);

/*
 * Once @snapshot has its index: fills in the chunks that @old, which may be NULL, has too, and
 * lists the rest in a new array. Returns false if the index makes no sense.
 */
bool snapshot_reuse(struct snapshot *snapshot, const struct snapshot *old,
		    struct byte_range **missing, size_t *count);

bool snapshot_is_intact(const struct snapshot *snapshot);

/*
 * Imports each section that differs from the one in @old, which may be NULL. Returns -1 if one is
 * missing or refused; the others are imported all the same.
 */
int snapshot_import(const struct bound_section *sections, const struct snapshot *snapshot,
		    const struct snapshot *old, struct error *err);

/* A new snapshot has one user. Releasing NULL does nothing. */
struct snapshot *snapshot_use(struct snapshot *snapshot);
void snapshot_release(struct snapshot *snapshot);

#endif
