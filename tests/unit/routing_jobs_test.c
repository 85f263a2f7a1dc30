/* Placing jobs: what pace they get, whom they disturb, and that every write on the way is safe. */
#include "routing/model/job_declare.h"
#include "routing/model/job_pack.h"
#include "routing/report/metrics.h"
#include "tests/unit/routing_site.h"
#include "util/alloc.h"

struct batch {
	struct site *site;
	struct route_jobs jobs;
	unsigned *order, num_hosts, used;
	uint32_t moved; /* by the last start */
};

static struct batch *batch_create(const char *spec, unsigned seed, unsigned rails)
{
	struct batch *b = xcalloc(1, sizeof(*b));

	b->site = site_create(rig_fabric("%s --shuffle --seed %u", spec, seed + 1), seed);
	site_run(b->site);
	b->site->jobs = &b->jobs;
	b->jobs.may_gain = true;
	for (uint32_t i = 0; i < b->site->graph->num_end_ports; i++)
		b->num_hosts += b->site->graph->end_ports[i].kind == ROUTE_HOST;
	b->num_hosts /= rails;
	b->order = xcalloc(b->num_hosts, sizeof(*b->order));
	rng_permutation(&b->site->rng, b->order, b->num_hosts);
	return b;
}

static void batch_free(struct batch *b)
{
	route_jobs_clear(&b->jobs);
	site_free(b->site);
	free(b->order);
	free(b);
}

/* @members is JSON without its braces. */
static struct route_job *declare(const struct fabric *fabric, const char *hosts,
				 const char *members, struct error *err)
{
	char *text = xasprintf("{\"id\":\"j\", \"hosts\":\"%s\"%s%s}", hosts, *members ? "," : "",
			       members);
	json_t *request = json_loads(text, 0, NULL);
	struct route_job *job = route_job_declare(fabric, request, err);

	ck_assert_ptr_nonnull(request);
	json_decref(request);
	free(text);
	return job;
}

static void start_on(struct batch *b, const char *hosts, const char *members)
{
	struct error err;
	struct route_job *job = declare(b->site->fabric, hosts, members, &err);

	ck_assert_msg(job, "%s", err.text);
	route_jobs_add(&b->jobs, job, true);
	route_job_free(job);
	site_run(b->site);
	b->jobs.is_new[b->jobs.count - 1] = false;
	b->moved = 0;
	for (size_t i = 0; i < b->jobs.count; i++)
		b->moved += b->site->result->paces[i].moved;
}

/* On the next @count of the scattered hosts. */
static void start(struct batch *b, unsigned count, const char *members)
{
	char hosts[4096] = "";

	while (count--)
		sprintf(hosts + strlen(hosts), "h%u,", b->order[b->used++]);
	start_on(b, hosts, members);
}

static double pace_of(const struct batch *b, size_t job)
{
	return b->site->result->paces[job].pace;
}

static double random_bandwidth(const struct batch *b)
{
	struct route_metrics metrics;

	route_measure(b->site->graph, b->site->result->tables, &metrics);
	return metrics.random_bandwidth;
}

/* The mean share of all the jobs' flows, by code that knows nothing of jobs. */
static double mean_share(const struct batch *b)
{
	uint32_t from[512], to[512], count = 0;

	for (size_t i = 0; i < b->jobs.count; i++)
		for (uint32_t k = 0; k < b->jobs.list[i]->num_flows; k++, count++) {
			const struct route_job *job = b->jobs.list[i];

			from[count] = route_graph_find_end_port(b->site->graph,
								job->ports[job->flows[k].from]);
			to[count] = route_graph_find_end_port(b->site->graph,
							      job->ports[job->flows[k].to]);
		}
	return route_pattern_bandwidth(b->site->graph, b->site->result->tables, from, to, count);
}

