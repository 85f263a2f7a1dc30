/* The model of nodes, ports and cables. */
#include "fabric/fabric.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "fabric/vports.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/text.h"

struct fabric *fabric_create(void)
{
	return xcalloc(1, sizeof(struct fabric));
}

void node_free(struct node *node)
{
	for_each_external_port(port, node) {
		for (struct port *vport = port->vports, *next; vport; vport = next) {
			next = vport->node->vport->next;
			node_free(vport->node);
		}
	}
	free(node->vport);
	free(node->name);
	free(node);
}

void fabric_destroy(struct fabric *fabric)
{
	if (!fabric)
		return;
	for (size_t i = 0; i < fabric->num_nodes; i++)
		node_free(fabric->nodes[i]);
	guid_map_clear(&fabric->by_guid);
	guid_map_clear(&fabric->by_port_guid);
	guid_map_clear(&fabric->by_vport_guid);
	free(fabric->nodes);
	free(fabric);
}

struct node *node_create(uint64_t guid, enum node_type type, unsigned num_ports)
{
	struct node *node = xcalloc(1, sizeof(*node) + (num_ports + 1) * sizeof(struct port));

	assert(num_ports <= NODE_MAX_PORTS);
	node->guid = guid;
	node->type = type;
	node->num_ports = num_ports;
	for (unsigned i = 0; i <= num_ports; i++) {
		node->ports[i].node = node;
		node->ports[i].num = i;
	}
	node_set_description(node, "");
	return node;
}

struct node *fabric_add_node(struct fabric *fabric, uint64_t guid, enum node_type type,
			     unsigned num_ports)
{
	struct node *node = node_create(guid, type, num_ports);

	assert(!fabric_find_node(fabric, guid));
	node->index = fabric->num_nodes++;
	fabric->nodes = xgrow(fabric->nodes, &fabric->capacity, fabric->num_nodes, sizeof(node));
	fabric->nodes[node->index] = node;
	guid_map_put(&fabric->by_guid, guid, node);
	return node;
}

void fabric_remove_node(struct fabric *fabric, struct node *node)
{
	struct node *last = fabric->nodes[--fabric->num_nodes];

	for_each_port(port, node) {
		port_unlink(port);
		guid_map_remove(&fabric->by_port_guid, port->guid);
	}
	if (fabric->sm_port && fabric->sm_port->node == node)
		fabric->sm_port = NULL;
	guid_map_remove(&fabric->by_guid, node->guid);
	last->index = node->index;
	fabric->nodes[last->index] = last;
	node_free(node);
}

void fabric_set_port_guid(struct fabric *fabric, struct port *port, uint64_t guid)
{
	guid_map_remove(&fabric->by_port_guid, port->guid);
	assert(is_end_port(port) && !fabric_find_port(fabric, guid));
	port->guid = guid;
	guid_map_put(&fabric->by_port_guid, guid, port);
}

struct node *fabric_find_node(const struct fabric *fabric, uint64_t guid)
{
	return guid_map_get(&fabric->by_guid, guid);
}

struct port *fabric_find_port(const struct fabric *fabric, uint64_t port_guid)
{
	return guid_map_get(&fabric->by_port_guid, port_guid);
}

struct port *fabric_find_lid(const struct fabric *fabric, unsigned lid)
{
	for_each_node(node, fabric) {
		for_each_port(port, node) {
			if (!is_end_port(port))
				break;
			if (lid_is_unicast(port->info.lid) && port_holds_lid(port, lid))
				return port;
		}
	}
	return NULL;
}

static int compare_guids(const void *a, const void *b)
{
	const struct node *x = *(struct node *const *)a, *y = *(struct node *const *)b;

	return (x->guid > y->guid) - (x->guid < y->guid);
}

struct node **fabric_sorted_nodes(const struct fabric *fabric)
{
	struct node **nodes = xmemdup(fabric->nodes, fabric->num_nodes * sizeof(*nodes));

	qsort(nodes, fabric->num_nodes, sizeof(*nodes), compare_guids);
	return nodes;
}

void node_set_description(struct node *node, const char *text)
{
	size_t length = strnlen(text, NODE_DESCRIPTION_MAX);

	memmove(node->description, text, length);
	node->description[length] = '\0';
	free(node->name);
	node->name = length ? xstrdup(node->description) : xasprintf("0x%016" PRIx64, node->guid);
	text_make_printable(node->name);
}

bool node_is_aggregation(const struct node *node)
{
	return node->type == NODE_CA && strstr(node->description, "Aggregation Node");
}

struct node_info node_info_of(const struct port *end)
{
	const struct node *node = end->node;

	return (struct node_info){ .base_version = 1,
				   .class_version = 1,
				   .type = node->type,
				   .num_ports = node->num_ports,
				   .system_guid = node->system_guid,
				   .node_guid = node->guid,
				   .port_guid = end->guid,
				   .partition_cap = node->partition_cap,
				   .device_id = node->device_id,
				   .revision = node->revision,
				   .local_port = end->num,
				   .vendor_id = node->vendor_id };
}

void port_link(struct port *a, struct port *b)
{
	port_unlink(a);
	port_unlink(b);
	a->peer = b;
	b->peer = a;
}

void port_unlink(struct port *port)
{
	if (port->peer)
		port->peer->peer = NULL;
	port->peer = NULL;
}

uint64_t link_key(const struct port *a, const struct port *b)
{
	return hash_number(a->node->guid, a->num) + hash_number(b->node->guid, b->num);
}

static struct port *twin_of(const struct fabric *copy, const struct port *port)
{
	struct node *twin =
		port && port->node->index < copy->num_nodes ? copy->nodes[port->node->index] : NULL;

	if (port && (!twin || twin->guid != port->node->guid))
		twin = fabric_find_node(copy, port->node->guid);
	return port ? node_port(twin, port->num) : NULL;
}

static void copy_node(struct fabric *copy, const struct node *node)
{
	struct node *twin = fabric_add_node(copy, node->guid, node->type, node->num_ports);

	free(twin->name);
	memcpy(twin, node, sizeof(*node) + (node->num_ports + 1) * sizeof(struct port));
	twin->index = copy->num_nodes - 1;
	twin->name = xstrdup(node->name);
	twin->scan = NULL;
	twin->owner = NULL;
	for (struct port *port = twin->ports; port <= twin->ports + twin->num_ports; port++) {
		port->node = twin;
		port->vports = NULL;
		if (port->guid)
			guid_map_put(&copy->by_port_guid, port->guid, port);
	}
}

void fabric_copy_nodes(struct fabric *copy, const struct fabric *fabric, struct node *const *nodes,
		       size_t count)
{
	size_t first = copy->num_nodes;

	for (size_t i = 0; i < count; i++)
		copy_node(copy, nodes[i]);
	for (size_t i = 0; i < count; i++) {
		for_each_external_port(port, copy->nodes[first + i]) {
			port->peer = twin_of(copy, nodes[i]->ports[port->num].peer);
			if (port->peer)
				port->peer->peer = port;
		}
	}
	copy->sm_port = twin_of(copy, fabric->sm_port);
}

struct fabric *fabric_copy(const struct fabric *fabric)
{
	struct fabric *copy = fabric_create();

	fabric_copy_nodes(copy, fabric, fabric->nodes, fabric->num_nodes);
	return copy;
}
