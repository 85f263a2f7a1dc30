/*
 * Each kind of fault by itself, in what status, doctor, events, the metrics and the map are made
 * from. tests/health/outputs.sh follows many at once through the programs themselves.
 */
#include "sm/api/http/metrics.h"
#include "sm/health/health.h"
#include "sm/health/readback.h"
#include "tests/config/site.h"
#include "util/json.h"

#define TREE	      "ft2 8 2 4"
#define FULL_OBSERVER "Default=0x7fff: @h9=full;\n"

/* Who can know of a fault. */
enum {
	MASTER = 1,
	OBSERVER = 2,
	BOTH = MASTER | OBSERVER
};

static struct daemon *standby, *observer;

static void change_model(const char *name, void (*change)(struct sim_model *model))
{
	struct sim_model model = sim_model(rig_node(rig, name));

	change(&model);
	sim_set_model(rig_node(rig, name), &model);
}

static void bounce(struct port *port, uint64_t ns)
{
	for (int i = 0; i < 3; i++) {
		sim_pull(port);
		rig_run(rig, ns);
		sim_mend(port);
		rig_run(rig, ns);
	}
}

static void lose_leaf(void)
{
	sim_power(rig_node(rig, "leaf7"), false);
}

static void lose_spine(void)
{
	sim_power(rig_node(rig, "spine1"), false);
}

static void lose_cable(void)
{
	sim_pull(rig_port(rig, "leaf5", 5));
}

static void lose_hosts(void)
{
	for (unsigned port = 1; port <= 4; port++) {
		sim_pull(rig_port(rig, "leaf5", port));
		sim_pull(rig_port(rig, "leaf6", port));
	}
}

static void narrow(void)
{
	sim_degrade(rig_port(rig, "leaf5", 5), 1, SPEED_EDR);
}

static void slow_down(void)
{
	sim_degrade(port_of("h20"), 4, SPEED_QDR);
}

static void count_errors(void)
{
	sim_counter_add(rig_port(rig, "leaf5", 5), SIM_SYMBOL_ERRORS, 5000);
}

static void count_discards(void)
{
	sim_counter_add(rig_port(rig, "leaf5", 5), SIM_XMIT_DISCARDS, 60000);
}

static void count_stalls(void)
{
	sim_counter_add(rig_port(rig, "leaf5", 5), SIM_HOQ_DISCARDS, 20000);
}

static void count_bad_keys(void)
{
	sim_counter_add(rig_port(rig, "leaf5", 1), SIM_RCV_CONSTRAINT_ERRORS, 200);
}

static void flap_host(void)
{
	bounce(rig_port(rig, "leaf5", 1), 25 * NS_PER_SEC);
}

/* Each failure doubles the hold, so that it outlasts the test. */
static void flap_cable(void)
{
	for (int i = 0; i < 3; i++)
		bounce(rig_port(rig, "leaf5", 5), NS_PER_SEC);
}

static void never_train(void)
{
	sim_pull(rig_port(rig, "leaf5", 1));
	rig_port(rig, "leaf5", 1)->info.phys_state = PHYS_TRAINING;
}

static void silence_host(void)
{
	sim_silence(rig_node(rig, "h20"), true);
}

static void silence_switch(void)
{
	sim_silence(rig_node(rig, "leaf5"), true);
}

static void clone_host(void)
{
	sim_set_guids(rig_node(rig, "h20"), rig_node(rig, "h24")->guid, port_of("h24")->guid);
	sim_reboot(rig_node(rig, "h20"), 30 * NS_PER_SEC);
}

static void share_name(void)
{
	sim_describe(rig_node(rig, "h20"), "h21");
}

static void cross_rails(void)
{
	struct line name, text;

	for (int i = 0; i < 8; i++) {
		line_format(&name, "h%d", 20 + i);
		line_format(&text, "gpu%d mlx5_%d", i % 4, (i / 4) ^ (i % 4 == 2));
		sim_describe(rig_node(rig, name.text), text.text);
	}
}

