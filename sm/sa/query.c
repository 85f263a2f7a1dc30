/* Decides who is asking and whether they may, gathers the records, and sends the reply. */
#include "sm/sa/query.h"

#include <stdarg.h>
#include <string.h>

#include "sm/ports/pkeys.h"
#include "sm/sa/refusals.h"

#define WELL_KNOWN_SA_KEY 1
#define TABLE_MAX_BYTES	  ((size_t)TABLE_MAX_MIB << 20)

/*
 * The kernel holds a table until the requester has taken it all. So a port may have this much a
 * second, and may run this far ahead of that.
 */
#define TABLE_MIB_PER_SEC 16
#define TABLE_CREDIT_NS	  (4 * NS_PER_SEC)

/* For all ports together, and each kind of record: a burst of lines, then one in each interval. */
#define COMPLAINT_BURST	   50
#define COMPLAINT_INTERVAL (3 * NS_PER_SEC)

/* Never on the wire: the request gets no reply. */
#define STATUS_DROP 0xffff

/* Those that are asked for most come first. */
static const struct record_kind *const kinds[] = {
	&path_kind, &member_kind,    &class_kind,    &node_kind,
	&port_kind, &service_kind,   &inform_kind,   &inform_record_kind,
	&guid_kind, &multipath_kind, &switch_kind,   &link_kind,
	&sm_kind,   &pkey_kind,	     &sl_to_vl_kind, &arbitration_kind,
	&lft_kind,  &mft_kind,	     &trace_kind,
};

_Static_assert(ARRAY_SIZE(kinds) == SA_RECORD_KINDS, "each kind has a counter");

const char *sa_kind_name(size_t kind)
{
	return kinds[kind]->name;
}

static const char *method_name(unsigned method)
{
	switch (method) {
	case UMAD_METHOD_GET:
		return "Get";
	case UMAD_METHOD_SET:
		return "Set";
	case UMAD_SA_METHOD_GET_TABLE:
		return "GetTable";
	case UMAD_SA_METHOD_GET_TRACE_TABLE:
		return "GetTraceTable";
	case UMAD_SA_METHOD_GET_MULTI:
		return "GetMulti";
	case UMAD_SA_METHOD_DELETE:
		return "Delete";
	default:
		return "request";
	}
}

/* One port cannot use up the allowance of all, nor one kind of request that of another. */
static bool may_complain(const struct query *query)
{
	uint64_t now = loop_now(query->sa->core->loop);
	uint64_t *paid_until = &query->sa->complaints_paid_until[query->kind_index];

	if (!query->requester)
		return log_limit_allows(&query->sa->strangers, now);
	if (*paid_until >= now + COMPLAINT_BURST * COMPLAINT_INTERVAL ||
	    !log_limit_allows(&query->requester->complaints, now))
		return false;
	*paid_until = MAX(*paid_until, now) + COMPLAINT_INTERVAL;
	return true;
}

uint16_t query_refuse(struct query *query, uint16_t status, const char *format, ...)
{
	struct label who;
	struct error why;
	va_list args;

	query->status = status;
	if (query->is_provisional)
		return status;
	va_start(args, format);
	vsnprintf(why.text, sizeof(why.text), format, args);
	va_end(args);
	if (query->requester && query->kind && query->asked)
		refusals_add(query, why.text);
	if (!may_complain(query))
		return status;
	if (query->requester)
		who = port_label(query->requester->port);
	else
		snprintf(who.text, sizeof(who.text), "LID %u", query->address.lid);
	log_warning("the SA %s a %s of %s from %s: %s",
		    status == STATUS_DROP ? "dropped" : "refused",
		    method_name(query->header.method),
		    query->kind ? query->kind->name : "an unknown attribute", who.text, why.text);
	return status;
}

bool query_sees(const struct query *query, struct sa_port *port)
{
	uint16_t key;

	if (!port->port)
		return false;
	return port == query->requester || query->privileged ||
	       (sa_is_full_member(query->sa, query->requester) &&
		sa_is_full_member(query->sa, port)) ||
	       pkeys_shared(query->requester->port, port->port, &key, 1);
}

