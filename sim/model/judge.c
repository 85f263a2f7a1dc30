/* Judges the devices' true state, as traffic would meet it. It shares nothing with routing/. */
#include <string.h>

#include "fabric/names.h"
#include "sim/model/function.h"
#include "sim/model/route.h"
#include "util/alloc.h"

/* The nodes and end ports that are cabled to one port. */
struct part {
	struct node **switches;
	struct port **ends;
	size_t num_switches, num_end_ports;
};

static bool is_judged(const struct node *node)
{
	return !device_is_mute(node) && !device_of(node)->excused;
}

static bool is_judged_cable(const struct port *port)
{
	return port->peer && is_judged(port->peer->node);
}

void sim_excuse(struct node *node, bool excused)
{
	device_of(node)->excused = excused;
}

static void add_end(struct part *part, struct guid_map *seen, const struct port *port)
{
	struct port *end = end_port_of(port);

	if (guid_map_get(seen, (uintptr_t)end))
		return;
	guid_map_put(seen, (uintptr_t)end, end);
	part->ends[part->num_end_ports++] = end;
	if (node_is_switch(end->node))
		part->switches[part->num_switches++] = end->node;
}

static struct part find_part(const struct port *from)
{
	const struct fabric *fabric = sim_of(from)->fabric;
	struct guid_map seen = { 0 };
	struct part part = { .switches = xcalloc(fabric->num_nodes, sizeof(*part.switches)) };
	size_t room = 0;

	for_each_node(node, fabric)
		room += node_is_switch(node) ? 1 : node->num_ports;
	part.ends = xcalloc(room, sizeof(*part.ends));
	add_end(&part, &seen, from);
	for (size_t i = 0; i < part.num_end_ports; i++)
		for_each_external_port(port, part.ends[i]->node)
			if (end_port_of(port) == part.ends[i] && is_judged_cable(port))
				add_end(&part, &seen, port->peer);
	guid_map_clear(&seen);
	return part;
}

static int check_part(const struct port *from, int (*check)(const struct part *, struct error *),
		      struct error *err)
{
	struct part part = find_part(from);
	int result = check(&part, err);

	free(part.switches);
	free(part.ends);
	return result;
}

static int check_vls(const struct port *out, struct error *err)
{
	unsigned inputs = node_is_switch(out->node) ? out->node->num_ports + 1 : 1;

	for (unsigned i = 0; hardware(out)->sl2vl && i < inputs * NUM_SLS; i++) {
		unsigned vl = sim_sl2vl(out, i / NUM_SLS, i % NUM_SLS);

		if (vl != VL_MANAGEMENT && vl >= vl_count(out->info.operational_vls))
			return error_set(err, "%s maps SL %u to VL %u, which is not operational",
					 port_label(out).text, i % NUM_SLS, vl);
	}
	return 0;
}

static int check_port(const struct port *port, struct error *err)
{
	const struct port_info *info = &port->info, *peer = port->peer ? &port->peer->info : info;

	if (!port_is_active(port))
		return error_set(err, "%s is %s", port_label(port).text,
				 port_state_name(info->state));
	if (!port->num)
		return 0;
	if (info->neighbor_mtu != peer->neighbor_mtu ||
	    info->operational_vls != peer->operational_vls)
		return error_set(err, "%s has MTU %u and %u VLs, but its peer %u and %u",
				 port_label(port).text, mtu_bytes(info->neighbor_mtu),
				 vl_count(info->operational_vls), mtu_bytes(peer->neighbor_mtu),
				 vl_count(peer->operational_vls));
	if (!is_end_port(port) && (!info->hoq_life || !port->node->switch_info.life_time))
		return error_set(err, "%s has a packet lifetime of zero", port_label(port).text);
	return check_vls(port, err);
}

static int check_active(const struct part *part, struct error *err)
{
	for (size_t i = 0; i < part->num_end_ports; i++)
		for_each_port(port, part->ends[i]->node)
			if (end_port_of(port) == part->ends[i] &&
			    (!port->num || is_judged_cable(port)) && check_port(port, err))
				return -1;
	return 0;
}

int sim_check_active(const struct port *from, struct error *err)
{
	return check_part(from, check_active, err);
}

static int check_functions(const struct part *part, struct error *err)
{
	for (size_t i = 0; i < part->num_end_ports; i++)
		for_each_function(function, part->ends[i])
			if (!port_is_active(function))
				return error_set(err, "function %s on %s is %s",
						 node_label(function->node).text,
						 port_label(part->ends[i]).text,
						 port_state_name(function->info.state));
	return 0;
}

int sim_check_functions(const struct port *from, struct error *err)
{
	return check_part(from, check_functions, err);
}

static int claim_lids(const struct port **holders, const struct port *end, struct error *err)
{
	if (!lid_is_unicast(end->info.lid))
		return error_set(err, "%s has no LID", port_label(end).text);
	for (unsigned lid = end->info.lid; port_answers_to(end, lid); lid++) {
		if (holders[lid])
			return error_set(err, "%s and %s share LID %u",
					 port_label(holders[lid]).text, port_label(end).text, lid);
		holders[lid] = end;
	}
	return 0;
}

static int check_lids(const struct part *part, struct error *err)
{
	const struct port **holders = xcalloc(LID_PERMISSIVE + 1, sizeof(*holders));
	unsigned sm_lid = part->ends[0]->info.sm_lid;
	int result = 0;

	for (size_t i = 0; i < part->num_end_ports && !result; i++) {
		result = claim_lids(holders, part->ends[i], err);
		for_each_function(function, part->ends[i])
			if (!result && function_is_addressable(function))
				result = claim_lids(holders, function, err);
	}
	for (size_t i = 0; i < part->num_end_ports && !result; i++)
		if (part->ends[i]->info.sm_lid != sm_lid || !holders[sm_lid])
			result = error_set(err, "%s takes LID %u for the SM's, which %s",
					   port_label(part->ends[i]).text,
					   part->ends[i]->info.sm_lid,
					   holders[sm_lid] ? "others do not" : "no port has");
	free(holders);
	return result;
}

