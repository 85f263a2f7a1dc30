/* The tenants while requests are being carried out, for the files that do that. */
#ifndef SM_POLICY_TENANT_DRAFT_H
#define SM_POLICY_TENANT_DRAFT_H

#include "sm/policy/tenant_edit.h"

/* Objects are shared with the base until they are written to. Nothing here checks anything. */
struct tenant_draft {
	const json_t *base;
	json_t *tenants;
	struct partitions *file;
	json_t *file_item; /* NULL unless a tenant has been taken out of the file's partitions */
	const struct subnet_settings *settings;
	char mark[72];
	size_t num_members;
	struct tenant_request *request; /* that is being carried out */
};

/* tenant_draft.c */
void tenant_draft_begin(struct tenant_draft *draft, const struct policy *base,
			const struct policy_author *author);
/* Returns the new patch. */
json_t *tenant_draft_end(struct tenant_draft *draft);

/* Sets "MARK @text" in "networks" or "ports", or with NULL removes it. */
void tenant_draft_put(struct tenant_draft *draft, const char *table, const char *key,
		      const char *text);

/* Creates the tenant if need be, and gives it the settings of the request. */
void tenant_draft_open(struct tenant_draft *draft, uint16_t pkey);
void tenant_draft_delete(struct tenant_draft *draft, uint16_t pkey);

/* The tenant must be there, unless @membership is MEMBER_NONE. */
void tenant_draft_set_member(struct tenant_draft *draft, uint16_t pkey, uint64_t guid,
			     enum membership membership, bool index0);
/* Ends all memberships but those of the GUIDs in @kept, and recalls those that have ended. */
void tenant_draft_keep_members(struct tenant_draft *draft, uint16_t pkey,
			       const struct guid_map *kept);

/*
 * A second try of a request finds nothing left to end, and yet must wait for the switches as the
 * first has. So it recalls memberships that have lately ended, which puts them among its changes.
 * It finds them by their tenant, or by their cause: the network, port or name that it is about.
 */
struct tenant_cause {
	char text[sizeof("0123456789abcdef")];
};

/* For @id in "networks" or "ports", or for a name in "partitions". */
struct tenant_cause tenant_cause(const char *table, const char *id);
/* For a membership that the request has just ended, or with a @guid of 0 for all of a tenant. */
void tenant_draft_note_cause(struct tenant_draft *draft, uint16_t pkey, uint64_t guid,
			     struct tenant_cause cause);
/* Returns the P_Key of the latest that has this cause, or 0. */
uint16_t tenant_draft_recall_cause(struct tenant_draft *draft, struct tenant_cause cause);
void tenant_draft_recall_tenant(struct tenant_draft *draft, uint16_t pkey,
				const struct guid_map *kept);

/* Turns a partition that was found on the fabric into a tenant. Does nothing for any other. */
void tenant_draft_adopt(struct tenant_draft *draft, uint16_t pkey);

/* tenant_edit.c: these return whether all is well, and else refuse the request. */
bool tenant_may_use_pkey(struct tenant_draft *draft, uint16_t pkey);
bool tenant_has_room(struct tenant_draft *draft, size_t held, size_t more, const char *things);
/* The other tenant, if any, that is at index 0 of this port. It is not @pkey or @leaving. */
const char *tenant_at_index0(const struct tenant_draft *draft, uint64_t guid, uint16_t pkey,
			     uint16_t leaving);

/* tenant_networks.c */
bool tenant_has_network(const struct tenant_draft *draft, uint16_t pkey);
void tenant_put_network(struct tenant_draft *draft);
void tenant_delete_network(struct tenant_draft *draft);
void tenant_put_port(struct tenant_draft *draft);

static inline json_t *tenant_members(const struct tenant_draft *draft, uint16_t pkey)
{
	return json_object_get(tenants_find(draft->tenants, pkey), "members");
}

#endif
