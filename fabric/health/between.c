/* For each destination, each switch is passed once. */
#include "fabric/health/between.h"

#include "fabric/health/wording.h"
#include "util/alloc.h"
#include "util/text.h"

struct passage {
	const struct port *to; /* for which the rest holds */
	bool arrives;	       /* false while it is under way, so a circle is a loss */
};

struct walk {
	struct between *between;
	struct passage *passages, **trail;
	path_lookup *lookup;
	void *arg;
};

static bool is_up(const struct port *port)
{
	return port->peer && port->info.state == PORT_ACTIVE &&
	       port->peer->info.state == PORT_ACTIVE;
}

static void mark(struct between *between, const struct port *port)
{
	between->exits[port->node->index][port->num / 8] |= 1 << port->num % 8;
}

static bool follow(struct walk *walk, const struct node *node, const struct port *to)
{
	size_t length = 0;
	bool arrives;

	for (;;) {
		struct passage *passage = &walk->passages[node->index];
		const struct port *exit;
		int entry;

		if (passage->to == to) {
			arrives = passage->arrives;
			break;
		}
		*passage = (struct passage){ to, false };
		walk->trail[length++] = passage;
		entry = walk->lookup(node, to->info.lid, walk->arg);
		exit = entry > 0 && entry <= (int)node->num_ports ? &node->ports[entry] : NULL;
		if (exit)
			mark(walk->between, exit);
		if (!exit || !is_up(exit) || !node_is_switch(exit->peer->node)) {
			/* A node that answers no SMP may forward all the same. */
			arrives = exit ? exit->info.state == PORT_ACTIVE &&
						  (!exit->peer || exit->peer == to) :
					 entry == PATH_ENTRY_UNKNOWN;
			break;
		}
		node = exit->peer->node;
	}
	while (length)
		walk->trail[--length]->arrives = arrives;
	return arrives;
}

void between_walk(struct between *between, const struct fabric *fabric,
		  const struct port *const *ports, size_t count, path_lookup *lookup, void *arg)
{
	struct walk walk = { between, xcalloc(fabric->num_nodes, sizeof(*walk.passages)),
			     xcalloc(fabric->num_nodes, sizeof(*walk.trail)), lookup, arg };
	const struct port **sources = xcalloc(count + 1, sizeof(*sources));
	struct guid_map leaves = { 0 };
	size_t num_sources = 0;

	*between = (struct between){ .exits = xcalloc(fabric->num_nodes, sizeof(*between->exits)) };
	for (size_t i = 0; i < count; i++) {
		if (!is_up(ports[i]))
			continue;
		mark(between, ports[i]);
		if (node_is_switch(ports[i]->peer->node) &&
		    !guid_map_get(&leaves, ports[i]->peer->node->guid))
			sources[num_sources++] = ports[i];
		guid_map_put(&leaves, ports[i]->peer->node->guid, &leaves);
	}
	for (const struct port *const *to = ports; to < ports + count; to++) {
		for (size_t i = 0; is_up(*to) && i < num_sources; i++) {
			if (follow(&walk, sources[i]->peer->node, *to))
				continue;
			if (!between->lost++ || between->from == between->to) {
				between->from = sources[i];
				between->to = *to;
			}
		}
	}
	guid_map_clear(&leaves);
	free(sources);
	free(walk.passages);
	free(walk.trail);
}

void between_clear(struct between *between)
{
	free(between->exits);
}

struct line between_explain(const struct between *between, path_lookup *lookup, void *arg)
{
	const struct port *from =
		between->from == between->to ? between->from->peer->node->ports : between->from;
	json_t *path = path_describe(from, 0, between->to, 0, lookup, arg);
	struct line line = { "" };

	line_format(&line, "%" PRIu64 " %s lost, such as from \"%s\" to \"%s\": %s", between->lost,
		    between->lost == 1 ? "route to a host is" : "routes to hosts are",
		    from->node->name, between->to->node->name,
		    json_text_of(json_object_get(path, "forward"), "fault"));
	json_decref(path);
	return line;
}
