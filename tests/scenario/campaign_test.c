/*
 * Random faults on random fabrics. Throughout: no loop, no violation, no data between two tenants,
 * and no LID changes under a port that is in use. Once all is mended: one master, converged, every
 * host in its groups, and each tenant as its file says.
 *
 * CAMPAIGN_SEEDS=N runs that many seeds, from CAMPAIGN_FIRST.
 */
#include "tests/config/site.h"

#include <inttypes.h>

#include "fabric/names.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/rng.h"

#define QUICK_SEEDS 24
#define FAULTS	    12
#define MAX_DAEMONS 3

static const char *const shapes[] = {
	"ft2 3 2 2 2",	   "ft2 4 3 2 --cut 0.1", "ft3 4",	  "ft3 4 --stray 3", "dfplus 3 2",
	"dragonfly 2 1 1", "torus 3 3 1 1",	  "hyperx 3 2 1", "random 7 4 1",    "star 4",
};

struct campaign {
	struct rig *rig;
	struct fabric *fabric;
	struct rng rng;
	uint16_t *lids;	      /* by node index: that of an adapter while it is Active */
	bool had_two_masters; /* which may have given one LID to two ports */
	struct port *daemon_ports[MAX_DAEMONS];
	bool frozen[MAX_DAEMONS];
	const struct port *last_writer;
	bool may_have_lost_joins; /* a master was killed, or another took its place */
	bool has_tenants;
	uint64_t members; /* bit n % 64: the host with index n is in its tenant's partition */
};

static unsigned below(struct campaign *c, unsigned bound)
{
	return rng_below(&c->rng, bound);
}

static bool runs_daemon(const struct campaign *c, const struct node *node)
{
	for (size_t i = 0; i < MAX_DAEMONS && c->daemon_ports[i]; i++)
		if (c->daemon_ports[i]->node == node)
			return true;
	return false;
}

static bool is_host(const struct campaign *c, const struct node *node)
{
	return !node_is_switch(node) && !runs_daemon(c, node);
}

static unsigned tenant_of(const struct node *host)
{
	return host->index % 2;
}

static bool is_member(const struct campaign *c, const struct node *host)
{
	return c->members >> host->index % 64 & 1;
}

/* The keys change too, so that reloads both take away and grant. Returns weftd's flags. */
static const char *write_tenants(struct campaign *c)
{
	char text[8192] = LIMITED_DEFAULT, *end = text + strlen(text);

	c->members = rng_next(&c->rng);
	c->members |= rng_next(&c->rng);
	for (unsigned tenant = 0; tenant < 2; tenant++) {
		end += sprintf(end, "t%u=%u: SELF=limited", tenant, 1 + tenant + 2 * below(c, 2));
		for_each_node(node, c->fabric)
			if (is_host(c, node) && tenant_of(node) == tenant && is_member(c, node))
				end += sprintf(end, ", 0x%" PRIx64 "=full", node->ports[1].guid);
		end += sprintf(end, ";\n");
	}
	return site_flags(NULL, text);
}

/* A switch or an adapter without a daemon. */
static struct node *any_node(struct campaign *c, bool is_switch)
{
	for (;;) {
		struct node *node = c->fabric->nodes[below(c, c->fabric->num_nodes)];

		if (node_is_switch(node) == is_switch && !runs_daemon(c, node))
			return node;
	}
}

static struct port *any_switch_port(struct campaign *c)
{
	struct node *node = any_node(c, true);

	return &node->ports[1 + below(c, node->num_ports)];
}

static void pull_cable(struct campaign *c)
{
	struct port *port = any_switch_port(c);

	log_info("* pull %s", port_label(port).text);
	sim_pull(port);
}

static void mend_cables(struct campaign *c)
{
	log_info("* mend all cables");
	for_each_node(node, c->fabric)
		for_each_external_port(port, node)
			if (!port->peer)
				sim_mend(port);
}

static void reboot_node(struct campaign *c)
{
	struct node *node = any_node(c, below(c, 2));

	log_info("* reboot %s", node->name);
	sim_reboot(node, NS_PER_MS << below(c, 13));
}

static void silence_node(struct campaign *c)
{
	struct node *node = any_node(c, below(c, 2));

	log_info("* silence %s", node->name);
	sim_silence(node, true);
}

static void end_silence(struct campaign *c)
{
	log_info("* end all silence");
	for_each_node(node, c->fabric)
		sim_silence(node, false);
}

static void change_loss(struct campaign *c)
{
	unsigned percent = below(c, 2) * 5;

	log_info("* lose %u%%", percent);
	sim_conditions(c->rig->sim)->loss = percent / 100.0;
}

