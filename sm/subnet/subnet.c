/* The life of the model: each new discovery, and the periodic checks. */
#include "sm/subnet/private.h"

#include "fabric/name_map.h"
#include "sm/subnet/keys.h"
#include "sm/subnet/resets.h"
#include "util/alloc.h"
#include "util/hash.h"

/* A local port, which no switch watches over, is polled this often. */
#define TICK NS_PER_SEC

struct fabric *subnet_fabric(const struct subnet *subnet)
{
	return subnet->fabric;
}

struct lid_table *subnet_lids(const struct subnet *subnet)
{
	return subnet->lids;
}

struct resets *subnet_resets(const struct subnet *subnet)
{
	return subnet->resets;
}

unsigned subnet_lid_limit(const struct subnet *subnet)
{
	return subnet->lid_limit;
}

bool subnet_is_idle(const struct subnet *subnet)
{
	return discovery_is_idle(subnet->discovery);
}

bool subnet_has_unproven_failures(const struct subnet *subnet)
{
	return discovery_has_unproven_failures(subnet->discovery);
}

bool subnet_is_explored(const struct subnet *subnet)
{
	return subnet->explored;
}

bool subnet_is_whole(const struct subnet *subnet)
{
	return subnet->explored && subnet_is_idle(subnet);
}

bool subnet_is_up(const struct subnet *subnet)
{
	return subnet->up;
}

bool subnet_is_invalid(const struct subnet *subnet)
{
	return subnet->invalid;
}

bool subnet_is_alone(const struct subnet *subnet)
{
	const struct port *sm_port = subnet->fabric->sm_port;

	return !sm_port || (sm_port->num && !sm_port->peer);
}

bool subnet_locate_port(const struct smp_request *request, struct smp_route *route)
{
	const struct port *port = physical_of(request->arg);

	return !managed(port->node)->subnet->invalid && discovery_rely_on_route(port, route);
}

void subnet_invalidate(struct subnet *subnet, const char *why)
{
	if (why && !subnet->invalid)
		journal(subnet->core, LOG_INFO, "rediscovery", NULL, NULL,
			"%s; reading the fabric again", why);
	subnet->invalid = true;
	core_post(subnet->core, CHANGE_ROUND_DUE);
}

void subnet_note_stray_writes(struct subnet *subnet, const char *why)
{
	core_post(subnet->core, CHANGE_STRAY_WRITES);
	subnet_invalidate(subnet, why);
}

static void start_discovery(struct subnet *subnet)
{
	subnet->explored = subnet->invalid = subnet->owns_sm_port = subnet->up = false;
	subnet->discovery =
		discovery_create(subnet->core->loop, subnet->core->smps, 0, &observe_hooks, subnet);
	subnet->fabric = discovery_fabric(subnet->discovery);
	subnet_touch_all(subnet);
}

void subnet_stop(struct subnet *subnet)
{
	core_post(subnet->core, CHANGE_MODEL_DROPPED);
	for_each_node(node, subnet->fabric)
		manage_release_node(subnet, node);
}

/* This cancels every SMP that has not gone out, so it is also how the manager stops writing. */
void subnet_rediscover(struct subnet *subnet)
{
	subnet_stop(subnet);
	resets_note_cancelled(subnet->resets);
	discovery_destroy(subnet->discovery);
	start_discovery(subnet);
}

void subnet_sweep_soon(struct subnet *subnet)
{
	subnet->next_sweep = 0;
}

static void schedule_sweep(struct subnet *subnet, uint64_t early_ns)
{
	subnet->sweep_interval = subnet->core->config->sweep_interval * NS_PER_SEC;
	subnet->next_sweep = subnet->sweep_interval ? loop_now(subnet->core->loop) +
							      subnet->sweep_interval - early_ns :
						      UINT64_MAX;
}

static void tick(void *arg)
{
	struct subnet *subnet = arg;
	struct port *sm_port = subnet->fabric->sm_port;
	bool may_write = core_may_write(subnet->core);

	timer_start(&subnet->tick, TICK);
	store_tick(subnet->core->store);
	if (!sm_port || !subnet->explored)
		return;
	subnet->owns_sm_port |= may_write && port_assignment(sm_port) &&
				sm_port->info.sm_lid == port_assignment(sm_port)->record.lid;
	/* No trap can tell us that our own cable has failed. */
	if (sm_port->num)
		discovery_poll(sm_port->node, POLL_SELF);
	if (!may_write || loop_now(subnet->core->loop) < subnet->next_sweep)
		return;
	schedule_sweep(subnet, TICK / 2); /* or jitter would put it off by a whole tick */
	discovery_sweep(subnet->discovery);
	core_post(subnet->core, CHANGE_SWEEP);
}

static uint64_t digest_of_addressing(const struct subnet_settings *policy)
{
	return hash_number(policy->subnet_prefix, policy->lmc);
}

static void follow_config(struct subnet *subnet)
{
	const struct sm_config *config = subnet->core->config;

	/* Addresses are given when a node is first managed. */
	if (subnet->fabric->sm_port && managed(subnet->fabric->sm_port->node) &&
	    subnet->addressing != digest_of_addressing(subnet->core->policy))
		subnet_invalidate(subnet, "the subnet prefix or the LMC has changed");
	subnet->addressing = digest_of_addressing(subnet->core->policy);
	for_each_node(node, subnet->fabric)
		if (name_map_apply(subnet->core->policy->names, node))
			observe_name(node);
	if (config->sweep_interval * NS_PER_SEC != subnet->sweep_interval)
		schedule_sweep(subnet, config->sweep_interval * NS_PER_SEC);
}

static void on_change(void *self, const struct change *change)
{
	struct subnet *subnet = self;

	touched_note_change(subnet, change);
	if (change->kind == CHANGE_CONFIG)
		follow_config(subnet);
	if (change->kind == CHANGE_CHECKED && change->flag && core_may_monitor(subnet->core))
		subnet->up = true;
}

static bool is_busy(void *self)
{
	return !subnet_is_whole(self);
}

struct subnet *subnet_create(struct core *core)
{
	static const struct subsystem subsystem = { .on_change = on_change,
						    .is_busy = is_busy,
						    .find_problems = subnet_find_problems };
	struct subnet *subnet = xmalloc(sizeof(*subnet));

	*subnet = (struct subnet){ .core = core,
				   .reassign_lids = core->config->reassign_lids,
				   .addressing = digest_of_addressing(core->policy) };
	core_register(core, &subsystem, subnet);
	timer_init(&subnet->tick, core->loop, tick, subnet);
	schedule_sweep(subnet, 0);
	lid_records_load(subnet);
	keys_start(subnet);
	subnet->resets = resets_create(subnet);
	vports_start(subnet);
	if (core_is_observer(core))
		subnet->watch = watch_create(subnet);
	return subnet;
}

void subnet_start(struct subnet *subnet)
{
	start_discovery(subnet);
	timer_start(&subnet->tick, TICK);
}

void subnet_destroy(struct subnet *subnet)
{
	if (subnet->watch)
		watch_destroy(subnet->watch);
	vports_stop(subnet);
	resets_destroy(subnet->resets);
	keys_stop(subnet);
	discovery_destroy(subnet->discovery);
	timer_stop(&subnet->tick);
	lid_table_destroy(subnet->lids);
	guid_map_clear(&subnet->master_lids);
	node_sum_clear(&subnet->table_sizes);
	touch_log_clear(&subnet->touches);
	free(subnet);
}
