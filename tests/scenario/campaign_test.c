/*
 * Random faults on random fabrics. Throughout: no loop, no violation, and no LID changes under a
 * port that is in use. Once all is mended: one master, converged, and every host in its groups.
 *
 * CAMPAIGN_SEEDS=N runs that many seeds, from CAMPAIGN_FIRST.
 */
#include "tests/scenario/rig.h"

#include "fabric/names.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/rng.h"

#define QUICK_SEEDS 24
#define FAULTS	    12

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
};

static unsigned setting(const char *name, unsigned otherwise)
{
	const char *text = getenv(name);

	return text ? strtoul(text, NULL, 10) : otherwise;
}

static unsigned below(struct campaign *c, unsigned bound)
{
	return rng_below(&c->rng, bound);
}

static bool runs_daemon(const struct campaign *c, const struct node *node)
{
	for (size_t i = 0; i < c->rig->num_daemons; i++)
		if (c->rig->daemons[i].port->node == node)
			return true;
	return false;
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

static void kill_or_start_daemon(struct campaign *c)
{
	struct daemon *daemon = &c->rig->daemons[below(c, c->rig->num_daemons)];

	log_info("* %s the daemon on %s", daemon->sm ? "kill" : "start", daemon->port->node->name);
	if (daemon->sm)
		daemon_kill(daemon);
	else
		daemon_start(daemon, NULL);
}

static void (*const faults[])(struct campaign *c) = {
	pull_cable,  pull_cable,     pull_cable,     mend_cables,
	reboot_node, reboot_node,    silence_node,   end_silence,
	change_loss, duplicate_guid, storm_of_traps, kill_or_start_daemon,
};

static void note_masters(struct campaign *c, const struct port *writer)
{
	for (size_t i = 0; i < c->rig->num_daemons; i++) {
		struct daemon *other = &c->rig->daemons[i];

		c->had_two_masters |= other->port != writer && other->sm &&
				      manager_status(other->sm).self.state == SM_MASTER;
	}
}

static void check_write(const struct sim_write *write, void *arg)
{
	const struct port *port = &write->node->ports[1];
	struct campaign *c = arg;
	uint16_t *lid = &c->lids[write->node->index];

	if (write->attribute != UMAD_SM_ATTR_PORT_INFO || node_is_switch(write->node))
		return;
	note_masters(c, write->sender);
	if (port->info.state == PORT_ACTIVE && *lid && *lid != port->info.lid &&
	    !c->had_two_masters)
		rig_fail(c->rig, "%s went from LID %u to %u", write->node->name, *lid,
			 port->info.lid);
	*lid = port->info.state == PORT_ACTIVE ? port->info.lid : 0;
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
	for (unsigned daemons = 1 + below(c, 2); daemons; daemons--)
		rig_start_on(c->rig, &any_node(c, false)->ports[1], "");
}

static void mend_everything(struct campaign *c)
{
	mend_cables(c);
	end_silence(c);
	sim_conditions(c->rig->sim)->loss = 0;
	for (size_t i = 0; i < c->rig->num_daemons; i++)
		if (!c->rig->daemons[i].sm)
			daemon_start(&c->rig->daemons[i], NULL);
	rig_run(c->rig, 15 * NS_PER_SEC);
}

TEST_LOOP(random_faults_leave_no_trace, setting("CAMPAIGN_SEEDS", QUICK_SEEDS))
{
	struct campaign c;
	unsigned masters = 0;

	set_up(&c, setting("CAMPAIGN_FIRST", 0) + _i);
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
	rig_destroy(c.rig);
	free(c.lids);
}
