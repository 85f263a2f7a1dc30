/* Indexes a fabric's names by each way to spell them, and settles how a plan's labels are read. */
#include "diag/operator/compare/cabling_lookup.h"

#include <ctype.h>
#include <string.h>

#include "diag/operator/compare/cabling_index.h"
#include "diag/operator/compare/host_ports.h"
#include "fabric/health/wording.h"
#include "fabric/resolve.h"
#include "fabric/topology_read.h"
#include "util/alloc.h"
#include "util/rng.h"
#include "util/text.h"

/* No host has more adapters. A name that fits more nodes is a maker's, and numbers none of them. */
#define MOST_ADAPTERS 64

/* Beyond this, a number in the column for adapters is a switch's port. */
#define MOST_NUMBERED 16

/* The nodes that one spelling fits. */
struct meaning {
	struct node **nodes;
	size_t count, capacity;
};

/* From the best way to fit a name to the worst. */
enum spelling {
	WHOLE_NAME,
	SWITCH_OR_HOST,
	WITHOUT_DOMAIN,
	SPELLINGS
};

/* The sorts of label that each have two readings. */
enum sort {
	PLAIN_NUMBER,
	WITH_SLASHES,
	SWP_ALONE,
	SWP_WITH_PART,
	ADAPTER_NUMBER,
	SORTS
};

struct plan_lookup {
	const struct fabric *reference;
	bool is_partial;
	struct guid_map meanings[SPELLINGS];
	struct guid_map not_hosts;  /* names that some row uses as only a switch's can be */
	struct guid_map infiniband; /* names in rows that may be Ethernet, but are not */
	size_t in_place[SORTS][LABEL_READINGS]; /* the cables that are, under each reading */
	struct aliases aliases;
};

uint64_t plan_name_key(const char *text, size_t length)
{
	uint64_t key = 0;

	while (length && text[length - 1] == ' ')
		length--;
	for (size_t i = 0; i < length; i++)
		if (text[i] != ' ' || (i && text[i - 1] != ' '))
			key = mix64(key + 1 + tolower((unsigned char)text[i]));
	return key ? key : 1;
}

static uint64_t key_of_end(const struct plan_end *end)
{
	return plan_name_key(end->name, strlen(end->name));
}

static void index_as(struct plan_lookup *lookup, enum spelling spelling, const char *text,
		     size_t length, struct node *node)
{
	uint64_t key = plan_name_key(text, length);
	struct meaning *meaning = guid_map_get(&lookup->meanings[spelling], key);

	if (!meaning) {
		meaning = xcalloc(1, sizeof(*meaning));
		guid_map_put(&lookup->meanings[spelling], key, meaning);
	}
	if (meaning->count && meaning->nodes[meaning->count - 1] == node)
		return;
	meaning->nodes =
		xgrow(meaning->nodes, &meaning->capacity, meaning->count + 1, sizeof(node));
	meaning->nodes[meaning->count++] = node;
}

static void index_node(struct plan_lookup *lookup, struct node *node)
{
	size_t length, bare;
	const char *host = name_host(node->name, &length);
	char *with_adapter;

	bare = MIN(length, strcspn(host, "."));
	with_adapter = xasprintf("%.*s%s", (int)bare, host, host + length);
	index_as(lookup, WHOLE_NAME, node->name, strlen(node->name), node);
	index_as(lookup, SWITCH_OR_HOST, host, length, node);
	index_as(lookup, WITHOUT_DOMAIN, host, bare, node);
	index_as(lookup, WITHOUT_DOMAIN, with_adapter, strlen(with_adapter), node);
	index_as(lookup, WITHOUT_DOMAIN, node->description, strlen(node->description), node);
	free(with_adapter);
}

static struct node *node_with_guid(const struct fabric *fabric, uint64_t guid)
{
	struct node *node = fabric_find_node(fabric, guid);
	const struct port *port = fabric_find_port(fabric, guid);

	return node ? node : port ? port->node : NULL;
}

static void choose_only(struct choice *choice, struct node *node)
{
	choice->only = node;
	choice->nodes = &choice->only;
	choice->count = node != NULL;
	choice->is_host = false;
	choice->alias[0] = '\0';
}

