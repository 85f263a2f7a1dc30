/*
 * Three managers with differing files, under a seeded series of edits, restarts, kills, lost state
 * folders and splits. Each membership is edited at most once, so every write can be judged by
 * itself. POLICY_SEED=n plays seed n alone, and POLICY_SEEDS=n that many from there.
 */
#include <inttypes.h>

#include "sm/daemon/reload.h"
#include "sm/ports/pkey_layout.h"
#include "tests/config/site.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/rng.h"

#define DAEMONS	     3
#define HOSTS	     16
#define TENANTS	     3
#define EVENTS	     16
#define QUICK_SEEDS  20
#define FIRST_PREFIX UINT64_C(0xfec0000000000000)
#define CALM	     (40 * NS_PER_SEC)

struct files {
	uint64_t prefix; /* 0 if it is not named */
	int lmc;	 /* -1 if it is not named */
	bool has_partitions, has_qos;
	uint16_t members[TENANTS]; /* a bit for each host */
};

struct act {
	struct campaign *campaign;
	enum {
		ACT_MEMBER,
		ACT_PREFIX,
		ACT_LMC,
		ACT_DRAIN
	} kind;
	int who, tenant, host;
	uint64_t value;
	size_t answered_at; /* the number of acts by then */
	bool is_copy, is_acknowledged, has_met_split;
	unsigned holders; /* a bit for each daemon that the reply vouched for, and that still has
			     its state */
};

struct host_state {
	uint64_t prefix;
	unsigned lid, lmc, tenants;
	bool is_full;
};

struct campaign {
	struct rng rng;
	struct daemon *daemons[DAEMONS];
	struct files files[DAEMONS];
	struct port *hosts[HOSTS];
	struct host_state first[HOSTS], last[HOSTS];
	struct act acts[EVENTS];
	size_t num_acts;
	unsigned priorities[DAEMONS];
	uint64_t joined_at; /* when the links between the parts have trained */
	bool is_split, has_lost_state;
};

static unsigned pick(struct campaign *c, unsigned bound)
{
	return rng_below(&c->rng, bound);
}

/* Returns the flags that name them. */
static const char *write_files(struct campaign *c, int who)
{
	const struct files *files = &c->files[who];
	static char flags[300];
	char name[32];
	FILE *out;

	snprintf(name, sizeof(name), "partitions%d.conf", who);
	out = fopen(site_path(name), "w");
	fputs(LIMITED_DEFAULT, out);
	for (int t = 0; t < TENANTS; t++) {
		fprintf(out, "t%d=%d: ALL_ROUTERS=full", t, t + 1);
		for (int h = 0; h < HOSTS; h++)
			if (files->members[t] >> h & 1)
				fprintf(out, ", %#" PRIx64 "=full", c->hosts[h]->guid);
		fputs(";\n", out);
	}
	fclose(out);
	snprintf(flags, sizeof(flags), "-F %s%d", site_path("weft.conf"), who);
	out = fopen(flags + strlen("-F "), "w");
	fprintf(out, "sm_priority %u\n", c->priorities[who]);
	if (files->has_partitions)
		fprintf(out, "partition_config_file %s\n", site_path(name));
	if (files->prefix)
		fprintf(out, "subnet_prefix %#" PRIx64 "\n", files->prefix);
	if (files->lmc >= 0)
		fprintf(out, "lmc %d\n", files->lmc);
	if (files->has_qos)
		fputs("qos TRUE\n", out);
	fclose(out);
	return flags;
}

static struct host_state state_of(const struct port *port)
{
	struct host_state state = { port->info.gid_prefix, port->info.lid, port->info.lmc, 0,
				    false };

	for (unsigned i = 0; i < port->node->partition_cap; i++) {
		unsigned number = sim_pkey(port, i) & PKEY_NUMBER_MASK;

		state.is_full |= sim_pkey(port, i) == PKEY_DEFAULT_FULL;
		if (number && number <= TENANTS)
			state.tenants |= 1U << (number - 1);
	}
	return state;
}

