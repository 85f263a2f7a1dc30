/* Takes snapshots, cuts them into chunks, and puts them together again. */
#include "sm/ha/replication/snapshot.h"

#include <endian.h>
#include <string.h>

#include "util/alloc.h"
#include "util/guid_map.h"
#include "util/pack.h"
#include "util/rng.h"

#define CHUNK_MIN 256
#define CHUNK_MAX 8192
/* A chunk ends where this many top bits of a rolling hash are zero: on average after 1 KiB. */
#define CHUNK_END_BITS 10

#define INDEX_ENTRY_SIZE 10

/* The digest has a seed of its own, so that it catches two chunks with one hash. */
enum {
	CHUNK_SEED = 1,
	DIGEST_SEED
};

/* Never 0. Both daemons must agree on it, and it takes a word at a time for speed. */
static uint64_t seeded_hash(const uint8_t *bytes, size_t size, uint64_t seed)
{
	uint64_t hash = mix64(seed << 32 | size), word;

	for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = mix64(hash ^ le64toh(word));
	}
	while (size--)
		hash = mix64(hash ^ *bytes++);
	return hash | 1;
}

static size_t next_chunk_size(const uint8_t *bytes, size_t left, const uint64_t *gears)
{
	size_t size = 0, most = MIN(left, CHUNK_MAX);
	uint64_t rolling = 0;

	while (size < most) {
		rolling = (rolling << 1) + gears[bytes[size++]];
		if (size >= CHUNK_MIN && !(rolling >> (64 - CHUNK_END_BITS)))
			break;
	}
	return size;
}

static void pack_index(struct packer *out, const struct packer *contents)
{
	uint64_t gears[UINT8_MAX + 1];

	for (size_t i = 0; i < ARRAY_SIZE(gears); i++)
		gears[i] = mix64(i + 1);
	for (size_t at = 0, size; at < contents->size; at += size) {
		size = next_chunk_size(contents->data + at, contents->size - at, gears);
		pack_number(out, seeded_hash(contents->data + at, size, CHUNK_SEED), 8);
		pack_number(out, size, 2);
	}
}

static struct unpacker index_of(const struct snapshot *snapshot)
{
	return (struct unpacker){ .at = snapshot->bytes, .left = snapshot->index_size };
}

static struct unpacker contents_of(const struct snapshot *snapshot)
{
	return (struct unpacker){ .at = snapshot->bytes + snapshot->index_size,
				  .left = snapshot->size - snapshot->index_size };
}

const void *snapshot_section(const struct snapshot *snapshot, const char *name, size_t *size)
{
	for (struct unpacker in = contents_of(snapshot); in.left && !in.failed;) {
		char found[UINT8_MAX + 1];
		const void *bytes;

		unpack_text(&in, found, sizeof(found));
		*size = unpack_number(&in, 4);
		bytes = unpack_bytes(&in, *size);
		if (!strcmp(found, name))
			return bytes;
	}
	return NULL;
}

static void pack_section(struct packer *out, const struct bound_section *section,
			 const struct snapshot *unchanged)
{
	struct packer fresh = { 0 };
	size_t size = 0;
	const void *bytes =
		unchanged ? snapshot_section(unchanged, section->ops->name, &size) : NULL;

	if (!unchanged)
		section->ops->export(section->self, &fresh);
	pack_text(out, section->ops->name);
	pack_number(out, size + fresh.size, 4);
	pack_bytes(out, unchanged ? bytes : fresh.data, size + fresh.size);
	free(fresh.data);
}

struct snapshot *snapshot_take(const struct bound_section *sections, const struct snapshot *last)
{
	struct snapshot *snapshot = xcalloc(1, sizeof(*snapshot));
	struct packer contents = { 0 }, whole = { 0 };
	size_t capacity = 0;

	for (size_t i = 0; sections[i].ops; i++) {
		snapshot->changes = xgrow(snapshot->changes, &capacity, i + 1, sizeof(uint64_t));
		snapshot->changes[i] = sections[i].ops->changes(sections[i].self);
		pack_section(&contents, &sections[i],
			     last && last->changes[i] == snapshot->changes[i] ? last : NULL);
	}
	pack_index(&whole, &contents);
	snapshot->index_size = whole.size;
	pack_bytes(&whole, contents.data, contents.size);
	snapshot->size = whole.size;
	snapshot->bytes = whole.data;
	snapshot->digest = seeded_hash(contents.data, contents.size, DIGEST_SEED);
	free(contents.data);
	return snapshot_use(snapshot);
}

bool snapshot_is_current(const struct bound_section *sections, const struct snapshot *snapshot)
{
	for (size_t i = 0; sections[i].ops; i++)
		if (sections[i].ops->changes(sections[i].self) != snapshot->changes[i])
			return false;
	return true;
}

