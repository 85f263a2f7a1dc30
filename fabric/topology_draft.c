/* Checks the statements of a topology file against each other and builds the model from them. */
#include "fabric/topology_draft.h"

#include <inttypes.h>
#include <string.h>

#include "fabric/names.h"
#include "fabric/topology_read.h"
#include "util/alloc.h"
#include "util/hash.h"

/* Locally administered, so no vendor's GUID. */
#define MADE_UP_GUIDS	0x0200000000200000ULL
#define MADE_UP_SPACING 0x100

/* The key under which @id is stored, or the free one where it belongs. */
static uint64_t key_of(const struct draft *draft, const char *id)
{
	const struct draft_node *node;
	uint64_t key = hash_text(0, id);

	for (; (node = guid_map_get(&draft->by_id, key)); key += 2)
		if (!strcmp(node->id, id))
			break;
	return key;
}

struct draft_node *draft_find_node(const struct draft *draft, const char *id)
{
	return guid_map_get(&draft->by_id, key_of(draft, id));
}

struct draft_node *draft_add_node(struct draft *draft, const struct draft_node *node)
{
	struct draft_node *copy = xmemdup(node, sizeof(*node));

	copy->id = xstrdup(node->id);
	draft->nodes =
		xgrow(draft->nodes, &draft->node_capacity, draft->num_nodes + 1, sizeof(copy));
	draft->nodes[draft->num_nodes++] = copy;
	guid_map_put(&draft->by_id, key_of(draft, copy->id), copy);
	return copy;
}

void draft_add_cable(struct draft *draft, const struct draft_cable *cable)
{
	draft->cables =
		xgrow(draft->cables, &draft->cable_capacity, draft->num_cables + 1, sizeof(*cable));
	draft->cables[draft->num_cables++] = *cable;
}

void draft_clear(struct draft *draft)
{
	for (size_t i = 0; i < draft->num_nodes; i++) {
		free(draft->nodes[i]->id);
		free(draft->nodes[i]);
	}
	free(draft->nodes);
	free(draft->cables);
	guid_map_clear(&draft->by_id);
}

static int set_identity(struct fabric *fabric, struct port *port, const struct draft_end *end,
			struct error *err)
{
	const struct port *holder = fabric_find_port(fabric, end->guid);

	if (lid_is_unicast(end->lid))
		end_port_of(port)->info.lid = end->lid;
	if (lid_is_unicast(end->lid) && end->lmc)
		end_port_of(port)->info.lmc = end->lmc;
	if (!end->guid || !is_end_port(port) || holder == port)
		return 0;
	if (holder)
		return error_set(err, "port GUID 0x%016" PRIx64 " already belongs to %s", end->guid,
				 port_label(holder).text);
	if (port->guid)
		return error_set(err, "%s has another GUID on an earlier line",
				 port_label(port).text);
	fabric_set_port_guid(fabric, port, end->guid);
	return 0;
}

static int build_node(struct fabric *fabric, struct draft_node *from, struct error *err)
{
	struct draft_end port0 = { .guid = from->port0_guid, .lid = from->lid, .lmc = from->lmc };
	struct node *node = fabric_find_node(fabric, from->guid);

	if (node)
		return error_set(err, "\"%s\" has the same GUID as %s", from->id,
				 node_label(node).text);
	node = from->built = fabric_add_node(fabric, from->guid, from->type, from->num_ports);
	node->system_guid = from->system_guid;
	node->vendor_id = from->vendor_id;
	node->device_id = from->device_id;
	node->switch_info.enhanced_port0 = from->enhanced_port0;
	node_set_description(node, from->description);
	return node_is_switch(node) ? set_identity(fabric, &node->ports[0], &port0, err) : 0;
}

bool topology_guid_is_made_up(uint64_t guid)
{
	return guid >= MADE_UP_GUIDS && guid % MADE_UP_SPACING == 0 &&
	       guid < MADE_UP_GUIDS + (uint64_t)TOPOLOGY_MAX_NODES * MADE_UP_SPACING;
}

