/* Works out one forecast at a time, and keeps it until it is fetched. */
#include "sm/unicast/forecasts.h"

#include "routing/report/forecast.h"
#include "sm/unicast/cable.h"
#include "sm/unicast/jobs.h"
#include "sm/unicast/private.h"
#include "util/alloc.h"

/* An answer that nobody fetches makes way for the next question after this. */
#define KEEP_NS NS_PER_SEC

struct forecasts {
	struct routes *routes;
	struct cable target;
	bool manager_cut_off;
	uint64_t keep_until;

	/* The job's while it runs. */
	struct job *job;
	const struct routing *routing;
	struct route_graph *now, *after;
	struct route_policy *policy;
	struct route_tables *installed;
	struct route_history history;
	struct route_jobs jobs;
	json_t *answer;
	struct error error;
};

static void work(void *arg)
{
	struct forecasts *f = arg;
	struct route_forecast forecast = { .graph = f->now,
					   .tables = f->routing->result->tables,
					   .repair = { .graph = f->after,
						       .policy = f->policy,
						       .installed = f->installed,
						       .history = f->history,
						       .jobs = f->jobs.count ? &f->jobs : NULL } };

	f->answer = route_forecast(&forecast, &f->error);
}

static void release_inputs(struct forecasts *f)
{
	routing_release(f->routing);
	route_graph_free(f->now);
	route_graph_free(f->after);
	route_policy_free(f->policy);
	route_tables_free(f->installed);
	free(f->history.data);
	route_jobs_clear(&f->jobs);
	f->job = NULL;
}

static void on_done(void *arg)
{
	struct forecasts *f = arg;

	release_inputs(f);
	f->keep_until = loop_now(f->routes->core->loop) + KEEP_NS;
}

/* Does nothing if the fabric is no longer what the routing was made for. */
static void start(struct forecasts *f, const struct port *target)
{
	struct routes *routes = f->routes;
	const struct route_history *history = &routes->history;
	struct route_graph *now = routes_graph_build(routes, NULL);
	int sm_port;

	if (!route_graph_equal(now, routes_current(routes)->graph)) {
		route_graph_free(now);
		return;
	}
	json_decref(f->answer);
	*f = (struct forecasts){ .routes = routes,
				 .target = cable_between(target, target->num ? target->peer : NULL),
				 .routing = routing_hold(routes_current(routes)),
				 .now = now,
				 .after = routes_graph_build(routes, target),
				 .policy = route_policy_hold(core_route_policy(routes->core)),
				 .history = { xmemdup(history->data, history->size),
					      history->size } };
	f->jobs = route_jobs_copy(jobs_declared(routes->jobs));
	f->jobs.may_gain = true;
	f->installed = routes_copy_installed(routes, f->after);
	sm_port = route_graph_find_end_port(f->after, subnet_fabric(routes->subnet)->sm_port->guid);
	f->manager_cut_off = sm_port == ROUTE_NONE || f->after->end_ports[sm_port].absent;
	f->job = job_start(routes->core->loop, work, on_done, f);
}

static json_t *hand_out(struct forecasts *f, struct error *err)
{
	json_t *reply = f->answer;

	f->answer = NULL;
	f->keep_until = 0;
	if (!reply) {
		error_format(
			err,
			"that failure could not be repaired, and the switches would keep the tables they have: %s",
			f->error.text);
		return NULL;
	}
	json_object_update_new(reply,
			       json_pack("{s:o, s:b, s:b}", "target", cable_json(&f->target),
					 "manager_cut_off", f->manager_cut_off, "ready", true));
	return reply;
}

json_t *forecasts_ask(void *arg, const json_t *request, struct error *err)
{
	struct routes *routes = arg;
	const struct port *target = routes_find_target(routes, request, err);
	const struct routing *routing = routes_current(routes);
	struct forecasts *f = routes->forecasts;
	bool kept = loop_now(routes->core->loop) < f->keep_until;

	if (!target)
		return NULL;
	if (kept && cable_end_find(&f->target.ends[0], subnet_fabric(routes->subnet)) == target)
		return hand_out(f, err);
	if (routes_failure(routes)) {
		error_format(err, "the fabric cannot be routed as it is now: %s",
			     routes_failure(routes));
		return NULL;
	}
	if (routing && !routing->graph->num_switches) {
		error_format(err, "this fabric has no switch, so its one cable is all there is");
		return NULL;
	}
	if (!f->job && !kept && routing && routes_are_idle(routes))
		start(f, target);
	return json_pack("{s:b}", "ready", false);
}

struct forecasts *forecasts_create(struct routes *routes)
{
	return xmemdup(&(struct forecasts){ .routes = routes }, sizeof(struct forecasts));
}

void forecasts_destroy(struct forecasts *f)
{
	if (f->job) {
		job_cancel(f->job);
		release_inputs(f);
	}
	json_decref(f->answer);
	free(f);
}
