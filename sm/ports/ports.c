/*
 * Brings each port from Init to Active, on its own and as fast as its device answers:
 *
 *   P_Keys -> parameters -> Armed -> P_Keys checked, VLs -> (the switch has not rebooted) ->
 * Active
 *
 * A link is armed once both ends are ready, and activated once both are armed and the tables that
 * its traffic needs are in place. A reboot returns a port to Init, so what it holds while it is
 * Armed, it holds when it turns Active.
 */
#include "sm/ports/private.h"

#include "fabric/rate.h"
#include "sm/ports/intent.h"
#include "sm/ports/uneven.h"
#include "sm/subnet/resets.h"
#include "util/text.h"
#include "util/work.h"

bool port_is_given_up(const struct port *port)
{
	return managed(port->node) && managed_port(port)->writer.refusals >= REFUSALS_TO_GIVE_UP;
}

bool port_is_busy(const struct port *port)
{
	return managed_port(port)->writer.outstanding;
}

/* Whether there is enough to say what the port should be, if its cable leads where it did. */
static bool has_likely_intent(const struct port *port)
{
	if (!port_assignment(port) ||
	    !port_assignment(subnet_fabric(ports_of(port)->subnet)->sm_port))
		return false;
	return !port->num || (port->peer && port_assignment(port->peer) &&
			      port->info.state > PORT_DOWN && port->peer->info.state > PORT_DOWN);
}

static bool has_intent(const struct port *port)
{
	return has_likely_intent(port) && (!port->num || discovery_link_is_sure(port));
}

static unsigned master_sl(const struct port *port)
{
	const struct ports *ports = ports_of(port);
	unsigned sl;

	if (vls_await_routing(ports))
		return port->info.sm_sl;
	return routing_sl(ports->routing, port, subnet_fabric(ports->subnet)->sm_port, &sl) ?
		       sl :
		       ports->core->policy->sm_sl;
}

static struct port_info intent_of(const struct port *port)
{
	const struct ports *ports = ports_of(port);
	const struct lid_record *own = &port_assignment(port)->record;
	struct port_orders orders = {
		.gid_prefix = ports->core->policy->subnet_prefix,
		.lid = own->lid,
		.lmc = own->lmc,
		.sm_lid = port_assignment(subnet_fabric(ports->subnet)->sm_port)->record.lid,
		.enforcement = pkey_table_enforcement(port),
		.vl_high_limit = vls_high_limit(port),
	};

	if (is_end_port(port)) {
		orders.m_key = keys_setting(ports->subnet, port);
		orders.sm_sl = master_sl(port);
	}
	return intent_for_port(port, &orders, ports->core->config);
}

static bool must_reregister(const struct port *port)
{
	return is_end_port(port) && !port_assignment(port)->registered &&
	       port_has(port, CAP_CLIENT_REREGISTER) &&
	       !ports_of(port)->core->config->no_clients_rereg;
}

static bool has_parameters(const struct port *port)
{
	struct port_info intent = intent_of(port);
	uint64_t mismatch = intent_mismatch(port, &intent);

	return !must_reregister(port) && (!mismatch || mismatch == managed_port(port)->tolerated);
}

static bool has_state(const struct port *port)
{
	return port->num || port->node->switch_info.enhanced_port0;
}

static bool takes_vls(const struct port *port)
{
	return has_state(port) && port->info.state >= PORT_ARMED;
}

static bool has_tables(const struct port *port)
{
	return pkey_table_is_right(port) && (!takes_vls(port) || vls_are_right(port));
}

bool port_lacks_parameters(const struct port *port)
{
	return has_intent(port) && !has_parameters(port);
}

bool port_lacks_settings(const struct port *port)
{
	return has_intent(port) && !(has_parameters(port) && has_tables(port));
}

bool port_is_as_intended(const struct port *port)
{
	return has_intent(port) && !port_lacks_settings(port) &&
	       (!has_state(port) || port->info.state == PORT_ACTIVE);
}

static bool table_allows_traffic(const struct node *node)
{
	return !node_is_switch(node) || node_ports(node)->ports->gates.forwards(node);
}

static bool is_prepared(const struct port *port)
{
	return table_allows_traffic(port->node) && has_parameters(port) &&
	       pkey_table_is_right(port);
}

static bool is_held(const struct port *port)
{
	return ports_of(port)->gates.holds(ports_of(port)->gates.arg, port);
}

static bool may_arm(const struct port *port)
{
	return is_prepared(port) && (!port->num || is_prepared(port->peer)) && !is_held(port);
}

