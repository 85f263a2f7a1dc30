/* Reads a node, its ports and its neighbours, and walks from node to node by the tables. */
#include "diag/classic/survey.h"

#include "fabric/names.h"
#include "util/alloc.h"

static struct smp_question question_at(const struct smp_route *route, uint16_t attribute,
				       uint32_t modifier)
{
	return (struct smp_question){ .route = *route,
				      .attribute = attribute,
				      .modifier = modifier };
}

/* The port that answered, in a node that is added if it is new; NULL if that cannot be. */
static struct port *admit(struct fabric *seen, const void *wire)
{
	struct node_info info;
	struct node *node;
	struct port *end;

	node_info_decode(wire, &info);
	if (!info.node_guid || info.type < NODE_CA || info.type > NODE_ROUTER ||
	    info.num_ports > NODE_MAX_PORTS || info.local_port > info.num_ports)
		return NULL;
	node = fabric_find_node(seen, info.node_guid);
	if (!node)
		node = fabric_add_node(seen, info.node_guid, info.type, info.num_ports);
	if (node->type != info.type || node->num_ports != info.num_ports)
		return NULL;
	node->system_guid = info.system_guid;
	node->vendor_id = info.vendor_id;
	node->device_id = info.device_id;
	end = end_port_of(&node->ports[info.local_port]);
	if (info.port_guid && !fabric_find_port(seen, info.port_guid))
		fabric_set_port_guid(seen, end, info.port_guid);
	return &node->ports[info.local_port];
}

static void identify(struct tool *tool, struct sighting *sightings, size_t count)
{
	struct smp_question *asked = xcalloc(count, sizeof(*asked));

	for (size_t i = 0; i < count; i++)
		asked[i] = question_at(&sightings[i].route, UMAD_SM_ATTR_NODE_INFO, 0);
	mad_session_ask(tool->session, asked, count);
	for (size_t i = 0; i < count; i++) {
		sightings[i].arrival = NULL;
		if (smp_question_check(&asked[i], &tool->err))
			continue;
		sightings[i].arrival = admit(tool->seen, asked[i].data);
		if (!sightings[i].arrival)
			error_format(
				&tool->err,
				"a node reports an impossible or duplicate identity; weft doctor says which");
	}
	free(asked);
}

/* Takes the description and the PortInfo that @pair asked for. */
static int take_details(struct tool *tool, struct sighting *sighting,
			const struct smp_question pair[2])
{
	struct node *node = sighting->arrival->node;

	if (smp_question_check(&pair[1], &tool->err))
		return -1;
	port_info_decode(pair[1].data, &end_port_of(sighting->arrival)->info);
	node_set_description(node, (const char *)pair[0].data);
	source_rename(&tool->source, node);
	return 0;
}

int survey(struct tool *tool, struct sighting *sightings, size_t count)
{
	struct smp_question *asked = xcalloc(2 * count, sizeof(*asked)), *next = asked;
	int result = 0;

	if (!tool->seen)
		tool->seen = fabric_create();
	identify(tool, sightings, count);
	for (const struct sighting *s = sightings; s < sightings + count; s++) {
		if (!s->arrival)
			continue;
		*next++ = question_at(&s->route, UMAD_SM_ATTR_NODE_DESC, 0);
		*next++ = question_at(&s->route, UMAD_SM_ATTR_PORT_INFO,
				      end_port_of(s->arrival)->num);
	}
	mad_session_ask(tool->session, asked, next - asked);
	next = asked;
	for (struct sighting *s = sightings; s < sightings + count; s++) {
		const struct smp_question *pair = next;

		next += s->arrival ? 2 : 0;
		if (!s->arrival || take_details(tool, s, pair)) {
			s->arrival = NULL;
			result = -1;
		}
	}
	free(asked);
	return result;
}

int survey_aim(struct tool *tool, const struct sighting *from, unsigned port,
	       struct sighting *beyond)
{
	struct dr_path *path = &beyond->route.path;

	*beyond = (struct sighting){ .route.path = from->route.path };
	/* An adapter forwards nothing, but what is behind it is where we came from. */
	if (path->hops && !node_is_switch(from->arrival->node))
		path->hops--;
	else if (path->hops < DR_MAX_HOPS)
		path->ports[++path->hops] = port;
	else
		return error_set(&tool->err, "%s is %d hops away, where directed routes end",
				 node_label(from->arrival->node).text, DR_MAX_HOPS);
	return 0;
}