TEST_LOOP(rings_fill_a_complete_tree_at_full_pace_and_cost_others_little, 20)
{
	static const char *const trees[] = { "ft3 6", "ft2 8 8 8", "ft2 6 3 6 2", "ft4 4",
					     "rail 4 2 6 6" };
	struct batch *b = batch_create(trees[_i % 5], _i, _i % 5 == 4 ? 2 : 1);
	struct route_tables *original = site_tables(b->site);
	double plain = random_bandwidth(b);

	for (unsigned left = 6; left; left--) {
		start(b, (b->num_hosts - b->used) / left, _i % 2 ? "\"ring_stride\":3" : "");
		ck_assert_double_eq(mean_share(b), 1);
		ck_assert_double_eq(pace_of(b, b->jobs.count - 1), 1);
		ck_assert_double_ge(random_bandwidth(b), 0.97 * plain);
	}
	while (b->jobs.count) {
		route_jobs_remove(&b->jobs, rng_below(&b->site->rng, b->jobs.count));
		site_run(b->site);
		for (size_t i = 0; i < b->jobs.count; i++)
			ck_assert_uint_eq(b->site->result->paces[i].moved, 0);
	}
	ck_assert(site_holds(b->site, original));
	route_tables_free(original);
	batch_free(b);
}

TEST(running_flows_move_only_if_that_is_needed_and_allowed)
{
	uint32_t moved[2] = { 0 }, slowed = 0;

	for (unsigned seed = 0; seed < 12; seed++) {
		struct batch *b[] = { batch_create("ft3 6", seed, 1),
				      batch_create("ft3 6", seed, 1) };
		bool alike = true;

		for (size_t job = 0; job < 6; job++) {
			start(b[0], 9, "");
			start(b[1], 9, "\"no_disturb\":true");
			alike &= mean_share(b[1]) == 1;
			ck_assert(!alike || !b[0]->moved);
			alike &= !b[0]->moved;
			moved[0] += b[0]->moved;
			moved[1] += b[1]->moved;
		}
		slowed += mean_share(b[1]) < 1;
		batch_free(b[0]);
		batch_free(b[1]);
	}
	ck_assert_uint_gt(slowed, 0);
	ck_assert_uint_gt(moved[0], 0);
	ck_assert_uint_eq(moved[1], 0);
}

TEST_LOOP(a_running_job_gives_up_pace_only_to_one_that_is_no_faster, 24)
{
	static const char *const shapes[] = { "ft3 6 --cut 0.08", "ft2 6 3 8", "torus 3 3 2 2",
					      "dragonfly 4 2 2" };
	struct batch *b = batch_create(shapes[_i % 4], _i, 1);
	double before[6];

	for (size_t job = 0; job < ARRAY_SIZE(before); job++) {
		start(b, b->num_hosts / ARRAY_SIZE(before), "");
		for (size_t i = 0; i < job; i++)
			ck_assert_double_ge(pace_of(b, i) + 0.001, MIN(before[i], pace_of(b, job)));
		for (size_t i = 0; i <= job; i++)
			before[i] = pace_of(b, i);
	}
	batch_free(b);
}

/* Every third job is all-to-all, so such jobs both start and are running. */
TEST_LOOP(no_new_job_overtakes_one_that_it_slows_among_all_to_all_jobs, 60)
{
	static const char *const shapes[] = { "ft2 8 2 8", "ft2 6 3 8", "ft3 6 --cut 0.08" };
	struct batch *b = batch_create(shapes[_i % 3], _i, 1);
	double before[6];

	for (size_t job = 0; job < ARRAY_SIZE(before); job++) {
		start(b, b->num_hosts / ARRAY_SIZE(before), job % 3 ? "" : "\"all_to_all\":true");
		for (size_t i = 0; i < job; i++)
			ck_assert_msg(pace_of(b, i) + 0.002 >= MIN(before[i], pace_of(b, job)),
				      "job %zu at %.3f slows job %zu from %.3f to %.3f", job,
				      pace_of(b, job), i, before[i], pace_of(b, i));
		for (size_t i = 0; i <= job; i++)
			before[i] = pace_of(b, i);
	}
	batch_free(b);
}

TEST_LOOP(no_job_is_slower_once_another_has_ended, 16)
{
	struct batch *b = batch_create(_i % 2 ? "ft3 6" : "ft2 8 4 6", _i, 1);
	double before[6];

	for (size_t job = 0; job < ARRAY_SIZE(before); job++)
		start(b, 8, job % 3 == 1 ? "\"all_to_all\":true" : "");
	while (b->jobs.count > 1) {
		for (size_t i = 0; i < b->jobs.count; i++)
			before[i] = pace_of(b, i);
		route_jobs_remove(&b->jobs, 0);
		site_run(b->site);
		for (size_t i = 0; i < b->jobs.count; i++)
			ck_assert_double_ge(pace_of(b, i) + 0.002, before[i + 1]);
	}
	batch_free(b);
}

