/* Big-endian fields in a row of bytes, for state that is stored or sent to another daemon. */
#ifndef UTIL_PACK_H
#define UTIL_PACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Start it zeroed, and free data. */
struct packer {
	uint8_t *data;
	size_t size, capacity;
};

/* The lowest @width bytes, 1 to 8, of @value. */
void pack_number(struct packer *out, uint64_t value, unsigned width);
void pack_bytes(struct packer *out, const void *bytes, size_t size);

/* A length byte, then at most 255 bytes of @text. */
void pack_text(struct packer *out, const char *text);

/* Reading past the end sets failed and yields zeros, so one check at the end is enough. */
struct unpacker {
	const uint8_t *at;
	size_t left;
	bool failed;
};

uint64_t unpack_number(struct unpacker *in, unsigned width);

/* Points into the input; NULL if there are not that many. */
const void *unpack_bytes(struct unpacker *in, size_t size);

/* Fails if the text and its terminator do not fit. The text may hold any bytes. */
void unpack_text(struct unpacker *in, char *text, size_t capacity);

#endif
