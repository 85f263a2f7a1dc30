/*
 * Requests about tenants that overlap each other, among reboots, pulled cables, silent nodes,
 * reloads, kills and handovers of three managers. After every write, no packet may cross tenants.
 * CAMPAIGN_FIRST and CAMPAIGN_SEEDS choose the seeds.
 */
#include "sm/daemon/reload.h"
#include "tests/tenants/asking.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/rng.h"

#define DAEMONS	     3
#define HOSTS	     16
#define TENANTS	     3
#define EVENTS	     40
#define AT_ONCE	     4
#define QUICK_SEEDS  10
#define LEAF_HOSTS   0xf000 /* those of leaf3, which has no manager */
#define MANAGER_STEP 5
#define CALM	     (20 * NS_PER_SEC)

/* Sets of hosts have a bit for each. */
struct call {
	struct campaign *campaign;
	struct daemon *daemon;
	int tenant;
	unsigned grants, revokes;
	bool is_answered, is_acknowledged, is_void;
};

struct tenant {
	unsigned allowed;  /* may be members */
	unsigned promised; /* must be */
	unsigned served;   /* of those: were not pending */
};

struct campaign {
	struct rng rng;
	struct daemon *daemons[DAEMONS];
	struct port *hosts[HOSTS];
	struct call calls[EVENTS * AT_ONCE];
	size_t num_calls;
	struct tenant tenants[TENANTS];
	struct policy *acknowledged;
	unsigned disturbed, silent, pulled; /* the first: ever */
	bool has_file, leaf_is_silent, uplink_is_pulled;
	unsigned reloads;
};

static unsigned pick(struct campaign *c, unsigned bound)
{
	return rng_below(&c->rng, bound);
}

static bool has_manager(int host)
{
	return host % MANAGER_STEP == 0 && host / MANAGER_STEP < DAEMONS;
}

static uint16_t key_of(int tenant)
{
	return PKEY_FULL_MEMBER | (tenant + 1);
}

static bool holds(const struct port *port, uint16_t key)
{
	for (unsigned i = 0; i < port->node->partition_cap; i++)
		if (sim_pkey(port, i) == key)
			return true;
	return false;
}

/* Every member is a full one, so it takes one sender with the full key. */
static void check_sender(struct campaign *c, int from, uint16_t key, unsigned allowed_pairs,
			 unsigned others)
{
	if (!holds(c->hosts[from], key))
		return;
	for (int to = 0; to < HOSTS; to++)
		if (to != from && others >> to & 1 &&
		    !(allowed_pairs >> from & allowed_pairs >> to & 1) &&
		    sim_reaches(c->hosts[from], c->hosts[to], key, 0))
			rig_fail(rig, "h%d reaches h%d with %#x", from, to, key);
}

static void check_fabric(struct campaign *c)
{
	unsigned confined = 0;

	for (int t = 0; t < TENANTS; t++)
		confined |= c->has_file ? ~0U : c->tenants[t].served;
	for (int h = 0; h < HOSTS; h++)
		confined &= ~((unsigned)has_manager(h) << h);
	for (int h = 0; h < HOSTS; h++) {
		if (confined >> h & 1)
			check_sender(c, h, PKEY_FULL_MEMBER | PKEY_DEFAULT, 0, confined);
		for (int t = 0; t < TENANTS; t++) {
			check_sender(c, h, key_of(t), c->tenants[t].allowed, ~0U);
			if ((c->tenants[t].promised & ~c->disturbed) >> h & 1 &&
			    !holds(c->hosts[h], key_of(t)))
				rig_fail(rig, "h%d lacks %#x, which was acknowledged", h,
					 key_of(t));
		}
	}
}

static void check_write(const struct sim_write *write, void *arg)
{
	check_fabric(arg);
}

static bool is_named_in(const json_t *list, uint64_t guid)
{
	const json_t *each;
	size_t i;

	json_array_foreach(list, i, each)
		if (strtoull(json_is_string(each) ? json_string_value(each) :
						    json_text_of(each, "guid"),
			     NULL, 0) == guid)
			return true;
	return false;
}

/*
 * Later calls, and those that another manager has yet to answer, may come after @call. So may a
 * removal that has failed, unless it was repeated: the member would have stayed as it was.
 */
static void settle(struct campaign *c, const struct call *call, unsigned pending)
{
	struct tenant *tenant = &c->tenants[call->tenant];
	unsigned regranted = 0, revoked = 0;

	for (const struct call *other = c->calls; other < c->calls + c->num_calls; other++) {
		bool may_follow =
			other > call || (!other->is_answered && other->daemon != call->daemon);

		if (other->tenant != call->tenant || other == call || other->is_void)
			continue;
		regranted |= may_follow ? other->grants : 0;
		if (other->is_acknowledged && !may_follow)
			revoked &= ~other->revokes;
		else if (other->is_answered || may_follow)
			revoked |= other->revokes;
	}
	tenant->allowed &= ~(call->revokes & ~regranted);
	tenant->promised |= call->grants & ~revoked;
	tenant->served |= call->grants & ~revoked & ~pending;
}