bool query_is_restricted(const struct query *query)
{
	return query->sa->core->config->sa_enhanced_trust_model && !query->trusted;
}

uint16_t query_check_proxy(struct query *query, struct sa_port *port)
{
	if (port == query->requester)
		return 0;
	if (!query_sees(query, port))
		return query_refuse(query, SA_STATUS(REQ_INVALID),
				    "it speaks for %s, with which it shares no partition",
				    port_label(port->port).text);
	if (query_is_restricted(query) &&
	    !query->sa->core->config->sa_etm_allow_untrusted_proxy_requests)
		return query_refuse(query, SA_STATUS(REQ_DENIED),
				    "it speaks for %s, which takes the SA key",
				    port_label(port->port).text);
	return 0;
}

uint16_t query_check_limit(struct query *query, unsigned held, uint64_t limit, const char *things)
{
	if (!limit || held < limit)
		return 0;
	return query_refuse(query, SA_STATUS(NO_RESOURCES),
			    "the port has %u %s, which is the limit", held, things);
}

static bool wants_table(const struct query *query)
{
	return query->header.method == UMAD_SA_METHOD_GET_TABLE ||
	       query->header.method == UMAD_SA_METHOD_GET_TRACE_TABLE ||
	       query->header.method == UMAD_SA_METHOD_GET_MULTI;
}

static size_t stride_of(const struct query *query)
{
	return roundup(query->kind->size, 8);
}

bool query_matches(struct query *query, const void *record)
{
	query->steps++;
	return match_record(query->kind->layout, query->mask, query->header.modifier, query->asked,
			    record) == MATCHED;
}

static bool make_room(struct query *query, size_t size)
{
	size_t before = query->table_capacity;

	if (size <= before)
		return true;
	if (size > TABLE_MAX_BYTES ||
	    (before > MAD_SIZE && *query->table_bytes > 2 * TABLE_MAX_BYTES)) {
		query_refuse(query, SA_STATUS(NO_RESOURCES),
			     "the table is too large (the limit is %u MiB); ask for a part of it",
			     TABLE_MAX_MIB);
		return false;
	}
	query->table = xgrow(query->table, &query->table_capacity, size, 1);
	*query->table_bytes += query->table_capacity - before;
	return true;
}

void query_add(struct query *query, const void *record)
{
	size_t stride = stride_of(query), at = SA_HEADER_SIZE + query->count * stride;

	if (query->status)
		return;
	if (wants_table(query)) {
		if (!make_room(query, at + stride))
			return;
		memset(query->table + at + stride - 8, 0, 8);
		memcpy(query->table + at, record, query->kind->size);
	} else if (query->count) {
		query->status = SA_STATUS(TOO_MANY_RECORDS);
	} else {
		memcpy(query->answer, record, query->kind->size);
	}
	query->count++;
}

void query_rebase_lid(struct query *query, size_t offset)
{
	const struct sa_port *port = sa_find_lid(query->sa, get_be16(query->asked + offset));

	if (port)
		put_be16(query->asked + offset, port->lid);
}

bool query_scan_ports(struct query *query)
{
	size_t *lid = &query->cursor[0], last = query->sa->top_lid;

	if (query_has(query, 0)) {
		query_rebase_lid(query, 0);
		*lid = last = get_be16(query->asked);
	}
	for (; *lid <= last && query_may_go_on(query); ++*lid) {
		struct sa_port *port = sa_find_lid(query->sa, *lid);

		if (port && port->lid == *lid && !port->is_virtual && query_sees(query, port))
			query->kind->visit(query, port);
	}
	return *lid > last;
}

