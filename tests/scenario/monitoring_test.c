/* The performance manager on a simulated fabric, judged by what the devices really counted. */
#include "tests/scenario/rig.h"

#include "sm/perf/private.h"
#include "util/json.h"
#include "util/loop_virtual.h"

#define SMALL "ft2 2 2 2"

static void run_passes(struct daemon *daemon, unsigned count)
{
	uint64_t goal = perf_stats(daemon->sm->perf)->passes + count;

	rig_run_until(daemon->rig, perf_stats(daemon->sm->perf)->passes >= goal);
}

static struct daemon *watch(struct rig *rig, const char *flags)
{
	struct daemon *daemon = rig_start(rig, "h0", flags);

	rig_converge(rig);
	run_passes(daemon, 2);
	return daemon;
}

static int64_t total_of(struct daemon *daemon, const struct port *port, enum counter counter)
{
	struct error query;

	error_format(
		&query,
		"SELECT total FROM counters WHERE node = '%s' AND port = %u AND counter = '%s'",
		port->node->name, port->num, counter_info[counter].name);
	return daemon_sql(daemon, query.text);
}

static void set_counters(struct node *node, bool extended, bool shared, bool redirects)
{
	struct sim_model model = sim_model(node);

	model.extended_counters = extended;
	model.shared_counters = shared;
	model.redirects_counters = redirects;
	sim_set_model(node, &model);
}

static void on_other_answer(const struct pma_reply *reply, void *done)
{
	ck_assert_ptr_nonnull(reply->data);
	*(bool *)done = true;
}

/* What perfquery -R does, from another host. */
static void clear_as_another_tool(struct rig *rig, const struct port *port)
{
	struct error err;
	struct mad_endpoint *endpoint =
		mad_endpoint_create(rig->loop, sim_open(rig_port(rig, "h1", 1)), MAD_CLIENT, &err);
	struct pma_client *client =
		pma_client_create(rig->loop, endpoint, &(struct gmp_settings){ 1, 100, 1 }, &err);
	struct pma_agent agent = { .lid = end_port_of(port)->info.lid };
	bool narrow = false, wide = !sim_model(port->node).extended_counters;

	pma_clear(client, &agent, PMA_PORT_COUNTERS, port->num, 0x1ffff, on_other_answer, &narrow);
	if (!wide)
		pma_clear(client, &agent, PMA_PORT_COUNTERS_EXTENDED, port->num, 0x1fff00ff,
			  on_other_answer, &wide);
	rig_run_until(rig, narrow && wide);
	pma_client_destroy(client);
	mad_endpoint_destroy(endpoint);
}

TEST_LOOP(every_counter_of_every_port_is_read_on_mixed_hardware, 4)
{
	struct rig *rig = rig_create("ft3 4", _i);
	struct daemon *daemon;

	sim_mix_models(rig->sim);
	set_counters(rig_node(rig, "h3"), _i & 1, false, true);
	daemon = watch(rig, "");
	for_each_node(node, sim_fabric(rig->sim))
		for_each_external_port(port, node)
			for (int i = 0; i <= SIM_VL15_DROPPED; i++)
				sim_counter_add(port, i, 1 + (i + port->num) % 8);
	run_passes(daemon, 1);
	for_each_node(node, sim_fabric(rig->sim)) {
		const struct port *port = &node->ports[node->num_ports];

		for (int i = 0; i <= SIM_VL15_DROPPED; i += 1 + _i)
			ck_assert_int_eq(total_of(daemon, port, i), sim_counter_total(port, i));
	}
	ck_assert_int_eq(
		daemon_sql(daemon, "SELECT count(*) FROM port_counters WHERE reading = 'ok'"), 96);
	ck_assert_uint_eq(perf_stats(daemon->sm->perf)->failed_ports, 0);
	rig_destroy(rig);
}

