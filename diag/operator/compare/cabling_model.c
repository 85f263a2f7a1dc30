/* Looks up the names of a cabling plan, and plugs in its cables. */
#include "diag/operator/compare/cabling_model.h"

#include <ctype.h>
#include <string.h>

#include "fabric/health/wording.h"
#include "fabric/resolve.h"
#include "fabric/topology_read.h"
#include "util/alloc.h"
#include "util/rng.h"

/* Adapters have one or two ports. */
#define MOST_ADAPTER_PORTS 2

/* The nodes that one spelling fits, or else what the plan says of a node that is only planned. */
struct meaning {
	struct node **nodes;
	size_t count, capacity;
	unsigned highest_port;
	struct node *planned;
};

/* From the best way to fit a name to the worst. */
enum spelling {
	WHOLE_NAME,
	SWITCH_OR_HOST,
	WITHOUT_DOMAIN,
	UNKNOWN_NAME,
	SPELLINGS
};

struct builder {
	const struct plan *plan;
	const struct fabric *reference;
	struct fabric *fabric;
	struct guid_map meanings[SPELLINGS];
	struct plan_index *index;
	size_t num_found;
};

/* One end of a row, and the nodes of the reference that it may mean. */
struct choice {
	const struct plan_end *end;
	struct node *only;
	struct node *const *nodes;
	size_t count;
	bool is_host; /* the name is of a host, and the nodes are its adapters */
};

/* Ignores case, and how many blanks there are. */
static uint64_t key_of(const char *text, size_t length)
{
	uint64_t key = 0;

	while (length && text[length - 1] == ' ')
		length--;
	for (size_t i = 0; i < length; i++)
		if (text[i] != ' ' || (i && text[i - 1] != ' '))
			key = mix64(key + 1 + tolower((unsigned char)text[i]));
	return key ? key : 1;
}

static struct meaning *meaning_for(struct builder *b, enum spelling spelling, const char *text,
				   size_t length)
{
	uint64_t key = key_of(text, length);
	struct meaning *meaning = guid_map_get(&b->meanings[spelling], key);

	if (!meaning) {
		meaning = xcalloc(1, sizeof(*meaning));
		guid_map_put(&b->meanings[spelling], key, meaning);
	}
	return meaning;
}

static void index_as(struct builder *b, enum spelling spelling, const char *text, size_t length,
		     struct node *node)
{
	struct meaning *meaning = meaning_for(b, spelling, text, length);

	if (meaning->count && meaning->nodes[meaning->count - 1] == node)
		return;
	meaning->nodes =
		xgrow(meaning->nodes, &meaning->capacity, meaning->count + 1, sizeof(node));
	meaning->nodes[meaning->count++] = node;
}

static void index_node(struct builder *b, struct node *node)
{
	size_t length, bare;
	const char *host = name_host(node->name, &length);
	char *with_adapter;

	bare = MIN(length, strcspn(host, "."));
	with_adapter = xasprintf("%.*s%s", (int)bare, host, host + length);
	index_as(b, WHOLE_NAME, node->name, strlen(node->name), node);
	index_as(b, SWITCH_OR_HOST, host, length, node);
	index_as(b, WITHOUT_DOMAIN, host, bare, node);
	index_as(b, WITHOUT_DOMAIN, with_adapter, strlen(with_adapter), node);
	index_as(b, WITHOUT_DOMAIN, node->description, strlen(node->description), node);
	free(with_adapter);
}

static struct node *node_with_guid(const struct fabric *fabric, uint64_t guid)
{
	struct node *node = fabric_find_node(fabric, guid);
	const struct port *port = fabric_find_port(fabric, guid);

	return node ? node : port ? port->node : NULL;
}

static bool are_adapters_of_one_host(const struct meaning *meaning, const struct plan_end *end)
{
	for (size_t i = 0; i < meaning->count; i++) {
		const struct node *node = meaning->nodes[i];

		if (!nodes_share_host(node, meaning->nodes[0]) || node_namesake(node) ||
		    !strchr(node->name, ' ') || end->port > node->num_ports)
			return false;
	}
	return !strchr(end->name, ' ');
}

