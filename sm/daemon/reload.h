/*
 * The operator's acts that replace settings, each a transaction: a reload, a start with files that
 * were edited, and the return to an earlier generation of the policy.
 */
#ifndef SM_DAEMON_RELOAD_H
#define SM_DAEMON_RELOAD_H

#include "sm/daemon/private.h"
#include "sm/daemon/tasks.h"

enum reload_source {
	FROM_FILES,
	FROM_START, /* the files as they were read before there was a policy to compare with */
	FROM_HISTORY,
};

struct reload_request {
	enum reload_source source;
	uint64_t generation; /* for FROM_HISTORY */
	bool dry_run, force;
	struct line who;
};

struct reload {
	struct task_queue *queue;
	json_t *named; /* the items of the present configuration */
	enum {
		START_UNCHECKED,
		START_CHECKING,
		START_CHECKED
	} start;
	struct error failure;  /* the first error of the last reading of the files, or empty */
	struct line postponed; /* the keys that wait for a restart */
};

/* reload.c. The reply has "errors" if nothing was taken. */
struct deferred_reply *reload_begin(struct manager *sm, const struct reload_request *request,
				    struct error *err);

/*
 * Call it once this manager has the newest policy in reach. Returns whether edits that were made
 * before the start are dealt with. If not, that is under way, and its end leads to a round.
 */
bool reload_settle(struct manager *sm);

/* A manager's first files are no edit, so this takes them as read. */
void reload_note_first_files(struct manager *sm);

/* Tells commands of the node name map. It waits for the disk. */
void reload_publish_names(const struct name_map *names, const char *state_dir);

/* reload_report.c. Adds "changed" and "needs_restart". @old and @fresh may both be NULL. */
void reload_describe_changes(const struct sm_config *old, const struct sm_config *fresh,
			     const struct subnet_settings *before,
			     const struct subnet_settings *after, json_t *reply);
/* Adds "errors" and "warnings", and logs the outcome. Returns @reply. */
json_t *reload_conclude(struct manager *sm, const struct reload_request *request,
			const struct report *report, json_t *reply);

/* reload_commands.c */
void reload_start(struct manager *sm);
void reload_stop(struct manager *sm);

#endif
