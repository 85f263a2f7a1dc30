/*
 * The services that run beside the manager's core, such as the SA and the performance manager.
 * Each fills in the hooks it needs, leaves the rest NULL, and is listed in parts.c.
 */
#ifndef SM_PART_H
#define SM_PART_H

#include <jansson.h>

#include "fabric/fabric.h"
#include "util/error.h"

struct manager;
struct notice;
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
	json_t *(*run)(struct manager *sm, const json_t *request, struct error *err);
	/* In its place, for a command that takes time. */
	struct deferred_reply *(*begin)(struct manager *sm, const json_t *request,
					struct error *err);
};

struct part {
	/* Before the first discovery, and before anything is put into the store. */
	void (*start)(struct manager *sm);
	/* After forget. Parts stop in the reverse of the order in which they started. */
	void (*stop)(struct manager *sm);
	/*
	 * The model is about to be freed, for a new discovery or for good. Its nodes have not left
	 * the fabric: node_leaves and link_down are not called for them.
	 */
	void (*forget)(struct manager *sm);

	/* The master has taken charge of a node, and has written nothing to it yet. */
	void (*node_admitted)(struct manager *sm, struct node *node);
	/* As the one master, it has taken charge of what is new and given out LIDs. */
	void (*admitted)(struct manager *sm);
	/* A node may have lost what was written to it. */
	void (*node_reset)(struct manager *sm, struct node *node);
	/* A look at a node has ended, so it may be written to again. */
	void (*node_read)(struct manager *sm, struct node *node, bool changed);
	/* It has gone from the fabric, and is freed on return. */
	void (*node_leaves)(struct manager *sm, struct node *node);
	/* The cable between these two is already out of the model; they still have their leases. */
	void (*link_down)(struct manager *sm, struct port *port, struct port *peer);
	/* A port has become Active by our write. */
	void (*port_active)(struct manager *sm, struct port *port);
	/* A device's trap, already repressed. @wire is its Notice. */
	void (*trap)(struct manager *sm, struct port *sender, const struct notice *notice,
		     const void *wire);
	/* After changes: once the manager is at rest, or every few seconds while it is not. */
	void (*reviewed)(struct manager *sm, bool settled);
	/* The time to try again what devices have refused. */
	void (*sweep)(struct manager *sm);
	/* sm->config has new values. */
	void (*reconfigured)(struct manager *sm);

	/* Whether a port must stay in Init for now. Call ports_step() when that ends. */
	bool (*holds_port)(const struct manager *sm, const struct port *port);
	/* Whether the subnet cannot have converged yet. Call review_touch() when it changes. */
	bool (*is_busy)(const struct manager *sm);
	/* Calls problem_report() for each thing that keeps the subnet from being as intended. */
	void (*find_problems)(struct manager *sm, struct problem_search *search);
	/*
	 * Adds its members to the reply to "status". Strings that it appends to the array
	 * "warnings" are shown by weft status, and do not count against convergence.
	 */
	void (*describe)(struct manager *sm, json_t *status);

	const struct control_command *commands; /* ends with a NULL name */
};

/* Ends with NULL. */
extern const struct part *const parts[];

/* Calls @hook of each part that has one. */
#define parts_call(hook, ...)                                               \
	do {                                                                \
		for (const struct part *const *each = parts; *each; each++) \
			if ((*each)->hook)                                  \
				(*each)->hook(__VA_ARGS__);                 \
	} while (0)

void parts_stop(struct manager *sm);
bool parts_are_busy(const struct manager *sm);
bool parts_hold_port(const struct manager *sm, const struct port *port);

/* NULL if no part has it. */
const struct control_command *parts_find_command(const char *name);

/* problems.c. @kind is static, and becomes that of the event; @port may be NULL. */
void problem_report(struct problem_search *search, const char *kind, const struct port *port,
		    const char *format, ...) PRINTF_LIKE(4, 5);

extern const struct part election_part, routes_part, ports_part, config_part;
extern const struct part sa_part, multicast_part, audit_part, perf_part, http_part;

#endif
