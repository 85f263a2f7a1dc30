/* The wiring of a generated fabric, before it has GUIDs and port numbers. Private. */
#ifndef FABRIC_GENERATE_PLAN_H
#define FABRIC_GENERATE_PLAN_H

#include "fabric/fabric.h"
#include "util/error.h"
#include "util/rng.h"

#define SHAPE_MAX_SIZES 4

struct plan_node {
	char name[32];
	bool is_host;
	unsigned ports;
};

struct plan_cable {
	unsigned node[2], port[2];
};

struct plan {
	struct plan_node *nodes;
	size_t num_nodes, node_capacity;
	struct plan_cable *cables;
	size_t num_cables, cable_capacity;
	unsigned hosts;
	struct rng rng;
	const char *problem; /* once set, nothing more is added */
};

struct shape {
	const char *name, *sizes, *summary;
	unsigned required, optional;
	void (*wire)(struct plan *plan, const unsigned *size); /* sizes left out are 0 */
};

/* Ends with a row that has no name. */
extern const struct shape shapes[];

/* Cables @count new hosts to node @leaf. */
void plan_add_hosts(struct plan *plan, unsigned leaf, unsigned count);

#endif
