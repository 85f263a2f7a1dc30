/* A host that comes and goes costs what it touched. The rig's oracle checks that nothing is missed.
 */
#include "tests/scenario/rig.h"

#include "sm/health/health.h"
#include "sm/unicast/preparer.h"
#include "sm/unicast/private.h"
#include "util/alloc.h"
#include "util/rng.h"
#include "util/work.h"

/* These walk the fabric by the clock. */
#define NOTHING_PERIODIC "perfmgr FALSE\naudit_period 0\nsweep_interval 0\n"

static bool is_at_rest(struct daemon *daemon)
{
	json_t *status = daemon_ask(daemon, "{\"command\":\"status\"}");
	bool is_current =
		json_is_true(json_object_get(json_object_get(status, "health"), "current"));

	json_decref(status);
	return is_current && manager_status(daemon->sm).settled && store_is_current(daemon->store);
}

static void come_to_rest(struct daemon *daemon)
{
	rig_settle(daemon->rig);
	rig_run_until(daemon->rig, is_at_rest(daemon));
}

static struct daemon *start(struct rig *rig, const char *settings)
{
	struct daemon *daemon;
	struct line text, flags;

	line_format(&text, NOTHING_PERIODIC "%s", settings);
	line_format(&flags, "-F %s", rig_file("weft.conf", text.text));
	daemon = rig_start(rig, "h0", flags.text);
	rig_converge(rig);
	come_to_rest(daemon);
	return daemon;
}

static void power(struct daemon *daemon, struct node *node, bool on)
{
	sim_power(node, on);
	come_to_rest(daemon);
}

static size_t count_hosts(struct daemon *daemon)
{
	size_t hosts = manager_status(daemon->sm).census.hosts;

	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(*) FROM hosts"), hosts);
	return hosts;
}

static bool has_finding(const struct daemon *daemon, const char *kind)
{
	return json_object_get(health_counts(daemon->sm->health), kind);
}

TEST_LOOP(a_reboot_of_a_host_causes_no_whole_pass, 4)
{
	static const char *const settings[] = { "", "lmc 2\n", "qos TRUE\nm_key 0x1234\n",
						"partition_config_file " };
	struct rig *rig = rig_create("ft3 6", _i);
	struct node *host = rig_node(rig, "h40");
	uint64_t passes, table_sets;
	struct daemon *daemon;
	struct line line;

	line_format(&line, "%s%s\n", settings[_i],
		    _i == 3 ? rig_file("partitions.conf",
				       "Default=0x7fff, ipoib: ALL=full;\nred=1: ALL=full;\n") :
			      "");
	daemon = start(rig, line.text);
	/* Some have not looked since the start. */
	power(daemon, rig_node(rig, "h20"), false);
	power(daemon, rig_node(rig, "h20"), true);
	passes = whole_passes;
	table_sets = rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT);

	power(daemon, host, false);
	ck_assert_uint_eq(count_hosts(daemon), 53);
	ck_assert(has_finding(daemon, "link_lost"));
	power(daemon, host, true);
	ck_assert_uint_eq(count_hosts(daemon), 54);
	ck_assert(!has_finding(daemon, "link_lost"));
	rig_converge(rig);
	ck_assert_uint_eq(whole_passes, passes);
	ck_assert_uint_eq(rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT), table_sets);

	sim_pull(rig_port(rig, "leaf0-0", 4));
	come_to_rest(daemon);
	ck_assert_uint_gt(whole_passes, passes);
	rig_destroy(rig);
}

TEST(hosts_that_reboot_at_all_times_cause_no_whole_pass)
{
	struct rig *rig = rig_create("ft3 6", 1);
	struct daemon *daemon;
	uint64_t passes;
	struct line name;

	*sim_conditions(rig->sim) = (struct sim_conditions){ .service_ns = 100 * NS_PER_US,
							     .training_ns = SIM_TRAINING_NS };
	daemon = start(rig, "");
	power(daemon, rig_node(rig, "h20"), false);
	power(daemon, rig_node(rig, "h20"), true);
	passes = whole_passes;
	/* Each leaf keeps most of its hosts, so that it remains a leaf whatever its cables. */
	for (int i = 3; i < 54; i++) {
		line_format(&name, "h%d", i);
		if (i % 3 == 1)
			sim_reboot(rig_node(rig, name.text), 100 * NS_PER_MS);
		rig_run(rig, 7 * NS_PER_MS);
	}
	come_to_rest(daemon);
	rig_converge(rig);
	ck_assert_uint_eq(count_hosts(daemon), 54);
	ck_assert_uint_eq(whole_passes, passes);
	rig_destroy(rig);
}

TEST(the_adapter_that_left_a_port_last_keeps_its_routes)
{
	struct rig *rig = rig_create("ft2 4 2 4", 1);
	struct daemon *daemon = start(rig, "");
	struct port *hosts[] = { rig_port(rig, "h5", 1), rig_port(rig, "h9", 1) },
		    *place = hosts[0]->peer;

	sim_pull(hosts[1]);
	for (int i = 0; i < 4; i++) {
		uint64_t table_sets;

		sim_plug(hosts[i % 2], place);
		come_to_rest(daemon);
		rig_converge(rig);
		table_sets = rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT);
		power(daemon, hosts[i % 2]->node, false);
		power(daemon, hosts[i % 2]->node, true);
		rig_converge(rig);
		ck_assert_uint_eq(rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT), table_sets);
		sim_pull(place);
		come_to_rest(daemon);
	}
	rig_destroy(rig);
}