static bool find_name(const struct plan_lookup *lookup, const char *name, size_t length,
		      enum spelling worst, struct choice *choice)
{
	uint64_t key = plan_name_key(name, length);

	for (enum spelling spelling = 0; spelling <= worst; spelling++) {
		const struct meaning *meaning = guid_map_get(&lookup->meanings[spelling], key);

		if (meaning) {
			choice->nodes = meaning->nodes;
			choice->count = meaning->count;
			return true;
		}
	}
	return false;
}

static bool are_adapters_of_one_host(const struct choice *choice)
{
	for (size_t i = 0; i < choice->count; i++) {
		const struct node *node = choice->nodes[i];

		if (!nodes_share_host(node, choice->nodes[0]) || node_namesake(node))
			return false;
	}
	return choice->count && choice->count <= MOST_ADAPTERS;
}

/* The first @host characters of @name are the host's or switch's, and the rest an adapter's. */
static void find_named(const struct plan_lookup *lookup, const char *name, size_t host,
		       enum spelling worst, struct choice *choice)
{
	uint64_t guid;

	if (find_name(lookup, name, strlen(name), worst, choice)) {
		choice->is_host = !strchr(name, ' ') && are_adapters_of_one_host(choice) &&
				  strchr(choice->nodes[0]->name, ' ');
	} else if (guid_from_text(name, &guid)) {
		choose_only(choice, node_with_guid(lookup->reference, guid));
	} else if (name[host] && find_name(lookup, name, host, worst, choice)) {
		/* A plan's ib0 says nothing of which mlx5 it is, but its mlx5_1 may be missing. */
		choice->is_host =
			are_adapters_of_one_host(choice) &&
			!host_names_adapters_like(choice->nodes, choice->count, name + host + 1);
		if (choice->is_host)
			text_format(choice->alias, sizeof(choice->alias), "%s", name + host + 1);
		else
			choose_only(choice, NULL);
	}
}

/* Tries "gpu1:mlx5_0" as "gpu1 mlx5_0", and "gpu1.example.org" as a "gpu1" that has no domain. */
static void find_respelled(const struct plan_lookup *lookup, size_t host, struct choice *choice)
{
	char *name = xstrdup(choice->end->name);
	size_t mark = strcspn(name, ":/"), bare = strcspn(name, ".");

	if (!name[host] && name[mark] && isalpha((unsigned char)name[mark + 1])) {
		host = mark;
		name[host] = ' ';
		find_named(lookup, name, host, WITHOUT_DOMAIN, choice);
	}
	if (!choice->count && bare < host && isalpha((unsigned char)name[bare + 1])) {
		memmove(name + bare, name + host, strlen(name + host) + 1);
		find_named(lookup, name, bare, SWITCH_OR_HOST, choice);
	}
	free(name);
}

static void find_nodes(const struct plan_lookup *lookup, struct choice *choice)
{
	const struct plan_end *end = choice->end;
	size_t host = end->host_length ? end->host_length : plan_host_length(end->name);

	choose_only(choice, node_with_guid(lookup->reference, end->guid));
	if (!choice->count)
		find_named(lookup, end->name, host, WITHOUT_DOMAIN, choice);
	if (!choice->count)
		find_respelled(lookup, host, choice);
}

/* On a host of adapters with one port each, a port 2 can only be the second adapter. */
static bool numbers_adapter(const struct choice *choice)
{
	const struct plan_end *end = choice->end;

	if (!choice->is_host || !port_label_is_number(&end->port) || end->host_length)
		return false;
	for (size_t i = 0; i < choice->count && !end->numbers_adapter; i++)
		if (end->port.parts[0] <= choice->nodes[i]->num_ports)
			return false;
	return end->numbers_adapter || choice->count > 1;
}

static enum sort sort_of(const struct choice *choice)
{
	if (numbers_adapter(choice))
		return ADAPTER_NUMBER;
	if (choice->end->port.style == STYLE_SWP)
		return choice->end->port.count == 1 ? SWP_ALONE : SWP_WITH_PART;
	return port_label_is_number(&choice->end->port) ? PLAIN_NUMBER : WITH_SLASHES;
}

