/* A poll of one node: a few steps, each of which reads one kind of attribute. */
#include "mad/discovery/private.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "fabric/rate.h"
#include "mad/mellanox.h"
#include "util/alloc.h"

#define RETRY_FIRST	    (100 * NS_PER_MS)
#define RETRY_MAX_DOUBLINGS 6

/* Between two readings of all of one switch's ports, however many traps it sends. */
#define POLL_SPACING (10 * NS_PER_MS)

#define CHECK_DELAY (250 * NS_PER_MS)

#define BRISK_DISCOVERY		 (5 * NS_PER_MS)
#define BRISK_DISCOVERY_PER_NODE (400 * NS_PER_US)
#define LINK_TRAINING		 (3 * NS_PER_SEC)

#define STEPS_NAME   (STEP_DESCRIPTION | STEP_AWAITED)
#define STEPS_REREAD (STEP_IDENTITY | STEP_SWITCH_INFO | STEP_END_PORTS | STEP_PORTS)

/* Looks without these are routine, and nobody waits for them. */
#define STEPS_THAT_EXPLORE \
	(STEP_DESCRIPTION | STEP_PORTS | STEP_SETTLED_PORTS | STEP_CONFIRM | STEP_AWAITED)

static void advance(struct node *node);

static void update_count(struct scan *scan)
{
	bool explores = !scan->known || (scan->steps | scan->next_steps) & STEPS_THAT_EXPLORE;

	discovery_count(scan->discovery, &scan->counts, !scan->failing && explores);
}

static bool locate(const struct smp_request *request, struct smp_route *route)
{
	const struct port *port = request->arg;

	if (!port->node->scan->known)
		return paths_explore(port, route);
	return (request->method == UMAD_METHOD_GET || port->node->scan->adopted) &&
	       discovery_route(port, route);
}

static void on_reply(const struct smp_request *request, const struct smp_reply *reply);

static void ask(struct port *port, uint16_t attribute, uint32_t modifier)
{
	struct scan *scan = port->node->scan;

	/* The fence lets writes that are under way finish first. */
	smp_submit(scan->queue, &(struct smp_request){
					.locate = locate,
					.done = on_reply,
					.arg = port,
					.method = UMAD_METHOD_GET,
					.attribute = attribute,
					.modifier = modifier,
					.fence = !scan->outstanding,
				});
	scan->outstanding++;
}

/* PortStateChange is cleared by writing the 1 back. */
static void clear_change(struct node *node)
{
	struct smp_request request = {
		.locate = locate,
		.done = on_reply,
		.arg = &node->ports[0],
		.method = UMAD_METHOD_SET,
		.attribute = UMAD_SM_ATTR_SWITCH_INFO,
	};

	switch_info_encode(&node->switch_info, request.data);
	smp_submit(node->scan->queue, &request);
	node->scan->outstanding++;
	node->scan->cleared = true;
}

uint32_t discovery_port_modifier(const struct port *port)
{
	return port->num | (port_has(port, CAP_EXTENDED_SPEEDS) ? PORT_INFO_EXTENDED_SPEEDS : 0);
}

/* Adapters and routers answer for a port only through that port. */
static bool can_ask_through(const struct port *port)
{
	return is_end_port(port) && (!port->num || port->peer || is_sm_port(port));
}

static bool is_about_to_be_written(const struct port *port)
{
	return port->info.state == PORT_INIT && port->peer && !port->peer->node->scan->failing;
}

static void start_step(struct node *node, enum step step)
{
	if (step == STEP_CHECK || step == STEP_SWITCH_INFO)
		ask(&node->ports[0], UMAD_SM_ATTR_SWITCH_INFO, 0);
	if (step & (STEP_IDENTITY | STEP_CONFIRM))
		ask(&node->ports[0], UMAD_SM_ATTR_NODE_INFO, 0);
	if (step == STEP_CLEAR && node->scan->adopted && node->switch_info.port_state_change)
		clear_change(node);

	for_each_port(port, node) {
		if (step == STEP_DESCRIPTION && can_ask_through(port) && !node->scan->outstanding)
			ask(port, UMAD_SM_ATTR_NODE_DESC, 0);
		if ((step == STEP_END_PORTS && can_ask_through(port)) ||
		    (step & (STEP_PORTS | STEP_ROUTINE_PORTS) && port->num) ||
		    (step == STEP_SETTLED_PORTS && port->num && !is_about_to_be_written(port)))
			ask(port, UMAD_SM_ATTR_PORT_INFO, discovery_port_modifier(port));
		else if (step == STEP_SETTLED_PORTS && port_is_isl(port) &&
			 node->guid <= port->peer->node->guid)
			probe_start(port);
	}
}

