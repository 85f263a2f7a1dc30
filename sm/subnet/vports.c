/* Follows virtual ports in and out of the model. */
#include "sm/subnet/vports_private.h"

#include "util/alloc.h"

#define TICK NS_PER_SEC

/* In case a trap was lost, each port is read this often; on a small fabric, more often. */
#define TICKS_IF_MANAGED 60
#define TICKS_OTHERWISE	 600
#define TICKS_AT_LEAST	 10
#define PORTS_PER_TICK	 20

/* A function that restarts unseen explains one surprise, and the second try writes no keys. */
#define SURPRISES_TO_GIVE_UP 2

static struct vport_host *managed_host_of(const struct port *port)
{
	return host_of(managed(port->node)->subnet, physical_of(port));
}

bool vports_may_write(const struct vport_host *host)
{
	return are_managed(host->subnet) && core_may_write(host->subnet->core) &&
	       managed(host->port->node) && !host->is_left_alone;
}

static void read_host(struct vport_host *host, enum scan_depth depth)
{
	if (host->is_left_alone)
		return;
	if (host->scan) {
		host->next_depth = MAX(host->next_depth, depth);
		return;
	}
	host->depth = depth;
	host->subnet->vports->awaited += depth > SCAN_ROUTINE;
	vport_scan_start(host);
}

static void stop_reading(struct vport_host *host)
{
	host->subnet->vports->awaited -= host->scan && host->depth > SCAN_ROUTINE;
	vport_scan_stop(host);
}

static bool has_own_assignment(const struct port *vport)
{
	return vport->node->vport->lid_required;
}

static void stop_managing(struct subnet *subnet, struct port *vport, bool is_down)
{
	struct lid_assignment *assignment = port_assignment(vport);

	if (!assignment)
		return;
	core_post(subnet->core, CHANGE_VPORT_LEAVING, .port = vport, .flag = is_down);
	core_post(subnet->core, CHANGE_VPORT_RELEASED, .port = vport);
	assignment->registered = false;
	if (has_own_assignment(vport))
		assignment_release(subnet->lids, assignment, loop_wall_ms(subnet->core->loop));
	else
		free(assignment);
	free(managed(vport->node));
	vport->node->owner = NULL;
	core_post(subnet->core, CHANGE_VPORTS, .port = physical_of(vport));
}

/* The sharers have a copy of the LID, and get another in the next round. */
static void release_sharers(struct subnet *subnet, const struct port *holder)
{
	for_each_vport(vport, physical_of(holder))
		if (vport != holder && vport_lid_holder(vport) == holder)
			stop_managing(subnet, vport, true);
}

static void retry_duplicates(struct subnet *subnet)
{
	struct vport_host *host;

	for (size_t cursor = 0; subnet->vports->has_duplicates &&
				(host = guid_map_next(&subnet->vports->hosts, &cursor));)
		for_each_vport(vport, host->port)
			if (vport->guid && !managed(vport->node))
				subnet_touch_port(subnet, vport);
	subnet->vports->has_duplicates = false;
}

void vports_drop(struct vport_host *host, struct port *vport, bool is_down)
{
	struct subnet *subnet = host->subnet;

	if (is_down && subnet->up)
		journal(subnet->core, LOG_INFO, "vport_removed", host->port, NULL, "%s has stopped",
			port_label(vport).text);
	release_sharers(subnet, vport);
	stop_managing(subnet, vport, is_down);
	vport_remove(subnet->fabric, vport);
	host->surprises = 0;
	retry_duplicates(subnet);
	subnet_touch_port(subnet, host->port);
	core_post(subnet->core, CHANGE_MODEL);
}

void vports_note_arrival(struct vport_host *host, struct port *vport)
{
	struct subnet *subnet = host->subnet;
	struct port *rival = fabric_find_end(subnet->fabric, vport->guid);

	if (subnet->up)
		journal(subnet->core, LOG_INFO, "vport_added", host->port, NULL, "%s has started",
			port_label(vport).text);
	/* It may have migrated from a port whose trap is late or lost. */
	if (rival && port_is_virtual(rival))
		read_host(host_of(subnet, physical_of(rival)), SCAN_STATES);
	if (vport->info.state == PORT_ACTIVE)
		vport_claim_guid(subnet->fabric, vport);
	release_sharers(subnet, vport);
	host->surprises = 0;
	core_post(subnet->core, CHANGE_MODEL);
}

static void leave_alone(struct vport_host *host)
{
	host->is_left_alone = true;
	for_each_vport(vport, host->port)
		stop_managing(host->subnet, vport, false);
	subnet_touch_port(host->subnet, host->port);
	core_post(host->subnet->core, CHANGE_STATUS);
}

static void doubt(struct vport_host *host, const char *surprise)
{
	host->surprise = surprise;
	host->surprises++;
	host->is_in_doubt = true;
	read_host(host, SCAN_ALL);
}