static const struct act *find_act(const struct campaign *c, const struct act *like)
{
	for (const struct act *act = c->acts; act < c->acts + c->num_acts; act++)
		if (act->kind == like->kind &&
		    (act->kind == ACT_MEMBER ?
			     act->tenant == like->tenant && act->host == like->host :
			     !like->value || act->value == like->value))
			return act;
	return NULL;
}

static bool has_manager(const struct campaign *c, const struct port *port)
{
	for (int who = 0; who < DAEMONS; who++)
		if (c->daemons[who]->port == port)
			return true;
	return false;
}

/* Once the only state folders that had an act are gone, nothing can be asked for it. */
static bool is_orphaned(const struct act *act)
{
	return act && !act->holders;
}

static bool has_orphan(const struct campaign *c, unsigned kind)
{
	for (const struct act *act = c->acts; act < c->acts + c->num_acts; act++)
		if (act->kind == kind && is_orphaned(act))
			return true;
	return false;
}

/* A subnet has one prefix, so when its parts join, one of them gets the other's. */
static bool parts_may_differ(const struct campaign *c)
{
	for (const struct act *act = c->acts; act < c->acts + c->num_acts; act++)
		if (act->kind == ACT_PREFIX && act->has_met_split)
			return true;
	return false;
}

static void check_host(struct campaign *c, int h)
{
	struct host_state now = state_of(c->hosts[h]), *last = &c->last[h];

	if (now.prefix != last->prefix &&
	    !find_act(c, &(struct act){ .kind = ACT_PREFIX, .value = now.prefix }) &&
	    !has_orphan(c, ACT_PREFIX) &&
	    !(now.prefix == c->first[h].prefix && parts_may_differ(c)))
		rig_fail(rig, "h%d got the prefix %#" PRIx64 ", which no act gave", h, now.prefix);
	if ((now.lid != last->lid || now.lmc != last->lmc) &&
	    !find_act(c, &(struct act){ .kind = ACT_LMC }))
		rig_fail(rig, "h%d got other LIDs without an act", h);
	if (now.is_full != last->is_full && !has_manager(c, c->hosts[h]))
		rig_fail(rig, "the default membership of h%d changed without an act", h);
	for (int t = 0; t < TENANTS; t++) {
		const struct act *act =
			find_act(c, &(struct act){ .kind = ACT_MEMBER, .tenant = t, .host = h });
		bool was_member = c->first[h].tenants >> t & 1, is_member = now.tenants >> t & 1;

		if (is_member == (last->tenants >> t & 1) || is_orphaned(act))
			continue;
		if (!act)
			rig_fail(rig, "the membership of h%d in t%d changed without an act", h, t);
		if (is_member == was_member &&
		    (was_member || !rig_logged(rig, "this is set aside")))
			rig_fail(rig, "the act on h%d in t%d was undone", h, t);
	}
	*last = now;
}

static void check_write(const struct sim_write *write, void *arg)
{
	struct campaign *c = arg;

	for (int h = 0; h < HOSTS; h++)
		if (c->hosts[h]->node == write->node)
			check_host(c, h);
}

static bool is_named_in(const json_t *list, const struct daemon *daemon)
{
	const json_t *manager;
	size_t i;

	json_array_foreach(list, i, manager)
		if (strtoull(json_text_of(manager, "guid"), NULL, 0) == daemon->port->guid)
			return true;
	return false;
}

/* A reload may take an earlier edit, and find that this one says nothing new. */
static bool has_changed(const json_t *reply, const struct act *act)
{
	static const char *const names[] = {
		[ACT_MEMBER] = "partitions", [ACT_PREFIX] = "subnet_prefix", [ACT_LMC] = "lmc"
	};
	const json_t *name;
	size_t i;

	json_array_foreach(json_object_get(reply, "changed"), i, name)
		if (!strcmp(json_string_value(name), names[act->kind]))
			return true;
	return act->kind == ACT_DRAIN;
}

static void remove_files(struct campaign *c, int who)
{
	c->files[who] = (struct files){ .lmc = -1 };
	write_files(c, who);
}

/* A manager that the actor has never met cannot be named, so those that are stopped do not count.
 */
