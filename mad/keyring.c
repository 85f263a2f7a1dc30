/* The file of keys, and which key to try on a port. */
#include "mad/keyring.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/digest.h"
#include "util/line_reader.h"
#include "util/replace_file.h"
#include "util/rng.h"
#include "util/text.h"

struct keyring *keyring_create(void)
{
	struct keyring *ring = xcalloc(1, sizeof(*ring));

	ring->set = (struct key_set){ .sm_key = KEYRING_DEFAULT_KEY,
				      .sa_key = KEYRING_DEFAULT_KEY,
				      .num_generations = 1 };
	return ring;
}

void keyring_free(struct keyring *ring)
{
	void *cable;

	if (!ring)
		return;
	for (size_t cursor = 0; (cable = guid_map_next(&ring->cables, &cursor));)
		free(cable);
	guid_map_clear(&ring->cables);
	free(ring);
}

static bool read_numbers(char *words, uint64_t *values, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		if (!text_take_number(&words, UINT64_MAX, &values[i]))
			return false;
	return true;
}

/* Lines and values that a later release has added are skipped. */
static bool read_line(struct key_set *set, char *line)
{
	char *rest, *name = strtok_r(line, " \t", &rest);
	uint64_t values[3];

	if (!strcmp(name, "sm_key"))
		return read_numbers(rest, &set->sm_key, 1);
	if (!strcmp(name, "sa_key"))
		return read_numbers(rest, &set->sa_key, 1);
	if (!strcmp(name, "protection"))
		return text_take_number(&rest, 3, &set->protection) &&
		       text_take_number(&rest, UINT16_MAX, &set->lease);
	if (strcmp(name, "m_key") != 0)
		return true;
	if (set->num_generations == KEYRING_GENERATIONS || !read_numbers(rest, values, 3))
		return false;
	set->generations[set->num_generations++] =
		(struct m_key_generation){ values[0], values[1], values[2] };
	return true;
}

static int read_set(struct key_set *set, const char *path, struct error *err)
{
	struct line_reader reader;
	int result = 0;
	char *line;

	if (line_reader_open_path(&reader, path, 1, err))
		return -1;
	while ((line = line_reader_next_content(&reader)) && read_line(set, line))
		continue;
	if (line || !set->num_generations)
		result = error_set(err, "%s is damaged at line %u", path, reader.number);
	line_reader_close(&reader);
	return result;
}

int keyring_read(struct keyring *ring, const char *state_dir, struct error *err)
{
	char *path = xasprintf("%s/" STATE_KEYS, state_dir);
	struct key_set set = { .sm_key = KEYRING_DEFAULT_KEY, .sa_key = KEYRING_DEFAULT_KEY };
	int result = 0;

	if (!access(path, F_OK) || errno != ENOENT) {
		result = read_set(&set, path, err);
		if (!result)
			ring->set = set;
	}
	keyring_read_cables(ring, state_dir);
	free(path);
	return result;
}

struct keyring *keyring_find(const char *state_dir)
{
	char *path = xasprintf("%s/" STATE_KEYS, state_dir);
	struct keyring *ring = access(path, R_OK) ? NULL : keyring_create();
	struct error err;

	free(path);
	if (!ring || !keyring_read(ring, state_dir, &err))
		return ring;
	keyring_free(ring);
	return NULL;
}

static void write_set(FILE *out, const void *arg)
{
	const struct key_set *set = arg;

	fprintf(out,
		"# Weft keys, version 1\n# Ports may hold any of these M_Keys, so keep this file.\n"
		"sm_key 0x%016" PRIx64 "\nsa_key 0x%016" PRIx64 "\nprotection %" PRIu64 " %" PRIu64
		" # level, lease\n",
		set->sm_key, set->sa_key, set->protection, set->lease);
	for (size_t i = 0; i < set->num_generations; i++)
		fprintf(out, "m_key 0x%016" PRIx64 " 0x%016" PRIx64 " %d # key, seed, per port\n",
			set->generations[i].secret, set->generations[i].seed,
			set->generations[i].per_port);
}

int keyring_store_set(const struct key_set *set, const char *state_dir, struct error *err)
{
	char *path = xasprintf("%s/" STATE_KEYS, state_dir);
	int result = replace_file(path, 0600, write_set, set, err);

	free(path);
	return result;
}

static bool generations_equal(const struct m_key_generation *a, const struct m_key_generation *b)
{
	return a->secret == b->secret && a->per_port == b->per_port &&
	       (!a->per_port || a->seed == b->seed);
}

void key_set_rotate(struct key_set *set, const struct m_key_generation *generation)
{
	struct key_set old = *set;

	set->generations[0] = *generation;
	set->num_generations = 1;
	for (size_t i = 0; i < old.num_generations && set->num_generations < KEYRING_GENERATIONS;
	     i++)
		if (old.generations[i].secret &&
		    !generations_equal(&old.generations[i], generation))
			set->generations[set->num_generations++] = old.generations[i];
}

bool key_set_equal(const struct key_set *a, const struct key_set *b)
{
	bool equal = a->sm_key == b->sm_key && a->sa_key == b->sa_key &&
		     a->protection == b->protection && a->lease == b->lease &&
		     a->num_generations == b->num_generations;

	for (size_t i = 0; equal && i < a->num_generations; i++)
		equal = generations_equal(&a->generations[i], &b->generations[i]);
	return equal;
}

bool key_set_needs_cables(const struct key_set *set)
{
	for (size_t i = 0; i < set->num_generations; i++)
		if (set->generations[i].per_port)
			return true;
	return false;
}

static uint64_t key_of(const struct m_key_generation *generation, uint64_t port_guid)
{
	uint64_t secret[] = { htobe64(generation->secret), htobe64(generation->seed) };
	uint64_t guid = htobe64(port_guid), key;
	uint8_t digest[DIGEST_SIZE];

	if (!generation->per_port)
		return generation->secret;
	if (!port_guid)
		return 0;
	digest_keyed(secret, sizeof(secret), &guid, sizeof(guid), digest);
	memcpy(&key, digest, sizeof(key));
	return MAX(be64toh(key), 1);
}

uint64_t keyring_m_key(const struct keyring *ring, uint64_t port_guid)
{
	return ring ? key_of(&ring->set.generations[0], port_guid) : 0;
}

struct candidates {
	uint64_t keys[KEYRING_GENERATIONS + 2];
	size_t count;
};

static size_t index_of(const struct candidates *candidates, uint64_t key)
{
	size_t index = 0;

	while (index < candidates->count && candidates->keys[index] != key)
		index++;
	return index;
}

static void add(struct candidates *candidates, uint64_t key)
{
	/* A port without a key takes any. */
	if (key && index_of(candidates, key) == candidates->count)
		candidates->keys[candidates->count++] = key;
}

uint64_t keyring_try(struct keyring *ring, const struct key_search *search,
		     const struct smp_route *route)
{
	struct candidates candidates = { 0 };
	size_t step = 1;

	for (size_t i = 0; i < ring->set.num_generations; i++)
		add(&candidates, key_of(&ring->set.generations[i], search->port_guid));
	add(&candidates, search->foreign);
	if (search->is_sure)
		add(&candidates, search->likely);
	if (!candidates.count)
		return 0;
	if (!route->retry)
		return candidates.keys[index_of(&candidates, search->likely) % candidates.count];
	/* Where one transaction cannot try them all, each must not try the same ones. */
	if (candidates.count > MAX(search->attempts, 1))
		step += mix64(++ring->tries) % (candidates.count - 1);
	return candidates.keys[(index_of(&candidates, route->m_key) + step) % candidates.count];
}