TEST(counters_that_would_saturate_are_cleared_and_no_others)
{
	struct rig *rig = rig_create(SMALL, 1);
	struct port *port = rig_port(rig, "leaf1", 3);
	struct daemon *daemon;

	set_counters(port->node, false, false, false);
	daemon = watch(rig, "");
	sim_counter_add(port, SIM_RCV_ERRORS, 1000);
	run_passes(daemon, 2);
	ck_assert_uint_eq(perf_stats(daemon->sm->perf)->clears, 0);

	for (int i = 0; i < 20; i++) {
		sim_counter_add(port, SIM_SYMBOL_ERRORS, 30000);
		sim_counter_add(port, SIM_BUFFER_OVERRUNS, 4);
		sim_counter_add(port, SIM_XMIT_WAIT, 2000000000);
		run_passes(daemon, 1);
	}
	ck_assert_int_eq(total_of(daemon, port, COUNTER_SYMBOL_ERRORS), 600000);
	ck_assert_int_eq(total_of(daemon, port, COUNTER_BUFFER_OVERRUNS), 80);
	ck_assert_int_eq(total_of(daemon, port, COUNTER_XMIT_WAIT), 40000000000);
	ck_assert_uint_eq(perf_stats(daemon->sm->perf)->saturated, 0);

	/* Had the receive errors been cleared too, this would fit below the limit. */
	sim_counter_add(port, SIM_RCV_ERRORS, 65000);
	run_passes(daemon, 1);
	ck_assert_int_eq(total_of(daemon, port, COUNTER_RCV_ERRORS), 65535);
	ck_assert_uint_eq(perf_stats(daemon->sm->perf)->saturated, 1);
	sim_counter_add(port, SIM_RCV_ERRORS, 5);
	run_passes(daemon, 1);
	ck_assert_int_eq(total_of(daemon, port, COUNTER_RCV_ERRORS), 65540);
	rig_destroy(rig);
}

TEST_LOOP(totals_survive_another_tool_a_reboot_and_restarts, 4)
{
	struct rig *rig = rig_create(SMALL, 1);
	struct port *port = rig_port(rig, "leaf1", 3);
	struct daemon *daemon;

	set_counters(port->node, _i & 1, true, false);
	daemon = watch(rig, "");
	sim_counter_add(port, SIM_RCV_ERRORS, 100);
	run_passes(daemon, 1);
	clear_as_another_tool(rig, port);
	sim_counter_add(port, SIM_RCV_ERRORS, 20);
	run_passes(daemon, 1);
	ck_assert_int_eq(total_of(daemon, port, COUNTER_RCV_ERRORS), 120);

	(_i & 2 ? daemon_kill : daemon_stop)(daemon);
	sim_counter_add(port, SIM_RCV_ERRORS, 3);
	daemon_start(daemon, NULL);
	run_passes(daemon, 1);
	ck_assert_int_eq(total_of(daemon, port, COUNTER_RCV_ERRORS), 123);

	sim_reboot(port->node, NS_PER_SEC);
	rig_run(rig, 2 * NS_PER_SEC);
	rig_converge(rig);
	sim_counter_add(port, SIM_RCV_ERRORS, 4);
	run_passes(daemon, 1);
	ck_assert_int_eq(total_of(daemon, port, COUNTER_RCV_ERRORS), 127);
	ck_assert_int_eq(
		daemon_sql(daemon,
			   "SELECT sum(amount) FROM error_history WHERE counter = 'rcv_errors'"),
		127);
	rig_destroy(rig);
}

