/* The generators, against each shape's textbook counts and diameter. */
#include "fabric/generate.h"

#include "fabric/rate.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"
#include "util/rng.h"

static struct fabric *generate(const char *spec)
{
	struct error err;
	struct fabric *fabric = fabric_generate(spec, &err);

	ck_assert_msg(fabric, "%s", err.text);
	return fabric;
}

/* Cables to the farthest node. All must be in reach. */
static unsigned eccentricity(const struct fabric *fabric, const struct node *from)
{
	const struct node **queue = xcalloc(fabric->num_nodes, sizeof(*queue));
	unsigned *depth = xcalloc(fabric->num_nodes, sizeof(*depth)), farthest = 0;
	size_t length = 0;

	queue[length++] = from;
	for (size_t i = 0; i < length; i++) {
		farthest = depth[queue[i]->index];
		for_each_external_port(port, queue[i]) {
			if (!port->peer || port->peer->node == from ||
			    depth[port->peer->node->index])
				continue;
			depth[port->peer->node->index] = farthest + 1;
			queue[length++] = port->peer->node;
		}
	}
	ck_assert_uint_eq(length, fabric->num_nodes);
	free(queue);
	free(depth);
	return farthest;
}

/* A diameter of 0 is not checked. */
static const struct {
	const char *spec;
	unsigned switches, hosts, isls, radix, diameter;
} shapes[] = {
	{ "ft2 4 2 3", 6, 12, 8, 5, 4 },
	{ "ft2 4 2 3 2", 6, 12, 16, 8, 4 },
	{ "ft3 6", 45, 54, 108, 6, 6 },
	{ "ft3 6 2", 21, 18, 36, 6, 6 },
	{ "ft3 6 --shuffle --spare 2", 45, 54, 108, 8, 6 },
	{ "ft4 4", 56, 32, 96, 4, 8 },
	{ "rail 2 4 3 2", 10, 24, 16, 8, 4 },
	{ "dfplus 4 3", 24, 36, 54, 6, 5 },
	{ "dragonfly 4 2 2", 36, 72, 90, 7, 5 },
	{ "torus 4 3 5 1", 60, 60, 180, 7, 7 },
	{ "torus 2 3 1 1", 6, 6, 9, 4, 4 },
	{ "hyperx 3 4 2", 12, 24, 30, 7, 4 },
	{ "random 20 4 1", 20, 20, 40, 5, 0 },
	{ "star 5", 1, 5, 0, 5, 2 },
	{ "star 5 --stray 2", 1, 7, 0, 7, 2 },
	{ "ft2 10 10 1 --cut 0.1", 20, 10, 90, 11, 4 },
	{ "pair", 0, 2, 0, 1, 1 },
};

TEST_LOOP(each_shape_has_its_counts, ARRAY_SIZE(shapes))
{
	struct fabric *fabric = generate(shapes[_i].spec);
	unsigned switches = 0, isl_ends = 0, radix = 0, diameter = 0;

	for_each_node(node, fabric) {
		switches += node_is_switch(node);
		radix = MAX(radix, node->num_ports);
		diameter = MAX(diameter, eccentricity(fabric, node));
		for_each_external_port(port, node)
			isl_ends += port_is_isl(port);
	}
	ck_assert_uint_eq(switches, shapes[_i].switches);
	ck_assert_uint_eq(fabric->num_nodes - switches, shapes[_i].hosts);
	ck_assert_uint_eq(isl_ends, 2 * shapes[_i].isls);
	ck_assert_uint_eq(radix, shapes[_i].radix);
	ck_assert(!shapes[_i].diameter || diameter == shapes[_i].diameter);
	ck_assert(!strncmp(fabric->sm_port->node->name, "h0", 2));
	fabric_destroy(fabric);
}

static uint64_t fingerprint(const char *spec)
{
	struct fabric *fabric = generate(spec);
	uint64_t hash = 0;

	for_each_node(node, fabric)
		for_each_external_port(port, node)
			hash = mix64(hash + (port->peer ? port->peer->node->guid : 0));
	fabric_destroy(fabric);
	return hash;
}

TEST(the_seed_decides_what_is_random)
{
	uint64_t first = fingerprint("random 20 4 1 --cut 0.1 --shuffle");

	ck_assert_uint_eq(fingerprint("random 20 4 1 --cut=0.1 --shuffle --seed 1"), first);
	ck_assert_uint_ne(fingerprint("random 20 4 1 --cut 0.1 --shuffle --seed 2"), first);
	ck_assert_uint_ne(fingerprint("ft3 4 --shuffle"), fingerprint("ft3 4"));
}

TEST(links_run_at_the_given_rate)
{
	struct fabric *fabric = generate("pair --rate 4xXDR");

	ck_assert_uint_eq(port_rate_mbps(fabric->sm_port), 800000);
	fabric_destroy(fabric);
}

static const char *const bad_specs[][2] = {
	{ "", "unknown shape; there are ft2" },
	{ "ft3", "expected ft3 RADIX [PODS]" },
	{ "ft3 4 4 4 4 4 4", "expected ft3" },
	{ "ft3 5", "must be even" },
	{ "ft3 0", "a size is a number from 1" },
	{ "ft3 -4", "a size is a number from 1" },
	{ "ft3 4 --cut 2", "--cut needs a fraction" },
	{ "ft3 4 --cut nan", "--cut needs a fraction" },
	{ "ft3 4 --rate 3xEDR", "--rate needs a rate" },
	{ "ft3 4 --seed", "--seed needs a number" },
	{ "ft3 4 --bogus 1", "unknown option --bogus" },
	{ "random 5 3 1", "DEGREE must be even" },
	{ "pair --stray 1", "no switch" },
	{ "star 255", "more than 254 ports" },
	{ "star 250 --spare 5", "more than 254 ports" },
	{ "torus 99999 99999 99999 1", "more than 100,000 nodes" },
	{ "dragonfly 99999 99999 99999", "more than 100,000 nodes" },
	{ "torus 30 30 30 1 --spare 100", "more than 2,000,000 ports" },
};

TEST_LOOP(a_bad_spec_is_explained, ARRAY_SIZE(bad_specs))
{
	struct error err;

	ck_assert_ptr_null(fabric_generate(bad_specs[_i][0], &err));
	assert_contains(err.text, bad_specs[_i][1]);
}
