/* The verifier catches each kind of fault that is planted in sound tables. */
#include "routing/verify.h"
#include "tests/unit/routing_rig.h"

struct subject {
	struct fabric *fabric;
	struct route_graph *graph;
	struct route_result *result;
	struct route_verdict verdict;
};

static struct subject sound_subject(const char *spec)
{
	struct subject s = { .fabric = rig_fabric("%s", spec) };

	s.graph = route_graph_build(s.fabric, NULL);
	s.result = rig_route(s.graph, NULL);
	ck_assert(route_verify(s.graph, s.result->tables, &s.verdict));
	ck_assert_str_eq(s.verdict.problem, "");
	return s;
}

static void release(struct subject *s)
{
	route_result_free(s->result);
	route_graph_free(s->graph);
	fabric_destroy(s->fabric);
}

static uint8_t *row_of(const struct subject *s, const char *name)
{
	return route_row(s->result->tables,
			 route_graph_find_switch(s->graph, rig_node(s->fabric, name)->guid));
}

static unsigned lid_of(const struct subject *s, const char *host)
{
	return rig_node(s->fabric, host)->ports[1].info.lid;
}

static void point(struct subject *s, unsigned lid, const char *from, const char *to)
{
	row_of(s, from)[lid] = rig_port(s->fabric, from, to)->num;
}

TEST_LOOP(verifier_catches_holes, 4)
{
	struct subject s = sound_subject("ft2 3 2 2");
	const uint8_t wrong[] = { LFT_NO_PORT, 0, 200, rig_port(s.fabric, "leaf0", "h1")->num };

	row_of(&s, "leaf0")[lid_of(&s, "h0")] = wrong[_i];
	ck_assert(!route_verify(s.graph, s.result->tables, &s.verdict));
	ck_assert_uint_eq(s.verdict.unreachable, 5);
	ck_assert(!s.verdict.credit_loop && !s.verdict.forwarding_loops);
	assert_contains(s.verdict.problem, "(h0) do not arrive");
	release(&s);
}

TEST_LOOP(verifier_catches_forwarding_loops_of_used_and_unused_lids, 2)
{
	struct subject s = sound_subject("ft2 3 2 2");
	unsigned lid = _i ? s.graph->top_lid + 1U : lid_of(&s, "h0");

	point(&s, lid, "leaf1", "spine0");
	point(&s, lid, "spine0", "leaf1");
	ck_assert(!route_verify(s.graph, s.result->tables, &s.verdict));
	ck_assert_uint_eq(s.verdict.forwarding_loops, 1);
	assert_contains(s.verdict.problem, "circles");
	release(&s);
}

TEST(verifier_catches_a_credit_loop_of_routes_that_all_arrive)
{
	static const char *const ring[] = { "leaf0", "spine0", "leaf1", "spine1" };
	struct subject s = sound_subject("ft2 2 2 1");

	for (int to = 0; to < 4; to++)
		for (int from = to + 1; from < to + 4; from++)
			point(&s, rig_node(s.fabric, ring[to])->ports[0].info.lid, ring[from % 4],
			      ring[(from + 1) % 4]);
	ck_assert(!route_verify(s.graph, s.result->tables, &s.verdict));
	ck_assert(s.verdict.credit_loop && !s.verdict.unreachable && !s.verdict.forwarding_loops);
	assert_contains(s.verdict.problem, "credit loop over 4 cables");
	release(&s);
}

/* Of the four spanning trees of a ring, some close a cycle with the turns of unicast. */
TEST(verifier_sees_multicast_together_with_unicast)
{
	struct subject s = sound_subject("ft2 2 2 1");
	int safe = 0, unsafe = 0;

	for (uint32_t cut = 0; cut < s.graph->num_ports; cut++) {
		const struct route_port *cable = &s.graph->ports[cut];
		struct route_check *check;
		bool sends[64];

		if (cable->peer == ROUTE_NONE)
			continue;
		memset(sends, true, sizeof(sends));
		sends[cut] = false;
		sends[s.graph->switches[cable->peer].first_port + cable->peer_port] = false;
		check = route_check_create(s.graph, s.result->tables);
		route_check_add_multicast(check, sends);
		route_check_verdict(check, &s.verdict) ? safe++ : unsafe++;
		route_check_free(check);
	}
	ck_assert_int_gt(safe, 0);
	ck_assert_int_gt(unsafe, 0);
	release(&s);
}