static void check_replication(const struct call *call, const json_t *reply)
{
	for (int who = 0; who < DAEMONS; who++) {
		const struct daemon *other = call->campaign->daemons[who];
		const struct policy *policy = other->sm ? keeper_latest(other->sm->keeper) : NULL;

		if (other != call->daemon && is_warm(other) &&
		    !is_named_in(json_object_get(reply, "not_replicated"), other->port->guid))
			rig_assert(rig, policy && (long long)policy->generation >=
							  json_number_of(reply, "generation"));
	}
}

static void take_reply(json_t *reply, void *arg)
{
	struct call *call = arg;
	struct campaign *c = call->campaign;
	unsigned pending = 0;

	call->is_answered = true;
	call->is_acknowledged = !json_object_get(reply, "error");
	call->is_void = json_number_of(reply, "refusal") == TENANT_INVALID;
	log_info("* call %d: %s", (int)(call - c->calls),
		 call->is_acknowledged ? "acknowledged" : json_text_of(reply, "error"));
	for (int h = 0; h < HOSTS; h++)
		pending |=
			(unsigned)is_named_in(json_object_get(reply, "pending"), c->hosts[h]->guid)
			<< h;
	if (call->is_acknowledged) {
		check_replication(call, reply);
		policy_release(c->acknowledged);
		c->acknowledged = policy_hold(keeper_in_force(call->daemon->sm->keeper));
		settle(c, call, pending);
		check_fabric(c);
	}
	json_decref(reply);
}

static void send_call(struct campaign *c, struct daemon *daemon)
{
	static const enum tenant_action actions[] = {
		TENANT_ADD,    TENANT_ADD,    TENANT_ADD,     TENANT_ADD,   TENANT_REMOVE,
		TENANT_REMOVE, TENANT_REMOVE, TENANT_REPLACE, TENANT_DELETE
	};
	struct tenant_request *request =
		tenant_request_create(actions[pick(c, ARRAY_SIZE(actions))]);
	struct call *call = &c->calls[c->num_calls];
	unsigned named = pick(c, 1U << HOSTS);
	struct tenant *tenant;

	named &= pick(c, 1U << HOSTS);
	*call = (struct call){ .campaign = c, .daemon = daemon, .tenant = (int)pick(c, TENANTS) };
	request->pkey = call->tenant + 1;
	request->index0 = call->tenant ? pick(c, 8) == 0 : true;
	request->follows_members = true;
	tenant_request_reserve(request, HOSTS);
	for (int h = 0; h < HOSTS && request->action != TENANT_DELETE; h++)
		if (named >> h & 1)
			request->members[request->num_members++] =
				(struct tenant_member){ c->hosts[h]->guid, MEMBER_FULL };
	if (request->action == TENANT_ADD || request->action == TENANT_REPLACE)
		call->grants = named;
	if (request->action != TENANT_ADD)
		call->revokes = request->action == TENANT_REMOVE ? named : ~call->grants;
	tenant = &c->tenants[call->tenant];
	tenant->allowed |= call->grants;
	tenant->promised &= ~call->revokes;
	tenant->served &= ~call->revokes;
	log_info("* call %zu to %s about %#x: +%#x -%#x", c->num_calls++, daemon->port->node->name,
		 key_of(call->tenant), call->grants, call->revokes & ((1U << HOSTS) - 1));
	*tenants_submit(daemon->sm->tenants, request) = (struct deferred_reply){ take_reply, call };
}

static const char *write_files(struct campaign *c)
{
	char text[200];

	snprintf(text, sizeof(text), LIMITED_DEFAULT "file=0x10: ALL=limited, @h%u=full;\n",
		 c->reloads++ % HOSTS);
	return site_flags(NULL, c->has_file ? text : NULL);
}

/* A manager that has missed a change, and is alone, is the subject of the policy's own campaign. */
static bool has_heir(const struct campaign *c)
{
	for (int who = 0; who < DAEMONS; who++)
		if (c->daemons[who]->sm && keeper_has_stored(c->daemons[who]->sm->keeper) &&
		    policy_includes(keeper_latest(c->daemons[who]->sm->keeper), c->acknowledged))
			return true;
	return false;
}

static void strike_daemon(struct campaign *c, struct daemon *daemon)
{
	unsigned event = pick(c, 5);

	log_info("* %s: %s", daemon->port->node->name,
		 !daemon->sm ? "start" :
		 event < 3   ? "kill" :
		 event < 4   ? "stop" :
			       "reload");
	if (!daemon->sm) {
		daemon_start(daemon, NULL);
	} else if (event == 4) {
		write_files(c);
		manager_reload(daemon->sm);
	} else {
		(event < 3 ? daemon_kill : daemon_leave)(daemon);
		if (!has_heir(c))
			daemon_start(daemon, NULL);
	}
}

static void set_cable(struct port *port, bool is_pulled)
{
	if (is_pulled)
		sim_pull(port);
	else
		sim_mend(port);
}

