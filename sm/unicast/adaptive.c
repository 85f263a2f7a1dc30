/* Reads ARInfo. */
#include "sm/unicast/adaptive.h"

#include "mad/mellanox.h"
#include "sm/unicast/private.h"

/* A healthy switch may drop an attribute that it does not know. */
#define SILENCES_TO_GIVE_UP 3

/* NULL unless @node is a managed switch. */
static struct adaptive_state *state_of(const struct node *node)
{
	return managed(node) && managed(node)->table ? table_adaptive(managed(node)->table) : NULL;
}

static void on_ar_info(const struct smp_request *request, const struct smp_reply *reply)
{
	struct port *port = request->arg;
	struct table *table = managed(port->node)->table;
	struct adaptive_state *state = table_adaptive(table);
	bool was_on = state->is_on;

	state->silences = reply->error ? MIN(state->silences + 1, SILENCES_TO_GIVE_UP) : 0;
	if (reply->error)
		return;
	state->is_on = reply->data && reply->data[MELLANOX_AR_FLAGS] & MELLANOX_AR_ENABLED;
	if (!state->is_on || was_on)
		return;
	table_routes(table)->may_be_adaptive = true;
	journal(table_routes(table)->core, LOG_WARNING, "adaptive_routing", port, NULL,
		"%s has adaptive routing enabled, as another manager left it; writing its whole table",
		node_label(port->node).text);
	table_disown(table);
	routes_force(table_routes(table), false);
}

void adaptive_check(struct routes *routes, struct node *node)
{
	if (node_is_switch(node) && mellanox_is_switchx_or_later(node))
		smp_submit(discovery_queue(node), &(struct smp_request){
							  .locate = subnet_locate_port,
							  .done = on_ar_info,
							  .arg = &node->ports[0],
							  .method = UMAD_METHOD_GET,
							  .attribute = MELLANOX_ATTR_AR_INFO,
						  });
}

void adaptive_sweep(struct routes *routes)
{
	for_each_node(node, subnet_fabric(routes->subnet)) {
		const struct adaptive_state *state = state_of(node);

		if (state && !discovery_is_failing(node) &&
		    (state->is_on || state->silences % SILENCES_TO_GIVE_UP))
			adaptive_check(routes, node);
	}
}

void adaptive_describe(struct routes *routes, json_t *status)
{
	const struct node *example = NULL;
	size_t count = 0;

	if (!routes->may_be_adaptive)
		return;
	for_each_node(node, subnet_fabric(routes->subnet))
		if (state_of(node) && state_of(node)->is_on && !count++)
			example = node;
	routes->may_be_adaptive = example;
	if (example)
		status_warn(
			status,
			"adaptive routing is still enabled on %zu switch%s %s, and Weft can neither maintain it nor turn it off; restart %s",
			count, count == 1 ? "," : "es, such as", node_label(example).text,
			count == 1 ? "that switch" : "those switches");
}
