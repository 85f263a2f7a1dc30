/* A policy while it is being made, for the files of this folder. */
#ifndef SM_POLICY_DRAFT_H
#define SM_POLICY_DRAFT_H

#include "sm/policy/policy.h"

/* The names in "changed" that are not those of items. */
#define PART_PARTITION "partitions/0x%04x"
#define PART_NAME      "node_names/0x%016" PRIx64
#define PART_DRAIN     POLICY_DRAINS "/%s"

/* Takes over @json, and parses its items. NULL with the reason if they are not valid. */
struct policy *draft_create(json_t *json, struct error *err);

/* Advances the clock, and adds an entry to the log, which it returns. */
json_t *draft_add_change(struct policy *draft, const struct policy_author *author);

/* merge_tenants.c: a new value, or NULL if neither side has one. */
json_t *merge_tenants(const struct policy *const sides[2],
		      void (*set_aside)(const char *what, void *arg), void *arg);

/* Makes the text and the id. Returns @draft, which must not change any more. */
struct policy *draft_seal(struct policy *draft);

#endif
