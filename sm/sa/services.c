/* ServiceRecord: registering, finding, deleting and expiring services. */
#include "sm/sa/services.h"

#include <search.h>
#include <string.h>

#include "sm/ports/pkeys.h"
#include "sm/sa/query.h"

#define MS_PER_SEC 1000

enum service_component {
	SERVICE_ID,
	SERVICE_GID,
	SERVICE_PKEY,
	SERVICE_RESERVED,
	SERVICE_LEASE,
	SERVICE_KEY,
};

/* clang-format off */
static const uint16_t service_components[] = {
	64, 128, 16 | MATCH_PKEY, 16 | MATCH_ANY,	/* ServiceID, ServiceGID */
	32 | MATCH_ANY, 128 | MATCH_ANY,		/* the lease; the key goes by its digest */
	512 | MATCH_TEXT,				/* ServiceName */
	8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8,	/* ServiceData */
	16, 16, 16, 16, 16, 16, 16, 16, 32, 32, 32, 32, 64, 64,
};
/* clang-format on */

static const uint8_t no_digest[DIGEST_SIZE];

void service_key_digest(const uint8_t key[SERVICE_KEY_SIZE], uint8_t digest[DIGEST_SIZE])
{
	memset(digest, 0, DIGEST_SIZE);
	if (memcmp(key, no_digest, SERVICE_KEY_SIZE) != 0)
		digest_of(key, SERVICE_KEY_SIZE, digest);
}

/* A service begins with its record. */
static int compare_services(const void *left, const void *right)
{
	const struct service_record *a = left, *b = right;

	if (a->id != b->id)
		return a->id < b->id ? -1 : 1;
	if (!gid_equal(a->gid, b->gid))
		return memcmp(&a->gid, &b->gid, sizeof(a->gid));
	return (a->pkey & PKEY_NUMBER_MASK) - (b->pkey & PKEY_NUMBER_MASK);
}

static struct service *find_service(const struct sa *sa, const struct service_record *record)
{
	struct service **found = tfind(record, &sa->services_by_id, compare_services);

	return found ? *found : NULL;
}

static void remove_service(void *arg)
{
	struct service *service = arg;
	struct sa *sa = service->sa;

	timer_stop(&service->lease);
	tdelete(service, &sa->services_by_id, compare_services);
	slots_remove(&sa->services, service->slot);
	LIST_REMOVE(service, of_port);
	service->port->num_services--;
	sa->counters.services--;
	state_changed(sa);
	free(service);
}

static int64_t ms_left(const struct service *service)
{
	int64_t left = service->expires_ms - loop_steady_ms(service->sa->core->loop);

	return MAX(0, MIN(left, (int64_t)service->record.lease * MS_PER_SEC));
}

void service_put(struct sa *sa, struct sa_port *port, const struct service_record *record,
		 const uint8_t key_digest[DIGEST_SIZE], int64_t expires_ms)
{
	struct service *service = find_service(sa, record);

	if (service)
		remove_service(service);
	service = xmalloc(sizeof(*service));
	*service = (struct service){
		.record = *record, .expires_ms = expires_ms, .sa = sa, .port = port
	};
	memcpy(service->key_digest, key_digest, DIGEST_SIZE);
	service->slot = slots_add(&sa->services, service);
	if (!tsearch(service, &sa->services_by_id, compare_services))
		abort();
	LIST_INSERT_HEAD(&port->services, service, of_port);
	port->num_services++;
	sa->counters.services++;
	timer_init(&service->lease, sa->core->loop, remove_service, service);
	if (expires_ms)
		timer_start(&service->lease, ms_left(service) * NS_PER_MS);
	state_changed(sa);
}

void services_drop(struct sa *sa, struct sa_port *port)
{
	for (struct service *service = LIST_FIRST(&port->services), *next; service;
	     service = next) {
		next = LIST_NEXT(service, of_port);
		remove_service(service);
	}
}

void sa_offer_service(struct sa *sa, uint64_t id, const char *name)
{
	struct service_record *record = &sa->own_service;

	*record = (struct service_record){ .id = id,
					   .pkey = PKEY_DEFAULT | PKEY_FULL_MEMBER,
					   .lease = SERVICE_FOREVER };
	snprintf(record->name, sizeof(record->name), "%s", name);
}

static bool is_own_service(const struct query *query, const struct service_record *asked)
{
	return query_has(query, SERVICE_ID) && asked->id && asked->id == query->sa->own_service.id;
}

static void show(const struct query *query, const struct service *service, void *wire)
{
	struct service_record record = service->record;

	if (service->expires_ms)
		record.lease = howmany(ms_left(service), MS_PER_SEC);
	if (!query->trusted)
		memset(record.key, 0, SERVICE_KEY_SIZE);
	service_record_encode(&record, wire);
}

/* That of a port that is away is kept for its return, but cannot be used meanwhile. */
static bool is_visible(const struct query *query, const struct service *service)
{
	uint16_t pkey = service->record.pkey & PKEY_NUMBER_MASK;

	return query_sees(query, service->port) &&
	       (!pkey || query->privileged || pkeys_membership(query->requester->port, pkey));
}

struct search {
	struct query *query;
	struct service_record asked;
	uint8_t key_digest[DIGEST_SIZE];
};

