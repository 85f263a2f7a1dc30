/* Reading the files: what is understood, and what is said about the rest. */
#include <unistd.h>

#include "routing/model/policy.h"
#include "sm/config/items.h"
#include "sm/config/options.h"
#include "sm/config/qos_policy.h"
#include "sm/ports/pkey_layout.h"
#include "tests/config/site.h"
#include "util/alloc.h"
#include "util/rng.h"

static struct sm_config config;
static char said[16384];

/* Loads @text as the file that @key names. Returns the number of errors, and fills said. */
static size_t load(const char *key, const char *text)
{
	struct report report = { 0 };
	size_t errors, length = 0;
	struct error err;

	if (config.sources)
		config_free(&config);
	config_init(&config);
	ck_assert_int_eq(config_set(&config, key, site_write("f", text), &err), 0);
	if (!strcmp(key, "qos_policy_file"))
		config_set(&config, "qos", "TRUE", &err);
	config_load(&config, &report);
	said[0] = '\0';
	for (size_t i = 0; i < report.count && length < sizeof(said); i++)
		length += snprintf(said + length, sizeof(said) - length, "%s\n",
				   report.lines[i].text);
	errors = report.errors;
	report_clear(&report);
	return errors;
}

#define CONF	   "config_file"
#define PARTITIONS "partition_config_file"
#define POLICY	   "qos_policy_file"

static const struct {
	const char *key, *text, *message;
} refused[] = {
	{ CONF, "\nsm_priority 99\n",
	  "f:2:13: sm_priority takes a number from 0 to 15, not \"99\"" },
	{ CONF, "qos maybe", "f:1:5: qos takes TRUE or FALSE" },
	{ CONF, "routing_engine ftre", "ftree" },
	{ CONF, "routing_engine ar_updn", "f:1:16:" },
	{ CONF, "lmc", "lmc needs a value" },
	{ CONF, "lmc 1 2", "not \"1 2\"" },
	{ CONF, "sweep_interval 010", "without a leading 0" },
	{ CONF, "part_enforce bath", "off, in, out or both" },
	{ CONF, "qos_sl2vl 0,1,16", "f:1:15: qos_sl2vl: expected a VL from 0 to 15" },
	{ CONF, "qos_vlarb_low 0:1,2", "a weight after VL 2" },
	{ CONF, "qos on\nqos_ca_sl2vl 15,1", "f:2:14: qos_ca_sl2vl discards SL 0" },
	{ CONF, "lmc 2 m_key 0xdeadbeef", "not \"2 m_key 0x........\"" },
	{ CONF, "cc_cct 0:1,4:2", "f:1:12: cc_cct: expected a shift of 0 to 3" },
	{ CONF, "cc_ca_cong_setting_ccti_min 16 1", "expected an SL of 0 to 15" },
	{ CONF, "cc_sw_cong_setting_victim_mask 0xfg", "up to 64 hexadecimal digits" },
	{ CONF, "vs_key_enable 2", "which Weft does not give" },
	{ CONF, "m_key_per_port TRUE", "set m_key" },
	{ CONF, "partition_config_file /nowhere/partitions.conf", "cannot read" },
	{ CONF, "partition_config_file /", "/" },
	{ CONF, "", "empty" },
	{ PARTITIONS, "a=1: 0x5=ful1;", "f:1:10: expected full, limited or both, found \"ful1\"" },
	{ PARTITIONS, "a=1: 0x5", "found the end of the file" },
	{ PARTITIONS, "a=1: 0x5\nb=2: 0x6;", "f:2:1:" },
	{ PARTITIONS, "a=1 0x5;", "f:1:3:" },
	{ PARTITIONS, "a=0x10000: ALL;", "expected a P_Key" },
	{ PARTITIONS, "a=0x8000: ALL;", "expected a P_Key" },
	{ PARTITIONS, "a=1: 0x10002c90300001234;", "up to 16 hexadecimal digits" },
	{ PARTITIONS, "a=1: ALL_CA;", "did you mean ALL_CAS?" },
	{ PARTITIONS, "a=1, ipoibb: ALL;", "did you mean ipoib?" },
	{ PARTITIONS, "a=1, ipoib, mtu=9000: ALL;", "an MTU" },
	{ PARTITIONS, "a=1, ipoib, rate=25: ALL;", "25Gb/s" },
	{ PARTITIONS, "a=1: mgid=fe80::1\nALL;", "a multicast GID" },
	{ PARTITIONS, "a=1: \"gpu*;", "closing quote" },
	{ PARTITIONS, "# a=1: ALL;\n", "defines no partition" },
	{ POLICY, "qos-ulps\ndefault: 0\n", "end-qos-ulps" },
	{ POLICY, "qos-ulps\nipoib: 1\nend-qos-ulps", "DEFAULT" },
	{ POLICY, "qos-ulps\ndefault: 16\nend-qos-ulps", "f:2:10:" },
	{ CONF, "partition_config_file", "needs a value" },
	{ CONF, "qos on\nqos_policy_file /nowhere/policy", "cannot read" },
	{ "guid2lid_file", "0x5 0xc000 0xc000", "f:1:5:" },
};