int sim_check_lids(const struct port *from, struct error *err)
{
	return check_part(from, check_lids, err);
}

/*
 * Walks from @start until @end, or until a switch from which @lid is known to arrive. Such switches
 * have that LID in @proven, which is indexed by node.
 */
static int check_way(const struct node *start, const struct port *end, unsigned lid,
		     uint16_t *proven, size_t most_hops, struct error *err)
{
	const struct node *node = start;
	const struct port *out;

	for (size_t hops = 0; proven[node->index] != lid; hops++) {
		const bool *adaptive = device_of(node)->adaptive_blocks;

		if (adaptive && adaptive[lid / LFT_BLOCK_SIZE])
			return error_set(err, "%s forwards LID %u by an old adaptive routing group",
					 node_label(node).text, lid);
		out = switch_exit(node, lid);
		if (out == end || (out && out->peer == end && end->num && port_is_active(out)))
			break;
		if (!out || !port_is_active(out) || !port_is_isl(out) || hops > most_hops)
			return error_set(err, "LID %u of %s is not reached from \"%s\": %s %s", lid,
					 port_label(end).text, start->name, node_label(node).text,
					 !out		  ? "has no route" :
					 hops > most_hops ? "is on a forwarding loop" :
							    "sends it to a dead end");
		node = out->peer->node;
	}
	for (; start != node; start = switch_exit(start, lid)->peer->node)
		proven[start->index] = lid;
	proven[node->index] = lid;
	return 0;
}

static int check_routes(const struct part *part, struct error *err)
{
	size_t nodes = sim_of(part->ends[0])->fabric->num_nodes;
	uint16_t *proven = xcalloc(nodes, sizeof(*proven));
	int result = check_lids(part, err);

	for (size_t i = 0; i < part->num_end_ports && !result; i++) {
		const struct port *end = part->ends[i];

		for (unsigned lid = end->info.lid; port_answers_to(end, lid); lid++)
			for (size_t s = 0; s < part->num_switches && !result; s++)
				result = check_way(part->switches[s], end, lid, proven, nodes, err);
		for_each_function(function, end)
			for (size_t s = 0;
			     s < part->num_switches && !result && function_is_addressable(function);
			     s++)
				result = check_way(part->switches[s], end, function->info.lid,
						   proven, nodes, err);
	}
	free(proven);
	return result;
}

int sim_check_routes(const struct port *from, struct error *err)
{
	return check_part(from, check_routes, err);
}

int sim_check(const struct port *from, struct error *err)
{
	if (sim_check_violations(sim_of(from), err) || sim_check_active(from, err) ||
	    sim_check_routes(from, err))
		return -1;
	return sim_check_loops(sim_of(from), err);
}

bool sim_reaches(const struct port *from, const struct port *to, uint16_t pkey, unsigned sl)
{
	struct envelope envelope = {
		.dlid = to->info.lid, .pkey = pkey, .sl = sl, .dest_qp = QP_GSI
	};
	bool held = false;
	struct route route;

	envelope.has_grh = function_of(to);
	envelope.dgid[1] = sim_guid(to, 0);
	for (unsigned i = 0; i < pkey_capacity(from) && !held; i++)
		held = sim_pkey(from, i) == pkey;
	route = route_by_lid(from, &envelope, false);
	return held && !route.rule && end_port_of(route.at) == to &&
	       pkey_accepting_index(to, pkey) >= 0;
}

struct flood {
	const struct port **queue; /* ports by which a copy enters a switch */
	size_t length, capacity;
	uint8_t *entries; /* by node */
	unsigned copies;
};

static void flood_across(struct flood *flood, const struct port *out, const struct port *to)
{
	const struct port *in = out->num ? out->peer : out;

	if (!port_is_active(out))
		return;
	flood->copies += in == to;
	/* Two entries into a switch are enough to show a duplicate, and they end a loop. */
	if (!out->num || !node_is_switch(in->node) || flood->entries[in->node->index] == 2)
		return;
	flood->entries[in->node->index]++;
	flood->queue = xgrow(flood->queue, &flood->capacity, flood->length + 1, sizeof(in));
	flood->queue[flood->length++] = in;
}

static void replicate(struct flood *flood, const struct port *in, unsigned mlid,
		      const struct port *to)
{
	for_each_port(out, in->node)
		if (out != in && switch_replicates(out, mlid))
			flood_across(flood, out, to);
}

static unsigned flood_copies(const struct port *from, unsigned mlid, const struct port *to)
{
	struct flood flood = { .entries = xcalloc(sim_of(from)->fabric->num_nodes, 1) };

	if (from->num)
		flood_across(&flood, from, to);
	else
		replicate(&flood, from, mlid, to);
	for (size_t i = 0; i < flood.length; i++)
		replicate(&flood, flood.queue[i], mlid, to);
	free(flood.queue);
	free(flood.entries);
	return flood.copies;
}

unsigned sim_multicast_copies(const struct port *from, unsigned mlid, const struct port *to)
{
	const struct port *source = sim_physical_port(from), *target = sim_physical_port(to);

	if ((from != source && !port_is_active(from)) ||
	    (to != target && to->info.state < PORT_ARMED))
		return 0;
	/* An adapter itself copies a packet to its other virtual ports. */
	return (from != to && source == target && port_is_active(source)) +
	       flood_copies(source, mlid, target);
}
