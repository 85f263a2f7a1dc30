/* Engine names, the GUID files, and tables from a file. */
#include <inttypes.h>
#include <stdio.h>

#include "routing/model/lid_order.h"
#include "routing/report/dump_write.h"
#include "routing/report/metrics.h"
#include "routing/verify/verify.h"
#include "tests/unit/routing_rig.h"

static char path[256];

static FILE *create_file(void)
{
	FILE *out;

	snprintf(path, sizeof(path), "%s/input", unit_scratch_dir());
	out = fopen(path, "w");
	ck_assert_ptr_nonnull(out);
	return out;
}

static const char *file_with(const char *text)
{
	FILE *out = create_file();

	fputs(text, out);
	fclose(out);
	return path;
}

static const char *dump_of(const struct routed *routed)
{
	FILE *out = create_file();

	route_dump_lfts(out, routed->graph, routed->result->tables);
	fclose(out);
	return path;
}

static void assert_refused(struct route_settings settings, const char *reason)
{
	struct error err;

	ck_assert_ptr_null(route_policy_create(&settings, &err));
	assert_contains(err.text, reason);
}

static const struct {
	const char *names;
	bool qos;
	const char *engine;
} choices[] = {
	{ NULL, false, "auto" },
	{ NULL, true, "auto" },
	{ "ftree,updn,no_fallback", true, "auto" },
	{ "dnup", false, "auto" },
	{ "dor", false, "auto" },
	{ "nue", true, "auto" },
	{ "sssp", true, "auto" },
	{ "dfsssp", false, "layered" },
	{ "lash, minhop", false, "layered" },
	{ "dfsssp", true, "auto" },
	{ "layered", true, "auto" },
	{ "minhop", true, "minhop" },
	{ "torus-2qos", false, "layered" },
};

TEST_LOOP(engine_names_select_an_engine_and_say_which, ARRAY_SIZE(choices))
{
	struct route_settings settings = { .engines = choices[_i].names,
					   .has_qos_classes = choices[_i].qos };
	struct routed r = rig_routed(rig_fabric("torus 5 1 1 1"), settings);
	struct route_policy *policy = rig_policy(settings);

	ck_assert_str_eq(r.result->engine, choices[_i].engine);
	if (settings.engines)
		assert_contains(strstr(route_policy_describe(policy), "selects"),
				choices[_i].engine);
	else
		ck_assert_str_eq(route_policy_describe(policy), "");
	route_policy_free(policy);
	rig_release(&r);
}

TEST(bad_engine_names_are_refused)
{
	assert_refused((struct route_settings){ .engines = "ftre" }, "did you mean ftree?");
	assert_refused((struct route_settings){ .engines = "updn,fastest" }, "\"fastest\"");
	assert_refused((struct route_settings){ .engines = "ar_updn" }, "lost; -R auto accepts");
	assert_refused((struct route_settings){ .engines = "file" }, "needs lfts_file");
}

TEST(minhop_warns_of_its_credit_loop)
{
	struct routed r = rig_routed(rig_fabric("torus 5 1 1 1"),
				     (struct route_settings){ .engines = "minhop" });

	assert_contains(r.result->warning, "credit loop over 5 cables");
	rig_release(&r);
}

TEST(bad_guid_files_are_refused_with_file_and_line)
{
	assert_refused((struct route_settings){ .root_guid_file = "/nonexistent/roots" },
		       "/nonexistent/roots: No such file");
	assert_refused((struct route_settings){ .cn_guid_file = file_with("0x12\n\nnode7\n") },
		       "input:3: \"node7\" is not a GUID");
}

TEST(a_guid_of_16_digits_is_hexadecimal_as_it_is_to_weftd)
{
	struct route_policy *policy = rig_policy((struct route_settings){
		.root_guid_file = file_with("0200000000100010\n,,\n0002c90300001234 spine\n") });

	ck_assert_uint_eq(policy->roots.count, 2);
	ck_assert_uint_eq(policy->roots.guids[0], 0x0200000000100010);
	ck_assert_uint_eq(policy->roots.guids[1], 0x0002c90300001234);
	route_policy_free(policy);
}

/* Writes the GUIDs of the named nodes as a Windows editor would. */
static const char *guid_file(const struct fabric *fabric, const char *const *names, size_t count)
{
	FILE *out = create_file();

	fputs("\xef\xbb\xbf# from the rack plan\r\n\r\n", out);
	for (size_t i = 0; i < count; i++) {
		const struct node *node = rig_node(fabric, names[i]);

		fprintf(out, " 0x%016" PRIx64 " # %s\r\n", end_port_of(&node->ports[1])->guid,
			names[i]);
	}
	fclose(out);
	return path;
}

static double worst_shift(const struct routed *r, const char *const *names, uint32_t count)
{
	uint32_t from[16], to[16];
	double worst = 1;

	for (uint32_t shift = 1; shift < count; shift++) {
		for (uint32_t i = 0; i < count; i++) {
			from[i] = rig_host(r, names[i]);
			to[i] = rig_host(r, names[(i + shift) % count]);
		}
		worst = MIN(worst,
			    route_pattern_bandwidth(r->graph, r->result->tables, from, to, count));
	}
	return worst;
}