static void look_up(struct builder *b, const struct plan_end *end, struct choice *choice)
{
	uint64_t key = key_of(end->name, strlen(end->name)), guid;

	*choice = (struct choice){ .end = end, .nodes = &choice->only };
	if (!b->reference)
		return;
	choice->only = node_with_guid(b->reference, end->guid);
	for (enum spelling spelling = 0; spelling < UNKNOWN_NAME && !choice->only; spelling++) {
		const struct meaning *meaning = guid_map_get(&b->meanings[spelling], key);

		if (meaning) {
			choice->nodes = meaning->nodes;
			choice->count = meaning->count;
			choice->is_host = are_adapters_of_one_host(meaning, end);
			return;
		}
	}
	if (!choice->only && guid_from_text(end->name, &guid))
		choice->only = node_with_guid(b->reference, guid);
	choice->count = choice->only != NULL;
}

static bool may_mean(const struct choice *choice, const struct port *port)
{
	if (choice->end->port && choice->end->port != port->num)
		return false;
	for (size_t i = 0; i < choice->count; i++)
		if (choice->nodes[i] == port->node)
			return true;
	return false;
}

/* The one port that @choice may mean and that is cabled to what @other may mean; or NULL. */
static const struct port *cabled_as_planned(const struct choice *choice, const struct choice *other)
{
	const struct port *found = NULL;

	if (other->count && other->count < choice->count) {
		found = cabled_as_planned(other, choice);
		return found ? found->peer : NULL;
	}
	for (size_t i = 0; i < choice->count; i++) {
		for_each_external_port(port, choice->nodes[i]) {
			if (!port->peer || (choice->end->port && choice->end->port != port->num) ||
			    !may_mean(other, port->peer))
				continue;
			if (found)
				return NULL;
			found = port;
		}
	}
	return found;
}

static const struct port *pick_port(const struct choice *choice, const struct choice *other,
				    struct error *err)
{
	const struct plan_end *end = choice->end;
	const struct node *node = choice->nodes[0];
	const struct port *port = NULL;

	if (choice->count == 1 && end->port && end->port <= node->num_ports)
		return &node->ports[end->port];
	if (choice->count == 1 && !end->port && node->num_ports == 1)
		return &node->ports[1];
	if (end->port || !node_is_switch(node))
		port = cabled_as_planned(choice, other);
	if (port)
		return port;
	if (choice->count > 1)
		error_format(
			err,
			"\"%s\" fits %zu nodes, such as %s and %s; give the whole name or the GUID",
			end->name, choice->count, node_label(node).text,
			node_label(choice->nodes[1]).text);
	else if (end->port)
		error_format(err, "%s has no port %u; its last is %u", say_node(node).text,
			     end->port, node->num_ports);
	else
		error_format(err, "%s has %u ports; say which", say_node(node).text,
			     node->num_ports);
	return NULL;
}

static struct port *copy_of(struct builder *b, const struct port *real)
{
	const struct node *model = real->node;
	struct node *node = fabric_find_node(b->fabric, model->guid);

	if (!node) {
		node = fabric_add_node(b->fabric, model->guid, model->type, model->num_ports);
		node_set_description(node, model->description);
		free(node->name);
		node->name = xstrdup(model->name);
		b->num_found++;
	}
	return &node->ports[real->num];
}

static bool is_used(const struct builder *b, const struct port *port)
{
	return plan_index_row(b->index, port);
}

static bool is_called(const struct builder *b, const struct port *port, const struct plan_end *end)
{
	const struct planned_node *planned = plan_index_node(b->index, port->node);

	return planned && !node_is_switch(port->node) && !strcasecmp(planned->name, end->name) &&
	       (!end->port || end->port == port->num);
}

static struct port *planned_port(struct builder *b, const struct plan_end *end)
{
	struct meaning *meaning = meaning_for(b, UNKNOWN_NAME, end->name, strlen(end->name));
	uint64_t guid = PLANNED_GUIDS + (b->reference ? b->reference->num_nodes : 0);
	const struct node *last = meaning->planned;
	unsigned num = MAX(end->port, 1);