static void stop_managers(void)
{
	daemon_kill(standby);
	daemon_kill(master);
}

static void lose_rail(void)
{
	sim_describe(rig_node(rig, "h20"), "gpu0 mlx5_0");
	sim_describe(rig_node(rig, "h24"), "gpu0 mlx5_1");
	rig_run(rig, 70 * NS_PER_SEC);
	sim_pull(port_of("gpu0 mlx5_1"));
}

static void narrow_counters(struct sim_model *model)
{
	model->extended_counters = false;
}

static void fill_counter(void)
{
	change_model("leaf5", narrow_counters);
	rig_run(rig, 60 * NS_PER_SEC);
	stop_managers();
	sim_counter_add(rig_port(rig, "leaf5", 5), SIM_LINK_RECOVERIES, 255);
}

static void shrink_multicast(struct sim_model *model)
{
	model->multicast_cap = 0;
}

static void lack_multicast(void)
{
	change_model("leaf5", shrink_multicast);
	sim_start_host(port_of("h20"), false);
	sim_start_host(port_of("h24"), false);
}

static void shrink_pkeys(struct sim_model *model)
{
	model->partition_cap = 1;
}

static void lack_pkeys(void)
{
	change_model("h20", shrink_pkeys);
}

static void join_too_slowly(void)
{
	sim_degrade(port_of("h20"), 4, SPEED_DDR);
	sim_start_host(port_of("h20"), false);
}

static void mismatch_mtu(void)
{
	daemon_stop(standby);
	daemon_stop(master);
	port_of("h20")->info.neighbor_mtu = 1;
	daemon_start(master, NULL);
	daemon_start(standby, NULL);
}

static void hang_manager(void)
{
	struct daemon *third = rig_start(rig, "h20", "-p 0");

	rig_run_until(rig, is_warm(third));
	rig_run(rig, 60 * NS_PER_SEC);
	sim_freeze(third->transport, true);
}

static void reboot_unmanaged(void)
{
	stop_managers();
	sim_reboot(rig_node(rig, "h20"), NS_PER_SEC);
}

static void share_lid(void)
{
	stop_managers();
	port_of("h20")->info.lid = port_of("h24")->info.lid;
}

static void spoil_route(void)
{
	stop_managers();
	sim_overwrite_lft(rig_node(rig, "leaf5"), port_of("h24")->info.lid, 255);
}

static void mislead_host(void)
{
	daemon_kill(standby);
	port_of("h20")->info.sm_lid = 99;
}

static void drop_default_key(void)
{
	stop_managers();
	sim_overwrite_pkey(port_of("h20"), 0, 0x8001);
}

static void limit_all_members(void)
{
	stop_managers();
	sim_overwrite_pkey(port_of("h20"), 1, 0x0005);
	sim_overwrite_pkey(port_of("h24"), 1, 0x0005);
}

static void unplug_observer(void)
{
	sim_pull(observer->port);
}