TEST(ports_that_are_down_clean_or_silent_are_listed_with_their_state)
{
	struct rig *rig = rig_create(SMALL, 1);
	struct daemon *daemon = watch(rig, "--sweep 0");
	json_t *status;

	sim_pull(rig_port(rig, "leaf1", 3));
	rig_converge(rig);
	sim_silence(rig_node(rig, "h3"), true);
	run_passes(daemon, 1);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(*) FROM port_counters"),
			 daemon_sql(daemon, "SELECT count(*) FROM ports WHERE port > 0"));
	ck_assert(daemon_sql(daemon, "SELECT state = 'Down' AND reading = 'ok' AND link_downed = 1"
				     " FROM port_counters WHERE node = 'leaf1' AND port = 3"));
	ck_assert(daemon_sql(daemon,
			     "SELECT state = 'Active' AND reading = 'ok' AND symbol_errors = 0"
			     " FROM port_counters WHERE node = 'h2'"));
	ck_assert(daemon_sql(daemon,
			     "SELECT reading = 'silent' AND rcv_bytes > 0 AND rcv_gbps IS NULL"
			     " FROM port_counters WHERE node = 'h3'"));
	status = daemon_ask(daemon, "{\"command\":\"status\"}");
	assert_contains(json_string_value(json_array_get(json_object_get(status, "warnings"), 0)),
			"1 port gave no counters");
	json_decref(status);

	sim_silence(rig_node(rig, "h3"), false);
	run_passes(daemon, 1);
	ck_assert(daemon_sql(daemon, "SELECT reading = 'ok' FROM port_counters WHERE node = 'h3'"));
	rig_destroy(rig);
}

TEST(silent_nodes_cost_a_pass_about_one_timeout)
{
	static const char *const names[] = { "h3", "h5", "h8", "h9", "leaf3-1" };
	struct rig *rig = rig_create("ft3 4", 1);
	struct daemon *daemon = watch(rig, "--sweep 0");

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		sim_silence(rig_node(rig, names[i]), true);
	run_passes(daemon, 1);
	ck_assert_uint_eq(perf_stats(daemon->sm->perf)->failed_ports, 8);
	ck_assert_double_lt(perf_stats(daemon->sm->perf)->pass_seconds, 1.0);
	rig_destroy(rig);
}

static sqlite3 *lock_database(const struct daemon *daemon)
{
	sqlite3 *db;

	ck_assert(!sqlite3_open(store_path(daemon->store), &db));
	ck_assert(!sqlite3_exec(db, "BEGIN IMMEDIATE", NULL, NULL, NULL));
	return db;
}

TEST(counters_catch_up_with_a_database_that_was_locked)
{
	struct rig *rig = rig_create(SMALL, 1);
	struct port *port = rig_port(rig, "leaf1", 3);
	struct daemon *daemon = watch(rig, "--perfmgr_sweep_time_s 1");
	sqlite3 *db;

	ck_assert_int_eq(total_of(daemon, port, COUNTER_SYMBOL_ERRORS), 0);
	db = lock_database(daemon);
	for (int i = 0; i < 2; i++) {
		sim_counter_add(port, SIM_SYMBOL_ERRORS, 7);
		run_passes(daemon, 1);
	}
	ck_assert_ptr_nonnull(store_trouble(daemon->store));
	sqlite3_close(db);
	rig_run_until(rig, !store_trouble(daemon->store));
	run_passes(daemon, 1);
	ck_assert_int_eq(total_of(daemon, port, COUNTER_SYMBOL_ERRORS), 14);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(*) FROM error_history"), 2);
	rig_destroy(rig);
}

#define THRESHOLD_EVENTS "SELECT count(*) FROM events WHERE kind = 'threshold'"

TEST(a_threshold_raises_one_event_an_hour_that_names_both_ends)
{
	struct rig *rig = rig_create(SMALL, 1);
	struct port *port = rig_port(rig, "leaf1", 3);
	struct daemon *daemon;

	/* What was counted before the first reading is nobody's news. */
	sim_counter_add(port, SIM_SYMBOL_ERRORS, 5000);
	daemon = watch(rig, "--sweep 0 --perfmgr_sweep_time_s 200");
	sim_counter_add(port, SIM_SYMBOL_ERRORS, 119);
	run_passes(daemon, 1);
	ck_assert_int_eq(daemon_sql(daemon, THRESHOLD_EVENTS), 0);
	sim_counter_grow(port, SIM_SYMBOL_ERRORS, 1);
	rig_run(rig, 2400 * NS_PER_SEC);
	ck_assert_int_eq(daemon_sql(daemon, THRESHOLD_EVENTS
				    " AND node = 'leaf1' AND port = 3 AND peer = 'spine0'"
				    " AND message LIKE '%leaf1%port 3%spine0%SymbolErrorCounter%'"),
			 1);
	rig_run(rig, 1800 * NS_PER_SEC);
	ck_assert_int_eq(daemon_sql(daemon, THRESHOLD_EVENTS), 2);
	rig_destroy(rig);
}

