/* Copies groups, members, services, subscriptions and aliases into rows, and back. */
#include "sm/sa/rows.h"

#include <string.h>

#include "fabric/rate.h"
#include "sm/sa/aliases.h"
#include "sm/sa/groups.h"
#include "sm/sa/services.h"
#include "sm/sa/subscriptions.h"
#include "util/text.h"

#define for_each_row(type, row, rows, kind)                                      \
	for (const struct type *(row) = (rows)->of[kind].rows, *row##_0 = (row); \
	     (size_t)((row)-row##_0) < (rows)->of[kind].count; (row)++)

static void put_gid(uint64_t halves[2], struct gid gid)
{
	halves[0] = gid.prefix;
	halves[1] = gid.guid;
}

static struct gid gid_of(const uint64_t halves[2])
{
	return (struct gid){ halves[0], halves[1] };
}

static void add_group(struct sa_rows *rows, const struct member_record *record, bool permanent)
{
	struct group_row *row = sa_rows_add(rows, SA_GROUP_ROWS);

	put_gid(row->mgid, record->mgid);
	row->qkey = record->qkey;
	row->flow_label = record->flow_label;
	row->mbps = sa_rate_mbps(record->rate.value);
	row->mlid = record->mlid;
	row->pkey = record->pkey;
	row->mtu = record->mtu.value;
	row->lifetime = record->lifetime.value;
	row->sl = record->sl;
	row->traffic_class = record->traffic_class;
	row->hop_limit = record->hop_limit;
	row->permanent = permanent;
}

static void restore_group(struct sa *sa, const struct group_row *row)
{
	struct member_record record = {
		.mgid = gid_of(row->mgid),
		.qkey = row->qkey,
		.flow_label = row->flow_label,
		.rate = selected_exactly(sa_rate_code(row->mbps)),
		.mlid = row->mlid,
		.pkey = row->pkey,
		.mtu = selected_exactly(row->mtu),
		.lifetime = selected_exactly(row->lifetime),
		.sl = row->sl,
		.traffic_class = row->traffic_class,
		.hop_limit = row->hop_limit,
		.scope = mgid_scope(gid_of(row->mgid)),
	};

	if (gid_is_multicast(record.mgid) && !group_find(sa, record.mgid) &&
	    row->mlid >= LID_MULTICAST_BASE && row->mlid != LID_PERMISSIVE && mtu_bytes(row->mtu) &&
	    record.rate.value)
		group_create(sa, &record, row->permanent);
}

static void add_alias(struct sa_rows *rows, uint64_t port_guid, unsigned slot, uint64_t guid)
{
	struct alias_row *row;

	if (!slot || !guid || slot >= ALIAS_SLOTS_MAX)
		return;
	row = sa_rows_add(rows, SA_ALIAS_ROWS);
	row->port_guid = port_guid;
	row->slot = slot;
	row->guid = guid;
}

static void add_member(struct sa_rows *rows, struct gid mgid, const struct member *member,
		       uint64_t port_guid)
{
	struct member_row *row = sa_rows_add(rows, SA_MEMBER_ROWS);

	put_gid(row->mgid, mgid);
	row->guid = member->guid;
	row->port_guid = port_guid;
	row->join_state = member->join_state;
	row->by_proxy = member->by_proxy;
}

/* Another SA's records name only the GUID, which may be an alias. NULL for 0. */
static struct sa_port *owner_of(struct sa *sa, uint64_t guid)
{
	struct sa_port *port = guid_map_get(&sa->by_alias, guid);

	return port || !guid ? port : directory_entry(sa, guid);
}

static void restore_member(struct sa *sa, const struct member_row *row)
{
	struct group *group = group_find(sa, gid_of(row->mgid));

	if (group && row->guid && row->join_state % 16)
		group_join(sa, group, owner_of(sa, row->guid), row->guid, row->join_state % 16,
			   row->by_proxy);
}

static void add_service(struct sa_rows *rows, const struct service *service, uint64_t port_guid)
{
	struct service_row *row = sa_rows_add(rows, SA_SERVICE_ROWS);

	row->id = service->record.id;
	put_gid(row->gid, service->record.gid);
	row->pkey = service->record.pkey;
	row->lease = service->record.lease;
	row->port_guid = port_guid;
	row->expires_ms = service->expires_ms;
	memcpy(row->name, service->record.name, sizeof(row->name));
	memcpy(row->data, service->record.data, sizeof(row->data));
	memcpy(row->key_digest, service->key_digest, sizeof(row->key_digest));
	snprintf(row->label, sizeof(row->label), "%.64s", service->record.name);
	text_make_printable(row->label);
}

static void restore_service(struct sa *sa, const struct service_row *row)
{
	struct service_record record = {
		.id = row->id, .gid = gid_of(row->gid), .pkey = row->pkey, .lease = row->lease
	};

	memcpy(record.name, row->name, sizeof(row->name));
	memcpy(record.data, row->data, sizeof(row->data));
	if (row->port_guid && row->expires_ms >= 0)
		service_put(sa, owner_of(sa, row->port_guid), &record, row->key_digest,
			    row->expires_ms);
}

static void add_subscription(struct sa_rows *rows, const struct subscription_terms *terms,
			     uint64_t port_guid)
{
	struct subscription_row *row = sa_rows_add(rows, SA_SUBSCRIPTION_ROWS);

	row->port_guid = port_guid;
	row->index = terms->index;
	row->guid = terms->guid;
	put_gid(row->gid, terms->info.gid);
	row->lid_first = terms->info.lid_first;
	row->lid_last = terms->info.lid_last;
	row->type = terms->info.type;
	row->number = terms->info.number;
	row->qpn = terms->info.qpn;
	row->producer = terms->info.producer;
	row->is_generic = terms->info.is_generic;
	row->response_time = terms->info.response_time;
	row->pkey = terms->pkey;
	row->sl = terms->sl;
	row->has_grh = terms->has_grh;
	row->trusted = terms->trusted;
}

static void restore_subscription(struct sa *sa, const struct subscription_row *row)
{
	struct subscription_terms terms = {
		.guid = row->guid,
		.index = row->index,
		.info = { .gid = gid_of(row->gid),
			  .lid_first = row->lid_first,
			  .lid_last = row->lid_last,
			  .type = row->type,
			  .number = row->number,
			  .qpn = row->qpn,
			  .producer = row->producer,
			  .is_generic = row->is_generic,
			  .subscribe = true,
			  .response_time = row->response_time },
		.pkey = row->pkey,
		.sl = row->sl % 16,
		.has_grh = row->has_grh,
		.trusted = row->trusted,
	};

	if (row->guid && row->qpn)
		subscription_add(sa, owner_of(sa, row->guid), &terms);
}

struct sa_rows *rows_from_state(const struct sa *sa)
{
	struct sa_rows *rows = sa_rows_create();
	const struct subscription *subscription;
	const struct service *service;
	const struct member *member;
	const struct sa_port *port;
	const struct group *group;

	for (size_t cursor = 0; (group = slots_next(&sa->groups, &cursor));) {
		add_group(rows, &group->record, group->permanent);
		for (size_t at = 0; (member = guid_map_next(&group->members, &at));)
			add_member(rows, group->record.mgid, member, member->port->guid);
	}
	for (size_t cursor = 0; sa->by_alias.count && (port = guid_map_next(&sa->ports, &cursor));)
		for (unsigned slot = 1; port->aliases && slot < ALIAS_SLOTS_MAX; slot++)
			add_alias(rows, port->guid, slot, alias_get(port, slot));
	for (size_t cursor = 0; (service = slots_next(&sa->services, &cursor));)
		add_service(rows, service, service->port->guid);
	for (size_t cursor = 0; (subscription = slots_next(&sa->subscriptions, &cursor));)
		add_subscription(rows, &subscription->terms, subscription->port->guid);
	return rows;
}

void rows_restore(struct sa *sa, const struct sa_rows *rows)
{
	directory_clear(sa);
	groups_clear(sa);
	for_each_row(group_row, row, rows, SA_GROUP_ROWS) restore_group(sa, row);
	for_each_row(alias_row, row, rows,
		     SA_ALIAS_ROWS) if (row->port_guid && row->slot && row->slot < ALIAS_SLOTS_MAX)
		alias_put(sa, directory_entry(sa, row->port_guid), row->slot, row->guid);
	for_each_row(member_row, row, rows, SA_MEMBER_ROWS) restore_member(sa, row);
	for_each_row(service_row, row, rows, SA_SERVICE_ROWS) restore_service(sa, row);
	for_each_row(subscription_row, row, rows, SA_SUBSCRIPTION_ROWS)
		restore_subscription(sa, row);
}

struct adoption {
	struct sa_rows *rows;
	int64_t now_ms;
	uint64_t *guid_of_lid;
};

/* A group is in each of its members' records. Restoring skips all but the first. */
static void adopt_member(const struct adoption *adoption, const void *wire)
{
	struct member_record record;

	member_record_decode(wire, &record);
	add_group(adoption->rows, &record, gid_equal(record.mgid, mgid_of_broadcast(record.mgid)));
	add_member(adoption->rows, record.mgid,
		   &(struct member){ .guid = record.port_gid.guid,
				     .join_state = record.join_state,
				     .by_proxy = record.proxy_join },
		   record.port_gid.guid);
}

static void adopt_service(const struct adoption *adoption, const void *wire)
{
	struct service service = { 0 };

	service_record_decode(wire, &service.record);
	service_key_digest(service.record.key, service.key_digest);
	if (service.record.lease != SERVICE_FOREVER)
		service.expires_ms = adoption->now_ms + (int64_t)service.record.lease * 1000;
	add_service(adoption->rows, &service, service.record.gid.guid);
}

/* The record lacks the subscriber's address. One that was let in to key traps had the SA key. */
static void adopt_subscription(const struct adoption *adoption, const void *wire)
{
	struct inform_record record;

	inform_record_decode(wire, &record);
	add_subscription(adoption->rows,
			 &(struct subscription_terms){
				 .guid = record.subscriber.guid,
				 .index = adoption->rows->of[SA_SUBSCRIPTION_ROWS].count,
				 .info = record.info,
				 .pkey = PKEY_DEFAULT,
				 .trusted = trap_is_about_keys(record.info.number) },
			 record.subscriber.guid);
}

static void learn_port_guid(const struct adoption *adoption, const void *wire)
{
	struct guid_record record;

	guid_record_decode(wire, &record);
	if (!record.block)
		adoption->guid_of_lid[record.lid] = record.guids[0];
}

static void adopt_aliases(const struct adoption *adoption, const void *wire)
{
	struct guid_record record;

	guid_record_decode(wire, &record);
	for (unsigned i = 0; i < GUID_BLOCK_SIZE; i++)
		add_alias(adoption->rows, adoption->guid_of_lid[record.lid],
			  record.block * GUID_BLOCK_SIZE + i, record.guids[i]);
}

static const struct adopter {
	const struct record_kind *kind;
	void (*take)(const struct adoption *adoption, const void *wire);
} adopters[] = {
	{ &member_kind, adopt_member },
	{ &service_kind, adopt_service },
	{ &inform_record_kind, adopt_subscription },
	{ &guid_kind, learn_port_guid },
	{ &guid_kind, adopt_aliases },
};

struct sa_rows *rows_from_tables(const struct sa *sa, const struct sa_table *tables, size_t count)
{
	struct adoption adoption = {
		.rows = sa_rows_create(),
		.now_ms = loop_steady_ms(sa->core->loop),
		.guid_of_lid = xcalloc(UINT16_MAX + 1, sizeof(*adoption.guid_of_lid)),
	};

	for (const struct adopter *each = adopters; each < adopters + ARRAY_SIZE(adopters);
	     each++) {
		for (const struct sa_table *table = tables; table < tables + count; table++) {
			if (table->attribute != each->kind->attribute ||
			    table->stride < each->kind->size)
				continue;
			for (size_t i = 0; i < table->count; i++)
				each->take(&adoption,
					   (const char *)table->records + i * table->stride);
		}
	}
	free(adoption.guid_of_lid);
	return adoption.rows;
}
