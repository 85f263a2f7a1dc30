/* A set whose items keep their numbers, so that a walk can pause while others come and go. */
#ifndef SM_SA_SLOTS_H
#define SM_SA_SLOTS_H

#include "util/alloc.h"

/* Start it zeroed, and free items. */
struct slots {
	void **items; /* NULL where a slot is free */
	size_t size, capacity;
	size_t first_free; /* none below it is */
};

static inline size_t slots_add(struct slots *slots, void *item)
{
	while (slots->first_free < slots->size && slots->items[slots->first_free])
		slots->first_free++;
	if (slots->first_free == slots->size)
		slots->items =
			xgrow(slots->items, &slots->capacity, ++slots->size, sizeof(*slots->items));
	slots->items[slots->first_free] = item;
	return slots->first_free++;
}

static inline void slots_remove(struct slots *slots, size_t slot)
{
	slots->items[slot] = NULL;
	slots->first_free = MIN(slots->first_free, slot);
}

/* Each item in turn, then NULL. *@cursor starts at 0. */
static inline void *slots_next(const struct slots *slots, size_t *cursor)
{
	while (*cursor < slots->size)
		if (slots->items[(*cursor)++])
			return slots->items[*cursor - 1];
	return NULL;
}

#endif
