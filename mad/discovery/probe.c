/*
 * Finds out who is behind a port, and keeps the model's cables true.
 *
 * A GUID that turns up in a second place is a moved cable or a duplicate. To tell which, a
 * "witness" port is probed as well: for a known switch, its own end of the cable, which must lead
 * back; for an adapter port that already has a cable, that cable, which must lead elsewhere now.
 */
#include "mad/discovery/private.h"

#include <errno.h>

/* A witness may be unreachable for a moment, so one failed claim does not make a duplicate. */
#define UNCONFIRMED_FOR_DUPLICATE 2

static void send_probe(struct port *port, bool awaited);

bool node_info_is_possible(const struct node_info *info, bool over_cable)
{
	return info->node_guid && info->port_guid && info->type >= NODE_CA &&
	       info->type <= NODE_ROUTER && info->num_ports && info->num_ports <= NODE_MAX_PORTS &&
	       info->local_port <= info->num_ports &&
	       (info->local_port || (info->type == NODE_SWITCH && !over_cable));
}

static void set_fault(struct port *port, enum port_fault fault)
{
	struct port_scan *scan = port_scan(port);

	if (fault)
		poll_retry_later(port->node);
	else
		scan->unconfirmed = 0;
	if (scan->fault == fault)
		return;
	scan->fault = fault;
	CALL_HOOK(port->node->scan->discovery, fault_changed, port);
}

static void note_former(struct port *port, const struct port *peer)
{
	struct port_scan *scan = port_scan(port);

	if (!scan->relied_on && scan->explored_in != port->node->scan->discovery->exploration)
		return;
	scan->former_was_written = scan->relied_on;
	scan->relied_on = false;
	scan->former_guid = peer->node->guid;
	scan->former_is_switch = node_is_switch(peer->node);
}

static void compare_with_former(struct port *port)
{
	struct port_scan *scan = port_scan(port);
	const struct node *far = port->peer->node;
	bool is_other = scan->former_guid && scan->former_guid != far->guid;

	scan->former_guid = 0;
	if (!is_other || !(scan->former_is_switch || node_is_switch(far)))
		return;
	if (scan->former_was_written)
		CALL_HOOK(port->node->scan->discovery, recabled, port);
	else
		discovery_note_misled(port->node->scan->discovery);
}

/* Takes the cable out of the model. The far end is not known to be up until it is read again. */
static void drop_link(struct port *port)
{
	struct discovery *discovery = port->node->scan->discovery;
	struct port *peer = port->peer;

	if (!peer)
		return;
	note_former(port, peer);
	note_former(peer, port);
	port_unlink(port);
	if (peer != port) {
		peer->info.state = PORT_DOWN;
		if (node_is_switch(peer->node) || is_sm_port(peer))
			discovery_poll(peer->node, POLL_PORTS);
	}
	paths_lose_cable(port, peer);
	CALL_HOOK(discovery, link_down, port, peer);
}

static void refuse(struct port *port, enum port_fault fault)
{
	drop_link(port);
	set_fault(port, fault);
}

static void make_link(struct port *port, struct port *far)
{
	drop_link(port);
	drop_link(far);
	port_link(port, far);
	set_fault(port, FAULT_NONE);
	set_fault(far, FAULT_NONE);
	for (int end = 0; end < 2; end++) {
		struct port *at = end ? far : port;
		bool unread = at->info.state == PORT_NO_CHANGE && !discovery_knows(at->node) &&
			      node_is_switch(at->node);

		if (!unread && (at->info.state <= PORT_DOWN || (end && !node_is_switch(at->node))))
			discovery_poll(at->node, POLL_PORTS);
	}
	compare_with_former(port);
	compare_with_former(far);
	CALL_HOOK(port->node->scan->discovery, link_up, port);
}

static void link_new_node(struct port *port, const struct node_info *info)
{
	struct node *node = discovery_add_node(port->node->scan->discovery, info);
	struct port *far = &node->ports[info->local_port];

	node->scan->depth = port->node->scan->depth + 1;
	if (node_is_switch(node))
		node->scan->upstream = far;
	make_link(port, far);
}

static bool carries_traffic(const struct node *node, const struct port *only)
{
	for_each_external_port(port, node)
		if ((node_is_switch(node) || port == only) && port->peer &&
		    port->peer->info.state == PORT_ACTIVE)
			return true;
	return false;
}

