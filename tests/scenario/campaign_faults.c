/* The faults of the campaign. Each says in the log what it does. */
#include "tests/scenario/campaign.h"

#include <inttypes.h>

#include "fabric/names.h"
#include "util/log.h"
#include "util/loop_virtual.h"

unsigned below(struct campaign *c, unsigned bound)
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

bool is_host(const struct campaign *c, const struct node *node)
{
	return !node_is_switch(node) && !runs_daemon(c, node);
}

unsigned tenant_of(const struct node *host)
{
	return host->index % 2;
}

bool is_member(const struct campaign *c, const struct node *host)
{
	return c->members >> host->index % 64 & 1;
}

/* The keys change too, so that reloads both take away and grant. */
const char *write_files(struct campaign *c)
{
	char text[8192] = LIMITED_DEFAULT, *end = text + strlen(text), settings[32];

	c->members = rng_next(&c->rng);
	c->members |= rng_next(&c->rng);
	for (unsigned tenant = 0; tenant < 2; tenant++) {
		end += sprintf(end, "t%u=%u: SELF=limited", tenant, 1 + tenant + 2 * below(c, 2));
		for_each_node(node, c->fabric)
			if (is_host(c, node) && tenant_of(node) == tenant && is_member(c, node))
				end += sprintf(end, ", 0x%" PRIx64 "=full", node->ports[1].guid);
		end += sprintf(end, ";\n");
	}
	sprintf(settings, "audit_period %u", c->audit_period);
	return site_flags(settings, c->has_tenants ? text : NULL);
}

struct node *any_node(struct campaign *c, bool is_switch)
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
	c->adapter_restarted |= !node_is_switch(node);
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
	c->adapter_restarted = c->had_duplicate = true;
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

/* A reload that another manager's has overtaken is refused, and says to try again. */
static void reload_daemon(struct daemon *daemon)
{
	const char *reply = force_reload(daemon);

	if (strstr(reply, "the policy was changed meanwhile"))
		reply = force_reload(daemon);
	assert_contains(reply, "\"errors\":[]");
}

void reload_all(struct campaign *c)
{
	for (size_t i = 0; i < c->rig->num_daemons; i++)
		if (c->rig->daemons[i].sm && !c->frozen[i])
			reload_daemon(&c->rig->daemons[i]);
}

static void change_tenants(struct campaign *c)
{
	log_info("* reload");
	write_files(c);
	reload_all(c);
}

static bool leads_to_adapter(const struct port *port)
{
	return port->peer && !node_is_switch(port->peer->node);
}

/* Two cables of one switch, or those of two hosts, so that the fabric stays in one piece. */
static void swap_plugs(struct campaign *c)
{
	struct port *a = any_switch_port(c), *b = any_switch_port(c), *far_a = a->peer, *far_b;

	if (!leads_to_adapter(a) || !leads_to_adapter(b))
		b = &a->node->ports[1 + below(c, a->node->num_ports)];
	far_b = b->peer;
	if (a == b || !far_a || !far_b)
		return;
	log_info("* swap the cables of %s and %s", port_label(a).text, port_label(b).text);
	sim_conditions(c->rig->sim)->training_ns = (100 * NS_PER_US) << 4 * below(c, 4);
	c->cables_moved = true;
	sim_plug(a, far_b);
	sim_plug(b, far_a);
	sim_conditions(c->rig->sim)->training_ns = SIM_TRAINING_NS;
}

static void swap_plugs_in_a_repair(struct campaign *c)
{
	uint64_t writes = table_writes(c->rig), deadline = loop_now(c->rig->loop) + NS_PER_SEC;

	pull_cable(c);
	while (table_writes(c->rig) == writes && loop_virtual_step(c->rig->loop, deadline))
		;
	swap_plugs(c);
}

