/* PathRecord and MultiPathRecord. */
#include "tests/sa/fixture.h"

#include "mad/field.h"
#include "util/alloc.h"
#include "util/loop_virtual.h"

#define MASK_MTU      0x030000
#define MASK_RATE     0x0c0000
#define MASK_LIFETIME 0x300000

enum {
	ABOVE,
	BELOW,
	EXACTLY,
	BEST
};

static const struct {
	const char *name;
	unsigned code;
} rates[] = {
	{ "1xSDR", 2 },	 { "4xDDR", 6 },  { "4xFDR10", 7 }, { "4xFDR", 12 }, { "12xEDR", 18 },
	{ "2xEDR", 20 }, { "4xHDR", 17 }, { "4xNDR", 21 },  { "4xXDR", 23 }, { "8xXDR", 25 },
};

TEST_LOOP(a_path_has_the_rate_of_its_cables, ARRAY_SIZE(rates))
{
	char *fabric = xasprintf("ft2 2 1 1 --rate %s", rates[_i].name);
	enum link_speed speed;
	unsigned lanes;

	rig = rig_create(fabric, 1);
	ck_assert(rate_from_name(rates[_i].name, &lanes, &speed));
	sim_degrade(rig_port(rig, "spine0", 1), lanes, speed);
	start_master(NULL, NULL);
	ck_assert_uint_eq(path_between("h0", "h1").rate.value, rates[_i].code);
	free(fabric);
	end();
}

/* By the tables that the simulator's switches hold. */
static void narrow_to_route(const struct port *from, const struct port *to, unsigned *mtu,
			    unsigned *mbps)
{
	for (const struct port *out = from;;
	     out = &out->peer->node->ports[sim_lft(out->peer->node, to->info.lid)]) {
		*mtu = MIN(*mtu, out->info.neighbor_mtu);
		*mbps = MIN(*mbps, port_rate_mbps(out));
		if (out->peer == to)
			return;
	}
}

static void assert_paths_follow_the_tables(void)
{
	struct asker *asker = on("h1");
	size_t checked = 0, slowed = 0;

	count_records(asker, UMAD_SA_ATTR_PATH_REC, 0, NULL, 0);
	for (size_t i = 0; i < asker->count; i++) {
		unsigned mtu = 5, mbps = UINT32_MAX;
		const struct port *from, *to;
		struct path_record path;

		path_record_decode(asker_record(asker, i), &path);
		from = fabric_find_lid(sim_fabric(rig->sim), path.slid);
		to = fabric_find_lid(sim_fabric(rig->sim), path.dlid);
		if (from == to || !from->num || !to->num)
			continue;
		narrow_to_route(from, to, &mtu, &mbps);
		narrow_to_route(to, from, &mtu, &mbps);
		rig_assert(rig, path.mtu.value == mtu && sa_rate_mbps(path.rate.value) == mbps);
		checked++;
		slowed += mbps < MIN(port_rate_mbps(from), port_rate_mbps(to));
	}
	ck_assert_uint_eq(checked, 16 * 15);
	ck_assert(slowed && slowed < checked);
}

TEST_LOOP(a_path_has_the_least_mtu_and_rate_of_its_route_in_both_directions, 4)
{
	struct sim_model model;

	rig = rig_create("ft3 4 --shuffle", _i);
	model = sim_model(rig_node(rig, "leaf1-1"));
	model.mtu_cap = 4;
	sim_set_model(rig_node(rig, "leaf1-1"), &model);
	start_master(NULL, NULL);
	for_each_node(node, sim_fabric(rig->sim))
		for_each_external_port(port, node)
			if (port_is_isl(port) && (node->index * 5 + port->num) % 23 == (size_t)_i)
				sim_degrade(port, 4, port->num % 2 ? SPEED_FDR : SPEED_DDR);
	/* Before rebalancing moves the routes off the slow cables. */
	rig_settle(rig);
	rig_judge(rig, master->port);
	assert_paths_follow_the_tables();
	end();
}

