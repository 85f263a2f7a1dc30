/*
 * Tenants: the partitions that commands and the REST API make, beside those of the file. They are
 * one member of the policy's items, and are never changed in place:
 *
 *   partitions  by P_Key, as "0x00ab": its "created" mark, its "settings", and its "members"
 *               a member's name is its port GUID, and its value "MARK full|limited [index0]"
 *   networks    by OpenStack's id: "MARK P_KEY"
 *   ports       by OpenStack's id: "MARK GUID NETWORK"
 *   withdrawn   by "P_KEY/GUID", where 0 stands for all: "MARK [CAUSE...]"; see
 *               merge_tenants.c, and tenant_draft.h for the causes
 *
 * A mark is "RUN:COUNT:TIME_MS", and stands for the change of the policy that has made the value.
 */
#ifndef SM_CONFIG_TENANTS_H
#define SM_CONFIG_TENANTS_H

#include <jansson.h>

#include "sm/config/config.h"
#include "sm/config/partitions.h"

#define POLICY_TENANTS "tenants"

#define TENANT_NAME_MAX 64

/* The name of a member of one of those objects. */
struct tenant_key {
	char text[sizeof("0x7fff/0x0123456789abcdef")];
};

struct tenant_key tenant_key_of_pkey(uint16_t pkey);
struct tenant_key tenant_key_of_guid(uint64_t guid);
struct tenant_key tenant_key_of_member(uint16_t pkey, uint64_t guid);

/* NULL if there is no such tenant. @tenants may be NULL. */
json_t *tenants_find(const json_t *tenants, uint16_t pkey);

/* What follows the mark in a value; "" for NULL. */
const char *tenant_value_text(const json_t *value);

/* The time of a mark, or of a value that begins with one or has a "mark"; 0 for NULL. */
int64_t tenant_value_time(const json_t *value);

/* For a member's value. NULL stands for a port that is no member. */
enum membership tenant_membership(const json_t *value);
bool tenant_member_has_index0(const json_t *value);

/* What one of OpenStack's ports stands for. */
struct tenant_binding {
	uint64_t guid; /* 0 if there is no such port */
	uint16_t pkey; /* 0 if its network is not known */
	const char *network;
};

uint16_t tenants_pkey_of_network(const json_t *tenants, const char *id);
struct tenant_binding tenants_binding_of(const json_t *tenants, const json_t *port);

/*
 * New partitions with those of @file and the tenants. A tenant whose P_Key is in @file is left out.
 * Without a file, or if @file confines them, members of tenants are limited members of the default
 * partition, so that no two tenants can talk there.
 */
struct partitions *tenants_lay_over(const struct partitions *file, const json_t *tenants,
				    struct report *report);

/* New partitions for a listing, in which a tenant also has the members that it was @found with. */
struct partitions *tenants_join_found(const struct partitions *found, const json_t *tenants);

/* Whether ports that are listed by GUID let two tenants talk in the default partition. */
bool tenants_share_default(const struct partitions *partitions);

/* How many tenants have a P_Key or a name that @file has too. Describes one in @example. */
size_t tenants_count_clashes(const struct partitions *file, const json_t *tenants,
			     struct line *example);

/* Calls @visit for each port that may be a member of other tenants in @after than in @before. */
void tenants_visit_changed(const json_t *before, const json_t *after,
			   void (*visit)(uint64_t guid, void *arg), void *arg);

#endif