static bool takes_method(const struct record_kind *kind, unsigned method)
{
	if (kind == &trace_kind)
		return method == UMAD_SA_METHOD_GET_TRACE_TABLE;
	switch (method) {
	case UMAD_METHOD_GET:
		return kind->scan && !kind->get_multi;
	case UMAD_SA_METHOD_GET_TABLE:
		return kind->scan && !kind->get_multi && !kind->get_only;
	case UMAD_SA_METHOD_GET_MULTI:
		return kind->get_multi;
	case UMAD_METHOD_SET:
		return kind->set;
	case UMAD_SA_METHOD_DELETE:
		return kind->remove;
	default:
		return false;
	}
}

/* A switch makes sure of a packet's source LID, but the sender writes its GRH. */
static uint16_t identify(struct query *query)
{
	struct sa_port *named;
	struct gid source;

	query->requester = sa_find_lid(query->sa, query->address.lid);
	if (!query->requester)
		return query_refuse(query, STATUS_DROP, "no port has that LID");
	if (!query->address.has_grh)
		return 0;
	source = gid_decode(query->address.gid);
	named = sa_find_gid(query->sa, source);
	/* Virtual ports that share a LID differ in nothing else. Their adapter vouches for the GID.
	 */
	if (named && named->is_virtual && named->lid == query->requester->lid)
		query->requester = named;
	if (named == query->requester || !query->sa->core->config->sa_check_sgid_spoofing ||
	    (!sa_is_local(query->sa, source) && query->requester->port->node->type == NODE_ROUTER))
		return 0;
	return query_refuse(query, STATUS_DROP, "its source GID %s is not one of that port's",
			    gid_text(source).text);
}

static void find_kind(struct query *query)
{
	while (query->kind_index < SA_RECORD_KINDS &&
	       kinds[query->kind_index]->attribute != query->header.attribute)
		query->kind_index++;
	query->kind = query->kind_index < SA_RECORD_KINDS ? kinds[query->kind_index] : NULL;
}

static uint16_t admit(struct query *query)
{
	uint64_t sa_key = query->sa->core->config->sa_key;
	const struct record_kind *kind;
	struct sa_header header;

	sa_header_decode(query->bytes, &header);
	query->asked = query->bytes + SA_HEADER_SIZE;
	query->mask = header.mask;
	query->trusted = header.key;
	query->privileged = query->trusted && sa_key != WELL_KNOWN_SA_KEY;
	find_kind(query);
	kind = query->kind;
	if (identify(query))
		return query->status;
	if (header.key && header.key != sa_key)
		return query_refuse(query, STATUS_DROP, "its SA key is wrong");
	if (!kind || !takes_method(kind, query->header.method))
		return query_refuse(query, UMAD_STATUS_ATTR_NOT_SUPPORTED,
				    "method 0x%02x is not supported for attribute 0x%04x",
				    query->header.method, query->header.attribute);
	if (query->mask && !kind->get_multi && query->length < SA_HEADER_SIZE + (size_t)kind->size)
		return query_refuse(query, SA_STATUS(REQ_INVALID), "its record is cut short");
	if (kind->needs_trust && !query->trusted)
		return query_refuse(query, SA_STATUS(REQ_INVALID), "that takes the SA key");
	if (!kind->hosts_need_it && query_is_restricted(query))
		return query_refuse(query, SA_STATUS(REQ_DENIED),
				    "with sa_enhanced_trust_model that takes the SA key");
	if (wants_table(query) &&
	    query->requester->tables_paid_until > loop_now(query->sa->core->loop) + TABLE_CREDIT_NS)
		return query_refuse(query, SA_STATUS(NO_RESOURCES),
				    "it asks for more than %u MiB of tables a second",
				    TABLE_MIB_PER_SEC);
	return 0;
}

static uint8_t reply_method(uint8_t method)
{
	if (method == UMAD_METHOD_SET)
		return UMAD_METHOD_GET_RESP;
	if (method == UMAD_SA_METHOD_GET_TRACE_TABLE)
		return UMAD_SA_METHOD_GET_TABLE_RESP;
	return method | UMAD_METHOD_RESP_MASK;
}

