/* Keeps the plan's own names, racks and rows beside its model. */
#include "diag/operator/compare/cabling_index.h"

#include <ctype.h>
#include <string.h>

#include "fabric/health/wording.h"
#include "fabric/resolve.h"
#include "util/alloc.h"
#include "util/json.h"

size_t plan_host_length(const char *name)
{
	size_t length = strcspn(name, " ");

	return name[length] && isalpha((unsigned char)name[length + 1]) ? length : strlen(name);
}

static struct planned_node *describe(const struct plan_row *row, const struct plan_end *end,
				     const struct node *node)
{
	struct planned_node *planned = xmalloc(sizeof(*planned));
	uint64_t guid;

	*planned = (struct planned_node){ .node = node, .row = row };
	planned->is_named = !guid_from_text(end->name, &guid) || strlen(end->name) < 16;
	planned->name = xstrdup(planned->is_named ? end->name : node->name);
	text_make_printable(planned->name);
	planned->host = xasprintf("%.*s",
				  (int)(planned->is_named && end->host_length ?
						end->host_length :
						plan_host_length(planned->name)),
				  planned->name);
	return planned;
}

void plan_index_add(struct plan_index *index, const struct plan_row *row,
		    const struct plan_end *end, const struct port *port)
{
	struct planned_node *planned = guid_map_get(&index->nodes, (uintptr_t)port->node);

	if (!planned) {
		planned = describe(row, end, port->node);
		guid_map_put(&index->nodes, (uintptr_t)port->node, planned);
	}
	/* The plan's ib0 and ib1 may be the two ports of one adapter, which neither then names. */
	if (end->host_length && strlen(planned->name) > strlen(planned->host) &&
	    strcasecmp(planned->name + strlen(planned->host), end->name + end->host_length) != 0 &&
	    !plan_index_row(index, port))
		planned->name[strlen(planned->host)] = '\0';
	if (!planned->rack)
		planned->rack = end->rack;
	if (!planned->guid)
		planned->guid = end->guid;
	if (end->port_text)
		guid_map_put(&index->labels, (uintptr_t)port, end->port_text);
	if (!plan_index_row(index, port))
		guid_map_put(&index->rows, (uintptr_t)port, (void *)row);
}

static unsigned count_name(json_t *counts, const char *name)
{
	unsigned count = json_number_of(counts, name) + 1;

	json_set_count(counts, name, count);
	return count;
}

/* A plan may call each adapter by its host alone, and each chip by its director. */
static void add_adapter(struct planned_node *planned)
{
	const struct node *node = planned->node;
	const char *adapter = node->name + plan_host_length(node->name),
		   *chip = director_chip(node);
	char *old = planned->name;

	if (strcmp(old, planned->host) != 0 || node_is_unnamed(node) ||
	    (node_is_switch(node) && !chip && !node_is_only_planned(node)))
		return;
	planned->name = xasprintf("%s%s%s", old, chip ? " " : "", chip ? chip : adapter);
	text_make_printable(planned->name);
	free(old);
}

static void number_namesakes(struct plan_index *index, const struct fabric *model)
{
	json_t *totals = json_object();

	for_each_node(node, model) {
		struct planned_node *planned = guid_map_get(&index->nodes, (uintptr_t)node);

		planned->namesake = count_name(totals, planned->name);
	}
	for_each_node(node, model) {
		struct planned_node *planned = guid_map_get(&index->nodes, (uintptr_t)node);

		if (json_number_of(totals, planned->name) == 1)
			planned->namesake = 0;
	}
	json_decref(totals);
}

void plan_index_finish(struct plan_index *index, const struct fabric *model)
{
	struct planned_node *planned;

	number_namesakes(index, model);
	for (size_t cursor = 0; (planned = guid_map_next(&index->nodes, &cursor));)
		if (planned->namesake)
			add_adapter(planned);
	number_namesakes(index, model);
}

void plan_index_clear(struct plan_index *index)
{
	struct planned_node *planned;

	for (size_t cursor = 0; (planned = guid_map_next(&index->nodes, &cursor));) {
		free(planned->name);
		free(planned->host);
		free(planned);
	}
	guid_map_clear(&index->nodes);
	guid_map_clear(&index->rows);
	guid_map_clear(&index->labels);
	findings_clear(&index->doubts);
}

const struct planned_node *plan_index_node(const struct plan_index *index, const struct node *node)
{
	return index && node ? guid_map_get(&index->nodes, (uintptr_t)node) : NULL;
}

const struct plan_row *plan_index_row(const struct plan_index *index, const struct port *port)
{
	return index && port ? guid_map_get(&index->rows, (uintptr_t)port) : NULL;
}

const char *plan_index_label(const struct plan_index *index, const struct port *port)
{
	return index && port ? guid_map_get(&index->labels, (uintptr_t)port) : NULL;
}
