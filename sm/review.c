/* Decides whether the subnet has converged, and keeps the log and the database told. */
#include "sm/review.h"

#include <string.h>

#include "sm/routes/routes.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/text.h"

#define AT_REST_DELAY (5 * NS_PER_MS)
#define BUSY_DELAY    (5 * NS_PER_SEC)

struct review {
	struct manager *sm;
	struct timer timer;
	void (*on_settled)(void *arg);
	void *on_settled_arg;
	bool dirty, settled;
	bool announced; /* that the subnet is up, and no problem has come since */
	struct fabric_census census;
	struct guid_map reported, found; /* sets of problems: the last review's, and this one's */
	size_t num_problems, num_new;
	char *problems[PROBLEMS_LISTED];
};

static bool is_at_rest(const struct manager *sm)
{
	return !sm->port_work && sm->explored && discovery_is_idle(sm->discovery) &&
	       !parts_are_busy(sm);
}

void review_touch(struct review *review)
{
	review->dirty = true;
	review_wake(review);
}

void review_wake(struct review *review)
{
	if (!review->dirty)
		return;
	if (is_at_rest(review->sm))
		timer_start_within(&review->timer, AT_REST_DELAY);
	else if (!timer_pending(&review->timer))
		timer_start(&review->timer, BUSY_DELAY);
}

static struct fabric_census take_census(const struct fabric *fabric)
{
	struct fabric_census census = { 0 };

	for_each_node(node, fabric) {
		census.switches += node_is_switch(node);
		census.routers += node->type == NODE_ROUTER;
		for_each_external_port(port, node) {
			const struct port *peer = port->peer;

			census.hosts += peer && node->type == NODE_CA;
			if (!port_stands_for_cable(port))
				continue;
			census.links++;
			census.active_links +=
				port->info.state == PORT_ACTIVE && peer->info.state == PORT_ACTIVE;
		}
	}
	return census;
}

static void on_problem(const struct problem *problem, void *arg)
{
	const struct port *port = problem->port;
	uint64_t place = port ? hash_number(port->node->guid, port->num) : 0;
	uint64_t key = hash_text(place, problem->kind);
	struct review *review = arg;

	review->sm->had_uneven_link |=
		!review->sm->wrote_astray && !strcmp(problem->kind, "link_mismatch");
	guid_map_put(&review->found, key, review);
	if (review->num_problems < PROBLEMS_LISTED) {
		review->problems[review->num_problems] = xstrdup(problem->line.text);
		text_make_printable(review->problems[review->num_problems]);
	}
	review->num_problems++;
	if (!guid_map_get(&review->reported, key) && review->num_new++ < PROBLEMS_LISTED)
		journal(review->sm, LOG_WARNING, problem->kind, port, port ? port->peer : NULL,
			"%s", problem->line.text);
}

static void forget_problems(struct review *review)
{
	for (size_t i = 0; i < MIN(review->num_problems, PROBLEMS_LISTED); i++)
		free(review->problems[i]);
	review->num_problems = review->num_new = 0;
}

static void find_problems(struct review *review)
{
	forget_problems(review);
	review->sm->had_uneven_link &= review->sm->wrote_astray;
	problems_find(review->sm, review->settled, on_problem, review);
	guid_map_clear(&review->reported);
	review->reported = review->found;
	review->found = (struct guid_map){ 0 };
	if (review->num_new > PROBLEMS_LISTED)
		log_warning("%zu more problems are not listed", review->num_new - PROBLEMS_LISTED);
}

static void announce(struct review *review)
{
	const struct fabric_census *census = &review->census;
	struct manager *sm = review->sm;

	if (review->num_problems || !sm->up)
		review->announced = false;
	if (!review->settled || !sm->writing)
		return;
	if (review->num_problems && !sm->up)
		journal(sm, LOG_WARNING, "degraded", NULL, NULL,
			"%zu of %zu links are Active, with %zu problem%s; see weft status",
			census->active_links, census->links, review->num_problems,
			plural(review->num_problems));
	if (!review->num_problems && !review->announced)
		journal(sm, LOG_INFO, "converged", NULL, NULL,
			"subnet up: %zu switch%s, %zu host port%s, %zu link%s, all Active",
			census->switches, census->switches == 1 ? "" : "es", census->hosts,
			plural(census->hosts), census->links, plural(census->links));
	review->announced = !review->num_problems;
	sm->wrote_astray = false;
	sm->up = true;
}

void review_flush(struct review *review)
{
	const struct manager *sm = review->sm;
	struct lid_record *lids;
	size_t count;

	/* Half a discovery would replace a whole topology. */
	if (!review->dirty || !sm->explored)
		return;
	count = lid_table_export(sm->lids, &lids);
	store_put_state(sm->store, sm->fabric, lids, count);
}

static void run_review(void *arg)
{
	struct review *review = arg;

	review->settled = is_at_rest(review->sm);
	mad_endpoint_doubt_pkeys(review->sm->endpoint);
	review->census = take_census(review->sm->fabric);
	find_problems(review);
	announce(review);
	review_flush(review);
	review->dirty = false;
	parts_call(reviewed, review->sm, review->settled);
	if (!review->settled)
		review_touch(review);
	else if (review->on_settled && !routes_are_rebalancing(review->sm->routes))
		review->on_settled(review->on_settled_arg);
}

struct review *review_create(struct manager *sm)
{
	struct review *review = xcalloc(1, sizeof(*review));

	review->sm = sm;
	timer_init(&review->timer, sm->loop, run_review, review);
	return review;
}

void review_destroy(struct review *review)
{
	timer_stop(&review->timer);
	forget_problems(review);
	guid_map_clear(&review->reported);
	free(review);
}

void review_report(const struct review *review, struct manager_status *status)
{
	const struct manager *sm = review->sm;

	status->settled = review->settled && !review->dirty && is_at_rest(sm);
	status->converged = status->settled && sm->writing && !review->num_problems &&
			    !routes_are_rebalancing(sm->routes);
	status->census = review->dirty ? take_census(sm->fabric) : review->census;
	status->num_problems = review->num_problems;
	status->problems = review->problems;
}

void review_on_settled(struct review *review, void (*settled)(void *arg), void *arg)
{
	review->on_settled = settled;
	review->on_settled_arg = arg;
}
