/*
 * Decides which hosts are sent ClientReregister. Linux then fails its multicast memberships, joins
 * again and asks again for its paths. So a host is sent it only if we may not know all that it has
 * registered, or a path that it has cached may be wrong. assignment->registered holds the answer
 * for each port, and ports/ acts on it.
 */
#ifndef SM_SA_REREGISTRATION_H
#define SM_SA_REREGISTRATION_H

#include "sm/sa/private.h"

/* With @has_state, the SA has loaded its stored rows. Store them before destroying this. */
struct reregistration *reregistration_create(struct sa *sa, bool has_state);
void reregistration_destroy(struct reregistration *self);

/* A port that is away is told when it returns. */
void reregistration_ask(struct reregistration *self, uint64_t port_guid);
void reregistration_ask_all(struct reregistration *self);

/* Something that hosts have registered has changed, so the store is behind. */
void reregistration_note_change(struct reregistration *self);

/*
 * Whether a request that changes the SA's state may be answered now. If not, server_wake()
 * follows within milliseconds.
 */
bool reregistration_may_change(struct reregistration *self);

/* The master has taken charge of a whole discovery. */
void reregistration_check_switches(struct reregistration *self);
void reregistration_check_settings(struct reregistration *self);
void reregistration_check_routing(struct reregistration *self);
void reregistration_note_check(struct reregistration *self, bool settled);

#endif
