/*
 * Who is in which partition, and what other settings would change. That can take seconds, so it
 * works on a roster: a snapshot of the end ports, which any one thread may use and free.
 */
#ifndef SM_DAEMON_MEMBERSHIP_ROSTER_H
#define SM_DAEMON_MEMBERSHIP_ROSTER_H

#include "sm/config/config.h"
#include "sm/ports/ports.h"

struct roster;

/* Ports are members as @settings say. Only roster_list() needs their tables. */
struct roster *roster_take(const struct subnet *subnet, const struct ports *ports,
			   const struct core *core, const struct subnet_settings *settings,
			   bool with_tables);
void roster_free(struct roster *roster);

/* The reply to "partitions". */
json_t *roster_list(struct roster *roster);

/* A new array of warnings about likely mistakes in @settings. */
json_t *roster_check(struct roster *roster, const struct subnet_settings *settings);

/*
 * Adds "memberships" and "membership_count" to @reply: who would gain and lose what under
 * @settings. Returns words for it if so much would be withdrawn that a file may be damaged.
 */
struct line roster_compare(struct roster *roster, const struct subnet_settings *settings,
			   json_t *reply);

#endif
