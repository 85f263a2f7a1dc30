/* Counts the host pairs that take each dependency, and admits dependencies by that count. */
#include "routing/deadlock/demand.h"

#include "routing/deadlock/spanning.h"
#include "util/alloc.h"

/* Past this, only dependencies that fit the ranking are admitted. */
#define EFFORT_LIMIT 500000000

/* So few pairs on longer routes load no cable noticeably. */
#define RARE_SHARE 1e-5

struct demand {
	const struct switch_graph *switches;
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

struct demand *demand_create(const struct switch_graph *switches, const struct route_graph *wiring)
{
	struct demand *demand = xmalloc(sizeof(*demand));
	size_t size = 0;

	demand->switches = switches;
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
	for (uint32_t sw = 0; sw < demand->switches->num_switches; sw++) {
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
			       struct cdg *cdg)
{
	uint64_t limit = cdg->effort + EFFORT_LIMIT;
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
		if ((cdg->effort > limit && !cdg_fits(cdg, wish->channel, wish->port)) ||
		    !cdg_admit(cdg, wish->channel, wish->port))
			refused += wish->pairs;
	}
	free(wishes);
	return refused / all;
}

double demand_admit(const struct demand *demand, struct cdg *cdg)
{
	struct port_set *wanted = xcalloc(demand->wiring->num_ports, sizeof(*wanted));
	double refused;

	for (uint32_t channel = 0; channel < demand->wiring->num_ports; channel++)
		for (size_t i = demand->first[channel]; i < demand->first[channel + 1]; i++)
			if (demand->pairs[i] > 0)
				port_set_add(&wanted[channel], i - demand->first[channel]);
	refused = cdg_admit_all(cdg, wanted) ? 0 : admit_one_by_one(demand, wanted, cdg);
	free(wanted);
	return refused;
}

static double share_that_does_not_fit(const struct demand *demand, const struct cdg *cdg)
{
	double all = 0, unfit = 0;

	for (uint32_t channel = 0; channel < demand->wiring->num_ports; channel++)
		for (size_t i = demand->first[channel]; i < demand->first[channel + 1]; i++) {
			all += demand->pairs[i];
			if (demand->pairs[i] > 0 &&
			    !cdg_fits(cdg, channel, i - demand->first[channel]))
				unfit += demand->pairs[i];
		}
	return unfit > 0 ? unfit / all : 0;
}

struct cdg *demand_keep_to_order(const struct demand *demand, bool **tree)
{
	const struct switch_graph *switches = demand->switches;
	struct cdg *cdg = cdg_create(switches, switches->graph);

	if (share_that_does_not_fit(demand, cdg) > RARE_SHARE) {
		cdg_free(cdg);
		return NULL;
	}
	cdg->frozen = true;
	*tree = spanning_tree_of_order(switches);
	spanning_tree_admit(switches, cdg, *tree, NULL);
	return cdg;
}

struct cdg *demand_admit_with_tree(const struct demand *demand, const bool *earlier, bool **tree,
				   double *refused)
{
	const struct switch_graph *switches = demand->switches;
	struct cdg *cdg = cdg_create(switches, switches->graph);

	*refused = demand_admit(demand, cdg);
	*tree = spanning_tree_grow(switches, cdg, earlier, false);
	if (*tree)
		return cdg;
	cdg_free(cdg);
	cdg = cdg_create(switches, switches->graph);
	*tree = spanning_tree_grow(switches, cdg, earlier, false);
	if (!*tree) {
		*tree = spanning_tree_of_order(switches);
		spanning_tree_admit(switches, cdg, *tree, NULL);
	}
	*refused = demand_admit(demand, cdg);
	return cdg;
}