static const struct fault {
	const char *kind, *severity;
	const char *name; /* in the message */
	int known_by;
	void (*plant)(void);
	bool is_from_start;
	const char *event; /* NULL if it is the kind */
	const char *settings, *partitions;
} faults[] = {
	{ "switch_lost", "error", "\"h31\"", BOTH, .plant = lose_leaf },
	{ "switch_lost", "warning", "\"spine1\"", BOTH, .plant = lose_spine },
	{ "link_lost", "warning", "\"leaf5\" port 5", BOTH, .plant = lose_cable },
	{ "few_uplinks", "warning", "\"leaf5\"", BOTH, .plant = lose_cable, .is_from_start = true },
	{ "hosts_down", "warning", "8 of 32", BOTH, .plant = lose_hosts },
	{ "link_narrow", "warning", "\"leaf5\" port 5", BOTH, .plant = narrow },
	{ "link_narrow", "warning", "\"leaf5\" port 5", BOTH, .plant = narrow,
	  .is_from_start = true },
	{ "link_slow", "warning", "\"h20\"", BOTH, .plant = slow_down },
	{ "link_errors", "warning", "5000 symbol_errors", BOTH, .plant = count_errors },
	{ "drops", "warning", "\"leaf5\" port 5", BOTH, .plant = count_discards },
	{ "drops", "warning", "20000 xmit_discards (20000 hoq_discards)", BOTH,
	  .plant = count_stalls },
	{ "pkey_drops", "warning", "\"h20\"", BOTH, .plant = count_bad_keys },
	{ "flapping", "warning", "\"h20\"", BOTH, .plant = flap_host },
	{ "quarantined", "warning", "\"leaf5\" port 5", MASTER, .plant = flap_cable,
	  .event = "link_flapping" },
	{ "port_training", "warning", "\"leaf5\" port 1", BOTH, .plant = never_train,
	  .is_from_start = true },
	{ "node_silent", "error", "\"h20\"", BOTH, .plant = silence_host },
	{ "node_silent", "error", "\"leaf5\"", BOTH, .plant = silence_switch },
	{ "duplicate_guid", "error", "\"leaf", BOTH, .plant = clone_host },
	{ "duplicate_name", "warning", "\"h21\"", BOTH, .plant = share_name },
	{ "rail_crossed", "warning", "gpu2", BOTH, .plant = cross_rails },
	{ "rail_lost", "warning", "gpu0 mlx5_1", BOTH, .plant = lose_rail },
	{ "link_errors", "warning", "no further", OBSERVER, .plant = fill_counter },
	{ "link_mismatch", "error", "\"h20\"", MASTER, .plant = mismatch_mtu },
	{ "multicast_table", "error", "\"leaf5\"", MASTER, .plant = lack_multicast,
	  .is_from_start = true },
	{ "pkey_table_full", "error", "\"h20\"", MASTER, .plant = lack_pkeys, .is_from_start = true,
	  .partitions = "Default=0x7fff: ALL=full;\nred=1: ALL=full;\n" },
	{ "sa_refusal", "warning", "\"h20\"", MASTER, .plant = join_too_slowly,
	  .is_from_start = true, .partitions = "Default=0x7fff, ipoib, rate=7: ALL=full;\n" },
	{ "manager_silent", "warning", "\"h20\"", BOTH, .plant = hang_manager },
	{ "no_master", "error", "no subnet manager", OBSERVER, .plant = stop_managers },
	{ "not_active", "error", "1 link is", OBSERVER, .plant = reboot_unmanaged },
	{ "duplicate_lid", "error", "\"h20\"", OBSERVER, .plant = share_lid },
	{ "unreachable", "error", "\"leaf5\"", OBSERVER, .plant = spoil_route },
	{ "wrong_master", "warning", "\"h20\"", OBSERVER, .plant = mislead_host,
	  .settings = "audit_period 0\n" },
	{ "pkey_mismatch", "error", "\"h20\"", OBSERVER, .plant = drop_default_key },
	{ "pkey_no_full_member", "warning", "0x0005", OBSERVER, .plant = limit_all_members },
	{ "local_port", "error", "no link", OBSERVER, .plant = unplug_observer },
};

static const struct api *api_of(const struct daemon *daemon)
{
	return manager_api(daemon->sm);
}

static bool lists(const json_t *findings, const struct fault *fault)
{
	const json_t *each;
	size_t i;

	json_array_foreach(findings, i, each)
		if (!strcmp(json_text_of(each, "kind"), fault->kind) &&
		    !strcmp(json_text_of(each, "severity"), fault->severity) &&
		    strstr(json_text_of(each, "message"), fault->name) &&
		    *json_text_of(each, "since"))
			return true;
	return false;
}

static bool has_metric(const struct daemon *daemon, const struct fault *fault)
{
	struct evbuffer *out = evbuffer_new();
	struct line labels;
	bool has;

	line_format(&labels, ",kind=\"%s\",severity=\"%s\",subject=", fault->kind, fault->severity);
	metrics_write_findings(api_of(daemon), out);
	has = evbuffer_search(out, labels.text, strlen(labels.text), NULL).pos >= 0;
	evbuffer_free(out);
	return has;
}

