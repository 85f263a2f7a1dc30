/* Plugs in the cables of a plan, and adds the nodes that the fabric lacks. */
#include "diag/operator/compare/cabling_model.h"

#include <string.h>

#include "diag/operator/compare/cabling_lookup.h"
#include "fabric/health/wording.h"
#include "fabric/topology_read.h"
#include "util/alloc.h"

/* Adapters have one or two ports. */
#define MOST_ADAPTER_PORTS 2

/* What the plan says of a name, in case it is of a node that is only planned. */
struct unknown {
	unsigned highest_port;
	struct node *planned;
};

struct builder {
	const struct plan *plan;
	const struct fabric *reference;
	struct plan_lookup *lookup;
	struct fabric *fabric;
	struct guid_map
		unknowns; /* by the key of a name, or by the address of a node that may exceed */
	struct plan_index *index;
	size_t num_found;
};

static struct unknown *unknown_at(struct builder *b, uint64_t key)
{
	struct unknown *unknown = guid_map_get(&b->unknowns, key);

	if (!unknown) {
		unknown = xcalloc(1, sizeof(*unknown));
		guid_map_put(&b->unknowns, key, unknown);
	}
	return unknown;
}

static struct unknown *unknown_for(struct builder *b, const char *name)
{
	return unknown_at(b, plan_name_key(name, strlen(name)));
}

/* Whether @choice means a port that a listing does not show its node to have. */
static bool is_unlisted(const struct builder *b, const struct choice *choice)
{
	return choice->count == 1 && choice->port > choice->nodes[0]->num_ports &&
	       plan_may_exceed(b->lookup, choice->nodes[0]);
}

static const struct port *pick_port(const struct choice *choice, const struct choice *other,
				    struct error *err)
{
	const struct node *node = choice->nodes[0];
	const struct port *port = NULL;

	if (choice->count == 1 && choice->port && choice->port <= node->num_ports)
		return &node->ports[choice->port];
	if (choice->count == 1 && !choice->port && node->num_ports == 1)
		return &node->ports[1];
	if (choice->port || !node_is_switch(node))
		port = cabled_as_planned(choice, other);
	if (port)
		return port;
	if (choice->count > 1)
		error_format(
			err,
			"\"%s\" fits %zu nodes, such as %s and %s; give the whole name or the GUID",
			choice->end->name, choice->count, node_label(node).text,
			node_label(choice->nodes[1]).text);
	else if (choice->port)
		error_format(err, "%s has no port %u; its last is %u", say_node(node).text,
			     choice->port, node->num_ports);
	else
		error_format(err, "%s has %u ports; say which", say_node(node).text,
			     node->num_ports);
	return NULL;
}

static struct port *copy_of(struct builder *b, const struct node *model, unsigned num)
{
	const struct unknown *unknown = guid_map_get(&b->unknowns, (uintptr_t)model);
	unsigned num_ports = MAX(model->num_ports, unknown ? unknown->highest_port : 0);
	struct node *node = fabric_find_node(b->fabric, model->guid);

	if (!node) {
		node = fabric_add_node(b->fabric, model->guid,
				       unknown && num_ports > MOST_ADAPTER_PORTS ? NODE_SWITCH :
										   model->type,
				       num_ports);
		node_set_description(node, model->description);
		free(node->name);
		node->name = xstrdup(model->name);
		b->num_found++;
	}
	return &node->ports[num];
}

static bool is_used(const struct builder *b, const struct port *port)
{
	return plan_index_row(b->index, port);
}

static bool is_called(const struct builder *b, const struct port *port, const struct choice *choice)
{
	const struct planned_node *planned = plan_index_node(b->index, port->node);

	return planned && !node_is_switch(port->node) &&
	       !strcasecmp(planned->name, choice->end->name) &&
	       (!choice->port || choice->port == port->num);
}

static struct port *planned_port(struct builder *b, const struct choice *choice)
{
	const struct plan_end *end = choice->end;
	struct unknown *unknown = unknown_for(b, choice->name);
	uint64_t guid = PLANNED_GUIDS + (b->reference ? b->reference->num_nodes : 0);
	const struct node *last = unknown->planned;
	unsigned num = MAX(choice->port, 1);

	/* A host that is named without an adapter has one more for each further cable. */
	if (!last || (!node_is_switch(last) && is_used(b, &last->ports[num]) && !end->guid &&
		      !end->host_length && !choice->name[plan_host_length(choice->name)])) {
		unknown->planned = fabric_add_node(
			b->fabric, guid + b->fabric->num_nodes,
			unknown->highest_port > MOST_ADAPTER_PORTS ? NODE_SWITCH : NODE_CA,
			unknown->highest_port);
		node_set_description(unknown->planned, choice->name);
	}
	return &unknown->planned->ports[num];
}