static enum step current_step(const struct scan *scan)
{
	return scan->steps & -scan->steps;
}

static struct switch_info read_switch_info(const void *wire)
{
	struct switch_info info;

	switch_info_decode(wire, &info);
	/* Some Mellanox switches say this when they mean that their table is empty. */
	if (info.linear_top > LID_UNICAST_MAX)
		info.linear_top = 0;
	return info;
}

void discovery_note_switch_info(struct node *node, const void *wire)
{
	node->switch_info = read_switch_info(wire);
	if (node->switch_info.port_state_change)
		discovery_poll(node, POLL_PORTS);
}

static void take_switch_info(struct node *node, const void *wire)
{
	struct switch_info info = read_switch_info(wire);
	struct scan *scan = node->scan;
	bool altered = scan->known && info.linear_top != node->switch_info.linear_top;
	bool lowered = altered && info.linear_top < node->switch_info.linear_top;

	if (current_step(scan) == STEP_CHECK) {
		/* Not believed until the switch has said who it is. */
		if (altered || info.port_state_change)
			scan->steps |= STEPS_REREAD;
		return;
	}
	if (info.enhanced_port0 != node->switch_info.enhanced_port0)
		CALL_HOOK(scan->discovery, altered, node->ports);
	node->switch_info = info;
	scan->changed = true;
	if (current_step(scan) == STEP_SWITCH_INFO && scan->steps & STEP_PORTS)
		scan->steps |= STEP_CLEAR;
	/* A reboot sets PortStateChange, which only a later step clears. */
	if (lowered && current_step(scan) == STEP_SWITCH_INFO && !info.port_state_change)
		CALL_HOOK(scan->discovery, top_lowered, node);
	if (altered)
		CALL_HOOK(scan->discovery, node_reset, node);
}

static bool take_identity(struct node *node, const void *wire)
{
	struct port *upstream = node->scan->upstream;
	struct node_info info;

	node_info_decode(wire, &info);
	if (info.node_guid == node->guid) {
		if (node->system_guid != info.system_guid)
			CALL_HOOK(node->scan->discovery, altered, node->ports);
		node->system_guid = info.system_guid;
		return true;
	}
	if (current_step(node->scan) == STEP_CONFIRM)
		discovery_note_misled(node->scan->discovery);
	if (upstream && upstream->peer)
		probe_start(upstream->peer);
	return false;
}

static void take_description(struct node *node, const char *text)
{
	char *old_name;

	if (!strncmp(node->description, text, NODE_DESCRIPTION_MAX))
		return;
	old_name = xstrdup(node->name);
	node_set_description(node, text);
	node->scan->changed = true;
	CALL_HOOK(node->scan->discovery, altered, node->ports);
	if (node->scan->known)
		CALL_HOOK(node->scan->discovery, node_renamed, node, old_name);
	free(old_name);
}

static bool differs_in_settings(const struct port_info *a, const struct port_info *b)
{
	return !port_info_has_same_link(a, b) || a->lid != b->lid || a->sm_lid != b->sm_lid ||
	       a->m_key != b->m_key || a->m_key_protection != b->m_key_protection ||
	       a->neighbor_mtu != b->neighbor_mtu || a->operational_vls != b->operational_vls;
}

/* What the caller's own write has brought about is no news, or each port would cost a survey. */
static void store_port_info(struct port *port, const void *wire, bool is_own_doing)
{
	struct scan *scan = port->node->scan;
	struct port_info old;

	memcpy(&old, &port->info, sizeof(old));
	port_info_decode(wire, &port->info);
	/* A reply echoes this bit, and every Set that copied it would make hosts rejoin. */
	port->info.client_reregister = 0;
	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the padding was copied too */
	if (memcmp(&old, &port->info, sizeof(old)) != 0)
		CALL_HOOK(scan->discovery, altered, port);
	scan->changed |= old.capabilities != port->info.capabilities ||
			 (is_own_doing ? old.state > port->info.state :
					 differs_in_settings(&old, &port->info));
	if (port->num)
		probe_observe(port, old.state, !is_own_doing && scan->cleared);
}

