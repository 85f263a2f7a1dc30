/* Comparing sets of partitions, and making new ones. Each new text is to be freed. */
#ifndef SM_CONFIG_PARTITIONS_EDIT_H
#define SM_CONFIG_PARTITIONS_EDIT_H

#include <stdio.h>

#include "sm/config/partitions.h"

/* All of @partitions as a file would give them; of the port GUIDs, only those that @keep takes. */
char *partitions_write(const struct partitions *partitions,
		       bool (*keep)(uint64_t guid, const void *arg), const void *arg);

/* Prints a statement that gives a partition this group. Of two with one MGID, the first counts. */
void partition_write_group(FILE *out, const char *name, uint16_t pkey,
			   const struct partition_group *group);

bool partition_group_is_broadcast(const struct partition_group *group);

/* A new array, by P_Key, of digests of what each partition is; 0 where there is none. */
uint64_t *partitions_digests(const struct partitions *partitions);

/* Calls @visit for each membership that may differ, with a GUID of 0 if that of any port may. */
void partitions_visit_changed(const struct partitions *before, const struct partitions *after,
			      void (*visit)(uint16_t pkey, uint64_t guid, void *arg), void *arg);

enum merge_choice {
	MERGE_FIRST,
	MERGE_SECOND,
	MERGE_COMMON, /* no port gets more than either gives it; the rest is as in the first */
};

/* @choices goes by P_Key. */
char *partitions_merge(const struct partitions *first, const struct partitions *second,
		       const uint8_t *choices);

/* Describes each part of @from that MERGE_COMMON has kept out of @merged. */
void partitions_visit_dropped(const struct partitions *from, const struct partitions *merged,
			      const uint8_t *choices, void (*visit)(const char *rule, void *arg),
			      void *arg);

/*
 * @base has become @present in one place and @edited in another. Returns whether @edited would
 * undo what has happened to @present, and then gives an example.
 */
bool partitions_would_undo(const struct partitions *base, const struct partitions *present,
			   const struct partitions *edited, struct line *example);

#endif
