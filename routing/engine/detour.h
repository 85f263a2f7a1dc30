/* Routes one LID at a time within a set of dependencies, admitting more of them as it needs. */
#ifndef ROUTING_ENGINE_DETOUR_H
#define ROUTING_ENGINE_DETOUR_H

#include "routing/deadlock/cdg.h"
#include "routing/topology/lid_routes.h"

/* What one route between hosts adds to detour_broken(). Any other route adds far less. */
#define BROKEN_BETWEEN_HOSTS 1e12

struct detour;

/*
 * The dependencies of the spanning tree @tree must be among @cdg; with both NULL, any dependency
 * will do.
 * @load counts the host pairs on each channel. Routes avoid it, and the calls below keep it up to
 * date. If it is NULL, only the routes laid by those calls count.
 */
struct detour *detour_create(const struct switch_graph *switches, struct cdg *cdg, const bool *tree,
			     int64_t *load);
void detour_free(struct detour *detour);

/* Whether @sw may take @port towards @end, given the entries @ports of the switches beyond. */
typedef bool detour_guard(void *arg, const struct route_end_port *end, const uint8_t *ports,
			  uint32_t sw, unsigned port);

/* Where any dependency will do: prefers, even to shorter ones, the routes that @guard accepts. */
void detour_set_guard(struct detour *detour, detour_guard *guard, void *arg);

/*
 * From now on no entry of an unwritable switch is changed, and switches for which that leaves no
 * way drop the LID. The dependencies from one unwritable switch through another must have been
 * admitted.
 */
void detour_keep_unwritable(struct detour *detour);

/* The harm done by switches, not unwritable, that drop the LID last mended; 0 if there are none. */
double detour_broken(const struct detour *detour);

/*
 * Makes the routes @ports reach @end from every switch by admitted dependencies. Routes that
 * already do stay, unless they leave another switch no way. Host traffic gets the shortest routes
 * left; elsewhere as few entries change as possible. Returns whether a working host route had to
 * move. It is quicker if the caller vouches that they take only admitted dependencies.
 */
bool detour_mend(struct detour *detour, const struct route_end_port *end, uint8_t *ports,
		 bool dependencies_admitted);

/*
 * Lays sound routes, which are part of the load, anew by the least loaded ways. One more hop
 * counts as much as @hop_cost more pairs.
 */
void detour_improve(struct detour *detour, const struct route_end_port *end, uint8_t *ports,
		    double hop_cost);

/* For a LID not in use: drops the entries that lead into dependencies not known to be safe. */
void detour_disarm(struct detour *detour, uint8_t *ports);

#endif
