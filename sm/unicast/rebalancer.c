/* Capacity means the writable switches, the cables with their rates, and where the hosts are. */
#include "sm/unicast/rebalancer.h"

#include "routing/report/rebalance.h"
#include "sm/core/stored_flag.h"
#include "sm/unicast/jobs.h"
#include "sm/unicast/private.h"
#include "util/alloc.h"
#include "util/hash.h"

#define QUIET_TIME (3 * NS_PER_SEC)

/* The job waits for this, and twice as long as it took last time, so that repairs keep a core. */
#define CHECK_DELAY (20 * NS_PER_MS)

struct rebalancer {
	struct routes *routes;
	struct timer timer;
	/* The capacity that the routes were last found to suit, or were last repaired for. */
	struct guid_map baseline;
	bool baseline_was_checked; /* so routes that are back at it are held to the same standard */
	bool is_forced;		   /* a check is due whatever the baseline says */
	bool is_due;		   /* for either reason */
	bool was_hampered;	   /* the last check could not move the entries of some switch */
	struct stored_flag *owed;  /* so the next master must check, as it has no baseline */
	/* The routes were inherited, and may not be those that the history describes. */
	bool is_unverified;
	bool has_whole_history; /* a crash or a takeover may lose the record of the last repairs */
	bool is_held;		/* the last round could not be finished */
	bool awaits_round;
	uint64_t quiet_since, job_began, job_time;

	/* The job's while it runs. Afterwards the advice is about the routing. */
	struct job *job;
	const struct routing *routing;
	struct route_policy *policy;
	struct route_advice advice;
	bool is_stale; /* there has been another routing since, and not only for jobs */
};

static uint64_t key_of_cable(const struct route_graph *graph, uint32_t sw, unsigned num)
{
	const struct route_port *port = &graph->ports[graph->switches[sw].first_port + num];

	return hash_number(hash_number(graph->switches[sw].guid, graph->switches[port->peer].guid),
			   (uint64_t)port->rate_mbps << 16 | num << 8 | port->peer_port);
}

/* Returns how many there are in *@keys, which is to be freed. */
static size_t list_capacity(const struct route_graph *graph, uint64_t **keys)
{
	size_t count = 0;

	*keys = xcalloc(graph->num_ports + graph->num_end_ports, sizeof(**keys));
	for (uint32_t sw = 0; sw < graph->num_switches; sw++)
		if (!graph->switches[sw].unwritable)
			(*keys)[count++] = graph->switches[sw].guid;
	for (uint32_t sw = 0; sw < graph->num_switches; sw++)
		for (unsigned num = 1; num <= graph->switches[sw].num_ports; num++)
			if (route_next_switch(graph, sw, num) > (int32_t)sw)
				(*keys)[count++] = key_of_cable(graph, sw, num);
	for (const struct route_end_port *end = graph->end_ports;
	     end < graph->end_ports + graph->num_end_ports; end++)
		if (end->kind != ROUTE_VIRTUAL)
			(*keys)[count++] = hash_number(
				hash_number(end->guid, graph->switches[end->sw].guid),
				(uint64_t)(end->kind == ROUTE_HOST ? end->rate_mbps : 0) << 16 |
					end->lid);
	return count;
}

static void show_due(struct rebalancer *self, bool is_due)
{
	if (is_due == self->is_due)
		return;
	self->is_due = is_due;
	core_post(self->routes->core, CHANGE_STATUS);
}

static void set_due(struct rebalancer *self, bool is_due)
{
	stored_flag_put(self->owed, is_due || self->was_hampered);
	show_due(self, is_due);
}

static bool needs_check(const struct rebalancer *self, const struct route_graph *graph)
{
	uint64_t *keys;
	size_t count = list_capacity(graph, &keys), known = 0;

	for (size_t i = 0; i < count; i++)
		known += !!guid_map_get(&self->baseline, keys[i]);
	free(keys);
	return self->is_forced || known < count ||
	       (self->baseline_was_checked && known == self->baseline.count);
}

static void take_baseline(struct rebalancer *self, bool was_checked)
{
	uint64_t *keys;
	size_t count = list_capacity(routes_current(self->routes)->graph, &keys);

	self->baseline_was_checked = was_checked;
	guid_map_clear(&self->baseline);
	while (count)
		guid_map_put(&self->baseline, keys[--count], self);
	free(keys);
}

static bool is_as_from_scratch(const struct rebalancer *self)
{
	const struct route_result *result = routes_current(self->routes)->result;

	return result->is_balanced || (result->is_restored && self->has_whole_history);
}

static void settle(struct rebalancer *self, bool was_checked)
{
	self->is_forced = false;
	if (was_checked)
		self->was_hampered = routes_current(self->routes)->graph->num_unwritable;
	take_baseline(self, was_checked);
	set_due(self, false);
}

static void drop_advice(struct rebalancer *self)
{
	route_tables_free(self->advice.tables);
	routing_release(self->routing);
	route_policy_free(self->policy);
	self->advice = (struct route_advice){ 0 };
	self->routing = NULL;
	self->policy = NULL;
}

static void advise(void *arg)
{
	static const struct route_jobs some_jobs;
	struct rebalancer *self = arg;

	self->advice = route_advise(&(struct route_request){
		.graph = self->routing->graph,
		.policy = self->policy,
		.installed = self->routing->result->tables,
		.history = self->routing->result->history,
		.jobs = self->routing->result->num_paces ? &some_jobs : NULL });
}