TEST(a_live_link_with_a_small_mtu_limits_paths_and_joins)
{
	struct member_record record;

	begin("star 3", NULL, NULL);
	daemon_stop(master);
	port_of("h1")->info.neighbor_mtu = port_of("h1")->peer->info.neighbor_mtu = 3;
	daemon_start(master, NULL);
	rig_settle(rig);
	ck_assert_uint_eq(path_between("h2", "h1").mtu.value, 3);
	record = membership("h1", BROADCAST, JOIN_FULL);
	ck_assert_int_eq(ask_member(on("h1"), SA_SET, MASK_BROADCAST_JOIN, &record),
			 SA_STATUS(REQ_INVALID));
	rig_assert(rig, rig_logged(rig, "has an MTU of 1024, and multicast group") == 1);
	end();
}

/* The path has MTU code 5, 100 Gb/s and lifetime 18. A result of 0 is "no records". */
static const struct {
	uint64_t mask;
	struct selected asked;
	unsigned result;
} selections[] = {
	{ MASK_MTU, { ABOVE, 4 }, 5 },	      { MASK_MTU, { ABOVE, 5 }, 0 },
	{ MASK_MTU, { BELOW, 4 }, 3 },	      { MASK_MTU, { BELOW, 1 }, 0 },
	{ MASK_MTU, { EXACTLY, 2 }, 2 },      { MASK_MTU, { BEST, 0 }, 5 },
	{ 0x020000, { EXACTLY, 2 }, 5 },      { MASK_RATE, { ABOVE, 20 }, 16 },
	{ MASK_RATE, { ABOVE, 10 }, 0 },      { MASK_RATE, { BELOW, 7 }, 4 },
	{ MASK_RATE, { BELOW, 2 }, 0 },	      { MASK_RATE, { EXACTLY, 16 }, 16 },
	{ MASK_RATE, { EXACTLY, 17 }, 0 },    { MASK_RATE, { BEST, 0 }, 16 },
	{ MASK_LIFETIME, { BELOW, 10 }, 9 },  { MASK_LIFETIME, { ABOVE, 18 }, 0 },
	{ MASK_LIFETIME, { ABOVE, 17 }, 18 }, { MASK_LIFETIME, { EXACTLY, 12 }, 12 },
};

TEST(selectors_lower_a_value_or_rule_the_path_out)
{
	struct path_record path;

	begin("star 3", NULL, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(selections); i++) {
		uint64_t mask = selections[i].mask;
		struct selected *value = mask & MASK_MTU  ? &path.mtu :
					 mask & MASK_RATE ? &path.rate :
							    &path.lifetime;
		int status;

		path = (struct path_record){ .slid = lid_of("h1"), .dlid = lid_of("h2") };
		*value = selections[i].asked;
		status = ask_path(on("h1"), SA_GET, MASK_PATH_BY_LIDS | mask, &path);
		ck_assert_msg(selections[i].result ? !status && value->selector == EXACTLY &&
							     value->value == selections[i].result :
						     status == SA_STATUS(NO_RECORDS),
			      "row %zu gave status 0x%x and value %u", i, status, value->value);
	}
	path.mtu = (struct selected){ EXACTLY, 6 };
	ck_assert_int_eq(ask_path(on("h1"), SA_GET, MASK_PATH_BY_LIDS | MASK_MTU, &path),
			 SA_STATUS(REQ_INVALID));
	end();
}

TEST(loopback_and_back_to_back_paths_work)
{
	begin("pair", NULL, NULL);
	ck_assert_uint_eq(path_between("h1", "h1").lifetime.value, 0);
	ck_assert_uint_eq(path_between("h1", "h0").dlid, lid_of("h0"));
	ck_assert_uint_eq(join("h1", BROADCAST, JOIN_FULL), 0xc000);
	end();
}