	/* A host that is named without an adapter has one more for each further cable. */
	if (!last || (!node_is_switch(last) && is_used(b, &last->ports[num]) && !end->guid &&
		      !end->host_length && !end->name[plan_host_length(end->name)])) {
		meaning->planned = fabric_add_node(
			b->fabric, guid + b->fabric->num_nodes,
			meaning->highest_port > MOST_ADAPTER_PORTS ? NODE_SWITCH : NODE_CA,
			meaning->highest_port);
		node_set_description(meaning->planned, end->name);
	}
	return &meaning->planned->ports[num];
}

/* A cabled port of the host that no row has claimed, or NULL. */
static const struct port *unclaimed_port(const struct builder *b, const struct choice *choice)
{
	for (size_t i = 0; i < choice->count; i++) {
		const struct node *copy = fabric_find_node(b->fabric, choice->nodes[i]->guid);

		for_each_external_port(port, choice->nodes[i])
			if ((choice->end->port ? choice->end->port == port->num : !!port->peer) &&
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
	struct choice choice, nothing = { .end = &(struct plan_end){ 0 } };
	const struct port *real;

	look_up(b, &row->ends[!row->ends[0].name], &choice);
	if (!choice.count || !choice.end->port || !node_is_switch(choice.nodes[0]))
		return error_set(err,
				 "\"%s\" has no other end; only a switch's port may be left empty",
				 choice.end->name);
	real = pick_port(&choice, &nothing, err);
	return real ? plug(b, row, (struct port *[]){ copy_of(b, real), NULL }, err) : -1;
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

	if (choice->count && !is_loose(choice, other)) {
		*real = pick_port(choice, other, err);
		return *real ? copy_of(b, *real) : NULL;
	}
	/* Some plans list each cable from both ends. */
	if (far && far->peer && is_called(b, far->peer, choice->end))
		return far->peer;
	found = unclaimed_port(b, choice);
	if (!found)
		return planned_port(b, choice->end);
	*real = found;
	return copy_of(b, found);
}

/* The higher, the less sure it is which port the end means. */
static int doubt_about(struct builder *b, const struct choice *choice)
{
	const char *name = choice->end->name;

	if (choice->count)
		return choice->is_host;
	return meaning_for(b, UNKNOWN_NAME, name, strlen(name))->highest_port <= MOST_ADAPTER_PORTS;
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
		look_up(b, &row->ends[i], &choices[i]);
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
	if (row->ends[0].name && row->ends[1].name)
		return add_cable(b, row, loose, err);
	return b->reference && !loose ? add_spare_port(b, row, err) : 0;
}

static void note_highest_ports(struct builder *b)
{
	for (size_t i = 0; i < 2 * b->plan->count; i++) {
		const struct plan_end *end = &b->plan->rows[i / 2].ends[i % 2];
		struct meaning *meaning;

		if (!end->name)
			continue;
		meaning = meaning_for(b, UNKNOWN_NAME, end->name, strlen(end->name));
		meaning->highest_port = MAX(meaning->highest_port, MAX(end->port, 1));
	}
}

static int build(struct builder *b, struct error *err)
{
	size_t num_ports = 0, cursor = 0;
	const struct meaning *meaning;

	note_highest_ports(b);
	while ((meaning = guid_map_next(&b->meanings[UNKNOWN_NAME], &cursor)))
		num_ports += meaning->highest_port;
	if (num_ports > TOPOLOGY_MAX_PORTS)
		return error_set(err, "%s: more than the limit of %d ports", b->plan->name,
				 TOPOLOGY_MAX_PORTS);
	if (b->reference)
		for_each_node(node, b->reference)
			index_node(b, node);
	for (int loose = 0; loose < 2; loose++)
		for (size_t i = 0; i < b->plan->count; i++)
			if (add_row(b, &b->plan->rows[i], loose, err))
				return plan_blame(b->plan, b->plan->rows[i].line, err);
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
	struct meaning *meaning;

	if (build(&b, err)) {
		fabric_destroy(b.fabric);
		b.fabric = NULL;
	} else {
		wording_prepare(b.fabric);
		plan_index_finish(index, b.fabric);
	}
	for (int i = 0; i < SPELLINGS; i++) {
		for (size_t cursor = 0; (meaning = guid_map_next(&b.meanings[i], &cursor));) {
			free(meaning->nodes);
			free(meaning);
		}
		guid_map_clear(&b.meanings[i]);
	}
	return b.fabric;
}