/* After survey_aim() went back from an adapter, the way in is not the port that faces it. */
static void face(const struct sighting *from, struct sighting *beyond)
{
	const struct dr_path *path = &from->route.path;

	if (beyond->arrival && beyond->route.path.hops < path->hops &&
	    path->ports[path->hops] <= beyond->arrival->node->num_ports)
		beyond->arrival = &beyond->arrival->node->ports[path->ports[path->hops]];
}

int survey_port(struct tool *tool, const struct sighting *at, struct port *port)
{
	uint8_t data[SMP_DATA_SIZE];

	if (tool_get(tool, &at->route, UMAD_SM_ATTR_PORT_INFO, discovery_port_modifier(port), data))
		return -1;
	port_info_decode(data, &port->info);
	return 0;
}

int survey_beyond(struct tool *tool, const struct sighting *from, unsigned port,
		  struct sighting *beyond)
{
	if (survey_aim(tool, from, port, beyond) || survey(tool, beyond, 1))
		return error_set(&tool->err, "%s, behind %s", tool->err.text,
				 port_label(&from->arrival->node->ports[port]).text);
	face(from, beyond);
	return 0;
}

/* The port by which the switch at @at sends @lid, or NULL. */
static struct port *look_up(struct tool *tool, const struct sighting *at, unsigned lid)
{
	struct node *node = at->arrival->node;
	unsigned exit = LFT_NO_PORT;
	uint8_t data[SMP_DATA_SIZE];

	if (tool_get(tool, &at->route, UMAD_SM_ATTR_SWITCH_INFO, 0, data))
		return NULL;
	switch_info_decode(data, &node->switch_info);
	if (lid <= node->switch_info.linear_top && lid < node->switch_info.linear_cap) {
		if (tool_get(tool, &at->route, UMAD_SM_ATTR_LINEAR_FT, lid / LFT_BLOCK_SIZE, data))
			return NULL;
		exit = data[lid % LFT_BLOCK_SIZE];
	}
	if (exit && exit <= node->num_ports)
		return &node->ports[exit];
	error_format(&tool->err, "%s has no route for LID %u", node_label(node).text, lid);
	return NULL;
}

struct hop *trace_add(struct trace *trace, unsigned exit, const struct sighting *at)
{
	struct hop hop = { exit, *at };

	trace->hops = xgrow(trace->hops, &trace->capacity, trace->count + 1, sizeof(hop));
	trace->hops[trace->count] = hop;
	return &trace->hops[trace->count++];
}

static bool passed_before(const struct trace *trace)
{
	for (size_t i = 0; i + 1 < trace->count; i++)
		if (trace->hops[i].at.arrival->node ==
		    trace->hops[trace->count - 1].at.arrival->node)
			return true;
	return false;
}

static struct port *next_exit(struct tool *tool, const struct trace *trace, unsigned lid)
{
	const struct sighting *at = &trace->hops[trace->count - 1].at;
	struct port *exit = at->arrival;

	if (node_is_switch(exit->node) && passed_before(trace)) {
		error_format(&tool->err, "the route for LID %u runs in a circle through %s", lid,
			     node_label(exit->node).text);
		return NULL;
	}
	if (node_is_switch(exit->node)) {
		exit = look_up(tool, at, lid);
		if (!exit || survey_port(tool, at, exit))
			return NULL;
	} else if (trace->count > 1) {
		error_format(&tool->err, "the route for LID %u ends at %s, which has LID %u", lid,
			     port_label(exit).text, exit->info.lid);
		return NULL;
	}
	if (exit->info.state == PORT_ACTIVE || (trace->force && exit->info.state > PORT_DOWN))
		return exit;
	error_format(&tool->err, "the route for LID %u leaves by %s, which is %s", lid,
		     port_label(exit).text, port_state_name(exit->info.state));
	return NULL;
}

int survey_trace(struct tool *tool, const struct sighting *from, unsigned lid, struct trace *trace)
{
	const struct hop *last = trace_add(trace, 0, from);

	while (!port_holds_lid(last->at.arrival, lid)) {
		const struct port *exit = next_exit(tool, trace, lid);
		struct sighting beyond;

		if (!exit)
			return -1;
		trace->met_silence = survey_beyond(tool, &last->at, exit->num, &beyond);
		if (trace->met_silence)
			return -1;
		last = trace_add(trace, exit->num, &beyond);
	}
	return 0;
}

int survey_target(struct tool *tool, const struct target *target, struct sighting *found)
{
	struct trace trace = { .force = true };
	int result;

	*found = (struct sighting){ .route.path = target->route.path };
	result = survey(tool, found, 1);
	if (result || !target->route.lid)
		return result;
	result = survey_trace(tool, found, target->lid, &trace);
	*found = trace.hops[trace.count - 1].at;
	free(trace.hops);
	return result;
}
