/*
 * Compares a survey with the items that a new master would start from. It takes from the fabric
 * what may be adopted, and lists what would change all the same. One function does so both for a
 * preview and for the takeover itself, so that the preview is true. Pure, and slow.
 */
#ifndef SM_HA_TAKEOVER_COMPARE_H
#define SM_HA_TAKEOVER_COMPARE_H

#include "routing/shared.h"
#include "sm/ha/takeover/missed.h"
#include "sm/ports/pkey_layout.h"

enum adoption {
	ADOPT_NOTHING,
	ADOPT_ABSENT, /* the items that there is no value for */
	ADOPT_ALL,
};

struct comparison {
	struct survey *survey;
	json_t *items;
	enum adoption adoption;
	struct route_policy *route_policies[2]; /* as in struct sm_config */
	bool manages_vports;
	bool is_foreign;       /* the master is not Weft */
	struct missed *missed; /* NULL unless a change of the policy may have been missed */

	/* What compare_run() gives. Items then has the patch applied, and parsed is made from it.
	 */
	json_t *patch;
	struct sm_config parsed;
	/* Objects with "topic", "text", and "noticed" if hosts would notice. */
	json_t *differences;
	struct routing *routing; /* while it runs */

	/* For comparison.c. */
	struct ha *ha;
	struct surveyor *surveyor;
	struct job *job;
	const struct sa_samples *samples;
	void (*done)(void *arg);
	void *arg;
};

void compare_run(struct comparison *comparison);

/* comparison.c, on the loop. Without a @policy it starts from this manager's own settings. */
struct comparison *comparison_create(struct ha *ha, const struct policy *policy);
/* Surveys the fabric, runs the comparison, and calls @done. @samples stand in for an SA's. */
void comparison_start(struct comparison *comparison, unsigned scope,
		      const struct sa_samples *samples, void (*done)(void *arg), void *arg);
/* Cancels it if it is running. Takes NULL too. */
void comparison_free(struct comparison *comparison);

/* The ports that were found to have these keys. */
struct found_port {
	uint64_t guid;
	struct key_list keys;
};

/* A new item that lists @ports and @groups, and the other ports of @earlier if that is found too.
 */
json_t *found_partitions(const struct partitions *earlier, const struct found_port *ports,
			 size_t num_ports, const struct member_record *groups, size_t num_groups);

/* For the files that compare. */
bool compare_may_adopt(const struct comparison *comparison, enum item item);
/* Takes over @value, which is null to remove the item. */
void compare_adopt(struct comparison *comparison, enum item item, json_t *value);
void compare_note(struct comparison *comparison, const char *topic, bool is_noticed,
		  const char *format, ...) PRINTF_LIKE(4, 5);

void partitions_adopt(struct comparison *comparison);
void partitions_compare(struct comparison *comparison);
void qos_adopt(struct comparison *comparison);
void qos_compare(struct comparison *comparison);

#endif
