/* Services with their leases and keys; subscriptions and their Reports. */
#include "tests/sa/fixture.h"

#define MASK_ID	      0x01
#define MASK_KEY      0x20
#define MASK_NAME     0x40
#define MASK_REGISTER 0x77

static struct service_record service(const char *name, uint64_t id, uint32_t lease, uint8_t key)
{
	return (struct service_record){ .id = id,
					.gid = gid_of(name),
					.pkey = 0xffff,
					.lease = lease,
					.key = { key },
					.name = "storage",
					.data = { [17] = id } };
}

static int try_service(const char *name, uint8_t method, uint64_t mask,
		       struct service_record record)
{
	return ask_service(on(name), method, mask, &record);
}

TEST(a_service_is_found_by_any_component_until_its_lease_ends)
{
	struct service_record found;

	begin("star 3", NULL, NULL);
	ck_assert_int_eq(try_service("h1", SA_SET, MASK_REGISTER, service("h1", 1, 10, 0)), 0);
	ck_assert_int_eq(
		try_service("h1", SA_SET, MASK_REGISTER, service("h1", 2, SERVICE_FOREVER, 0)), 0);
	found = service("h1", 1, 0, 0);
	ck_assert_int_eq(try_service("h2", SA_GET, MASK_NAME, found), SA_STATUS(TOO_MANY_RECORDS));
	rig_run(rig, 6 * NS_PER_SEC);
	/* The first of the 16-bit data. */
	ck_assert(!ask_service(on("h2"), SA_GET, 1 << 23, &found) && found.id == 1 &&
		  found.lease == 4);
	ck_assert_int_eq(try_service("h1", SA_SET, MASK_REGISTER, service("h1", 1, 10, 0)), 0);
	rig_run(rig, 9 * NS_PER_SEC);
	ck_assert_int_eq(try_service("h2", SA_GET, MASK_ID, found), 0);
	rig_run(rig, 2 * NS_PER_SEC);
	ck_assert_int_eq(try_service("h2", SA_GET, MASK_ID, found), SA_STATUS(NO_RECORDS));
	ck_assert(!ask_service(on("h2"), SA_GET, MASK_NAME, &found) && found.id == 2);
	end();
}

TEST(another_port_needs_the_key_of_a_service_and_is_not_shown_it)
{
	struct service_record found;

	begin("star 3", NULL, NULL);
	ck_assert_int_eq(
		try_service("h1", SA_SET, MASK_REGISTER, service("h1", 1, SERVICE_FOREVER, 7)), 0);
	ck_assert_int_eq(
		try_service("h1", SA_SET, MASK_REGISTER, service("h1", 2, SERVICE_FOREVER, 0)), 0);
	found = service("h1", 1, 0, 0);
	ck_assert(!ask_service(on("h2"), SA_GET, MASK_ID, &found) && !found.key[0]);
	ck_assert_int_eq(try_service("h2", SA_DELETE, MASK_ID, found), SA_STATUS(REQ_DENIED));
	ck_assert_int_eq(try_service("h2", SA_SET, MASK_REGISTER, service("h1", 1, 1, 8)),
			 SA_STATUS(REQ_DENIED));
	ck_assert_int_eq(try_service("h2", SA_DELETE, MASK_ID, service("h1", 2, 0, 0)),
			 SA_STATUS(REQ_DENIED));
	on("h0")->key = 1;
	ck_assert(!ask_service(on("h0"), SA_GET, MASK_ID, &found) && found.key[0] == 7);
	ck_assert_int_eq(try_service("h2", SA_DELETE, MASK_ID | MASK_KEY, found), 0);
	ck_assert_int_eq(try_service("h1", SA_DELETE, MASK_NAME, found), 0);
	ck_assert_int_eq(try_service("h1", SA_DELETE, MASK_NAME, found), SA_STATUS(NO_RECORDS));
	end();
}

