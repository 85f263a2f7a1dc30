/* Gives the nodes of a fabric the names that a plan has for them. */
#include "diag/operator/compare/plan_names.h"

#include <string.h>

#include "diag/operator/compare/match.h"
#include "fabric/health/wording.h"
#include "fabric/name_map.h"
#include "util/alloc.h"
#include "util/log.h"

/* The real node, or NULL. A match by place may rest on one cable, too little for a switch. */
static const struct node *identify(const struct match *match, const struct node *node)
{
	const struct node *twin = match_node(match, 0, node);

	if (!twin || !node_guid_is_real(twin))
		return NULL;
	return !node_is_only_planned(node) || match_successor(match, node) == twin ? twin : NULL;
}

static const char *why_unidentified(const struct match *match, const struct node *node)
{
	const struct node *twin = match_node(match, 0, node);

	if (!twin)
		return "no node has its name or its place";
	return node_guid_is_real(twin) ? "too few of its cables are as planned" :
					 "its GUID is not known";
}

static void write_node(FILE *out, const struct planned_node *planned, const struct node *real)
{
	struct line name;

	/* Adapters that the plan calls by their host alone need names that differ. */
	if (planned->namesake && !node_is_switch(real) && !strcmp(planned->name, planned->host))
		line_format(&name, "%s adapter%u", planned->name, planned->namesake);
	else
		line_format(&name, "%s", planned->name);
	if (!node_is_unnamed(real) && strcmp(real->name, name.text) != 0)
		fprintf(out, "# instead of \"%s\":\n", real->name);
	name_map_write_entry(out, real->guid, name.text);
}

int plan_names_write(FILE *out, const struct version *planned, const struct version *real,
		     struct error *err)
{
	struct node **nodes = sorted_nodes(planned->fabric);
	size_t written = 0;
	struct match match;

	match_fabrics(&match, planned->fabric, real->fabric);
	for (size_t i = 0; i < planned->fabric->num_nodes; i++) {
		const struct planned_node *node = plan_index_node(planned->plan, nodes[i]);
		const struct node *twin = identify(&match, nodes[i]);

		if (!node->is_named)
			continue;
		if (!twin) {
			log_warning("left out \"%s\" of row %u: %s", node->name, node->row->number,
				    why_unidentified(&match, nodes[i]));
			continue;
		}
		if (!written++)
			fprintf(out, "# The names in %s, for %s\n", planned->title, real->title);
		write_node(out, node, twin);
	}
	match_clear(&match);
	free(nodes);
	return written ? 0 :
			 error_set(err, "%s names no node whose GUID is known from %s",
				   planned->title, real->title);
}