/* Functions that are in use would lose their keys at the switch, so silence gets a second try. */
static void note_answer(struct vport_host *host, bool was_answered)
{
	struct subnet *subnet = host->subnet;
	unsigned before = host->silences;

	host->silences = was_answered ? 0 : MIN(before + 1, SILENCES_TO_REPORT);
	if (!was_answered)
		host->surprises = 0;
	if (host->silences == before || !are_managed(subnet))
		return;
	if (host->silences == 1) {
		host->next_depth = MAX(host->next_depth, host->depth);
		discovery_poll(host->port->node, POLL_CHECK); /* it may answer nothing at all */
	}
	subnet_touch_port(subnet, host->port);
	core_post(subnet->core, CHANGE_STATUS);
}

void vports_end_scan(struct vport_host *host, bool was_answered, const char *surprise)
{
	enum scan_depth depth = host->depth, next;
	struct subnet *subnet = host->subnet;

	stop_reading(host);
	note_answer(host, was_answered);
	vport_reports_note_scan(host);
	/* A function that stops while it is first read never enters the model. */
	if (host->was_misread && !surprise)
		host->surprises = 0;
	host->was_misread = surprise;
	next = host->next_depth;
	host->next_depth = SCAN_NONE;
	if (host->surprises >= SURPRISES_TO_GIVE_UP && next != SCAN_ALL)
		leave_alone(host);
	else if (surprise)
		doubt(host, surprise);
	else if (next)
		read_host(host, next);
	if (host->is_in_doubt && was_answered && !host->scan) {
		host->is_in_doubt = false;
		core_post(subnet->core, CHANGE_VPORTS, .port = host->port);
	}
	if (depth > SCAN_ROUTINE)
		core_post(subnet->core, CHANGE_STATUS);
	if (!subnet->explored && subnet_is_idle(subnet))
		observe_idle(subnet);
}

bool vports_are_awaited(const struct subnet *subnet)
{
	return are_managed(subnet) && subnet->vports->awaited;
}

bool vports_are_sure(const struct port *physical)
{
	const struct vport_host *host = managed_host_of(physical);

	return host && !host->is_in_doubt && vports_may_write(host);
}

void vports_note_surprise(const struct port *physical, const char *what)
{
	doubt(managed_host_of(physical), what);
}

uint32_t vport_info_modifier(const struct port *vport)
{
	return vport_modifier(managed_host_of(vport)->place, vport_index(vport), 0);
}

bool vport_note_info(struct port *vport, const void *wire)
{
	struct vport_info info;

	vport_info_decode(wire, &info);
	if (vport_take_info(vport, &info))
		return true;
	doubt(managed_host_of(vport), "answers with the VPortInfo of another virtual port");
	return false;
}

void vports_forget_port(struct subnet *subnet, struct port *port)
{
	struct vport_host *host = host_of(subnet, port);

	if (!host)
		return;
	stop_reading(host);
	guid_map_remove(&subnet->vports->hosts, port->guid);
	while (port->vports)
		vports_drop(host, port->vports, false);
	free(host);
}

/* Not before it is Active: no function can be in use until then, and the hosts come first. */
static void follow_port(struct subnet *subnet, struct port *port)
{
	struct vport_host *host = host_of(subnet, port);

	if (!host && port->peer && port->info.state == PORT_ACTIVE && port->guid &&
	    port_has2(port, CAP2_VIRTUALIZATION)) {
		host = xmemdup(&(struct vport_host){ .subnet = subnet, .port = port },
			       sizeof(*host));
		guid_map_put(&subnet->vports->hosts, port->guid, host);
		timer_start_within(&subnet->vports->tick, TICK);
		read_host(host, SCAN_ALL);
	} else if (host && host->is_in_doubt && !host->scan) {
		read_host(host, SCAN_ALL);
	}
}

/* Unless it is left alone, a virtual port gets its GUID when no other port has that. */
static bool may_be_managed(struct vport_host *host, struct port *vport)
{
	struct subnet *subnet = host->subnet;

	if (managed(vport->node) || !vports_may_write(host) || !vport->guid)
		return false;
	if (vport_claim_guid(subnet->fabric, vport))
		return true;
	subnet->vports->has_duplicates = true;
	return false;
}

void vports_yield_guid(struct subnet *subnet, const struct port *port)
{
	struct port *vport = guid_map_get(&subnet->fabric->by_vport_guid, port->guid);
	struct vport_host *host = vport ? host_of(subnet, physical_of(vport)) : NULL;

	if (!host)
		return;
	vports_drop(host, vport, true);
	read_host(host, SCAN_STATES);
}

bool vport_wants_lid(struct subnet *subnet, struct port *vport)
{
	return has_own_assignment(vport) &&
	       may_be_managed(host_of(subnet, physical_of(vport)), vport);
}