void discovery_note_port_info(struct port *port, const void *wire)
{
	store_port_info(port, wire, true);
}

/* A link may run at FDR10, or have fallen below it. */
static bool may_be_fdr10(const struct port *port)
{
	const struct node *node = port->node;

	return mellanox_may_have_port_info(node) && !node->scan->drops_vendor_smps && port->num &&
	       port->info.state > PORT_DOWN && port_speed(port) <= SPEED_FDR10;
}

static bool take_port_info(struct port *port, uint32_t modifier, const void *wire)
{
	struct scan *scan = port->node->scan;
	unsigned old_lid = port->info.lid, old_sm_lid = port->info.sm_lid;
	bool was_read = old_sm_lid || (scan->known && (!port->num || port->info.state));

	store_port_info(port, wire, false);
	if (port->info.state < PORT_DOWN && port->num)
		return false;
	if (is_end_port(port) && scan->known && old_lid != port->info.lid)
		CALL_HOOK(scan->discovery, node_reset, port->node);
	/* An adapter's GUID is not read again, so another's LID is the first sign of a move. */
	if (is_end_port(port) && scan->known && port->info.lid && old_lid &&
	    old_lid != port->info.lid)
		discovery_check_cable(port);
	if (is_end_port(port) && was_read && port->info.sm_lid && old_sm_lid != port->info.sm_lid)
		CALL_HOOK(scan->discovery, master_changed, port);
	if (modifier != discovery_port_modifier(port))
		ask(port, UMAD_SM_ATTR_PORT_INFO, discovery_port_modifier(port));
	else if (may_be_fdr10(port))
		ask(port, UMAD_SM_ATTR_MLNX_EXT_PORT_INFO, port->num);
	return true;
}

/* A link can retrain between FDR10 and QDR from one poll to the next, with PortInfo unchanged. */
static void take_vendor_info(struct port *port, const struct smp_reply *reply)
{
	struct scan *scan = port->node->scan;
	bool was_fdr10 = port->fdr10;

	mellanox_take_port_info(port, reply->data);
	CALL_HOOK(scan->discovery, altered, port);
	scan->changed |= port->fdr10 != was_fdr10;
	scan->drops_vendor_smps |= reply->error == ETIMEDOUT;
}

static bool is_unusable(const struct smp_reply *reply)
{
	struct port_info info;

	if (!reply->data)
		return reply->status;
	port_info_decode(reply->data, &info);
	return info.state < PORT_DOWN;
}

/* Returns whether the poll can go on. */
static bool take_reply(const struct smp_request *request, const struct smp_reply *reply)
{
	struct port *port = request->arg;

	if (request->attribute == UMAD_SM_ATTR_MLNX_EXT_PORT_INFO) {
		take_vendor_info(port, reply);
		return true;
	}
	if (request->attribute == UMAD_SM_ATTR_NODE_DESC && reply->status)
		return true; /* a node is usable without a name */
	/* The capabilities may have been another device's, read while a cable was being moved. */
	if (request->attribute == UMAD_SM_ATTR_PORT_INFO && is_end_port(port) && reply->status &&
	    request->modifier & PORT_INFO_EXTENDED_SPEEDS) {
		port->info.capabilities &= ~CAP_EXTENDED_SPEEDS;
		CALL_HOOK(port->node->scan->discovery, altered, port);
		return false;
	}
	if (request->attribute == UMAD_SM_ATTR_PORT_INFO && !is_end_port(port) &&
	    is_unusable(reply)) {
		probe_note_unreadable(port); /* one bad port must not cost the switch */
		return true;
	}
	if (!reply->data)
		return false;

	switch (request->attribute) {
	case UMAD_SM_ATTR_NODE_INFO:
		return take_identity(port->node, reply->data);
	case UMAD_SM_ATTR_PORT_INFO:
		return take_port_info(port, request->modifier, reply->data);
	case UMAD_SM_ATTR_SWITCH_INFO:
		take_switch_info(port->node, reply->data);
		/* A repeated Set may have cleared a later change than the one it was for. */
		if (reply->was_repeated && port->node->scan->steps & STEP_SETTLED_PORTS)
			port->node->scan->steps ^= STEP_SETTLED_PORTS | STEP_PORTS;
		return true;
	default:
		take_description(port->node, (const char *)reply->data);
		return true;
	}
}

