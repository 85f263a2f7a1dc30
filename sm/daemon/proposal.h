/*
 * What a manager's files ask of the policy. Only an edit does: a file that is as it was when this
 * manager last read it may be older than the policy, and must not undo it. Pure, and slow.
 */
#ifndef SM_DAEMON_PROPOSAL_H
#define SM_DAEMON_PROPOSAL_H

#include "sm/policy/policy.h"
#include "util/report.h"

struct proposal {
	const struct policy *stored; /* without overrides */
	const struct policy *present;
	const json_t *named;	 /* the items that the files name */
	const json_t *last_read; /* what they last gave for each item */
	const json_t *running;	 /* the items that they named until this reload; NULL at a start */
	const struct subnet_settings *settings; /* made from named; may be NULL */
	bool is_master, is_forced;
	bool overrides_partitions; /* the present ones are the fabric's, and not the policy's */

	/* The results, which are the caller's. The patch has what was refused too. */
	json_t *patch;
	json_t *now_read; /* the next last_read */
	/*
	 * The partitions before the edit, if the present ones were found. Unless these or the
	 * edited ones give each port what it has, call proposal_refuse_partitions().
	 */
	struct partitions *unedited;
};

/* Adds an error to @report for each item that is refused. */
void proposal_make(struct proposal *proposal, struct report *report);
void proposal_refuse_partitions(const char *why, struct report *report);

/* A new patch that turns @present into @earlier. */
json_t *proposal_revert(const struct policy *present, const struct policy *earlier);

#endif
