/* What the SA does about each change, and what it has to report. */
#include "sm/policy/policy.h"
#include "sm/ports/pkeys.h"
#include "sm/sa/aliases.h"
#include "sm/sa/groups.h"
#include "sm/sa/refusals.h"
#include "sm/sa/reports.h"
#include "sm/sa/reregistration.h"
#include "sm/sa/route_map.h"
#include "util/json.h"
#include "util/text.h"

/* No retries: each would be one more of the 16 requests that the kernel lets an SA have open. */
static const struct gmp_settings client_settings = { .window = 16, .timeout_ms = 1000 };

const struct sa_counters *sa_counters(const struct sa *sa)
{
	return &sa->counters;
}

struct gmp_client *sa_client(const struct sa *sa)
{
	return sa->client;
}

static void note_new_routes(struct sa *sa)
{
	groups_follow_routes(sa);
	server_wake(sa->server);
}

static void admitted(struct sa *sa)
{
	bool was_open = sa->open;

	inherited_release(sa, true);
	directory_update(sa);
	route_map_doubt(sa->map);
	note_new_routes(sa);
	reports_resume(sa->reports);
	if (was_open)
		return;
	groups_configure(sa);
	reregistration_check_switches(sa->reregistration);
	sa->pkeys_seen = UINT64_MAX;
	sa->pkeys_cursor = 0;
}

static void refresh_ports(struct sa *sa, const struct node *node, bool invalidate)
{
	for_each_port(port, node) {
		struct sa_port *entry = is_end_port(port) ? sa_find_port(sa, port) : NULL;

		if (!entry)
			continue;
		entry->map_serial = 0;
		aliases_write(entry, invalidate);
	}
}

static void sweep(struct sa *sa)
{
	for_each_node(node, subnet_fabric(sa->subnet))
		refresh_ports(sa, node, false);
	if (sa->open)
		directory_expire(sa);
	if (sa->open && sa->groups_without_mlid)
		groups_configure(sa);
}

static void link_down(struct sa *sa, struct port *port, struct port *peer)
{
	bool is_down = port->info.state != PORT_ACTIVE || peer->info.state != PORT_ACTIVE;

	directory_note_gone(sa, port, is_down);
	directory_note_gone(sa, peer, is_down);
}

static void trap(struct sa *sa, struct port *sender, const void *wire)
{
	const struct sa_port *entry = sa_find_port(sa, end_port_of(sender));

	if (entry)
		reports_forward(sa, entry, wire);
}

static void check_groups(struct sa *sa, const struct port *port)
{
	if (sa_find_port(sa, port))
		groups_check_port(sa, sa_find_port(sa, port));
}

static void after_check(struct sa *sa, bool settled)
{
	struct node_set touched;

	reregistration_note_check(sa->reregistration, settled);
	if (!sa->open || !settled || sa->pkeys_seen == pkeys_changes(sa->port_setup))
		return;
	sa->pkeys_seen = pkeys_changes(sa->port_setup);
	touched = subnet_touched(sa->subnet, &sa->pkeys_cursor);
	for_each_node(node, &touched)
		for_each_port(port, node) {
			check_groups(sa, port);
			for_each_vport(vport, port)
				check_groups(sa, vport);
		}
	node_set_clear(&touched);
}

static void on_change(void *self, const struct change *change)
{
	struct sa *sa = self;

	switch (change->kind) {
	case CHANGE_MODEL_DROPPED:
		if (!sa->inherited)
			directory_close(sa);
		route_map_outdate(sa->map);
		break;
	case CHANGE_NODE_READ:
	case CHANGE_NODE_RESET:
		refresh_ports(sa, change->node, change->kind == CHANGE_NODE_RESET);
		break;
	case CHANGE_NODE_LEFT:
		for_each_port(port, change->node)
			directory_note_gone(sa, port, false);
		break;
	case CHANGE_LINK_DOWN:
		link_down(sa, change->port, change->peer);
		break;
	case CHANGE_LIVE_LIDS:
		sa_outdate_paths(sa, "hosts are getting new LIDs");
		break;
	case CHANGE_LIDS_ASSIGNED:
		admitted(sa);
		break;
	case CHANGE_TRAP:
		trap(sa, change->port, change->notice);
		break;
	case CHANGE_SWEEP:
		sweep(sa);
		break;
	case CHANGE_CHECKED:
		after_check(sa, change->flag);
		break;
	case CHANGE_VPORT_LEAVING:
		directory_note_gone(sa, change->port, change->flag);
		break;
	case CHANGE_PORT_ACTIVE:
	case CHANGE_VPORT_ACTIVE:
		directory_note_active(sa, change->port);
		break;
	case CHANGE_PKEYS_KNOWN:
		server_wake(sa->server);
		break;
	case CHANGE_ROUTES_COMPUTED:
		route_map_outdate(sa->map);
		note_new_routes(sa);
		reregistration_check_routing(sa->reregistration);
		break;
	case CHANGE_BRANCH_FOUND:
		sa_note_branch(sa, change->port, change->mlid);
		break;
	case CHANGE_POLICY:
		inherited_release(sa, false);
		break;
	case CHANGE_TENANTS:
		if (sa->open && partitions_group_digest(change->policy->settings->partitions) !=
					partitions_group_digest(sa->core->policy->partitions))
			groups_configure(sa);
		reregistration_check_settings(sa->reregistration);
		break;
	case CHANGE_CONFIG:
		inherited_release(sa, false);
		if (sa->open)
			groups_configure(sa);
		reregistration_check_settings(sa->reregistration);
		break;
	default:
		break;
	}
}

