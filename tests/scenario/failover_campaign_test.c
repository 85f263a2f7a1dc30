/*
 * Three daemons under a seeded series of kills, stops, freezes, splits, lost MADs and priority
 * changes. FAILOVER_SEED=n plays seed n alone, and FAILOVER_SEEDS=n that many from there.
 */
#include "tests/scenario/failover_rig.h"

#include "util/rng.h"

#define DAEMONS	       3
#define EVENTS	       14
#define QUICK_SEEDS    20
#define FEW_PRIORITIES 3 /* so that there are ties */

/* Longer than the patience with a master of unknown kind, and every back-off after it. */
#define CALM (75 * NS_PER_SEC)

struct campaign {
	struct rig *rig;
	struct rng rng;
	struct daemon *daemons[DAEMONS];
	bool frozen[DAEMONS];
	bool split;
	unsigned *lids; /* by node, from the first convergence */
};

static unsigned pick(struct campaign *campaign, unsigned bound)
{
	return rng_below(&campaign->rng, bound);
}

static const char *pick_flags(struct campaign *campaign)
{
	static const char *const flags[FEW_PRIORITIES] = { "-p 0", "-p 1", "-p 2" };

	return flags[pick(campaign, FEW_PRIORITIES)];
}

static void freeze(struct campaign *campaign, int who, bool frozen)
{
	if (campaign->frozen[who] != frozen)
		sim_freeze(campaign->daemons[who]->transport, frozen);
	campaign->frozen[who] = frozen;
}

static void revive(struct campaign *campaign, int who)
{
	if (campaign->daemons[who]->sm)
		freeze(campaign, who, false);
	else
		daemon_start(campaign->daemons[who], pick_flags(campaign));
}

/* Half of the time the master, since that is where faults matter. */
static int pick_victim(struct campaign *campaign)
{
	for (int who = 0; who < DAEMONS; who++)
		if (is_master(campaign->daemons[who]) && pick(campaign, 2))
			return who;
	return (int)pick(campaign, DAEMONS);
}

static void strike(struct campaign *campaign)
{
	static const double losses[] = { 0, 0, 0.05, 0.2 };
	int who = pick_victim(campaign);
	struct daemon *daemon = campaign->daemons[who];
	unsigned event = pick(campaign, 8);

	log_info("event %u for %s", event, daemon->port->node->name);
	if (event == 0) {
		campaign->split = !campaign->split;
		split_tree(campaign->rig, campaign->split);
	} else if (event == 1) {
		sim_conditions(campaign->rig->sim)->loss =
			losses[pick(campaign, ARRAY_SIZE(losses))];
	} else if (event == 2 && daemon->sm) {
		daemon_kill(daemon);
		campaign->frozen[who] = false;
	} else if (!daemon->sm || campaign->frozen[who]) {
		revive(campaign, who);
	} else if (event == 3) {
		daemon_leave(daemon);
	} else if (event <= 5) {
		freeze(campaign, who, true);
	} else {
		set_priority(daemon, pick(campaign, FEW_PRIORITIES));
	}
}

/* From the middle of a handover to beyond the patience with a Weft master. */
static uint64_t pick_pause(struct campaign *campaign)
{
	static const unsigned longest_us[] = { 300, 20000, 1000000, 9000000 };

	return pick(campaign, longest_us[pick(campaign, ARRAY_SIZE(longest_us))]) * NS_PER_US;
}

/* Only the first daemon is on the small side of the split. */
static void judge_part(struct campaign *campaign, int first, int last)
{
	struct daemon *best = campaign->daemons[first];

	for (int who = first; who <= last; who++)
		if (election_outranks(core_self(campaign->daemons[who]->sm->core),
				      core_self(best->sm->core)))
			best = campaign->daemons[who];
	rig_assert(campaign->rig, is_master(best));
	await_master(best);
	for (int who = first; who <= last; who++)
		rig_assert(campaign->rig,
			   campaign->daemons[who] == best || is_warm(campaign->daemons[who]));
}

static unsigned lid_of(const struct node *node)
{
	return node->ports[!node_is_switch(node)].info.lid;
}

static void check_lid(const struct sim_write *write, void *arg)
{
	const struct campaign *campaign = arg;

	rig_assert(campaign->rig, lid_of(write->node) == campaign->lids[write->node->index]);
}

static void begin(struct campaign *campaign, uint64_t seed)
{
	static const char *const hosts[DAEMONS][2] = { { "h0", "spine0" },
						       { "h5", "leaf3" },
						       { "h6", "h10" } };
	struct rig *rig = campaign->rig = rig_create(SMALL_TREE, seed);

	campaign->rng.state = seed;
	sim_conditions(rig->sim)->hop_ns = NS_PER_US;
	sim_conditions(rig->sim)->service_ns = 5 * NS_PER_US;
	sim_conditions(rig->sim)->jitter_ns = 20 * NS_PER_US;
	for (int who = 0; who < DAEMONS; who++) {
		const char *host = hosts[who][pick(campaign, 4) == 0];

		campaign->daemons[who] = rig_start(rig, host, pick_flags(campaign));
		rig_run(rig, pick_pause(campaign) / 8);
	}
	rig_converge(rig);
	campaign->lids = calloc(sim_fabric(rig->sim)->num_nodes, sizeof(*campaign->lids));
	for_each_node(node, sim_fabric(rig->sim))
		campaign->lids[node->index] = lid_of(node);
	sim_on_write(rig->sim, check_lid, campaign);
}

TEST_LOOP(one_master_a_part_after_any_faults,
	  (int)unit_setting("FAILOVER_SEEDS", getenv("FAILOVER_SEED") ? 1 : QUICK_SEEDS))
{
	struct campaign campaign = { 0 };

	begin(&campaign, unit_setting("FAILOVER_SEED", 0) + _i);
	for (int i = 0; i < EVENTS; i++) {
		strike(&campaign);
		rig_run(campaign.rig, pick_pause(&campaign));
	}
	sim_conditions(campaign.rig->sim)->loss = 0;
	for (int who = 0; who < DAEMONS; who++)
		revive(&campaign, who);
	rig_run(campaign.rig, CALM);
	if (campaign.split)
		judge_part(&campaign, 0, 0);
	judge_part(&campaign, campaign.split, DAEMONS - 1);
	free(campaign.lids);
	rig_destroy(campaign.rig);
}