static void duplicate_guid(struct campaign *c)
{
	struct node *copy = any_node(c, false), *original = any_node(c, false);

	/* Whoever has a tenant's GUID is that tenant. */
	if (tenant_of(copy) != tenant_of(original))
		return;
	log_info("* %s gets the GUIDs of %s for a while", copy->name, original->name);
	sim_power(copy, false);
	sim_set_guids(copy, original->guid, original->ports[1].guid);
	sim_power(copy, true);
	rig_run(c->rig, NS_PER_MS << below(c, 12));
	sim_power(copy, false);
	sim_set_guids(copy, copy->guid, copy->ports[1].guid);
	sim_power(copy, true);
}

static void storm_of_traps(struct campaign *c)
{
	struct port *port = any_switch_port(c);

	log_info("* traps from %s", port_label(port).text);
	for (unsigned i = 0; i < 50; i++) {
		sim_raise_trap(port, 128 + i % 2);
		rig_run(c->rig, NS_PER_MS);
	}
}

static void revive(struct campaign *c, size_t who)
{
	struct daemon *daemon = &c->rig->daemons[who];

	log_info("* revive the daemon on %s", daemon->port->node->name);
	if (!daemon->sm)
		daemon_start(daemon, NULL);
	else if (c->frozen[who])
		sim_freeze(daemon->transport, false);
	c->frozen[who] = false;
}

static void strike_daemon(struct campaign *c)
{
	static const char *const ways[] = { "kill", "kill", "stop", "freeze" };
	size_t who = below(c, c->rig->num_daemons), way = below(c, ARRAY_SIZE(ways));
	struct daemon *daemon = &c->rig->daemons[who];

	if (!daemon->sm || c->frozen[who]) {
		revive(c, who);
		return;
	}
	log_info("* %s the daemon on %s", ways[way], daemon->port->node->name);
	c->may_have_lost_joins |= way < 2 && daemon->port == c->last_writer;
	if (way < 2)
		daemon_kill(daemon);
	else if (way == 2)
		daemon_leave(daemon);
	else
		sim_freeze(daemon->transport, c->frozen[who] = true);
}

static void reload_all(struct campaign *c)
{
	for (size_t i = 0; i < c->rig->num_daemons; i++)
		if (c->rig->daemons[i].sm && !c->frozen[i])
			assert_contains(ask_reload(&c->rig->daemons[i], false), "\"errors\":[]");
}

static void change_tenants(struct campaign *c)
{
	log_info("* reload");
	if (c->has_tenants)
		write_tenants(c);
	reload_all(c);
}

static void (*const faults[])(struct campaign *c) = {
	pull_cable,	pull_cable,    pull_cable,    mend_cables,    reboot_node,
	reboot_node,	silence_node,  end_silence,   change_loss,    duplicate_guid,
	storm_of_traps, strike_daemon, strike_daemon, change_tenants,
};

static void note_masters(struct campaign *c, const struct port *writer)
{
	for (size_t i = 0; i < c->rig->num_daemons; i++) {
		struct daemon *other = &c->rig->daemons[i];

		c->had_two_masters |= other->port != writer && other->sm &&
				      manager_status(other->sm).self.state == SM_MASTER;
	}
}

static void check_isolation(struct campaign *c, struct node *host)
{
	if (!c->has_tenants || !is_host(c, host))
		return;
	for_each_node(other, c->fabric)
		if (is_host(c, other) && tenant_of(other) != tenant_of(host) &&
		    (ports_talk(&host->ports[1], &other->ports[1]) ||
		     ports_talk(&other->ports[1], &host->ports[1])))
			rig_fail(c->rig, "%s and %s reach each other", host->name, other->name);
}

static void check_lid(struct campaign *c, const struct sim_write *write)
{
	const struct port *port = &write->node->ports[1];
	uint16_t *lid = &c->lids[write->node->index];

	note_masters(c, write->sender);
	if (port->info.state == PORT_ACTIVE && *lid && *lid != port->info.lid &&
	    !c->had_two_masters)
		rig_fail(c->rig, "%s went from LID %u to %u", write->node->name, *lid,
			 port->info.lid);
	*lid = port->info.state == PORT_ACTIVE ? port->info.lid : 0;
}

static void check_write(const struct sim_write *write, void *arg)
{
	bool is_port = write->attribute == UMAD_SM_ATTR_PORT_INFO;
	struct campaign *c = arg;

	c->may_have_lost_joins |= c->last_writer && c->last_writer != write->sender;
	c->last_writer = write->sender;
	if (is_port && !node_is_switch(write->node))
		check_lid(c, write);
	if (!is_port && write->attribute != UMAD_SM_ATTR_PKEY_TABLE)
		return;
	check_isolation(c, write->node);
	for_each_external_port(port, write->node)
		if (port->peer &&
		    port->num == (is_port ? write->modifier & 0xff : write->modifier >> 16))
			check_isolation(c, port->peer->node);
}

