/* Walks a route cable by cable, and says where and why it ends if it does not arrive. */
#include "fabric/path.h"

#include "fabric/names.h"
#include "fabric/rate.h"
#include "util/error.h"
#include "util/json.h"

struct walk {
	const struct port *to;
	unsigned lid;
	path_lookup *lookup;
	void *arg;
	struct guid_map visited;
	json_t *hops;
	struct error fault;
	unsigned least_mbps, least_mtu;
};

static json_t *count_or_null(unsigned count)
{
	return count ? json_integer(count) : json_null();
}

static json_t *gbps_or_null(unsigned mbps)
{
	return mbps ? json_real(mbps / 1000.0) : json_null();
}

static void lower(unsigned *least, unsigned value)
{
	if (value && (!*least || value < *least))
		*least = value;
}

static void add_hop(struct walk *walk, const struct port *port)
{
	const struct port *peer = port->peer;
	unsigned mtu = mtu_bytes(port->info.neighbor_mtu);

	lower(&walk->least_mbps, port_rate_mbps(port));
	lower(&walk->least_mtu, mtu);
	json_array_append_new(
		walk->hops,
		json_pack("{s:s, s:o, s:i, s:s, s:o, s:i, s:s, s:o, s:s?, s:o, s:o}", "node",
			  port->node->name, "node_guid", json_guid(port->node->guid), "port",
			  port->num, "peer", peer->node->name, "peer_guid",
			  json_guid(peer->node->guid), "peer_port", peer->num, "state",
			  port_state_name(MIN(port->info.state, peer->info.state)), "width",
			  count_or_null(port_lanes(port)), "speed",
			  port_speed(port) ? speed_name(port_speed(port)) : NULL, "gbps",
			  gbps_or_null(port_rate_mbps(port)), "mtu", count_or_null(mtu)));
}

/* The port at which a packet sent by @port arrives, or NULL. */
static const struct port *cross(struct walk *walk, const struct port *port)
{
	const struct port *idle = port->info.state == PORT_ACTIVE ? port->peer : port;

	if (!port->peer) {
		error_format(&walk->fault, "packets for LID %u leave by %s, %s", walk->lid,
			     port_label(port).text,
			     port->info.state > PORT_DOWN	    ? "where nothing answers" :
			     port->info.phys_state == PHYS_DISABLED ? "which is disabled" :
								      "which has no link");
		return NULL;
	}
	add_hop(walk, port);
	if (idle->info.state == PORT_ACTIVE)
		return port->peer;
	error_format(&walk->fault, "%s is %s, and only an Active port carries data",
		     port_label(idle).text, port_state_name(idle->info.state));
	return NULL;
}

/* The port by which the switch @node sends the packet on, or NULL. */
static const struct port *forward(struct walk *walk, struct node *node)
{
	int entry;

	if (guid_map_get(&walk->visited, node->guid)) {
		error_format(&walk->fault,
			     "packets for LID %u come back to %s and go round in circles",
			     walk->lid, node_label(node).text);
		return NULL;
	}
	guid_map_put(&walk->visited, node->guid, node);
	entry = walk->lookup(node, walk->lid, walk->arg);
	if (entry == PATH_ENTRY_UNKNOWN)
		error_format(&walk->fault, "the forwarding table of %s cannot be read",
			     node_label(node).text);
	else if ((unsigned)entry > node->num_ports)
		error_format(&walk->fault, "%s has no route for LID %u", node_label(node).text,
			     walk->lid);
	else
		return &node->ports[entry];
	return NULL;
}

static void follow(struct walk *walk, const struct port *from)
{
	const struct port *at = from->num ? cross(walk, from) : from;

	while (at && node_is_switch(at->node)) {
		at = forward(walk, at->node);
		if (!at || !at->num)
			break;
		at = cross(walk, at);
	}
	if (at && at != walk->to)
		error_format(&walk->fault, "packets for LID %u are delivered to %s instead",
			     walk->lid, at->num ? port_label(at).text : node_label(at->node).text);
}

static json_t *one_way(struct walk *walk, const struct port *from, const struct port *to,
		       unsigned lid)
{
	walk->to = to;
	walk->lid = lid ? lid : to->info.lid;
	walk->hops = json_array();
	walk->fault.text[0] = '\0';
	if (!lid_is_unicast(walk->lid))
		error_format(&walk->fault, "%s has no LID: no subnet manager has set it up",
			     port_label(to).text);
	else if (from != to)
		follow(walk, from);
	guid_map_clear(&walk->visited);
	return json_pack("{s:o, s:s?}", "hops", walk->hops, "fault",
			 walk->fault.text[0] ? walk->fault.text : NULL);
}

static json_t *end_json(const struct port *port, unsigned lid)
{
	return json_pack("{s:s, s:o, s:i, s:o, s:i}", "node", port->node->name, "node_guid",
			 json_guid(port->node->guid), "port", port->num, "port_guid",
			 json_guid(port->guid), "lid", lid ? lid : port->info.lid);
}

