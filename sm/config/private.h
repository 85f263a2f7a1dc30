/* The configuration inside a running manager. */
#ifndef SM_CONFIG_PRIVATE_H
#define SM_CONFIG_PRIVATE_H

#include "sm/config/reload.h"
#include "sm/private.h"

#define SHARED_SETTINGS_MAX 32

struct reload {
	uint64_t count;		/* of those that succeeded */
	struct error failure;	/* the first error of the last one, or empty */
	struct error postponed; /* the keys that wait for a restart */
	uint64_t master_digests[SHARED_SETTINGS_MAX]; /* 0 where it has not said */
	char differences[96];
};

/* reload.c. The reply has "errors" if nothing was taken. */
json_t *reload_run(struct manager *sm, bool dry_run);
json_t *reload_progress(struct manager *sm);
/* Puts the node name map in force. */
void reload_names(struct manager *sm);

/* membership.c */
json_t *membership_list(const struct manager *sm);
/* A warning if a name pattern in @config matches no node; otherwise empty. */
struct error membership_idle_patterns(const struct manager *sm, const struct sm_config *config);
/* Adds to @reply who would gain and lose what under @fresh. */
void membership_compare(const struct manager *sm, const struct sm_config *fresh, json_t *reply);

/* shared.c: sets differences. */
void shared_compare(struct manager *sm);

#endif