/* The map's list comes first, since asking as doctor does would make the daemon look again. */
static void expect(struct daemon *daemon, const struct fault *fault)
{
	json_t *status, *reply, *kinds;

	rig_run_until(rig, lists(health_findings(api_of(daemon)->health), fault));
	rig_assert(rig, has_metric(daemon, fault));
	status = daemon_ask(daemon, "{\"command\":\"status\"}");
	kinds = json_object_get(json_object_get(status, "health"), "kinds");
	rig_assert(rig, json_number_of(json_object_get(kinds, fault->kind), fault->severity));
	rig_assert(rig, json_number_of(status, "problem_count") ||
				json_array_size(json_object_get(status, "warnings")));
	reply = daemon_ask(daemon, "{\"command\":\"findings\"}");
	rig_assert(rig, lists(json_object_get(reply, "findings"), fault));
	rig_assert(rig, daemon_events(daemon, fault->event ? fault->event : fault->kind));
	json_decref(reply);
	json_decref(status);
}

static void start_all(const char *settings, const char *partitions)
{
	struct line flags;

	line_format(&flags, "%s -p 9", site_flags(settings, partitions));
	master = rig_start(rig, "h0", flags.text);
	rig_settle(rig);
	line_format(&flags, "%s -p 5", site_flags(settings, partitions));
	standby = rig_start(rig, "h5", flags.text);
	observer = rig_start(rig, "h9", "--observe");
	rig_run_until(rig, is_warm(standby));
	rig_run(rig, 70 * NS_PER_SEC);
}

static void restart(struct daemon *daemon)
{
	daemon_stop(daemon);
	daemon_start(daemon, NULL);
}

TEST_LOOP(a_fault_is_in_all_outputs_and_outlasts_a_restart_and_a_failover, ARRAY_SIZE(faults))
{
	const struct fault *fault = &faults[_i];

	rig = rig_create(TREE, 1);
	if (fault->is_from_start)
		fault->plant();
	start_all(fault->settings, fault->partitions);
	if (!fault->is_from_start)
		fault->plant();
	if (fault->known_by & OBSERVER) {
		expect(observer, fault);
		restart(observer);
		expect(observer, fault);
	}
	if (fault->known_by & MASTER) {
		expect(master, fault);
		daemon_stop(standby);
		restart(master);
		expect(master, fault);
		daemon_start(standby, NULL);
		await_copy(standby);
		daemon_kill(master);
		rig_run_until(rig, is_master(standby));
		expect(standby, fault);
	}
	ck_assert_uint_eq(sim_sent(observer->port, UMAD_METHOD_SET), 0);
	rig_destroy(rig);
}

/* Only a finding that has counted leaves an event when it is over. */
static void expect_no_finding_ever(struct daemon *daemon)
{
	json_t *reply = daemon_ask(daemon, "{\"command\":\"findings\"}"), *each;
	size_t i;

	json_array_foreach(json_object_get(reply, "findings"), i, each)
		if (!strstr(json_text_of(each, "message"), "no m_key"))
			rig_fail(rig, "a finding: %s", json_text_of(each, "message"));
	rig_assert(rig, !daemon_events(daemon, "resolved"));
	rig_assert(rig, !daemon_sql(daemon,
				    "SELECT count(*) FROM events WHERE kind LIKE '%threshold%'"));
	json_decref(reply);
}

/* Limited members cannot answer a manager that has just stopped being a full one. */
TEST_LOOP(a_healthy_fabric_has_no_finding_through_restarts_and_failovers, 4)
{
	rig = rig_create(TREE, _i);
	if (_i & 2)
		sim_mix_models(rig->sim);
	for_each_node(node, sim_fabric(rig->sim))
		if (!node_is_switch(node) && strcmp(node->name, "h9") != 0)
			sim_start_host(&node->ports[1], false);
	start_all(NULL, _i & 1 ? LIMITED_DEFAULT FULL_OBSERVER : NULL);
	for (int step = 0; step < 6; step++) {
		if (step == 0)
			restart(observer);
		else if (step == 1)
			restart(master);
		else if (step == 2)
			daemon_kill(master);
		else if (step == 3)
			daemon_start(master, NULL);
		else if (step == 4)
			restart(standby);
		else
			set_priority(standby, 12);
		rig_run(rig, 6 * 60 * NS_PER_SEC);
		for (size_t i = 0; i < rig->num_daemons; i++)
			if (rig->daemons[i].sm)
				expect_no_finding_ever(&rig->daemons[i]);
	}
	rig_assert(rig, is_master(standby));
	rig_destroy(rig);
}

