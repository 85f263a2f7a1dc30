/* Reading the configuration again, as a transaction: all of it is taken, or nothing. */
#ifndef SM_DAEMON_RELOAD_H
#define SM_DAEMON_RELOAD_H

#include "sm/daemon/membership.h"
#include "sm/daemon/private.h"
#include "sm/daemon/tasks.h"

struct name_map;

struct reload {
	struct task_queue *readings, *surveys; /* of files; of memberships alone */
	uint64_t surveyed; /* a digest of the patterns and names that idle_patterns is about */
	struct line idle_patterns;
	struct error failure;  /* the first error of the last one, or empty */
	struct line postponed; /* the keys that wait for a restart */
};

/* reload.c. The reply has "errors" if nothing was taken. */
struct deferred_reply *reload_begin(struct manager *sm, bool dry_run, struct error *err);
json_t *reload_progress(struct manager *sm);
/* Tells commands of the node name map. It waits for the disk. */
void reload_publish_names(const struct name_map *names, const char *state_dir);

/* reload_commands.c */
void reload_start(struct manager *sm);
void reload_stop(struct manager *sm);

#endif
