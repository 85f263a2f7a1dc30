/* A QoS policy: its groups, levels and rules, and how a request is matched against them. */
#include "sm/config/qos_rules.h"

#include <string.h>
#include <strings.h>

#include "util/alloc.h"
#include "util/hash.h"

void number_set_add(struct number_set *set, uint64_t first, uint64_t last)
{
	set->ranges = xgrow(set->ranges, &set->capacity, set->count + 1, sizeof(*set->ranges));
	set->ranges[set->count++] = (struct number_range){ first, last };
}

static int compare_ranges(const void *a, const void *b)
{
	const struct number_range *one = a, *other = b;

	return (one->first > other->first) - (one->first < other->first);
}

static void number_set_sort(struct number_set *set)
{
	size_t kept = 0;

	if (!set->count)
		return;
	qsort(set->ranges, set->count, sizeof(*set->ranges), compare_ranges);
	for (size_t i = 1; i < set->count; i++) {
		if (set->ranges[i].first > set->ranges[kept].last)
			set->ranges[++kept] = set->ranges[i];
		else
			set->ranges[kept].last = MAX(set->ranges[kept].last, set->ranges[i].last);
	}
	set->count = kept + 1;
}

static void number_set_free(struct number_set *set)
{
	free(set->ranges);
}

static bool number_set_has(const struct number_set *set, uint64_t number)
{
	size_t low = 0, high = set->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (set->ranges[middle].last < number)
			low = middle + 1;
		else
			high = middle;
	}
	return low < set->count && set->ranges[low].first <= number;
}

uint64_t qos_port_name_key(const char *node_name, unsigned port)
{
	return hash_text(port, node_name);
}

struct qos_group *qos_policy_add_group(struct qos_policy *policy)
{
	policy->groups = xgrow(policy->groups, &policy->group_capacity, policy->num_groups + 1,
			       sizeof(*policy->groups));
	policy->groups[policy->num_groups] = (struct qos_group){ 0 };
	return &policy->groups[policy->num_groups++];
}

struct qos_level *qos_policy_add_level(struct qos_policy *policy)
{
	policy->levels = xgrow(policy->levels, &policy->level_capacity, policy->num_levels + 1,
			       sizeof(*policy->levels));
	policy->levels[policy->num_levels] = (struct qos_level){ .packet_life = -1 };
	return &policy->levels[policy->num_levels++];
}

struct qos_rule *qos_policy_add_rule(struct qos_policy *policy)
{
	policy->rules = xgrow(policy->rules, &policy->rule_capacity, policy->num_rules + 1,
			      sizeof(*policy->rules));
	policy->rules[policy->num_rules] = (struct qos_rule){ 0 };
	return &policy->rules[policy->num_rules++];
}

static void for_each_set(struct qos_policy *policy, void (*visit)(struct number_set *set))
{
	for (size_t i = 0; i < policy->num_groups; i++) {
		visit(&policy->groups[i].guids);
		visit(&policy->groups[i].pkeys);
	}
	for (size_t i = 0; i < policy->num_levels; i++)
		visit(&policy->levels[i].pkeys);
	for (size_t i = 0; i < policy->num_rules; i++) {
		struct qos_rule *rule = &policy->rules[i];

		visit(&rule->classes);
		visit(&rule->service_ids);
		visit(&rule->pkeys);
		visit(&rule->source_guids);
		visit(&rule->destination_guids);
		visit(&rule->either_guids);
	}
}

/* @names maps the hash of each to its group or level, which is one of those from @first on. */
static void resolve(struct qos_name *name, const struct guid_map *names, const void *first,
		    size_t size, const char *what, struct report *report)
{
	const char *found = guid_map_get(names, hash_text(0, name->text));

	if (found)
		name->index = (found - (const char *)first) / size;
	else
		report_add(report, LOG_ERR, name->place,
			   "expected the name of a %s in this file, found \"%.60s\"", what,
			   name->text);
}

static void index_name(struct guid_map *names, const char *name, void *named, const char *path,
		       struct report *report)
{
	if (!name)
		return;
	if (guid_map_get(names, hash_text(0, name)))
		report_add(report, LOG_ERR, (struct place){ .file = path },
			   "\"%.60s\" is defined twice", name);
	guid_map_put(names, hash_text(0, name), named);
}

static void resolve_names(struct qos_policy *policy, const char *path, struct report *report)
{
	struct guid_map groups = { 0 }, levels = { 0 };

	for (size_t i = 0; i < policy->num_groups; i++)
		index_name(&groups, policy->groups[i].name, &policy->groups[i], path, report);
	for (size_t i = 0; i < policy->num_levels; i++)
		index_name(&levels, policy->levels[i].name, &policy->levels[i], path, report);
	for (size_t i = 0; i < policy->num_rules; i++) {
		struct qos_rule *rule = &policy->rules[i];

		for (size_t n = 0; n < rule->sources.count; n++)
			resolve(&rule->sources.list[n], &groups, policy->groups,
				sizeof(*policy->groups), "port-group", report);
		for (size_t n = 0; n < rule->destinations.count; n++)
			resolve(&rule->destinations.list[n], &groups, policy->groups,
				sizeof(*policy->groups), "port-group", report);
		if (rule->level.text)
			resolve(&rule->level, &levels, policy->levels, sizeof(*policy->levels),
				"qos-level", report);
	}
	guid_map_clear(&groups);
	guid_map_clear(&levels);
}