static void make_up_node_guids(struct draft *draft)
{
	struct guid_map taken = { 0 };
	uint64_t next = MADE_UP_GUIDS;

	for (size_t i = 0; i < draft->num_nodes; i++)
		if (draft->nodes[i]->guid)
			guid_map_put(&taken, draft->nodes[i]->guid, draft);
	for (size_t i = 0; i < draft->num_nodes; i++)
		for (; !draft->nodes[i]->guid; next += MADE_UP_SPACING)
			if (!guid_map_get(&taken, next))
				draft->nodes[i]->guid = next;
	guid_map_clear(&taken);
}

/* Most adapters number their ports' GUIDs from the node's. */
static void make_up_port_guids(struct fabric *fabric)
{
	uint64_t spare = MADE_UP_GUIDS;

	for_each_node(node, fabric) {
		for_each_port(port, node) {
			uint64_t guid = node->guid + port->num;

			if (port->guid || !is_end_port(port))
				continue;
			while (!guid || fabric_find_port(fabric, guid))
				guid = ++spare;
			fabric_set_port_guid(fabric, port, guid);
		}
	}
}

static struct port *find_end(const struct draft *draft, const struct draft_end *end,
			     struct error *err)
{
	const struct draft_node *node = draft_find_node(draft, end->id);

	if (!node)
		error_format(err,
			     "a cable leads to \"%s\", which has no record; is the file complete?",
			     end->id);
	else if (!end->port || end->port > node->num_ports)
		error_format(err, "%s has ports 1 to %u, not %" PRIu64,
			     node_label(node->built).text, node->num_ports, end->port);
	else
		return &node->built->ports[end->port];
	return NULL;
}

static int build_cable(const struct draft *draft, struct fabric *fabric,
		       const struct draft_cable *cable, struct error *err)
{
	struct port *ports[2];

	for (int i = 0; i < 2; i++) {
		if (!cable->ends[i].id)
			return 0;
		ports[i] = find_end(draft, &cable->ends[i], err);
		if (!ports[i] || set_identity(fabric, ports[i], &cable->ends[i], err))
			return -1;
		ports[0]->is_listed |= cable->is_row;
	}
	for (int i = 0; i < 2; i++) {
		if (ports[i]->peer && ports[i]->peer != ports[!i])
			return error_set(err, "%s is already cabled to %s",
					 port_label(ports[i]).text,
					 port_label(ports[i]->peer).text);
		if (cable->lanes && cable->speed)
			port_set_rate(ports[i], cable->lanes, cable->speed);
	}
	port_link(ports[0], ports[1]);
	return 0;
}

/* Without a word from the file, the first record is the SM port, as for ibsim. */
static struct port *find_sm_port(const struct draft *draft, const struct fabric *fabric)
{
	struct port *named = fabric_find_port(fabric, draft->sm_port_num);
	struct node *node = fabric_find_node(fabric, draft->sm_node);

	if (named)
		return named;
	if (!node)
		node = fabric->nodes[0];
	for_each_external_port(port, node)
		if (port->peer)
			return end_port_of(port);
	return end_port_of(&node->ports[1]);
}

static int build(struct draft *draft, struct fabric *fabric, struct error *err)
{
	size_t ports = 0;

	for (size_t i = 0; i < draft->num_nodes; i++)
		ports += draft->nodes[i]->num_ports;
	if (!ports)
		return error_set(
			err,
			"%s: no Switch, Ca or Rt record; expected the output of ibnetdiscover or iblinkinfo, or a .lst or .net_dump file",
			draft->file);
	if (ports > TOPOLOGY_MAX_PORTS)
		return error_set(err, "%s: more than the limit of %d ports", draft->file,
				 TOPOLOGY_MAX_PORTS);
	make_up_node_guids(draft);
	for (size_t i = 0; i < draft->num_nodes; i++)
		if (build_node(fabric, draft->nodes[i], err))
			return draft_error(draft, err, draft->nodes[i]->line, "%s", err->text);
	for (size_t i = 0; i < draft->num_cables; i++)
		if (build_cable(draft, fabric, &draft->cables[i], err))
			return draft_error(draft, err, draft->cables[i].line, "%s", err->text);
	make_up_port_guids(fabric);
	fabric->is_listing = draft->is_listing;
	fabric->sm_port = find_sm_port(draft, fabric);
	return 0;
}

struct fabric *draft_build(struct draft *draft, struct error *err)
{
	struct fabric *fabric = fabric_create();

	if (!build(draft, fabric, err))
		return fabric;
	fabric_destroy(fabric);
	return NULL;
}
