/* Forwarding, hop by hop. */
#include "sim/model/route.h"

#include "sim/model/function.h"

/* No sound route is longer, so a packet that gets this far is circling. */
#define MAX_HOPS 1024

static bool drop(struct route *route, const struct port *at, const char *rule, const char *why,
		 int counter)
{
	*route = (struct route){ (struct port *)at, route->hops, rule, why, counter };
	return false;
}

static bool lose_way(struct route *route, const struct port *at, const char *why, int counter)
{
	return drop(route, at, "unroutable", why, counter);
}

static bool cross(struct route *route, const struct port *out, bool count)
{
	if (out->info.state == PORT_DOWN)
		return lose_way(route, out, "the link is down", SIM_XMIT_DISCARDS);
	route->at = out->peer;
	route->hops++;
	if (count) {
		hardware(out)->mads_sent++;
		hardware(out->peer)->mads_received++;
	}
	return true;
}

/* Entries that may be set. A table that was never written holds the default key alone. */
static unsigned pkeys_in_use(const struct port *port)
{
	return hardware(port)->pkeys ? pkey_capacity(port) : 1;
}

static bool holds(const struct port *port, uint16_t entry)
{
	for (unsigned i = 0, count = pkeys_in_use(port); i < count; i++)
		if (sim_pkey(port, i) == entry)
			return true;
	return false;
}

int pkey_accepting_index(const struct port *end, uint16_t pkey)
{
	int limited = -1;

	if (!(pkey & PKEY_MEMBER_MASK))
		return -1;
	for (unsigned i = 0, count = pkeys_in_use(end); i < count; i++) {
		uint16_t entry = sim_pkey(end, i);

		if (entry == (pkey | PKEY_FULL_MEMBER))
			return (int)i;
		if (limited < 0 && pkey & PKEY_FULL_MEMBER && entry == (pkey & PKEY_MEMBER_MASK))
			limited = (int)i;
	}
	return limited;
}

/* What data, unlike an SMP, needs in order to leave by @out after entering by @in. */
static bool may_leave(struct route *route, const struct port *in, const struct port *out,
		      const struct envelope *envelope)
{
	if (out->info.state != PORT_ACTIVE)
		return lose_way(route, out, "the port is not Active", SIM_XMIT_DISCARDS);
	if (out->peer->info.state < PORT_ARMED)
		return lose_way(route, out->peer, "the port is not Armed", -1);
	if (sim_sl2vl(out, in->num, envelope->sl) >= vl_count(out->info.operational_vls))
		return drop(route, out, "lane", "the SL maps to no working VL", SIM_XMIT_DISCARDS);
	if (is_end_port(out))
		return true;
	if (!out->info.hoq_life || !out->node->switch_info.life_time)
		return drop(route, out, "lifetime", "a packet lifetime is zero", SIM_XMIT_DISCARDS);
	if (out->info.enforce_outbound && pkey_accepting_index(out, envelope->pkey) < 0)
		return drop(route, out, "p-key", "outbound enforcement",
			    SIM_XMIT_CONSTRAINT_ERRORS);
	return true;
}

/* A port that faces a limited member does not let it pose as a full one. */
static bool may_enter(struct route *route, const struct port *in, uint16_t pkey)
{
	if (is_end_port(in) || !in->info.enforce_inbound || holds(in, pkey) ||
	    holds(in, pkey | PKEY_FULL_MEMBER))
		return true;
	return drop(route, in, "p-key", "inbound enforcement", SIM_RCV_CONSTRAINT_ERRORS);
}

static bool follow_tables(struct route *route, const struct envelope *envelope, bool count)
{
	bool is_data = envelope->dest_qp != QP_SMI;

	while (route->hops < MAX_HOPS) {
		const struct port *in = route->at, *out = in;

		if (node_is_switch(in->node)) {
			out = switch_exit(in->node, envelope->dlid);
			if (!out || (out == in && in->num))
				return lose_way(route, in, "no route", SIM_RCV_RELAY_ERRORS);
			if (!out->num)
				return true;
		} else if (route->hops) {
			return true;
		}
		if ((is_data && !may_leave(route, in, out, envelope)) ||
		    !cross(route, out, count) ||
		    (is_data && !may_enter(route, route->at, envelope->pkey)))
			return false;
	}
	return lose_way(route, route->at, "a forwarding loop", -1);
}

