/* Table-driven conversion between wire and host structures. */
#include "mad/field.h"

#include <string.h>

static uint64_t field_mask(const struct field *field)
{
	return UINT64_MAX >> (64 - field->bits);
}

static void store_host(void *at, unsigned size, uint64_t value)
{
	if (size == 1)
		*(uint8_t *)at = value;
	else if (size == 2)
		*(uint16_t *)at = value;
	else if (size == 4)
		*(uint32_t *)at = value;
	else
		*(uint64_t *)at = value;
}

static uint64_t load_host(const void *at, unsigned size)
{
	if (size == 1)
		return *(const uint8_t *)at;
	if (size == 2)
		return *(const uint16_t *)at;
	return size == 4 ? *(const uint32_t *)at : *(const uint64_t *)at;
}

void fields_decode(const struct field *fields, size_t count, const void *wire, void *host)
{
	for (const struct field *f = fields; f < fields + count; f++) {
		const uint8_t *bytes = (const uint8_t *)wire + f->wire_offset;
		uint64_t word = bytes[0];

		for (unsigned i = 1; i < f->wire_size; i++)
			word = word << 8 | bytes[i];
		store_host((char *)host + f->host_offset, f->host_size,
			   word >> f->shift & field_mask(f));
	}
}

void fields_encode(const struct field *fields, size_t count, const void *host, void *wire)
{
	for (const struct field *f = fields; f < fields + count; f++) {
		uint64_t value = load_host((const char *)host + f->host_offset, f->host_size);
		uint64_t word = (value & field_mask(f)) << f->shift;
		uint8_t *bytes = (uint8_t *)wire + f->wire_offset;

		for (unsigned i = f->wire_size; i--; word >>= 8)
			bytes[i] |= word;
	}
}