/* The node behind @port has the GUID of @twin's. The one that carries traffic is kept. */
static void found_duplicate(struct port *port, struct port *twin, uint64_t guid)
{
	struct node *node = twin->node;
	bool displaced = false;

	port_scan(port)->twin_guid = guid;
	port_scan(port)->twin_port = twin->num;
	if (port->info.state != PORT_ACTIVE || carries_traffic(node, twin) || node == port->node ||
	    node == node->scan->discovery->fabric->sm_port->node) {
		refuse(port, FAULT_DUPLICATE);
		return;
	}
	for_each_external_port(cable, node) {
		struct port *facing = cable->peer;

		if (!facing || (!node_is_switch(node) && cable != twin))
			continue;
		port_scan(facing)->twin_guid = guid;
		port_scan(facing)->twin_port = cable->num;
		refuse(facing, FAULT_DUPLICATE);
		displaced = true;
	}
	/* If @twin had no cable to lose, asking again would get the same answer for ever. */
	if (displaced)
		probe_start(port);
	else
		refuse(port, FAULT_DUPLICATE);
}

static struct port *take_claimant(struct port *witness)
{
	struct port_scan *scan = port_scan(witness);
	struct node *node =
		fabric_find_node(witness->node->scan->discovery->fabric, scan->claimant_guid);

	scan->claimant_guid = 0;
	if (!node || scan->claimant_port > node->num_ports)
		return NULL;
	return &node->ports[scan->claimant_port];
}

/* Its witness can say nothing now, so the claim is made again later. */
static void put_off_claim(struct port *claimant)
{
	port_scan(claimant)->unconfirmed = MAX(port_scan(claimant)->unconfirmed, 1);
	poll_retry_later(claimant->node);
}

static void call_witness(struct port *claimant, struct port *witness)
{
	struct port *displaced = take_claimant(witness);

	if (displaced && displaced != claimant)
		put_off_claim(displaced);
	port_scan(witness)->claimant_guid = claimant->node->guid;
	port_scan(witness)->claimant_port = claimant->num;
	/* Once a claim is in doubt, nobody waits for its witness. */
	send_probe(witness, !port_scan(claimant)->unconfirmed);
}

/* @witness has been probed, and that did not give @claimant its cable. */
static void judge(struct port *claimant, struct port *witness)
{
	struct port_scan *scan = port_scan(claimant);
	struct discovery *discovery = claimant->node->scan->discovery;
	struct node *named = fabric_find_node(discovery->fabric, scan->twin_guid);
	struct port *twin;

	/* A silent witness takes its time, and a claimant with any cable has made a newer claim. */
	if (claimant->info.state <= PORT_DOWN || claimant->peer ||
	    port_scan(witness)->fault == FAULT_UNREADABLE)
		return;
	if (!named || scan->twin_port > named->num_ports) {
		probe_start(claimant);
		return;
	}
	twin = &named->ports[scan->twin_port];
	if (!node_is_switch(named) && !twin->peer) {
		probe_start(claimant); /* the cable was moved */
	} else if (!node_is_switch(named) || scan->unconfirmed >= UNCONFIRMED_FOR_DUPLICATE) {
		scan->unconfirmed = UNCONFIRMED_FOR_DUPLICATE;
		found_duplicate(claimant, twin, named->guid);
	} else {
		scan->unconfirmed++;
		discovery_poll(named, POLL_PORTS);
		poll_retry_later(claimant->node);
	}
}

static bool is_being_probed(const struct node *node)
{
	for_each_external_port(port, node)
		if (port->peer && port_scan(port->peer)->probe_counts)
			return true;
	return false;
}

/* The same node answers as before, but it may have restarted in between. */
static void confirm_link(struct port *port)
{
	struct discovery *discovery = port->node->scan->discovery;
	struct node *far = port->peer->node;

	if (port->info.state != PORT_INIT)
		return;
	if (!node_is_switch(far))
		CALL_HOOK(discovery, node_reset, far);
	if (port->peer->info.state > PORT_INIT || !node_is_switch(far))
		discovery_poll(far, POLL_PORTS);
	else if (is_being_probed(far))
		poll_check_soon(far); /* one check after the last probe does for all its cables */
	else
		discovery_poll(far, POLL_CHECK);
}

