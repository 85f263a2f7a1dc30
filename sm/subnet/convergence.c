/* Decides whether the subnet has converged, and keeps the log and the database told. */
#include "sm/subnet/convergence.h"

#include <string.h>

#include "sm/subnet/private.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/text.h"

#define AT_REST_DELAY (5 * NS_PER_MS)
#define BUSY_DELAY    (5 * NS_PER_SEC)

/* Where one kind of search for problems has to look the next time. */
struct trail {
	uint64_t cursor;
	struct node_guids kept;
};

struct convergence {
	struct subnet *subnet;
	struct timer timer;
	void (*on_settled)(void *arg);
	void *on_settled_arg;
	bool dirty, settled;
	bool announced; /* that the subnet is up, and no problem has come since */
	struct census_taker census_taker;
	struct fabric_census census;
	struct trail problems_trail, unexplained_trail;
	uint64_t nodes_stored, lids_stored; /* cursors */
	struct guid_map reported, found;    /* sets of problems: the last check's, and this one's */
	size_t num_problems, num_new;
	struct problem_list all;
};

static void schedule(struct convergence *check)
{
	if (!check->dirty)
		return;
	/* Until failures are proven, a check would blame all that is behind a silent switch. */
	if (!core_is_busy(check->subnet->core) && !subnet_has_unproven_failures(check->subnet))
		timer_start_within(&check->timer, AT_REST_DELAY);
	else if (!timer_pending(&check->timer))
		timer_start(&check->timer, BUSY_DELAY);
}

static void on_change(void *self, const struct change *change)
{
	struct convergence *check = self;

	switch (change->kind) {
	case CHANGE_MODEL:
	case CHANGE_ROUND_DUE:
	case CHANGE_CONFIG:
	case CHANGE_STATUS:
		check->dirty = true;
		schedule(check);
		break;
	case CHANGE_DISCOVERY_IDLE:
	case CHANGE_WORK_ENDED:
		schedule(check);
		break;
	default:
		break;
	}
}

static void follow_trail(struct subnet *subnet, struct trail *trail, struct problem_search *search,
			 void (*find)(const struct core *core, struct problem_search *search))
{
	struct node_set nodes = subnet_touched(subnet, &trail->cursor);

	node_set_recall(&nodes, subnet->fabric, &trail->kept);
	node_set_sort(&nodes);
	search->nodes = &nodes;
	search->kept = &trail->kept;
	find(subnet->core, search);
	search->nodes = NULL;
	node_set_clear(&nodes);
}

static void search_problems(struct convergence *check, bool is_at_rest,
			    void (*found)(const struct problem *problem, void *arg), void *arg)
{
	struct problem_search search = { .found = found, .arg = arg };
	struct subnet *subnet = check->subnet;

	follow_trail(subnet, &check->problems_trail, &search, core_find_problems);
	if (!search.count && is_at_rest && core_may_write(subnet->core))
		follow_trail(subnet, &check->unexplained_trail, &search, core_find_unexplained);
}

static void on_problem(const struct problem *problem, void *arg)
{
	const struct port *port = problem->port;
	uint64_t place = port ? hash_number(port->node->guid, port->num) : 0;
	uint64_t key = hash_text(place, problem->kind);
	struct convergence *check = arg;

	guid_map_put(&check->found, key, check);
	problem_list_add(problem, &check->all);
	check->num_problems++;
	if (!guid_map_get(&check->reported, key) && check->num_new++ < PROBLEMS_LISTED)
		journal(check->subnet->core, LOG_WARNING, problem->kind, port,
			port ? port->peer : NULL, "%s", problem->line.text);
}

static void forget_problems(struct convergence *check)
{
	check->num_problems = check->num_new = 0;
	problem_list_clear(&check->all);
}

static void find_problems(struct convergence *check)
{
	forget_problems(check);
	search_problems(check, check->settled, on_problem, check);
	guid_map_clear(&check->reported);
	check->reported = check->found;
	check->found = (struct guid_map){ 0 };
	if (check->num_new > PROBLEMS_LISTED)
		log_warning("%zu more problems are not listed", check->num_new - PROBLEMS_LISTED);
}

