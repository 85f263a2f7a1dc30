/*
 * A request waits in three queues: for the batch before it, in its batch for the keeper, and for
 * the ports. One batch at a time is with the keeper, or else a standby would never catch up.
 */
#include "sm/tenants/tenants.h"

#include <string.h>
#include <sys/queue.h>

#include "sm/ports/pkeys.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/work.h"

#define MOST_WAITING	   256
#define EVENTS_PER_REQUEST 200

/* For the ports. Clients give up after 10 s. */
#define PATIENCE (6 * NS_PER_SEC)

/*
 * A batch costs much the same whatever its size. So the next one waits for the clients of the last
 * to ask again, for half as long as that took, or this.
 */
#define LONGEST_GATHERING (25 * NS_PER_MS)

struct order {
	TAILQ_ENTRY(order) link;
	struct tenant_request *request;
	struct deferred_reply reply;
	json_t *outcome;   /* the keeper's */
	size_t num_done;   /* of the request's changes */
	uint64_t deadline; /* for those */
};

TAILQ_HEAD(orders, order);

struct tenants {
	struct core *core;
	struct subnet *subnet;
	struct keeper *keeper;
	struct ports *ports;
	struct ha *ha;
	struct orders waiting, editing, applying;
	size_t num_orders;
	struct timer timer;
	/* The job's, while there are any. */
	struct tenant_request *batch[MOST_WAITING];
	size_t batch_size;
	uint64_t batch_began, gathers_until;
	size_t num_expected;
};

static uint16_t key_of(const struct tenant_change *change)
{
	return change->pkey | (change->to == MEMBER_FULL ? PKEY_FULL_MEMBER : 0);
}

/* A client takes "there is no such tenant" for a deletion that is done, so that waits too. */
static bool has_failed(const struct tenant_request *request)
{
	return request->refusal &&
	       !(request->refusal == TENANT_MISSING && request->action == TENANT_DELETE);
}

static json_t *list_pending(const struct tenants *self, const struct tenant_request *request)
{
	json_t *pending = json_array();

	for (size_t i = 0; i < request->num_changes; i++) {
		const struct tenant_change *change = &request->changes[i];

		if (change->to && !pkeys_are_in_force(self->ports, change->guid, key_of(change)))
			json_array_append_new(pending, json_guid(change->guid));
	}
	return pending;
}

static json_t *reply_to(const struct tenants *self, const struct order *order)
{
	const struct tenant_request *request = order->request;
	const char *master = core_may_write(self->core) ? NULL : ha_master_name(self->ha);
	json_t *reply;

	if (request->refusal)
		return json_pack("{s:o, s:i, s:o*}", "error", json_line(request->why.text),
				 "refusal", request->refusal, "master",
				 master ? json_line(master) : NULL);
	reply = json_pack("{s:s, s:o, s:o}", "pkey", tenant_key_of_pkey(request->pkey).text, "name",
			  json_line(request->name), "pending", list_pending(self, request));
	json_object_update(reply, order->outcome);
	return reply;
}

static void answer(struct tenants *self, struct orders *queue, struct order *order)
{
	json_t *reply = reply_to(self, order);
	struct deferred_reply to = order->reply;

	TAILQ_REMOVE(queue, order, link);
	self->num_orders--;
	tenant_request_free(order->request);
	json_decref(order->outcome);
	free(order);
	if (to.deliver)
		to.deliver(reply, to.arg);
	else
		json_decref(reply);
}

static bool is_master(const struct tenants *self, struct tenant_request *request)
{
	const char *master = ha_master_name(self->ha);

	if (core_may_write(self->core))
		return true;
	if (core_role(self->core) == ROLE_MASTER_ELECT)
		return tenant_refuse(request, TENANT_UNAVAILABLE,
				     "this weftd is still taking over; try again shortly");
	if (master)
		return tenant_refuse(
			request, TENANT_UNAVAILABLE,
			"this weftd is %s; only the master, on \"%s\", can change tenants",
			core_role_name(self->core), master);
	return tenant_refuse(request, TENANT_UNAVAILABLE,
			     "this weftd is %s, and only the one master can change tenants",
			     core_role_name(self->core));
}