TEST(a_refused_join_names_the_host_the_group_and_both_rates)
{
	rig = rig_create(TREE, 1);
	join_too_slowly();
	start_all(NULL, "Default=0x7fff, ipoib, rate=7: ALL=full;\n");
	assert_contains(ask_text(master, "findings"), "h20");
	assert_contains(ask_text(master, "findings"), "ff12:401b:ffff::ffff:ffff");
	assert_contains(ask_text(master, "findings"), "40 Gb/s");
	assert_contains(ask_text(master, "findings"), "20 Gb/s");
	sim_degrade(port_of("h20"), 12, SPEED_XDR);
	rig_run_until(rig, !json_array_size(health_findings(api_of(master)->health)));
	ck_assert(daemon_events(master, "resolved"));
	rig_destroy(rig);
}

static bool swallow_counters(struct port *from, void *mad, void *count)
{
	bool swallows = from == port_of("h20") &&
			((const struct umad_hdr *)mad)->mgmt_class == UMAD_CLASS_PERF_MGMT;

	*(unsigned *)count += swallows;
	return !swallows;
}

TEST_LOOP(a_host_is_not_called_silent_for_one_query_that_was_lost_in_a_fault, 2)
{
	unsigned swallowed = 0;

	rig = rig_create(TREE, 1);
	master = rig_start(rig, "h0", "");
	rig_run(rig, 60 * NS_PER_SEC);
	sim_on_packet(rig->sim, swallow_counters, &swallowed);
	rig_run_until(rig, swallowed);
	if (_i)
		lose_cable();
	rig_run_until(rig, perf_stats(api_of(master)->perf)->failed_ports);
	ck_assert_int_eq(!strstr(ask_text(master, "findings"), "node_silent"), _i);
	rig_run(rig, 40 * NS_PER_SEC);
	assert_contains(ask_text(master, "findings"), "when asked for its counters");
	rig_destroy(rig);
}

static void accept_first(struct daemon *daemon)
{
	struct line request;

	line_format(&request, "{\"command\":\"ack\",\"reason\":\"known\",\"ids\":[\"%s\"]}",
		    json_text_of(json_array_get(health_findings(api_of(daemon)->health), 0), "id"));
	ask_json(daemon, request.text);
}

static bool counts(const struct daemon *daemon, const char *kind)
{
	return json_object_get(health_counts(api_of(daemon)->health), kind);
}

TEST_LOOP(a_fault_stays_accepted_while_its_switch_is_rebooted, 2)
{
	const char *kind = _i ? "link_narrow" : "link_lost";

	rig = rig_create(TREE, 1);
	start_all(NULL, NULL);
	(_i ? narrow : lose_cable)();
	rig_settle(rig);
	ck_assert(counts(master, kind));
	accept_first(master);
	sim_reboot(rig_node(rig, "spine0"), 400 * NS_PER_SEC);
	rig_run(rig, 430 * NS_PER_SEC);
	assert_contains(ask_text(master, "findings"), kind);
	ck_assert(!counts(master, kind));
	/* A link that narrows is down for a moment, which is over before the acknowledgement. */
	ck_assert(!daemon_sql(
		master,
		"SELECT count(*) FROM events WHERE kind = 'resolved'"
		" AND message LIKE '%port 5%' AND id > coalesce((SELECT id FROM events WHERE kind = 'ack'), 0)"));
	rig_destroy(rig);
}

