/* Who has asked to be told of what. reports.c does the telling. */
#ifndef SM_SA_SUBSCRIPTIONS_H
#define SM_SA_SUBSCRIPTIONS_H

#include "sm/sa/private.h"

/* What a subscription is, whichever manager holds it. */
struct subscription_terms {
	uint64_t guid;		 /* the subscriber's: its port's, or an alias */
	uint16_t index;		 /* among those of its port */
	struct inform_info info; /* with the QP that subscribed */
	uint16_t pkey;
	uint8_t sl;
	bool has_grh;
	bool trusted;
};

struct subscription {
	struct subscription_terms terms;
	LIST_ENTRY(subscription) of_port;
	struct sa *sa;
	struct sa_port *port;
	size_t slot;
	/* For reports.c. */
	uint64_t next_notice, retry_at;
	struct gmp_transaction *report;
	unsigned failures;
};

void subscription_add(struct sa *sa, struct sa_port *port, const struct subscription_terms *terms);
void subscription_remove(struct subscription *subscription);

/* Those of one of its GUIDs, or with 0 of all. */
void subscriptions_drop(struct sa_port *port, uint64_t guid);

static inline bool trap_is_about_keys(unsigned number)
{
	return number >= UMAD_SM_BAD_MKEY_TRAP && number <= UMAD_SM_BAD_SWITCH_PKEY_TRAP;
}

#endif
