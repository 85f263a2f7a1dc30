/* Once the routes have stopped moving, builds a graph to be patched, and makes the basis in a job.
 */
#include "sm/unicast/preparer.h"

#include <malloc.h>

#include "sm/unicast/private.h"
#include "sm/unicast/rebalancer.h"
#include "util/alloc.h"

/* The rest of a fault, and the checks that follow it, come first. */
#define DELAY (500 * NS_PER_MS)

struct preparer {
	struct routes *routes;
	struct timer timer;
	struct route_graph *graph;
	uint64_t cursor; /* see subnet_touched() */
	/* The job's while it runs. */
	struct job *job;
	const struct routing *routing;
	struct route_basis *basis;
};

void preparer_drop_graph(struct preparer *self)
{
	route_graph_free(self->graph);
	self->graph = NULL;
}

void preparer_keep_graph(struct preparer *self, struct route_graph *graph)
{
	struct node_set touched = subnet_touched(self->routes->subnet, &self->cursor);

	node_set_clear(&touched);
	preparer_drop_graph(self);
	self->graph = graph;
}

void preparer_follow_model(struct preparer *self)
{
	struct node_set touched;
	bool stands;

	if (!self->graph)
		return;
	touched = subnet_touched(self->routes->subnet, &self->cursor);
	stands = !touched.is_all;
	for (size_t i = 0; stands && i < touched.num_gone; i++)
		stands = route_graph_find_switch(self->graph, touched.gone[i]) == ROUTE_NONE;
	for_each_node(node, &touched)
		stands = stands && (!node_is_switch(node) ||
				    routes_graph_follow_switch(self->routes, self->graph, node));
	node_set_clear(&touched);
	if (!stands)
		preparer_drop_graph(self);
}

/* Neither bears on whether a graph has changed, so nothing has kept them up to date. */
static void note_absences_and_top(const struct routes *routes, struct route_graph *graph)
{
	graph->top_lid = routes_highest_lid_forwarded(routes);
	for (struct route_end_port *end = graph->end_ports;
	     end < graph->end_ports + graph->num_end_ports; end++) {
		const struct lid_assignment *assignment =
			lid_table_find(subnet_lids(routes->subnet), end->guid);

		end->absent = !assignment || !assignment->present;
		graph->top_lid = MAX(graph->top_lid, end->lid + route_end_port_lids(end) - 1);
	}
}

struct route_graph *preparer_take_graph(struct preparer *self)
{
	struct route_graph *graph;

	preparer_follow_model(self);
	if (self->graph && !route_graph_is_connected(self->graph))
		preparer_drop_graph(self);
	graph = self->graph;
	self->graph = NULL;
	if (graph)
		note_absences_and_top(self->routes, graph);
	return graph;
}

/* One that was kept during the round may have cables that were not Active yet. */
static void build_graph(struct preparer *self)
{
	struct route_graph *graph = routes_graph_build(self->routes, NULL);

	if (route_graph_equal(graph, self->routes->graph))
		preparer_keep_graph(self, graph);
	else
		route_graph_free(graph);
}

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

	malloc_trim(0); /* the tables that switches no longer need of their own */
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
	/* Building the graph would hold up the replies about a fault that is being looked into. */
	if (self->job || rebalancer_is_busy(routes->rebalancer) || !routes_are_idle(routes) ||
	    !subnet_is_idle(routes->subnet)) {
		timer_start(&self->timer, DELAY);
		return;
	}
	build_graph(self);
	drop_basis(self);
	self->routing = routing_hold(routes_current(routes));
	self->job = job_start(routes->core->loop, prepare, on_prepared, self);
}

void preparer_note_end(struct preparer *self)
{
	timer_start(&self->timer, DELAY);
}

struct route_basis *preparer_take_basis(struct preparer *self)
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
	preparer_drop_graph(self);
	timer_stop(&self->timer);
	free(self);
}
