/* Totals that survive cleared counters, and their compact form. */
#include "fabric/tally.h"

#include <endian.h>
#include <string.h>

#include "util/alloc.h"

/*
 * One page for each PAGE_COUNTERS counters, up to the last that has been read. All little-endian.
 * The words are the totals, then what each total is ahead of the hardware, and only those that are
 * not zero are there. Most ports have no errors and were never cleared.
 */
struct packed_tally {
	uint64_t present;
	uint32_t known, wide;
	uint64_t words[];
};

/* Release 0.1.0 had this many counters, and so one page. */
#define PAGE_COUNTERS 22
#define PAGE_BITS     (COUNTER_BIT(PAGE_COUNTERS) - 1)
#define NUM_PAGES     howmany(NUM_COUNTERS, PAGE_COUNTERS)
#define LARGEST_PAGE  (sizeof(struct packed_tally) + sizeof(uint64_t) * 2 * PAGE_COUNTERS)

/* In present. */
#define PAGE_FOLLOWS (UINT64_C(1) << 63)

uint64_t tally_read(struct tally *tally, enum counter counter, uint64_t value, bool wide)
{
	uint64_t bit = COUNTER_BIT(counter);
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

static size_t page_size(const struct packed_tally *page)
{
	return sizeof(*page) +
	       __builtin_popcountll(le64toh(page->present) & ~PAGE_FOLLOWS) * sizeof(uint64_t);
}

static const struct packed_tally *next_page(const struct packed_tally *page)
{
	if (!(le64toh(page->present) & PAGE_FOLLOWS))
		return NULL;
	return (const void *)((const char *)page + page_size(page));
}

size_t tally_packed_size(const struct packed_tally *packed)
{
	size_t size = 0;

	for (; packed; packed = next_page(packed))
		size += page_size(packed);
	return size;
}

static void pack_page(const struct tally *tally, unsigned first, struct packed_tally *page)
{
	uint64_t present = tally->known >> first > PAGE_BITS ? PAGE_FOLLOWS : 0;
	size_t count = 0;

	for (unsigned i = 0; i < 2 * PAGE_COUNTERS; i++) {
		unsigned counter = first + i % PAGE_COUNTERS;
		uint64_t word;

		if (counter >= NUM_COUNTERS)
			continue;
		word = tally->total[counter] - (i < PAGE_COUNTERS ? 0 : tally->shown[counter]);
		if (!word)
			continue;
		present |= UINT64_C(1) << i;
		page->words[count++] = htole64(word);
	}
	page->present = htole64(present);
	page->known = htole32(tally->known >> first & PAGE_BITS);
	page->wide = htole32(tally->wide >> first & PAGE_BITS);
}

struct packed_tally *tally_pack(const struct tally *tally, struct packed_tally *old)
{
	struct packed_tally *packed = xmalloc(NUM_PAGES * LARGEST_PAGE);
	size_t size = 0;

	for (unsigned first = 0; !first || tally->known >> first; first += PAGE_COUNTERS) {
		struct packed_tally *page = (void *)((char *)packed + size);

		pack_page(tally, first, page);
		size += page_size(page);
	}
	old = memcpy(xreallocarray(old, 1, size), packed, size);
	free(packed);
	return old;
}

static uint64_t word_of(const struct packed_tally *page, unsigned index)
{
	uint64_t present = le64toh(page->present), bit = UINT64_C(1) << index;

	return present & bit ? le64toh(page->words[__builtin_popcountll(present & (bit - 1))]) : 0;
}

void tally_unpack(const struct packed_tally *packed, struct tally *tally)
{
	*tally = (struct tally){ 0 };
	for (unsigned i = 0; packed && i < NUM_COUNTERS; i++) {
		unsigned place = i % PAGE_COUNTERS;

		tally->known |= (uint64_t)(le32toh(packed->known) >> place & 1) << i;
		tally->wide |= (uint64_t)(le32toh(packed->wide) >> place & 1) << i;
		tally->total[i] = word_of(packed, place);
		tally->shown[i] = tally->total[i] - word_of(packed, PAGE_COUNTERS + place);
		if (place == PAGE_COUNTERS - 1)
			packed = next_page(packed);
	}
}

bool tally_packed_total(const struct packed_tally *packed, enum counter counter, uint64_t *total)
{
	unsigned place = counter;

	for (; packed && place >= PAGE_COUNTERS; place -= PAGE_COUNTERS)
		packed = next_page(packed);
	if (!packed || !(le32toh(packed->known) >> place & 1))
		return false;
	*total = word_of(packed, place);
	return true;
}

struct packed_tally *tally_from_bytes(const void *bytes, size_t size)
{
	struct packed_tally head;
	size_t at = 0;

	do {
		if (at + sizeof(head) > size)
			return NULL;
		memcpy(&head, (const char *)bytes + at, sizeof(head));
		at += page_size(&head);
	} while (le64toh(head.present) & PAGE_FOLLOWS);
	return at == size ? xmemdup(bytes, size) : NULL;
}
