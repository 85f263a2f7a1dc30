/* How the SA is joined to the manager. */
#include "sm/ports/pkeys.h"
#include "sm/sa/aliases.h"
#include "sm/sa/groups.h"
#include "sm/sa/reports.h"
#include "sm/sa/reregistration.h"
#include "sm/sa/route_map.h"
#include "util/json.h"
#include "util/text.h"

/* No retries: each would be one more of the 16 requests that the kernel lets an SA have open. */
static const struct gmp_settings client_settings = { .window = 16, .timeout_ms = 1000 };

const struct sa_counters *sa_counters(const struct manager *sm)
{
	return &sm->sa->counters;
}

struct gmp_client *sa_client(const struct manager *sm)
{
	return sm->sa->client;
}

static void wake_server(void *arg)
{
	server_wake(((struct sa *)arg)->server);
}

static void note_new_routes(void *arg)
{
	struct sa *sa = arg;

	route_map_outdate(sa->map);
	groups_follow_routes(sa);
	server_wake(sa->server);
}

static void on_planned(void *arg)
{
	struct sa *sa = arg;

	note_new_routes(sa);
	reregistration_check_plan(sa->reregistration);
}

static void start(struct manager *sm)
{
	struct sa *sa = xcalloc(1, sizeof(*sa));
	struct error err;

	sm->sa = sa;
	sa->sm = sm;
	/* This cannot fail, since a manager's endpoint has the class from the start. */
	sa->client =
		gmp_client_create(sm->loop, sm->endpoint, &gmp_sa_class, &client_settings, &err);
	sa->map = route_map_create(sa);
	sa->reports = reports_create(sa);
	sa->server = server_create(sa);
	sa->watcher = (struct routes_watcher){ .planned = on_planned, .arg = sa };
	routes_watch(sm->routes, &sa->watcher);
	pkeys_on_known(sm, wake_server, sa);
	directory_start(sa);
	state_start(sa);
}

static void stop(struct manager *sm)
{
	struct sa *sa = sm->sa;

	state_stop(sa);
	server_destroy(sa->server);
	directory_stop(sa);
	groups_clear(sa);
	timer_stop(&sa->save);
	routes_unwatch(sm->routes, &sa->watcher);
	reports_destroy(sa->reports);
	route_map_destroy(sa->map);
	gmp_client_destroy(sa->client);
	free(sa->groups.items);
	free(sa->services.items);
	free(sa->subscriptions.items);
	free(sa->mlids);
	free(sa);
	sm->sa = NULL;
}

static void forget(struct manager *sm)
{
	directory_close(sm->sa);
	route_map_outdate(sm->sa->map);
}

static void admitted(struct manager *sm)
{
	struct sa *sa = sm->sa;
	bool was_open = sa->open;

	directory_update(sa);
	note_new_routes(sa);
	reports_resume(sa->reports);
	if (was_open)
		return;
	groups_configure(sa);
	reregistration_check_switches(sa->reregistration);
	sa->pkeys_seen = UINT64_MAX;
}

static void refresh_ports(struct manager *sm, const struct node *node, bool doubt)
{
	for_each_port(port, node) {
		struct sa_port *entry = port_is_end(port) ? sa_find_port(sm->sa, port) : NULL;

		if (!entry)
			continue;
		entry->map_serial = 0;
		aliases_write(entry, doubt);
	}
}

static void node_reset(struct manager *sm, struct node *node)
{
	refresh_ports(sm, node, true);
}

static void node_read(struct manager *sm, struct node *node, bool changed)
{
	refresh_ports(sm, node, false);
}

static void sweep(struct manager *sm)
{
	for_each_node(node, sm->fabric)
		node_read(sm, node, false);
	if (sm->sa->open)
		directory_expire(sm->sa);
	if (sm->sa->open && sm->sa->groups_without_mlid)
		groups_configure(sm->sa);
}

static void node_leaves(struct manager *sm, struct node *node)
{
	for_each_port(port, node)
		directory_note_gone(sm->sa, port, false);
}

static void link_down(struct manager *sm, struct port *port, struct port *peer)
{
	bool is_down = port->info.state != PORT_ACTIVE || peer->info.state != PORT_ACTIVE;

	directory_note_gone(sm->sa, port, is_down);
	directory_note_gone(sm->sa, peer, is_down);
}

static void port_active(struct manager *sm, struct port *port)
{
	directory_note_active(sm->sa, port);
}

static void trap(struct manager *sm, struct port *sender, const struct notice *notice,
		 const void *wire)
{
	const struct sa_port *entry = sa_find_port(sm->sa, port_end(sender));

	if (entry)
		reports_forward(sm->sa, entry, wire);
}

static void reviewed(struct manager *sm, bool settled)
{
	struct sa *sa = sm->sa;
	struct sa_port *port;

	reregistration_note_review(sa->reregistration, settled);
	if (!sa->open || !settled || sa->pkeys_seen == pkeys_changes(sm))
		return;
	sa->pkeys_seen = pkeys_changes(sm);
	for (size_t cursor = 0; (port = guid_map_next(&sa->ports, &cursor));)
		if (port->port)
			groups_check_port(sa, port);
}

static void reconfigured(struct manager *sm)
{
	if (sm->sa->open)
		groups_configure(sm->sa);
	reregistration_check_settings(sm->sa->reregistration);
}

/* Parts that stop later may still ask. */
static bool is_busy(const struct manager *sm)
{
	return sm->sa && sm->sa->alias_smps;
}

static void find_problems(struct manager *sm, struct problem_search *search)
{
	const struct sa *sa = sm->sa;
	const struct sa_port *port;

	if (sa->open && sa->groups_without_mlid)
		problem_report(
			search, "multicast_groups", NULL,
			"no MLID is left for %zu group%s of the partitions: the switches have room for %u",
			sa->groups_without_mlid, plural(sa->groups_without_mlid),
			multicast_capacity(sm->multicast));
	for (size_t cursor = 0; sa->by_alias.count && (port = guid_map_next(&sa->ports, &cursor));)
		aliases_find_problems(port, search);
}

static void describe(struct manager *sm, json_t *status)
{
	const struct sa_counters *counters = sa_counters(sm);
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
	json_object_set_new(status, "sa", object);
}

const struct part sa_part = {
	.start = start,
	.stop = stop,
	.forget = forget,
	.admitted = admitted,
	.node_reset = node_reset,
	.node_read = node_read,
	.node_leaves = node_leaves,
	.link_down = link_down,
	.port_active = port_active,
	.trap = trap,
	.reviewed = reviewed,
	.sweep = sweep,
	.reconfigured = reconfigured,
	.is_busy = is_busy,
	.find_problems = find_problems,
	.describe = describe,
};
