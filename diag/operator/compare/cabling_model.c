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
	struct guid_map rows; /* by the address of a port: the row that has used it */
	size_t num_found;
};

/* One end of a row, and the nodes of the reference that it may mean. */
struct choice {
	const struct plan_end *end;
	struct node *only;
	struct node *const *nodes;
	size_t count;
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

static struct port *planned_port(struct builder *b, const struct plan_end *end)
{
	struct meaning *meaning = meaning_for(b, UNKNOWN_NAME, end->name, strlen(end->name));
	uint64_t guid = PLANNED_GUIDS + (b->reference ? b->reference->num_nodes : 0);

	if (!meaning->planned) {
		meaning->planned = fabric_add_node(
			b->fabric, guid + b->fabric->num_nodes,
			meaning->highest_port > MOST_ADAPTER_PORTS ? NODE_SWITCH : NODE_CA,
			meaning->highest_port);
		node_set_description(meaning->planned, end->name);
	}
	return &meaning->planned->ports[MAX(end->port, 1)];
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
		const struct plan_row *earlier = guid_map_get(&b->rows, (uintptr_t)ports[i]);

		if (earlier && ports[i]->peer != ports[!i])
			return error_set(
				err, "%s is in line %u too, with %s; a port takes one cable",
				say_port(ports[i]).text, earlier->line,
				ports[i]->peer ? say_port(ports[i]->peer).text : "no cable");
		guid_map_put(&b->rows, (uintptr_t)ports[i], (void *)row);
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

static int add_cable(struct builder *b, const struct plan_row *row, struct error *err)
{
	const struct port *real = NULL;
	struct choice choices[2];
	struct port *ports[2];
	struct link_rate rate;

	for (int i = 0; i < 2; i++)
		look_up(b, &row->ends[i], &choices[i]);
	for (int i = 0; i < 2; i++) {
		if (!choices[i].count) {
			ports[i] = planned_port(b, &row->ends[i]);
			continue;
		}
		real = pick_port(&choices[i], &choices[!i], err);
		if (!real)
			return -1;
		ports[i] = copy_of(b, real);
	}
	rate = rate_to_expect(row, real);
	for (int i = 0; i < 2 && (rate.lanes || rate.speed); i++)
		port_set_rate(ports[i], rate.lanes, rate.speed);
	return plug(b, row, ports, err);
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
	for (size_t i = 0; i < b->plan->count; i++) {
		const struct plan_row *row = &b->plan->rows[i];
		bool whole = row->ends[0].name && row->ends[1].name;

		if (whole ? add_cable(b, row, err) : b->reference && add_spare_port(b, row, err))
			return plan_blame(b->plan, row->line, err);
	}
	if (b->reference && !b->num_found)
		return error_set(
			err,
			"%s: none of its names is that of a node, such as %s; is it the plan for this fabric?",
			b->plan->name, say_node(b->reference->nodes[0]).text);
	return 0;
}

struct fabric *plan_build(const struct plan *plan, const struct fabric *reference,
			  struct error *err)
{
	struct builder b = { .plan = plan,
			     .reference = reference && reference->num_nodes ? reference : NULL,
			     .fabric = fabric_create() };
	struct meaning *meaning;

	if (build(&b, err)) {
		fabric_destroy(b.fabric);
		b.fabric = NULL;
	} else {
		wording_prepare(b.fabric);
	}
	for (int i = 0; i < SPELLINGS; i++) {
		for (size_t cursor = 0; (meaning = guid_map_next(&b.meanings[i], &cursor));) {
			free(meaning->nodes);
			free(meaning);
		}
		guid_map_clear(&b.meanings[i]);
	}
	guid_map_clear(&b.rows);
	return b.fabric;
}
