/* Finds what must be written to turn one sorted array of rows into another. */
#ifndef DB_DIFFERENCE_H
#define DB_DIFFERENCE_H

#include <stdbool.h>
#include <stddef.h>

/* Rows have no stray padding, so they compare as bytes. */
struct difference {
	const char *fresh, *stored;
	size_t num_fresh, num_stored, row_size;
	int (*compare_keys)(const void *a, const void *b, void *arg);
	void *arg;
};

/* The next row that is new or changed, or else *@is_gone; NULL at the end. */
const void *difference_next(struct difference *rest, bool *is_gone);

#endif