TEST(a_cable_that_may_flap_may_not_therefore_die)
{
	rig = rig_create(TREE, 1);
	start_all("quarantine FALSE\n", NULL);
	bounce(rig_port(rig, "leaf5", 5), 12 * NS_PER_SEC);
	ck_assert(counts(master, "flapping"));
	accept_first(master);
	lose_cable();
	rig_run(rig, 70 * NS_PER_SEC);
	ck_assert(counts(master, "link_lost"));
	rig_destroy(rig);
}

/* Hosts come with higher LIDs than any before, one adapter after the other, and then reboot. */
TEST_LOOP(hosts_that_come_and_go_are_no_finding, 12)
{
	rig = rig_create(TREE, _i);
	sim_describe(rig_node(rig, "h30"), "gpu0 mlx5_0");
	sim_describe(rig_node(rig, "h31"), "gpu0 mlx5_1");
	sim_power(rig_node(rig, "leaf7"), false);
	start_all("lmc 2\n", NULL);
	rig_run(rig, 5 * NS_PER_SEC * _i);
	sim_power(rig_node(rig, "leaf7"), true);
	rig_run(rig, 20 * NS_PER_SEC);
	for_each_node(node, subnet_fabric(api_of(observer)->subnet))
		if (node_is_switch(node))
			ck_assert_int_eq(
				readback_route(node, port_of("h29")->info.lid,
					       health_readback(api_of(observer)->health)),
				sim_lft(rig_node(rig, node->name), port_of("h29")->info.lid));
	rig_run(rig, 110 * NS_PER_SEC);
	sim_reboot(rig_node(rig, "gpu0 mlx5_0"), 14 * NS_PER_SEC);
	sim_reboot(rig_node(rig, "gpu0 mlx5_1"), 50 * NS_PER_SEC);
	rig_run(rig, 200 * NS_PER_SEC);
	expect_no_finding_ever(master);
	expect_no_finding_ever(observer);
	rig_destroy(rig);
}

/* The new master gives out all LIDs anew, at each moment of the observer's cycle. */
TEST_LOOP(an_observer_credits_no_port_with_the_errors_of_another, 15)
{
	unsigned lid;

	rig = rig_create(TREE, 1);
	for_each_node(node, sim_fabric(rig->sim))
		sim_counter_add(&node->ports[1], SIM_SYMBOL_ERRORS, 1000 * (node->index % 7));
	start_all(NULL, NULL);
	rig_run(rig, 2 * NS_PER_SEC * _i);
	lid = port_of("h20")->info.lid;
	stop_managers();
	rig_start(rig, "h27", "-r --lmc 1");
	rig_run(rig, 100 * NS_PER_SEC);
	ck_assert_uint_ne(port_of("h20")->info.lid, lid);
	ck_assert_int_eq(daemon_events(observer, "link_errors"), 0);
	rig_destroy(rig);
}

TEST(hosts_that_were_accepted_as_off_do_not_hide_many_more)
{
	rig = rig_create(TREE, 1);
	start_all(NULL, NULL);
	lose_hosts();
	rig_run_until(rig, counts(master, "hosts_down"));
	accept_first(master);
	for (unsigned more = 1; more <= 3; more++) {
		sim_pull(rig_port(rig, "leaf7", more));
		rig_settle(rig);
		ck_assert_int_eq(!counts(master, "hosts_down"), more < 3);
	}
	rig_destroy(rig);
}

TEST(what_is_wrong_with_every_cable_does_not_make_an_endless_list)
{
	rig = rig_create("ft3 12", 1);
	for_each_node(node, sim_fabric(rig->sim))
		for_each_external_port(port, node)
			if (port_stands_for_cable(port))
				sim_degrade(port, 4, SPEED_QDR);
	master = rig_start(rig, "h0", "");
	rig_converge(rig);
	rig_run(rig, NS_PER_SEC);
	ck_assert_uint_eq(json_array_size(health_findings(api_of(master)->health)), 1001);
	assert_contains(
		json_text_of(json_array_get(health_findings(api_of(master)->health), 0), "message"),
		"296 more findings of the kind link_slow");
	ck_assert_int_eq(daemon_events(master, "link_slow"), 101);
	ck_assert_int_eq(
		daemon_sql(master, "SELECT count(node) FROM events WHERE kind = 'link_slow'"), 100);
	ck_assert_int_eq(daemon_events(master, "degraded"), 1);
	rig_destroy(rig);
}