static bool end_may_activate(const struct port *port)
{
	const struct node_ports *state = node_ports(port->node);

	if (port->info.state < PORT_ARMED || state->may_have_rebooted || !is_prepared(port) ||
	    !vls_are_right(port))
		return false;
	if (node_is_switch(port->node) || !node_is_switch(port->peer->node))
		return true;
	return state->ports->gates.reaches(state->ports->gates.arg, port);
}

static bool may_activate(const struct port *port)
{
	return end_may_activate(port) && (!port->num || end_may_activate(port->peer)) &&
	       !is_held(port);
}

static void set_deferred(struct node *node, bool deferred)
{
	struct node_ports *state = node_ports(node);

	state->ports->work += deferred - state->deferred;
	state->deferred = deferred;
}

/*
 * A reboot returns Armed ports to Init, from where they cannot be activated. So if a switch still
 * has what we wrote after its ports were armed, it has it when they turn Active.
 */
static void rule_out_reboot(struct node *node)
{
	struct node_ports *state = node_ports(node);

	if (!state->may_have_rebooted || state->busy_ports || discovery_is_failing(node))
		return;
	if (discovery_is_current(node))
		discovery_poll(node, POLL_CHECK);
	set_deferred(node, true);
}

void port_send(struct port *port, struct smp_request *request)
{
	node_ports(port->node)->busy_ports++;
	ports_of(port)->work++;
	subnet_touch_port(ports_of(port)->subnet, port);
	core_post(ports_of(port)->core, CHANGE_STATUS);
	managed_port(port)->transaction = writer_send(&managed_port(port)->writer, port, request);
}

static void announce_giving_up(struct port *port, bool had_given_up)
{
	if (!port_is_given_up(port) || had_given_up || port_is_virtual(port))
		return;
	core_post(ports_of(port)->core, CHANGE_PORT_GIVEN_UP, .port = port);
	discovery_check_cable(port); /* it may be another device that refuses */
}

void port_note_refusal(struct port *port, uint16_t attribute)
{
	bool had_given_up = port_is_given_up(port);

	writer_note_refusal(&managed_port(port)->writer, attribute, 0);
	announce_giving_up(port, had_given_up);
}

bool port_take_reply(struct port *port, const struct smp_request *request,
		     const struct smp_reply *reply)
{
	bool had_given_up = port_is_given_up(port);

	node_ports(port->node)->busy_ports--;
	ports_of(port)->work--;
	writer_take_reply(&managed_port(port)->writer, physical_of(port)->node, request, reply);
	/* An adapter that is well may drop a vendor's attribute, and would be asked for ever. */
	if (reply->error && port_is_virtual(port))
		writer_note_refusal(&managed_port(port)->writer, request->attribute, 0);
	announce_giving_up(port, had_given_up);
	return reply->data;
}

void port_go_on(struct port *port)
{
	ports_step(port);
	if (port->peer)
		ports_step(port->peer);
	rule_out_reboot(port->node);
	core_post(ports_of(port)->core, CHANGE_STATUS);
}

static void announce_link(struct port *port)
{
	struct ports *ports = ports_of(port);

	if (!port->peer || port->info.state != PORT_ACTIVE || port->peer->info.state != PORT_ACTIVE)
		return;
	if (subnet_is_up(ports->subnet))
		journal(ports->core, LOG_INFO, "link_up", port, port->peer, "link up: %s to %s",
			port_label(port).text, port_label(port->peer).text);
}

/* A device may keep fields it has no use for, but not its address or a state that it accepted. */
static void judge_set(struct port *port, const struct smp_request *request)
{
	struct managed_port *state = managed_port(port);
	struct port_info sent, intent;

	port_info_decode(request->data, &sent);
	if (sent.client_reregister && port_assignment(port))
		port_assignment(port)->registered = !port_assignment(port)->asked_again;
	if (!has_likely_intent(port))
		return;
	if ((is_end_port(port) &&
	     (port->info.lid != sent.lid || port->info.sm_lid != sent.sm_lid)) ||
	    port->info.state < sent.state) {
		if (has_intent(port))
			port_note_refusal(port, request->attribute);
		return;
	}
	intent = intent_of(port);
	writer_reset_retries(&state->writer);
	/* Unless the intent has moved on, whatever still differs is the device's choice. */
	if (intent_mismatch(port, &sent) != intent_mismatch(port, &intent))
		return;
	state->tolerated = intent_mismatch(port, &intent);
	/* Later the intent is whatever the port has. */
	if (port->info.state == PORT_INIT)
		state->keeps_mtu_or_vls = port->info.neighbor_mtu != intent.neighbor_mtu ||
					  port->info.operational_vls != intent.operational_vls;
}

