/* What a subsystem offers the rest of the daemon. It leaves NULL what it does not need. */
#ifndef SM_CORE_SUBSYSTEM_H
#define SM_CORE_SUBSYSTEM_H

#include <jansson.h>

#include "fabric/node_set.h"
#include "sm/core/changes.h"
#include "util/error.h"

struct problem_search;

/*
 * Stands for a reply that is yet to come. Whoever asked fills it in, and clears deliver to stop
 * waiting. It is valid until deliver is called, with a new object, which is once and on the loop.
 */
struct deferred_reply {
	void (*deliver)(json_t *reply, void *arg);
	void *arg;
};

/* A request on the control sockets. Replies may gain members, but never change or lose one. */
struct control_command {
	const char *name;
	bool changes; /* so the socket that anyone may use refuses it */
	/* Returns a new object, or NULL with the reason. It must not wait. */
	json_t *(*run)(void *self, const json_t *request, struct error *err);
	/* In its place, for a command that takes time. */
	struct deferred_reply *(*begin)(void *self, const json_t *request, struct error *err);
};

/* Each function gets the pointer that was given to core_register(). */
struct subsystem {
	void (*on_change)(void *self, const struct change *change);
	/* Whether work is under way. Post CHANGE_STATUS or CHANGE_WORK_ENDED when it ends. */
	bool (*is_busy)(void *self);
	/* Whether it has more to do soon, so that a subnet at rest has not converged. */
	bool (*has_work_ahead)(void *self);
	/* Calls problem_report() for each thing that keeps the subnet from being as intended. */
	void (*find_problems)(void *self, struct problem_search *search);
	/* The same for what has no known cause. Asked only if nothing else is wrong, at rest. */
	void (*find_unexplained)(void *self, struct problem_search *search);
	/* Adds its members to the reply to "status". */
	void (*describe)(void *self, json_t *status);
	const struct control_command *commands; /* ends with a NULL name */
};

struct problem {
	const char *kind;
	const struct port *port; /* may be NULL */
	struct line line;
};

/* It covers the nodes that have been touched, and those that the last search has kept. */
struct problem_search {
	const struct node_set *nodes;
	struct node_guids *kept; /* may be NULL */
	void (*found)(const struct problem *problem, void *arg);
	void *arg;
	size_t count;
};

/* Has the next search cover @node too, as a subsystem must for what it counts but does not report.
 */
void problem_keep(struct problem_search *search, const struct node *node);

/* @kind is static, and becomes that of the event. @port may be NULL; its node is kept. */
void problem_report(struct problem_search *search, const char *kind, const struct port *port,
		    const char *format, ...) PRINTF_LIKE(4, 5);

/* Who has sent @request, for events: such as "alice (uid 0)". */
struct line request_author(const json_t *request);

/* Adds a line that weft status shows, and that does not count against convergence. */
void status_warn(json_t *status, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
