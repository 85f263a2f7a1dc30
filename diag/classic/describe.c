/* The JSON of nodes and ports, and the line that iblinkinfo draws for a link. */
#include "diag/classic/describe.h"

#include "fabric/link_rate.h"
#include "fabric/names.h"
#include "fabric/topology_write.h"
#include "util/json.h"

json_t *node_ref_json(const struct node *node)
{
	return json_pack("{s:s, s:o, s:s}", "name", node->name, "guid", json_guid(node->guid),
			 "type", node_type_name(node->type));
}

static json_t *peer_json(const struct port *peer)
{
	json_t *object = node_ref_json(peer->node);

	json_set_count(object, "port", peer->num);
	json_set_count(object, "lid", end_port_of(peer)->info.lid);
	return object;
}

json_t *port_json(const struct port *port)
{
	json_t *object = json_pack("{s:i, s:s, s:s}", "port", port->num, "state",
				   port_state_name(port->info.state), "phys_state",
				   phys_state_name(port->info.phys_state));

	if (is_end_port(port)) {
		json_object_set_new(object, "guid", json_guid(port->guid));
		json_set_count(object, "lid", port->info.lid);
		json_set_count(object, "lmc", port->info.lmc);
	}
	if (port->num && link_state(port) > PORT_DOWN && port_rate_mbps(port)) {
		json_set_count(object, "width", port_lanes(port));
		json_object_set_new(object, "speed", json_string(speed_name(port_speed(port))));
		json_object_set_new(object, "gbps", json_real(port_rate_mbps(port) / 1000.0));
	}
	if (port->num)
		json_object_set_new(object, "peer",
				    port->peer ? peer_json(port->peer) : json_null());
	return object;
}

json_t *node_json(const struct node *node)
{
	json_t *object = node_ref_json(node), *ports = json_array();

	for_each_port(port, node)
		if (port->peer || !port->num)
			json_array_append_new(ports, port_json(port));
	json_object_set_new(object, "system_guid", json_guid(node->system_guid));
	json_set_count(object, "vendor_id", node->vendor_id);
	json_set_count(object, "device_id", node->device_id);
	json_set_count(object, "num_ports", node->num_ports);
	json_object_set_new(object, "ports", ports);
	return object;
}

enum port_state link_state(const struct port *port)
{
	if (port->info.state)
		return port->info.state;
	if (!port->peer)
		return PORT_DOWN;
	return end_port_of(port)->info.lid && end_port_of(port->peer)->info.lid ? PORT_ACTIVE :
										  PORT_INIT;
}

static const char *state_text(const struct port *port)
{
	return link_state(port) == PORT_INIT ? "Initialize" : port_state_name(link_state(port));
}

static const char *phys_state_text(const struct port *port)
{
	if (port->info.state)
		return phys_state_name(port->info.phys_state);
	return phys_state_name(port->peer ? PHYS_LINK_UP : PHYS_POLLING);
}

static const char *speed_text(enum link_speed speed)
{
	static const char *const texts[] = {
		[SPEED_UNKNOWN] = "undefined (0)",
		[SPEED_SDR] = "2.5 Gbps",
		[SPEED_DDR] = "5.0 Gbps",
		[SPEED_QDR] = "10.0 Gbps",
		[SPEED_FDR10] = "10.0 Gbps (FDR10)",
		[SPEED_FDR] = "14.0625 Gbps",
		[SPEED_EDR] = "25.78125 Gbps",
		[SPEED_HDR] = "53.125 Gbps",
		[SPEED_NDR] = "106.25 Gbps",
		[SPEED_XDR] = "212.5 Gbps",
	};

	return texts[speed];
}

static void print_hints(const struct port *port, const struct link_style *style)
{
	struct link_rate best = link_rate_best(port, port->peer, LINK_SUPPORTED);
	struct link_rate active = link_rate_active(port);

	if (style->hints && active.lanes < best.lanes)
		printf("Could be %uX", best.lanes);
	putchar(' ');
	if (best.speed == SPEED_FDR10 && active.speed < SPEED_FDR10)
		printf("Could be FDR10%s",
		       active.speed == SPEED_QDR ?
			       " (Found link at QDR but expected speed is FDR10)" :
			       "");
	else if (style->hints && active.speed < best.speed)
		printf("Could be %s", speed_text(best.speed));
}

static void print_peer(const struct port *port, const struct link_style *style)
{
	const struct port *peer = port->peer;

	if (style->peer_guid)
		printf("0x%016" PRIx64 " ", end_port_of(peer)->guid);
	printf("%6u %4u[  ] \"%s\" (", end_port_of(peer)->info.lid, peer->num,
	       topology_name(peer->node));
	print_hints(port, style);
	puts(")");
}

void link_print(const struct port *port, const struct link_style *style)
{
	bool down = link_state(port) == PORT_DOWN;

	if (down)
		printf("==(%14s%6s/%8s)", "", state_text(port), phys_state_text(port));
	else
		printf("==(%2uX %18s %6s/%8s)", port_lanes(port), speed_text(port_speed(port)),
		       state_text(port), phys_state_text(port));
	if (style->lifetimes && !down)
		printf(" (HOQ:%u VL_Stall:%u)", port->info.hoq_life, port->info.vl_stall_count);
	fputs("==>  ", stdout);
	if (port->peer)
		print_peer(port, style);
	else
		puts(down ? "           [  ] \"\" ( )" : "    \"Port not available\"");
}
