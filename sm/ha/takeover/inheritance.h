/*
 * Lets hosts get paths before a new master has read the fabric. A standby inherits the model that
 * it has, and a master that restarts the one in its database. Only the SA goes by such a model:
 * LIDs, routes and P_Keys are decided by the discovery that follows, as they are without it.
 */
#ifndef SM_HA_TAKEOVER_INHERITANCE_H
#define SM_HA_TAKEOVER_INHERITANCE_H

#include "sm/ha/peers.h"

struct inheritance *inheritance_create(struct ha *ha);
void inheritance_destroy(struct inheritance *inheritance);

/* Whether this standby's model, copy and policy are fit for inheritance_claim() now. */
bool inheritance_is_ready(const struct inheritance *inheritance);

/*
 * The subnet has fallen to this manager. Returns whether it goes on to tell the hosts, after which
 * it invalidates the model. If not, the caller has to.
 */
bool inheritance_claim(struct inheritance *inheritance);

/* No election is held meanwhile, and Sets may go out though the manager is only master-elect. */
bool inheritance_is_announcing(const struct inheritance *inheritance);

/* Ends it if the role, the other managers or the policy no longer allow it. */
void inheritance_review(struct inheritance *inheritance);

#endif