static void reach_known_node(struct port *port, struct node *node, const struct node_info *info,
			     const struct port *claimant)
{
	struct fabric *fabric = node->scan->discovery->fabric;
	struct port *far = &node->ports[info->local_port];

	if (far == port->peer) {
		confirm_link(port);
		return;
	}
	drop_link(port);
	if (port_scan(far)->fault == FAULT_UNREADABLE)
		return;
	port_scan(port)->twin_guid = node->guid;
	port_scan(port)->twin_port = far->num;
	if (far == claimant || far == port) {
		make_link(port, far);
	} else if (node_is_switch(node) && !far->peer && node->scan->depth >= DR_MAX_HOPS) {
		/* At the end of our reach it can be no witness. This cable is a shorter way. */
		paths_invalidate(node->scan->discovery);
		make_link(port, far);
	} else if (node_is_switch(node) || is_sm_port(far)) {
		call_witness(port, far);
	} else if (far->peer) {
		call_witness(port, far->peer);
	} else {
		if (!far->guid)
			fabric_set_port_guid(fabric, far, info->port_guid);
		make_link(port, far);
	}
}

static void take_node_info(struct port *port, const struct node_info *info,
			   const struct port *claimant)
{
	struct fabric *fabric = port->node->scan->discovery->fabric;
	struct node *node = fabric_find_node(fabric, info->node_guid);
	struct port *owner = fabric_find_port(fabric, info->port_guid), *end;

	if (!node_info_is_possible(info, true)) {
		refuse(port, FAULT_INVALID);
		return;
	}
	if (node && (node->type != info->type || node->num_ports != info->num_ports)) {
		found_duplicate(port, &node->ports[1], node->guid);
		return;
	}
	end = node ? end_port_of(&node->ports[info->local_port]) : NULL;
	if (owner && owner != end && owner->node == node)
		refuse(port, FAULT_PLANES);
	else if (owner && owner != end)
		found_duplicate(port, owner, owner->guid);
	else if (end && end->guid && !owner)
		found_duplicate(port, end, node->guid);
	else if (node)
		reach_known_node(port, node, info, claimant);
	else
		link_new_node(port, info);
}

static bool locate_node(const struct smp_request *request, struct smp_route *route)
{
	return discovery_route(request->arg, route);
}

static void on_identity(const struct smp_request *request, const struct smp_reply *reply)
{
	struct port *port = request->arg, *claimant;
	struct discovery *discovery = port->node->scan->discovery;
	struct port_scan *scan = port_scan(port);
	struct node_info info;

	scan->probe = NULL;
	if (reply->data)
		node_info_decode(reply->data, &info);
	if (!reply->data || info.node_guid == port->node->guid) {
		send_probe(port, scan->probe_counts);
		scan->is_second_probe = true;
		return;
	}
	/* That poll gets the wrong answer too, and has the cable before this one probed. */
	discovery_poll(port->node, POLL_PORTS);
	probe_cancel(port);
	claimant = take_claimant(port);
	if (claimant)
		put_off_claim(claimant);
	if (port->peer)
		CALL_HOOK(discovery, link_sure, port);
}

/*
 * If a cable nearer to us was exchanged, the probe has left by another switch's port. So one that
 * would end an Active cable is repeated after its switch has said who it is. Returns whether it is.
 */
static bool doubt_probe(struct port *port, const struct node_info *info)
{
	const struct port *peer = port->peer;

	if (port_scan(port)->is_second_probe || !peer || port->info.state != PORT_ACTIVE ||
	    is_sm_port(end_port_of(port)) ||
	    (info->node_guid == peer->node->guid && info->local_port == peer->num))
		return false;
	port_scan(port)->probe =
		smp_submit(port->node->scan->discovery->probes,
			   &(struct smp_request){ .locate = locate_node,
						  .done = on_identity,
						  .arg = port,
						  .method = UMAD_METHOD_GET,
						  .attribute = UMAD_SM_ATTR_NODE_INFO });
	return true;
}

static void on_probe(const struct smp_request *request, const struct smp_reply *reply)
{
	struct port *port = request->arg, *claimant;
	struct scan *scan = port->node->scan;
	bool was_unanswered = port_scan(port)->is_unanswered;
	struct node_info info;

	if (reply->data)
		node_info_decode(reply->data, &info);
	if (reply->data && doubt_probe(port, &info))
		return;
	claimant = take_claimant(port);
	port_scan(port)->is_unanswered = !reply->data;
	port_scan(port)->probe = NULL;
	discovery_count(scan->discovery, &port_scan(port)->probe_counts, false);
	if (reply->data) {
		take_node_info(port, &info, claimant);
	} else if (port->info.state > PORT_DOWN || port->info.state == PORT_NO_CHANGE) {
		if (!port_scan(port)->fault)
			discovery_poll(port->node, POLL_CHECK);
		/* Silence does not end a cable that is carrying traffic. */
		if (port->peer && port->info.state == PORT_ACTIVE)
			discovery_poll(port->peer->node, POLL_CHECK);
		else if (port->peer && !claimant && !was_unanswered)
			send_probe(port, false); /* a few lost SMPs do not end one in Init either */
		else if (!reply->error)
			refuse(port, FAULT_INVALID);
		else if (reply->error == EHOSTUNREACH && scan->depth >= DR_MAX_HOPS)
			refuse(port, FAULT_TOO_FAR);
		else
			refuse(port, FAULT_SILENT);
	}
	if (claimant)
		judge(claimant, port);
	if (port->peer)
		CALL_HOOK(scan->discovery, link_sure, port);
}

