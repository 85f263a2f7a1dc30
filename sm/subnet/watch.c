/*
 * An observer gets no traps, and the master clears PortStateChange. So each sweep reads every port,
 * a few nodes at a time.
 */
#include "sm/subnet/private.h"

#include "util/alloc.h"

#define TICK		(100 * NS_PER_MS)
#define SMPS_PER_SECOND 2500

/* Polls of nodes that have lost power would pile up in front of those that can show it. */
#define LONGEST_WAIT (3 * NS_PER_SEC)

/* A cable may be moved and a node renamed between two sweeps, so these are asked for in turn. */
#define SWEEPS_PER_IDENTITY 6

struct watch {
	struct subnet *subnet;
	struct timer tick;
	uint64_t *guids; /* of the nodes of this sweep; NULL between two */
	size_t num_guids, next_guid;
	unsigned sweeps;
	uint64_t began_at, polled_at, ended_at;
	uint64_t read_since;	   /* when the last whole sweep began */
	struct guid_map announced; /* nodes and cables that the events do not have as gone */
	bool has_news;
};

/* Returns about how many SMPs that takes. */
static unsigned poll_node(struct node *node, bool asks_identity)
{
	unsigned cost = node_is_switch(node) ? node->num_ports + 2 : 1;

	discovery_poll(node, POLL_ROUTINE);
	if (!asks_identity)
		return cost;
	discovery_poll(node, POLL_NAME);
	for_each_external_port(port, node) {
		if (!node_is_switch(node) || !port->peer)
			continue;
		discovery_check_cable(port);
		cost++;
	}
	return cost + 2;
}

static void begin_sweep(struct watch *watch)
{
	const struct fabric *fabric = watch->subnet->fabric;

	watch->guids = xcalloc(fabric->num_nodes + 1, sizeof(*watch->guids));
	watch->num_guids = watch->next_guid = 0;
	/* Switches first, since they know which hosts are no longer there to be asked. */
	for (int of_hosts = 0; of_hosts < 2; of_hosts++)
		for_each_node(node, fabric)
			if (node_is_switch(node) != of_hosts)
				watch->guids[watch->num_guids++] = node->guid;
	watch->sweeps++;
	watch->began_at = loop_now(watch->subnet->core->loop);
}

static void tick(void *arg)
{
	struct watch *watch = arg;
	struct subnet *subnet = watch->subnet;
	uint64_t now = loop_now(subnet->core->loop),
		 pause = MAX(subnet->core->config->sweep_interval, 1) * NS_PER_SEC;

	timer_start(&watch->tick, TICK);
	if (!subnet->explored)
		watch->ended_at = now;
	/* The answers to a sweep's last Gets come after its end. */
	if (!watch->guids)
		watch->read_since = watch->began_at;
	if (!watch->guids && now - watch->ended_at < pause)
		return;
	if (smp_client_overdue(subnet->core->smps) >= SMP_MANY_OVERDUE &&
	    now - watch->polled_at < LONGEST_WAIT)
		return;
	watch->polled_at = now;
	if (!watch->guids)
		begin_sweep(watch);
	for (unsigned spent = 0;
	     spent < SMPS_PER_SECOND * TICK / NS_PER_SEC && watch->next_guid < watch->num_guids;
	     watch->next_guid++) {
		struct node *node =
			fabric_find_node(subnet->fabric, watch->guids[watch->next_guid]);

		if (node)
			spent += poll_node(
				node,
				(watch->next_guid + watch->sweeps) % SWEEPS_PER_IDENTITY == 0);
	}
	if (watch->next_guid < watch->num_guids)
		return;
	free(watch->guids);
	watch->guids = NULL;
	watch->ended_at = now;
}

uint64_t subnet_model_age(const struct subnet *subnet)
{
	return subnet->watch ? loop_now(subnet->core->loop) - subnet->watch->read_since : 0;
}

static bool is_news(struct watch *watch, uint64_t key)
{
	bool was_announced = guid_map_get(&watch->announced, key);

	guid_map_put(&watch->announced, key, watch);
	return !was_announced && watch->subnet->up;
}

static void announce(struct watch *watch)
{
	const struct core *core = watch->subnet->core;

	for_each_node(node, watch->subnet->fabric)
		if (discovery_knows(node) && is_news(watch, node->guid))
			journal(core, LOG_INFO, "node_added", &node->ports[0], NULL,
				"%s has joined the subnet", node_label(node).text);
	for_each_node(node, watch->subnet->fabric)
		for_each_external_port(port, node)
			if (port_stands_for_cable(port) &&
			    is_news(watch, link_key(port, port->peer)))
				journal(core, LOG_INFO, "link_up", port, port->peer,
					"link up: %s to %s", port_label(port).text,
					port_label(port->peer).text);
}

static void poll_neighbours(const struct node *node)
{
	for_each_external_port(port, node)
		if (port->peer && node_is_switch(port->peer->node))
			discovery_poll(port->peer->node, POLL_ROUTINE);
}

/* A lost link may be the first sign of a lost switch, and its neighbours can tell. */
static void on_change(void *self, const struct change *change)
{
	struct watch *watch = self;

	if (change->kind == CHANGE_MODEL) {
		watch->has_news = true;
	} else if (change->kind == CHANGE_LINK_DOWN) {
		guid_map_remove(&watch->announced, link_key(change->port, change->peer));
		if (node_is_switch(change->peer->node))
			poll_neighbours(change->peer->node);
	} else if (change->kind == CHANGE_NODE_SILENT) {
		poll_neighbours(change->node);
	} else if (change->kind == CHANGE_NODE_LEFT) {
		guid_map_remove(&watch->announced, change->node->guid);
	} else if (change->kind == CHANGE_WORK_ENDED && watch->has_news &&
		   subnet_is_whole(watch->subnet)) {
		watch->has_news = false;
		announce(watch);
		subnet_reserve_live_lids(watch->subnet);
		lid_records_date_absences(watch->subnet);
	}
}

struct watch *watch_create(struct subnet *subnet)
{
	static const struct subsystem subsystem = { .on_change = on_change };
	struct watch *watch = xcalloc(1, sizeof(*watch));

	watch->subnet = subnet;
	watch->began_at = watch->read_since = loop_now(subnet->core->loop);
	core_register(subnet->core, &subsystem, watch);
	timer_init(&watch->tick, subnet->core->loop, tick, watch);
	timer_start(&watch->tick, TICK);
	return watch;
}

void watch_destroy(struct watch *watch)
{
	timer_stop(&watch->tick);
	guid_map_clear(&watch->announced);
	free(watch->guids);
	free(watch);
}