static void start_programs(struct campaign *c)
{
	unsigned daemons = 1 + below(c, MAX_DAEMONS);
	const char *flags;

	for (unsigned i = 0; i < daemons; i++)
		c->daemon_ports[i] = &any_node(c, false)->ports[1];
	c->has_tenants = below(c, 2);
	flags = c->has_tenants ? write_tenants(c) : "";
	for (unsigned i = 0; i < daemons; i++)
		rig_start_on(c->rig, c->daemon_ports[i], flags);
	for_each_node(node, c->fabric)
		if (is_host(c, node))
			sim_start_host(&node->ports[1], !below(c, 4));
}

static void set_up(struct campaign *c, unsigned seed)
{
	char *spec;
	struct sim_conditions *conditions;

	*c = (struct campaign){ .rng = { seed } };
	spec = xasprintf("%s --shuffle --seed %u", shapes[below(c, ARRAY_SIZE(shapes))], seed + 1);
	c->rig = rig_create(spec, seed);
	c->fabric = sim_fabric(c->rig->sim);
	c->lids = xcalloc(c->fabric->num_nodes, sizeof(*c->lids));
	free(spec);

	sim_mix_models(c->rig->sim);
	conditions = sim_conditions(c->rig->sim);
	conditions->hop_ns = 200;
	conditions->service_ns = 20 * NS_PER_US;
	conditions->jitter_ns = below(c, 2) * NS_PER_MS;
	conditions->vl15_queue = 8;
	sim_watch_loops(c->rig->sim, true);
	sim_on_write(c->rig->sim, check_write, c);
	start_programs(c);
}

static void mend_everything(struct campaign *c)
{
	mend_cables(c);
	end_silence(c);
	sim_conditions(c->rig->sim)->loss = 0;
	for (size_t i = 0; i < c->rig->num_daemons; i++)
		revive(c, i);
	reload_all(c);
	rig_run(c->rig, 15 * NS_PER_SEC);
}

/* Tenants are limited members of the partition in which hosts look for each other, in vain. */
static bool hosts_are_settled(const struct campaign *c)
{
	for_each_node(node, c->fabric) {
		const struct sim_host *host = sim_host(&node->ports[!node_is_switch(node)]);

		if (host && (host->groups != SIM_HOST_GROUPS || !(host->settled || c->has_tenants)))
			return false;
	}
	return true;
}

/* No manager can learn of a join that it has missed from a port without ClientReregister. */
static bool may_be_forgotten(const struct campaign *c, const struct port *port)
{
	return c->may_have_lost_joins && !port_has(port, CAP_CLIENT_REREGISTER);
}

static void judge_pair(struct campaign *c, const struct node *a, const struct node *b)
{
	const struct port *from = &a->ports[1], *to = &b->ports[1];
	bool may_talk = !c->has_tenants ||
			(tenant_of(a) == tenant_of(b) && is_member(c, a) && is_member(c, b));

	if (ports_talk(from, to) != may_talk)
		rig_fail(c->rig, "%s %s %s", a->name, may_talk ? "misses" : "reaches", b->name);
	if (may_be_forgotten(c, from) || may_be_forgotten(c, to))
		return;
	if (!c->has_tenants && sim_multicast_copies(from, sim_host(from)->mlids[0], to) != 1)
		rig_fail(c->rig, "a broadcast from %s does not reach %s once", a->name, b->name);
}

static void judge_hosts(struct campaign *c)
{
	rig_run_until(c->rig, hosts_are_settled(c));
	rig_converge(c->rig);
	for_each_node(node, c->fabric) {
		if (!is_host(c, node))
			continue;
		for_each_node(other, c->fabric)
			if (other != node && is_host(c, other))
				judge_pair(c, node, other);
	}
}

TEST_LOOP(random_faults_leave_no_trace, unit_setting("CAMPAIGN_SEEDS", QUICK_SEEDS))
{
	struct campaign c;
	unsigned masters = 0;

	set_up(&c, unit_setting("CAMPAIGN_FIRST", 0) + _i);
	if (below(&c, 4))
		rig_converge(c.rig);
	for (unsigned i = 0; i < FAULTS && !sim_violations(c.rig->sim, NULL); i++) {
		faults[below(&c, ARRAY_SIZE(faults))](&c);
		rig_run(c.rig, (64 * NS_PER_US) << below(&c, 17));
	}
	if (!sim_violations(c.rig->sim, NULL))
		mend_everything(&c);
	rig_converge(c.rig);
	for (size_t i = 0; i < c.rig->num_daemons; i++)
		masters += manager_status(c.rig->daemons[i].sm).self.state == SM_MASTER;
	rig_assert(c.rig, masters == 1);
	reload_all(&c); /* after a takeover, only that replaces the last master's partitions */
	judge_hosts(&c);
	rig_destroy(c.rig);
	free(c.lids);
}