bool snapshot_reading_begin(struct snapshot_reading *reading, uint64_t digest, uint32_t index_size,
			    uint32_t size)
{
	if (!index_size || index_size % INDEX_ENTRY_SIZE || index_size >= size ||
	    size > SNAPSHOT_MAX_SIZE)
		return false;
	reading->snapshot = xmalloc(sizeof(*reading->snapshot));
	*reading->snapshot = (struct snapshot){ .digest = digest,
						.index_size = index_size,
						.size = size,
						.users = 1,
						.bytes = xcalloc(size, 1) };
	reading->missing =
		xmemdup(&(struct byte_range){ 0, index_size }, sizeof(*reading->missing));
	reading->num_missing = 1;
	return true;
}

void snapshot_reading_clear(struct snapshot_reading *reading)
{
	snapshot_release(reading->snapshot);
	free(reading->missing);
	*reading = (struct snapshot_reading){ 0 };
}

struct byte_range snapshot_reading_next(struct snapshot_reading *reading, uint32_t most)
{
	struct byte_range *rest, next = { 0 };

	if (reading->next_missing == reading->num_missing)
		return next;
	rest = &reading->missing[reading->next_missing];
	next = (struct byte_range){ rest->offset, MIN(rest->size, most) };
	rest->offset += next.size;
	rest->size -= next.size;
	reading->next_missing += !rest->size;
	return next;
}

/* From hash to first byte. The index of a snapshot that was accepted is sound. */
static void map_chunks(const struct snapshot *snapshot, struct guid_map *chunks)
{
	uint8_t *chunk = snapshot->bytes + snapshot->index_size;

	for (struct unpacker in = index_of(snapshot); in.left; chunk += unpack_number(&in, 2))
		guid_map_put(chunks, unpack_number(&in, 8) | 1, chunk);
}

static bool reuse(struct snapshot *snapshot, const struct snapshot *old,
		  struct byte_range **missing, size_t *count)
{
	struct byte_range *ranges = NULL;
	struct unpacker in = index_of(snapshot);
	size_t used = 0, capacity = 0, at = snapshot->index_size;
	struct guid_map chunks = { 0 };

	if (old)
		map_chunks(old, &chunks);
	while (in.left) {
		const uint8_t *known = guid_map_get(&chunks, unpack_number(&in, 8));
		size_t size = unpack_number(&in, 2);

		if (!size || size > snapshot->size - at) {
			at = 0;
			break;
		}
		if (old && known && size <= (size_t)(old->bytes + old->size - known)) {
			memcpy(snapshot->bytes + at, known, size);
		} else if (used && ranges[used - 1].offset + ranges[used - 1].size == at) {
			ranges[used - 1].size += size;
		} else {
			ranges = xgrow(ranges, &capacity, used + 1, sizeof(*ranges));
			ranges[used++] = (struct byte_range){ at, size };
		}
		at += size;
	}
	guid_map_clear(&chunks);
	*missing = ranges;
	*count = used;
	return at == snapshot->size;
}

bool snapshot_reading_advance(struct snapshot_reading *reading, const struct snapshot *old)
{
	if (reading->has_index || reading->next_missing < reading->num_missing)
		return true;
	free(reading->missing);
	reading->has_index = true;
	reading->next_missing = 0;
	return reuse(reading->snapshot, old, &reading->missing, &reading->num_missing);
}

bool snapshot_is_intact(const struct snapshot *snapshot)
{
	struct unpacker contents = contents_of(snapshot);

	return seeded_hash(contents.at, contents.left, DIGEST_SEED) == snapshot->digest;
}

int snapshot_import(const struct bound_section *sections, const struct snapshot *snapshot,
		    const struct snapshot *old, struct error *err)
{
	int result = 0;

	for (; sections->ops; sections++) {
		const char *name = sections->ops->name;
		size_t size = 0, old_size = 0;
		const void *bytes = snapshot_section(snapshot, name, &size);
		const void *old_bytes = old ? snapshot_section(old, name, &old_size) : NULL;
		struct error why;

		if (!bytes && !sections->ops->is_optional)
			result = error_set(
				err, "the master sends no \"%s\"; run one version on both", name);
		else if (!bytes ||
			 (old_bytes && old_size == size && !memcmp(old_bytes, bytes, size)))
			continue;
		else if (sections->ops->import(sections->self,
					       &(struct unpacker){ bytes, size, false }, &why))
			result = error_set(err, "its \"%s\" cannot be used: %s", name, why.text);
	}
	return result;
}

struct snapshot *snapshot_use(struct snapshot *snapshot)
{
	snapshot->users++;
	return snapshot;
}

void snapshot_release(struct snapshot *snapshot)
{
	if (!snapshot || --snapshot->users)
		return;
	free(snapshot->changes);
	free(snapshot->bytes);
	free(snapshot);
}