static void strike_fabric(struct campaign *c)
{
	static const char *const names[] = { "reboot",		 "cable",	    "silence",
					     "silence of leaf3", "reboot of leaf3", "uplink" };
	unsigned event = pick(c, ARRAY_SIZE(names));
	int h = (int)pick(c, HOSTS);

	h += has_manager(h);
	log_info("* %s (h%d)", names[event], h);
	c->disturbed |= event < 3 ? 1U << h : event < 5 ? LEAF_HOSTS : 0;
	if (event == 0)
		sim_reboot(c->hosts[h]->node, (1 + pick(c, 2000)) * NS_PER_MS);
	else if (event == 1)
		set_cable(c->hosts[h], (c->pulled ^= 1U << h) >> h & 1);
	else if (event == 2)
		sim_silence(c->hosts[h]->node, (c->silent ^= 1U << h) >> h & 1);
	else if (event == 3)
		sim_silence(rig_node(rig, "leaf3"), c->leaf_is_silent = !c->leaf_is_silent);
	else if (event == 4)
		sim_reboot(rig_node(rig, "leaf3"), (1 + pick(c, 2000)) * NS_PER_MS);
	else
		set_cable(rig_port(rig, "leaf3", 5), c->uplink_is_pulled = !c->uplink_is_pulled);
}

static void strike(struct campaign *c)
{
	struct daemon *daemon = c->daemons[pick(c, DAEMONS)];
	unsigned event = pick(c, 10);

	for (int who = 0; who < DAEMONS; who++)
		if (is_master(c->daemons[who]) && pick(c, event < 2 ? 2 : 10))
			daemon = c->daemons[who];
	if (event < 2 || (event >= 4 && !daemon->sm))
		strike_daemon(c, daemon);
	else if (event < 4)
		strike_fabric(c);
	else
		for (unsigned count = 1 + pick(c, AT_ONCE); count; count--)
			send_call(c, daemon);
}

static uint64_t pick_pause(struct campaign *c)
{
	static const unsigned longest_us[] = { 1000, 5000, 50000, 1000000, 6000000 };

	return pick(c, longest_us[pick(c, ARRAY_SIZE(longest_us))]) * NS_PER_US;
}

static void begin_campaign(struct campaign *c, uint64_t seed)
{
	const char *flags;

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
	c->has_file = pick(c, 2);
	flags = write_files(c);
	for (int h = 0; has_manager(h); h += MANAGER_STEP) {
		struct daemon *daemon = rig_start_on(rig, c->hosts[h], flags);

		c->daemons[h / MANAGER_STEP] = daemon;
		if (h)
			rig_run_until(rig, is_warm(daemon));
		else
			rig_converge(rig);
	}
	rig_settle(rig);
	sim_on_write(rig->sim, check_write, c);
}

static void mend_everything(struct campaign *c)
{
	log_info("* the end");
	for (int h = 0; h < HOSTS; h++) {
		sim_silence(c->hosts[h]->node, false);
		if (c->pulled >> h & 1)
			sim_mend(c->hosts[h]);
	}
	sim_silence(rig_node(rig, "leaf3"), false);
	if (c->uplink_is_pulled)
		sim_mend(rig_port(rig, "leaf3", 5));
	for (int who = 0; who < DAEMONS; who++)
		if (!c->daemons[who]->sm)
			daemon_start(c->daemons[who], NULL);
}

static void check_end(struct campaign *c)
{
	c->disturbed = 0;
	check_fabric(c);
	for (size_t i = 0; i < c->num_calls; i++)
		rig_assert(rig, c->calls[i].is_answered);
	for (int who = 0; who < DAEMONS; who++) {
		rig_run_until(rig, c->daemons[who] == master || is_warm(c->daemons[who]));
		rig_assert(rig, keeper_latest(c->daemons[who]->sm->keeper)->id ==
					keeper_latest(master->sm->keeper)->id);
	}
}

static void play(uint64_t seed)
{
	struct campaign *c = xcalloc(1, sizeof(*c));

	begin_campaign(c, seed);
	for (int i = 0; i < EVENTS; i++) {
		strike(c);
		rig_run(rig, pick_pause(c));
	}
	mend_everything(c);
	rig_run(rig, CALM);
	master = rig_converge(rig);
	check_end(c);
	rig_destroy(rig);
	policy_release(c->acknowledged);
	free(c);
}

TEST_LOOP(no_packet_crosses_tenants_and_no_change_is_lost,
	  unit_setting("CAMPAIGN_SEEDS", QUICK_SEEDS))
{
	play(unit_setting("CAMPAIGN_FIRST", 0) + _i);
}

static const unsigned rare_seeds[] = {
	25,  /* a handover, and the last master's port is a full member of the default partition */
	56,  /* a switch answers again, and its hosts are still to be taken in */
	78,  /* hosts return with the keys of a tenant that was deleted meanwhile */
	312, /* a switch falls silent in the middle of a discovery */
};

TEST_LOOP(rare_faults_let_no_packet_cross, ARRAY_SIZE(rare_seeds))
{
	play(rare_seeds[_i]);
}