void poll_retry_later(struct node *node)
{
	struct scan *scan = node->scan;

	if (timer_pending(&scan->retry))
		return;
	timer_start(&scan->retry, RETRY_FIRST << scan->retries);
	scan->retries = MIN(scan->retries + 1, RETRY_MAX_DOUBLINGS);
}

/* The writes that were to tell about the ports in Init that face @node will not come now. */
static void recheck_cables_in_init(const struct node *node)
{
	for_each_external_port(port, node)
		if (port->peer && node_is_switch(port->peer->node) &&
		    port->peer->info.state == PORT_INIT)
			discovery_poll(port->peer->node, POLL_PORTS);
}

static void mark_failing(struct node *node)
{
	struct scan *scan = node->scan;
	bool first = !scan->failing;

	/* Whatever happens to it meanwhile goes unseen, so it is read in full when it is back. */
	scan->next_steps |= node_is_switch(node) ? STEPS_REREAD : STEP_END_PORTS;
	scan->failing = true;
	scan->discovery->switch_failures += first && node_is_switch(node);
	/* A retry proves nothing if another switch has turned out to be silent meanwhile. */
	discovery_set_unproven(scan,
			       first || (scan->is_unproven &&
					 scan->retried_after != scan->discovery->switch_failures));
	update_count(scan);
	poll_retry_later(node);
	paths_suspect(node);
	if (!first)
		return;
	recheck_cables_in_init(node);
	CALL_HOOK(scan->discovery, node_failed, node);
}

void discovery_note_silence(struct node *node)
{
	if (!node->scan->failing)
		mark_failing(node);
}

static void on_reply(const struct smp_request *request, const struct smp_reply *reply)
{
	struct node *node = ((struct port *)request->arg)->node;
	struct scan *scan = node->scan;

	scan->step_failed |= !take_reply(request, reply);
	if (--scan->outstanding)
		return;
	if (scan->step_failed) {
		scan->next_steps |= scan->steps;
		scan->steps = 0;
		scan->polling = scan->step_failed = false;
		mark_failing(node);
		return;
	}
	scan->steps &= ~current_step(scan);
	advance(node);
}

static void begin_poll(struct node *node)
{
	struct scan *scan = node->scan;

	scan->steps = scan->next_steps;
	scan->next_steps = 0;
	if (scan->steps & STEP_SWITCH_INFO)
		scan->steps &= ~STEP_CHECK;
	if (scan->steps & STEP_PORTS) {
		scan->steps &= ~(STEP_SETTLED_PORTS | STEP_ROUTINE_PORTS);
		scan->last_poll = loop_now(scan->discovery->loop);
	}
	scan->polling = true;
	scan->retried_after = scan->failing ? scan->discovery->switch_failures : UINT_MAX;
	advance(node);
}

static void begin_when_allowed(void *arg)
{
	struct node *node = arg;
	struct scan *scan = node->scan;
	uint64_t now = loop_now(scan->discovery->loop), allowed = scan->last_poll + POLL_SPACING;

	if (scan->polling || scan->failing || !scan->next_steps)
		return;
	if (scan->next_steps & STEP_PORTS && now < allowed)
		timer_start_within(&scan->begin, allowed - now);
	else
		begin_poll(node);
}

static void finish_poll(struct node *node)
{
	struct scan *scan = node->scan;
	bool changed = scan->changed || scan->failing || !scan->known;

	if (scan->failing) {
		poll_retry_later(node); /* which forgets the back-off if all stays well */
		paths_invalidate(scan->discovery);
	}
	if (!scan->known && node_is_switch(node) && scan->discovery->hooks.misled)
		node_guids_add(&scan->discovery->unconfirmed, node);
	scan->polling = scan->failing = scan->changed = scan->cleared = false;
	scan->known = true;
	discovery_set_unproven(scan, false);
	update_count(scan);
	if (scan->next_steps)
		timer_start_within(&scan->begin, 0);
	CALL_HOOK(scan->discovery, node_read, node, changed);
}

