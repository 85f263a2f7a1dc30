/* Compares a record with a query, component by component, on the wire. Pure. */
#ifndef SM_SA_MATCH_H
#define SM_SA_MATCH_H

#include "mad/sa_records.h"

/* A component is its width in bits, ORed with one of these. */
enum match_rule {
	MATCH_EXACT = 0,
	MATCH_ANY = 0x1000,  /* reserved, or a hint */
	MATCH_PKEY = 0x2000, /* without the membership bit */
	MATCH_TEXT = 0x3000, /* up to its terminator */
	MATCH_BITS = 0x4000, /* has at least these bits */
	/* These two count only together with their selector, which is the component before. */
	MATCH_ORDERED = 0x5000,
	MATCH_RATE = 0x6000,
	/* Exact, or with bit 31 or 30 of the modifier as MATCH_BITS. */
	MATCH_CAPABILITIES = 0x7000,
	MATCH_CAPABILITIES2 = 0x8000,
};

#define COMPONENT_WIDTH 0x0fff

/* A record is its components in order, without gaps. Bit n of a component mask is the nth. */
struct layout {
	const uint16_t *components;
	size_t count;
};

#define LAYOUT(components)                                             \
	{                                                              \
		components, sizeof(components) / sizeof(*(components)) \
	}

#define COMPONENT(n) (UINT64_C(1) << (n))
#define MATCHED	     (-1)

/* The first component of @mask in which @record is not as @asked, or MATCHED. */
int match_record(struct layout layout, uint64_t mask, uint32_t modifier, const uint8_t *asked,
		 const uint8_t *record);

/* Whether @mask has the value at component @n, and its selector. */
static inline bool mask_selects(uint64_t mask, unsigned n)
{
	return (mask >> (n - 1) & 3) == 3;
}

#endif