TEST(a_service_is_hidden_while_its_port_is_away)
{
	struct service_record record;

	begin("star 3", NULL, NULL);
	record = service("h1", 1, SERVICE_FOREVER, 0);
	ck_assert_int_eq(try_service("h1", SA_SET, MASK_REGISTER, record), 0);
	sim_pull(port_of("h1"));
	rig_settle(rig);
	ck_assert_int_eq(try_service("h2", SA_GET, MASK_ID, record), SA_STATUS(NO_RECORDS));
	sim_mend(port_of("h1"));
	rig_settle(rig);
	ck_assert_int_eq(try_service("h2", SA_GET, MASK_ID, record), 0);
	end();
}

TEST(a_port_may_hold_only_so_many_services_and_subscriptions)
{
	begin("star 3", "sa_etm_max_num_srvcs 2\nsa_etm_max_num_event_subs 2", NULL);
	for (unsigned i = 1; i <= 3; i++) {
		struct inform_info info = interest_in(63 + i);
		int expected = i < 3 ? 0 : SA_STATUS(NO_RESOURCES);

		ck_assert_int_eq(try_service("h1", SA_SET, MASK_REGISTER, service("h1", i, 60, 0)),
				 expected);
		ck_assert_int_eq(ask_inform(on("h1"), &info), expected);
	}
	ck_assert_int_eq(try_service("h1", SA_SET, MASK_REGISTER, service("h1", 2, 60, 0)), 0);
	ck_assert_int_eq(try_service("h2", SA_SET, MASK_REGISTER, service("h2", 3, 60, 0)), 0);
	end();
}

static void subscribe(const char *name, struct inform_info info)
{
	ck_assert_int_eq(ask_inform(on(name), &info), 0);
}

TEST(ports_and_groups_that_come_and_go_are_reported_in_order)
{
	const unsigned order[] = { 66, 67, 65, 64 };
	struct asker *asker;

	begin("ft2 2 2 2", NULL, NULL);
	asker = on("h1");
	subscribe("h1", interest_in(ANY_TRAP));
	subscribe("h1", interest_in(ANY_TRAP));
	subscribe("h2", interest_in(65));
	join("h3", test_group(1), JOIN_FULL);
	sim_reboot(rig_node(rig, "h3"), NS_PER_SEC);
	rig_run(rig, 3 * NS_PER_SEC);
	ck_assert(on("h2")->num_reports == 1 && reports_of(on("h2"), 65, gid_of("h3")));
	ck_assert(reports_of(asker, 66, test_group(1)) == 1 &&
		  reports_of(asker, 67, test_group(1)) == 1);
	ck_assert(reports_of(asker, 65, gid_of("h3")) == 1 &&
		  reports_of(asker, 64, gid_of("h3")) == 1);
	ck_assert_uint_eq(reports_of(asker, 128, gid_of("leaf1")), 2);
	for (size_t i = 0, seen = 0; i < asker->num_reports; i++) {
		struct notice notice;

		notice_decode(asker->reports[i], &notice);
		if (notice.number == 128)
			continue;
		ck_assert(notice.number == order[seen++] && notice.is_generic && notice.type == 3);
		ck_assert(notice.producer == 4 && notice.issuer_lid == lid_of("h0"));
		ck_assert(gid_equal(gid_decode(asker->reports[i] + SMP_DATA_SIZE), gid_of("h0")));
	}
	end();
}

