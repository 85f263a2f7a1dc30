/*
 * The 64-bit totals of one port, built from readings of hardware counters that saturate and that
 * anybody may clear. A total never goes back.
 */
#ifndef FABRIC_TALLY_H
#define FABRIC_TALLY_H

#include <stddef.h>
#include <stdint.h>

#include "fabric/counters.h"

/* Start it zeroed. Masks have bit n for enum counter n. */
struct tally {
	uint64_t total[NUM_COUNTERS];
	uint64_t shown[NUM_COUNTERS]; /* by the hardware, when it was last read */
	uint64_t known;		      /* has been read */
	uint64_t wide;		      /* from the wider of two forms of the counter */
};

/*
 * Takes a reading of one counter, and returns by how much its total rose. The first reading
 * becomes the total, and is no rise.
 */
uint64_t tally_read(struct tally *tally, enum counter counter, uint64_t value, bool wide);

/* Makes @tally go on from an @earlier one of the same port, of which it knew nothing. */
void tally_continue(struct tally *tally, const struct tally *earlier);

/* A tally without its zeros, for keeping; its bytes mean the same on every machine. */
struct packed_tally;

/* Reuses or frees @old, which may be NULL. Free the result with free(). */
struct packed_tally *tally_pack(const struct tally *tally, struct packed_tally *old);

/* These take NULL as a port that has not been read. */
void tally_unpack(const struct packed_tally *packed, struct tally *tally);
size_t tally_packed_size(const struct packed_tally *packed);
/* Returns false if the port lacks that counter. */
bool tally_packed_total(const struct packed_tally *packed, enum counter counter, uint64_t *total);

/* A copy of @size stored bytes, or NULL if they are not a packed tally. */
struct packed_tally *tally_from_bytes(const void *bytes, size_t size);

#endif