static bool is_busy(void *arg)
{
	const struct sa *sa = arg;

	return sa->alias_smps;
}

static void find_problems(void *arg, struct problem_search *search)
{
	struct sa *sa = arg;

	if (sa->open && sa->groups_without_mlid)
		problem_report(
			search, "multicast_groups", NULL,
			"no MLID is left for %zu group%s of the partitions: the switches have room for %u",
			sa->groups_without_mlid, plural(sa->groups_without_mlid),
			multicast_capacity(sa->multicast));
	for_each_node(node, search->nodes)
		for_each_port(port, node)
			if (sa->by_alias.count && sa_find_port(sa, port))
				aliases_find_problems(sa_find_port(sa, port), search);
}

static void describe(void *arg, json_t *status)
{
	struct sa *sa = arg;
	const struct sa_counters *counters = sa_counters(sa);
	json_t *object = json_object(), *by_record = json_object();
	uint64_t replies = 0;

	for (size_t i = 0; i < SA_LATENCY_BUCKETS; i++)
		replies += counters->latency[i];
	for (size_t i = 0; i < SA_RECORD_KINDS; i++)
		json_set_count(by_record, sa_kind_name(i), counters->by_kind[i]);
	json_set_count(object, "requests", counters->requests);
	json_set_count(object, "refused", counters->refused);
	json_set_count(object, "no_records", counters->no_records);
	json_set_count(object, "dropped", counters->dropped);
	json_set_count(object, "queued", counters->queued);
	json_object_set_new(
		object, "mean_seconds",
		json_real((double)counters->latency_sum_ns / NS_PER_SEC / (double)MAX(replies, 1)));
	json_object_set_new(object, "slowest_seconds",
			    json_real((double)counters->slowest_ns / NS_PER_SEC));
	json_object_set_new(object, "by_record", by_record);
	json_set_count(object, "reports", counters->reports);
	json_set_count(object, "reports_lost", counters->reports_lost);
	json_set_count(object, "groups", counters->groups);
	json_set_count(object, "members", counters->members);
	json_set_count(object, "mlids", counters->mlids);
	json_set_count(object, "services", counters->services);
	json_set_count(object, "subscriptions", counters->subscriptions);
	json_set_count(object, "alias_guids", counters->aliases);
	json_object_set_new(object, "lasting_refusals", refusals_list(sa));
	json_object_set_new(status, "sa", object);
}

struct sa *sa_create(struct core *core, struct subnet *subnet, struct ports *ports,
		     struct routes *routes, struct multicast *multicast)
{
	static const struct subsystem subsystem = { .on_change = on_change,
						    .is_busy = is_busy,
						    .find_problems = find_problems,
						    .describe = describe };
	struct sa *sa = xcalloc(1, sizeof(*sa));
	struct error err;

	sa->core = core;
	sa->subnet = subnet;
	sa->port_setup = ports;
	sa->routes = routes;
	sa->multicast = multicast;
	core_register(core, &subsystem, sa);
	/* This cannot fail, since a manager's endpoint has the class from the start. */
	sa->client = gmp_client_create(sa->core->loop, sa->core->endpoint, &gmp_sa_class,
				       &client_settings, &err);
	sa->map = route_map_create(sa);
	sa->reports = reports_create(sa);
	sa->server = server_create(sa);
	directory_start(sa);
	state_start(sa);
	sa->askers = askers_create(core);
	return sa;
}

void sa_set_managers(struct sa *sa, sa_manager_list *list, void *arg)
{
	sa->list_managers = list;
	sa->managers_arg = arg;
}

void sa_destroy(struct sa *sa)
{
	inherited_release(sa, false);
	askers_destroy(sa->askers);
	state_stop(sa);
	server_destroy(sa->server);
	directory_stop(sa);
	groups_clear(sa);
	refusals_clear(sa);
	timer_stop(&sa->save);
	reports_destroy(sa->reports);
	route_map_destroy(sa->map);
	gmp_client_destroy(sa->client);
	free(sa->groups.items);
	free(sa->services.items);
	free(sa->subscriptions.items);
	free(sa->mlids);
	free(sa);
}
