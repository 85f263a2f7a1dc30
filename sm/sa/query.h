/* One request on its way to a reply, and what each kind of record has to provide for that. */
#ifndef SM_SA_QUERY_H
#define SM_SA_QUERY_H

#include "sm/sa/match.h"
#include "sm/sa/private.h"

/* A table gets "no resources" beyond this size, or beyond twice it for all that are being built. */
#define TABLE_MAX_MIB 64
/* So does one that takes more steps than this. A step is one record looked at. */
#define TABLE_MAX_STEPS 20000000

struct query {
	struct sa *sa;
	size_t *table_bytes; /* of all tables that are being built */
	struct mad_header header;
	struct mad_address address;
	uint8_t *bytes; /* the request, padded to a whole MAD */
	size_t length;
	bool is_provisional; /* only a success that needs no look at the whole subnet is sent */

	/* Set by query.c before a record_kind is called. */
	size_t kind_index;
	const struct record_kind *kind;
	struct sa_port *requester; /* only until the kind returns */
	uint8_t *asked;		   /* the record in the request */
	uint64_t mask;
	bool trusted;	 /* it has the SA key */
	bool privileged; /* and that key is not the one that everybody knows */

	size_t cursor[2]; /* for scan; starts at zero */
	size_t steps, pause_at;
	uint16_t status;
	size_t count;
	uint8_t *table;
	size_t table_capacity;
	uint8_t answer[UMAD_LEN_SA_DATA]; /* the one record of a reply that is no table */
};

struct record_kind {
	const char *name;
	uint16_t attribute;
	uint16_t size;
	struct layout layout;
	bool get_only;	/* no GetTable */
	bool get_multi; /* in place of Get and GetTable */
	bool needs_trust;
	bool hosts_need_it;	 /* so the strict mode does not keep it from them */
	bool may_be_provisional; /* a failed Set or Delete changes nothing; see sa_inherit() */
	/*
	 * Offers records from query->cursor on, while query_may_go_on(). Returns whether there are
	 * no more, or it has refused. The fabric may change before it is called again.
	 */
	bool (*scan)(struct query *query);
	/* For query_scan_ports(). */
	void (*visit)(struct query *query, const struct sa_port *port);
	/* These return a status; with 0, they have filled query->answer. */
	uint16_t (*set)(struct query *query);
	uint16_t (*remove)(struct query *query);
};

extern const struct record_kind class_kind, node_kind, port_kind, switch_kind, link_kind, sm_kind;
extern const struct record_kind pkey_kind, sl_to_vl_kind, arbitration_kind, lft_kind, mft_kind;
extern const struct record_kind path_kind, multipath_kind, member_kind, service_kind, guid_kind;
extern const struct record_kind inform_kind, inform_record_kind, trace_kind;

enum query_outcome {
	QUERY_DONE, /* answered or dropped */
	QUERY_UNFINISHED,
	QUERY_POSTPONED, /* it was provisional, and is as if it had not been run */
};

/*
 * Works on a query, which starts zeroed but for its first members, for about @steps. Unless it is
 * done, call it again or query_abandon().
 */
enum query_outcome query_run(struct query *query, size_t steps);
void query_abandon(struct query *query);

/* Sets the status and returns it, and logs the reason at a bounded rate. */
uint16_t query_refuse(struct query *query, uint16_t status, const char *format, ...)
	PRINTF_LIKE(3, 4);

static inline bool query_changes_state(const struct query *query)
{
	return query->header.method == UMAD_METHOD_SET ||
	       query->header.method == UMAD_SA_METHOD_DELETE;
}

static inline bool query_has(const struct query *query, unsigned component)
{
	return query->mask & COMPONENT(component);
}

/* Takes a step, unless the query has failed or its turn is over. */
static inline bool query_may_go_on(struct query *query)
{
	return !query->status && query->steps++ < query->pause_at;
}

bool query_matches(struct query *query, const void *record);
void query_add(struct query *query, const void *record);

static inline void query_offer(struct query *query, const void *record)
{
	if (query_matches(query, record))
		query_add(query, record);
}

/* A scan of records that begin with a LID. It visits the ports that the requester sees. */
bool query_scan_ports(struct query *query);

/* Makes a LID at this byte of the request the base LID of its port. */
void query_rebase_lid(struct query *query, size_t offset);

/* Whether @port is there, and the requester shares a partition with it or is privileged. */
bool query_sees(const struct query *query, struct sa_port *port);

/* Whether the strict mode applies to it. */
bool query_is_restricted(const struct query *query);

/* Returns 0 if the requester may register things in the name of @port, or refuses. */
uint16_t query_check_proxy(struct query *query, struct sa_port *port);

/* The same if @held is below @limit, or that is 0. */
uint16_t query_check_limit(struct query *query, unsigned held, uint64_t limit, const char *things);

static inline unsigned get_be16(const uint8_t *at)
{
	return at[0] << 8 | at[1];
}

static inline void put_be16(uint8_t *at, unsigned value)
{
	at[0] = value >> 8;
	at[1] = value;
}

#endif
