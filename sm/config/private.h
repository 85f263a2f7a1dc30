/* The configuration inside a running manager. */
#ifndef SM_CONFIG_PRIVATE_H
#define SM_CONFIG_PRIVATE_H

#include "sm/config/membership.h"
#include "sm/config/reload.h"
#include "sm/config/tasks.h"
#include "sm/private.h"

#define SHARED_SETTINGS_MAX 32

struct name_map;

struct reload {
	struct task_queue *readings, *surveys; /* of files; of memberships alone */
	uint64_t surveyed; /* a digest of the patterns and names that idle_patterns is about */
	struct error idle_patterns;
	uint64_t count;		/* of those that succeeded */
	struct error failure;	/* the first error of the last one, or empty */
	struct error postponed; /* the keys that wait for a restart */
	uint64_t master_digests[SHARED_SETTINGS_MAX]; /* 0 where it has not said */
	char differences[96];
};

/* reload.c. The reply has "errors" if nothing was taken. */
struct deferred_reply *reload_begin(struct manager *sm, bool dry_run, struct error *err);
json_t *reload_progress(struct manager *sm);
/* Tells commands of the node name map. It waits for the disk. */
void reload_publish_names(const struct name_map *names, const char *state_dir);

/* shared.c: sets differences. */
void shared_compare(struct manager *sm);

#endif
