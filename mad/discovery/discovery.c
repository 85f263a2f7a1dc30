/* Starts discovery at the local port, and keeps its list of nodes and its count of open work. */
#include "mad/discovery/private.h"

#include <inttypes.h>

#include "fabric/names.h"
#include "util/alloc.h"

#define START_RETRY NS_PER_SEC

/* Another manager may have cleared a switch's change flag, so each is also read in full in turn. */
#define SWEEPS_PER_AUDIT 60

static void set_summed_flag(struct discovery *discovery, unsigned *sum, bool *flag, bool value)
{
	if (*flag == value)
		return;
	*flag = value;
	*sum += value ? 1 : -1;
	if (!*sum)
		timer_start(&discovery->idle, 0);
}

void discovery_count(struct discovery *discovery, bool *flag, bool counts)
{
	set_summed_flag(discovery, &discovery->busy, flag, counts);
}

void discovery_set_unproven(struct scan *scan, bool is_unproven)
{
	set_summed_flag(scan->discovery, &scan->discovery->unproven, &scan->is_unproven,
			is_unproven);
}

bool discovery_failure_is_unproven(const struct node *node)
{
	return node->scan->is_unproven;
}

bool discovery_has_unproven_failures(const struct discovery *discovery)
{
	return discovery->unproven;
}

static bool is_at_rest(const struct discovery *discovery)
{
	return !discovery->busy && !timer_pending(&discovery->repath) &&
	       (discovery->fabric->sm_port || discovery->sm_port_silent);
}

bool discovery_is_idle(const struct discovery *discovery)
{
	return is_at_rest(discovery) && !discovery->unconfirmed.count;
}

void discovery_note_misled(struct discovery *discovery)
{
	if (discovery->hooks.misled)
		discovery->hooks.misled(discovery->arg);
}

/* A directed route names ports, so only its end can tell that it still leads where it did. */
static void confirm_new_switches(struct discovery *discovery)
{
	struct node_set switches = { 0 };

	node_set_recall(&switches, discovery->fabric, &discovery->unconfirmed);
	node_set_sort(&switches);
	for_each_node(node, &switches)
		if (!node->scan->failing)
			poll_request(node, STEP_CONFIRM);
	node_set_clear(&switches);
}

static void on_idle(void *arg)
{
	struct discovery *discovery = arg;

	if (is_at_rest(discovery))
		confirm_new_switches(discovery);
	if (!discovery_is_idle(discovery))
		return;
	discovery->exploration++;
	if (discovery->hooks.idle)
		discovery->hooks.idle(discovery->arg);
}

struct node *discovery_add_node(struct discovery *discovery, const struct node_info *info)
{
	struct node *node =
		fabric_add_node(discovery->fabric, info->node_guid, info->type, info->num_ports);
	struct scan *scan =
		xcalloc(1, sizeof(*scan) + (info->num_ports + 1) * sizeof(*scan->ports));

	node->system_guid = info->system_guid;
	node->vendor_id = info->vendor_id;
	node->device_id = info->device_id;
	node->revision = info->revision;
	node->partition_cap = info->partition_cap;
	fabric_set_port_guid(discovery->fabric, end_port_of(&node->ports[info->local_port]),
			     info->port_guid);
	node->scan = scan;
	scan->discovery = discovery;
	scan->queue = smp_queue_create(discovery->client, SMP_QUEUE_DEVICE);
	poll_init(node);
	return node;
}

static void stop_scan(struct node *node)
{
	struct scan *scan = node->scan;

	for_each_port(port, node)
		probe_cancel(port);
	discovery_count(scan->discovery, &scan->counts, false);
	discovery_set_unproven(scan, false);
	timer_stop(&scan->begin);
	timer_stop(&scan->retry);
	if (scan->queue)
		smp_queue_destroy(scan->queue);
	scan->queue = NULL;
}

static void free_scan(struct node *node)
{
	stop_scan(node);
	free(node->scan);
}

void discovery_remove_node(struct node *node)
{
	struct discovery *discovery = node->scan->discovery;

	CALL_HOOK(discovery, node_removed, node);
	free_scan(node);
	fabric_remove_node(discovery->fabric, node);
}

static bool locate_self(const struct smp_request *request, struct smp_route *route)
{
	paths_choose_key(request->arg, NULL, false, route);
	return true;
}

static void on_own_node_info(const struct smp_request *request, const struct smp_reply *reply)
{
	struct discovery *discovery = request->arg;
	struct node_info info = { 0 };
	struct node *node;

	if (reply->data)
		node_info_decode(reply->data, &info);
	if (!node_info_is_possible(&info, false)) {
		discovery->sm_port_silent = true;
		timer_start(&discovery->idle, 0);
		timer_start(&discovery->start, START_RETRY);
		return;
	}
	node = discovery_add_node(discovery, &info);
	discovery->fabric->sm_port = end_port_of(&node->ports[info.local_port]);
}

static void ask_own_node_info(void *arg)
{
	struct discovery *discovery = arg;

	smp_submit(discovery->probes, &(struct smp_request){
					      .locate = locate_self,
					      .done = on_own_node_info,
					      .arg = discovery,
					      .method = UMAD_METHOD_GET,
					      .attribute = UMAD_SM_ATTR_NODE_INFO,
				      });
}