static void send_reply(struct query *query)
{
	bool is_table = wants_table(query) && !query->status;
	struct mad_header header = query->header;
	struct sa_header sa_header = { .mask = query->mask };
	uint8_t *mad = query->bytes;
	size_t length = MAD_SIZE;

	header.method = reply_method(header.method);
	header.status = query->status;
	header.class_specific = 0;
	if (query->kind == &multipath_kind && query->header.method == UMAD_SA_METHOD_GET_MULTI)
		header.attribute = path_kind.attribute;
	if (!query->status)
		sa_header.stride_words = stride_of(query) / 8;
	if (is_table) {
		sa_header.rmpp_flags = UMAD_RMPP_FLAG_ACTIVE;
		length = SA_HEADER_SIZE + query->count * stride_of(query);
		mad = query->table ? query->table : mad;
	} else if (!query->status) {
		memcpy(query->asked, query->answer, sizeof(query->answer));
	}
	mad_header_encode(&header, mad);
	sa_header_encode(&sa_header, mad);
	mad_endpoint_send(query->sa->core->endpoint, &query->address, mad, length, 0);
}

void query_abandon(struct query *query)
{
	*query->table_bytes -= query->table_capacity;
	free(query->table);
}

static void charge_for_table(const struct query *query)
{
	uint64_t *paid_until = &query->requester->tables_paid_until;
	uint64_t now = loop_now(query->sa->core->loop);

	*paid_until = MAX(*paid_until, now) +
		      query->count * stride_of(query) * NS_PER_SEC / (TABLE_MIB_PER_SEC << 20);
}

static void finish(struct query *query)
{
	struct sa_counters *counters = &query->sa->counters;

	if (query->status == STATUS_DROP) {
		counters->dropped++;
	} else {
		if (query->table)
			charge_for_table(query);
		send_reply(query);
		counters->no_records += query->status == SA_STATUS(NO_RECORDS);
		counters->refused += query->status && query->status != SA_STATUS(NO_RECORDS);
		if (query->kind)
			counters->by_kind[query->kind_index]++;
	}
	query_abandon(query);
}

static bool scan(struct query *query, size_t steps)
{
	query->pause_at = query->steps + steps;
	if (query->kind->scan(query) || query->status) {
		if (!query->status && !query->count && !wants_table(query))
			query->status = SA_STATUS(NO_RECORDS);
		return true;
	}
	if (query->steps > TABLE_MAX_STEPS)
		query_refuse(query, SA_STATUS(NO_RESOURCES),
			     "it covers too much of the subnet; ask for a part");
	return query->status;
}

static enum query_outcome postpone(struct query *query)
{
	query_abandon(query);
	*query = (struct query){ .sa = query->sa,
				 .table_bytes = query->table_bytes,
				 .header = query->header,
				 .address = query->address,
				 .bytes = query->bytes,
				 .length = query->length };
	return QUERY_POSTPONED;
}

/* What a manager takes before it has won the election might never reach the one that wins. */
static bool may_run_provisionally(const struct query *query, bool changes)
{
	return query->kind->may_be_provisional &&
	       (!changes || core_self(query->sa->core)->state == SM_MASTER);
}

enum query_outcome query_run(struct query *query, size_t steps)
{
	bool is_set = query->header.method == UMAD_METHOD_SET, changes = query_changes_state(query);

	if (!(query->kind ? identify(query) : admit(query))) {
		if (query->is_provisional && !may_run_provisionally(query, changes))
			return postpone(query);
		if (changes)
			query->status = (is_set ? query->kind->set : query->kind->remove)(query);
		else if (!scan(query, steps))
			return query->is_provisional ? postpone(query) : QUERY_UNFINISHED;
		if (!query->status)
			refusals_note_success(query);
	}
	if (query->is_provisional && (query->status || !(changes || query->count)))
		return postpone(query);
	finish(query);
	return QUERY_DONE;
}
