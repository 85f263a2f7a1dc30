/*
 * Across a restart, two things say that the stored state is current. A blob, committed with or
 * after the SA's rows, holds a token and the ports that need not be told. A file beside the
 * database holds the same token, and is removed before the SA answers a request that changes
 * anything. So after a crash, a full disk or a restored backup, the two differ.
 */
#include "sm/sa/reregistration.h"

#include <string.h>

#include "sm/config/qos_policy.h"
#include "sm/ports/pkeys.h"
#include "sm/sa/groups.h"
#include "sm/unicast/table.h"
#include "util/hash.h"
#include "util/mark_file.h"
#include "util/pack.h"
#include "util/state_dir.h"
#include "util/text.h"

#define BLOB	     "registered ports"
#define BLOB_VERSION 1

/* Without a change for this long, the file is written again. */
#define QUIET_TIME (200 * NS_PER_MS)

/* The longest that an answer waits for the file to go. A removal that has begun outlasts a kill. */
#define REMOVAL_PATIENCE (20 * NS_PER_MS)

#define NO_SL UINT8_MAX

struct reregistration {
	struct sa *sa;
	struct mark_file *mark;
	struct timer quiet, removal, telling;
	uint64_t *asked; /* by this callback, whose further reasons need no second Set */
	size_t num_asked, asked_capacity;
	uint64_t started_ms, stored_token;
	uint64_t settings;		   /* a digest of those under which hosts got their paths */
	uint8_t sls[PKEY_NUMBER_MASK + 1]; /* of each partition under those settings, or NO_SL */
	bool is_marked;
	bool is_unconfirmed; /* it goes by the store, and has not yet read all switches */
};

static uint64_t digest_of_settings(const struct core *core)
{
	const struct subnet_settings *policy = core->policy;
	uint64_t digest = hash_number(policy->qos, qos_policy_digest(policy->qos_policy));

	for (int i = 0; policy->qos && i < QOS_TARGETS; i++)
		digest = hash_bytes(digest, &policy->qos_tables[i].sl2vl,
				    sizeof(policy->qos_tables[i].sl2vl));
	return hash_number(digest, sa_allowed_rate(core->config, UINT32_MAX));
}

/* A new list of the partitions that were there before, and have another SL. */
static struct key_list note_partition_sls(struct reregistration *self)
{
	const struct partitions *partitions = self->sa->core->policy->partitions;
	struct key_list changed = { .keys = xcalloc(partitions->count, sizeof(*changed.keys)) };

	for (size_t i = 0; i < partitions->count; i++) {
		uint8_t old = self->sls[partitions->list[i].pkey];

		if (old != NO_SL && old != partitions->list[i].sl)
			changed.keys[changed.count++] = partitions->list[i].pkey;
	}
	key_list_sort(&changed);
	memset(self->sls, NO_SL, sizeof(self->sls));
	for (size_t i = 0; i < partitions->count; i++)
		self->sls[partitions->list[i].pkey] = partitions->list[i].sl;
	return changed;
}

static uint64_t digest_for_next_start(const struct reregistration *self)
{
	const struct partitions *partitions = self->sa->core->policy->partitions;
	uint64_t digest = self->settings;

	for (const struct partition *each = partitions->list;
	     each < partitions->list + partitions->count; each++)
		if (each->sl)
			digest += hash_number(each->pkey, each->sl);
	return digest;
}

/* Puts the blob into the store, unless it is there already, and returns its token. */
static uint64_t store_ports(struct reregistration *self)
{
	struct sa *sa = self->sa;
	struct packer out = { 0 };
	const struct lid_assignment *assignment;
	uint64_t token;

	pack_number(&out, BLOB_VERSION, 1);
	pack_number(&out, digest_for_next_start(self), 8);
	for (size_t cursor = 0; (assignment = lid_table_next(subnet_lids(sa->subnet), &cursor));)
		if (assignment->registered)
			pack_number(&out, assignment->record.port_guid, 8);
	token = hash_bytes(hash_number(self->started_ms, self->sa->changes), out.data, out.size) |
		1;
	pack_number(&out, token, 8);
	if (token != self->stored_token)
		store_put_blob(sa->core->store, BLOB, out.data, out.size);
	free(out.data);
	return self->stored_token = token;
}