/* Without the file, each pair of these hosts shares the cable down to its leaf. */
TEST_LOOP(listed_hosts_get_cables_of_their_own, 2)
{
	static const char *const names[] = { "h0", "h2", "h4", "h6", "h8", "h10" };
	struct routed plain = rig_routed(rig_fabric("ft2 3 2 4"), (struct route_settings){ 0 }), r;
	const char *file = guid_file(plain.fabric, names, ARRAY_SIZE(names));

	r = rig_routed(rig_fabric("ft2 3 2 4"),
		       (struct route_settings){ .cn_guid_file = _i ? file : NULL,
						.guid_routing_order_file = _i ? NULL : file });
	ck_assert_double_lt(worst_shift(&plain, names, ARRAY_SIZE(names)), 1);
	ck_assert_double_eq(worst_shift(&r, names, ARRAY_SIZE(names)), 1);
	rig_release(&plain);
	rig_release(&r);
}

TEST(roots_make_a_tree_of_what_does_not_look_like_one)
{
	static const char *const roots[] = { "spine0", "spine1" };
	struct routed plain = rig_routed(rig_fabric("ft2 4 2 1 --stray 40"),
					 (struct route_settings){ .engines = "layered" });
	struct routed r = rig_routed(
		rig_fabric("ft2 4 2 1 --stray 40"),
		(struct route_settings){ .engines = "layered",
					 .root_guid_file = guid_file(plain.fabric, roots, 2) });

	ck_assert_str_eq(plain.result->engine, "layered");
	ck_assert_str_eq(r.result->engine, "auto");
	rig_release(&plain);
	rig_release(&r);
}

TEST(dumped_tables_load_again_even_under_other_lids)
{
	struct routed first = rig_routed(rig_fabric("ft3 4 --cut 0.05"),
					 (struct route_settings){ 0 }),
		      second;
	struct fabric *renumbered = rig_fabric("ft3 4 --cut 0.05");

	for_each_node(node, renumbered)
		end_port_of(&node->ports[1])->info.lid =
			100 - end_port_of(&node->ports[1])->info.lid;
	second = rig_routed(renumbered, (struct route_settings){ .engines = "file",
								 .lfts_file = dump_of(&first) });
	ck_assert_str_eq(second.result->engine, "file");
	for (uint32_t sw = 0; sw < first.graph->num_switches; sw++)
		for (unsigned lid = 1; lid <= first.graph->top_lid; lid++)
			ck_assert_uint_eq(route_lft(first.result->tables, sw)[lid],
					  route_lft(second.result->tables, sw)[100 - lid]);
	rig_release(&first);
	rig_release(&second);
}

TEST(unsafe_dump_is_refused_unless_the_list_has_another_engine)
{
	struct routed ring = rig_routed(rig_fabric("torus 5 1 1 1"),
					(struct route_settings){ .engines = "minhop" }),
		      r;
	struct route_settings settings = { .engines = "file", .lfts_file = dump_of(&ring) };
	struct route_policy *policy = rig_policy(settings);
	struct error err;

	ck_assert_ptr_null(route_compute(
		&(struct route_request){ .graph = ring.graph, .policy = policy }, &err));
	assert_contains(err.text, "refuses the tables of engine file: credit loop");
	settings.engines = "file,ftree";
	r = rig_routed(rig_fabric("torus 5 1 1 1"), settings);
	assert_contains(r.result->warning, "using auto instead");
	route_policy_free(policy);
	rig_release(&ring);
	rig_release(&r);
}

#define TABLE "Unicast lids [0x0-0x2] of switch DR path slid 0; dlid 0; 0,1 guid 0x12 (leaf):\n"

static const char *const bad_dumps[][2] = {
	{ "", "holds no forwarding table" },
	{ "0x0001 001\n", "input:1: an entry before" },
	{ TABLE "0x0001 300\n", "input:2: expected a unicast LID" },
	{ TABLE "0xc000 001\n", "input:2: expected a unicast LID" },
	{ TABLE "0x0001\n", "input:2: expected a unicast LID" },
	{ TABLE "  Lid  Out   Destination\n       Port     Info \n1 valid lids dumped \n" TABLE,
	  "input:5: a second table" },
	/* Colours and no-break spaces do not hide what a line is. */
	{ "\033[1m" TABLE "\033[0m\u00a0Lid\u00a0Out\n0x0001\u00a0001\n" TABLE,
	  "input:4: a second table" },
	{ "Unicast lids [0-2] of switch Lid 1\n", "input:1: this table does not give" },
	{ "Switch 36 \"S-1\"\n", "input:1: not a line" },
};

TEST_LOOP(bad_dumps_are_refused_with_file_and_line, ARRAY_SIZE(bad_dumps))
{
	assert_refused((struct route_settings){ .engines = "file",
						.lfts_file = file_with(bad_dumps[_i][0]) },
		       bad_dumps[_i][1]);
}
