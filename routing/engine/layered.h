/* Makes any tables safe by sorting the pairs of switches into VLs. */
#ifndef ROUTING_ENGINE_LAYERED_H
#define ROUTING_ENGINE_LAYERED_H

#include "routing/model/vls.h"
#include "routing/topology/switch_graph.h"

/* In the VLs of an earlier run: a pair that was not there. */
#define VL_UNKNOWN 15

struct layering {
	const struct switch_graph *switches;
	const struct route_graph *wiring;  /* the graph with its avoided cables, or more */
	const struct route_tables *tables; /* in which every route arrives */
	/* These three may be NULL. */
	const struct route_tables *installed;
	const struct route_vls *earlier;
	const bool *earlier_tree;

	/* Results. */
	struct route_vls *vls;
	bool *tree;
	bool covers_transition; /* also safe while installed is rewritten from the destinations out
				 */
};

/* The VLs that every cable between switches has, up to ROUTE_MAX_VLS. */
unsigned layered_vls_available(const struct switch_graph *switches);

/* Returns false, with no results, if the VLs are not enough. */
bool layered_assign(struct layering *job);

/*
 * Steers a repair of @job's tables, whose routes need not arrive yet, towards detours that fit
 * the earlier VLs of their pairs. layered_guard_accepts() is a detour_guard.
 */
struct sorter *layered_guard_create(struct layering *job);
bool layered_guard_accepts(void *sorter, const struct route_end_port *end, const uint8_t *ports,
			   uint32_t sw, unsigned port);
void layered_guard_free(struct sorter *sorter);

#endif