static void announce(struct convergence *check)
{
	const struct fabric_census *census = &check->census;
	struct subnet *subnet = check->subnet;

	if (check->num_problems || !subnet->up)
		check->announced = false;
	if (!check->settled || !core_may_write(subnet->core))
		return;
	if (check->num_problems && !subnet->up)
		journal(subnet->core, LOG_WARNING, "degraded", NULL, NULL,
			"%zu of %zu links are Active, with %zu problem%s; see weft status",
			census->active_links, census->links, check->num_problems,
			plural(check->num_problems));
	if (!check->num_problems && !check->announced)
		journal(subnet->core, LOG_INFO, "converged", NULL, NULL,
			"subnet up: %zu switch%s, %zu host port%s, %zu link%s, all Active",
			census->switches, census->switches == 1 ? "" : "es", census->hosts,
			plural(census->hosts), census->links, plural(census->links));
	check->announced = !check->num_problems;
}

void convergence_flush(struct convergence *check)
{
	struct subnet *subnet = check->subnet;
	struct lid_record *lids;
	struct node_set nodes;
	uint64_t *guids;
	size_t count;

	/* Half a discovery would replace a whole topology. */
	if (!check->dirty || !subnet->explored)
		return;
	guids = lid_table_touched(subnet->lids, &check->lids_stored, &count);
	if (!guids)
		check->nodes_stored = 0;
	nodes = subnet_touched(subnet, &check->nodes_stored);
	if (nodes.is_all)
		count = lid_table_export(subnet->lids, &lids);
	else
		lids = lid_table_export_some(subnet->lids, guids, count);
	store_put_state(subnet->core->store,
			&(struct state_change){ subnet->fabric, &nodes, lids, count });
	node_set_clear(&nodes);
	free(lids);
	free(guids);
}

static void run_check(void *arg)
{
	struct convergence *check = arg;

	check->settled = !core_is_busy(check->subnet->core);
	mad_endpoint_invalidate_pkeys(check->subnet->core->endpoint);
	check->census = census_take(&check->census_taker, check->subnet);
	find_problems(check);
	announce(check);
	convergence_flush(check);
	check->dirty = false;
	core_post(check->subnet->core, CHANGE_CHECKED, .flag = check->settled);
	if (!check->settled)
		core_post(check->subnet->core, CHANGE_STATUS);
	else if (check->on_settled && !core_has_work_ahead(check->subnet->core))
		check->on_settled(check->on_settled_arg);
}

struct convergence *convergence_create(struct subnet *subnet)
{
	static const struct subsystem subsystem = { .on_change = on_change };
	struct convergence *check = xcalloc(1, sizeof(*check));

	check->subnet = subnet;
	core_register(subnet->core, &subsystem, check);
	timer_init(&check->timer, subnet->core->loop, run_check, check);
	return check;
}

void convergence_destroy(struct convergence *check)
{
	timer_stop(&check->timer);
	forget_problems(check);
	guid_map_clear(&check->reported);
	census_taker_clear(&check->census_taker);
	free(check->problems_trail.kept.guids);
	free(check->unexplained_trail.kept.guids);
	free(check);
}

struct convergence_status convergence_status(struct convergence *check)
{
	struct subnet *subnet = check->subnet;
	bool settled = check->settled && !check->dirty && !core_is_busy(subnet->core);

	return (struct convergence_status){
		.settled = settled,
		.converged = settled && core_may_write(subnet->core) && !check->num_problems &&
			     !core_has_work_ahead(subnet->core),
		.census = check->dirty ? census_take(&check->census_taker, check->subnet) :
					 check->census,
		.num_problems = check->num_problems,
		.problems = check->all.items,
	};
}

struct problem_list convergence_problems(struct convergence *check)
{
	const struct core *core = check->subnet->core;
	struct problem_list list = { 0 };

	if (check->settled && !check->dirty)
		return problem_list_copy(&check->all);
	search_problems(check, !core_is_busy(core), problem_list_add, &list);
	return list;
}

void convergence_on_settled(struct convergence *check, void (*settled)(void *arg), void *arg)
{
	check->on_settled = settled;
	check->on_settled_arg = arg;
}
