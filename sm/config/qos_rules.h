/* The inside of a QoS policy, for its reader. */
#ifndef SM_CONFIG_QOS_RULES_H
#define SM_CONFIG_QOS_RULES_H

#include "sm/config/qos_policy.h"
#include "util/report.h"

/* In a group's types, beside a bit for each enum node_type. */
#define GROUP_HAS_SELF 1

/* A name as the file gives it, and what it turns out to stand for. */
struct qos_name {
	char *text;
	struct place place;
	size_t index;
};

struct qos_names {
	struct qos_name *list;
	size_t count, capacity;
};

struct qos_group {
	char *name;
	struct number_set guids, pkeys;
	struct guid_map port_names; /* a set of qos_port_name_key() */
	unsigned types;
};

/* What is empty or 0 is not asked for. */
struct qos_rule {
	struct qos_names sources, destinations; /* of groups */
	struct number_set classes, service_ids, pkeys;
	struct number_set source_guids, destination_guids, either_guids;
	struct qos_name level;
	bool is_simple; /* from qos-ulps, and so tried after all others */
};

struct qos_policy {
	struct qos_group *groups;
	struct qos_level *levels;
	struct qos_rule *rules;
	size_t num_groups, num_levels, num_rules;
	size_t group_capacity, level_capacity, rule_capacity;
	size_t default_level; /* its index plus one */
	uint64_t digest;
	char *text;
};

void number_set_add(struct number_set *set, uint64_t first, uint64_t last);

uint64_t qos_port_name_key(const char *node_name, unsigned port);

/* Each is zeroed but for what must not be, and moves when the next is added. */
struct qos_group *qos_policy_add_group(struct qos_policy *policy);
struct qos_level *qos_policy_add_level(struct qos_policy *policy);
struct qos_rule *qos_policy_add_rule(struct qos_policy *policy);

/* Resolves names and sorts the sets. Errors are about @path. */
void qos_policy_finish(struct qos_policy *policy, const char *path, struct report *report);

/* qos_lists.c: the values of the file. They take the reader's present line apart. */
struct line_reader;

struct qos_line {
	const struct line_reader *reader;
	struct report *report;
};

/* Reports what was expected at @found, and returns -1. */
int qos_unexpected(const struct qos_line *line, const char *expected, const char *found);

/* The next item of a list with commas, trimmed and without quotes; NULL after the last. */
char *qos_next_item(char **list);

int qos_read_number(const struct qos_line *line, const char *text, const char *what, uint64_t max,
		    uint64_t *value);

/* "1, 5-7". A @max of UINT16_MAX stands for P_Keys, whose membership bit is dropped. */
int qos_read_ranges(const struct qos_line *line, char *text, const char *what, uint64_t max,
		    struct number_set *set);

/* One line of qos-ulps. */
int qos_read_simple_rule(const struct qos_line *line, char *text, struct qos_policy *policy);

#endif