/* A leaf has six hosts and three cables upwards, and all hosts send to the other leaf. */
TEST(a_new_job_is_not_starved_by_one_that_came_first)
{
	struct batch *b = batch_create("ft2 2 3 6", 0, 1);

	start_on(b, "h0,h6,h1,h7", "");
	ck_assert_double_eq(pace_of(b, 0), 1);
	start_on(b, "h2,h8,h3,h9,h4,h10,h5,h11", "");
	ck_assert_double_eq(pace_of(b, 0), 0.5);
	ck_assert_double_eq(pace_of(b, 1), 0.5);
	route_jobs_remove(&b->jobs, 1);
	site_run(b->site);
	ck_assert_double_eq(pace_of(b, 0), 1);
	batch_free(b);
}

TEST(a_lost_cable_slows_the_smallest_job_that_it_must)
{
	struct batch *b = batch_create("ft2 4 4 4", 0, 1);

	start_on(b, "h0,h4,h8,h12,h1,h5,h9,h13,h10,h14", "");
	start_on(b, "h2,h6,h3,h7", "");
	site_set_cable(b->site, rig_port(b->site->fabric, "leaf0", "spine1"), ROUTE_CABLE_NEVER);
	site_run(b->site);
	ck_assert_double_eq(pace_of(b, 0), 1);
	ck_assert_double_eq(pace_of(b, 1), 0.5);
	batch_free(b);
}

/* After a cable has moved, two leaves of different pods have one shortest path between them. */
TEST(a_flow_climbs_higher_if_its_shortest_paths_are_full)
{
	struct batch *b = batch_create("ft3 6", 0, 1);
	struct port *up = rig_port(b->site->fabric, "leaf0-0", "spine0-0");
	struct port *other = rig_port(b->site->fabric, "leaf1-1", "spine1-0");
	struct port *down = up->peer, *other_down = other->peer;

	port_link(up, other_down);
	port_link(other, down);
	b->site->rebalance = true;
	site_run(b->site);
	start_on(b, "h0,h9,h1,h10,h2,h11", "");
	ck_assert_double_eq(pace_of(b, 0), 1);
	batch_free(b);
}

/* The first host of each leaf is reached over the same spine. */
TEST(all_to_all_spreads_the_pairs_of_a_job)
{
	struct batch *b = batch_create("ft2 12 2 8", 0, 1);

	start_on(b, "h[0,2,8,10,16,18,24,26,32,34]", "\"all_to_all\":true");
	ck_assert_double_gt(pace_of(b, 0), 0.89);
	b->site->rebalance = true;
	b->jobs.may_gain = false;
	site_run(b->site);
	ck_assert_double_gt(pace_of(b, 0), 0.89);
	batch_free(b);
}

TEST(flows_that_meet_at_a_host_share_its_cable)
{
	struct batch *b = batch_create("ft3 4", 0, 1);
	const struct job_pace *pace;

	start_on(b, "h0,h4,h8,h12", "\"flows\":[[1,0],[\"h8\",\"h0\"],[3,0],[0,3]]");
	pace = b->site->result->paces;
	ck_assert_double_eq_tol(pace->pace, 1.0 / 3, 0.001);
	ck_assert_str_eq(b->site->graph->switches[pace->sw].name, "leaf0-0");
	ck_assert_double_eq(pace->flows, 3);
	batch_free(b);
}

/* The site verifies the tables after every write. */
TEST_LOOP(jobs_among_faults_keep_every_write_safe, 42)
{
	static const char *const shapes[] = { "ft3 4",	       "ft3 6 --cut 0.1 --stray 4",
					      "torus 3 3 2 1", "dragonfly 4 2 1",
					      "dfplus 3 3",    "random 16 4 2",
					      "hyperx 3 3 2" };
	static const char *const patterns[] = { "", "\"ring_stride\":2", "\"all_to_all\":true",
						"\"flows\":[[0,1],[2,1],[3,1],[1,2],[1,3]]" };
	struct batch *b = batch_create(shapes[_i % ARRAY_SIZE(shapes)], _i, 1);
	struct site *site = b->site;

	for (int round = 0; round < 14; round++) {
		unsigned act = rng_below(&site->rng, 8);

		site->abandon = !rng_below(&site->rng, 5);
		if (act < 4 && b->used + 4 <= b->num_hosts) {
			start(b, 4, patterns[act]);
			continue;
		}
		if (act == 4)
			site_mend_all(site);
		else if (act == 5 && b->jobs.count)
			route_jobs_remove(&b->jobs, 0);
		else if (act == 6)
			site->rebalance = true;
		else
			site_set_cable(site, site_random_cable(site),
				       round % 2 ? ROUTE_CABLE_NEVER : ROUTE_CABLE_AVOID);
		site_run(site);
	}
	site_mend_all(site);
	site_run(site);
	for (size_t i = 0; i < b->jobs.count; i++)
		ck_assert_double_gt(pace_of(b, i), 0);
	batch_free(b);
}