static bool locate_beyond(const struct smp_request *request, struct smp_route *route)
{
	return discovery_route_beyond(request->arg, route);
}

static void send_probe(struct port *port, bool awaited)
{
	struct discovery *discovery = port->node->scan->discovery;
	struct port_scan *scan = port_scan(port);
	struct smp_queue *queue = scan->fault == FAULT_SILENT && !awaited ?
					  discovery->probes_of_the_silent :
					  discovery->probes;

	if (scan->probe)
		return;
	scan->is_second_probe = false;
	scan->probe = smp_submit(queue, &(struct smp_request){
						.locate = locate_beyond,
						.done = on_probe,
						.arg = port,
						.method = UMAD_METHOD_GET,
						.attribute = UMAD_SM_ATTR_NODE_INFO,
					});
	discovery_count(discovery, &scan->probe_counts, awaited);
}

void probe_start(struct port *port)
{
	send_probe(port, !port_scan(port)->fault);
}

void discovery_check_cable(struct port *port)
{
	if (port->peer)
		probe_start(node_is_switch(port->node) || is_sm_port(port) ? port : port->peer);
}

void probe_cancel(struct port *port)
{
	struct port_scan *scan = port_scan(port);

	if (scan->probe)
		smp_cancel(scan->probe);
	scan->probe = NULL;
	discovery_count(port->node->scan->discovery, &scan->probe_counts, false);
}

void probe_abandon(struct port *port)
{
	struct port *claimant = take_claimant(port);

	probe_cancel(port);
	if (claimant && claimant->node != port->node)
		judge(claimant, port);
}

void probe_observe(struct port *port, unsigned old_state, bool may_have_bounced)
{
	unsigned state = port->info.state;
	bool explores = node_is_switch(port->node) || is_sm_port(port);

	if (port_scan(port)->fault == FAULT_UNREADABLE)
		set_fault(port, FAULT_NONE);
	/* Only a link that went down returns to Init. */
	if (state <= PORT_DOWN || (state == PORT_INIT && old_state > PORT_INIT))
		drop_link(port);
	/* Before it was armed, a link may have bounced without a trace in its state. */
	port_scan(port)->relied_on &= state < PORT_ACTIVE;
	if (state <= PORT_DOWN) {
		port_scan(port)->former_guid = 0;
		probe_abandon(port);
		set_fault(port, FAULT_NONE);
	} else if (explores && (!port->peer || (state < PORT_ACTIVE && may_have_bounced))) {
		probe_start(port);
	}
}

void probe_note_unreadable(struct port *port)
{
	set_fault(port, FAULT_UNREADABLE);
	/* Unless it carries traffic, its cable is left out, since it cannot be set up. */
	if (port->info.state == PORT_ACTIVE)
		return;
	port->info.state = PORT_DOWN;
	CALL_HOOK(port->node->scan->discovery, altered, port);
	drop_link(port);
	probe_abandon(port);
}

/* The retry would come too late: discovery would end without all that is behind the port. */
void probe_renew_claims(struct node *node)
{
	for_each_external_port(port, node) {
		struct port_scan *scan = port_scan(port);

		if (port->peer || !scan->unconfirmed ||
		    fabric_find_node(node->scan->discovery->fabric, scan->twin_guid))
			continue;
		scan->unconfirmed = 0;
		probe_start(port);
	}
}

bool probe_retry_faults(struct node *node)
{
	bool any = false;

	for_each_external_port(port, node) {
		const struct port_scan *scan = port_scan(port);

		if (scan->fault == FAULT_UNREADABLE)
			discovery_poll(node, POLL_PORTS);
		else if (!port->peer && (scan->fault || scan->unconfirmed))
			probe_start(port);
		else
			continue;
		any = true;
	}
	return any;
}