/* The reply to a Set of the state Down may have left before the link went down. */
static void take_port_info(struct port *port, const struct smp_request *request, const void *wire)
{
	struct port_info sent, info;
	uint8_t down[SMP_DATA_SIZE];

	port_info_decode(request->data, &sent);
	if (sent.state == PORT_DOWN) {
		port_info_decode(wire, &info);
		info.state = PORT_DOWN;
		port_info_encode(&info, down);
		wire = down;
	}
	discovery_note_port_info(port, wire);
}

static void on_port_info(const struct smp_request *request, const struct smp_reply *reply)
{
	struct port *port = request->arg;
	unsigned old_state = port->info.state;

	if (port_take_reply(port, request, reply)) {
		take_port_info(port, request, reply->data);
		if (request->method == UMAD_METHOD_SET)
			judge_set(port, request);
		if (port->info.state != old_state)
			announce_link(port);
		if (port->info.state == PORT_ACTIVE && old_state != PORT_ACTIVE)
			core_post(ports_of(port)->core, CHANGE_PORT_ACTIVE, .port = port);
	} else if (reply->status && request->method == UMAD_METHOD_SET) {
		/* It may be applied in part, or in full if an earlier reply was lost. */
		port_send(port, &(struct smp_request){
					.done = on_port_info,
					.method = UMAD_METHOD_GET,
					.attribute = UMAD_SM_ATTR_PORT_INFO,
					.modifier = discovery_port_modifier(port),
				});
	}
	port_go_on(port);
}

/* Linux looks the SA's address up only at an event, and mlx5 raises none when it changes. */
static bool moves_the_sa(const struct port_info *held, const struct port_info *intent)
{
	return intent->sm_lid != held->sm_lid || intent->sm_sl != held->sm_sl ||
	       intent->gid_prefix != held->gid_prefix;
}

/* Some adapters use a new NeighborMTU or OperationalVLs only after their link has been Down. One
 * that restarted just before it was given them can show that only by refusing to go on. */
static bool needs_link_reset(const struct port *port, const struct port_info *intent)
{
	if (node_is_switch(port->node) || port->info.state == PORT_ACTIVE)
		return false;
	return managed_port(port)->writer.refusals > 1 ||
	       intent->neighbor_mtu != port->info.neighbor_mtu ||
	       intent->operational_vls != port->info.operational_vls;
}

static void send_set(struct port *port, enum port_state state)
{
	struct smp_request request = {
		.done = on_port_info,
		.method = UMAD_METHOD_SET,
		.attribute = UMAD_SM_ATTR_PORT_INFO,
		/* Base port 0 has no speeds to set, and some refuse the bit that asks for them. */
		.modifier = has_state(port) ? discovery_port_modifier(port) : 0,
	};
	struct managed_port *own = managed_port(port);
	struct port_info intent = intent_of(port);

	if (is_end_port(port) && moves_the_sa(&port->info, &intent)) {
		port_assignment(port)->registered = false;
		for_each_vport(vport, port)
			if (port_assignment(vport))
				port_assignment(vport)->registered = false;
	}
	intent.client_reregister = must_reregister(port);
	if (intent.client_reregister)
		port_assignment(port)->asked_again = false;
	intent.state = state;
	if (state != PORT_DOWN && needs_link_reset(port, &intent) &&
	    resets_begin(subnet_resets(ports_of(port)->subnet), port)) {
		intent.state = PORT_DOWN;
		journal(ports_of(port)->core, LOG_INFO, "link_reset", port, port->peer,
			"resetting the link of %s, which is not Active yet, to give it MTU %u and %u VL%s",
			port_label(port).text, mtu_bytes(intent.neighbor_mtu),
			vl_count(intent.operational_vls), plural(vl_count(intent.operational_vls)));
	}
	port_info_encode(&intent, request.data);
	if (state == PORT_ARMED && node_is_switch(port->node))
		node_ports(port->node)->may_have_rebooted = true;
	/* Until a port is Armed, or port 0 has its LID, a reboot goes unnoticed. */
	if (state == PORT_ARMED || (!port->num && intent.lid != port->info.lid)) {
		pkey_table_check(port);
		own->vls = (struct vl_work){ 0 };
	}
	port_send(port, &request);
}

