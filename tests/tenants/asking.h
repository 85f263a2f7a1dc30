/* Requests about tenants, sent to a daemon of a rig as the REST API sends them. */
#ifndef TESTS_TENANTS_ASKING_H
#define TESTS_TENANTS_ASKING_H

#include "sm/tenants/tenants.h"
#include "tests/config/site.h"

/* A request with one full member, at index 0 or not; with none if @guid is 0. */
struct tenant_request *request_for(enum tenant_action action, uint16_t pkey, uint64_t guid,
				   bool index0);

/* Runs until the reply has come, and no longer. Returns its refusal, or TENANT_ACCEPTED. */
enum tenant_refusal carry_out(struct daemon *daemon, struct tenant_request *request);

/* The last reply as text. */
const char *last_outcome(void);

#define tenant_add(daemon, pkey, guid)                                                      \
	ck_assert_msg(!carry_out(daemon, request_for(TENANT_ADD, pkey, guid, false)), "%s", \
		      last_outcome())
#define tenant_remove(daemon, pkey, guid)                                                      \
	ck_assert_msg(!carry_out(daemon, request_for(TENANT_REMOVE, pkey, guid, false)), "%s", \
		      last_outcome())

#endif