static void begin(struct query *query, struct search *search)
{
	search->query = query;
	service_record_decode(query->asked, &search->asked);
	if (!query_has(query, SERVICE_KEY))
		memset(search->asked.key, 0, SERVICE_KEY_SIZE);
	service_key_digest(search->asked.key, search->key_digest);
}

static bool has_key(const struct search *search, const struct service *service)
{
	return !memcmp(search->key_digest, service->key_digest, DIGEST_SIZE);
}

/* Fills @wire if the service is one that the request means. */
static bool matches(const struct search *search, const struct service *service, void *wire)
{
	struct query *query = search->query;

	if ((query_has(query, SERVICE_ID) && search->asked.id != service->record.id) ||
	    (query_has(query, SERVICE_KEY) && !has_key(search, service)) ||
	    !is_visible(query, service))
		return false;
	show(query, service, wire);
	return query_matches(query, wire);
}

static bool scan_services(struct query *query)
{
	uint8_t wire[SERVICE_RECORD_SIZE];
	struct search search;

	begin(query, &search);
	if (is_own_service(query, &search.asked)) {
		query->sa->own_service.gid = sa_gid(query->sa, core_self(query->sa->core)->guid);
		service_record_encode(&query->sa->own_service, wire);
		query_offer(query, wire);
		return true;
	}
	while (query_may_go_on(query)) {
		const struct service *service = slots_next(&query->sa->services, &query->cursor[0]);

		if (!service)
			return true;
		if (matches(&search, service, wire))
			query_add(query, wire);
	}
	return false;
}

/* A service belongs to its port. Another port needs its key, or if it has none, the SA key. */
static uint16_t check_right(const struct search *search, const struct service *service)
{
	struct query *query = search->query;

	if (query->privileged || service->port == query->requester)
		return 0;
	if (memcmp(service->key_digest, no_digest, DIGEST_SIZE) != 0) {
		if (has_key(search, service))
			return 0;
		return query_refuse(query, SA_STATUS(REQ_DENIED),
				    "it lacks the key of service \"%.64s\"", service->record.name);
	}
	if (query->trusted || !service->port->port)
		return 0;
	return query_refuse(query, SA_STATUS(REQ_DENIED), "service \"%.64s\" belongs to %s",
			    service->record.name, port_label(service->port->port).text);
}

static uint16_t check_registration(const struct search *search, struct sa_port *port)
{
	const struct service *old = find_service(search->query->sa, &search->asked);
	uint16_t pkey = search->asked.pkey & PKEY_NUMBER_MASK;
	struct query *query = search->query;

	if (is_own_service(query, &search->asked))
		return query_refuse(query, SA_STATUS(REQ_DENIED),
				    "that ServiceID is the manager's own");
	if (query_check_proxy(query, port))
		return query->status;
	if (pkey && !(pkeys_membership(port->port, pkey) &&
		      (query->privileged || pkeys_membership(query->requester->port, pkey))))
		return query_refuse(query, SA_STATUS(REQ_INVALID), "it is not in partition 0x%04x",
				    pkey);
	if (old)
		return check_right(search, old);
	return query_check_limit(query, port->num_services,
				 query->sa->core->config->sa_etm_max_num_srvcs, "services");
}

static uint16_t register_service(struct query *query)
{
	struct service_record *record;
	struct search search;
	struct sa_port *port;
	int64_t expires_ms = 0;

	begin(query, &search);
	record = &search.asked;
	if (!query_has(query, SERVICE_ID) || !query_has(query, SERVICE_GID))
		return query_refuse(query, SA_STATUS(INSUF_COMPS),
				    "it lacks the ServiceID or the ServiceGID");
	if (!query_has(query, SERVICE_PKEY))
		record->pkey = 0;
	if (!query_has(query, SERVICE_LEASE))
		record->lease = SERVICE_FOREVER;
	/* Programs are careless about the prefix, and some use GIDs that are no port's. */
	port = sa_find_guid(query->sa, record->gid.guid);
	if (!port)
		port = query->requester;
	if (check_registration(&search, port))
		return query->status;
	if (record->lease != SERVICE_FOREVER)
		expires_ms =
			loop_steady_ms(query->sa->core->loop) + (int64_t)record->lease * MS_PER_SEC;
	service_put(query->sa, port, record, search.key_digest, expires_ms);
	show(query, find_service(query->sa, record), query->answer);
	return 0;
}

static uint16_t delete_service(struct query *query)
{
	struct service *service, *found = NULL;
	uint8_t wire[SERVICE_RECORD_SIZE];
	struct search search;

	begin(query, &search);
	for (size_t cursor = 0; (service = slots_next(&query->sa->services, &cursor));) {
		query->steps++;
		if (!matches(&search, service, wire))
			continue;
		if (found)
			return query_refuse(query, SA_STATUS(TOO_MANY_RECORDS),
					    "it matches more than one service");
		found = service;
	}
	if (!found)
		return SA_STATUS(NO_RECORDS);
	if (check_right(&search, found))
		return query->status;
	show(query, found, query->answer);
	remove_service(found);
	return 0;
}

const struct record_kind service_kind = {
	.name = "ServiceRecord",
	.attribute = UMAD_SA_ATTR_SERVICE_REC,
	.size = SERVICE_RECORD_SIZE,
	.layout = LAYOUT(service_components),
	.hosts_need_it = true,
	.scan = scan_services,
	.set = register_service,
	.remove = delete_service,
};