TEST(with_lmc_paths_that_share_no_lid_come_first)
{
	struct path_record path, asked;

	begin("ft2 2 4 2", "lmc 2", NULL);
	asked = (struct path_record){ .sgid = gid_of("h1"), .dgid = gid_of("h2"), .num_paths = 4 };
	path = asked;
	ck_assert(!ask_path(on("h1"), SA_GET_TABLE, MASK_PATH_BY_GIDS, &path) &&
		  on("h1")->count == 16);
	ck_assert(!ask_path(on("h1"), SA_GET_TABLE, 0x100c, &asked) && on("h1")->count == 4);
	for (unsigned i = 0; i < 4; i++) {
		path_record_decode(asker_record(on("h1"), i), &path);
		ck_assert(path.slid == lid_of("h1") + i && path.dlid == lid_of("h2") + i);
	}
	/* The requester is known by any of its LIDs. */
	on("h1")->to.path_bits = 3;
	path = (struct path_record){ .slid = lid_of("h1") + 1, .dlid = lid_of("h2") + 3 };
	ck_assert_int_eq(ask_path(on("h1"), SA_GET, MASK_PATH_BY_LIDS, &path), 0);
	ck_assert(path.dlid == lid_of("h2") + 3 && gid_equal(path.dgid, gid_of("h2")));
	end();
}

static const char routed_fabric[] =
	"Switch 4 \"S-0000000000000010\" # \"sw\"\n"
	"[1] \"H-0000000000000020\"[1]\n[2] \"R-0000000000000030\"[1]\n[3] \"R-0000000000000040\"[1]\n\n"
	"Ca 1 \"H-0000000000000020\" # \"h0\"\n[1](21) \"S-0000000000000010\"[1]\n\n"
	"Rt 1 \"R-0000000000000030\" # \"east\"\n[1](31) \"S-0000000000000010\"[2]\n\n"
	"Rt 1 \"R-0000000000000040\" # \"west\"\n[1](41) \"S-0000000000000010\"[3]\n";

TEST(another_subnet_is_reached_through_its_router)
{
	char *settings = xasprintf("prefix_routes_file %s",
				   rig_file("routes", "fec0000000000002 41\nfec0000000000003 *\n"));
	struct path_record path;

	begin(routed_fabric, settings, NULL);
	path = (struct path_record){ .sgid = gid_of("h0"), .dgid = { 0xfec0000000000002, 9 } };
	ck_assert_int_eq(ask_path(on("h0"), SA_GET, MASK_PATH_BY_GIDS, &path), 0);
	ck_assert(path.dlid == lid_of("west") && path.hop_limit == 255 && path.dgid.guid == 9);
	path.dgid.prefix++;
	ck_assert(!ask_path(on("h0"), SA_GET, MASK_PATH_BY_GIDS, &path) &&
		  path.dlid == lid_of("east"));
	path.dgid.prefix++;
	ck_assert_int_eq(ask_path(on("h0"), SA_GET, MASK_PATH_BY_GIDS, &path),
			 SA_STATUS(NO_RECORDS));
	free(settings);
	end();
}

TEST(a_group_has_a_path_too)
{
	struct path_record path;

	begin("star 2", NULL, NULL);
	path = (struct path_record){ .sgid = gid_of("h1"), .dgid = BROADCAST };
	ck_assert_int_eq(ask_path(on("h1"), SA_GET, MASK_PATH_BY_GIDS, &path), 0);
	ck_assert(path.dlid == 0xc000 && path.mtu.value == 4 && path.slid == lid_of("h1"));
	end();
}

static int ask_multipath(unsigned num_paths, const struct gid *gids, unsigned sources,
			 unsigned destinations, size_t sent)
{
	uint8_t wire[MULTIPATH_HEADER_SIZE + 16 * GID_SIZE];

	multipath_header_encode(&(struct multipath_header){ .path.num_paths = num_paths,
							    .num_sources = sources,
							    .num_destinations = destinations },
				wire);
	for (size_t i = 0; i < sent; i++)
		gid_encode(gids[i], wire + MULTIPATH_HEADER_SIZE + i * GID_SIZE);
	return asker_call(on("h1"),
			  &(struct question){ SA_GET_MULTI, UMAD_SA_ATTR_MULTI_PATH_REC,
					      3 << 19 | 1 << 6, wire,
					      MULTIPATH_HEADER_SIZE + sent * GID_SIZE, 0 });
}