json_t *path_describe(const struct port *from, unsigned from_lid, const struct port *to,
		      unsigned to_lid, path_lookup *lookup, void *arg)
{
	struct walk walk = { .lookup = lookup, .arg = arg };
	json_t *there = one_way(&walk, from, to, to_lid), *back, *problem;
	bool reachable = !walk.fault.text[0];

	back = one_way(&walk, to, from, from_lid);
	reachable &= !walk.fault.text[0];
	problem = json_object_get(there, "fault");
	if (json_is_null(problem))
		problem = json_object_get(back, "fault");
	return json_pack(
		"{s:o, s:o, s:b, s:O, s:o, s:o, s:o, s:o}", "from", end_json(from, from_lid), "to",
		end_json(to, to_lid), "reachable", reachable, "problem", problem, "gbps",
		gbps_or_null(reachable ? walk.least_mbps : 0), "mtu",
		count_or_null(reachable ? walk.least_mtu : 0), "forward", there, "reverse", back);
}

json_t *path_describe_failure(const struct port *from, const struct port *to, const char *problem)
{
	return json_pack("{s:o, s:o, s:b, s:s, s:n, s:n, s:{s:[], s:s}, s:{s:[], s:s}}", "from",
			 end_json(from, 0), "to", end_json(to, 0), "reachable", false, "problem",
			 problem, "gbps", "mtu", "forward", "hops", "fault", problem, "reverse",
			 "hops", "fault", problem);
}

/* The stronger of the memberships that @keys hold in @partition, as a P_Key; or 0. */
static uint16_t membership(const uint16_t *keys, size_t count, uint16_t partition)
{
	uint16_t held = 0;

	for (size_t i = 0; i < count; i++)
		if ((keys[i] & ~PKEY_FULL_MEMBER) == partition)
			held |= keys[i];
	return held;
}

static const char *membership_name(uint16_t key)
{
	return key & PKEY_FULL_MEMBER ? "full" : "limited";
}

void path_add_partitions(json_t *path, const uint16_t *from, size_t num_from, const uint16_t *to,
			 size_t num_to)
{
	json_t *list = json_array();
	bool usable = false;

	for (size_t i = 0; i < num_from; i++) {
		uint16_t partition = from[i] & ~PKEY_FULL_MEMBER, near, far;

		if (!partition || membership(from, i, partition))
			continue;
		near = membership(from, num_from, partition);
		far = membership(to, num_to, partition);
		usable |= far && (near | far) & PKEY_FULL_MEMBER;
		if (far)
			json_array_append_new(list, json_pack("{s:o, s:s, s:s, s:b}", "pkey",
							      json_sprintf("0x%04x", partition),
							      "from", membership_name(near), "to",
							      membership_name(far), "usable",
							      (near | far) & PKEY_FULL_MEMBER));
	}
	if (!usable && json_is_null(json_object_get(path, "problem")))
		json_object_set_new(
			path, "problem",
			json_string(
				json_array_size(list) ?
					"both are limited members of every partition that they share" :
					"they share no partition"));
	json_object_set_new(path, "partitions", list);
}

static const char *usable_partition(const json_t *path)
{
	const json_t *each;
	size_t i;

	json_array_foreach(json_object_get(path, "partitions"), i, each)
		if (json_flag_of(each, "usable"))
			return json_text_of(each, "pkey");
	return NULL;
}

static const char *why_keys_fail(uint16_t a, uint16_t b)
{
	if (!(a & ~PKEY_FULL_MEMBER) || !(b & ~PKEY_FULL_MEMBER))
		return "an entry is empty";
	if ((a ^ b) & ~PKEY_FULL_MEMBER)
		return "they are of different partitions";
	return (a | b) & PKEY_FULL_MEMBER ? NULL : "both are limited";
}

void path_add_index0(json_t *path, uint16_t from, uint16_t to)
{
	const char *why = why_keys_fail(from, to), *partition = usable_partition(path);
	json_t *warning = NULL;

	if (why && partition)
		warning = json_sprintf(
			"the keys at index 0, 0x%04x and 0x%04x, cannot talk: %s. Programs that use that index, as NCCL does by default, fail; give partition %s the flag indx0",
			from, to, why, partition);
	json_object_set_new(path, "index0",
			    json_pack("{s:o, s:o, s:b, s:o?}", "from", json_sprintf("0x%04x", from),
				      "to", json_sprintf("0x%04x", to), "usable", !why, "warning",
				      warning));
}

void path_add_errors(json_t *hop, const uint64_t near[NUM_COUNTERS],
		     const uint64_t far[NUM_COUNTERS])
{
	json_t *errors = near && far ? json_object() : json_null();

	for (int i = 0; near && far && i < NUM_COUNTERS; i++) {
		/* Both ends count the same loss of the link. */
		uint64_t count = i == COUNTER_LINK_DOWNED ? MAX(near[i], far[i]) : near[i] + far[i];

		if (count && counter_is_error(i))
			json_object_set_new(errors, counter_info[i].name,
					    json_integer(counter_in_units(i, count)));
	}
	json_object_set_new(hop, "errors", errors);
}
