/* Tells the operator about memberships: the list, who has gained or lost one, and likely mistakes.
 */
#ifndef SM_DAEMON_MEMBERS_H
#define SM_DAEMON_MEMBERS_H

#include "sm/daemon/membership/roster.h"
#include "sm/daemon/private.h"

struct members *members_create(struct manager *sm);
void members_destroy(struct members *members);

/* As the fabric has them, so far as this manager knows. */
const struct subnet_settings *members_settings(const struct manager *sm);
struct roster *members_take_roster(const struct manager *sm, bool with_tables);

/* Whether the events about the policy in force are out. */
bool members_are_announced(const struct members *members);

#endif
