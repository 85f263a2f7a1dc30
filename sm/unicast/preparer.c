/* Makes the basis in a job, once the routes have stopped moving. */
#include "sm/unicast/preparer.h"

#include "sm/unicast/private.h"
#include "sm/unicast/rebalancer.h"
#include "util/alloc.h"

/* The rest of a fault, and the checks that follow it, come first. */
#define DELAY (500 * NS_PER_MS)

struct preparer {
	struct routes *routes;
	struct timer timer;
	/* The job's while it runs. */
	struct job *job;
	const struct routing *routing;
	struct route_basis *basis;
};

static void drop_basis(struct preparer *self)
{
	route_basis_free(self->basis);
	routing_release(self->routing);
	self->basis = NULL;
	self->routing = NULL;
}

static void prepare(void *arg)
{
	struct preparer *self = arg;

	self->basis = route_basis_create(self->routing->graph, self->routing->result->tables);
}

static void on_prepared(void *arg)
{
	struct preparer *self = arg;

	self->job = NULL;
	if (self->routing != routes_current(self->routes) || self->routes->phase != PHASE_IDLE)
		drop_basis(self);
}

static void start(void *arg)
{
	struct preparer *self = arg;
	struct routes *routes = self->routes;

	if (!routes_current(routes) || routes->phase != PHASE_IDLE || !routes_are_whole(routes))
		return;
	if (self->job || rebalancer_is_busy(routes->rebalancer)) {
		timer_start(&self->timer, DELAY);
		return;
	}
	drop_basis(self);
	self->routing = routing_hold(routes_current(routes));
	self->job = job_start(routes->core->loop, prepare, on_prepared, self);
}

void preparer_note_end(struct preparer *self)
{
	timer_start(&self->timer, DELAY);
}

struct route_basis *preparer_take(struct preparer *self)
{
	struct route_basis *basis = NULL;

	if (self->job)
		return NULL;
	if (self->routing == routes_current(self->routes)) {
		basis = self->basis;
		self->basis = NULL;
	}
	drop_basis(self);
	return basis;
}

struct preparer *preparer_create(struct routes *routes)
{
	struct preparer *self = xcalloc(1, sizeof(*self));

	self->routes = routes;
	timer_init(&self->timer, routes->core->loop, start, self);
	return self;
}

void preparer_destroy(struct preparer *self)
{
	if (self->job)
		job_cancel(self->job);
	drop_basis(self);
	timer_stop(&self->timer);
	free(self);
}
