/* How each shape is wired. Ports are taken in the order in which cables are added. */
#include <stdarg.h>
#include <stdio.h>

#include "fabric/generate_plan.h"
#include "fabric/topology_read.h"
#include "util/alloc.h"

/* Counts up to @limit, but gives up with the plan, so that an absurd size is refused at once. */
#define count_up(i, limit) for (unsigned(i) = 0; (i) < (limit) && !plan->problem; (i)++)

/* A block of switches with up to three coordinates. */
struct tier {
	unsigned first, y, z;
};

PRINTF_LIKE(3, 4) static unsigned add_node(struct plan *plan, bool is_host, const char *format, ...)
{
	struct plan_node *node;
	va_list args;

	if (plan->num_nodes == TOPOLOGY_MAX_NODES) {
		plan->problem = "it would have more than 100,000 nodes";
		return 0;
	}
	plan->nodes = xgrow(plan->nodes, &plan->node_capacity, plan->num_nodes + 1, sizeof(*node));
	node = &plan->nodes[plan->num_nodes];
	*node = (struct plan_node){ .is_host = is_host };
	va_start(args, format);
	vsnprintf(node->name, sizeof(node->name), format, args);
	va_end(args);
	return plan->num_nodes++;
}

static void add_cable(struct plan *plan, unsigned a, unsigned b)
{
	struct plan_cable cable = { .node = { a, b } };

	if (plan->problem)
		return;
	for (int i = 0; i < 2; i++) {
		cable.port[i] = ++plan->nodes[cable.node[i]].ports;
		if (cable.port[i] > NODE_MAX_PORTS)
			plan->problem = "a switch would have more than 254 ports";
	}
	if (plan->num_cables == TOPOLOGY_MAX_PORTS / 2)
		plan->problem = "it would have more than 2,000,000 ports";
	plan->cables =
		xgrow(plan->cables, &plan->cable_capacity, plan->num_cables + 1, sizeof(cable));
	plan->cables[plan->num_cables++] = cable;
}

static unsigned add_host(struct plan *plan)
{
	return add_node(plan, true, "h%u", plan->hosts++);
}

void plan_add_hosts(struct plan *plan, unsigned leaf, unsigned count)
{
	count_up(i, count)
		add_cable(plan, add_host(plan), leaf);
}

/* A size of 0 leaves that coordinate out of the names. */
static struct tier add_tier(struct plan *plan, const char *name, unsigned x, unsigned y, unsigned z)
{
	struct tier tier = { plan->num_nodes, MAX(y, 1), MAX(z, 1) };

	count_up(i, x)
		count_up(j, tier.y)
			count_up(k, tier.z)
				add_node(plan, false,
					 z ? "%s%u-%u-%u" :
					 y ? "%s%u-%u" :
					     "%s%u",
					 name, i, j, k);
	return tier;
}

static unsigned at(struct tier tier, unsigned i, unsigned j, unsigned k)
{
	return tier.first + (i * tier.y + j) * tier.z + k;
}

static void wire_ft2(struct plan *plan, const unsigned *size)
{
	struct tier leaves = add_tier(plan, "leaf", size[0], 0, 0);
	struct tier spines = add_tier(plan, "spine", size[1], 0, 0);

	count_up(leaf, size[0]) {
		plan_add_hosts(plan, leaves.first + leaf, size[2]);
		count_up(spine, size[1])
			count_up(copy, MAX(size[3], 1))
				add_cable(plan, leaves.first + leaf, spines.first + spine);
	}
}

/* Leaves with @side hosts each, and every leaf of a group cabled to every spine of it. */
static struct tier add_pods(struct plan *plan, unsigned pods, unsigned side)
{
	struct tier leaves = add_tier(plan, "leaf", pods, side, 0);
	struct tier spines = add_tier(plan, "spine", pods, side, 0);

	count_up(pod, pods) {
		count_up(leaf, side) {
			plan_add_hosts(plan, at(leaves, pod, leaf, 0), side);
			count_up(spine, side)
				add_cable(plan, at(leaves, pod, leaf, 0),
					  at(spines, pod, spine, 0));
		}
	}
	return spines;
}

static unsigned half_radix(struct plan *plan, unsigned radix)
{
	if (radix < 2 || radix % 2)
		plan->problem = "RADIX must be even and at least 2";
	return radix / 2;
}

static void wire_ft3(struct plan *plan, const unsigned *size)
{
	unsigned half = half_radix(plan, size[0]), pods = size[1] ? size[1] : size[0];
	struct tier spines = add_pods(plan, pods, half);
	struct tier cores = add_tier(plan, "core", half, half, 0);

	count_up(pod, pods)
		count_up(spine, half)
			count_up(core, half)
				add_cable(plan, at(spines, pod, spine, 0),
					  at(cores, spine, core, 0));
}

static void wire_ft4(struct plan *plan, const unsigned *size)
{
	unsigned zones = size[0], half = half_radix(plan, zones);
	struct tier leaves = add_tier(plan, "leaf", zones, half, half);
	struct tier lines = add_tier(plan, "line", zones, half, half);
	struct tier spines = add_tier(plan, "spine", zones, half, half);
	struct tier cores = add_tier(plan, "core", half, half, half);

	count_up(pod, zones * half) {
		count_up(j, half) {
			unsigned zone = pod / half, i = pod % half;

			plan_add_hosts(plan, at(leaves, zone, i, j), half);
			count_up(k, half) {
				add_cable(plan, at(leaves, zone, i, j), at(lines, zone, i, k));
				add_cable(plan, at(lines, zone, i, j), at(spines, zone, j, k));
				add_cable(plan, at(spines, zone, i, j), at(cores, i, j, k));
			}
		}
	}
}