/* Narrows @choice down to what its label means under @reading. Returns whether that is a port. */
static bool read_label(struct choice *choice, enum label_reading reading)
{
	const struct port_label *label = &choice->end->port;
	const struct port *port;

	if (!label->count)
		return true;
	if (numbers_adapter(choice)) {
		port = host_port_numbered(choice->nodes, choice->count, label->parts[0], reading);
		if (!port)
			return false;
		choose_only(choice, port->node);
		choice->port = port->num;
		return true;
	}
	for (size_t i = 0; i < choice->count; i++) {
		choice->port = port_label_on(label, reading, choice->nodes[i]);
		if (choice->port && !port_label_is_number(label) && director_chip(choice->nodes[i]))
			choose_only(choice, choice->nodes[i]);
		if (choice->port)
			return true;
	}
	return false;
}

static bool look_up_as(const struct plan_lookup *lookup, const struct plan_end *end,
		       enum label_reading reading, struct choice *choice, enum sort *sort)
{
	choice->end = end;
	choice->port = 0;
	choose_only(choice, NULL);
	if (lookup->reference)
		find_nodes(lookup, choice);
	*sort = sort_of(choice);
	return choice->count && read_label(choice, reading);
}

/* Of a node that the fabric lacks, only the label says which port and which adapter or chip. */
static int plan_node(struct choice *choice, bool is_adapter, bool is_chip, struct error *err)
{
	const struct plan_end *end = choice->end;
	const struct port_label *label = &end->port;
	const uint8_t *chip = label->parts + !label->blade;

	choose_only(choice, NULL);
	choice->port = is_adapter   ? 1 :
		       is_chip	    ? chip[1] :
		       label->count ? port_label_guess(label) :
				      0;
	if (is_adapter)
		text_format(choice->name, sizeof(choice->name), "%s mlx5_%u", end->name,
			    label->parts[0] - 1U);
	else if (is_chip)
		text_format(choice->name, sizeof(choice->name), "%s L%02u/U%u", end->name,
			    label->blade ? label->blade : label->parts[0], chip[0]);
	if (choice->port || !label->count)
		return 0;
	return error_set(
		err,
		"\"%s\" is not a port of any switch that Weft knows; give the number that weft iblinkinfo shows",
		end->port_text);
}

bool plan_may_exceed(const struct plan_lookup *lookup, const struct node *node)
{
	return topology_only_mentions(lookup->reference, node) ||
	       (lookup->is_partial && node_is_switch(node));
}

/* The label means no port of the nodes that the name fits. */
static int explain_misfit(const struct plan_lookup *lookup, struct choice *choice, enum sort sort,
			  struct error *err)
{
	const struct plan_end *end = choice->end;

	if (sort == ADAPTER_NUMBER)
		return plan_node(choice, true, false, err);
	if (!choice->count)
		return plan_node(choice,
				 end->port.count &&
					 !guid_map_get(&lookup->not_hosts, key_of_end(end)),
				 end->port.blade, err);
	if (sort == PLAIN_NUMBER) {
		choice->port = end->port.parts[0];
		choice->is_host = false;
		return 0;
	}
	if (director_chip(choice->nodes[0]) && end->port.count + !!end->port.blade == 3)
		return plan_node(choice, false, true, err);
	choice->port = port_label_guess(&end->port);
	if (choice->port && plan_may_exceed(lookup, choice->nodes[0]))
		return 0;
	return error_set(
		err,
		"\"%s\" is not a port of %s, which has %u; give the number that weft iblinkinfo shows",
		end->port_text, say_node(choice->nodes[0]).text, choice->nodes[0]->num_ports);
}

static struct alias_use alias_of(const struct choice *choice)
{
	return (struct alias_use){ choice->nodes, choice->count, choice->alias, choice->port };
}

static void resolve_alias(const struct plan_lookup *lookup, struct choice *choice)
{
	struct alias_use use = alias_of(choice);
	const struct port *port;

	if (!*choice->alias || !aliases_resolve(&lookup->aliases, &use, &port))
		return;
	choose_only(choice, port ? port->node : NULL);
	if (port)
		choice->port = port->num;
}

