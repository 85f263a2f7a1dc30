/*
 * Who is in which partition, and what another configuration would change. That can take seconds, so
 * it works on a roster: a snapshot of the end ports, which any one thread may use and free.
 */
#ifndef SM_DAEMON_MEMBERSHIP_H
#define SM_DAEMON_MEMBERSHIP_H

#include <jansson.h>

#include "sm/daemon/manager.h"

struct roster;

/* Only roster_list() needs the ports' tables. */
struct roster *roster_take(const struct manager *sm, bool with_tables);
void roster_free(struct roster *roster);

/* The reply to "partitions". */
json_t *roster_list(const struct roster *roster);

/* A warning if a name pattern matches no node: in @fresh, or with NULL in what is in force. */
struct line roster_idle_patterns(const struct roster *roster, const struct sm_config *fresh);

/* Adds to @reply who would gain and lose what under @fresh. */
void roster_compare(const struct roster *roster, const struct sm_config *fresh, json_t *reply);

#endif