/* Each host has one adapter a rail, and the adapters of one rail in one unit share a leaf. */
static void wire_rail(struct plan *plan, const unsigned *size)
{
	unsigned units = size[0], rails = size[1], hosts = size[2];
	struct tier leaves = add_tier(plan, "leaf", units, rails, 0);
	struct tier spines = add_tier(plan, "spine", size[3], 0, 0);

	count_up(unit, units) {
		count_up(host, hosts) {
			count_up(rail, rails)
				add_cable(plan,
					  add_node(plan, true, "h%u mlx5_%u", plan->hosts, rail),
					  at(leaves, unit, rail, 0));
			plan->hosts++;
		}
		count_up(rail, rails)
			count_up(spine, size[3])
				add_cable(plan, at(leaves, unit, rail, 0), spines.first + spine);
	}
}

static void wire_dfplus(struct plan *plan, const unsigned *size)
{
	struct tier spines = add_pods(plan, size[0], size[1]);

	count_up(a, size[0])
		count_up(b, size[0])
			count_up(spine, a < b ? size[1] : 0)
				add_cable(plan, at(spines, a, spine, 0), at(spines, b, spine, 0));
}

static void wire_dragonfly(struct plan *plan, const unsigned *size)
{
	unsigned members = size[0], globals = size[2];
	unsigned groups = MIN((uint64_t)members * globals + 1, UINT32_MAX);
	struct tier all = add_tier(plan, "sw", groups, members, 0);

	count_up(group, groups) {
		count_up(a, members)
			plan_add_hosts(plan, at(all, group, a, 0), size[1]);
		count_up(a, members)
			count_up(b, members)
				if (a < b)
					add_cable(plan, at(all, group, a, 0), at(all, group, b, 0));
	}
	/* Each group deals the other groups out to its switches in order. */
	count_up(a, groups)
		count_up(b, groups)
			if (a < b)
				add_cable(plan, at(all, a, (b - 1) / globals, 0),
					  at(all, b, a / globals, 0));
}

/* Along each axis, joins neighbours into a ring, or else every switch to every other. */
static void wire_grid(struct plan *plan, const unsigned extent[3], unsigned hosts, bool ring)
{
	struct tier grid = add_tier(plan, "sw", extent[0], extent[1], extent[2]);
	unsigned switches = plan->num_nodes, stride[] = { grid.y * grid.z, grid.z, 1 };

	count_up(n, switches)
		plan_add_hosts(plan, n, hosts);
	count_up(axis, extent[2] ? 3U : 2U) {
		count_up(n, switches) {
			unsigned here = n / stride[axis] % extent[axis];
			unsigned ahead = extent[axis] - 1 - here;

			count_up(step, ring ? MIN(ahead, 1) : ahead)
				add_cable(plan, n, n + (step + 1) * stride[axis]);
			if (ring && !here && ahead > 1)
				add_cable(plan, n, n + ahead * stride[axis]);
		}
	}
}

static void wire_torus(struct plan *plan, const unsigned *size)
{
	wire_grid(plan, size, size[3], true);
}

static void wire_hyperx(struct plan *plan, const unsigned *size)
{
	wire_grid(plan, (unsigned[]){ size[0], size[1], 0 }, size[2], false);
}

/* Rings through all switches in random order, so that the result is connected and regular. */
static void wire_random(struct plan *plan, const unsigned *size)
{
	unsigned switches = size[0], *order = xcalloc(switches, sizeof(*order));

	if (size[1] % 2)
		plan->problem = "DEGREE must be even";
	add_tier(plan, "sw", switches, 0, 0);
	count_up(n, switches)
		plan_add_hosts(plan, n, size[2]);
	count_up(ring, size[1] / 2) {
		rng_permutation(&plan->rng, order, switches);
		count_up(n, switches)
			add_cable(plan, order[n], order[(n + 1) % switches]);
	}
	free(order);
}

static void wire_star(struct plan *plan, const unsigned *size)
{
	plan_add_hosts(plan, add_node(plan, false, "sw0"), size[0]);
}

static void wire_pair(struct plan *plan, const unsigned *size)
{
	plan_add_hosts(plan, add_host(plan), 1);
}

const struct shape shapes[] = {
	{ "ft2", "LEAVES SPINES HOSTS [CABLES]", "two-level fat tree, HOSTS a leaf", 3, 1,
	  wire_ft2 },
	{ "ft3", "RADIX [PODS]", "three-level fat tree", 1, 1, wire_ft3 },
	{ "ft4", "RADIX", "four-level fat tree", 1, 0, wire_ft4 },
	{ "rail", "UNITS RAILS HOSTS SPINES", "rail-optimised, HOSTS a unit", 4, 0, wire_rail },
	{ "dfplus", "GROUPS SIDE", "Dragonfly+, SIDE leaves and spines a group", 2, 0,
	  wire_dfplus },
	{ "dragonfly", "SWITCHES HOSTS GLOBALS", "SWITCHES a group, the others a switch", 3, 0,
	  wire_dragonfly },
	{ "torus", "X Y Z HOSTS", "torus, HOSTS a switch", 4, 0, wire_torus },
	{ "hyperx", "X Y HOSTS", "HyperX, HOSTS a switch", 3, 0, wire_hyperx },
	{ "random", "SWITCHES DEGREE HOSTS", "random regular graph, HOSTS a switch", 3, 0,
	  wire_random },
	{ "star", "HOSTS", "one switch", 1, 0, wire_star },
	{ "pair", "", "two adapters back to back", 0, 0, wire_pair },
	{ 0 },
};