int plan_look_up(const struct plan_lookup *lookup, const struct plan_end *end,
		 struct choice *choice, struct error *err)
{
	struct choice second;
	enum sort sort;
	bool has_second = look_up_as(lookup, end, READ_SECOND, &second, &sort);
	bool has_first = look_up_as(lookup, end, READ_FIRST, choice, &sort);
	const size_t *in_place = lookup->in_place[sort];
	bool prefers_second = in_place[READ_SECOND] > in_place[READ_FIRST];

	text_format(choice->name, sizeof(choice->name), "%s", end->name);
	if (!port_label_is_number(&end->port) && has_first && has_second &&
	    choice->port != second.port && in_place[READ_FIRST] == in_place[READ_SECOND])
		return error_set(
			err,
			"\"%s\" of %s may be port %u or port %u, and the cabling does not say which; give the number that weft iblinkinfo shows",
			end->port_text, say_node(choice->nodes[0]).text, choice->port, second.port);
	if (sort == ADAPTER_NUMBER ? prefers_second : has_second && (prefers_second || !has_first))
		has_first = look_up_as(lookup, end, READ_SECOND, choice, &sort);
	if (!has_first)
		return explain_misfit(lookup, choice, sort, err);
	resolve_alias(lookup, choice);
	return 0;
}

static bool may_mean(const struct choice *choice, const struct port *port)
{
	if (choice->port && choice->port != port->num)
		return false;
	for (size_t i = 0; i < choice->count; i++)
		if (choice->nodes[i] == port->node)
			return true;
	return false;
}

const struct port *cabled_as_planned(const struct choice *choice, const struct choice *other)
{
	const struct port *found = NULL;

	if (other->count && other->count < choice->count) {
		found = cabled_as_planned(other, choice);
		return found ? found->peer : NULL;
	}
	for (size_t i = 0; i < choice->count; i++) {
		for_each_external_port(port, choice->nodes[i]) {
			if (!port->peer || (choice->port && choice->port != port->num) ||
			    !may_mean(other, port->peer))
				continue;
			if (found)
				return NULL;
			found = port;
		}
	}
	return found;
}

/* Only an end that one reading puts in place, and the other does not, says anything. */
static void count_in_place(struct plan_lookup *lookup, const struct plan_row *row)
{
	bool fits[2][LABEL_READINGS], in_place[2][LABEL_READINGS] = { 0 };
	struct choice choices[2][LABEL_READINGS];
	enum sort sorts[2];

	for (int i = 0; i < 2; i++)
		for (enum label_reading reading = READ_FIRST; reading < LABEL_READINGS; reading++)
			fits[i][reading] = look_up_as(lookup, &row->ends[i], reading,
						      &choices[i][reading], &sorts[i]);
	for (enum label_reading near = READ_FIRST; near < LABEL_READINGS; near++)
		for (enum label_reading far = READ_FIRST; far < LABEL_READINGS; far++)
			if (fits[0][near] && fits[1][far] &&
			    cabled_as_planned(&choices[0][near], &choices[1][far]))
				in_place[0][near] = in_place[1][far] = true;
	for (int i = 0; i < 2; i++) {
		/* Any plan gives the ports of adapters, and of switches without splits, by number.
		 */
		if (sorts[i] == PLAIN_NUMBER && !fits[i][READ_SECOND])
			continue;
		for (enum label_reading reading = READ_FIRST; reading < LABEL_READINGS; reading++)
			lookup->in_place[sorts[i]][reading] +=
				in_place[i][reading] && !in_place[i][!reading];
	}
}

static void note_alias(struct plan_lookup *lookup, const struct choice *choice,
		       const struct choice *other)
{
	const struct port *port = cabled_as_planned(choice, other);
	struct alias_use use = alias_of(choice);

	if (*choice->alias) {
		aliases_add(&lookup->aliases, &use, port);
		return;
	}
	if (!port && choice->count == 1 && !choice->is_host &&
	    choice->port <= choice->nodes[0]->num_ports)
		port = &choice->nodes[0]->ports[MAX(choice->port, 1)];
	if (port && !node_is_switch(port->node))
		aliases_exclude(&lookup->aliases, port);
}

