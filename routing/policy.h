/* The inside of a routing policy: the engine that was asked for and what its files say. */
#ifndef ROUTING_POLICY_H
#define ROUTING_POLICY_H

#include "routing/routing.h"

enum route_engine {
	ENGINE_AUTO,
	ENGINE_LAYERED, /* on fabrics that are not trees; trees need no lanes */
	ENGINE_MINHOP,
	ENGINE_FILE,
};

struct guid_list {
	uint64_t *guids; /* in the order of the file */
	size_t count;
};

struct route_policy {
	enum route_engine engine;
	struct table_dump *dump;    /* for ENGINE_FILE */
	enum route_engine fallback; /* if the dump is refused; ENGINE_FILE for none */
	struct guid_list roots, compute_nodes, routing_order;
	char choice[256];
	bool refuses_layered;
	unsigned further_holders;
};

#endif