TEST(errors_of_a_link_that_retrains_raise_no_event)
{
	struct rig *rig = rig_create(SMALL, 1);
	struct port *port = rig_port(rig, "leaf1", 1);
	struct daemon *daemon = watch(rig, "");

	sim_reboot(port->peer->node, NS_PER_SEC);
	sim_counter_add(port, SIM_SYMBOL_ERRORS, 5000);
	run_passes(daemon, 2);
	ck_assert_int_eq(total_of(daemon, port, COUNTER_SYMBOL_ERRORS), 5000);
	ck_assert_int_eq(daemon_sql(daemon, THRESHOLD_EVENTS), 0);
	rig_destroy(rig);
}

static const json_t *ranked(const json_t *top, const char *list, size_t place, const char *node)
{
	const json_t *link = json_array_get(json_object_get(top, list), place);

	ck_assert_str_eq(json_text_of(link, "node"), node);
	return link;
}

TEST(top_ranks_by_load_waiting_and_errors)
{
	struct rig *rig = rig_create(SMALL, 1);
	struct daemon *daemon = watch(rig, "");
	json_t *top;

	/* 80 and 20 of 100 Gb/s, in words. */
	sim_counter_grow(rig_port(rig, "h2", 1), SIM_XMIT_DATA, 2500000000);
	sim_counter_grow(rig_port(rig, "spine1", 1), SIM_XMIT_DATA, 625000000);
	sim_counter_grow(rig_port(rig, "leaf0", 4), SIM_XMIT_WAIT, 1000);
	sim_counter_add(rig_port(rig, "leaf1", 1), SIM_XMIT_DISCARDS, 500);
	sim_counter_add(rig_port(rig, "spine0", 2), SIM_RCV_ERRORS, 2);
	run_passes(daemon, 2);
	top = daemon_ask(daemon, "{\"command\":\"top\",\"count\":2}");
	ck_assert_double_eq_tol(
		json_real_value(json_object_get(ranked(top, "busiest", 0, "h2"), "load")), 0.8,
		0.001);
	ranked(top, "busiest", 1, "spine1");
	ck_assert_uint_eq(json_array_size(json_object_get(top, "busiest")), 2);
	ck_assert_str_eq(json_text_of(ranked(top, "congested", 0, "leaf0"), "peer"), "spine1");
	ck_assert_int_eq(json_number_of(ranked(top, "faulty", 0, "spine0"), "link_errors"), 2);
	ck_assert_int_eq(json_number_of(ranked(top, "faulty", 1, "leaf1"), "drops"), 500);
	json_decref(top);
	ck_assert_int_eq(
		daemon_sql(
			daemon,
			"SELECT round(xmit_gbps) FROM traffic_history WHERE node = 'h2' ORDER BY time_ms DESC"),
		80);

	rig_run(rig, 3700 * NS_PER_SEC);
	top = daemon_ask(daemon, "{\"command\":\"top\"}");
	ck_assert_uint_eq(json_array_size(json_object_get(top, "faulty")), 0);
	json_decref(top);
	rig_destroy(rig);
}

static bool count_reads(struct port *from, void *mad, void *count)
{
	const struct umad_hdr *header = mad;

	*(unsigned *)count +=
		header->mgmt_class == UMAD_CLASS_PERF_MGMT && header->method == UMAD_METHOD_GET;
	return true;
}

