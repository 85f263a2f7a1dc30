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

/* A snapshot while it is read from another manager: first the index, then what is new. */
struct snapshot_reading {
	struct snapshot *snapshot;
	struct byte_range *missing;
	size_t num_missing, next_missing;
	bool has_index;
};

/* @reading must be clear. Returns false if the sizes make no sense. */
bool snapshot_reading_begin(struct snapshot_reading *reading, uint64_t digest, uint32_t index_size,
			    uint32_t size);
void snapshot_reading_clear(struct snapshot_reading *reading);

/* The next bytes to ask for, at most @most; none if all that are known to be missing have been. */
struct byte_range snapshot_reading_next(struct snapshot_reading *reading, uint32_t most);

/*
 * Call it whenever all that was asked for is in. After the index, it fills in the chunks that @old,
 * which may be NULL, has too. Returns false if the index makes no sense.
 */
bool snapshot_reading_advance(struct snapshot_reading *reading, const struct snapshot *old);

bool snapshot_is_intact(const struct snapshot *snapshot);

/* The bytes of a section; NULL if it has none of that name. */
const void *snapshot_section(const struct snapshot *snapshot, const char *name, size_t *size);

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