TEST(a_subscription_may_name_a_gid_or_lids_and_may_be_ended)
{
	struct inform_info by_gid = interest_in(129), by_lid = interest_in(129);

	begin("ft2 2 1 2", NULL, NULL);
	by_gid.gid = gid_of("leaf0");
	by_lid.lid_first = lid_of("leaf1");
	subscribe("h1", by_gid);
	subscribe("h2", by_lid);
	sim_raise_trap(rig_port(rig, "leaf0", 1), 129);
	sim_raise_trap(rig_port(rig, "leaf1", 1), 129);
	sim_raise_trap(rig_port(rig, "leaf1", 1), 130);
	rig_settle(rig);
	ck_assert(on("h1")->num_reports == 1 && reports_of(on("h1"), 129, gid_of("leaf0")));
	ck_assert(on("h2")->num_reports == 1 && reports_of(on("h2"), 129, gid_of("leaf1")));
	ck_assert_uint_eq(count_records(on("h3"), UMAD_SA_ATTR_INFORM_INFO_REC, 0, NULL, 0), 2);
	by_gid.subscribe = 0;
	ck_assert_int_eq(ask_inform(on("h2"), &by_gid), SA_STATUS(REQ_INVALID));
	subscribe("h1", by_gid);
	sim_raise_trap(rig_port(rig, "leaf0", 1), 129);
	rig_settle(rig);
	ck_assert_uint_eq(on("h1")->num_reports, 1);
	end();
}

TEST(a_report_is_repeated_and_a_deaf_subscriber_is_dropped)
{
	begin("star 4", NULL, NULL);
	for (const char *const *name = (const char *const[]){ "h1", "h2", "h3", NULL }; *name;
	     name++)
		subscribe(*name, interest_in(66));
	on("h1")->ignores_reports = on("h2")->ignores_reports = true;
	join("h0", test_group(1), JOIN_FULL);
	join("h0", test_group(2), JOIN_FULL);
	rig_run(rig, 10 * NS_PER_MS);
	ck_assert(on("h3")->num_reports == 2 && on("h2")->num_reports == 1);
	rig_run_until(rig, on("h2")->num_reports == 4);
	on("h2")->ignores_reports = false;
	rig_run(rig, 60 * NS_PER_SEC);
	ck_assert(reports_of(on("h2"), 66, test_group(1)) == 5 &&
		  reports_of(on("h2"), 66, test_group(2)) == 1);
	ck_assert_uint_eq(on("h1")->num_reports, 9);
	ck_assert_uint_eq(sa_counters(master->sm->sa)->subscriptions, 2);
	ck_assert_uint_eq(rig_logged(rig, "answers no Reports"), 1);

	sim_pull(port_of("h3"));
	rig_settle(rig);
	ck_assert_uint_eq(sa_counters(master->sm->sa)->subscriptions, 1);
	end();
}

TEST(many_deaf_subscribers_cost_the_others_no_report)
{
	const unsigned deaf = 60, all = 70;
	char names[71][8];

	begin("star 80", NULL, NULL);
	for (unsigned i = 1; i <= all; i++) {
		snprintf(names[i], sizeof(names[i]), "h%u", i);
		subscribe(names[i], interest_in(66));
		on(names[i])->ignores_reports = i <= deaf;
	}
	join("h0", test_group(1), JOIN_FULL);
	rig_run(rig, 10 * NS_PER_SEC);
	join("h0", test_group(2), JOIN_FULL);
	rig_run(rig, 10 * NS_PER_MS);
	for (unsigned i = deaf + 1; i <= all; i++)
		ck_assert_uint_eq(on(names[i])->num_reports, 2);
	rig_run(rig, 120 * NS_PER_SEC);
	ck_assert_uint_eq(sa_counters(master->sm->sa)->subscriptions, all - deaf);
	end();
}

TEST(traps_about_keys_go_only_to_those_with_the_sa_key)
{
	struct inform_info info = interest_in(257);

	begin("star 4", NULL, NULL);
	ck_assert_int_eq(ask_inform(on("h1"), &info), SA_STATUS(REQ_INVALID));
	subscribe("h1", interest_in(ANY_TRAP));
	on("h2")->key = 1;
	subscribe("h2", info);
	sim_raise_trap(port_of("h3"), 257);
	rig_settle(rig);
	ck_assert(!on("h1")->num_reports && reports_of(on("h2"), 257, gid_of("h3")) == 1);
	end();
}
