/* Wire structures described by tables of fields, so that one loop decodes and one encodes. */
#ifndef MAD_FIELD_H
#define MAD_FIELD_H

#include <stddef.h>
#include <stdint.h>

/* Some bits of a big-endian word on the wire, and the struct member that holds them. */
struct field {
	uint16_t wire_offset, host_offset;
	uint8_t wire_size, host_size; /* 1, 2, 4 or 8 bytes */
	uint8_t shift, bits;
};

#define MEMBER_SIZE(type, member) sizeof(((type *)0)->member)

/* @bits bits of @wire_member, the lowest of them being bit @shift. */
#define FIELD_BITS(host, host_member, wire, wire_member, shift, bits)                          \
	{                                                                                      \
		offsetof(wire, wire_member), offsetof(host, host_member),                      \
			MEMBER_SIZE(wire, wire_member), MEMBER_SIZE(host, host_member), shift, \
			bits                                                                   \
	}

#define FIELD(host, host_member, wire, wire_member) \
	FIELD_BITS(host, host_member, wire, wire_member, 0, 8 * MEMBER_SIZE(wire, wire_member))

/* Each table defines HOST and WIRE as its two structures. */
#define WORD(host, wire)	      FIELD(HOST, host, WIRE, wire)
#define BITS(host, wire, shift, bits) FIELD_BITS(HOST, host, WIRE, wire, shift, bits)

#define DECODE(fields, wire, host) fields_decode(fields, ARRAY_SIZE(fields), wire, host)
#define ENCODE(fields, host, wire) fields_encode(fields, ARRAY_SIZE(fields), host, wire)

static inline uint64_t field_mask(const struct field *field)
{
	return UINT64_MAX >> (64 - field->bits);
}

/* A big-endian field that begins @at bits into @wire, and lies within eight bytes. */
static inline uint64_t bits_get(const void *wire, unsigned at, unsigned bits)
{
	unsigned end = at + bits;
	uint64_t value = 0;

	for (unsigned byte = at / 8; byte * 8 < end; byte++)
		value = value << 8 | ((const uint8_t *)wire)[byte];
	return value >> -end % 8 & UINT64_MAX >> (64 - bits);
}

static inline void bits_put(void *wire, unsigned at, unsigned bits, uint64_t value)
{
	for (unsigned bit = at + bits; bit-- > at; value >>= 1) {
		uint8_t *byte = (uint8_t *)wire + bit / 8, mask = 0x80 >> bit % 8;

		*byte = value & 1 ? *byte | mask : *byte & ~mask;
	}
}

static inline void store_host(void *at, unsigned size, uint64_t value)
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

static inline uint64_t load_host(const void *at, unsigned size)
{
	if (size == 1)
		return *(const uint8_t *)at;
	if (size == 2)
		return *(const uint16_t *)at;
	return size == 4 ? *(const uint32_t *)at : *(const uint64_t *)at;
}

/* These two are inlined and unrolled, so that a constant table becomes plain loads and stores. */
__attribute__((always_inline)) static inline void
fields_decode(const struct field *fields, size_t count, const void *wire, void *host)
{
#pragma GCC unroll 64
	for (size_t n = 0; n < count; n++) {
		const struct field *f = &fields[n];
		const uint8_t *bytes = (const uint8_t *)wire + f->wire_offset;
		uint64_t word = bytes[0];

#pragma GCC unroll 8
		for (unsigned i = 1; i < f->wire_size; i++)
			word = word << 8 | bytes[i];
		store_host((char *)host + f->host_offset, f->host_size,
			   word >> f->shift & field_mask(f));
	}
}

/* ORs the fields into @wire, which must start zeroed. Values are cut to their width. */
__attribute__((always_inline)) static inline void
fields_encode(const struct field *fields, size_t count, const void *host, void *wire)
{
#pragma GCC unroll 64
	for (size_t n = 0; n < count; n++) {
		const struct field *f = &fields[n];
		uint64_t value = load_host((const char *)host + f->host_offset, f->host_size);
		uint64_t word = (value & field_mask(f)) << f->shift;
		uint8_t *bytes = (uint8_t *)wire + f->wire_offset;

#pragma GCC unroll 8
		for (unsigned i = f->wire_size; i--; word >>= 8)
			bytes[i] |= word;
	}
}

#endif