void qos_policy_finish(struct qos_policy *policy, const char *path, struct report *report)
{
	resolve_names(policy, path, report);
	for_each_set(policy, number_set_sort);
	for (size_t i = 0; i < policy->num_levels; i++)
		if (policy->levels[i].name && !strcasecmp(policy->levels[i].name, "DEFAULT"))
			policy->default_level = i + 1;
	if (!policy->default_level)
		report_add(
			report, LOG_ERR, (struct place){ .file = path },
			"expected a qos-level named DEFAULT, or \"default : SL\" in qos-ulps, found neither");
}

static void free_names(struct qos_names *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->list[i].text);
	free(names->list);
}

void qos_policy_free(struct qos_policy *policy)
{
	if (!policy)
		return;
	for_each_set(policy, number_set_free);
	for (size_t i = 0; i < policy->num_groups; i++) {
		free(policy->groups[i].name);
		guid_map_clear(&policy->groups[i].port_names);
	}
	for (size_t i = 0; i < policy->num_levels; i++)
		free(policy->levels[i].name);
	for (size_t i = 0; i < policy->num_rules; i++) {
		free_names(&policy->rules[i].sources);
		free_names(&policy->rules[i].destinations);
		free(policy->rules[i].level.text);
	}
	free(policy->groups);
	free(policy->levels);
	free(policy->rules);
	free(policy->text);
	free(policy);
}

static bool has_port_name(const struct qos_group *group, const struct port *port)
{
	const struct guid_map *names = &group->port_names;

	return names->count &&
	       (guid_map_get(names, qos_port_name_key(port->node->description, port->num)) ||
		guid_map_get(names, qos_port_name_key(port->node->name, port->num)));
}

static bool group_has(const struct qos_group *group, const struct port *port,
		      const struct qos_query *query)
{
	if (group->types >> port->node->type & 1 ||
	    (group->types & GROUP_HAS_SELF && port == query->self) ||
	    number_set_has(&group->guids, port->guid) || has_port_name(group, port))
		return true;
	for (size_t i = 0; i < group->pkeys.count; i++)
		for (uint64_t pkey = group->pkeys.ranges[i].first;
		     pkey <= group->pkeys.ranges[i].last; pkey++)
			if (query->membership(port, pkey))
				return true;
	return false;
}

static bool groups_admit(const struct qos_policy *policy, const struct qos_names *groups,
			 const struct port *port, const struct qos_query *query)
{
	for (size_t i = 0; i < groups->count; i++)
		if (group_has(&policy->groups[groups->list[i].index], port, query))
			return true;
	return !groups->count;
}

static bool set_admits(const struct number_set *set, bool is_given, uint64_t number)
{
	return !set->count || (is_given && number_set_has(set, number));
}

static bool rule_matches(const struct qos_policy *policy, const struct qos_rule *rule,
			 const struct qos_query *query)
{
	uint64_t source = query->source->guid, destination = query->destination->guid;

	return set_admits(&rule->classes, query->has_qos_class, query->qos_class) &&
	       set_admits(&rule->service_ids, query->has_service_id, query->service_id) &&
	       set_admits(&rule->pkeys, query->has_pkey, query->pkey & PKEY_NUMBER_MASK) &&
	       set_admits(&rule->source_guids, true, source) &&
	       set_admits(&rule->destination_guids, true, destination) &&
	       (set_admits(&rule->either_guids, true, source) ||
		set_admits(&rule->either_guids, true, destination)) &&
	       groups_admit(policy, &rule->sources, query->source, query) &&
	       groups_admit(policy, &rule->destinations, query->destination, query);
}

const struct qos_level *qos_policy_match(const struct qos_policy *policy,
					 const struct qos_query *query)
{
	const struct qos_rule *simple = NULL;

	if (!policy)
		return NULL;
	for (size_t i = 0; i < policy->num_rules; i++) {
		const struct qos_rule *rule = &policy->rules[i];

		if ((simple && rule->is_simple) || !rule_matches(policy, rule, query))
			continue;
		if (!rule->is_simple)
			return &policy->levels[rule->level.index];
		simple = rule;
	}
	return &policy->levels[simple ? simple->level.index : policy->default_level - 1];
}

bool qos_level_allows_pkey(const struct qos_level *level, uint16_t pkey)
{
	return set_admits(&level->pkeys, true, pkey & PKEY_NUMBER_MASK);
}

const char *qos_policy_text(const struct qos_policy *policy)
{
	return policy ? policy->text : NULL;
}

uint64_t qos_policy_digest(const struct qos_policy *policy)
{
	return policy ? policy->digest : 0;
}