TEST_LOOP(a_bad_value_is_refused_with_file_line_and_a_suggestion, ARRAY_SIZE(refused))
{
	ck_assert_uint_gt(load(refused[_i].key, refused[_i].text), 0);
	assert_contains(said, refused[_i].message);
}

static const struct {
	const char *key, *text, *message;
} tolerated[] = {
	{ CONF, "max_op_vls 8", "f:1:12: max_op_vls takes a number from 1 to 5, so 8 counts as 5" },
	{ CONF, "max_op_vls 0", "counts as 1" },
	{ CONF, "vl_stall_count 0", "counts as 7" },
	{ CONF, "force_link_speed 255", "counts as 15" },
	{ CONF, "packet_life_time 0xff", "counts as 31" },
	{ CONF, "qos_sl2vl 0,1,2,3,4,5,6,7,0,1,2,3,4,5,6,7,0", "the rest is ignored" },
	{ CONF, "qos_vlarb_low 0:4,15:0", "none for VL 15" },
	{ CONF, "root_guid_file", "has no value" },
	{ CONF, "log_flags all\nconsole", "not at OpenSM's default: log_flags" },
	{ CONF, "root_guid_file /nowhere/roots", "going on without it" },
	{ CONF, "node_name_map_name /nowhere/map", "going on without it" },
	{ CONF, "prefix_routes_file /nowhere/routes", "going on without it" },
	{ CONF, "qos_policy_file /nowhere/policy", "going on without it" },
	{ CONF, "routing_engine ftree\nlfts_file /nowhere/tables", "" },
	{ "root_guid_file", "", "has no GUID" },
	{ "cn_guid_file", "# none yet\n", "has no GUID" },
	{ "guid_routing_order_file", "0x5\nnode7\n", "f:2:1: \"node7\" is neither a GUID" },
	{ "prefix_routes_file", "\n", "" },
	{ "node_name_map_name", "leaf1 0x5", "f:1:1: expected a node GUID" },
};

TEST_LOOP(what_opensm_runs_with_gets_a_warning_at_most, ARRAY_SIZE(tolerated))
{
	ck_assert_msg(!load(tolerated[_i].key, tolerated[_i].text), "%s", said);
	assert_contains(said, tolerated[_i].message);
}

TEST(a_number_that_is_too_large_counts_as_the_largest)
{
	load(CONF, "max_op_vls 1\nmax_op_vls 8");
	ck_assert_uint_eq(config.max_op_vls, 5);
}

TEST(a_lost_name_map_takes_no_names_away_and_is_an_error_if_partitions_go_by_it)
{
	char *text = xasprintf("node_name_map_name /nowhere/map\npartition_config_file %s\n",
			       site_write("p", "a=1: \"gpu*\";"));

	ck_assert_uint_eq(load(CONF, text), 1);
	free(text);
	ck_assert_uint_eq(load(CONF, "node_name_map_name /nowhere/map"), 0);
	ck_assert(!config_names_item(&config, ITEM_NAMES));
}

