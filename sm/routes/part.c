/* How routing is joined to the manager. */
#include "sm/routes/routes.h"

static void start(struct manager *sm)
{
	sm->routes = routes_create(sm);
}

static void stop(struct manager *sm)
{
	routes_destroy(sm->routes);
	damping_clear(&sm->damping);
}

static void sweep(struct manager *sm)
{
	routes_retry(sm->routes);
}

static bool is_busy(const struct manager *sm)
{
	return !routes_are_idle(sm->routes);
}

static json_t *rebalance(struct manager *sm, const json_t *request, struct error *err)
{
	return manager_rebalance(sm, err) ? NULL : json_object();
}

static const struct control_command commands[] = {
	{ .name = "rebalance", .changes = true, .run = rebalance },
	{ 0 },
};

const struct part routes_part = {
	.start = start,
	.stop = stop,
	.sweep = sweep,
	.is_busy = is_busy,
	.commands = commands,
};
