/*
 * Takes hosts' routes around lost cables while most of the tables are still unknown, one block of
 * LIDs at a time. It rests on no copy, which could be stale, but only on blocks that were read:
 *
 *  - A new entry leads onto a route that has been followed to the host, and no entry of such a
 *    route is changed. So there is no forwarding loop, in whatever order the entries are written.
 *  - Each channel dependency that a new entry makes is already made by another host's route. So
 *    there is no new credit loop on one VL, whatever the unknown blocks hold.
 *
 * What cannot be mended on these terms is left to the repair.
 */
#ifndef ROUTING_REPAIR_BYPASS_H
#define ROUTING_REPAIR_BYPASS_H

#include "routing/model/result.h"

struct bypass;

struct bypass_entry {
	uint32_t sw;
	uint16_t lid;
	uint8_t port;
};

/* A block of switch @sw; or NULL if that has yet to be read, which it then should be. */
typedef const uint8_t *bypass_reader(uint32_t sw, unsigned block, void *arg);

/*
 * NULL if @graph lacks no cable that @history has, or if some switch forwards unseen or cannot be
 * written. @graph must outlast it.
 */
struct bypass *bypass_create(const struct route_graph *graph, const struct route_history *history);
void bypass_free(struct bypass *self);

/*
 * Returns false if it missed a block; call it again when those are read. Otherwise gives the new
 * entries, sorted by switch, which last until the next call.
 */
bool bypass_plan(struct bypass *self, unsigned block, bypass_reader *read, void *arg,
		 const struct bypass_entry **entries, size_t *count);

#endif
