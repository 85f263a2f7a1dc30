/* From the two words of weft path to the pairs of ports whose routes it follows. */
#ifndef DIAG_OPERATOR_PATH_PAIRS_H
#define DIAG_OPERATOR_PATH_PAIRS_H

#include "diag/operator/common/present.h"

struct path_end {
	const struct port *port;
	unsigned lid;	/* or 0 for its first */
	bool is_absent; /* a stand-in, with only a name and GUID, for an adapter that has left */
};

struct path_pair {
	struct path_end ends[2];
};

/*
 * A word means every cabled port of every adapter of the host that it names, and NULL means the
 * local port. Each of those ports is in a pair: with the other host's port of the same adapter name
 * and number, or else with its ports in turn. It adds the absent hosts to @present.
 *
 * Returns an array to be freed, or NULL. An end is absent only if there are several pairs.
 */
struct path_pair *path_pairs_find(const struct invocation *call, struct present *present,
				  const char *const words[2], size_t *count, struct error *err);

#endif
