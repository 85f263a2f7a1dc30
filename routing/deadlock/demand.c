/* Counts the host pairs that take each turn, and admits turns by that count. */
#include "routing/deadlock/demand.h"

#include "routing/deadlock/spanning.h"
#include "util/alloc.h"

/* Past this, only turns that fit the ranking are admitted. */
#define EFFORT_LIMIT 500000000

/* So few pairs on longer routes load no cable noticeably. */
#define RARE_SHARE 1e-5

struct demand {
	const struct mesh *mesh;
	const struct route_graph *wiring;
	size_t *first; /* by channel, and one more: where the ports of the next switch start in
			  pairs */
	float *pairs;
};

struct wish {
	float pairs;
	uint32_t channel;
	uint8_t port;
};

struct demand *demand_create(const struct mesh *mesh, const struct route_graph *wiring)
{
	struct demand *demand = xmalloc(sizeof(*demand));
	size_t size = 0;

	demand->mesh = mesh;
	demand->wiring = wiring;
	demand->first = xcalloc(wiring->num_ports + 1, sizeof(*demand->first));
	for (uint32_t channel = 0; channel < wiring->num_ports; channel++) {
		int32_t peer = wiring->ports[channel].peer;

		size += peer == ROUTE_NONE ? 0 : wiring->switches[peer].num_ports + 1;
		demand->first[channel + 1] = size;
	}
	demand->pairs = xcalloc(size, sizeof(*demand->pairs));
	return demand;
}

void demand_free(struct demand *demand)
{
	free(demand->first);
	free(demand->pairs);
	free(demand);
}

void demand_add(struct demand *demand, const struct walk *walk, const uint8_t *ports)
{
	for (uint32_t sw = 0; sw < demand->mesh->num_switches; sw++) {
		int32_t next = walk->next[sw];

		if (walk->flow[sw] && walk->next[next] != ROUTE_NONE)
			demand->pairs[demand->first[channel_of(walk->graph, sw, ports[sw])] +
				      ports[next]] += walk->flow[sw];
	}
}

static int compare_wishes(const void *a, const void *b)
{
	const struct wish *x = a, *y = b;

	if (x->pairs != y->pairs)
		return x->pairs > y->pairs ? -1 : 1;
	if (x->channel != y->channel)
		return x->channel < y->channel ? -1 : 1;
	return x->port - y->port;
}

static double admit_one_by_one(const struct demand *demand, const struct port_set *wanted,
			       struct turns *turns)
{
	uint64_t limit = turns->effort + EFFORT_LIMIT;
	size_t count = 0, capacity = 0;
	struct wish *wishes = xgrow(NULL, &capacity, 1, sizeof(*wishes));
	double all = 0, refused = 0;

	for (uint32_t channel = 0; channel < demand->wiring->num_ports; channel++)
		for_each_in_port_set(port, &wanted[channel]) {
			wishes = xgrow(wishes, &capacity, count + 1, sizeof(*wishes));
			wishes[count++] =
				(struct wish){ demand->pairs[demand->first[channel] + port],
					       channel, port };
		}
	qsort(wishes, count, sizeof(*wishes), compare_wishes);
	for (const struct wish *wish = wishes; wish < wishes + count; wish++) {
		all += wish->pairs;
		if ((turns->effort > limit && !turns_fit(turns, wish->channel, wish->port)) ||
		    !turns_admit(turns, wish->channel, wish->port))
			refused += wish->pairs;
	}
	free(wishes);
	return refused / all;
}

double demand_admit(const struct demand *demand, struct turns *turns)
{
	struct port_set *wanted = xcalloc(demand->wiring->num_ports, sizeof(*wanted));
	double refused;

	for (uint32_t channel = 0; channel < demand->wiring->num_ports; channel++)
		for (size_t i = demand->first[channel]; i < demand->first[channel + 1]; i++)
			if (demand->pairs[i] > 0)
				port_set_add(&wanted[channel], i - demand->first[channel]);
	refused = turns_admit_all(turns, wanted) ? 0 : admit_one_by_one(demand, wanted, turns);
	free(wanted);
	return refused;
}

static double share_that_does_not_fit(const struct demand *demand, const struct turns *turns)
{
	double all = 0, unfit = 0;

	for (uint32_t channel = 0; channel < demand->wiring->num_ports; channel++)
		for (size_t i = demand->first[channel]; i < demand->first[channel + 1]; i++) {
			all += demand->pairs[i];
			if (demand->pairs[i] > 0 &&
			    !turns_fit(turns, channel, i - demand->first[channel]))
				unfit += demand->pairs[i];
		}
	return unfit > 0 ? unfit / all : 0;
}

struct turns *demand_keep_to_order(const struct demand *demand, bool **tree)
{
	const struct mesh *mesh = demand->mesh;
	struct turns *turns = turns_create(mesh, mesh->graph);

	if (share_that_does_not_fit(demand, turns) > RARE_SHARE) {
		turns_free(turns);
		return NULL;
	}
	turns->frozen = true;
	*tree = spanning_tree_of_order(mesh);
	spanning_tree_admit(mesh, turns, *tree, NULL);
	return turns;
}

struct turns *demand_admit_with_tree(const struct demand *demand, const bool *earlier, bool **tree,
				     double *refused)
{
	const struct mesh *mesh = demand->mesh;
	struct turns *turns = turns_create(mesh, mesh->graph);

	*refused = demand_admit(demand, turns);
	*tree = spanning_tree_grow(mesh, turns, earlier, false);
	if (*tree)
		return turns;
	turns_free(turns);
	turns = turns_create(mesh, mesh->graph);
	*tree = spanning_tree_grow(mesh, turns, earlier, false);
	if (!*tree) {
		*tree = spanning_tree_of_order(mesh);
		spanning_tree_admit(mesh, turns, *tree, NULL);
	}
	*refused = demand_admit(demand, turns);
	return turns;
}