static void note_reply(json_t *reply, void *arg)
{
	struct act *act = arg;
	struct campaign *c = act->campaign;

	act->answered_at = c->num_acts;
	act->is_acknowledged = json_object_get(reply, "generation") && has_changed(reply, act);
	for (int who = 0; act->is_acknowledged && who < DAEMONS; who++)
		if (c->daemons[who]->sm &&
		    !is_named_in(json_object_get(reply, "not_replicated"), c->daemons[who]) &&
		    peers_find(c->daemons[act->who]->sm->ha->peers, c->daemons[who]->port->guid))
			act->holders |= 1U << who;
	/* Left there, all of it would count as an edit one day. */
	if (act->is_copy && !act->is_acknowledged)
		remove_files(c, act->who);
	log_info("* act %d is %s", (int)(act - c->acts),
		 act->is_acknowledged ? "acknowledged" : "not acknowledged");
	json_decref(reply);
}

/* It is not waited for, so that faults come in the middle of it. */
static void send_request(struct act *act, json_t *request)
{
	struct deferred_reply *deferred;
	json_t *reply = api_execute(manager_api(act->campaign->daemons[act->who]->sm), request,
				    true, &deferred);

	if (reply)
		note_reply(reply, act);
	else
		*deferred = (struct deferred_reply){ note_reply, act };
	json_decref(request);
}

/* As an operator does who starts from what weft policy show prints. */
static bool copy_policy(struct campaign *c, int who)
{
	const struct manager *sm = c->daemons[who]->sm;
	const struct subnet_settings *policy = sm ? sm->core->policy : NULL;
	struct files *files = &c->files[who];

	if (!sm || !keeper_in_force(sm->keeper) || keeper_doubt(sm->keeper) ||
	    !policy->partitions->path || core_is_busy(sm->core) ||
	    !task_queue_is_empty(sm->reload->queue))
		return false;
	*files =
		(struct files){ policy->subnet_prefix, (int)policy->lmc, true, policy->qos, { 0 } };
	for (int h = 0; h < HOSTS; h++) {
		struct key_list keys = key_list_of(
			policy->partitions,
			&(struct partition_port){ c->hosts[h]->guid, NODE_CA, "", false, false });

		for (int t = 0; t < TENANTS; t++)
			files->members[t] |= (key_list_membership(&keys, t + 1) != MEMBER_NONE)
					     << h;
		key_list_clear(&keys);
	}
	return true;
}

static void edit(struct campaign *c, int who)
{
	static const unsigned kinds[] = { ACT_MEMBER, ACT_MEMBER, ACT_MEMBER, ACT_MEMBER,
					  ACT_MEMBER, ACT_PREFIX, ACT_PREFIX, ACT_DRAIN,
					  ACT_DRAIN,  ACT_LMC };
	struct act *act = &c->acts[c->num_acts];
	struct files *files = &c->files[who];

	*act = (struct act){ .campaign = c,
			     .who = who,
			     .has_met_split = c->is_split || loop_now(rig->loop) < c->joined_at,
			     .holders = 1U << who };
	act->kind = kinds[pick(c, ARRAY_SIZE(kinds))];
	act->tenant = (int)pick(c, TENANTS);
	act->host = (int)pick(c, HOSTS);
	act->value =
		act->kind == ACT_PREFIX ? FIRST_PREFIX + DAEMONS + c->num_acts : 1 + pick(c, 3);
	if (find_act(c, act) || (act->kind == ACT_DRAIN && !c->daemons[who]->sm))
		return;
	act->is_copy = act->kind != ACT_DRAIN && pick(c, 3) && copy_policy(c, who);
	log_info("* act %zu of kind %u on %s: t%d, h%d, %#" PRIx64 "%s", c->num_acts++, act->kind,
		 c->daemons[who]->port->node->name, act->tenant, act->host, act->value,
		 act->is_copy ? ", from the policy" : "");
	if (act->kind == ACT_MEMBER)
		files->members[act->tenant] = (files->members[act->tenant] & ~(1U << act->host)) |
					      (~c->first[act->host].tenants >> act->tenant & 1)
						      << act->host;
	else if (act->kind == ACT_PREFIX)
		files->prefix = act->value;
	else if (act->kind == ACT_LMC)
		files->lmc = (int)act->value;
	if (act->kind == ACT_DRAIN)
		send_request(act, json_pack("{s:s, s:o, s:b}", "command", "drain", "target",
					    json_sprintf("leaf%" PRIu64 ":6", act->value), "force",
					    true));
	else if (write_files(c, who) && c->daemons[who]->sm)
		send_request(act,
			     json_pack("{s:s, s:b}", "command", "reload", "force", act->is_copy));
}

