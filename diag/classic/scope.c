/* Chooses nodes from the whole fabric, or reads one node and its neighbours. */
#include "diag/classic/scope.h"

#include "diag/classic/survey.h"
#include "fabric/names.h"
#include "fabric/nearby.h"
#include "fabric/rate.h"
#include "fabric/resolve.h"
#include "mad/mellanox.h"
#include "util/alloc.h"
#include "util/log.h"

void scope_take_flag(struct tool *tool, struct scope *scope, int code)
{
	scope->address = optarg;
	tool->addressing = code == 'D' ? ADDRESS_DIRECT : ADDRESS_GUID;
}

/* A port of a node that has been read, and the way to its agent. */
struct port_route {
	struct port *port;
	struct smp_route route;
};

static bool may_hide_fdr10(const struct port *port)
{
	return mellanox_has_port_info(port->node) && port->info.state > PORT_DOWN &&
	       port_speed(port) < SPEED_FDR10;
}

/* Replies to a question for each of @readings, in an array to be freed. */
static struct smp_question *ask_each(struct tool *tool, const struct port_route *readings,
				     size_t count, uint16_t attribute)
{
	struct smp_question *asked = xcalloc(count, sizeof(*asked));

	for (size_t i = 0; i < count; i++)
		asked[i] = (struct smp_question){
			.route = readings[i].route,
			.attribute = attribute,
			.modifier = attribute == UMAD_SM_ATTR_PORT_INFO ?
					    discovery_port_modifier(readings[i].port) :
					    readings[i].port->num,
		};
	mad_session_ask(tool->session, asked, count);
	return asked;
}

static void read_fdr10(struct tool *tool, struct port_route *readings, size_t count)
{
	struct smp_question *asked;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		if (may_hide_fdr10(readings[i].port))
			readings[kept++] = readings[i];
	asked = ask_each(tool, readings, kept, UMAD_SM_ATTR_MLNX_EXT_PORT_INFO);
	for (size_t i = 0; i < kept; i++)
		if (!smp_question_check(&asked[i], &tool->err))
			mellanox_take_port_info(readings[i].port, asked[i].data);
	free(asked);
}

static int read_ports(struct tool *tool, struct port_route *readings, size_t count)
{
	struct smp_question *asked = ask_each(tool, readings, count, UMAD_SM_ATTR_PORT_INFO);
	int result = 0;

	for (size_t i = 0; i < count; i++) {
		if (smp_question_check(&asked[i], &tool->err))
			result = -1;
		else
			port_info_decode(asked[i].data, &readings[i].port->info);
	}
	free(asked);
	read_fdr10(tool, readings, count);
	return result;
}

static int read_adapter_link(struct tool *tool, const struct sighting *at)
{
	struct port_route ends[2] = { { at->arrival, at->route } };
	struct sighting beyond;

	if (at->arrival->info.state <= PORT_DOWN)
		return 0;
	if (survey_beyond(tool, at, at->arrival->num, &beyond)) {
		log_warning("%s", tool->err.text);
		return read_ports(tool, ends, 1);
	}
	port_link(at->arrival, beyond.arrival);
	ends[1] = (struct port_route){ beyond.arrival, beyond.route };
	return read_ports(tool, ends, 2);
}

static int read_neighbours(struct tool *tool, const struct sighting *at)
{
	struct node *node = at->arrival->node;
	struct sighting *beyond = xcalloc(node->num_ports, sizeof(*beyond));
	struct port_route *readings = xcalloc(node->num_ports, sizeof(*readings));
	size_t count = 0, linked = 0;
	int result;

	for_each_external_port(port, node)
		count += port->info.state > PORT_DOWN &&
			 !survey_aim(tool, at, port->num, &beyond[count]);
	survey(tool, beyond, count);
	for (const struct sighting *far = beyond; far < beyond + count; far++) {
		struct port *port = &node->ports[far->route.path.ports[far->route.path.hops]];

		if (!far->arrival) {
			log_warning(
				"%s has link, but the node behind it (route %s) does not answer",
				port_label(port).text, dr_path_text(&far->route.path).text);
			continue;
		}
		port_link(port, far->arrival);
		readings[linked++] = (struct port_route){ far->arrival, far->route };
	}
	result = read_ports(tool, readings, linked);
	free(readings);
	free(beyond);
	return result;
}

