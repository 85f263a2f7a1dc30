/* Walks the two arrays side by side. */
#include "db/difference.h"

#include <string.h>

static int order_of_next(const struct difference *rest)
{
	if (!rest->num_fresh || !rest->num_stored)
		return rest->num_fresh ? -1 : 1;
	return rest->compare_keys(rest->fresh, rest->stored, rest->arg);
}

const void *difference_next(struct difference *rest, bool *is_gone)
{
	while (rest->num_fresh || rest->num_stored) {
		const char *fresh = rest->fresh, *stored = rest->stored;
		int order = order_of_next(rest);

		if (order <= 0) {
			rest->fresh += rest->row_size;
			rest->num_fresh--;
		}
		if (order >= 0) {
			rest->stored += rest->row_size;
			rest->num_stored--;
		}
		*is_gone = order > 0;
		if (order || memcmp(fresh, stored, rest->row_size) != 0)
			return *is_gone ? stored : fresh;
	}
	return NULL;
}
