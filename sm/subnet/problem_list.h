/* Problems in a form that outlasts the model, and is cheap enough to copy by the thousand. */
#ifndef SM_SUBNET_PROBLEM_LIST_H
#define SM_SUBNET_PROBLEM_LIST_H

#include "sm/core/subsystem.h"

struct listed_problem {
	const char *kind;
	char *message;
	uint64_t node_guid; /* 0 if it is about no port */
	unsigned port;
};

/* Start it zeroed. */
struct problem_list {
	struct listed_problem *items;
	size_t count, capacity;
};

/* For problem_search.found, with a list as @arg. Takes up to 100,000. */
void problem_list_add(const struct problem *problem, void *arg);

struct problem_list problem_list_copy(const struct problem_list *list);
void problem_list_clear(struct problem_list *list);

/* NULL if it is about none, or @fabric lacks it. */
struct port *listed_problem_port(const struct listed_problem *problem, const struct fabric *fabric);

/* A new object: {kind, message, port}, and node_guid if it has one. */
json_t *listed_problem_json(const struct listed_problem *problem);

#endif
