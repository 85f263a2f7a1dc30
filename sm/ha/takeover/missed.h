/*
 * Another manager has been master and is gone, so this one may have missed a change of the policy.
 * Where a port differs from our policy, it may be ahead of it or behind. The base tells which: the
 * last generation that was applied while that manager had it too.
 */
#ifndef SM_HA_TAKEOVER_MISSED_H
#define SM_HA_TAKEOVER_MISSED_H

#include "sm/ha/takeover/survey.h"
#include "sm/ports/pkey_layout.h"

struct missed;

/*
 * On the loop, for a master with a policy: whether nodes that it is about to manage were last set
 * up by such a manager, which is not @followed. Returns a digest of those nodes, or 0.
 */
uint64_t missed_suspect(struct ha *ha, uint64_t followed);

/* At the start: with a policy from a backup, that manager may have been this one. */
void missed_check_restore(struct ha *ha);

/* Whether this is that manager. */
bool missed_blames(const struct ha *ha, uint64_t guid);

/* Whether it is back, and every other manager too, so that we have all changes. */
bool missed_nothing(const struct ha *ha);

/* With @is_healing only those nodes are in doubt, and what is in force stays on the rest. */
struct missed *missed_create(const struct ha *ha, bool is_healing);
void missed_free(struct missed *missed);

/* The rest are for a job. Call this first; it waits for the disk. */
void missed_load(struct missed *missed);

/* Whether what @port holds may come from a change that we have missed. */
bool missed_has_witness(const struct missed *missed, const struct port *port);

/* Whether @value, which most witnesses hold for a setting, does. */
bool missed_is_news(const struct missed *missed, enum item item, uint64_t value);

/* Whether differences in @item may be taken for news as a whole. */
bool missed_may_adopt(const struct missed *missed, enum item item);

/* Changes the keys that a witness holds into those that it is to keep. */
void missed_amend_keys(const struct missed *missed, const struct partition_port *end,
		       const struct port *port, struct key_list *keys);

#endif
