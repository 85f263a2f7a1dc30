/* Each piece of work is a task on a roster. What clients ask for does not hold up the rest. */
#include "sm/daemon/members.h"

#include "sm/config/partitions.h"
#include "sm/daemon/tasks.h"
#include "sm/subnet/keys.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/json.h"
#include "util/text.h"

#define EVENTS_PER_CHANGE 200

struct members {
	struct manager *sm;
	struct task_queue *listings, *reviews;
	uint64_t checked;      /* a digest of what the warnings are about */
	struct node_sum nodes; /* their part of that */
	json_t *warnings;
};

struct roster_task {
	struct task task;
	struct roster *roster;
	struct policy *policy;
	struct line cause;
	json_t *result;
};

static struct roster_task *roster_task_of(struct task *task)
{
	return container_of(task, struct roster_task, task);
}

static void release(void *arg)
{
	struct roster_task *work = arg;

	roster_free(work->roster);
	policy_release(work->policy);
	json_decref(work->result);
	free(work);
}

static struct deferred_reply *add_task(struct task_queue *queue, const struct roster_task *wanted,
				       struct error *err)
{
	struct roster_task *work = xmemdup(wanted, sizeof(*wanted));

	return task_queue_add(queue, &work->task, err);
}

const struct subnet_settings *members_settings(const struct manager *sm)
{
	const struct subnet_settings *live = ha_live_settings(sm->ha);

	return live ? live : sm->core->policy;
}

struct roster *members_take_roster(const struct manager *sm, bool with_tables)
{
	return roster_take(sm->subnet, sm->ports, sm->core, members_settings(sm), with_tables);
}

static void prepare_listing(struct task *task, struct manager *sm)
{
	roster_task_of(task)->roster = members_take_roster(sm, true);
}

static void list(void *arg)
{
	struct roster_task *work = arg;

	work->result = roster_list(work->roster);
}

static json_t *finish_listing(struct task *task, struct manager *sm)
{
	return json_take(&roster_task_of(task)->result);
}

static struct deferred_reply *begin_listing(void *arg, const json_t *request, struct error *err)
{
	static const struct task_kind kind = { prepare_listing, list, finish_listing,
					       .release = release };
	struct members *members = arg;

	if (core_is_observer(members->sm->core)) {
		error_format(
			err,
			"an observer does not know the master's partitions; weft smpquery PKeys LID shows what a port holds");
		return NULL;
	}
	return add_task(members->listings, &(struct roster_task){ .task.kind = &kind }, err);
}

static void check(void *arg)
{
	struct roster_task *work = arg;

	work->result = roster_check(work->roster, work->policy->settings);
}

static json_t *finish_check(struct task *task, struct manager *sm)
{
	json_array_clear(sm->members->warnings);
	json_array_extend(sm->members->warnings, roster_task_of(task)->result);
	return json_object();
}

static uintptr_t hash_name(const struct node *node)
{
	return hash_text(node->guid, node->name);
}

static uintptr_t hash_guid(const struct node *node)
{
	return hash_number(0, node->guid);
}

static void check_if_changed(struct members *members)
{
	static const struct task_kind kind = { .work = check,
					       .finish = finish_check,
					       .release = release };
	struct manager *sm = members->sm;
	const struct subnet_settings *policy = sm->core->policy;
	uint64_t digest = policy->digests[ITEM_PARTITIONS] + policy->digests[ITEM_NAMES];
	struct error unused;

	if (!policy->partitions->text || !core_may_write(sm->core) || !subnet_is_up(sm->subnet) ||
	    !keeper_in_force(sm->keeper))
		return;
	digest += node_sum_update(&members->nodes, sm->subnet,
				  policy->partitions->uses_names ? hash_name : hash_guid);
	if (digest != members->checked &&
	    add_task(members->reviews,
		     &(struct roster_task){ .task.kind = &kind,
					    .roster = members_take_roster(sm, false),
					    .policy = policy_hold(keeper_in_force(sm->keeper)) },
		     &unused))
		members->checked = digest;
}

static void compare(void *arg)
{
	struct roster_task *work = arg;

	work->result = json_object();
	roster_compare(work->roster, work->policy->settings, work->result);
}

static enum membership membership_in(const json_t *change, const char *member)
{
	enum membership membership = MEMBER_BOTH;

	while (membership && strcmp(membership_name(membership), json_text_of(change, member)) != 0)
		membership--;
	return membership;
}

