/* What a failure would do, worked out without touching anything. */
#ifndef ROUTING_REPORT_FORECAST_H
#define ROUTING_REPORT_FORECAST_H

#include <jansson.h>

#include "routing/routing.h"

/* What a user means by @word: port 0 of a switch, or a port with a cable. */
struct port *route_find_target(const struct fabric *fabric, const char *word, struct error *err);

/*
 * Takes away the cable at @port of switch @sw, or with @port 0 the switch. Of the parts that are
 * left, the one with the most hosts is the fabric. Returns how many hosts that are not absent lie
 * outside it, and unless @cut_off is NULL, marks each end port that does by its index.
 */
uint32_t route_cut_off(const struct route_graph *graph, uint32_t sw, unsigned port, bool *cut_off);

struct route_forecast {
	/* Before the failure. Which hosts are absent is up to date. */
	const struct route_graph *graph;
	const struct route_tables *tables;
	/* The repair, on a graph built with the hints without and largest_part. */
	struct route_request repair;
};

/*
 * Carries out the repair, and returns a new object for weft whatif: cut_off, routes, routes_moved,
 * host_pairs_moved, table_blocks, bandwidth_before, bandwidth_after and warning. NULL if the repair
 * fails. A route leads from a switch with hosts to a host.
 */
json_t *route_forecast(const struct route_forecast *forecast, struct error *err);

/* New tables for @to, with the LFTs that @tables has for the same switches in @from. */
struct route_tables *route_tables_carry_over(const struct route_graph *from,
					     const struct route_tables *tables,
					     const struct route_graph *to);

#endif