static void load_ports(struct reregistration *self, uint64_t token)
{
	struct sa *sa = self->sa;
	struct blob_record blob = store_load_blob(sa->core->store, BLOB);
	struct unpacker in = { .at = blob.data, .left = blob.size };
	bool is_ours = unpack_number(&in, 1) == BLOB_VERSION &&
		       unpack_number(&in, 8) == digest_for_next_start(self) && in.left >= 8;
	struct unpacker ports = in;

	self->is_unconfirmed =
		is_ours && unpack_bytes(&in, in.left - 8) && unpack_number(&in, 8) == token;
	while (self->is_unconfirmed && ports.left > 8) {
		struct lid_assignment *assignment =
			lid_table_find(subnet_lids(sa->subnet), unpack_number(&ports, 8));

		if (assignment)
			assignment->registered = true;
	}
	free(blob.data);
}

static void on_quiet(void *arg)
{
	struct reregistration *self = arg;

	if (timer_pending(&self->sa->save)) {
		timer_start(&self->quiet, QUIET_TIME);
		return;
	}
	self->is_marked = true;
	mark_file_set(self->mark, store_ports(self));
}

static void on_removed(void *arg)
{
	struct reregistration *self = arg;

	timer_stop(&self->removal);
	server_wake(self->sa->server);
}

void reregistration_note_change(struct reregistration *self)
{
	timer_start(&self->quiet, QUIET_TIME);
	if (!self->is_marked)
		return;
	self->is_marked = false;
	mark_file_set(self->mark, 0);
	if (!mark_file_is_gone(self->mark))
		timer_start(&self->removal, REMOVAL_PATIENCE);
}

bool reregistration_may_change(struct reregistration *self)
{
	reregistration_note_change(self);
	return !timer_pending(&self->removal);
}

void reregistration_note_check(struct reregistration *self, bool settled)
{
	self->is_unconfirmed &= !(settled && core_may_write(self->sa->core));
	timer_start_within(&self->quiet, QUIET_TIME);
}

static void tell_ports(void *arg)
{
	struct reregistration *self = arg;

	for (size_t i = 0; i < self->num_asked; i++) {
		struct port *port =
			fabric_find_end(subnet_fabric(self->sa->subnet), self->asked[i]);

		if (port)
			ports_step(port);
	}
	self->num_asked = 0;
}

void reregistration_ask(struct reregistration *self, uint64_t port_guid)
{
	struct sa *sa = self->sa;
	struct lid_assignment *assignment = lid_table_find(subnet_lids(sa->subnet), port_guid);

	if (assignment)
		assignment->asked_again = true;
	if (!assignment || !assignment->registered)
		return;
	assignment->registered = false;
	reregistration_note_change(self);
	self->asked =
		xgrow(self->asked, &self->asked_capacity, self->num_asked + 1, sizeof(port_guid));
	self->asked[self->num_asked++] = port_guid;
	timer_start(&self->telling, 0);
	core_post(sa->core, CHANGE_STATUS);
}

void reregistration_ask_all(struct reregistration *self)
{
	const struct lid_assignment *assignment;

	for (size_t cursor = 0;
	     (assignment = lid_table_next(subnet_lids(self->sa->subnet), &cursor));)
		reregistration_ask(self, assignment->record.port_guid);
	self->is_unconfirmed = false;
}

/* Returns whether the port is a host's, and is in use. */
static bool count_host(struct reregistration *self, const struct port *port, size_t *deaf)
{
	if (!port || node_is_switch(port->node) || !port_carries_traffic(port))
		return false;
	*deaf += self->sa->core->config->no_clients_rereg ||
		 !port_has(physical_of(port), CAP_CLIENT_REREGISTER);
	return true;
}

static void announce(struct sa *sa, const char *why, size_t hosts, size_t deaf)
{
	if (!core_may_write(sa->core))
		return;
	if (hosts > deaf)
		journal(sa->core, LOG_INFO, "reregister", NULL, NULL,
			"%s, so %zu host port%s will be told to ask the SA again", why,
			hosts - deaf, plural(hosts - deaf));
	if (deaf)
		journal(sa->core, LOG_WARNING, "reregister", NULL, NULL,
			"%s, but %zu host port%s cannot be sent ClientReregister; restart IPoIB there",
			why, deaf, plural(deaf));
}

void sa_outdate_paths(struct sa *sa, const char *why)
{
	size_t hosts = 0, deaf = 0;

	for_each_node(node, subnet_fabric(sa->subnet))
		for_each_external_port(port, node)
			hosts += port->guid && count_host(sa->reregistration, port, &deaf);
	reregistration_ask_all(sa->reregistration);
	announce(sa, why, hosts, deaf);
}