/* Without a policy in reach, a manager would apply whatever its files name. */
static void lose_state(struct campaign *c, int who)
{
	remove_files(c, who);
	c->has_lost_state = true;
	free(c->daemons[who]->state_dir);
	c->daemons[who]->state_dir = xstrdup(unit_scratch_dir());
	for (struct act *act = c->acts; act < c->acts + c->num_acts; act++)
		act->holders &= ~(1U << who);
}

static void strike(struct campaign *c)
{
	static const char *const names[] = { "split",  "kill",		 "stop",
					     "SIGHUP", "lose the state", "edit" };
	unsigned event = pick(c, 9);
	int who = (int)pick(c, DAEMONS);
	struct daemon *daemon;

	for (int other = 0; other < DAEMONS; other++)
		if (is_master(c->daemons[other]) && pick(c, 2))
			who = other;
	daemon = c->daemons[who];
	if (event == 4 && c->has_lost_state)
		event = 1;
	log_info("* %s: %s", daemon->port->node->name,
		 !daemon->sm && event && event < 7 ? "start" :
						     names[MIN(event, ARRAY_SIZE(names) - 1)]);
	if (!event) {
		split_tree(rig, c->is_split = !c->is_split);
		c->joined_at = loop_now(rig->loop) + SIM_TRAINING_NS;
		for (struct act *act = c->acts; act < c->acts + c->num_acts; act++)
			act->has_met_split |= !act->is_acknowledged;
	} else if (!daemon->sm && event < 7) {
		daemon_start(daemon, NULL);
	} else if (event == 1) {
		daemon_kill(daemon);
	} else if (event == 2) {
		daemon_leave(daemon);
	} else if (event == 3) {
		manager_reload(daemon->sm);
	} else if (event == 4) {
		daemon_kill(daemon);
		lose_state(c, who);
	} else {
		edit(c, who);
	}
}

static uint64_t pick_pause(struct campaign *c)
{
	static const unsigned longest_us[] = { 3000, 50000, 1000000, 9000000 };

	return pick(c, longest_us[pick(c, ARRAY_SIZE(longest_us))]) * NS_PER_US;
}

static void pick_files(struct campaign *c, int who)
{
	struct files *files = &c->files[who];

	c->priorities[who] = pick(c, 3);
	files->prefix = pick(c, 2) ? FIRST_PREFIX + who : 0;
	files->lmc = (int)pick(c, 4) - 1;
	files->has_partitions = !who || pick(c, 3);
	files->has_qos = !pick(c, 3);
	for (int t = 0; t < TENANTS; t++)
		files->members[t] =
			who && pick(c, 2) ? c->files[0].members[t] : pick(c, 1U << HOSTS);
}

static void begin_campaign(struct campaign *c, uint64_t seed)
{
	static const char *const places[DAEMONS] = { "h0", "h5", "h10" };
	unsigned turn;

	rig = rig_create(SMALL_TREE, seed);
	c->rng.state = seed;
	sim_conditions(rig->sim)->hop_ns = NS_PER_US;
	sim_conditions(rig->sim)->service_ns = 5 * NS_PER_US;
	sim_conditions(rig->sim)->jitter_ns = 20 * NS_PER_US;
	for (int h = 0; h < HOSTS; h++) {
		char name[16];

		snprintf(name, sizeof(name), "h%d", h);
		c->hosts[h] = port_of(name);
	}
	turn = pick(c, DAEMONS);
	for (int who = 0; who < DAEMONS; who++) {
		pick_files(c, who);
		c->daemons[who] =
			rig_start(rig, places[(who + turn) % DAEMONS], write_files(c, who));
		if (who)
			continue;
		rig_converge(rig);
		for (int h = 0; h < HOSTS; h++)
			c->first[h] = c->last[h] = state_of(c->hosts[h]);
		sim_on_write(rig->sim, check_write, c);
	}
	rig_run(rig, 5 * NS_PER_SEC);
}

