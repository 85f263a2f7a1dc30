/* Looks for the blocks of the base at each place of the text, and stretches each that it finds. */
#include "sm/ha/replication/difference.h"

#include <stdlib.h>
#include <string.h>

#include "util/guid_map.h"
#include "util/hash.h"

#define BLOCK 64

static uint64_t hash_block(const uint8_t *block)
{
	uint64_t words[BLOCK / sizeof(uint64_t)], hash = 0;

	memcpy(words, block, sizeof(words));
	for (size_t i = 0; i < BLOCK / sizeof(uint64_t); i++)
		hash = hash_number(hash, words[i]);
	return hash;
}

static void pack_step(struct packer *out, const uint8_t *fresh, size_t count, size_t offset,
		      size_t size)
{
	pack_number(out, count, 4);
	pack_bytes(out, fresh, count);
	pack_number(out, offset, 4);
	pack_number(out, size, 4);
}

bool difference_make(const uint8_t *base, size_t base_size, const uint8_t *text, size_t size,
		     struct packer *out)
{
	struct guid_map blocks = { 0 };
	struct packer steps = { 0 };
	size_t done = 0;

	for (size_t at = 0; at + BLOCK <= base_size; at += BLOCK)
		guid_map_put(&blocks, hash_block(base + at), (void *)(base + at));
	for (size_t at = 0; at + BLOCK <= size && steps.size + at - done < DIFFERENCE_MAX_SIZE;) {
		const uint8_t *from = guid_map_get(&blocks, hash_block(text + at));
		size_t length = BLOCK;

		if (!from || memcmp(from, text + at, BLOCK) != 0) {
			at++;
			continue;
		}
		for (; at > done && from > base && from[-1] == text[at - 1]; length++) {
			from--;
			at--;
		}
		while (at + length < size && from + length < base + base_size &&
		       from[length] == text[at + length])
			length++;
		pack_step(&steps, text + done, at - done, from - base, length);
		done = at += length;
	}
	if (steps.size + size - done < DIFFERENCE_MAX_SIZE - BLOCK) {
		pack_step(&steps, text + done, size - done, 0, 0);
		pack_number(out, 4 + steps.size, 4);
		pack_bytes(out, steps.data, steps.size);
	}
	guid_map_clear(&blocks);
	free(steps.data);
	return out->size;
}

bool difference_apply(const uint8_t *base, size_t base_size, struct unpacker in, uint8_t *text,
		      size_t size)
{
	unpack_number(&in, 4);
	while (in.left && !in.failed) {
		size_t count = unpack_number(&in, 4);
		const void *fresh = unpack_bytes(&in, count);
		size_t offset = unpack_number(&in, 4), length = unpack_number(&in, 4);

		if (in.failed || count > size || length > size - count || offset > base_size ||
		    length > base_size - offset)
			return false;
		memcpy(text, fresh, count);
		memcpy(text + count, base + offset, length);
		text += count + length;
		size -= count + length;
	}
	return !size;
}