/* One whose keys are not known may be. */
static bool is_in_any(const struct sa_port *entry, const struct key_list *partitions)
{
	size_t count;
	const uint16_t *keys = entry && entry->port ? pkeys_of(entry->port, &count) : NULL;

	while (keys && count)
		if (key_list_membership(partitions, keys[--count]))
			return true;
	return !keys;
}

/* One tenant's new SL is no reason to disturb the others. */
static void ask_members(struct reregistration *self, const struct key_list *partitions)
{
	struct sa *sa = self->sa;
	const struct lid_assignment *assignment;
	size_t hosts = 0, deaf = 0;

	for (size_t cursor = 0; (assignment = lid_table_next(subnet_lids(sa->subnet), &cursor));) {
		const struct sa_port *entry =
			guid_map_get(&sa->ports, assignment->record.port_guid);

		if (!is_in_any(entry, partitions))
			continue;
		hosts += entry && count_host(self, entry->port, &deaf);
		reregistration_ask(self, assignment->record.port_guid);
	}
	announce(sa, "the SL of a partition has changed", hosts, deaf);
}

void reregistration_check_settings(struct reregistration *self)
{
	uint64_t settings = digest_of_settings(self->sa->core);
	struct key_list changed = note_partition_sls(self);

	if (settings != self->settings)
		sa_outdate_paths(self->sa,
				 "the settings for the SLs or rates of paths have changed");
	else if (changed.count)
		ask_members(self, &changed);
	self->settings = settings;
	key_list_clear(&changed);
}

void reregistration_check_routing(struct reregistration *self)
{
	struct sa *sa = self->sa;
	const struct routing *routing = routes_current(sa->routes);
	size_t hosts = 0, deaf = 0;

	for (uint32_t i = 0; routing->result->sl_changed && i < routing->graph->num_end_ports;
	     i++) {
		const struct route_end_port *end = &routing->graph->end_ports[i];

		if (!routing->result->sl_changed[end->sw] ||
		    !count_host(self, fabric_find_end(subnet_fabric(sa->subnet), end->guid), &deaf))
			continue;
		reregistration_ask(self, end->guid);
		hosts++;
	}
	announce(sa, "routing has changed the SLs of some paths", hosts, deaf);
}

/* A manager that ran on our port had our LID, so only the switches show that it was there. */
static void distrust(struct reregistration *self)
{
	if (self->is_unconfirmed)
		log_info(
			"another manager has run since weftd stopped, so hosts will register again");
	reregistration_ask_all(self);
}

void reregistration_check_switches(struct reregistration *self)
{
	for_each_node(node, subnet_fabric(self->sa->subnet)) {
		if (node_is_switch(node) && table_has_foreign_top(node)) {
			distrust(self);
			return;
		}
	}
}

static bool has_joined(const struct sa_port *port, unsigned mlid)
{
	const struct member *member;

	if (port)
		LIST_FOREACH(member, &port->members, of_port)
			if (member->group->record.mlid == mlid)
				return true;
	return false;
}

void sa_note_branch(struct sa *sa, const struct port *end, unsigned mlid)
{
	if (!sa->reregistration->is_unconfirmed || !sa_find_port(sa, end) ||
	    !port_assignment(end)->registered || has_joined(sa_find_port(sa, end), mlid))
		return;
	for_each_vport(vport, end)
		if (has_joined(sa_find_port(sa, vport), mlid))
			return;
	distrust(sa->reregistration);
}

struct reregistration *reregistration_create(struct sa *sa, bool has_state)
{
	struct reregistration *self = xcalloc(1, sizeof(*self));
	char *path = xasprintf("%s" STATE_CURRENT_SUFFIX, store_path(sa->core->store));
	uint64_t token;

	self->sa = sa;
	self->started_ms = loop_wall_ms(sa->core->loop);
	self->settings = digest_of_settings(sa->core);
	free(note_partition_sls(self).keys);
	self->mark = mark_file_open(sa->core->loop, path, &token, on_removed, self);
	timer_init(&self->quiet, sa->core->loop, on_quiet, self);
	timer_init(&self->telling, sa->core->loop, tell_ports, self);
	timer_init(&self->removal, sa->core->loop, on_removed, self);
	if (has_state && token)
		load_ports(self, token);
	free(path);
	return self;
}

void reregistration_destroy(struct reregistration *self)
{
	timer_stop(&self->quiet);
	timer_stop(&self->removal);
	timer_stop(&self->telling);
	free(self->asked);
	mark_file_close(self->mark, store_ports(self));
	free(self);
}