TEST(multipath_spreads_its_paths_over_the_pairs)
{
	struct path_record first, second;
	struct gid gids[16];

	begin("ft3 4", NULL, NULL);
	for (unsigned i = 0; i < 16; i++) {
		char name[8];

		snprintf(name, sizeof(name), "h%u", i);
		gids[i] = gid_of(name);
	}
	ck_assert(!ask_multipath(2, gids, 2, 2, 4) && on("h1")->count == 2);
	ck_assert_uint_eq(on("h1")->header.method, 0x94);
	ck_assert_uint_eq(on("h1")->header.attribute, UMAD_SA_ATTR_PATH_REC);
	path_record_decode(asker_record(on("h1"), 0), &first);
	path_record_decode(asker_record(on("h1"), 1), &second);
	ck_assert(first.slid != second.slid && first.dlid != second.dlid);
	/* This request takes two segments. */
	ck_assert(!ask_multipath(127, gids, 8, 8, 16) && on("h1")->count == 64);
	ck_assert_int_eq(ask_multipath(2, gids, 2, 2, 3), SA_STATUS(REQ_INVALID));
	gids[3].guid = 1;
	ck_assert_int_eq(ask_multipath(2, gids, 2, 2, 4), SA_STATUS(INVALID_GID));
	end();
}

/* Routing takes two seconds here, and hosts that keep their cables must notice nothing. */
TEST(path_queries_during_a_reroute)
{
	uint64_t deadline, sets;
	const char *far[] = { "h15", "h8", "h3" };

	begin("ft3 4", NULL, NULL);
	loop_virtual_set_job_time(rig->loop, 2 * NS_PER_SEC);
	sets = rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT);
	sim_pull(rig_port(rig, "leaf3-1", 3));
	deadline = loop_now(rig->loop) + 10 * NS_PER_SEC;
	for (unsigned i = 0; loop_now(rig->loop) < deadline; i++) {
		uint64_t asked = loop_now(rig->loop);

		ck_assert_uint_eq(path_between("h1", far[i % 3]).dlid, lid_of(far[i % 3]));
		ck_assert_uint_lt(loop_now(rig->loop) - asked, NS_PER_MS);
		rig_run(rig, 7 * NS_PER_MS);
	}
	ck_assert_uint_gt(rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT), sets);
	rig_converge(rig);
	end();
}

TEST(a_port_that_has_gone_has_no_path_until_it_is_back)
{
	struct path_record path;

	begin("ft2 2 1 2", NULL, NULL);
	path = path_between("h1", "h3");
	sim_pull(port_of("h3"));
	rig_converge(rig);
	ck_assert_int_eq(ask_path(on("h1"), SA_GET, MASK_PATH_BY_GIDS, &path),
			 SA_STATUS(NO_RECORDS));
	sim_mend(port_of("h3"));
	rig_settle(rig);
	ck_assert_uint_eq(path_between("h1", "h3").dlid, path.dlid);
	end();
}

TEST(a_path_has_the_gids_that_were_asked_for)
{
	struct path_record path;

	begin("ft2 2 1 1", "subnet_prefix 0xfec0000000000001", NULL);
	path = (struct path_record){ .sgid = { GID_LOCAL_PREFIX, port_of("h0")->guid },
				     .dgid = { GID_LOCAL_PREFIX, port_of("h1")->guid } };
	ck_assert(!ask_path(on("h0"), SA_GET, MASK_PATH_BY_GIDS, &path));
	ck_assert(path.sgid.prefix == GID_LOCAL_PREFIX && path.dgid.prefix == GID_LOCAL_PREFIX);
	ck_assert_uint_eq(path.dlid, lid_of("h1"));
	end();
}