struct discovery *discovery_create(struct loop *loop, struct smp_client *client, uint64_t m_key,
				   const struct discovery_hooks *hooks, void *arg)
{
	struct discovery *discovery = xmalloc(sizeof(*discovery));

	*discovery = (struct discovery){
		.loop = loop,
		.client = client,
		.fabric = fabric_create(),
		.hooks = *hooks,
		.arg = arg,
		.m_key = m_key,
		.exploration = 1,
		.probes = smp_queue_create(client, SMP_QUEUE_SHARED),
		.probes_of_the_silent = smp_queue_create(client, SMP_QUEUE_BACKGROUND),
	};
	timer_init(&discovery->start, loop, ask_own_node_info, discovery);
	timer_init(&discovery->repath, loop, paths_rebuild, discovery);
	timer_init(&discovery->idle, loop, on_idle, discovery);
	ask_own_node_info(discovery);
	return discovery;
}

void discovery_halt(struct discovery *discovery)
{
	for_each_node(node, discovery->fabric)
		stop_scan(node);
	timer_stop(&discovery->start);
	timer_stop(&discovery->repath);
	timer_stop(&discovery->idle);
}

void discovery_destroy(struct discovery *discovery)
{
	discovery_halt(discovery);
	for_each_node(node, discovery->fabric)
		free(node->scan);
	smp_queue_destroy(discovery->probes);
	smp_queue_destroy(discovery->probes_of_the_silent);
	fabric_destroy(discovery->fabric);
	free(discovery->unplugged.guids);
	free(discovery->unconfirmed.guids);
	free(discovery);
}

struct fabric *discovery_fabric(const struct discovery *discovery)
{
	return discovery->fabric;
}

void discovery_sweep(struct discovery *discovery)
{
	struct port *sm_port = discovery->fabric->sm_port;
	unsigned switches = 0, turn;

	if (!sm_port)
		return;
	discovery_poll(sm_port->node, POLL_SELF);
	/* Two adapters have no switch to remember that something happened. */
	if (sm_port->peer && !node_is_switch(sm_port->peer->node))
		discovery_poll(sm_port->peer->node, POLL_SELF);
	for_each_node(node, discovery->fabric)
		switches += node_is_switch(node);
	turn = ++discovery->sweeps % MIN(MAX(switches, 1), SWEEPS_PER_AUDIT);
	for_each_node(node, discovery->fabric) {
		if (!node_is_switch(node))
			continue;
		discovery_poll(node, POLL_SELF);
		if (--switches % SWEEPS_PER_AUDIT == turn)
			poll_request(node, STEP_PORTS);
	}
}

bool discovery_knows(const struct node *node)
{
	return node->scan->known;
}

bool discovery_is_failing(const struct node *node)
{
	return node->scan->failing;
}

bool discovery_is_current(const struct node *node)
{
	return !node->scan->polling && !node->scan->next_steps;
}

bool discovery_link_is_sure(const struct port *port)
{
	return port->peer && !port_scan(port)->probe && !port_scan(port->peer)->probe;
}

struct smp_queue *discovery_queue(const struct node *node)
{
	return node->scan->queue;
}

enum port_fault discovery_port_fault(const struct port *port)
{
	return port_scan(port)->fault;
}

static void explain_duplicate(const struct port *port, struct line *line)
{
	const struct fabric *fabric = port->node->scan->discovery->fabric;
	const struct port_scan *scan = port_scan(port);
	const struct port *twin = fabric_find_port(fabric, scan->twin_guid);
	const struct node *node = twin ? twin->node : fabric_find_node(fabric, scan->twin_guid);

	if (node && node_is_switch(node))
		twin = node->scan->upstream;
	else if (node && !twin && scan->twin_port <= node->num_ports)
		twin = &node->ports[scan->twin_port];
	line_format(line, "the node behind %s has the GUID 0x%016" PRIx64, port_label(port).text,
		    scan->twin_guid);
	if (node)
		line_format(line, "%s of \"%s\"", line->text, node->name);
	if (twin && twin->peer)
		line_format(line, "%s, which is behind %s", line->text,
			    port_label(twin->peer).text);
	line_format(line, "%s; it stays out of the subnet until one of the two gets another GUID",
		    line->text);
}

void discovery_explain_fault(const struct port *port, struct line *line)
{
	struct smp_route route = { 0 };

	switch (discovery_port_fault(port)) {
	case FAULT_NONE:
		line_format(line, "%s is in order", port_label(port).text);
		break;
	case FAULT_SILENT:
		discovery_route_beyond(port, &route);
		line_format(
			line,
			"%s has link, but the node behind it (route %s) does not answer; check its driver, its M_Key and the cable",
			port_label(port).text, dr_path_text(&route.path).text);
		break;
	case FAULT_DUPLICATE:
		explain_duplicate(port, line);
		break;
	case FAULT_PLANES:
		line_format(
			line,
			"the adapter behind %s has one GUID on several ports, as an XDR adapter with several planes has; Weft cannot manage planes, so use NVIDIA's manager on this subnet",
			port_label(port).text);
		break;
	case FAULT_INVALID:
		line_format(
			line,
			"the node behind %s reports no GUID, or an impossible type or port number; check its firmware",
			port_label(port).text);
		break;
	case FAULT_UNREADABLE:
		line_format(
			line,
			"%s cannot be read, since the switch refuses its PortInfo; reset the port, or check the switch's firmware",
			port_label(port).text);
		break;
	case FAULT_TOO_FAR:
		line_format(
			line,
			"the node behind %s is more than %d hops away, where no manager can reach; add a shorter path",
			port_label(port).text, DR_MAX_HOPS);
		break;
	}
}