/* A cabled port of the host that no row has claimed, or NULL. */
static const struct port *unclaimed_port(const struct builder *b, const struct choice *choice)
{
	for (size_t i = 0; i < choice->count; i++) {
		const struct node *copy = fabric_find_node(b->fabric, choice->nodes[i]->guid);

		for_each_external_port(port, choice->nodes[i])
			if ((choice->port ? choice->port == port->num : !!port->peer) &&
			    !(copy && is_used(b, &copy->ports[port->num])))
				return port;
	}
	return NULL;
}

/* Several widths and speeds give 100 Gb/s, and any of them will do. */
static struct link_rate rate_to_expect(const struct plan_row *row, const struct port *real)
{
	static const unsigned widths[] = { 4, 2, 1, 8, 12 };

	if (!row->mbps || (real && port_rate_mbps(real) >= row->mbps))
		return row->rate;
	for (size_t i = 0; i < ARRAY_SIZE(widths); i++)
		for (enum link_speed speed = SPEED_SDR; speed <= SPEED_XDR; speed++)
			if (link_rate_mbps((struct link_rate){ widths[i], speed }) == row->mbps)
				return (struct link_rate){ widths[i], speed };
	return row->rate;
}

/* @ports[1] is NULL for a port that is to stay empty. */
static int plug(struct builder *b, const struct plan_row *row, struct port *ports[2],
		struct error *err)
{
	for (int i = 0; i < 2 && ports[i]; i++) {
		const struct plan_row *earlier = plan_index_row(b->index, ports[i]);

		if (earlier && ports[i]->peer != ports[!i])
			return error_set(
				err, "%s is in line %u too, with %s; a port takes one cable",
				say_port(ports[i]).text, earlier->line,
				ports[i]->peer ? say_port(ports[i]->peer).text : "no cable");
		plan_index_add(b->index, row, &row->ends[i + !row->ends[0].name], ports[i]);
	}
	if (ports[1])
		port_link(ports[0], ports[1]);
	else
		ports[0]->info.state = PORT_DOWN;
	return 0;
}

static int add_spare_port(struct builder *b, const struct plan_row *row, struct error *err)
{
	struct choice choice, nothing = { 0 };
	const struct port *real;

	if (plan_look_up(b->lookup, &row->ends[!row->ends[0].name], &choice, err))
		return -1;
	/* A listing says nothing of the ports that it leaves out. */
	if (b->reference->is_listing && choice.port &&
	    (!choice.count || is_unlisted(b, &choice) ||
	     topology_only_mentions(b->reference, choice.nodes[0])))
		return 0;
	if (!choice.count || !choice.port || !node_is_switch(choice.nodes[0]))
		return error_set(err,
				 "\"%s\" has no other end; only a switch's port may be left empty",
				 choice.end->name);
	real = pick_port(&choice, &nothing, err);
	return real ? plug(b, row, (struct port *[]){ copy_of(b, real->node, real->num), NULL },
			   err) :
		      -1;
}

/* Whether the row does not say which adapter of a host it means, and nor does the cabling. */
static bool is_loose(const struct choice *choice, const struct choice *other)
{
	return choice->is_host && !cabled_as_planned(choice, other);
}

/*
 * The port of the model that @choice means, or NULL. @far is that of the other end, if it is known
 * yet. Sets *@real if the reference has the port.
 */
static struct port *find_port(struct builder *b, const struct choice *choice,
			      const struct choice *other, const struct port *far,
			      const struct port **real, struct error *err)
{
	const struct port *found;

	if (is_unlisted(b, choice))
		return copy_of(b, choice->nodes[0], choice->port);
	if (choice->count && !is_loose(choice, other)) {
		*real = pick_port(choice, other, err);
		return *real ? copy_of(b, (*real)->node, (*real)->num) : NULL;
	}
	/* Some plans list each cable from both ends. */
	if (far && far->peer && is_called(b, far->peer, choice))
		return far->peer;
	found = unclaimed_port(b, choice);
	if (!found)
		return planned_port(b, choice);
	*real = found;
	return copy_of(b, found->node, found->num);
}

/* The higher, the less sure it is which port the end means. */
static int doubt_about(struct builder *b, const struct choice *choice)
{
	if (choice->count)
		return choice->is_host;
	return unknown_for(b, choice->name)->highest_port <= MOST_ADAPTER_PORTS;
}

