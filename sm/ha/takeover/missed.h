/*
 * Another manager has been master and is gone, so this one may have missed a change of the policy.
 * Where a port differs from our policy, it may be ahead of it or behind. It is behind if one of our
 * acts explains the difference and may not have reached it. Otherwise it keeps what it has.
 */
#ifndef SM_HA_TAKEOVER_MISSED_H
#define SM_HA_TAKEOVER_MISSED_H

#include "sm/ha/takeover/survey.h"
#include "sm/ports/pkey_layout.h"

struct missed;

/* Whether this master has begun to manage its model, so that other nodes join a running subnet. */
bool manages_a_part(const struct ha *ha);

/*
 * On the loop, for a master with a policy: finds the ports that it is about to manage, and that
 * were last set up by such a manager. That is not @followed, whose policy it has had until now.
 * No such manager has had the acts from @in_step_at_ms on.
 */
struct missed *missed_find(const struct ha *ha, uint64_t followed, int64_t in_step_at_ms);
void missed_free(struct missed *missed);

/* Stands for those ports; 0 if there are none. */
uint64_t missed_digest(const struct missed *missed);

/* Whether any port that it is about to manage is in use, whoever has set it up. */
bool missed_has_ports_in_use(const struct missed *missed);

/* Has @item compared on all ports, and not just those. Otherwise the rest keep what is in force. */
void missed_widen(struct missed *missed, enum item item);

/* Something has been kept, so the managers that may explain it are awaited. */
void missed_await(const struct missed *missed, struct ha *ha);

/* The rest are for a job. Call this first; it waits for the disk. */
void missed_load(struct missed *missed);

/* Whether what @port holds may come from a change that we have missed. */
bool missed_has_witness(const struct missed *missed, const struct port *port, enum item item);

/* Whether the @value that such a port holds for a setting does. */
bool missed_is_news(const struct missed *missed, const struct port *port, enum item item,
		    uint64_t value);

/* Whether differences in @item may be taken for news as a whole. */
bool missed_may_adopt(const struct missed *missed, enum item item);

/* Whether @port is a witness of the partitions, and our policy decides its keys. */
bool missed_rules_witness(const struct missed *missed, const struct port *port);

/* Changes the keys that a witness holds into those that it is to keep. */
void missed_amend_keys(const struct missed *missed, const struct partition_port *end,
		       const struct port *port, struct key_list *keys);

#endif
