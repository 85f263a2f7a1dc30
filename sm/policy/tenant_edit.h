/* What can be asked of the tenants, and the patch of the policy that carries it out. Pure. */
#ifndef SM_POLICY_TENANT_EDIT_H
#define SM_POLICY_TENANT_EDIT_H

#include "sm/config/tenants.h"
#include "sm/policy/policy.h"

#define TENANT_REQUEST_MEMBERS_MAX 10000
/* Of all tenants together; and of OpenStack's networks and ports, each. */
#define TENANT_MEMBERS_MAX 100000
#define TENANT_ID_MAX	   64

/* For a setting that a request does not give. */
#define TENANT_UNCHANGED (-1)

/* Asking twice does no harm. */
enum tenant_action {
	TENANT_CREATE,
	TENANT_ADD,
	TENANT_REMOVE,
	TENANT_REPLACE, /* the members */
	TENANT_CHANGE,	/* the settings */
	TENANT_DELETE,
	TENANT_PUT_NETWORK,
	TENANT_DELETE_NETWORK,
	TENANT_PUT_PORT, /* its one member, if it has one, goes into the tenant of its network */
	TENANT_DELETE_PORT,
};

enum tenant_refusal {
	TENANT_ACCEPTED,
	TENANT_INVALID,
	TENANT_MISSING,
	TENANT_CLASH,
	TENANT_UNAVAILABLE, /* here and now, so it is worth asking again */
};

struct tenant_member {
	uint64_t guid;
	enum membership membership;
};

struct tenant_change {
	uint64_t guid;
	uint16_t pkey;
	enum membership from, to;
};

struct tenant_request {
	enum tenant_action action;
	uint16_t pkey; /* 0 to go by the name */
	char name[TENANT_NAME_MAX + 1];
	char id[TENANT_ID_MAX + 1], network[TENANT_ID_MAX + 1];
	int ipoib, index0, mtu, rate, sl; /* MTU and rate are codes */
	/* A tenant begins with its first member and ends with its last, as UFM's clients expect. */
	bool follows_members;
	struct tenant_member *members;
	size_t num_members;
	struct line who;

	/*
	 * What has come of it. Every membership that it has named or ended is among the changes,
	 * and so are those that an earlier try may have ended, even if it is now TENANT_MISSING.
	 */
	enum tenant_refusal refusal;
	struct error why;
	const char *fate; /* of the tenant: "created", "changed", "deleted" or NULL */
	struct tenant_change *changes;
	size_t num_changes, changes_capacity;
};

struct tenant_request *tenant_request_create(enum tenant_action action);
void tenant_request_free(struct tenant_request *request);

/* Returns false, so that a check can end with it. */
bool tenant_refuse(struct tenant_request *request, enum tenant_refusal refusal, const char *format,
		   ...) PRINTF_LIKE(3, 4);

/* Each of these returns whether what it is given is valid, and else refuses the request. */
bool tenant_request_set_pkey(struct tenant_request *request, const char *text);
bool tenant_request_set_name(struct tenant_request *request, const char *name);
bool tenant_request_reserve(struct tenant_request *request, size_t num_members);

/*
 * Carries out each request in turn, whole or not at all, and notes the outcome in it. Returns a new
 * patch for policy_derive() from @base by @author.
 */
json_t *tenants_edit(const struct policy *base, const struct policy_author *author,
		     struct tenant_request *const *requests, size_t count);

#endif
