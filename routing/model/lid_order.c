/* The layout of new LIDs. */
#include "routing/model/lid_order.h"

#include <string.h>

#include "fabric/vports.h"
#include "routing/model/graph.h"
#include "util/alloc.h"

struct place {
	struct port *port;
	enum route_end_port_kind kind;
	size_t rank;  /* among the hosts of its switch */
	size_t group; /* when its switch first came up, in the order of names */
};

static int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int compare_names(const void *a, const void *b)
{
	const struct port *x = *(struct port *const *)a, *y = *(struct port *const *)b;
	int order = strverscmp(x->node->name, y->node->name);

	return order ? order : compare_numbers(x->guid, y->guid);
}

static int compare_places(const void *a, const void *b)
{
	const struct place *x = a, *y = b;

	if (x->kind != y->kind)
		return compare_numbers(x->kind, y->kind);
	if (x->rank != y->rank)
		return compare_numbers(x->rank, y->rank);
	return compare_numbers(x->group, y->group);
}

void route_order_for_lids(struct port **ports, size_t count)
{
	struct place *places = xcalloc(count, sizeof(*places));
	struct guid_map latest = { 0 }; /* by switch: the place of its last host so far */

	if (count)
		qsort(ports, count, sizeof(*ports), compare_names);
	for (size_t i = 0; i < count; i++) {
		struct place *place = &places[i];
		const struct place *before;

		*place = (struct place){ .port = ports[i], .kind = ROUTE_HOST, .group = i };
		if (node_is_switch(ports[i]->node)) {
			place->kind = ROUTE_SWITCH;
		} else if (port_is_virtual(ports[i])) {
			place->kind = ROUTE_VIRTUAL;
		} else if (node_is_aggregation(ports[i]->node)) {
			place->kind = ROUTE_AGGREGATION;
		} else if (ports[i]->peer) {
			before = guid_map_get(&latest, ports[i]->peer->node->guid);
			place->rank = before ? before->rank + 1 : 0;
			place->group = before ? before->group : i;
			guid_map_put(&latest, ports[i]->peer->node->guid, place);
		}
	}
	qsort(places, count, sizeof(*places), compare_places);
	for (size_t i = 0; i < count; i++)
		ports[i] = places[i].port;
	guid_map_clear(&latest);
	free(places);
}

static bool claim_lids(bool *taken, unsigned lid, unsigned lmc)
{
	unsigned count = 1U << lmc;

	if (!lid_is_unicast(lid) || !lid_is_unicast(lid + count - 1) ||
	    memchr(taken + lid, true, count))
		return false;
	memset(taken + lid, true, count);
	return true;
}

/* Lists the end ports that have no LIDs of their own, and marks those of the others. */
static size_t find_unnumbered(const struct fabric *fabric, bool *taken, struct port ***ports)
{
	struct node **nodes = fabric_sorted_nodes(fabric);
	size_t count = 0, capacity = 0;

	for (size_t i = 0; i < fabric->num_nodes; i++)
		for_each_port(port, nodes[i]) {
			if (!is_end_port(port) || (port->num && !port->peer) ||
			    claim_lids(taken, port->info.lid, port->info.lmc))
				continue;
			*ports = xgrow(*ports, &capacity, count + 1, sizeof(**ports));
			(*ports)[count++] = port;
		}
	free(nodes);
	return count;
}

int route_assign_lids(struct fabric *fabric, unsigned lmc, struct error *err)
{
	bool *taken = xcalloc(LID_UNICAST_MAX + 1, sizeof(*taken));
	struct port **ports = NULL;
	size_t count = find_unnumbered(fabric, taken, &ports), done;
	unsigned lid = 1;

	route_order_for_lids(ports, count);
	for (done = 0; done < count; done++) {
		struct port_info *info = &ports[done]->info;

		info->lmc = node_is_switch(ports[done]->node) ? 0 : lmc;
		lid = roundup(lid, 1U << info->lmc);
		while (lid <= LID_UNICAST_MAX && !claim_lids(taken, lid, info->lmc))
			lid += 1U << info->lmc;
		if (lid > LID_UNICAST_MAX)
			break;
		info->lid = lid;
	}
	free(ports);
	free(taken);
	if (done < count)
		return error_set(err,
				 "the subnet's %u LIDs are not enough: %zu end ports have none",
				 LID_UNICAST_MAX, count - done);
	return 0;
}
