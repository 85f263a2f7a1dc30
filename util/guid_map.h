/* A hash table from non-zero 64-bit keys, usually GUIDs, to pointers. Start it zeroed. */
#ifndef UTIL_GUID_MAP_H
#define UTIL_GUID_MAP_H

#include <stddef.h>
#include <stdint.h>

struct guid_map {
	struct guid_map_slot *slots;
	size_t capacity;
	size_t count;
};

/* Frees the table, not the values, and leaves it empty. */
void guid_map_clear(struct guid_map *map);

/* NULL if @key is absent or zero. */
void *guid_map_get(const struct guid_map *map, uint64_t key);

/* Adds or replaces. Neither @key nor @value may be zero. */
void guid_map_put(struct guid_map *map, uint64_t key, void *value);

void guid_map_remove(struct guid_map *map, uint64_t key);

/* Each value in turn, then NULL. *@cursor starts at 0, and the map must not change meanwhile. */
void *guid_map_next(const struct guid_map *map, size_t *cursor);

#endif
