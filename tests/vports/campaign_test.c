/*
 * Functions migrate at random among tenant changes, reboots and the deaths of masters, and often
 * before the last event has been dealt with. VPORT_SEEDS says how many seeds run, from VPORT_SEED.
 */
#include "tests/vports/cloud.h"
#include "util/rng.h"

#define QUICK_SEEDS 12
#define EVENTS	    40
#define GUESTS	    10
#define TENANTS	    4

static const char *const hosts[] = { "h1", "h2", "h6", "h9", "h13" };
static const unsigned indexes[] = { 1, 2, 5, 130 };

static struct port *guests[GUESTS];
static struct daemon *standby;
static struct rng rng;

#define PICK(array) ((array)[rng_below(&rng, ARRAY_SIZE(array))])

/* A refusal leaves open whether the change was stored, so a controller asks until it succeeds. */
static void change_tenant(const struct port *port)
{
	unsigned tenant = 1 + rng_below(&rng, TENANTS);
	bool is_member = tenants_of(port) >> tenant & 1;
	uint64_t deadline = loop_now(rig->loop) + RIG_PATIENCE;

	while (!(is_member ? try_expel : try_admit)(port, tenant)) {
		if (loop_now(rig->loop) > deadline)
			rig_fail(rig, "refused for good: %s", last_outcome());
		rig_run(rig, NS_PER_SEC);
	}
}

static void move(struct port *guest)
{
	struct port *host = port_of(PICK(hosts));

	sim_start_function(guest, host, PICK(indexes));
}

static void move_any(void)
{
	move(PICK(guests));
}

static void kill_master(void)
{
	struct daemon *victim = master;

	rig_run_until(rig, is_warm(standby));
	move_any();
	rig_run(rig, rng_below(&rng, 3000) * NS_PER_US);
	daemon_kill(victim);
	move_any();
	if (rng_below(&rng, 2))
		rig_run_until(rig, is_master(standby));
	daemon_start(victim, NULL);
	/* Until the election has ended. */
	rig_run(rig, 30 * NS_PER_SEC);
	master = rig_converge(rig);
	standby = &rig->daemons[master == rig->daemons];
}

static void play_event(void)
{
	unsigned kind = rng_below(&rng, 20);

	if (kind < 6)
		move_any();
	else if (kind < 8)
		after_vport_smps(1 + rng_below(&rng, 20), move_any);
	else if (kind < 9)
		sim_stop_function(PICK(guests));
	else if (kind < 15)
		change_tenant(PICK(guests));
	else if (kind < 16)
		change_tenant(port_of(PICK(hosts)));
	else if (kind < 17)
		sim_reboot(rng_below(&rng, 4) ? rig_node(rig, PICK(hosts)) : rig_node(rig, "leaf2"),
			   NS_PER_SEC);
	else if (kind < 18)
		sim_retrain(port_of(PICK(hosts)), 10 * NS_PER_MS);
	else if (kind < 19)
		kill_master();
	else
		cloud_converge();
	rig_run(rig, (UINT64_C(1) << rng_below(&rng, 22)) * NS_PER_US);
}

TEST_LOOP(migrants_never_hold_another_tenants_key, unit_setting("VPORT_SEEDS", QUICK_SEEDS))
{
	rng.state = unit_setting("VPORT_SEED", 0) + _i;
	cloud_create(SMALL_TREE, rng.state);
	sim_conditions(rig->sim)->hop_ns = NS_PER_US;
	sim_conditions(rig->sim)->service_ns = 20 * NS_PER_US;
	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++) {
		struct sim_virtualization how = { .reading = sim_reading(
							  rng_below(&rng, SIM_READINGS)) };

		how.loses_traps = !rng_below(&rng, 4);
		sim_virtualize(port_of(hosts[i]), &how);
	}
	for (size_t i = 0; i < GUESTS; i++) {
		guests[i] =
			guest_create((struct sim_function){ .shares_lid = i < 2, .lid_index = i });
		move(guests[i]);
	}
	cloud_start(MANAGED);
	cloud_converge();
	standby = cloud_add_standby();
	sim_conditions(rig->sim)->loss = rng_below(&rng, 3) ? 0 : 0.02;
	for (int i = 0; i < EVENTS; i++)
		play_event();
	sim_conditions(rig->sim)->loss = 0;
	cloud_converge();
	cloud_end();
}