static struct lid_assignment *find_assignment(struct subnet *subnet, struct port *vport)
{
	struct lid_assignment *assignment = has_own_assignment(vport) ?
						    lid_table_find(subnet->lids, vport->guid) :
						    port_assignment(vport_lid_holder(vport));
	struct lid_assignment shared = { .record.port_guid = vport->guid, .present = true };

	if (!assignment || !assignment->present)
		return NULL;
	if (has_own_assignment(vport))
		return assignment;
	shared.record.lid = assignment->record.lid;
	return xmemdup(&shared, sizeof(shared));
}

static void start_managing(struct subnet *subnet, struct port *vport)
{
	struct lid_assignment *assignment = find_assignment(subnet, vport);
	struct managed *state;

	/* If it got no LID, that has the next round try again. */
	subnet_touch_port(subnet, vport);
	if (!assignment)
		return;
	state = xcalloc(1, sizeof(*state) + 2 * sizeof(*state->ends));
	state->subnet = subnet;
	state->ends[vport->num].assignment = assignment;
	assignment->registered &= port_carries_traffic(vport);
	vport->node->owner = state;
	core_post(subnet->core, CHANGE_VPORT_MANAGED, .port = vport);
}

void vports_manage(struct subnet *subnet, struct port *physical)
{
	struct vport_host *host = host_of(subnet, physical);

	for (int shares = 0; shares < 2; shares++)
		for_each_vport(vport, physical)
			if (has_own_assignment(vport) != shares && may_be_managed(host, vport))
				start_managing(subnet, vport);
}

static void tick(void *arg)
{
	struct subnet *subnet = arg;
	struct vports *vports = subnet->vports;
	size_t period = MIN(vports->hosts.count / PORTS_PER_TICK,
			    are_managed(subnet) ? TICKS_IF_MANAGED : TICKS_OTHERWISE);
	struct vport_host *host;

	if (vports->hosts.count)
		timer_start(&vports->tick, TICK);
	if (!subnet->explored || !core_may_monitor(subnet->core) ||
	    !subnet->core->config->sweep_interval)
		return;
	period = MAX(period, TICKS_AT_LEAST);
	vports->ticks++;
	for (size_t cursor = 0; (host = guid_map_next(&vports->hosts, &cursor));)
		if ((cursor + vports->ticks) % period == 0 && !host->scan &&
		    !discovery_is_failing(host->port->node))
			read_host(host, host->is_in_doubt ? SCAN_ALL : SCAN_ROUTINE);
}

static void take_trap(struct subnet *subnet, const struct port *sender, const void *wire)
{
	struct vport_host *host;
	struct vport_notice details;
	struct notice notice;

	notice_decode(wire, &notice);
	vport_notice_decode(wire, &details);
	host = notice.is_generic ? NULL : host_of(subnet, physical_of(sender));
	if (host && details.number == TRAP_VPORT_STATE_CHANGE)
		read_host(host, SCAN_STATES);
	else if (host && details.number == TRAP_VPORT_LOCAL_CHANGE)
		read_host(host, SCAN_ALL);
}

static void follow_config(struct subnet *subnet)
{
	if (subnet->vports->were_managed != are_managed(subnet) && subnet->vports->hosts.count)
		subnet_invalidate(subnet, "virt_enabled has changed");
	subnet->vports->were_managed = are_managed(subnet);
}

static void on_change(void *self, const struct change *change)
{
	struct subnet *subnet = self;
	struct vport_host *host;

	if (change->kind == CHANGE_TRAP)
		take_trap(subnet, change->port, change->notice);
	else if (change->kind == CHANGE_CONFIG)
		follow_config(subnet);
	else if (change->kind == CHANGE_PORT_ACTIVE && change->port->node->type == NODE_CA)
		follow_port(subnet, change->port);
	if (!change->node || change->node->type != NODE_CA)
		return;
	for_each_port(port, change->node) {
		if (change->kind == CHANGE_NODE_READ)
			follow_port(subnet, port);
		host = host_of(subnet, port);
		/* What was read before the node was managed could not turn virtualization on. */
		if (host && (change->kind == CHANGE_NODE_RESET ||
			     (change->kind == CHANGE_NODE_MANAGED && are_managed(subnet))))
			read_host(host, SCAN_STATES);
	}
}

static bool is_busy(void *self)
{
	return ((const struct subnet *)self)->vports->awaited;
}

void vports_start(struct subnet *subnet)
{
	static const struct subsystem subsystem = { .on_change = on_change,
						    .is_busy = is_busy,
						    .find_problems = vport_reports_find,
						    .describe = vport_reports_describe };

	subnet->vports = xcalloc(1, sizeof(*subnet->vports));
	subnet->vports->were_managed = are_managed(subnet);
	timer_init(&subnet->vports->tick, subnet->core->loop, tick, subnet);
	core_register(subnet->core, &subsystem, subnet);
}

void vports_stop(struct subnet *subnet)
{
	timer_stop(&subnet->vports->tick);
	guid_map_clear(&subnet->vports->hosts);
	free(subnet->vports);
}