TEST(a_port_group_stands_for_its_guids)
{
	char *groups = xstrdup(site_write(
		"groups", "port-group\n name: other\n port-guid: 0x1\nend-port-group\n"
			  "port-group\n name: top row\n use: spines\n port-guid: 0x10, 0x20\n"
			  " port-guid-range: 0x30-0x31\nend-port-group\n"));
	char *text = xasprintf("pgrp_policy_file %s\nroot_guid_file %s\n", groups,
			       site_write("roots", "top row\n0002c90300001234 spine\n"));
	const uint64_t expected[] = { 0x10, 0x20, 0x30, 0x31, 0x0002c90300001234 };

	ck_assert_msg(!load(CONF, text) && !said[0], "%s", said);
	ck_assert_uint_eq(config.route_policies[0]->roots.count, ARRAY_SIZE(expected));
	ck_assert_mem_eq(config.route_policies[0]->roots.guids, expected, sizeof(expected));
	free(text);
	free(groups);
}

TEST(all_errors_are_told_in_one_go)
{
	char *text = xasprintf("lmc 9\nsm_sl x\npartition_config_file %s\n",
			       site_write("p", "a=1: x;\nb=2, mtu=7: ALL=fool;\nc=3: 0x1"));

	ck_assert_uint_eq(load(CONF, text), 6);
	free(text);
}

TEST(unknown_keys_warn_and_those_without_effect_get_one_line)
{
	ck_assert_uint_eq(
		load(CONF, "sm_priorty 3\nlog_flags 0x83\nsmp_threads 3\nvs_key_enable 0\n"), 0);
	assert_contains(said, "did you mean sm_priority?\n");
	assert_contains(said, "3 keys (2 of NVIDIA's) have no effect");
	assert_contains(said, "default: log_flags\n");
}

TEST(a_secret_sm_key_without_protection_gets_a_warning)
{
	load(CONF, "sm_key 0x77\nm_key 0x78\nm_key_protection_level 1\n");
	assert_contains(said, "any host can read sm_key");
	load(CONF, "sm_key 0x77\nm_key 0x78\nm_key_protection_level 2\n");
	ck_assert_ptr_null(strstr(said, "can read sm_key"));
}

TEST(a_missing_file_at_a_stock_path_is_no_file)
{
	if (!access("/usr/etc/opensm/partitions.conf", F_OK))
		return;
	ck_assert_uint_eq(load(CONF, "partition_config_file /usr/etc/opensm/partitions.conf"), 0);
	ck_assert_ptr_null(config.own.partitions->path);
	ck_assert_uint_eq(load(CONF, "partition_config_file /usr/etc/opensm/partition.conf"), 1);
}

TEST(files_as_people_save_them_read_like_clean_ones)
{
	uint64_t members, groups;
	struct port port = { 0 };
	struct qos_query query = { &port, &port, .pkey = 0x8005, .has_pkey = true };

	ck_assert_uint_eq(
		load(CONF, "\xef\xbb\xbfQOS\tYes # größer\r\n  Lmc 0X2\r\nsm_inactive on"), 0);
	ck_assert(config.own.qos && config.own.lmc == 2 && config.sm_inactive && !said[0]);

	load(PARTITIONS, "a=0x5, ipoib, mtu=5, rate=16: 0xab=full, ALL_CAS;\n");
	members = config.own.partitions->digest;
	groups = partitions_group_digest(config.own.partitions);
	ck_assert_uint_eq(load(PARTITIONS, "\xef\xbb\xbf# 存储\r\na\t= 0X8005 ,IPoIB,MTU=4096,\r\n"
					   "rate=100Gb/s :\r\n\t0XAB = FULL ,\r\n all_cas ;"),
			  0);
	ck_assert(config.own.partitions->digest == members &&
		  partitions_group_digest(config.own.partitions) == groups);

	ck_assert_uint_eq(load(POLICY, "\xef\xbb\xbfQOS-ULPS\r\n\tDefault:0 # é\r\n"
				       "IPoIB,pkey\t0X5:2\r\nEnd-QoS-ULPs"),
			  0);
	ck_assert_uint_eq(qos_policy_match(config.own.qos_policy, &query)->sl, 2);
	query.pkey++;
	ck_assert_uint_eq(qos_policy_match(config.own.qos_policy, &query)->sl, 0);
}

