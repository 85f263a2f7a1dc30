/* What port set-up does about each change, and what it has to report. */
#include "sm/ports/private.h"

#include <endian.h>
#include <infiniband/umad_str.h>

#include "sm/policy/policy.h"
#include "sm/ports/pkeys.h"
#include "sm/ports/uneven.h"
#include "sm/subnet/resets.h"
#include "util/alloc.h"
#include "util/text.h"

static void add_node(struct ports *ports, struct node *node)
{
	managed(node)->ports = xcalloc(
		1, sizeof(struct node_ports) + (node->num_ports + 1) * sizeof(struct managed_port));
	node_ports(node)->ports = ports;
}

static void remove_node(struct ports *ports, struct node *node)
{
	ports_suspend(node);
	ports->work -= node_ports(node)->busy_ports;
	free(node_ports(node));
}

/* Until there is a routing, it is not known whether routes need VLs of their own. */
static void follow_routing(struct ports *ports, const struct routing *routing)
{
	bool was_awaited = vls_await_routing(ports);

	ports->routing = routing;
	if (was_awaited)
		ports_step_all(ports);
}

static void follow_vports(struct port *physical)
{
	if (!port_assignment(physical))
		return;
	access_note_vports(physical);
	ports_step(physical);
	if (physical->peer)
		ports_step(physical->peer);
}

static void on_change(void *self, const struct change *change)
{
	struct ports *ports = self;

	switch (change->kind) {
	case CHANGE_MODEL_DROPPED:
		access_forget(ports->access);
		ports->routing = NULL;
		break;
	case CHANGE_NODE_MANAGED:
		add_node(ports, change->node);
		break;
	case CHANGE_NODE_READ:
		if (change->flag && managed(change->node))
			access_note_name(change->node);
		break;
	case CHANGE_NODE_WRITABLE:
		ports_resume(change->node, change->flag);
		break;
	case CHANGE_NODE_RESET:
		for_each_port(port, change->node)
			ports_invalidate(port);
		break;
	case CHANGE_NODE_SILENT:
		ports_suspend(change->node);
		break;
	case CHANGE_NODE_DUE:
		ports_step_node(change->node);
		break;
	case CHANGE_NODE_RELEASED:
		remove_node(ports, change->node);
		break;
	case CHANGE_LINK_UP:
		ports_step(change->port);
		ports_step(change->port->peer);
		break;
	case CHANGE_LINK_DOWN:
		access_note_link_down(ports->access, change->port);
		access_note_link_down(ports->access, change->peer);
		break;
	case CHANGE_PORT_RELEASED:
		ports_release(change->port);
		break;
	case CHANGE_VPORT_MANAGED:
		vport_begin(ports, change->port);
		break;
	case CHANGE_VPORT_RELEASED:
		vport_end(change->port);
		break;
	case CHANGE_VPORTS:
		follow_vports(change->port);
		break;
	case CHANGE_LIDS_ASSIGNED:
		access_note_new_nodes(ports->access);
		break;
	case CHANGE_SWEEP:
		ports_reset_retries(ports);
		access_note_sweep(ports->access);
		break;
	case CHANGE_ROUTES_COMPUTED:
		follow_routing(ports, change->routing);
		break;
	case CHANGE_TENANTS:
		access_note_tenants(ports->access, change->policy->settings);
		break;
	case CHANGE_CONFIG:
		access_note_reload(ports->access);
		ports_step_all(ports);
		break;
	default:
		break;
	}
}

static bool is_busy(void *arg)
{
	const struct ports *ports = arg;

	return ports->work || ports->access->gate_closed ||
	       timer_pending(&ports->access->stepping) ||
	       (core_self(ports->core)->state != SM_STANDBY &&
		resets_are_pending(subnet_resets(ports->subnet)));
}

static void report_refusal(struct problem_search *search, const struct port *port)
{
	problem_report(
		search, "refused", port,
		"%s does not take its %s (status 0x%04x) and is %s; reset the port, or check its firmware",
		port_label(port).text,
		umad_attribute_str(UMAD_CLASS_SUBN_LID_ROUTED,
				   htobe16(managed_port(port)->writer.refused_attribute)),
		managed_port(port)->writer.refused_status, port_state_name(port->info.state));
}