static int64_t count_findings(const struct daemon *daemon, const char *text)
{
	const json_t *finding;
	int64_t count = 0;
	size_t i;

	json_array_foreach(health_findings(daemon->sm->health), i, finding)
		count += !!strstr(json_string_value(json_object_get(finding, "message")), text);
	return count;
}

TEST(slow_cables_that_are_not_listed_are_still_counted)
{
	struct rig *rig = rig_create("ft3 12", 1);
	struct daemon *daemon;

	for_each_node(node, sim_fabric(rig->sim))
		for_each_external_port(port, node)
			if (port_stands_for_cable(port))
				sim_degrade(port, 1, SPEED_XDR);
	daemon = start(rig, "");
	ck_assert_int_eq(count_findings(daemon, "296 more findings of the kind link_narrow"), 1);
	power(daemon, rig_node(rig, "h1"), false);
	power(daemon, rig_node(rig, "h431"), false);
	ck_assert_int_eq(count_findings(daemon, "294 more findings of the kind link_narrow"), 1);
	ck_assert_int_eq(count_findings(daemon, " runs at "), 1000);
	rig_destroy(rig);
}

static void rename_adapter(struct node *node, unsigned host, unsigned rail)
{
	struct line name;

	line_format(&name, "gpu%u mlx5_%u", host, rail);
	sim_describe(node, name.text);
}

static void disturb(struct port *port, struct port *other, struct rng *rng)
{
	struct port *place = port->peer, *other_place = other->peer;

	switch (rng_below(rng, 9)) {
	case 0:
		sim_pull(port);
		break;
	case 1:
		rename_adapter(port->node, rng_below(rng, 7), rng_below(rng, 4));
		break;
	case 2:
		sim_describe(port->node, "localhost");
		break;
	case 3:
		if (place)
			sim_degrade(port, rng_below(rng, 2) ? 1 : 12, SPEED_XDR);
		break;
	case 4:
		if (!place || !other_place || port == other)
			break;
		sim_plug(port, other_place);
		sim_plug(other, place);
		break;
	case 5:
		sim_reboot(port->node, rng_below(rng, 50) * NS_PER_MS);
		break;
	default:
		if (!place)
			sim_mend(port);
	}
}

/* For the findings that compare one host with others. The oracle does the asserting. */
TEST_LOOP(findings_follow_hosts_that_are_renamed_moved_and_lost, 12)
{
	struct rig *rig = rig_create("ft2 4 2 6", _i);
	struct port *ports[24];
	struct rng rng = { _i };
	struct daemon *daemon;
	struct line name;
	unsigned findings = 0;

	for (unsigned i = 0; i < ARRAY_SIZE(ports); i++) {
		line_format(&name, "h%u", i);
		ports[i] = rig_port(rig, name.text, 1);
	}
	if (_i % 2)
		sim_pull(rig_port(rig, "leaf3", 7));
	daemon = start(rig, "");
	if (_i % 3 == 2)
		rig_start_on(rig, ports[23], "--observe");
	for (unsigned i = 0; i < ARRAY_SIZE(ports); i++)
		rename_adapter(ports[i]->node, i % 6, i / 6);
	for (int step = 0; step < 60; step++) {
		struct port *port = ports[1 + rng_below(&rng, 22)];

		disturb(port, ports[1 + rng_below(&rng, 22)], &rng);
		if (rng_below(&rng, 3))
			come_to_rest(daemon);
		findings +=
			has_finding(daemon, "rail_crossed") + has_finding(daemon, "duplicate_name");
	}
	ck_assert_uint_gt(findings, 0);
	rig_converge(rig);
	rig_destroy(rig);
}

TEST_LOOP(a_lost_cable_is_repaired_from_what_was_prepared, 6)
{
	struct rig *rig = rig_create("ft3 6", _i);
	struct daemon *daemon = start(rig, "");
	struct routes *routes = daemon->sm->routes;
	struct route_graph *prepared;

	power(daemon, rig_node(rig, "h20"), false);
	prepared = preparer_take_graph(routes->preparer);
	ck_assert_ptr_nonnull(prepared);
	preparer_keep_graph(routes->preparer, prepared);
	sim_pull(rig_port(rig, _i % 2 ? "leaf3-1" : "spine4-1", 4 + _i / 2));
	rig_run_until(rig, routes_current(routes)->graph == prepared);
	ck_assert(routes_current(routes)->result->is_incremental);
	rig_converge(rig);
	ck_assert_uint_eq(rig_logged(rig, "rerouting"), 1);
	rig_destroy(rig);
}

/* The oracle compares the graph that was patched for the lost cable with a new one. */
TEST(an_absent_host_is_routed_again_when_a_switch_gives_its_port_back)
{
	struct rig *rig = rig_create("ft2 3 2 2 --spare 1", 1);
	struct port *place = rig_port(rig, "h5", 1)->peer, *spare = rig_port(rig, "spine0", 4);
	unsigned lid;

	rig_start(rig, "h0", "");
	rig_converge(rig);
	lid = place->peer->info.lid;
	sim_plug(place, spare);
	rig_converge(rig);
	rig_run(rig, 10 * NS_PER_SEC);
	sim_pull(place);
	rig_converge(rig);
	ck_assert_uint_eq(sim_lft(place->node, lid), place->num);
	rig_destroy(rig);
}