static void log_membership(const struct manager *sm, const json_t *change, const char *cause)
{
	const char *name = json_text_of(change, "partition");
	struct line what =
		membership_change_words(membership_in(change, "from"), membership_in(change, "to"));
	uint64_t guid = 0;

	text_to_number(json_text_of(change, "guid"), UINT64_MAX, &guid);
	journal(sm->core, LOG_INFO, "membership", fabric_find_port(subnet_fabric(sm->subnet), guid),
		NULL, "\"%s\" (0x%016" PRIx64 ") %s %s%s%s through %s",
		json_text_of(change, "name"), guid, what.text, name, *name ? " " : "",
		json_text_of(change, "pkey"), cause);
}

static json_t *finish_comparison(struct task *task, struct manager *sm)
{
	const struct roster_task *work = roster_task_of(task);
	long long count = json_number_of(work->result, "membership_count");

	for (long long i = 0; i < MIN(count, EVENTS_PER_CHANGE); i++)
		log_membership(sm, json_array_get(json_object_get(work->result, "memberships"), i),
			       work->cause.text);
	if (count > EVENTS_PER_CHANGE)
		journal(sm->core, LOG_INFO, "membership", NULL, NULL,
			"%lld more memberships have changed through %s", count - EVENTS_PER_CHANGE,
			work->cause.text);
	return json_object();
}

/* The last act that is new in @next, or else its last change. */
static struct line cause_of(const struct policy *old, const struct policy *next)
{
	const json_t *cause = policy_last_change(next), *entry;
	size_t i;

	json_array_foreach(json_object_get(next->json, "log"), i, entry)
		if (json_number_of(entry, "rank") == RANK_ACT && !policy_has_seen(old, entry))
			cause = entry;
	return policy_describe_change(cause);
}

static void announce(struct members *members, const struct policy *next)
{
	static const struct task_kind kind = { .work = compare,
					       .finish = finish_comparison,
					       .release = release };
	struct manager *sm = members->sm;
	const struct policy *old = keeper_in_force(sm->keeper);
	const struct subnet_settings *before = sm->core->policy, *after = next->settings;
	bool is_news = before->digests[ITEM_NAMES] != after->digests[ITEM_NAMES] ||
		       before->digests[ITEM_PARTITIONS] != after->digests[ITEM_PARTITIONS];
	/* What is taken from the fabric changes nothing there. */
	bool is_adopted =
		json_number_of(policy_last_change(next), "rank") != RANK_ACT &&
		(after->partitions->is_found || keeper_doubt(sm->keeper) == DOUBT_FOREIGN);
	struct error err;

	if (old && is_news && !is_adopted &&
	    !add_task(members->reviews,
		      &(struct roster_task){ .task.kind = &kind,
					     .roster = members_take_roster(sm, false),
					     .policy = policy_hold(next),
					     .cause = cause_of(old, next) },
		      &err))
		log_warning("a change of the policy has no events for its memberships: %s",
			    err.text);
}

bool members_are_announced(const struct members *members)
{
	return task_queue_is_empty(members->reviews);
}

static void on_change(void *self, const struct change *change)
{
	if (change->kind == CHANGE_CHECKED || change->kind == CHANGE_CONFIG)
		check_if_changed(self);
	else if (change->kind == CHANGE_POLICY)
		announce(self, change->policy);
}

static void describe(void *arg, json_t *status)
{
	const struct members *members = arg;
	const struct manager *sm = members->sm;

	if (!core_may_write(sm->core) || !sm->core->policy->partitions->text)
		return;
	json_array_extend(json_object_get(status, "warnings"), members->warnings);
	if (sm->core->policy->partitions->count > 1 && !keys_have_m_key(sm->subnet))
		status_warn(
			status,
			"there are partitions but no m_key, so root on any host can join any partition; set m_key");
}

struct members *members_create(struct manager *sm)
{
	static const struct control_command commands[] = {
		{ .name = "partitions", .begin = begin_listing }, { 0 }
	};
	static const struct subsystem subsystem = { .on_change = on_change,
						    .describe = describe,
						    .commands = commands };
	struct members *members = xmalloc(sizeof(*members));

	*members = (struct members){ sm, task_queue_create(sm), task_queue_create(sm),
				     .warnings = json_array() };
	core_register(sm->core, &subsystem, members);
	return members;
}

void members_destroy(struct members *members)
{
	task_queue_destroy(members->listings);
	task_queue_destroy(members->reviews);
	json_decref(members->warnings);
	node_sum_clear(&members->nodes);
	free(members);
}
