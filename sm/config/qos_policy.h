/* The QoS policy file: which service level and limits a path gets. Immutable once read. */
#ifndef SM_CONFIG_QOS_POLICY_H
#define SM_CONFIG_QOS_POLICY_H

#include "sm/config/partitions.h"

struct qos_policy;

struct number_range {
	uint64_t first, last;
};

/* Sorted, and without overlaps. */
struct number_set {
	struct number_range *ranges;
	size_t count, capacity;
};

struct qos_level {
	char *name;
	unsigned sl;
	unsigned mtu_limit, rate_limit; /* the SA's codes; 0 for none */
	int packet_life;		/* -1 if not set */
	struct number_set pkeys;	/* of 15 bits: those a path may use; empty allows all */
};

/* A request for a path. A rule about something that the request leaves out does not match. */
struct qos_query {
	const struct port *source, *destination; /* end ports */
	const struct port *self;		 /* the master's */
	/* Pass pkeys_membership(). */
	enum membership (*membership)(const struct port *port, uint16_t pkey);
	uint64_t service_id;
	uint16_t qos_class, pkey;
	bool has_service_id, has_qos_class, has_pkey;
};

/* NULL if it has added errors to @report. Without @partitions, their names are not checked. */
struct qos_policy *qos_policy_read(const char *path, const struct partitions *partitions,
				   struct report *report);
struct qos_policy *qos_policy_parse(const char *name, const char *text,
				    const struct partitions *partitions, struct report *report);
void qos_policy_free(struct qos_policy *policy);

/* The level of the first rule that matches, else the default one. NULL only if @policy is. */
const struct qos_level *qos_policy_match(const struct qos_policy *policy,
					 const struct qos_query *query);

bool qos_level_allows_pkey(const struct qos_level *level, uint16_t pkey);

/* What was read; NULL for NULL. */
const char *qos_policy_text(const struct qos_policy *policy);

/* Equal for files that say the same; 0 for NULL. */
uint64_t qos_policy_digest(const struct qos_policy *policy);

#endif