static void report_overflow(struct problem_search *search, const struct port *port, size_t left_out)
{
	problem_report(
		search, "pkey_table_full", port,
		"%s%s%s has room for %u P_Keys, so it is left out of %zu partition%s%s; put it in fewer",
		port_label(port).text, is_end_port(port) ? "" : ", in front of ",
		is_end_port(port) ? "" : port_label(port->peer).text, pkeys_capacity(port),
		left_out, plural(left_out),
		is_end_port(port) ? "" : ", which it goes on enforcing");
}

static bool is_unenforced(const struct ports *ports, const struct port *port)
{
	return !is_end_port(port) && !port_is_isl(port) && port->info.state == PORT_ACTIVE &&
	       ports->access->mode == ACCESS_FILE && ports->core->policy->part_enforce &&
	       !port->info.enforce_inbound && !port->info.enforce_outbound;
}

static void find_problems(void *arg, struct problem_search *search)
{
	struct ports *ports = arg;
	struct access *access = ports->access;

	access->unenforced = access->vls_refused = 0;
	uneven_begin_search(ports->uneven);
	for_each_node(node, search->nodes) {
		for_each_port(port, node) {
			const struct managed_port *state =
				port_assignment(port) && (!port->num || port->peer) ?
					managed_port(port) :
					NULL;

			if (port_is_given_up(port) && !discovery_port_fault(port))
				report_refusal(search, port);
			if (!state)
				continue;
			if (port->num)
				uneven_check_link(ports->uneven, search, port);
			vports_find_problems(search, port);
			access->unenforced += is_unenforced(ports, port);
			access->vls_refused += state->vls.refused;
			if (is_unenforced(ports, port) || state->vls.refused)
				problem_keep(search, node);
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

static void report_pending(struct problem_search *search, const struct port *port)
{
	problem_report(search, "port_pending", physical_of(port),
		       "%s is %s and not yet set up; it is being retried", port_label(port).text,
		       port_state_name(port->info.state));
}

static void find_unexplained(void *arg, struct problem_search *search)
{
	for_each_node(node, search->nodes) {
		for_each_port(port, node) {
			if ((!port->num || port->peer || port->info.state > PORT_DOWN) &&
			    !port_is_as_intended(port))
				report_pending(search, port);
			for_each_vport(vport, port)
				if (!vport_is_as_intended(vport))
					report_pending(search, vport);
		}
	}
}

static void describe(void *arg, json_t *status)
{
	struct ports *ports = arg;
	json_t *warnings = json_object_get(status, "warnings");
	const struct access *access = ports->access;

	if (pkeys_warning(ports))
		json_array_append_new(warnings, json_string(pkeys_warning(ports)));
	if (access->unenforced && !partitions_are_open(ports->core->policy->partitions))
		status_warn(
			status,
			"partitions are not enforced on %zu switch port%s, where they rest on the adapter alone",
			access->unenforced, plural(access->unenforced));
	if (access->vls_refused)
		status_warn(status, "%zu port%s refused QoS tables; check the firmware",
			    access->vls_refused, plural(access->vls_refused));
}

struct ports *ports_create(struct core *core, struct subnet *subnet)
{
	static const struct subsystem subsystem = { .on_change = on_change,
						    .is_busy = is_busy,
						    .find_problems = find_problems,
						    .find_unexplained = find_unexplained,
						    .describe = describe };
	struct ports *ports = xmalloc(sizeof(*ports));

	*ports = (struct ports){ .core = core, .subnet = subnet };
	ports->access = access_create(ports);
	core_register(core, &subsystem, ports);
	ports->uneven = uneven_create(core, subnet);
	return ports;
}

void ports_set_routing(struct ports *ports, const struct port_routing *routing)
{
	ports->gates = *routing;
}

void ports_destroy(struct ports *ports)
{
	uneven_destroy(ports->uneven);
	access_destroy(ports->access);
	free(ports);
}