/* Once the fabric is quiet, there is no repair to leave room for. */
static uint64_t rest_after_job(const struct rebalancer *self)
{
	uint64_t quiet = loop_now(self->routes->core->loop) - self->quiet_since;

	return MIN(2 * self->job_time, QUIET_TIME - MIN(quiet, QUIET_TIME));
}

static void on_advised(void *arg)
{
	struct rebalancer *self = arg;

	self->job = NULL;
	self->job_time = loop_now(self->routes->core->loop) - self->job_began;
	timer_start_within(&self->timer, self->is_stale ? rest_after_job(self) : 0);
}

static void start_job(struct rebalancer *self)
{
	self->routing = routing_hold(routes_current(self->routes));
	self->policy = route_policy_hold(core_route_policy(self->routes->core));
	self->is_stale = false;
	self->job_began = loop_now(self->routes->core->loop);
	self->job = job_start(self->routes->core->loop, advise, on_advised, self);
}

static void go_on(void *arg)
{
	struct rebalancer *self = arg;
	struct routes *routes = self->routes;
	uint64_t quiet = loop_now(self->routes->core->loop) - self->quiet_since;

	if (self->job)
		return;
	if (self->is_stale)
		drop_advice(self);
	/* The end of the next round brings us back. */
	self->awaits_round =
		!routes_current(routes) || routes->phase != PHASE_IDLE || self->is_held;
	if (self->awaits_round)
		return;
	/* Routing hears of new switches only when discovery is done. */
	if (!subnet_is_whole(routes->subnet)) {
		timer_start(&self->timer, CHECK_DELAY);
		return;
	}
	if (self->advice.moves) {
		self->is_forced = true;
		set_due(self, true);
	}
	if (quiet < QUIET_TIME && (!self->is_due || self->advice.moves)) {
		timer_start(&self->timer, QUIET_TIME - quiet);
	} else if (!self->routing &&
		   (self->is_due ||
		    (self->is_unverified && routes_current(routes)->result->was_balanced))) {
		start_job(self);
	} else if (self->advice.moves) {
		routes_move_to(routes, self->advice.tables);
		self->advice.tables = NULL;
		drop_advice(self);
	} else {
		self->is_unverified &= !self->routing;
		settle(self, self->routing || is_as_from_scratch(self));
		drop_advice(self);
	}
}

void rebalancer_note_round(struct rebalancer *self, bool rebalances)
{
	if (self->routes->only_places)
		return;
	self->quiet_since = loop_now(self->routes->core->loop);
	self->is_forced |= rebalances; /* in case the round is cut short */
	set_due(self, self->is_due || rebalances);
}

void rebalancer_note_routing(struct rebalancer *self)
{
	const struct route_result *result = routes_current(self->routes)->result;

	if (self->routes->only_places)
		return;
	self->is_stale = true;
	/* If the round is cut short, the next starts from a mixture of old and fresh routes. */
	self->is_forced |= result->is_balanced && result->num_steps;
	if (is_as_from_scratch(self))
		return;
	self->is_forced |=
		result->has_blank_switch || (!self->baseline.count && result->has_gained);
	/* For now. It is stored with the history, which no longer shows what is new. */
	set_due(self, self->is_due || self->is_forced || result->has_gained);
	if (!self->baseline.count)
		take_baseline(self, false);
}

void rebalancer_note_end(struct rebalancer *self, bool whole)
{
	const struct routing *routing = routes_current(self->routes);

	/* With the local cable out, the routes cannot be judged, and what was due stays due. */
	self->is_held = !whole || (routing && !routing->graph->num_switches);
	if (!routing || !routing->graph->num_switches)
		return;
	if (self->routes->only_places) {
		/* Dependencies may have kept some entries from going back after the last job. */
		bool has_leftovers =
			!jobs_declared(self->routes->jobs)->count && !routing->result->is_restored;

		self->is_unverified |= has_leftovers;
		self->is_stale |= has_leftovers && !self->is_due;
		if (self->awaits_round || has_leftovers)
			timer_start_within(&self->timer, 0);
		return;
	}
	self->has_whole_history |= whole && routing->result->is_balanced;
	self->is_unverified &= !self->has_whole_history;
	if (whole && is_as_from_scratch(self))
		settle(self, true);
	else
		set_due(self, needs_check(self, routing->graph));
	timer_start(&self->timer, CHECK_DELAY + rest_after_job(self));
}

bool rebalancer_is_busy(const struct rebalancer *self)
{
	return self->is_due && core_may_write(self->routes->core) && !self->is_held;
}

void rebalancer_forget(struct rebalancer *self)
{
	self->is_forced = stored_flag_is_set(self->owed);
	self->is_unverified = self->is_stale = true;
	self->has_whole_history = self->is_held = false;
	guid_map_clear(&self->baseline);
}

static void inherit(bool is_owed, void *arg)
{
	struct rebalancer *self = arg;

	self->is_forced = is_owed;
	self->was_hampered = false;
	show_due(self, is_owed);
}

void rebalancer_create(struct routes *routes)
{
	struct rebalancer *self = xcalloc(1, sizeof(*self));

	routes->rebalancer = self;
	self->routes = routes;
	self->is_unverified = true;
	timer_init(&self->timer, routes->core->loop, go_on, self);
	self->owed = stored_flag_create(routes->core, "rebalancing", inherit, self);
}

void rebalancer_destroy(struct rebalancer *self)
{
	if (self->job)
		job_cancel(self->job);
	drop_advice(self);
	timer_stop(&self->timer);
	guid_map_clear(&self->baseline);
	stored_flag_destroy(self->owed);
	free(self);
}