/* Rows that are @loose take the adapters that the others have left, so they come last. */
static int add_cable(struct builder *b, const struct plan_row *row, bool loose, struct error *err)
{
	struct port *ports[2] = { NULL, NULL };
	const struct port *real = NULL;
	struct choice choices[2];
	struct link_rate rate;
	int first;

	for (int i = 0; i < 2; i++)
		if (plan_look_up(b->lookup, &row->ends[i], &choices[i], err))
			return -1;
	if (loose != (is_loose(&choices[0], &choices[1]) || is_loose(&choices[1], &choices[0])))
		return 0;
	first = doubt_about(b, &choices[0]) > doubt_about(b, &choices[1]);
	for (int turn = 0; turn < 2; turn++) {
		int i = first ^ turn;

		ports[i] = find_port(b, &choices[i], &choices[!i], ports[!i], &real, err);
		if (!ports[i])
			return -1;
	}
	rate = rate_to_expect(row, real);
	for (int i = 0; i < 2 && (rate.lanes || rate.speed); i++)
		port_set_rate(ports[i], rate.lanes, rate.speed);
	return plug(b, row, ports, err);
}

static int add_row(struct builder *b, const struct plan_row *row, bool loose, struct error *err)
{
	if (plan_row_is_ethernet(b->lookup, row)) {
		b->index->num_ethernet += loose;
		return 0;
	}
	if (row->flaw)
		return error_set(err, "%s", row->flaw);
	if (row->ends[0].name && row->ends[1].name)
		return add_cable(b, row, loose, err);
	return b->reference && !loose ? add_spare_port(b, row, err) : 0;
}

/* A row that cannot be looked up is reported in its turn. */
static void note_highest_ports(struct builder *b)
{
	for (size_t i = 0; i < 2 * b->plan->count; i++) {
		const struct plan_end *end = &b->plan->rows[i / 2].ends[i % 2];
		struct unknown *unknown;
		struct choice choice;
		struct error later;

		if (!end->name || plan_row_is_ethernet(b->lookup, &b->plan->rows[i / 2]) ||
		    plan_look_up(b->lookup, end, &choice, &later))
			continue;
		unknown = is_unlisted(b, &choice) ? unknown_at(b, (uintptr_t)choice.nodes[0]) :
						    unknown_for(b, choice.name);
		unknown->highest_port = MAX(unknown->highest_port, MAX(choice.port, 1));
		if (end->port_text)
			unknown->highest_port = MAX(unknown->highest_port, MOST_ADAPTER_PORTS + 1);
	}
}

static int build(struct builder *b, struct error *err)
{
	size_t num_ports = 0, cursor = 0;
	const struct unknown *unknown;

	note_highest_ports(b);
	while ((unknown = guid_map_next(&b->unknowns, &cursor)))
		num_ports += unknown->highest_port;
	if (num_ports > TOPOLOGY_MAX_PORTS)
		return error_set(err, "%s: more than the limit of %d ports", b->plan->name,
				 TOPOLOGY_MAX_PORTS);
	for (int loose = 0; loose < 2; loose++)
		for (size_t i = 0; i < b->plan->count; i++)
			if (add_row(b, &b->plan->rows[i], loose, err))
				return plan_blame(b->plan, b->plan->rows[i].line, err);
	if (b->index->num_ethernet == b->plan->count)
		return error_set(
			err,
			"%s: its ports are named swp, and none of its switches is in the fabric; is it a plan of Ethernet?",
			b->plan->name);
	if (b->reference && !b->num_found)
		return error_set(
			err,
			"%s: none of its names is that of a node, such as %s; is it the plan for this fabric?",
			b->plan->name, say_node(b->reference->nodes[0]).text);
	return 0;
}

struct fabric *plan_build(const struct plan *plan, const struct fabric *reference,
			  struct plan_index *index, struct error *err)
{
	struct builder b = { .plan = plan,
			     .index = index,
			     .reference = reference && reference->num_nodes ? reference : NULL,
			     .fabric = fabric_create() };
	struct unknown *unknown;

	b.lookup = plan_lookup_create(plan, b.reference, &index->doubts);
	if (build(&b, err)) {
		fabric_destroy(b.fabric);
		b.fabric = NULL;
	} else {
		wording_prepare(b.fabric);
		plan_index_finish(index, b.fabric);
	}
	for (size_t cursor = 0; (unknown = guid_map_next(&b.unknowns, &cursor));)
		free(unknown);
	guid_map_clear(&b.unknowns);
	plan_lookup_destroy(b.lookup);
	return b.fabric;
}
