/*
 * Brings each virtual port from Init to Active:
 *
 *   the probe -> (Get) -> P_Keys -> (Get) -> LID and Armed -> P_Keys checked -> (Get) -> Active
 *
 * A function can be exchanged for another tenant's at any time, and then returns to Init. So keys
 * that are checked while it is Armed are those that it turns Active with. Each Get shows that the
 * keys have gone to the same function; one that arrives later has a new table.
 */
#include "sm/ports/private.h"

#include "sm/ports/pkeys.h"
#include "util/alloc.h"

static unsigned wanted_lid(const struct port *vport)
{
	return vport->node->vport->lid_required ? port_assignment(vport)->record.lid :
						  vport->info.lid;
}

static bool must_reregister(const struct port *vport)
{
	return vport->info.state == PORT_ACTIVE && !port_assignment(vport)->registered &&
	       !ports_of(vport)->core->config->no_clients_rereg;
}

static void judge_set(struct port *vport, const struct smp_request *request, bool is_answered)
{
	struct managed_port *physical = managed_port(physical_of(vport));
	struct vport_info sent;

	vport_info_decode(request->data, &sent);
	pkey_table_check(vport);
	if (is_answered && vport->info.state >= sent.state && vport->info.lid == sent.lid) {
		writer_reset_retries(&managed_port(vport)->writer);
		if (sent.client_reregister || sent.state == PORT_ACTIVE)
			port_assignment(vport)->registered = !port_assignment(vport)->asked_again;
		return;
	}
	if (is_answered)
		port_note_refusal(vport, request->attribute);
	/* Whether Armed must come first, or must not, is not known either. */
	if (sent.state && vport->info.state == PORT_INIT)
		physical->vports_skip_armed = sent.state == PORT_ARMED;
}

static void on_vport_info(const struct smp_request *request, const struct smp_reply *reply)
{
	struct port *vport = request->arg;
	struct managed_port *state = managed_port(vport);
	bool is_set = request->method == UMAD_METHOD_SET;
	bool is_answered = port_take_reply(vport, request, reply);
	unsigned old_state = vport->info.state;

	if (is_answered && !vport_note_info(vport, reply->data)) {
		port_go_on(vport);
		return;
	}
	state->is_just_read = is_answered && !is_set;
	state->must_be_read = !is_answered;
	if (is_set)
		judge_set(vport, request, is_answered);
	if (vport->info.state == PORT_ACTIVE && old_state != PORT_ACTIVE)
		core_post(ports_of(vport)->core, CHANGE_VPORT_ACTIVE, .port = vport);
	port_go_on(vport);
	state->is_just_read = false;
}

static void send_info(struct port *vport, uint8_t method, enum port_state state)
{
	const struct vport *own = vport->node->vport;
	struct smp_request request = { .done = on_vport_info,
				       .method = method,
				       .attribute = ATTR_VPORT_INFO,
				       .modifier = vport_info_modifier(vport) };
	struct vport_info info = { .guid = vport->guid,
				   .lid = wanted_lid(vport),
				   .lid_index = own->lid_index,
				   .lid_required = own->lid_required,
				   .state = state,
				   .client_reregister = must_reregister(vport) };

	if (method == UMAD_METHOD_SET) {
		vport_info_encode(&info, request.data);
		port_assignment(vport)->asked_again = false;
	}
	port_send(vport, &request);
}

bool vport_confirm(struct port *vport)
{
	if (managed_port(vport)->is_just_read)
		return false;
	send_info(vport, UMAD_METHOD_GET, PORT_NO_CHANGE);
	return true;
}

static bool may_carry_traffic(const struct port *vport)
{
	const struct port_routing *gates = &ports_of(vport)->gates;

	if (physical_of(vport)->info.state != PORT_ACTIVE || !pkey_table_is_right(vport))
		return false;
	return is_end_port(vport->peer) ||
	       (pkey_table_is_right(vport->peer) && !managed_port(vport)->lacks_room &&
		gates->reaches(gates->arg, vport_lid_holder(vport)));
}