static const char *name_of(const struct fabric *fabric, const struct route_job *job, unsigned port)
{
	return fabric_find_port(fabric, job->ports[port])->node->name;
}

TEST(a_ring_keeps_to_each_rail_even_if_a_host_has_lost_one)
{
	struct fabric *fabric = rig_fabric("rail 2 3 2 2");
	struct route_job *job;
	struct error err;

	port_unlink(&rig_node(fabric, "h1 mlx5_0")->ports[1]);
	job = declare(fabric, "h3.example.org,h[1,0],h1", "\"ring_stride\":null,\"flows\":null",
		      &err);
	ck_assert_str_eq(job->hosts, "h3.example.org,h[1,0]");
	ck_assert_uint_eq(job->num_flows, 2 + 2 + 3);
	ck_assert_str_eq(name_of(fabric, job, job->flows[0].from), "h3 mlx5_1");
	for (const struct job_flow *flow = job->flows; flow < job->flows + job->num_flows; flow++)
		ck_assert_str_eq(name_of(fabric, job, flow->from) + 2,
				 name_of(fabric, job, flow->to) + 2);
	route_job_free(job);
	fabric_destroy(fabric);
}

TEST(a_bad_declaration_says_what_is_wrong)
{
	static const char *const cases[][3] = {
		{ "h[0-1,90-94]", "", "unknown hosts h90, h91, h92 and 2 more" },
		{ "leaf0-0", "", "unknown host leaf0-0" },
		{ "h[1-", "", "a [ has no ]" },
		{ "h[0-99999]", "", "more than 65536 hosts" },
		{ "h0,h1", "\"ring_stride\":0", "stride is a number" },
		{ "h0,h1", "\"ring_stride\":1,\"all_to_all\":true", "only one of" },
		{ "h0,h1", "\"flows\":[[0,1],[0,2]]", "flow 2 is not a pair" },
		{ "h0,h1", "\"flows\":[[\"h0\",\"h2\"]]", "flow 1 is not a pair" },
		{ "h0,h1", "\"flows\":7", "must be a list" },
		{ "h0,h1", "\"id\":\"a b\"", "a job's ID" },
		{ "h0,h1", "\"ring_stride\":4", "each of the 2 hosts sends only to itself" },
		{ "h0,h1", "\"flows\":[[1,1]]", "sends only to itself" },
	};
	struct fabric *fabric = rig_fabric("ft3 4");
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ck_assert_ptr_null(declare(fabric, cases[i][0], cases[i][1], &err));
		assert_contains(err.text, cases[i][2]);
	}
	fabric_destroy(fabric);
}

TEST(stored_jobs_come_back_whole_or_not_at_all)
{
	struct batch *b = batch_create("ft3 4", 0, 1);
	struct route_jobs copy = { 0 };
	struct packer out = { 0 };

	start(b, 5, "\"ring_stride\":2,\"no_disturb\":true");
	start(b, 3, "\"all_to_all\":true");
	jobs_pack(&out, &b->jobs);
	for (size_t size = 0; size < out.size; size++)
		ck_assert(!jobs_unpack(&(struct unpacker){ out.data, size, false }, &copy));
	ck_assert(jobs_unpack(&(struct unpacker){ out.data, out.size, false }, &copy));
	ck_assert_uint_eq(copy.count, 2);
	for (size_t i = 0; i < copy.count; i++) {
		ck_assert(route_job_equal(copy.list[i], b->jobs.list[i]));
		ck_assert_str_eq(copy.list[i]->hosts, b->jobs.list[i]->hosts);
	}
	route_jobs_clear(&copy);
	free(out.data);
	batch_free(b);
}