TEST(a_pass_waits_for_bring_up_and_for_repairs)
{
	struct rig *rig = rig_create("ft3 8", 1);
	struct daemon *daemon = rig_start(rig, "h0", "");
	unsigned reads = 0, before;

	sim_conditions(rig->sim)->service_ns = 100 * NS_PER_US;
	sim_on_packet(rig->sim, count_reads, &reads);
	rig_converge(rig);
	ck_assert_uint_eq(reads, 0);
	rig_run_until(rig, reads > 100);
	loop_virtual_set_job_time(rig->loop, 500 * NS_PER_MS);
	sim_pull(rig_port(rig, "leaf3-1", 6));
	/* What is already asked for is let out. */
	rig_run(rig, 20 * NS_PER_MS);
	before = reads;
	ck_assert(core_is_busy(daemon->sm->core));
	rig_run_until(rig, !core_is_busy(daemon->sm->core));
	ck_assert_uint_eq(reads, before);
	ck_assert_uint_eq(perf_stats(daemon->sm->perf)->passes, 0);
	run_passes(daemon, 1);
	ck_assert_double_gt(perf_stats(daemon->sm->perf)->repair_seconds, 0);
	rig_destroy(rig);
}

TEST(neither_a_standby_nor_perfmgr_false_reads_counters)
{
	struct rig *rig = rig_create(SMALL, 1);
	struct daemon *master, *standby;
	unsigned reads = 0;
	struct error flags;
	json_t *reply;

	error_format(&flags, "-p 5 -F %s", rig_file("off.conf", "perfmgr FALSE\n"));
	master = rig_start(rig, "h0", flags.text);
	rig_converge(rig);
	standby = rig_start(rig, "h3", "");
	sim_on_packet(rig->sim, count_reads, &reads);
	rig_run(rig, 100 * NS_PER_SEC);
	ck_assert_uint_eq(reads, 0);
	reply = daemon_ask(master, "{\"command\":\"status\"}");
	assert_contains(json_string_value(json_array_get(json_object_get(reply, "warnings"), 0)),
			"perfmgr FALSE");
	json_decref(reply);
	reply = daemon_ask(standby, "{\"command\":\"top\"}");
	assert_contains(json_text_of(reply, "error"), "standby");
	json_decref(reply);

	daemon_kill(master);
	run_passes(standby, 1);
	ck_assert_uint_gt(reads, 0);
	rig_destroy(rig);
}

TEST(a_large_fabric_is_read_less_often_unless_an_interval_is_set)
{
	struct rig *rig = rig_create("ft2 100 1 1 --spare 154", 1);
	struct daemon *daemon = watch(rig, "--sweep 0");
	uint64_t ports = 0, began = loop_now(rig->loop);

	for_each_node(node, sim_fabric(rig->sim))
		ports += node->num_ports;
	ck_assert_uint_gt(ports, 15500);
	ck_assert_uint_eq(perf_interval_s(daemon->sm->perf), ports * 2 / 1000);
	run_passes(daemon, 1);
	ck_assert_uint_eq((loop_now(rig->loop) - began) / NS_PER_SEC, ports * 2 / 1000);
	daemon->config.perfmgr_sweep_time_s = 7;
	ck_assert_uint_eq(perf_interval_s(daemon->sm->perf), 7);
	rig_destroy(rig);
}

#define FAST SMALL " --rate 4xHDR"

static int64_t ports_with_fec(struct daemon *daemon, const char *mode)
{
	struct error query;

	error_format(&query, "SELECT count(*) FROM port_counters WHERE fec = '%s'", mode);
	return daemon_sql(daemon, query.text);
}

