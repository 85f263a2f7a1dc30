/* The paths between two ports, for PathRecord and MultiPathRecord alike. */
#ifndef SM_SA_PATHS_H
#define SM_SA_PATHS_H

#include "sm/sa/query.h"

struct path_request {
	struct query *query;
	struct path_record asked;
	const uint8_t *wire; /* the same */
	uint64_t mask;	     /* of enum path_component */
};

struct path_end {
	struct sa_port *port;
	struct gid gid; /* one of the port's, or one beyond it if that is a router */
	unsigned first_lid, num_lids;
};

static inline bool path_asks(const struct path_request *request, enum path_component component)
{
	return request->mask & COMPONENT(component);
}

/* Returns 0 if the request makes sense apart from its ends, or refuses. */
uint16_t path_request_check(const struct path_request *request);

/* Whether a record has what is asked for, apart from its ends. */
bool path_matches(const struct path_request *request, const uint8_t *wire);

/* Starts to fetch the destination of a PathRecord from memory, while the request waits. */
void path_prefetch(const struct sa *sa, const uint8_t *asked);

/* With all its LIDs. */
struct path_end path_end_of(const struct sa *sa, struct sa_port *port);

/* A destination may be in another subnet. The port is NULL if there is no such end. */
struct path_end path_end_find(const struct sa *sa, struct gid gid, bool is_destination);

/*
 * Adds up to @limit paths after the first @skip to the reply, and returns how many. Those that
 * share no LID come first.
 */
size_t paths_add(const struct path_request *request, const struct path_end *from,
		 const struct path_end *to, size_t skip, size_t limit);

#endif
