/*
 * What the engines need to know of tables: the dependencies that they take, and the LIDs that they
 * fail to deliver. The verifier finds these out by itself, so that one mistake cannot blind both.
 */
#ifndef ROUTING_DEADLOCK_SURVEY_H
#define ROUTING_DEADLOCK_SURVEY_H

#include "routing/model/port_set.h"
#include "routing/model/tables.h"

struct survey;

/* @graph must outlast it. */
struct survey *survey_create(const struct route_graph *graph, const struct route_tables *tables);
void survey_free(struct survey *survey);

/* Makes it the survey of the same tables on @graph, which only lacks cables of its own graph. */
void survey_lose_cables(struct survey *survey, const struct route_graph *graph);

/* Adds one multicast group, which leaves by the ports whose index is true in @sends. */
void survey_add_multicast(struct survey *survey, const bool *sends);

/* Adds the multicast branches that unwritable switches hold. */
void survey_add_unwritable_branches(struct survey *survey);

/* Whether some switch drops or misdelivers @lid, which is in use. */
bool survey_has_hole(const struct survey *survey, unsigned lid);

/* By channel: the ports by which its packets go on to another switch. */
const struct port_set *survey_dependencies(const struct survey *survey);

#endif
