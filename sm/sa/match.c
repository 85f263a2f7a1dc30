/* The rules by which components match. */
#include "sm/sa/match.h"

#include <string.h>

#define MODIFIER_HAS_CAPABILITIES  0x80000000U
#define MODIFIER_HAS_CAPABILITIES2 0x40000000U

#define SELECTOR_BITS 2

struct component {
	unsigned bits;
	enum match_rule rule;
};

/* At most 32 bits, @at bits from the start. */
static uint32_t extract(const uint8_t *wire, unsigned at, unsigned bits)
{
	unsigned end = at + bits;
	uint64_t word = 0;

	for (unsigned byte = at / 8; byte * 8 < end; byte++)
		word = word << 8 | wire[byte];
	return word >> (-end % 8) & ((UINT64_C(1) << bits) - 1);
}

static bool satisfies(unsigned selector, unsigned asked, unsigned value)
{
	switch (selector) {
	case UMAD_SA_SELECTOR_GREATER_THAN:
		return value > asked;
	case UMAD_SA_SELECTOR_LESS_THAN:
		return value < asked;
	case UMAD_SA_SELECTOR_EXACTLY:
		return value == asked;
	default:
		return true;
	}
}

static bool number_matches(struct component component, uint32_t modifier, const uint8_t *asked,
			   const uint8_t *record, unsigned at)
{
	uint32_t wanted = extract(asked, at, component.bits);
	uint32_t value = extract(record, at, component.bits);
	bool has_bits = (value & wanted) == wanted;

	switch (component.rule) {
	case MATCH_PKEY:
		return (value | PKEY_FULL_MEMBER) == (wanted | PKEY_FULL_MEMBER);
	case MATCH_ORDERED:
		return satisfies(extract(asked, at - SELECTOR_BITS, SELECTOR_BITS), wanted, value);
	case MATCH_RATE:
		return satisfies(extract(asked, at - SELECTOR_BITS, SELECTOR_BITS),
				 sa_rate_mbps(wanted), sa_rate_mbps(value));
	case MATCH_CAPABILITIES:
		return modifier & MODIFIER_HAS_CAPABILITIES ? has_bits : value == wanted;
	case MATCH_CAPABILITIES2:
		return modifier & MODIFIER_HAS_CAPABILITIES2 ? has_bits : value == wanted;
	case MATCH_BITS:
		return has_bits;
	default:
		return value == wanted;
	}
}

static bool component_matches(struct component component, uint32_t modifier, const uint8_t *asked,
			      const uint8_t *record, unsigned at)
{
	if (component.rule == MATCH_TEXT)
		return !strncmp((const char *)asked + at / 8, (const char *)record + at / 8,
				component.bits / 8);
	if (component.bits > 32)
		return !memcmp(asked + at / 8, record + at / 8, component.bits / 8);
	return number_matches(component, modifier, asked, record, at);
}

int match_record(struct layout layout, uint64_t mask, uint32_t modifier, const uint8_t *asked,
		 const uint8_t *record)
{
	unsigned at = 0;

	for (unsigned n = 0; n < layout.count && mask >> n;
	     at += layout.components[n++] & COMPONENT_WIDTH) {
		struct component component = { layout.components[n] & COMPONENT_WIDTH,
					       layout.components[n] & ~COMPONENT_WIDTH };
		bool has_selector = component.rule == MATCH_ORDERED || component.rule == MATCH_RATE;

		if (!(mask & COMPONENT(n)) || component.rule == MATCH_ANY ||
		    (has_selector && !mask_selects(mask, n)))
			continue;
		if (!component_matches(component, modifier, asked, record, at))
			return (int)n;
	}
	return MATCHED;
}