TEST_LOOP(limits_on_the_rate_cap_paths_and_groups_alike, 5)
{
	static const struct {
		const char *setting;
		unsigned code;
	} limits[] = {
		{ "max_rate_enum 63", 21 },
		{ "max_rate_enum 16", 16 },
		{ "max_rate_enum 12", 12 },
		{ "use_original_extended_sa_rates_only TRUE", 18 },
		{ "use_original_extended_sa_rates_only TRUE\nmax_rate_enum 22", 18 },
	};
	struct member_record own, listed;

	begin("ft2 2 1 1 --rate 4xNDR", limits[_i].setting,
	      "Default=0x7fff, ipoib, rate=21: ALL=full;");
	ck_assert_uint_eq(path_between("h0", "h1").rate.value, limits[_i].code);
	own = membership("h1", test_group(1), JOIN_FULL);
	ck_assert(!ask_member(on("h1"), SA_SET, MASK_CREATE, &own));
	ck_assert_uint_eq(own.rate.value, limits[_i].code);
	listed = membership("h1", BROADCAST, JOIN_FULL);
	ck_assert(!ask_member(on("h1"), SA_SET, MASK_BROADCAST_JOIN, &listed));
	ck_assert_uint_eq(listed.rate.value, limits[_i].code);
	end();
}

static int ask_trace(const char *asker, uint64_t mask, const char *from, const char *to)
{
	uint8_t wire[PATH_RECORD_SIZE];

	path_record_encode(&(struct path_record){ .slid = lid_of(from), .dlid = lid_of(to) }, wire);
	return asker_call(on(asker), &(struct question){ UMAD_SA_METHOD_GET_TRACE_TABLE,
							 UMAD_SA_ATTR_TRACE_REC, mask, wire,
							 sizeof(wire), 0 });
}

static uint64_t traced_guid(size_t hop, unsigned byte)
{
	return bits_get(asker_record(on("h1"), hop), byte * 8, 64) ^ 0x55555555;
}

TEST(a_trace_names_each_node_and_the_ports_that_the_switches_use)
{
	const struct port *entry;

	begin("ft3 4", NULL, NULL);
	ck_assert_int_eq(ask_trace("h1", MASK_PATH_BY_LIDS, "h2", "h15"), 0);
	ck_assert_uint_eq(on("h1")->header.method, UMAD_SA_METHOD_GET_TABLE_RESP);
	ck_assert_uint_eq(on("h1")->count, 7);
	ck_assert_uint_eq(traced_guid(0, 28), port_of("h2")->guid);
	entry = port_of("h2")->peer;
	for (size_t hop = 1; hop < 6; hop++) {
		const uint8_t *record = asker_record(on("h1"), hop);

		ck_assert_uint_eq(record[11], NODE_SWITCH);
		ck_assert_uint_eq(traced_guid(hop, 12), entry->node->guid);
		ck_assert_uint_eq(record[44], entry->num);
		ck_assert_uint_eq(record[45], sim_lft(entry->node, lid_of("h15")));
		entry = entry->node->ports[record[45]].peer;
	}
	ck_assert_uint_eq(traced_guid(6, 28), port_of("h15")->guid);

	ck_assert_int_eq(ask_trace("h1", MASK_PATH_BY_LIDS, "leaf0-0", "h1"), 0);
	ck_assert_uint_eq(on("h1")->count, 2);
	ck_assert_int_eq(ask_trace("h1", MASK_PATH_BY_LIDS, "h1", "h1"), 0);
	ck_assert_uint_eq(on("h1")->count, 1);
	ck_assert_int_eq(ask_trace("h1", 1 << PATH_SLID, "h1", "h2"), SA_STATUS(INSUF_COMPS));
	end();
}

TEST(a_trace_shows_no_node_of_another_tenant)
{
	begin("ft2 2 1 2", NULL,
	      "Default=0x7fff: ALL=limited, ALL_SWITCHES=full, SELF=full;\nred=1: \"h1\"=full, \"h3\"=full;\n");
	ck_assert_int_eq(ask_trace("h1", MASK_PATH_BY_LIDS, "h1", "h3"), 0);
	ck_assert_uint_eq(on("h1")->count, 5);
	ck_assert_int_eq(ask_trace("h2", MASK_PATH_BY_LIDS, "h1", "h3"), 0);
	ck_assert_uint_eq(on("h2")->count, 0);
	end();

	begin("ft2 2 1 2", NULL, "Default=0x7fff: ALL=limited, SELF=full;\nred=1: ALL_CAS=full;\n");
	path_between("h1", "h3");
	ck_assert_int_eq(ask_trace("h1", MASK_PATH_BY_LIDS, "h1", "h3"), 0);
	ck_assert_uint_eq(on("h1")->count, 0);
	end();
}
