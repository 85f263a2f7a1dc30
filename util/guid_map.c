/* Open addressing with linear probing; removal closes the gap, so there are no tombstones. */
#include "util/guid_map.h"

#include <assert.h>

#include "util/alloc.h"
#include "util/rng.h"

struct guid_map_slot {
	uint64_t key;
	void *value;
};

/* The slot that holds @key, or the empty one where it belongs. */
static struct guid_map_slot *find_slot(const struct guid_map *map, uint64_t key)
{
	size_t mask = map->capacity - 1, i = mix64(key) & mask;

	while (map->slots[i].key && map->slots[i].key != key)
		i = (i + 1) & mask;
	return &map->slots[i];
}

static void grow(struct guid_map *map)
{
	struct guid_map old = *map;

	map->capacity = old.capacity ? old.capacity * 2 : 16;
	map->slots = xcalloc(map->capacity, sizeof(*map->slots));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].key)
			*find_slot(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

void guid_map_clear(struct guid_map *map)
{
	free(map->slots);
	*map = (struct guid_map){ 0 };
}

void *guid_map_get(const struct guid_map *map, uint64_t key)
{
	return map->count ? find_slot(map, key)->value : NULL;
}

void guid_map_put(struct guid_map *map, uint64_t key, void *value)
{
	struct guid_map_slot *slot;

	assert(key && value);
	if (map->count * 2 >= map->capacity)
		grow(map);
	slot = find_slot(map, key);
	map->count += !slot->key;
	*slot = (struct guid_map_slot){ key, value };
}

void guid_map_remove(struct guid_map *map, uint64_t key)
{
	size_t mask = map->capacity - 1, i;

	if (!guid_map_get(map, key))
		return;
	i = find_slot(map, key) - map->slots;
	map->slots[i] = (struct guid_map_slot){ 0 };
	map->count--;
	for (i = (i + 1) & mask; map->slots[i].key; i = (i + 1) & mask) {
		struct guid_map_slot displaced = map->slots[i];

		map->slots[i] = (struct guid_map_slot){ 0 };
		*find_slot(map, displaced.key) = displaced;
	}
}

void *guid_map_next(const struct guid_map *map, size_t *cursor)
{
	while (*cursor < map->capacity) {
		const struct guid_map_slot *slot = &map->slots[(*cursor)++];

		if (slot->key)
			return slot->value;
	}
	return NULL;
}