/* To a port that has never had a cable. Mending all cables may move it to and fro. */
static void move_plug(struct campaign *c)
{
	struct port *host = &any_node(c, false)->ports[1];
	struct node *to = any_node(c, true);
	struct port *spare = &to->ports[1];

	while (spare->peer && spare->num < to->num_ports)
		spare++;
	if (spare->peer || !host->peer || sim_mend(spare))
		return;
	log_info("* move %s to %s", host->node->name, port_label(spare).text);
	c->cables_moved = true;
	sim_plug(host, spare);
}

static void change_pace(struct campaign *c)
{
	uint64_t service_ns = (20 * NS_PER_US) << 4 * below(c, 3);

	log_info("* devices take %" PRIu64 " ns", service_ns);
	sim_conditions(c->rig->sim)->service_ns = service_ns;
}

static void degrade_cable(struct campaign *c)
{
	struct port *port = any_switch_port(c);

	if (!port_is_isl(port))
		return;
	log_info("* degrade %s", port_label(port).text);
	sim_degrade(port, 1, SPEED_XDR);
}

static void stage_power_cut(struct campaign *c)
{
	log_info("* power cut");
	cut_power(c->rig, below(c, POWER_ORDERS), NS_PER_MS << below(c, 9), rng_next(&c->rng));
}

static void replace_switch(struct campaign *c)
{
	struct node *node = any_node(c, true);
	uint64_t guid = c->guids[node->index] += 0x1000000;

	log_info("* replace %s", node->name);
	sim_power(node, false);
	rig_run(c->rig, NS_PER_MS << below(c, 13));
	c->cables_moved = true;
	sim_set_guids(node, guid, guid);
	sim_power(node, true);
}

static void stall_repeatedly(struct campaign *c)
{
	size_t who = below(c, c->rig->num_daemons);
	struct daemon *daemon = &c->rig->daemons[who];
	uint64_t stall = (1 + below(c, 12)) * (500 * NS_PER_MS), run = NS_PER_MS << below(c, 11);

	if (!daemon->sm || c->frozen[who])
		return;
	log_info("* stall the daemon on %s again and again", daemon->port->node->name);
	for (unsigned left = 2 + below(c, 2); left; left--) {
		sim_freeze(daemon->transport, true);
		rig_run(c->rig, stall);
		sim_freeze(daemon->transport, false);
		rig_run(c->rig, run);
	}
}

/* It only takes away, so that any loop or leak is still the manager's doing. */
static void overwrite(struct campaign *c)
{
	struct port *port = any_switch_port(c);
	unsigned what = below(c, 4);

	log_info("* overwrite (%u) at %s", what, port_label(port).text);
	c->was_overwritten = true;
	for (unsigned lid = 1; !what && lid <= port->node->switch_info.linear_top; lid++)
		if (sim_lft(port->node, lid) == port->num)
			sim_overwrite_lft(port->node, lid, LFT_NO_PORT);
	if (what == 1)
		sim_erase_mft(port->node);
	if (what == 2)
		port->info.hoq_life = 5;
	if (what == 3 && c->has_tenants && leads_to_adapter(port) && is_host(c, port->peer->node))
		sim_overwrite_pkey(port->peer, 1, 0);
}

static void (*const faults[])(struct campaign *c) = {
	pull_cable,	pull_cable,	  pull_cable,	  mend_cables,
	reboot_node,	reboot_node,	  silence_node,	  end_silence,
	change_loss,	duplicate_guid,	  storm_of_traps, strike_daemon,
	strike_daemon,	change_tenants,	  swap_plugs,	  swap_plugs_in_a_repair,
	move_plug,	change_pace,	  degrade_cable,  stage_power_cut,
	replace_switch, stall_repeatedly, overwrite,
};

void cause_fault(struct campaign *c)
{
	faults[below(c, ARRAY_SIZE(faults))](c);
}

void mend_everything(struct campaign *c)
{
	mend_cables(c);
	end_silence(c);
	sim_conditions(c->rig->sim)->loss = 0;
	sim_conditions(c->rig->sim)->service_ns = 20 * NS_PER_US;
	for (size_t i = 0; i < c->rig->num_daemons; i++)
		revive(c, i);
	reload_all(c);
	rig_run(c->rig, 15 * NS_PER_SEC);
}
