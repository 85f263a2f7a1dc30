/*
 * The subnet's policy: its settings, tenants and drains, as one value that never changes. Any
 * thread may use it. It is stored and exchanged as this JSON, of which readers keep what they do
 * not know:
 *
 *   version  1
 *   items    those of config/items.h; "tenants", as in config/tenants.h; and "drains", an object
 *            with a member for each drain
 *   clock    for each run of a manager that has changed the policy, how often it has
 *   changed  for each part, the marks of the changes that made it what it is; see merge.c
 *   log      the latest changes, oldest first; that of an act says what it has "touched"
 *   earlier  entries that changes of the tenants, which are "routine", have pushed out of the log
 *
 * The generation is the sum of the clock, so it grows along every history.
 */
#ifndef SM_POLICY_POLICY_H
#define SM_POLICY_POLICY_H

#include "sm/config/items.h"

#define POLICY_DRAINS "drains"

/* How much a change counts for when two histories are merged. */
enum policy_rank {
	RANK_FOUND, /* read from the fabric, or a first value */
	RANK_FILE,  /* the partitions file of the first master */
	RANK_ACT,   /* an operator's */
};

struct policy {
	json_t *json;
	const json_t *items;
	const struct subnet_settings *settings;
	char *text; /* the JSON */
	size_t size;
	uint64_t id; /* a one-way digest of the text, and never 0 */
	uint64_t generation;
	struct sm_config parsed;
	_Atomic int further_holders;
};

struct policy_author {
	char run[24];
	char manager[NODE_DESCRIPTION_MAX + 1];
	struct line who, what;
	int64_t time_ms;
	enum policy_rank rank;
	bool ends_overrides; /* so ports may change even where the policy does not */
};

/* Each of these gives NULL with the reason, if an item is not valid. */
struct policy *policy_parse(const char *text, size_t size, struct error *err);

/*
 * The generation after @base, which may be NULL. Each member of @patch replaces an item, or
 * removes it if it is null. Within "drains" that holds for each drain.
 */
struct policy *policy_derive(const struct policy *base, const json_t *patch,
			     const struct policy_author *author, struct error *err);

/*
 * A generation that follows both, whose items do not depend on the order of the two. It gives no
 * port a membership that an operator has withdrawn in either. Its last entry in the log lists what
 * was "set_aside".
 */
struct policy *policy_merge(const struct policy *a, const struct policy *b,
			    const struct policy_author *author, struct error *err);

/* Each takes NULL too. */
struct policy *policy_hold(const struct policy *policy);
void policy_release(struct policy *policy);

/* Whether @policy, which may be NULL, has had every change that @other has. */
bool policy_includes(const struct policy *policy, const struct policy *other);

/* Whether @policy, which may be NULL, has had the change that this mark or log entry stands for. */
bool policy_has_seen(const struct policy *policy, const json_t *change);

/* Whether @patch would leave the items as they are. */
bool policy_has_patch(const struct policy *policy, const json_t *patch);

/* Whether the value of @item was read from the fabric. */
bool policy_has_found(const struct policy *policy, enum item item);

/* Whether the two histories have a change in common. */
bool policy_is_related(const struct policy *a, const struct policy *b);

/* An item; of the partitions, one port's membership of one. */
struct policy_topic {
	enum item item;
	uint16_t pkey;
	uint64_t guid;
};

/*
 * Whether an act may have changed @topic that @base, which may be NULL, has not had, or that was
 * made at @time_ms or later.
 */
bool policy_has_act_since(const struct policy *policy, const struct policy_topic *topic,
			  const struct policy *base, int64_t time_ms);

/* A new array of the changes that are on record, oldest first. */
json_t *policy_history(const struct policy *policy);
const json_t *policy_last_change(const struct policy *policy);

/* "a reload, by root on admin1", for an entry of the log. */
struct line policy_describe_change(const json_t *entry);

#endif
