/* Packing and unpacking. */
#include "util/pack.h"

#include <string.h>

#include "util/alloc.h"

void pack_bytes(struct packer *out, const void *bytes, size_t size)
{
	if (!size)
		return;
	out->data = xgrow(out->data, &out->capacity, out->size + size, 1);
	memcpy(out->data + out->size, bytes, size);
	out->size += size;
}

void pack_number(struct packer *out, uint64_t value, unsigned width)
{
	uint8_t bytes[sizeof(value)];

	for (unsigned i = width; i--; value >>= 8)
		bytes[i] = (uint8_t)value;
	pack_bytes(out, bytes, width);
}

void pack_text(struct packer *out, const char *text)
{
	size_t length = strnlen(text, UINT8_MAX);

	pack_number(out, length, 1);
	pack_bytes(out, text, length);
}

const void *unpack_bytes(struct unpacker *in, size_t size)
{
	const uint8_t *bytes = in->at;

	in->failed |= size > in->left;
	if (in->failed)
		return NULL;
	if (size) {
		in->at += size;
		in->left -= size;
	}
	return bytes;
}

uint64_t unpack_number(struct unpacker *in, unsigned width)
{
	const uint8_t *bytes = unpack_bytes(in, width);
	uint64_t value = 0;

	for (unsigned i = 0; bytes && i < width; i++)
		value = value << 8 | bytes[i];
	return value;
}

void unpack_text(struct unpacker *in, char *text, size_t capacity)
{
	size_t length = unpack_number(in, 1);
	const void *bytes = unpack_bytes(in, length);

	in->failed |= length >= capacity;
	text[0] = '\0';
	if (in->failed)
		return;
	memcpy(text, bytes, length);
	text[length] = '\0';
}