static void advance(struct port *vport)
{
	struct managed_port *state = managed_port(vport);
	bool skips_armed = managed_port(physical_of(vport))->vports_skip_armed;
	bool is_active = vport->info.state == PORT_ACTIVE;

	if (!state->must_be_read && !is_active && !may_carry_traffic(vport))
		return;
	if (state->must_be_read || (!is_active && !state->is_just_read)) {
		send_info(vport, UMAD_METHOD_GET, PORT_NO_CHANGE);
	} else if (is_active) {
		/* The functions learn of a new master from the physical port. */
		if (vport->info.lid != wanted_lid(vport) ||
		    (must_reregister(vport) && !port_lacks_parameters(physical_of(vport))))
			send_info(vport, UMAD_METHOD_SET, PORT_NO_CHANGE);
	} else if (vport->info.state == PORT_INIT && !skips_armed) {
		send_info(vport, UMAD_METHOD_SET, PORT_ARMED);
	} else if (vport->info.lid != wanted_lid(vport)) {
		send_info(vport, UMAD_METHOD_SET, PORT_NO_CHANGE);
	} else {
		send_info(vport, UMAD_METHOD_SET, PORT_ACTIVE);
	}
}

void vport_step(struct port *vport)
{
	if (vports_are_sure(physical_of(vport)) && !vport_probe_step(vport) &&
	    !pkey_table_step(vport))
		advance(vport);
}

void vport_begin(struct ports *ports, struct port *vport)
{
	managed(vport->node)->ports =
		xcalloc(1, sizeof(struct node_ports) + 2 * sizeof(struct managed_port));
	node_ports(vport->node)->ports = ports;
	access_note_vports(physical_of(vport));
}

void vport_end(struct port *vport)
{
	struct managed_port *state = managed_port(vport);

	if (port_is_busy(vport)) {
		smp_cancel(state->transaction);
		ports_of(vport)->work--;
	}
	pkey_table_free(state->pkeys);
	free(node_ports(vport->node));
}

static void report_lack_of_room(struct problem_search *search, const struct port *vport)
{
	problem_keep(search, physical_of(vport)->node);
	problem_report(
		search, "pkey_table_full", vport->peer,
		"%s %s, because %s has room for only %u P_Keys; put that adapter's functions in fewer partitions",
		port_label(vport).text,
		port_is_live(vport) ? "is left out of a partition" : "stays down",
		port_label(vport->peer).text, pkeys_capacity(vport->peer));
}

void vports_find_problems(struct problem_search *search, const struct port *physical)
{
	if (physical->vports && vport_probe_is_undecided(physical))
		problem_report(
			search, "virtual_port", physical,
			"the virtual ports of %s stay down, because weftd cannot tell which P_Key table is whose; start one more function there, and please send us a capture",
			port_label(physical).text);
	for_each_vport(vport, physical) {
		const struct managed_port *state =
			port_assignment(vport) ? managed_port(vport) : NULL;

		if (state && port_is_given_up(vport))
			problem_report(
				search, "virtual_port", physical,
				"%s does not take its settings (attribute 0x%04x, status 0x%04x); restart that function, and please send us a capture",
				port_label(vport).text, state->writer.refused_attribute,
				state->writer.refused_status);
		else if (state && state->lacks_room)
			report_lack_of_room(search, vport);
		else if (state && state->pkeys && state->pkeys->left_out)
			problem_report(search, "pkey_table_full", physical,
				       "%s has room for only %u P_Keys; put it in fewer partitions",
				       port_label(vport).text, pkeys_capacity(vport));
	}
}

bool vport_is_as_intended(const struct port *vport)
{
	return !port_assignment(vport) ||
	       (vport->info.state == PORT_ACTIVE && vport->info.lid == wanted_lid(vport) &&
		pkey_table_is_right(vport));
}
