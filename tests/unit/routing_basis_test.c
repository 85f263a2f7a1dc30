/* Work that was done ahead of a fault changes no result, and hides nothing from the verifier. */
#include "routing/verify/verify.h"
#include "tests/unit/routing_rig.h"
#include "util/rng.h"

static const char *const shapes[] = {
	"ft2 6 3 3",	 "ft3 6",	    "ft3 6 --cut 0.1 --stray 4",
	"torus 3 3 3 2", "dragonfly 4 2 2", "random 24 4 2"
};
#define TREES 2

static struct routed subject(int seed)
{
	return rig_routed(
		rig_fabric("%s --shuffle --seed %d", shapes[seed % ARRAY_SIZE(shapes)], seed),
		(struct route_settings){ 0 });
}

/* Pulls some cables between switches, and returns the graph that is left. */
static struct route_graph *pull(const struct routed *s, struct rng *rng, unsigned count)
{
	while (count) {
		struct node *node = s->fabric->nodes[rng_below(rng, s->fabric->num_nodes)];
		struct port *port = &node->ports[1 + rng_below(rng, node->num_ports)];

		if (port_is_isl(port)) {
			port_unlink(port);
			count--;
		}
	}
	return route_graph_build(s->fabric, &(struct route_graph_hints){ .vls_of = rig_eight_vls });
}

static struct route_result *repair(const struct routed *s, const struct route_graph *graph,
				   struct route_basis *basis)
{
	struct error err;
	struct route_result *result =
		route_compute(&(struct route_request){ .graph = graph,
						       .installed = s->result->tables,
						       .basis = basis,
						       .history = s->result->history },
			      &err);

	ck_assert_msg(result, "%s", err.text);
	route_basis_free(basis);
	return result;
}

TEST_LOOP(a_repair_is_the_same_with_a_basis_and_without, 120)
{
	struct routed s = subject(_i);
	struct rng rng = { _i };
	unsigned count = 1 + _i / ARRAY_SIZE(shapes) % 2;
	struct route_graph *graph = pull(&s, &rng, count);
	struct route_result *plain, *quick;

	ck_assert_uint_eq(graph->num_switches, s.graph->num_switches);
	plain = repair(&s, graph, NULL);
	quick = repair(&s, graph, route_basis_create(s.graph, s.result->tables));
	ck_assert_mem_eq(plain->tables->ports, quick->tables->ports,
			 graph->num_switches * route_lft_size(plain->tables));
	ck_assert_uint_eq(plain->num_steps, quick->num_steps);
	ck_assert_uint_eq(plain->num_waves, quick->num_waves);
	ck_assert_uint_eq(plain->history.size, quick->history.size);
	ck_assert_mem_eq(plain->history.data, quick->history.data, plain->history.size);
	ck_assert(!plain->is_incremental);
	ck_assert(quick->is_incremental || _i % ARRAY_SIZE(shapes) >= TREES || count > 1);
	route_result_free(plain);
	route_result_free(quick);
	route_graph_free(graph);
	rig_release(&s);
}

TEST(the_verifier_accepts_no_change_that_it_would_refuse_as_a_whole)
{
	unsigned accepted = 0, holes = 0, loops = 0;

	for (int seed = 0; seed < 600; seed++) {
		struct routed s = subject(seed);
		struct rng rng = { seed };
		struct route_graph *graph = pull(&s, &rng, seed / ARRAY_SIZE(shapes) % 2);
		struct route_check *check = route_check_create(s.graph, s.result->tables);
		struct route_verdict verdict;
		struct route_result *result;
		bool is_sound;

		ck_assert_uint_eq(graph->num_switches, s.graph->num_switches);
		result = repair(&s, graph, NULL);
		for (unsigned left = rng_below(&rng, 3); left; left--)
			route_lft(
				result->tables,
				rng_below(
					&rng,
					graph->num_switches))[1 + rng_below(&rng, graph->top_lid)] =
				rng_below(&rng, 8);
		is_sound = route_verify_vls(graph, result->tables, NULL, result->tree, &verdict);
		if (route_verify_change(check, graph, result->tables, result->tree)) {
			ck_assert_msg(is_sound, "seed %d: %s", seed, verdict.problem);
			accepted++;
		}
		holes += verdict.unreachable && !verdict.credit_loop;
		loops += verdict.credit_loop && !verdict.unreachable;
		route_check_free(check);
		route_result_free(result);
		route_graph_free(graph);
		rig_release(&s);
	}
	ck_assert(accepted > 100 && holes > 20 && loops > 20);
}

TEST(the_verifier_sees_entries_that_still_lead_to_a_lost_cable)
{
	struct routed s = subject(1);
	struct route_graph *graph = pull(&s, &(struct rng){ 1 }, 1);
	struct route_check *check = route_check_create(s.graph, s.result->tables);

	ck_assert(!route_verify_change(check, graph, s.result->tables, s.result->tree));
	route_check_free(check);
	route_graph_free(graph);
	rig_release(&s);
}