/* A row that cannot be looked up is reported later, in its turn. */
static void note_aliases(struct plan_lookup *lookup, const struct plan_row *row)
{
	struct choice choices[2];
	struct error later;

	for (int i = 0; i < 2; i++)
		if (plan_look_up(lookup, &row->ends[i], &choices[i], &later))
			return;
	for (int i = 0; i < 2; i++)
		note_alias(lookup, &choices[i], &choices[!i]);
}

static bool is_swp(const struct plan_end *end)
{
	return end->name && end->port.style == STYLE_SWP;
}

/* A host is on both networks, so its name alone shows nothing. */
static bool shows_infiniband(const struct plan_lookup *lookup, const struct plan_end *end)
{
	struct choice choice = { .end = end };

	if (!end->name)
		return false;
	find_nodes(lookup, &choice);
	if (!choice.count)
		return false;
	if (*choice.alias)
		return !strncasecmp(choice.alias, "ib", 2);
	return is_swp(end) || node_is_switch(choice.nodes[0]) || end->guid ||
	       (!choice.is_host && strchr(end->name, ' '));
}

static void note_network(struct plan_lookup *lookup, const struct plan_row *row)
{
	if (!row->may_be_ethernet ||
	    (!shows_infiniband(lookup, &row->ends[0]) && !shows_infiniband(lookup, &row->ends[1])))
		return;
	for (int i = 0; i < 2; i++)
		if (is_swp(&row->ends[i]))
			guid_map_put(&lookup->infiniband, key_of_end(&row->ends[i]), lookup);
}

bool plan_row_is_ethernet(const struct plan_lookup *lookup, const struct plan_row *row)
{
	if (!lookup->reference)
		return row->flaw;
	for (int i = 0; i < 2; i++)
		if (is_swp(&row->ends[i]) &&
		    guid_map_get(&lookup->infiniband, key_of_end(&row->ends[i])))
			return false;
	return row->may_be_ethernet;
}

static void for_cables(struct plan_lookup *lookup, const struct plan *plan,
		       void (*visit)(struct plan_lookup *lookup, const struct plan_row *row))
{
	for (const struct plan_row *row = plan->rows; row < plan->rows + plan->count; row++)
		if (row->ends[0].name && row->ends[1].name && !plan_row_is_ethernet(lookup, row))
			visit(lookup, row);
}

struct plan_lookup *plan_lookup_create(const struct plan *plan, const struct fabric *reference,
				       struct findings *doubts)
{
	struct plan_lookup *lookup = xcalloc(1, sizeof(*lookup));

	lookup->reference = reference;
	for (size_t i = 0; i < 2 * plan->count; i++) {
		const struct plan_end *end = &plan->rows[i / 2].ends[i % 2];

		if (end->name &&
		    (!end->numbers_adapter || end->port_text || end->port.parts[0] > MOST_NUMBERED))
			guid_map_put(&lookup->not_hosts, key_of_end(end), lookup);
	}
	if (!reference)
		return lookup;
	lookup->is_partial = topology_is_partial(reference);
	for_each_node(node, reference)
		index_node(lookup, node);
	for (size_t i = 0; i < plan->count; i++)
		note_network(lookup, &plan->rows[i]);
	for_cables(lookup, plan, count_in_place);
	for_cables(lookup, plan, note_aliases);
	aliases_settle(&lookup->aliases, doubts);
	return lookup;
}

void plan_lookup_destroy(struct plan_lookup *lookup)
{
	struct meaning *meaning;

	for (int i = 0; i < SPELLINGS; i++) {
		for (size_t cursor = 0; (meaning = guid_map_next(&lookup->meanings[i], &cursor));) {
			free(meaning->nodes);
			free(meaning);
		}
		guid_map_clear(&lookup->meanings[i]);
	}
	guid_map_clear(&lookup->not_hosts);
	guid_map_clear(&lookup->infiniband);
	aliases_clear(&lookup->aliases);
	free(lookup);
}