/* Whether a finding of this kind and severity has @words in its message. */
static bool finds(struct daemon *daemon, const char *kind, const char *severity, const char *words)
{
	json_t *reply = daemon_ask(daemon, "{\"command\":\"findings\"}"), *each;
	bool found = false;
	size_t i;

	json_array_foreach(json_object_get(reply, "findings"), i, each)
		found |= !strcmp(json_text_of(each, "kind"), kind) &&
			 !strcmp(json_text_of(each, "severity"), severity) &&
			 strstr(json_text_of(each, "message"), words);
	json_decref(reply);
	return found;
}

TEST_LOOP(fec_blocks_are_counted_in_both_forms_and_beyond_32_bits, 2)
{
	struct rig *rig = rig_create(FAST, 1);
	struct port *port = rig_port(rig, "leaf1", 3);
	struct daemon *daemon;

	if (_i)
		sim_degrade(port, 4, SPEED_EDR);
	daemon = watch(rig, "");
	ck_assert_int_eq(ports_with_fec(daemon, "rs2"), _i ? 14 : 16);
	ck_assert_int_eq(ports_with_fec(daemon, "rs-low-latency"), _i ? 2 : 0);
	for (int i = 0; i < 5; i++) {
		sim_counter_add(port, SIM_FEC_CORRECTED, 1500000000);
		sim_counter_add(port, SIM_FEC_UNCORRECTABLE, 3);
		run_passes(daemon, 1);
	}
	daemon_stop(daemon);
	sim_counter_add(port, SIM_FEC_CORRECTED, 1);
	daemon_start(daemon, NULL);
	run_passes(daemon, 1);
	ck_assert_int_eq(total_of(daemon, port, COUNTER_FEC_CORRECTED), 7500000001);
	ck_assert_int_eq(total_of(daemon, port, COUNTER_FEC_UNCORRECTABLE), 15);
	rig_destroy(rig);
}

static bool count_fec_modes(struct port *from, void *mad, void *count)
{
	const struct umad_hdr *header = mad;

	*(unsigned *)count += mad_class_is_smp(header->mgmt_class) &&
			      header->method == UMAD_METHOD_GET &&
			      header->attr_id == htobe16(UMAD_SM_ATTR_PORT_INFO_EXT);
	return true;
}

TEST(the_fec_mode_is_read_again_only_when_a_link_has_trained)
{
	struct rig *rig = rig_create(FAST, 1);
	struct port *port = rig_port(rig, "leaf1", 3);
	struct daemon *daemon = watch(rig, "");
	unsigned reads = 0;

	sim_on_packet(rig->sim, count_fec_modes, &reads);
	run_passes(daemon, 2);
	ck_assert_uint_eq(reads, 0);
	sim_degrade(port, 4, SPEED_QDR);
	rig_converge(rig);
	run_passes(daemon, 2);
	ck_assert_uint_eq(reads, 2);
	ck_assert_int_eq(ports_with_fec(daemon, "none"), 2);
	sim_pull(port);
	run_passes(daemon, 2);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(fec) FROM port_counters"), 14);
	rig_destroy(rig);
}

TEST(corrections_are_a_note_near_the_limit_and_lost_blocks_a_warning)
{
	struct rig *rig = rig_create(FAST, 1);
	struct port *port = rig_port(rig, "leaf1", 3);
	struct daemon *daemon = watch(rig, "");

	/* The link signals 212.5 Gb/s. */
	sim_counter_grow(port, SIM_FEC_CORRECTED, 212500);
	run_passes(daemon, 3);
	rig_run(rig, NS_PER_SEC);
	ck_assert(!finds(daemon, "fec_strain", "note", "") &&
		  !finds(daemon, "link_errors", "note", ""));
	sim_counter_grow(port, SIM_FEC_CORRECTED, 4250000);
	rig_run_until(rig, finds(daemon, "fec_strain", "note", "20 wrong bits in a million"));
	sim_counter_grow(port, SIM_FEC_CORRECTED, 0);
	rig_run_until(rig, !finds(daemon, "fec_strain", "note", ""));

	sim_counter_add(port, SIM_FEC_UNCORRECTABLE, 119);
	rig_run_until(rig, finds(daemon, "link_errors", "note", "119 fec_uncorrectable_blocks"));
	sim_counter_add(port, SIM_FEC_UNCORRECTABLE, 1);
	rig_run_until(rig, finds(daemon, "link_errors", "warning", "120 fec_uncorrectable_blocks"));
	rig_destroy(rig);
}

