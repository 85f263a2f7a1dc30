/* What the lines of a topology file say, held until every node is known. Private to the reader. */
#ifndef FABRIC_TOPOLOGY_DRAFT_H
#define FABRIC_TOPOLOGY_DRAFT_H

#include "fabric/fabric.h"
#include "fabric/rate.h"
#include "util/error.h"

struct draft_node {
	char *id; /* by which cables name it */
	const char *description;
	unsigned line;
	enum node_type type;
	unsigned num_ports;
	unsigned first_listed_port; /* in a file that has no records of nodes */
	uint64_t guid, system_guid, vendor_id, device_id;
	uint64_t port0_guid, lid, lmc;
	bool enhanced_port0;
	struct node *built;
};

struct draft_end {
	const char *id;
	uint64_t port, guid, lid, lmc;
};

/* A cable as seen from its first end. The second has no id if the port is down. */
struct draft_cable {
	struct draft_end ends[2];
	unsigned line;
	unsigned lanes;
	enum link_speed speed;
	bool is_row; /* of a table, and of the first end */
};

/* Start it zeroed, with a file name. Strings other than node ids are borrowed. */
struct draft {
	const char *file;
	struct draft_node **nodes;
	size_t num_nodes, node_capacity;
	struct draft_cable *cables;
	size_t num_cables, cable_capacity;
	struct guid_map by_id;
	uint64_t sm_node, sm_port_num;
	bool is_listing;
};

struct draft_node *draft_find_node(const struct draft *draft, const char *id);

/* Copies @node, whose id must be new. */
struct draft_node *draft_add_node(struct draft *draft, const struct draft_node *node);

void draft_add_cable(struct draft *draft, const struct draft_cable *cable);

/* The fabric that @draft describes, or NULL if it contradicts itself. */
struct fabric *draft_build(struct draft *draft, struct error *err);

void draft_clear(struct draft *draft);

/* Like error_set(), with the file and @line in front. */
#define draft_error(draft, err, line, ...) \
	(error_format(err, __VA_ARGS__),   \
	 error_set(err, "%s:%u: %s", (draft)->file, line, (err)->text))

#endif
