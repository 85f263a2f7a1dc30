/*
 * Changes the tenants for commands and the REST API. Requests that come together make one
 * generation of the policy. A success means that it is stored, replicated, and in force on every
 * port that answers.
 */
#ifndef SM_TENANTS_TENANTS_H
#define SM_TENANTS_TENANTS_H

#include "sm/ha/ha.h"
#include "sm/policy/tenant_edit.h"

struct tenants *tenants_create(struct core *core, struct subnet *subnet, struct keeper *keeper,
			       struct ports *ports, struct ha *ha);
/* After keeper_stop(). It answers all who still wait. */
void tenants_destroy(struct tenants *self);

/*
 * Takes over @request, which may have been refused already. The reply has "error" and "refusal",
 * which is an enum tenant_refusal, and perhaps "master". Or else it has "generation",
 * "not_replicated", "pkey", "name", and the GUIDs of the members that are "pending".
 */
struct deferred_reply *tenants_submit(struct tenants *self, struct tenant_request *request);

/* commands.c: the request of weft partitions. */
struct deferred_reply *tenants_begin_command(void *tenants, const json_t *command,
					     struct error *err);

#endif
