/* How port set-up is joined to the manager, and what it has to report. */
#include "sm/ports/private.h"

#include "fabric/rate.h"
#include "sm/ports/pkeys.h"
#include "util/text.h"

static void start(struct manager *sm)
{
	sm->access = access_create(sm);
	sm->resets = resets_create(sm);
}

static void stop(struct manager *sm)
{
	resets_destroy(sm->resets);
	access_destroy(sm->access);
}

static void forget(struct manager *sm)
{
	access_forget(sm->access);
}

/* Until there is a plan, it is not known whether routes need lanes of their own. */
static void on_planned(void *arg)
{
	struct manager *sm = arg;

	if (!sm->access->has_plan && route_policy_may_use_lanes(sm->policy))
		ports_step_all(sm);
	sm->access->has_plan = true;
}

static void admitted(struct manager *sm)
{
	struct routes_watcher *watcher = &sm->access->first_plan;

	/* Routing starts after this part and stops before it. */
	if (!watcher->planned) {
		*watcher = (struct routes_watcher){ .planned = on_planned, .arg = sm };
		routes_watch(sm->routes, watcher);
	}
	access_note_admission(sm->access);
}

static void node_read(struct manager *sm, struct node *node, bool changed)
{
	if (changed && managed(node))
		access_note_name(node);
}

static void link_down(struct manager *sm, struct port *port, struct port *peer)
{
	access_note_link_down(sm->access, port);
	access_note_link_down(sm->access, peer);
}

static void sweep(struct manager *sm)
{
	access_note_sweep(sm->access);
}

static void reconfigured(struct manager *sm)
{
	access_note_reload(sm->access);
	ports_step_all(sm);
}

static bool is_busy(const struct manager *sm)
{
	return sm->access->gate_closed || timer_pending(&sm->access->stepping) ||
	       (sm->self.state != SM_STANDBY && resets_are_pending(sm->resets));
}

static void report_overflow(struct problem_search *search, const struct port *port, size_t left_out)
{
	problem_report(
		search, "pkey_table_full", port,
		"%s%s%s has room for %u P_Keys, so it is left out of %zu partition%s%s; put it in fewer",
		port_label(port).text, port_is_end(port) ? "" : ", in front of ",
		port_is_end(port) ? "" : port_label(port->peer).text, pkeys_capacity(port),
		left_out, plural(left_out),
		port_is_end(port) ? "" : ", which it goes on enforcing");
}

static bool is_unenforced(const struct manager *sm, const struct port *port)
{
	return !port_is_end(port) && !port_is_trunk(port) && port->info.state == PORT_ACTIVE &&
	       sm->access->mode == ACCESS_FILE && sm->config->part_enforce &&
	       !port->info.enforce_inbound && !port->info.enforce_outbound;
}

/* Neither can be changed while the link is up, and the master resets only links that it set up. */
static void check_ends(struct problem_search *search, const struct port *port)
{
	const struct port_info *own = &port->info, *far = &port->peer->info;

	if (port->node->guid > port->peer->node->guid || own->state != PORT_ACTIVE ||
	    far->state != PORT_ACTIVE ||
	    (own->neighbor_mtu == far->neighbor_mtu &&
	     own->operational_vls == far->operational_vls))
		return;
	problem_report(
		search, "link_mismatch", port,
		"%s runs with MTU %u and %u lanes, but %s with MTU %u and %u, so some packets are lost; reset the link with weft ibportstate",
		port_label(port).text, mtu_bytes(own->neighbor_mtu), vl_count(own->operational_vls),
		port_label(port->peer).text, mtu_bytes(far->neighbor_mtu),
		vl_count(far->operational_vls));
}

static void find_problems(struct manager *sm, struct problem_search *search)
{
	struct access *access = sm->access;

	access->unenforced = access->lanes_refused = 0;
	for_each_node(node, sm->fabric) {
		for_each_port(port, node) {
			const struct managed_port *state =
				port_lease(port) && (!port->num || port->peer) ?
					managed_port(port) :
					NULL;

			if (!state)
				continue;
			if (port->num)
				check_ends(search, port);
			access->unenforced += is_unenforced(sm, port);
			access->lanes_refused += state->lanes.refused;
			if (state->pkeys && state->pkeys->left_out)
				report_overflow(search, port, state->pkeys->left_out);
		}
	}
	for (unsigned pkey = 1; access->any_blocked && pkey <= PKEY_NUMBER_MASK; pkey++)
		if (access_is_blocked(access, pkey))
			problem_report(
				search, "partition_blocked", NULL,
				"nobody is added to partition 0x%04x while a port that should leave it does not respond; mend or unplug that port",
				pkey);
}

static void describe(struct manager *sm, json_t *status)
{
	json_t *warnings = json_object_get(status, "warnings");
	const struct access *access = sm->access;

	if (pkeys_warning(sm))
		json_array_append_new(warnings, json_string(pkeys_warning(sm)));
	if (access->unenforced && !partitions_are_open(sm->config->partitions))
		json_array_append_new(
			warnings,
			json_sprintf(
				"partitions are not enforced on %zu switch port%s, where they rest on the adapter alone",
				access->unenforced, plural(access->unenforced)));
	if (access->lanes_refused)
		json_array_append_new(
			warnings,
			json_sprintf("%zu port%s refused QoS tables; check the firmware",
				     access->lanes_refused, plural(access->lanes_refused)));
}

const struct part ports_part = {
	.start = start,
	.stop = stop,
	.forget = forget,
	.admitted = admitted,
	.node_read = node_read,
	.link_down = link_down,
	.sweep = sweep,
	.reconfigured = reconfigured,
	.is_busy = is_busy,
	.find_problems = find_problems,
	.describe = describe,
};