TEST(groups_take_their_flags_and_the_partitions_key)
{
	const struct partition *partition;

	ck_assert_uint_eq(load(PARTITIONS, "a=5, ipoib, mtu=4096, sl=1:\n mgid=ff12:401b::1, sl=2\n"
					   " mgid=ff12::7, Q_Key=0x11, rate=40G, scope=5\n ALL;"),
			  0);
	partition = partitions_find(config.own.partitions, 5);
	ck_assert(partition->num_groups == 3 && partition->sl == 1);
	ck_assert(partition->groups[0].mtu == 5 && partition->groups[0].qkey == 0xb1b);
	ck_assert(!memcmp(partition->groups[1].mgid, "\xff\x12\x40\x1b\x80\x05", 6));
	ck_assert(partition->groups[1].mtu == 5 && partition->groups[1].sl == 2);
	ck_assert(partition->groups[2].mgid[1] == 0x15 && partition->groups[2].rate == 7 &&
		  partition->groups[2].qkey == 0x11);
}

/* Damage may be refused or accepted, but a file that is cut short is never accepted in part. */
TEST_LOOP(damaged_files_do_no_harm, 3)
{
	static const char *const keys[] = { CONF, PARTITIONS, POLICY };
	static const char *const texts[] = {
		"qos TRUE\nqos_vlarb_low 0:1,1:2\nallowed_sm_guids 0x1,0x2\nm_key 0x5\nlog_flags 3\n",
		"a=5, ipoib, defmember=full, rate=40G:\nmgid=ff12:401b::1,sl=2\n0x7, \"g*\"=both, ALL;",
		("port-groups\nport-group\nname: a\nport-guid: 1-5\nport-name: n/P1\nend-port-group\n"
		 "end-port-groups\nqos-levels\nqos-level\nname: DEFAULT\nsl: 1\nend-qos-level\nend-qos-levels"),
	};
	char *text = xstrdup(texts[_i]);
	size_t length = strlen(text);
	struct rng rng = { _i };

	ck_assert_msg(!load(keys[_i], text), "%s", said);
	for (size_t cut = length - 1; _i && cut; cut--) {
		text[cut] = '\0';
		ck_assert_msg(load(keys[_i], text), "accepted: %s", text);
	}
	for (int round = 0; round < 300; round++) {
		memcpy(text, texts[_i], length);
		for (int edit = 0; edit < 3; edit++)
			text[rng_below(&rng, length)] = "\n\t ,:;=\"#-0xf\xc3"[rng_below(&rng, 14)];
		ck_assert(!load(keys[_i], text) || strstr(said, "/f"));
	}
	free(text);
}

#define TABLE_SIZE 8

static uint16_t random_key(struct rng *rng)
{
	return (1 + rng_below(rng, 9)) | (rng_below(rng, 2) ? PKEY_FULL_MEMBER : 0);
}

TEST(a_layout_holds_what_is_wanted_and_moves_nothing_that_stays)
{
	uint16_t table[TABLE_SIZE] = { PKEY_DEFAULT_FULL }, old[TABLE_SIZE];
	struct rng rng = { 1 };

	for (int round = 0; round < 2000; round++) {
		uint16_t keys[12] = { PKEY_DEFAULT };
		struct layout_rules rules = { TABLE_SIZE, rng_below(&rng, TABLE_SIZE + 1), 0, 0 };
		struct key_list wanted, held;
		size_t left_out;

		for (size_t i = rng_below(&rng, ARRAY_SIZE(keys)); i; i--)
			keys[i] = random_key(&rng);
		wanted = key_list_copy(keys, ARRAY_SIZE(keys));
		memcpy(old, table, sizeof(old));
		left_out = pkey_layout(table, &wanted, &rules);
		held = key_list_copy(table, TABLE_SIZE);
		ck_assert(held.count == MIN(wanted.count, TABLE_SIZE) && table[0] == PKEY_DEFAULT);
		ck_assert_uint_eq(left_out, wanted.count - held.count);
		for (unsigned i = 0; i < TABLE_SIZE; i++) {
			ck_assert(!table[i] || pkey_table_covers(keys, ARRAY_SIZE(keys), table[i]));
			for (size_t k = 0; k < wanted.count; k++)
				ck_assert(old[i] != wanted.keys[k] || table[i] == old[i]);
		}
		key_list_clear(&wanted);
		key_list_clear(&held);
	}
}