static void reset_uneven_link(struct port *port)
{
	uneven_note_reset(ports_of(port)->uneven, port);
	send_set(port, PORT_DOWN);
}

static void advance(struct port *port)
{
	if (port->info.state > PORT_INIT && !node_is_switch(port->node) &&
	    !managed_port(port)->writer.refusals)
		resets_end(subnet_resets(ports_of(port)->subnet), port);
	if (uneven_step(ports_of(port)->uneven, port))
		return;
	/* Without parameters a port looks new, also to a manager that starts after a crash. */
	if (pkey_table_step(port) || (!port_is_live(port) && !pkey_table_is_right(port)))
		return;
	if (!has_parameters(port))
		send_set(port, PORT_NO_CHANGE);
	else if (!has_state(port) || (takes_vls(port) && vls_step(port)))
		return;
	else if (port->info.state == PORT_INIT && may_arm(port))
		send_set(port, PORT_ARMED);
	else if (uneven_needs_reset(ports_of(port)->uneven, port) && may_activate(port))
		reset_uneven_link(port);
	else if (port->info.state == PORT_ARMED && may_activate(port))
		send_set(port, PORT_ACTIVE);
}

static void step(struct port *port)
{
	if (!managed(port->node) || managed_port(port)->writer.outstanding ||
	    port_is_given_up(port) || discovery_is_failing(port->node))
		return;
	if (!discovery_is_current(port->node))
		set_deferred(physical_of(port)->node, true);
	else if (!has_intent(physical_of(port)))
		return;
	else if (port_is_virtual(port))
		vport_step(port);
	else
		advance(port);
}

void ports_step(struct port *port)
{
	step(port);
	for_each_vport(vport, port)
		step(vport);
}

void ports_step_node(struct node *node)
{
	for_each_port(port, node) {
		ports_step(port);
		if (port->peer)
			ports_step(port->peer);
	}
}

/* Downwards, because the last node takes the index of one that leaves. */
void ports_step_more(void *arg)
{
	struct ports *ports = arg;
	size_t *left = &ports->access->unstepped;
	uint64_t began = work_steps;

	for (*left = MIN(*left, subnet_fabric(ports->subnet)->num_nodes);
	     *left && !work_slice_is_over(began); --*left)
		for_each_port(port, subnet_fabric(ports->subnet)->nodes[*left - 1])
			ports_step(port);
	if (*left)
		timer_start(&ports->access->stepping, 0);
	core_post(ports->core, CHANGE_WORK_ENDED);
}

void ports_step_all(struct ports *ports)
{
	subnet_touch_all(ports->subnet);
	ports->access->unstepped = SIZE_MAX;
	ports_step_more(ports);
}

void ports_resume(struct node *node, bool changed)
{
	struct node_ports *state = managed(node) ? node_ports(node) : NULL;

	if (!state || !(changed || state->deferred))
		return;
	/* Nothing is sent during a poll, so this one began after the last port was armed. */
	state->may_have_rebooted = false;
	set_deferred(node, false);
	ports_step_node(node);
	core_post(state->ports->core, CHANGE_WORK_ENDED);
}

void ports_suspend(struct node *node)
{
	if (managed(node))
		set_deferred(node, false);
}

void ports_invalidate(struct port *port)
{
	struct managed_port *state = managed_port(port);

	pkey_table_invalidate(port);
	state->vls = (struct vl_work){ 0 };
	state->tolerated = 0;
	state->keeps_mtu_or_vls = false;
	for_each_vport(vport, port)
		if (port_assignment(vport))
			pkey_table_check(vport);
}

void ports_recheck(struct port *port)
{
	managed_port(port)->vls = (struct vl_work){ 0 };
	discovery_poll(port->node, POLL_PORTS);
	ports_step(port);
}

void ports_release(struct port *port)
{
	struct managed_port *state = managed_port(port);

	pkey_table_free(state->pkeys);
	vport_probe_free(state->probe);
	*state = (struct managed_port){ .writer.outstanding = state->writer.outstanding };
}

static void retry(struct ports *ports, struct port *port)
{
	if (!port_is_given_up(port))
		return;
	managed_port(port)->writer.refusals--;
	subnet_touch_port(ports->subnet, port);
	ports_step(port);
}

void ports_reset_retries(struct ports *ports)
{
	for_each_node(node, subnet_fabric(ports->subnet)) {
		for_each_port(port, node) {
			retry(ports, port);
			for_each_vport(vport, port)
				retry(ports, vport);
		}
	}
}
