/* What the cables between two ports can carry, by the last whole routing. */
#ifndef SM_SA_ROUTE_MAP_H
#define SM_SA_ROUTE_MAP_H

#include "sm/sa/private.h"

struct route_map *route_map_create(struct sa *sa);
void route_map_destroy(struct route_map *map);

/* The routing has changed, or the model is gone. */
void route_map_outdate(struct route_map *map);
/* Some nodes have been touched. Clear the map_serial of their ports. */
void route_map_doubt(struct route_map *map);

/* Of the port's own cable, or of a switch's port 0. */
struct capacity capacity_of(const struct port *end);

/* The largest MTU that every cable between switches takes. */
unsigned route_map_isl_mtu(struct route_map *map);

/* What every adapter's cable takes. */
struct capacity route_map_host_capacity(struct route_map *map);

struct way {
	struct capacity capacity;  /* in both directions */
	uint16_t capabilities2[2]; /* of its ends */
	bool dictates_sl;
	unsigned sl;
};

/*
 * Returns false if there is none. For ports that carry traffic by tables that are not known yet, it
 * gives an MTU that any route takes.
 */
bool route_map_find(struct route_map *map, struct sa_port *from, unsigned from_lid,
		    struct sa_port *to, unsigned to_lid, struct way *way);

#endif