static bool is_ready(const struct port *end)
{
	return port_is_active(end) || end->info.state == PORT_ARMED;
}

/* The packet has come to a physical port, and may be for one of its functions. */
static void take_in(struct route *route, const struct envelope *envelope)
{
	const struct port *end = end_port_of(route->at);
	struct port *addressed = function_addressed(end, envelope);

	if (!addressed)
		lose_way(route, end, "the port has another LID", -1);
	else if (envelope->dest_qp != QP_SMI && !(is_ready(end) && is_ready(addressed)))
		lose_way(route, addressed, "the port is not Armed", -1);
	else if (addressed != end &&
		 !(envelope->has_grh && envelope->dgid[1] == sim_guid(addressed, 0)))
		drop(route, addressed, "gid", "a function needs a GRH with its GID", -1);
	else if (addressed != end)
		route->at = addressed;
}

struct route route_by_lid(const struct port *from, const struct envelope *envelope, bool count)
{
	struct route route = { .at = sim_physical_port(from) };
	bool is_data = envelope->dest_qp != QP_SMI;

	if (!route.at || (is_data && !(port_is_active(from) && port_is_active(route.at))))
		lose_way(&route, from, "the port is not Active", -1);
	else if (!lid_is_unicast(envelope->dlid))
		lose_way(&route, from, "not a unicast LID", -1);
	else if (function_addressed(route.at, envelope) || follow_tables(&route, envelope, count))
		take_in(&route, envelope);
	return route;
}

void route_record_drop(const struct route *route, const struct port *from,
		       const struct envelope *envelope)
{
	refusal(route->rule, from, route->at, "dropped a packet for LID %u: %s", envelope->dlid,
		route->why);
	if (route->counter >= 0)
		sim_counter_add(route->at, route->counter, 1);
}

/* One hop of a directed route. Only a switch relays, and its management agent has to work. */
static bool relay(struct route *route, unsigned exit, bool is_first)
{
	const struct node *node = route->at->node;

	if (!is_first && !node_is_switch(node))
		return lose_way(route, route->at, "only switches relay directed routes", -1);
	if (device_is_mute(node))
		return drop(route, route->at, "silent", "the node is silent", -1);
	if (!exit || exit > node->num_ports)
		return lose_way(route, route->at, "the route names no port of this node", -1);
	return cross(route, &node->ports[exit], true);
}

static struct route go_out(const struct port *from, const struct envelope *envelope,
			   struct umad_smp *smp)
{
	struct route route = { .at = (struct port *)from };

	if (be16toh(smp->dr_slid) != LID_PERMISSIVE)
		route = route_by_lid(from, envelope, true);
	for (unsigned hop = 1; hop <= smp->hop_cnt && !route.rule; hop++)
		if (relay(&route, smp->initial_path[hop], !route.hops))
			smp->return_path[hop] = route.at->num;
	smp->hop_ptr = smp->hop_cnt + 1;
	return route;
}

static struct route go_back(const struct port *from, struct umad_smp *smp)
{
	struct envelope rest = { .dlid = be16toh(smp->dr_slid) };
	struct route route = { .at = (struct port *)from };
	unsigned directed_hops;

	for (unsigned hop = smp->hop_cnt; hop && !route.rule; hop--)
		relay(&route, smp->return_path[hop], !route.hops);
	smp->hop_ptr = 0;
	if (rest.dlid == LID_PERMISSIVE || route.rule)
		return route;
	directed_hops = route.hops;
	route = route_by_lid(end_port_of(route.at), &rest, true);
	route.hops += directed_hops;
	return route;
}

struct route route_directed(const struct port *from, const struct envelope *envelope,
			    struct umad_smp *smp)
{
	return be16toh(smp->status) & UMAD_SMP_DIRECTION ? go_back(from, smp) :
							   go_out(from, envelope, smp);
}