static void advance(struct node *node)
{
	struct scan *scan = node->scan;

	update_count(scan);
	while (scan->steps) {
		start_step(node, current_step(scan));
		if (scan->outstanding)
			return;
		scan->steps &= ~current_step(scan);
	}
	finish_poll(node);
}

static void request_within(struct node *node, unsigned steps, uint64_t delay)
{
	node->scan->next_steps |= steps;
	update_count(node->scan);
	/* From the timer, so that no hook runs inside a request for a poll. */
	if (!node->scan->polling && !node->scan->failing)
		timer_start_within(&node->scan->begin, delay);
}

void poll_request(struct node *node, unsigned steps)
{
	request_within(node, steps, 0);
}

void poll_check_soon(struct node *node)
{
	request_within(node, STEP_CHECK, CHECK_DELAY);
}

static void on_retry(void *arg)
{
	struct node *node = arg;
	struct scan *scan = node->scan;

	if (!probe_retry_faults(node) && !scan->failing)
		scan->retries = 0;
	if (scan->failing && !scan->polling)
		begin_poll(node);
}

void poll_init(struct node *node)
{
	struct scan *scan = node->scan;

	timer_init(&scan->begin, scan->discovery->loop, begin_when_allowed, node);
	timer_init(&scan->retry, scan->discovery->loop, on_retry, node);
	poll_request(node, STEP_DESCRIPTION | STEP_END_PORTS |
				   (node_is_switch(node) ? STEP_SWITCH_INFO | STEP_PORTS : 0));
}

void discovery_poll(struct node *node, enum poll poll)
{
	static const unsigned switch_steps[] = {
		[POLL_CHECK] = STEP_CHECK,
		[POLL_SELF] = STEP_CHECK | STEP_END_PORTS,
		[POLL_NAME] = STEP_CHECK | STEP_IDENTITY | STEP_END_PORTS | STEPS_NAME,
		[POLL_PORTS] = STEPS_REREAD,
		[POLL_ROUTINE] = STEP_IDENTITY | STEP_END_PORTS | STEP_ROUTINE_PORTS,
	};

	if (node_is_switch(node))
		poll_request(node, switch_steps[poll]);
	else
		poll_request(node, STEP_END_PORTS | (poll >= POLL_NAME ? STEPS_NAME : 0));
}

void discovery_link_changed(struct node *node, uint64_t trap_tid)
{
	const struct port *upstream = node->scan->upstream;
	bool is_repeat = trap_tid && trap_tid == node->scan->trap_tid;

	/* It repeats a trap until the TrapRepress has a route, which its polls would hold up. */
	discovery_poll(node, is_repeat ? POLL_CHECK : POLL_PORTS);
	node->scan->trap_tid = trap_tid;
	if (upstream && upstream->peer)
		discovery_poll(upstream->peer->node, POLL_CHECK);
}

/* Longer ago than a discovery that meets no trouble takes, or than a real link takes to train. */
static bool was_read_long_ago(const struct node *node)
{
	const struct discovery *discovery = node->scan->discovery;
	uint64_t brisk = BRISK_DISCOVERY + BRISK_DISCOVERY_PER_NODE * discovery->fabric->num_nodes;

	return loop_now(discovery->loop) - node->scan->last_poll > MIN(brisk, LINK_TRAINING);
}

void discovery_adopt(struct node *node, bool adopted)
{
	node->scan->adopted = adopted;
	if (!adopted || !node_is_switch(node) || !node->switch_info.port_state_change)
		return;
	/*
	 * Its ports were read before the flag could be cleared, so a change in between would be
	 * lost. Those in Init are about to be written, and the replies say enough about them,
	 * unless there has been time for a link to go down and come back. No reply would show that
	 * two cables between switches were swapped, so each of those is followed again in any case.
	 */
	poll_request(node, STEP_IDENTITY | STEP_SWITCH_INFO | STEP_CLEAR |
				   (was_read_long_ago(node) ? STEP_PORTS : STEP_SETTLED_PORTS));
}