/* A first tenant would open a fabric whose own partitions are not in the policy yet. */
static bool is_ready(const struct tenants *self, struct tenant_request *request)
{
	if (!is_master(self, request))
		return false;
	if (keeper_overrides(self->keeper, ITEM_PARTITIONS))
		return tenant_refuse(
			request, TENANT_UNAVAILABLE,
			"this weftd may have missed a change of the partitions, so it makes none; see weft status");
	if (keeper_in_force(self->keeper) && !keeper_is_catching_up(self->keeper) &&
	    pkeys_are_known(self->ports) &&
	    (!pkeys_are_kept(self->ports) || self->core->policy->partitions->is_found))
		return true;
	return tenant_refuse(request, TENANT_UNAVAILABLE,
			     "this weftd is still reading the fabric; try again shortly");
}

static void log_change(const struct tenants *self, const struct tenant_request *request,
		       const struct tenant_change *change)
{
	const struct port *port = fabric_find_end(subnet_fabric(self->subnet), change->guid);
	struct line who = { "" };

	line_format(&who, port ? "\"%s\" (0x%016" PRIx64 ")" : "%sthe absent port 0x%016" PRIx64,
		    port ? port->node->name : "", change->guid);
	journal(self->core, LOG_INFO, "membership", port, NULL, "%s %s %s%s0x%04x, by %s", who.text,
		membership_change_words(change->from, change->to).text,
		change->pkey == request->pkey ? request->name : "",
		change->pkey == request->pkey && *request->name ? " " : "", change->pkey,
		request->who.text);
}

static void log_request(const struct tenants *self, const struct tenant_request *request)
{
	size_t count = 0;

	if (request->fate)
		journal(self->core, LOG_INFO, "tenant", NULL, NULL,
			"the tenant \"%s\" (0x%04x) was %s by %s", request->name, request->pkey,
			request->fate, request->who.text);
	for (size_t i = 0; i < request->num_changes; i++)
		if (request->changes[i].from != request->changes[i].to &&
		    count++ < EVENTS_PER_REQUEST)
			log_change(self, request, &request->changes[i]);
	if (count > EVENTS_PER_REQUEST)
		journal(self->core, LOG_INFO, "membership", NULL, NULL,
			"%zu more memberships of 0x%04x have changed, by %s",
			count - EVENTS_PER_REQUEST, request->pkey, request->who.text);
}

static void on_edited(json_t *outcome, void *arg)
{
	struct tenants *self = arg;
	uint64_t now = loop_now(self->core->loop);
	struct order *order;

	TAILQ_FOREACH(order, &self->editing, link) {
		order->outcome = json_deep_copy(outcome);
		order->deadline = now + PATIENCE;
		if (json_object_get(outcome, "error") && !has_failed(order->request))
			tenant_refuse(order->request, TENANT_UNAVAILABLE, "%s",
				      json_text_of(outcome, "error"));
		if (!order->request->refusal)
			log_request(self, order->request);
	}
	TAILQ_CONCAT(&self->applying, &self->editing, link);
	self->gathers_until = now + MIN((now - self->batch_began) / 2, LONGEST_GATHERING);
	self->num_expected = self->batch_size;
	self->batch_size = 0;
	timer_start(&self->timer, 0);
	json_decref(outcome);
}

static json_t *make_patch(const struct policy *from, struct policy_author *author, void *arg)
{
	struct tenants *self = arg;

	return tenants_edit(from, author, self->batch, self->batch_size);
}

static void start_batch(struct tenants *self)
{
	struct policy_edit edit = { .make_patch = make_patch, .arg = self, .rank = RANK_ACT };
	struct deferred_reply *reply;
	size_t members = 0;
	struct error err;

	for (struct order *order = TAILQ_FIRST(&self->waiting), *next;
	     order && members < TENANT_REQUEST_MEMBERS_MAX; order = next) {
		next = TAILQ_NEXT(order, link);
		if (order->request->refusal || !is_ready(self, order->request)) {
			answer(self, &self->waiting, order);
			continue;
		}
		TAILQ_REMOVE(&self->waiting, order, link);
		TAILQ_INSERT_TAIL(&self->editing, order, link);
		if (self->batch_size && strcmp(edit.who.text, order->request->who.text) != 0)
			line_format(&edit.who, "several clients");
		else
			edit.who = order->request->who;
		self->batch[self->batch_size++] = order->request;
		members += order->request->num_members;
	}
	if (!self->batch_size)
		return;
	line_format(&edit.what, "%zu request%s about tenants", self->batch_size,
		    plural(self->batch_size));
	self->batch_began = loop_now(self->core->loop);
	reply = keeper_edit(self->keeper, &edit, &err);
	if (reply)
		*reply = (struct deferred_reply){ on_edited, self };
	else
		on_edited(json_pack("{s:o}", "error", json_line(err.text)), self);
}