static int read_switch_links(struct tool *tool, const struct sighting *at)
{
	struct node *node = at->arrival->node;
	struct port_route *readings;
	uint8_t data[SMP_DATA_SIZE];
	int result;

	if (tool_get(tool, &at->route, UMAD_SM_ATTR_SWITCH_INFO, 0, data))
		return -1;
	switch_info_decode(data, &node->switch_info);
	readings = xcalloc(node->num_ports, sizeof(*readings));
	for_each_external_port(port, node)
		readings[port->num - 1] = (struct port_route){ port, at->route };
	result = read_ports(tool, readings, node->num_ports);
	free(readings);
	return result ? result : read_neighbours(tool, at);
}

static int follow_path(struct tool *tool, const struct fabric *fabric, const char *word,
		       struct referent *found)
{
	struct dr_path path = target_parse_path(tool, word);
	struct port *at = fabric->sm_port;

	for (unsigned hop = 1; at && hop <= path.hops; hop++) {
		bool forwards = node_is_switch(at->node) || (hop == 1 && path.ports[1] == at->num);

		at = forwards && path.ports[hop] <= at->node->num_ports ?
			     at->node->ports[path.ports[hop]].peer :
			     NULL;
	}
	if (!at)
		return error_set(&tool->err, "no node is at the route %s",
				 dr_path_text(&path).text);
	*found = (struct referent){ at->node, node_is_switch(at->node) ? NULL : at, 0 };
	return 0;
}

static int choose_from_fabric(struct tool *tool, struct scope *scope)
{
	const struct fabric *fabric = tool_fabric(tool);
	struct referent found = { 0 };

	if (!fabric)
		return -1;
	if (!scope->address && !scope->hops) {
		scope->nodes = fabric_sorted_nodes(fabric);
		scope->count = fabric->num_nodes;
		return 0;
	}
	if (!scope->address || tool->addressing == ADDRESS_DIRECT ?
		    follow_path(tool, fabric, scope->address ? scope->address : "0", &found) :
		    fabric_resolve(fabric, target_word(tool, scope->address).text, &found,
				   &tool->err))
		return -1;
	scope->only_port = scope->hops ? NULL : found.port;
	scope->nodes = fabric_nearby(fabric, found.port ? found.port : found.node->ports,
				     scope->hops, &scope->count);
	return 0;
}

static int choose(struct tool *tool, struct scope *scope)
{
	struct sighting at;
	struct target target;

	if (!scope->address || scope->hops || tool_reads_file(tool) ||
	    target_is_name(tool, scope->address))
		return choose_from_fabric(tool, scope);
	if (target_find(tool, scope->address, NO_PORT, &target) || tool->source.scanned)
		return tool->source.scanned ? choose_from_fabric(tool, scope) : -1;
	if (survey_target(tool, &target, &at))
		return target.lid ? choose_from_fabric(tool, scope) : -1;
	scope->nodes = xmemdup(&at.arrival->node, sizeof(at.arrival->node));
	scope->count = 1;
	if (node_is_switch(at.arrival->node))
		return read_switch_links(tool, &at);
	scope->only_port = at.arrival;
	return read_adapter_link(tool, &at);
}

int scope_read(struct tool *tool, struct scope *scope)
{
	size_t kept = 0;

	if (choose(tool, scope))
		return -1;
	for (size_t i = 0; i < scope->count; i++)
		if (!scope->types || scope->types & TYPE_BIT(scope->nodes[i]->type))
			scope->nodes[kept++] = scope->nodes[i];
	scope->count = kept;
	return 0;
}

bool scope_has_port(const struct scope *scope, const struct port *port)
{
	if (scope->only_port)
		return port == scope->only_port;
	/* An adapter's other ports may be in another subnet, so nothing is known of them. */
	return node_is_switch(port->node) || port->peer || port->info.state;
}

void scope_free(struct scope *scope)
{
	free(scope->nodes);
}