static bool drop_optional_counters(struct port *from, void *mad, void *arg)
{
	const struct umad_hdr *header = mad;

	return header->mgmt_class != UMAD_CLASS_PERF_MGMT ||
	       header->attr_id != htobe16(PMA_EXTENDED_SPEEDS_COUNTERS);
}

TEST(an_agent_that_drops_fec_queries_still_gives_its_other_counters)
{
	struct rig *rig = rig_create(FAST, 1);
	struct port *port = rig_port(rig, "leaf1", 3);
	struct daemon *daemon;

	sim_on_packet(rig->sim, drop_optional_counters, NULL);
	daemon = watch(rig, "");
	sim_counter_add(port, SIM_SYMBOL_ERRORS, 9);
	run_passes(daemon, 1);
	ck_assert_int_eq(total_of(daemon, port, COUNTER_SYMBOL_ERRORS), 9);
	ck_assert_uint_eq(perf_stats(daemon->sm->perf)->failed_ports, 0);
	/* One timeout for a node, not one for each port. */
	ck_assert_double_lt(perf_stats(daemon->sm->perf)->pass_seconds, 1.6);
	rig_destroy(rig);
}

TEST(reasons_are_read_when_their_counter_moves_and_cleared_in_time)
{
	struct rig *rig = rig_create(SMALL, 1);
	struct port *port = rig_port(rig, "leaf1", 3);
	struct daemon *daemon = watch(rig, "");

	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(hoq_discards) FROM port_counters"), 0);
	sim_counter_add(port, SIM_LOOPING_ERRORS, 2);
	for (int i = 0; i < 4; i++) {
		sim_counter_add(port, SIM_HOQ_DISCARDS, 30000);
		sim_counter_add(port, SIM_MTU_DISCARDS, 1);
		run_passes(daemon, 1);
	}
	ck_assert_int_eq(total_of(daemon, port, COUNTER_HOQ_DISCARDS), 120000);
	ck_assert_int_eq(total_of(daemon, port, COUNTER_MTU_DISCARDS), 4);
	ck_assert_int_eq(total_of(daemon, port, COUNTER_XMIT_DISCARDS), 120004);
	ck_assert_int_eq(total_of(daemon, port, COUNTER_LOOPING_ERRORS), 2);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(hoq_discards) FROM port_counters"), 1);
	rig_destroy(rig);
}

TEST(a_tally_as_release_0_1_0_packed_it_keeps_its_meaning)
{
	/* 7 symbol errors, of which the hardware shows 2, and 9 multicast packets received. */
	static const uint8_t stored[40] = { 0x01, 0,	       0x60,	 [8] = 0x01, 0,
					    0x20, [14] = 0x20, [16] = 7, [24] = 9,   [32] = 5 };
	struct packed_tally *packed = tally_from_bytes(stored, sizeof(stored));
	struct tally tally;

	tally_unpack(packed, &tally);
	ck_assert_uint_eq(tally_read(&tally, COUNTER_SYMBOL_ERRORS, 2, false), 0);
	ck_assert_uint_eq(tally.total[COUNTER_SYMBOL_ERRORS], 7);
	ck_assert_uint_eq(tally.total[COUNTER_MULTICAST_RCV_PACKETS], 9);
	ck_assert_uint_eq(tally.total[COUNTER_FEC_CORRECTED], 0);
	packed = tally_pack(&tally, packed);
	ck_assert_uint_eq(tally_packed_size(packed), sizeof(stored));
	ck_assert_mem_eq(packed, stored, sizeof(stored));
	free(packed);
}