TEST(a_replaced_switch_is_not_missed)
{
	struct node *spine;

	rig = rig_create(TREE, 1);
	spine = rig_node(rig, "spine1");
	start_all(NULL, NULL);
	lose_spine();
	expect(observer, &faults[1]);
	sim_set_guids(spine, 0x77000, 0x77000);
	sim_power(spine, true);
	for (struct daemon *each = master; each; each = each == master ? observer : NULL) {
		rig_run_until(rig, !json_array_size(health_findings(api_of(each)->health)));
		ck_assert_int_eq(daemon_events(each, "switch_replaced"), 1);
	}
	rig_destroy(rig);
}

TEST(an_observer_notices_a_lost_cable_within_a_sweep_and_keeps_to_its_rate)
{
	uint64_t began, gets, most = 0;
	struct line flags;

	rig = rig_create("ft3 16", 1);
	master = rig_start(rig, "h0", "");
	rig_converge(rig);
	line_format(&flags, "%s --observe", flags_for("perfmgr FALSE\n"));
	observer = rig_start(rig, "h9", flags.text);
	for (int second = 0; second < 30; second++) {
		gets = sim_sent(observer->port, UMAD_METHOD_GET);
		rig_run(rig, NS_PER_SEC);
		most = MAX(most, sim_sent(observer->port, UMAD_METHOD_GET) - gets);
	}
	ck_assert_uint_le(most, 5050);
	ck_assert_uint_gt(most, 2000);
	began = loop_now(rig->loop);
	sim_pull(rig_port(rig, "leaf7-7", 12));
	rig_run_until(rig, json_array_size(health_findings(api_of(observer)->health)));
	ck_assert_uint_lt(loop_now(rig->loop) - began, 15 * NS_PER_SEC);
	assert_contains(ask_text(observer, "findings"), "link_lost");
	rig_destroy(rig);
}

TEST(an_observer_that_is_a_limited_member_asks_for_no_counters_and_says_so)
{
	rig = rig_create(TREE, 1);
	start_all(NULL, LIMITED_DEFAULT);
	ck_assert(status_says(observer, "no full member of the default partition"));
	ck_assert_uint_eq(sim_refusals(rig->sim, "p-key"), 0);
	site_force("partitions.conf", LIMITED_DEFAULT FULL_OBSERVER);
	rig_run_until(rig, perf_stats(api_of(observer)->perf)->passes);
	ck_assert(!status_says(observer, "no full member"));
	rig_destroy(rig);
}

/* The power fails at another point of the sweep in each run. */
TEST_LOOP(an_observer_tells_a_hall_without_power_from_hosts_that_hang, 3)
{
	struct line name;
	uint64_t gets;

	rig = rig_create("ft3 16", 1);
	master = rig_start(rig, "h0", "");
	rig_converge(rig);
	line_format(&name, "%s --observe", flags_for("perfmgr FALSE\n"));
	observer = rig_start(rig, "h9", name.text);
	rig_run(rig, 9 * NS_PER_SEC);
	gets = sim_sent(observer->port, UMAD_METHOD_GET);
	rig_run_until(rig, sim_sent(observer->port, UMAD_METHOD_GET) > gets + 3500ULL * _i);
	for (int i = 0; i < 80; i++) {
		line_format(&name, "leaf%d-%d", 4 + i / 8, i % 8);
		sim_power(rig_node(rig, name.text), false);
	}
	rig_run(rig, 25 * NS_PER_SEC);
	ck_assert(status_says(observer, "\"errors\": 80,"));
	ck_assert(!strstr(ask_text(observer, "findings"), "node_silent"));
	rig_destroy(rig);
}
