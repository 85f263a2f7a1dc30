/* Congestion control, as the devices end up holding it. */
#include "sim/model/congestion.h"
#include "tests/config/site.h"
#include "util/alloc.h"
#include "util/json.h"

#define SETTINGS                                                                   \
	"cc_sw_cong_setting_control_map 0x14\ncc_sw_cong_setting_threshold 9\n"    \
	"cc_sw_cong_setting_marking_rate 7\ncc_sw_cong_setting_credit_mask 0xff\n" \
	"cc_ca_cong_setting_control_map 1\ncc_ca_cong_setting_ccti_timer 0 150\n"  \
	"cc_ca_cong_setting_ccti_timer 1 99\ncc_cct 0:0,1:5,2:9\n"
#define ON "congestion_control TRUE\n" SETTINGS

/* Three switches take one attribute each, and four adapters two. */
#define FABRIC	 "ft2 2 1 2"
#define ALL_SETS 11

static const char *const names[] = { "leaf0", "leaf1", "spine0", "h0", "h1", "h2", "h3" };

static struct sim_congestion *held_by(const char *name)
{
	return sim_congestion(rig_port(rig, name, 1));
}

static unsigned sets(void)
{
	unsigned count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		count += held_by(names[i])->sets;
	return count;
}

static bool is_set_up(const char *name)
{
	const struct sim_congestion *held = held_by(name);

	if (name[0] != 'h')
		return held->of_switch.threshold == 9 && held->of_switch.marking_rate == 7;
	return held->of_ca.entries[0].timer == 150 && held->table_limit == 2 &&
	       held->table[0][1] == CC_TABLE_ENTRY(1, 5);
}

static bool all_are_set_up(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!is_set_up(names[i]))
			return false;
	return true;
}

static struct daemon *start(const char *node, const char *text)
{
	char *flags = xasprintf("-F %s", site_write(node, text));
	struct daemon *daemon = rig_start(rig, node, flags);

	free(flags);
	return daemon;
}

static bool warns(struct daemon *daemon, const char *text)
{
	json_t *status = daemon_ask(daemon, "{\"command\":\"status\"}");
	char *warnings = json_dumps(json_object_get(status, "warnings"), 0);
	bool found = warnings && strstr(warnings, text);

	free(warnings);
	json_decref(status);
	return found;
}

static void reload_with(struct daemon *daemon, const char *text)
{
	site_write(daemon->port->node->name, text);
	manager_reload(daemon->sm);
	rig_settle(rig);
}

TEST(congestion_control_is_off_until_a_reload_turns_it_on)
{
	struct daemon *daemon;

	rig = rig_create(FABRIC, 1);
	daemon = start("h0", SETTINGS);
	rig_converge(rig);
	rig_assert(rig, !sets() && !held_by("h1")->gets);
	reload_with(daemon, ON);
	rig_assert(rig, all_are_set_up() && sets() == ALL_SETS);
	reload_with(daemon, ON "cc_sw_cong_setting_packet_size 2\n");
	rig_assert(rig, held_by("leaf1")->of_switch.packet_size == 2 && sets() == ALL_SETS + 3);
	reload_with(daemon, SETTINGS);
	rig_assert(rig, all_are_set_up() && sets() == ALL_SETS + 3);
	rig_destroy(rig);
}

TEST_LOOP(a_device_that_reboots_gets_its_congestion_control_again, 12)
{
	const char *name = (const char *[]){ "h3", "leaf1", "spine0", "leaf0" }[_i % 4];

	rig = rig_create(FABRIC, _i);
	start("h0", ON);
	rig_converge(rig);
	rig_assert(rig, all_are_set_up() && sets() == ALL_SETS);
	sim_reboot(rig_node(rig, name), (uint64_t[]){ 0, NS_PER_MS, 20 * NS_PER_SEC }[_i / 4]);
	rig_assert(rig, !is_set_up(name));
	rig_run(rig, 21 * NS_PER_SEC);
	rig_converge(rig);
	rig_assert(rig, all_are_set_up() && sets() == ALL_SETS);
	rig_destroy(rig);
}

TEST(a_new_master_sets_only_the_congestion_control_that_differs)
{
	struct daemon *standby;

	rig = rig_create(FABRIC, 1);
	master = start("h0", ON "sm_priority 9\n");
	rig_converge(rig);
	standby = start("h3", ON);
	rig_run(rig, 10 * NS_PER_SEC);
	rig_assert(rig, sets() == ALL_SETS && !warns(standby, "congestion control"));
	held_by("h2")->of_ca.entries[0].timer = 1;
	daemon_kill(master);
	rig_assert(rig, rig_converge(rig) == standby);
	rig_assert(rig, all_are_set_up() && sets() == ALL_SETS + 1);

	reload_with(standby, ON "sm_priority 5\n");
	master = start("h1", SETTINGS);
	rig_run_until(rig, warns(master, "congestion control"));
	rig_destroy(rig);
}

TEST(congestion_control_that_drifts_is_mended)
{
	rig = rig_create(FABRIC, 1);
	start("h0", ON "audit_period 60\n");
	rig_converge(rig);
	held_by("leaf1")->of_switch.threshold = 0;
	rig_run(rig, 200 * NS_PER_SEC);
	rig_assert(rig, all_are_set_up() && sets() == ALL_SETS + 1);
	rig_destroy(rig);
}

TEST(devices_without_congestion_control_or_with_another_key_are_named)
{
	struct sim_model model;
	struct daemon *daemon;

	rig = rig_create(FABRIC, 1);
	model = sim_model(rig_node(rig, "h1"));
	model.lacks_congestion_control = true;
	sim_set_model(rig_node(rig, "h1"), &model);
	held_by("h2")->key_info.key = 0x77;
	daemon = start("h0", ON);
	rig_converge(rig);
	rig_assert(rig, warns(daemon, "on 1 device, such as \\\"h1\\\"") &&
				warns(daemon, "not supported"));
	rig_assert(rig, warns(daemon, "wrong cc_key") && !is_set_up("h2") && is_set_up("h3"));
	reload_with(daemon, ON "cc_key 0x77\n");
	rig_assert(rig, is_set_up("h2") && !warns(daemon, "wrong cc_key"));
	rig_destroy(rig);
}
