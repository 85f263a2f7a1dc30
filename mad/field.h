/* Wire structures described by tables of fields, so that one loop decodes and one encodes. */
#ifndef MAD_FIELD_H
#define MAD_FIELD_H

#include <stddef.h>
#include <stdint.h>

/* Some bits of a big-endian word on the wire, and the integer in a host structure that holds them.
 */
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

void fields_decode(const struct field *fields, size_t count, const void *wire, void *host);

/* ORs the fields into @wire, which must start zeroed. Values are cut to their width. */
void fields_encode(const struct field *fields, size_t count, const void *host, void *wire);

#endif
