/* The verifier catches each kind of fault that is planted in sound tables. */
#include "routing/deadlock/cdg.h"
#include "routing/deadlock/survey.h"
#include "routing/verify/verify.h"
#include "tests/unit/routing_rig.h"
#include "util/rng.h"

static struct route_verdict verdict;

static struct routed sound_subject(const char *spec)
{
	struct routed s = rig_routed(rig_fabric("%s", spec), (struct route_settings){ 0 });

	ck_assert(route_verify(s.graph, s.result->tables, &verdict));
	ck_assert_str_eq(verdict.problem, "");
	return s;
}

static void point(struct routed *s, unsigned lid, const char *from, const char *to)
{
	rig_lft(s, from)[lid] = rig_port(s->fabric, from, to)->num;
}

TEST_LOOP(verifier_catches_holes, 4)
{
	struct routed s = sound_subject("ft2 3 2 2");
	const uint8_t wrong[] = { LFT_NO_PORT, 0, 200, rig_port(s.fabric, "leaf0", "h1")->num };

	rig_lft(&s, "leaf0")[rig_lid(&s, "h0")] = wrong[_i];
	ck_assert(!route_verify(s.graph, s.result->tables, &verdict));
	ck_assert_uint_eq(verdict.unreachable, 5);
	ck_assert(!verdict.credit_loop && !verdict.forwarding_loops);
	assert_contains(verdict.problem, "(h0) do not arrive");
	rig_release(&s);
}

TEST_LOOP(verifier_catches_forwarding_loops_of_used_and_unused_lids, 2)
{
	struct routed s = sound_subject("ft2 3 2 2");
	unsigned lid = _i ? s.graph->top_lid + 1U : rig_lid(&s, "h0");

	point(&s, lid, "leaf1", "spine0");
	point(&s, lid, "spine0", "leaf1");
	ck_assert(!route_verify(s.graph, s.result->tables, &verdict));
	ck_assert_uint_eq(verdict.forwarding_loops, 1);
	assert_contains(verdict.problem, "circles");
	rig_release(&s);
}

/* Sends everything for the four switches the same way round. */
static void plant_credit_loop(struct routed *s)
{
	static const char *const ring[] = { "leaf0", "spine0", "leaf1", "spine1" };

	for (int to = 0; to < 4; to++)
		for (int from = to + 1; from < to + 4; from++)
			point(s, rig_node(s->fabric, ring[to])->ports[0].info.lid, ring[from % 4],
			      ring[(from + 1) % 4]);
}

TEST(verifier_catches_a_credit_loop_of_routes_that_all_arrive)
{
	struct routed s = sound_subject("ft2 2 2 1");

	plant_credit_loop(&s);
	ck_assert(!route_verify(s.graph, s.result->tables, &verdict));
	ck_assert(verdict.credit_loop && !verdict.unreachable && !verdict.forwarding_loops);
	assert_contains(verdict.problem, "credit loop over 4 cables");
	rig_release(&s);
}

/* Of the four spanning trees of a ring, some close a cycle with the turns of unicast. */
TEST(verifier_sees_multicast_together_with_unicast)
{
	struct routed s = sound_subject("ft2 2 2 1");
	int safe = 0, unsafe = 0;

	for (uint32_t cut = 0; cut < s.graph->num_ports; cut++) {
		const struct route_port *cable = &s.graph->ports[cut];
		bool sends[64];

		if (cable->peer == ROUTE_NONE)
			continue;
		memset(sends, true, sizeof(sends));
		sends[cut] = false;
		sends[s.graph->switches[cable->peer].first_port + cable->peer_port] = false;
		route_verify_vls(s.graph, s.result->tables, NULL, sends, &verdict) ? safe++ :
										     unsafe++;
	}
	ck_assert_int_gt(safe, 0);
	ck_assert_int_gt(unsafe, 0);
	rig_release(&s);
}

static void scramble(struct route_tables *tables, struct rng *rng, int count)
{
	while (count--)
		tables->ports[rng_below(rng, tables->num_switches * route_lft_size(tables))] =
			rng_below(rng, 8);
}

TEST_LOOP(verifier_counts_what_following_each_route_finds, 40)
{
	struct routed s = sound_subject(_i % 2 ? "ft3 4" : "torus 3 3 2 1");
	const struct route_graph *graph = s.graph;
	struct rng rng = { _i };
	uint64_t lost = 0;

	scramble(s.result->tables, &rng, _i);
	for (const struct route_end_port *end = graph->end_ports;
	     end < graph->end_ports + graph->num_end_ports; end++)
		for (uint32_t sw = 0; sw < graph->num_switches; sw++)
			lost += !rig_arrives(graph, s.result->tables, sw, end, end->lid);
	route_verify(graph, s.result->tables, &verdict);
	ck_assert_uint_eq(verdict.unreachable, lost);
	rig_release(&s);
}

TEST_LOOP(verifier_and_the_engines_find_the_same_loops_and_holes, 60)
{
	struct routed s = sound_subject(_i % 2 ? "ft3 4" : "torus 3 3 2 1");
	struct switch_graph *switches =
		switch_graph_create(s.graph, &(struct route_policy){ 0 }, ROUTE_NONE);
	struct cdg *cdg = cdg_create(switches, s.graph);
	struct survey *survey;
	bool has_hole = false;

	scramble(s.result->tables, &(struct rng){ _i }, _i % 6);
	survey = survey_create(s.graph, s.result->tables);
	for (unsigned lid = 1; lid <= s.graph->top_lid; lid++)
		has_hole |= survey_has_hole(survey, lid);
	route_verify(s.graph, s.result->tables, &verdict);
	ck_assert(cdg_admit_all(cdg, survey_dependencies(survey)) != verdict.credit_loop);
	ck_assert(verdict.forwarding_loops || has_hole == !!verdict.unreachable);
	survey_free(survey);
	cdg_free(cdg);
	switch_graph_free(switches);
	rig_release(&s);
}

TEST(verifier_sees_dependencies_to_high_port_numbers)
{
	struct routed s = sound_subject("ft2 2 2 250");

	ck_assert_uint_gt(rig_port(s.fabric, "leaf0", "spine0")->num, 250);
	plant_credit_loop(&s);
	ck_assert(!route_verify(s.graph, s.result->tables, &verdict) && verdict.credit_loop);
	rig_release(&s);
}