static bool lacks_room(const struct port *port, size_t keys)
{
	return port && pkeys_capacity(port) && pkeys_capacity(port) < keys;
}

/* Why a port that answers does not get its key; NULL if it has it, or is only pending. */
static const char *why_withheld(const struct tenants *self, const struct tenant_change *change)
{
	const struct port *port = fabric_find_end(subnet_fabric(self->subnet), change->guid);
	const struct key_list *wanted;

	if (!change->to || !port || discovery_is_failing(port->node) ||
	    pkeys_are_in_force(self->ports, change->guid, key_of(change)))
		return NULL;
	wanted = pkeys_wanted(port);
	if (!wanted || !key_list_covers(wanted, key_of(change)))
		return NULL;
	if (pkeys_are_blocked(self->ports, change->pkey))
		return "a former member that does not answer may still use it";
	if (lacks_room(port, wanted->count) || lacks_room(port->peer, wanted->count))
		return "its P_Key table, or that of its switch port, is full";
	return NULL;
}

/* Whether the port may be in use, and may be one of those that are still to be taken in. */
static bool is_being_found(const struct tenants *self, uint64_t guid)
{
	const struct port *port = fabric_find_port(subnet_fabric(self->subnet), guid);

	if (port)
		return !port_assignment(port) &&
		       (port_carries_traffic(port) || !subnet_is_whole(self->subnet));
	return !subnet_is_whole(self->subnet) && lid_table_find(subnet_lids(self->subnet), guid);
}

/* Returns whether it is in force, as far as it can be. A refusal means that it is not. */
static bool check_change(const struct tenants *self, struct tenant_request *request,
			 const struct tenant_change *change)
{
	const struct port *holdout;
	const char *why;

	if (pkeys_are_under_way(self->ports, change->guid) ||
	    (change->to != MEMBER_FULL && is_being_found(self, change->guid)))
		return false;
	if ((why = why_withheld(self, change)))
		return tenant_refuse(
			request, TENANT_UNAVAILABLE,
			"the change is stored, but 0x%016" PRIx64
			" cannot get partition 0x%04x yet, because %s; see weft status",
			change->guid, change->pkey, why);
	holdout = change->to == MEMBER_FULL ?
			  NULL :
			  pkeys_find_holdout(self->ports, change->guid, change->pkey);
	if (holdout && (change->from || change->to != MEMBER_LIMITED))
		return tenant_refuse(
			request, TENANT_UNAVAILABLE,
			"the change is stored, but 0x%016" PRIx64
			" may still use partition 0x%04x, because %s cannot be set up; weftd keeps trying",
			change->guid, change->pkey, port_label(holdout).text);
	return true;
}

/* Whether it may have ended more memberships than a second try can recall. */
static bool ends_unnamed_members(const struct tenant_request *request)
{
	return request->action == TENANT_DELETE || request->action == TENANT_REPLACE ||
	       request->action == TENANT_DELETE_NETWORK;
}

/* Returns whether it is time to answer. */
static bool check_order(const struct tenants *self, struct order *order, uint64_t began)
{
	struct tenant_request *request = order->request;
	bool is_managing = pkeys_are_known(self->ports) && !subnet_is_invalid(self->subnet) &&
			   core_may_write(self->core);

	if (has_failed(request))
		return true;
	while (is_managing && order->num_done < request->num_changes &&
	       !work_slice_is_over(began) &&
	       check_change(self, request, &request->changes[order->num_done]))
		order->num_done++;
	if (is_managing && order->num_done == request->num_changes) {
		if (keeper_overrides(self->keeper, ITEM_PARTITIONS))
			is_ready(self, request);
		else if (ends_unnamed_members(request) && request->pkey &&
			 pkeys_are_blocked(self->ports, request->pkey))
			tenant_refuse(
				request, TENANT_UNAVAILABLE,
				"the change is stored, but a port that does not answer may still use partition 0x%04x; see weft status",
				request->pkey);
		return true;
	}
	if (!has_failed(request) && loop_now(self->core->loop) >= order->deadline &&
	    is_master(self, request))
		tenant_refuse(request, TENANT_UNAVAILABLE,
			      "the change is stored, but has not reached all its ports within %d s",
			      (int)(PATIENCE / NS_PER_SEC));
	return has_failed(request);
}