/* An edit that was answered after this one was made, or never, may have replaced it. */
static bool is_superseded(const struct campaign *c, const struct act *act, uint64_t value)
{
	const struct act *winner = find_act(c, &(struct act){ .kind = act->kind, .value = value });

	return winner && (c->acts + winner->answered_at > act || !winner->is_acknowledged ||
			  rig_logged(rig, "this is set aside"));
}

static void check_act(const struct campaign *c, const struct act *act)
{
	const struct host_state *host = &c->last[act->host];
	bool was_member = c->first[act->host].tenants >> act->tenant & 1, holds;
	char leaf[8];

	snprintf(leaf, sizeof(leaf), "leaf%u", (unsigned)act->value % 4);
	if (act->kind == ACT_MEMBER)
		holds = (host->tenants >> act->tenant & 1) != was_member ||
			(!was_member && rig_logged(rig, "this is set aside"));
	else if (act->kind == ACT_DRAIN)
		holds = routes_is_drained(master->sm->routes,
					  &fabric_find_node(subnet_fabric(master->sm->subnet),
							    rig_node(rig, leaf)->guid)
						   ->ports[6]);
	else
		holds = (act->kind == ACT_PREFIX || host->lmc) &&
			is_superseded(c, act, act->kind == ACT_PREFIX ? host->prefix : host->lmc);
	if (!holds)
		rig_fail(rig, "act %d was acknowledged, and is lost", (int)(act - c->acts));
}

static void play(uint64_t seed)
{
	struct campaign *c = xcalloc(1, sizeof(*c));

	begin_campaign(c, seed);
	for (int i = 0; i < EVENTS; i++) {
		strike(c);
		rig_run(rig, pick_pause(c));
	}
	log_info("* the end");
	split_tree(rig, false);
	for (int who = 0; who < DAEMONS; who++)
		if (!c->daemons[who]->sm)
			daemon_start(c->daemons[who], NULL);
	rig_run(rig, CALM);
	master = rig_converge(rig);
	for (int who = 0; who < DAEMONS; who++)
		rig_assert(rig, keeper_latest(c->daemons[who]->sm->keeper)->id ==
					keeper_latest(master->sm->keeper)->id);
	for (const struct act *act = c->acts; act < c->acts + c->num_acts; act++)
		if (act->is_acknowledged && !is_orphaned(act))
			check_act(c, act);
	rig_destroy(rig);
	free(c);
}

TEST_LOOP(only_acts_change_the_subnet_and_none_is_lost,
	  (int)unit_setting("POLICY_SEEDS", getenv("POLICY_SEED") ? 1 : QUICK_SEEDS))
{
	play(unit_setting("POLICY_SEED", 0) + _i);
}

static const uint64_t rare_seeds[] = {
	101206, /* a doubt ends while its overrides are being made */
	104516, /* the ports hold a prefix that an act has replaced */
	101095, /* a policy arrives while a first one is being made */
	200063, /* a part joins while an act is being replicated */
	200082, /* the last master returns without its state folder */
	200778, /* a doubt is passed on to a manager that has no history */
	200872, /* a part joins whose master this one has never met */
	201347, /* a reload follows a merge that is not yet in force */
	201365, /* the manager that is awaited is known only to the last master */
	201861, /* a policy from the fabric meets an older one from files */
	202618, /* a restart in a part that shows none of what was kept */
	205184, /* the master of the part that joins has a doubt */
	208329, /* a handover overtakes an act */
	300211, /* the master's snapshot changes while it is being read */
	310374, /* two ports have the last master's LID */
	310872, /* an act is applied by another master while its author waits */
	311992, /* an act is applied while the fabric is compared again */
	320051, /* a split, an act, a repair and a crash between two polls */
	323901, /* a merge ends just before a comparison */
	344063, /* an act restores the stored value of what was kept */
	345211, /* an outdated file matches what was kept */
	347924, /* a master in doubt stands by before it is polled */
	402462, /* a part that has missed a grant joins during a doubt */
};

TEST_LOOP(races_with_a_takeover_lose_no_act, ARRAY_SIZE(rare_seeds))
{
	play(rare_seeds[_i]);
}
