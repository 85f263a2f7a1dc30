/* Totals that survive cleared counters, and their compact form. */
#include "fabric/tally.h"

#include <endian.h>
#include <string.h>

#include "util/alloc.h"

/*
 * All little-endian. The words are the totals, then what each total is ahead of the hardware, and
 * only those that are not zero are there. Most ports have no errors and were never cleared.
 */
struct packed_tally {
	uint64_t present;
	uint32_t known, wide;
	uint64_t words[];
};

#define NUM_WORDS (2 * NUM_COUNTERS)

uint64_t tally_read(struct tally *tally, enum counter counter, uint64_t value, bool wide)
{
	uint32_t bit = 1U << counter;
	uint64_t rise = 0;

	/* A counter of the other width is cleared apart, so its value says nothing about ours. */
	if (!(tally->known & bit))
		tally->total[counter] = value;
	else if (wide == !!(tally->wide & bit))
		rise = value >= tally->shown[counter] ? value - tally->shown[counter] : value;
	rise = MIN(rise, UINT64_MAX - tally->total[counter]);
	tally->total[counter] += rise;
	tally->shown[counter] = value;
	tally->known |= bit;
	tally->wide = wide ? tally->wide | bit : tally->wide & ~bit;
	return rise;
}

void tally_continue(struct tally *tally, const struct tally *earlier)
{
	struct tally joined = *earlier;

	for (int i = 0; i < NUM_COUNTERS; i++) {
		if (!(tally->known >> i & 1))
			continue;
		tally_read(&joined, i, tally->total[i], tally->wide >> i & 1);
		joined.total[i] = MAX(joined.total[i], tally->total[i]);
		joined.shown[i] = tally->shown[i];
	}
	*tally = joined;
}

static size_t size_with(uint64_t present)
{
	return sizeof(struct packed_tally) + __builtin_popcountll(present) * sizeof(uint64_t);
}

size_t tally_packed_size(const struct packed_tally *packed)
{
	return packed ? size_with(le64toh(packed->present)) : 0;
}

struct packed_tally *tally_pack(const struct tally *tally, struct packed_tally *old)
{
	uint64_t words[NUM_WORDS], present = 0;
	struct packed_tally *packed;
	size_t count = 0;

	for (int i = 0; i < NUM_WORDS; i++) {
		int counter = i % NUM_COUNTERS;
		uint64_t word = tally->total[counter] - (i == counter ? 0 : tally->shown[counter]);

		if (!word)
			continue;
		present |= UINT64_C(1) << i;
		words[count++] = htole64(word);
	}
	packed = xreallocarray(old, 1, size_with(present));
	packed->present = htole64(present);
	packed->known = htole32(tally->known);
	packed->wide = htole32(tally->wide);
	memcpy(packed->words, words, count * sizeof(*words));
	return packed;
}

static uint64_t word_of(const struct packed_tally *packed, unsigned index)
{
	uint64_t present = le64toh(packed->present), bit = UINT64_C(1) << index;

	return present & bit ? le64toh(packed->words[__builtin_popcountll(present & (bit - 1))]) :
			       0;
}

void tally_unpack(const struct packed_tally *packed, struct tally *tally)
{
	*tally = (struct tally){ 0 };
	if (!packed)
		return;
	tally->known = le32toh(packed->known);
	tally->wide = le32toh(packed->wide);
	for (int i = 0; i < NUM_COUNTERS; i++) {
		tally->total[i] = word_of(packed, i);
		tally->shown[i] = tally->total[i] - word_of(packed, NUM_COUNTERS + i);
	}
}

bool tally_packed_total(const struct packed_tally *packed, enum counter counter, uint64_t *total)
{
	if (!packed || !(le32toh(packed->known) >> counter & 1))
		return false;
	*total = word_of(packed, counter);
	return true;
}

struct packed_tally *tally_from_bytes(const void *bytes, size_t size)
{
	struct packed_tally head;

	if (size < sizeof(head))
		return NULL;
	memcpy(&head, bytes, sizeof(head));
	return tally_packed_size(&head) == size ? xmemdup(bytes, size) : NULL;
}
