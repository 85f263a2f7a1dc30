/* The simulator as a whole: its life, names of nodes, and hooks. */
#include "sim/model/device.h"

#include <string.h>

#include "sim/model/function.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/text.h"

struct sim *sim_create(struct fabric *fabric, struct loop *loop, uint64_t seed)
{
	struct sim *sim = xcalloc(1, sizeof(*sim));

	sim->fabric = fabric;
	sim->loop = loop;
	sim->rng.state = seed;
	sim->conditions.training_ns = SIM_TRAINING_NS;
	for_each_node(node, fabric)
		device_create(sim, node);
	for_each_node(node, fabric)
		for_each_external_port(port, node)
			link_train(port);
	return sim;
}

void sim_destroy(struct sim *sim)
{
	functions_destroy(sim);
	for_each_node(node, sim->fabric)
		device_destroy(node);
	packets_destroy(sim);
	process_loops_destroy(sim);
	guid_map_clear(&sim->requests);
	fabric_destroy(sim->fabric);
	fabric_destroy(sim->functions);
	free(sim->hosts);
	free(sim->findings);
	free(sim);
}

struct fabric *sim_fabric(const struct sim *sim)
{
	return sim->fabric;
}

struct sim_conditions *sim_conditions(struct sim *sim)
{
	return &sim->conditions;
}

/* Counts the nodes whose description is @name followed by @next, and returns the last. */
static unsigned match_nodes(const struct sim *sim, const char *name, char next, struct node **last)
{
	size_t length = strlen(name);
	unsigned matches = 0;

	for_each_node(node, sim->fabric) {
		if (!strncmp(node->description, name, length) &&
		    node->description[length] == next) {
			*last = node;
			matches++;
		}
	}
	return matches;
}

struct node *sim_find(const struct sim *sim, const char *name, struct error *err)
{
	struct node *node = NULL;
	unsigned matches = match_nodes(sim, name, '\0', &node);
	uint64_t guid;

	if (!matches)
		matches = match_nodes(sim, name, ' ', &node);
	if (!matches && text_to_number(name, UINT64_MAX, &guid)) {
		struct port *port = fabric_find_port(sim->fabric, guid);

		node = fabric_find_node(sim->fabric, guid);
		if (!node && port)
			node = port->node;
	}
	if (matches > 1)
		error_format(
			err,
			"%u nodes are called \"%s\"; give the whole description or a GUID, as in \"%s\" or 0x%016llx",
			matches, name, node->name, (unsigned long long)node->guid);
	else if (!node)
		error_format(err, "no node has the description or GUID \"%s\"", name);
	return matches > 1 ? NULL : node;
}

struct node *sim_node(const struct sim *sim, const char *name)
{
	struct error err;
	struct node *node = sim_find(sim, name, &err);

	if (!node) {
		log_error("%s", err.text);
		abort();
	}
	return node;
}

struct port *sim_port(const struct sim *sim, const char *name, unsigned number)
{
	struct node *node = sim_node(sim, name);

	if (number > node->num_ports || (!number && !node_is_switch(node))) {
		log_error("\"%s\" has no port %u", name, number);
		abort();
	}
	return &node->ports[number];
}

void sim_on_write(struct sim *sim, void (*hook)(const struct sim_write *write, void *arg),
		  void *arg)
{
	sim->on_write = hook;
	sim->write_arg = arg;
}

void sim_on_packet(struct sim *sim, bool (*hook)(struct port *from, void *mad, void *arg),
		   void *arg)
{
	sim->on_packet = hook;
	sim->packet_arg = arg;
}

uint64_t sim_packets(const struct sim *sim)
{
	return sim->arrivals;
}

uint64_t sim_trace_hash(const struct sim *sim)
{
	return sim->trace_hash;
}
