/* Reads ARInfo. */
#include "sm/routes/adaptive.h"

#include "mad/mellanox.h"
#include "sm/routes/routes.h"
#include "sm/routes/table.h"

/* A healthy switch may drop an attribute that it does not know. */
#define SILENCES_TO_GIVE_UP 3

static void on_ar_info(const struct smp_request *request, const struct smp_reply *reply)
{
	struct port *port = request->arg;
	struct managed *state = managed(port->node);
	bool was_on = state->adapts;

	state->ar_silences = reply->error ? MIN(state->ar_silences + 1, SILENCES_TO_GIVE_UP) : 0;
	if (reply->error)
		return;
	state->adapts = reply->data && reply->data[MELLANOX_AR_FLAGS] & MELLANOX_AR_ENABLED;
	if (!state->adapts || was_on)
		return;
	journal(state->sm, LOG_WARNING, "adaptive_routing", port, NULL,
		"%s has adaptive routing enabled, as another manager left it; writing its whole table",
		node_label(port->node).text);
	table_disown(state->table);
	routes_force(state->sm->routes, false);
}

void adaptive_check(struct manager *sm, struct node *node)
{
	if (node_is_switch(node) && mellanox_is_switchx_or_later(node))
		smp_submit(discovery_queue(node), &(struct smp_request){
							  .locate = manager_locate_port,
							  .done = on_ar_info,
							  .arg = &node->ports[0],
							  .method = UMAD_METHOD_GET,
							  .attribute = MELLANOX_ATTR_AR_INFO,
						  });
}

void adaptive_sweep(struct manager *sm)
{
	for_each_node(node, sm->fabric) {
		const struct managed *state = managed(node);

		if (state && !discovery_is_failing(node) &&
		    (state->adapts || state->ar_silences % SILENCES_TO_GIVE_UP))
			adaptive_check(sm, node);
	}
}

void adaptive_describe(struct manager *sm, json_t *status)
{
	const struct node *example = NULL;
	size_t count = 0;

	for_each_node(node, sm->fabric)
		if (managed(node) && managed(node)->adapts && !count++)
			example = node;
	if (example)
		json_array_append_new(
			json_object_get(status, "warnings"),
			json_sprintf(
				"adaptive routing is still enabled on %zu switch%s %s, and Weft can neither maintain it nor turn it off; restart %s",
				count, count == 1 ? "," : "es, such as", node_label(example).text,
				count == 1 ? "that switch" : "those switches"));
}