static void go_on(void *arg)
{
	struct tenants *self = arg;
	uint64_t began = work_steps;
	bool is_gathering;

	for (struct order *order = TAILQ_FIRST(&self->applying), *next; order; order = next) {
		next = TAILQ_NEXT(order, link);
		if (check_order(self, order, began))
			answer(self, &self->applying, order);
	}
	is_gathering = self->num_expected && loop_now(self->core->loop) < self->gathers_until;
	if (!self->batch_size && !is_gathering)
		start_batch(self);
	if (!TAILQ_EMPTY(&self->applying) || (is_gathering && !TAILQ_EMPTY(&self->waiting)))
		timer_start_within(&self->timer, work_slice_is_over(began) ? 0 : NS_PER_MS);
}

struct deferred_reply *tenants_submit(struct tenants *self, struct tenant_request *request)
{
	struct order *order = xcalloc(1, sizeof(*order));

	order->request = request;
	self->num_expected -= self->num_expected > 0;
	if (self->num_orders++ >= MOST_WAITING)
		tenant_refuse(request, TENANT_UNAVAILABLE,
			      "%d changes of tenants are waiting already; try again shortly",
			      MOST_WAITING);
	TAILQ_INSERT_TAIL(request->refusal ? &self->applying : &self->waiting, order, link);
	timer_start_within(&self->timer, 0);
	return &order->reply;
}

static bool is_busy(void *arg)
{
	return ((const struct tenants *)arg)->batch_size;
}

static void describe(void *arg, json_t *status)
{
	const struct subnet_settings *policy = ((const struct tenants *)arg)->core->policy;
	size_t count = json_object_size(json_object_get(policy->tenants, "partitions"));
	struct line clash;

	json_set_count(status, "tenants", count);
	if (!count || policy->has_overrides)
		return;
	if (policy->partitions->is_found)
		status_warn(
			status,
			"the stored tenants are not applied, because ports keep what another kind of master gave them; the next change of a tenant, or a partitions file, applies them");
	else if (tenants_count_clashes(policy->file_partitions, policy->tenants, &clash))
		status_warn(status, "%s; delete that tenant, or change the file", clash.text);
	else if (policy->file_partitions->was_found && tenants_share_default(policy->partitions))
		status_warn(
			status,
			"members of tenants were found as full members of the default partition, so tenants can reach each other there; apply a partitions file that has ALL=limited");
	else if (policy->file_partitions->text && partitions_default_is_open(policy->partitions))
		status_warn(
			status,
			"the partitions file makes all ports full members of the default partition, so tenants can reach each other there; give it ALL=limited");
}

struct tenants *tenants_create(struct core *core, struct subnet *subnet, struct keeper *keeper,
			       struct ports *ports, struct ha *ha)
{
	static const struct control_command commands[] = {
		{ .name = "tenant", .changes = true, .begin = tenants_begin_command }, { 0 }
	};
	static const struct subsystem subsystem = { .is_busy = is_busy,
						    .describe = describe,
						    .commands = commands };
	struct tenants *self = xmalloc(sizeof(*self));

	*self = (struct tenants){
		.core = core, .subnet = subnet, .keeper = keeper, .ports = ports, .ha = ha
	};
	TAILQ_INIT(&self->waiting);
	TAILQ_INIT(&self->editing);
	TAILQ_INIT(&self->applying);
	timer_init(&self->timer, core->loop, go_on, self);
	core_register(core, &subsystem, self);
	return self;
}

void tenants_destroy(struct tenants *self)
{
	TAILQ_CONCAT(&self->applying, &self->waiting, link);
	for (struct order *order = TAILQ_FIRST(&self->applying), *next; order; order = next) {
		next = TAILQ_NEXT(order, link);
		if (!has_failed(order->request))
			tenant_refuse(order->request, TENANT_UNAVAILABLE, "weftd is stopping");
		answer(self, &self->applying, order);
	}
	timer_stop(&self->timer);
	free(self);
}
