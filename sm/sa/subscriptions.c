/* InformInfo and InformInfoRecord: subscribing, unsubscribing and listing. */
#include "sm/sa/subscriptions.h"

#include <string.h>

#include "sm/ports/pkeys.h"
#include "sm/sa/query.h"
#include "sm/sa/reports.h"

/* clang-format off */
static const uint16_t inform_components[] = {
	128, 16, 48 | MATCH_ANY,		/* SubscriberGID, Enum */
	128, 16, 16, 16 | MATCH_ANY,		/* GID, a range of LIDs */
	8, 8, 16, 16,				/* IsGeneric, Subscribe, Type, TrapNumber */
	24, 3 | MATCH_ANY, 5,			/* QPN, RespTimeValue */
	8 | MATCH_ANY, 24,			/* ProducerType */
};
/* clang-format on */

void subscription_add(struct sa *sa, struct sa_port *port, const struct subscription_terms *terms)
{
	struct subscription *subscription = xmalloc(sizeof(*subscription));

	*subscription = (struct subscription){
		.terms = *terms, .sa = sa, .port = port, .next_notice = reports_count(sa->reports)
	};
	subscription->slot = slots_add(&sa->subscriptions, subscription);
	LIST_INSERT_HEAD(&port->subscriptions, subscription, of_port);
	port->num_subscriptions++;
	sa->counters.subscriptions++;
	state_changed(sa);
}

void subscription_remove(struct subscription *subscription)
{
	struct sa *sa = subscription->sa;

	reports_cancel(subscription);
	slots_remove(&sa->subscriptions, subscription->slot);
	LIST_REMOVE(subscription, of_port);
	subscription->port->num_subscriptions--;
	sa->counters.subscriptions--;
	state_changed(sa);
	free(subscription);
}

void subscriptions_drop(struct sa_port *port, uint64_t guid)
{
	for (struct subscription *each = LIST_FIRST(&port->subscriptions), *next; each;
	     each = next) {
		next = LIST_NEXT(each, of_port);
		if (!guid || each->terms.guid == guid)
			subscription_remove(each);
	}
}

static bool asks_the_same(const struct inform_info *a, const struct inform_info *b)
{
	return gid_equal(a->gid, b->gid) && a->lid_first == b->lid_first &&
	       a->lid_last == b->lid_last && a->is_generic == b->is_generic && a->type == b->type &&
	       a->number == b->number && a->producer == b->producer;
}

static struct subscription *find_subscription(const struct sa_port *port,
					      const struct subscription_terms *terms, uint32_t qpn)
{
	struct subscription *each;

	LIST_FOREACH(each, &port->subscriptions, of_port)
		if (each->terms.guid == terms->guid && each->terms.info.qpn == qpn &&
		    asks_the_same(&each->terms.info, &terms->info))
			return each;
	return NULL;
}

static bool index_is_taken(const struct sa_port *port, unsigned index)
{
	const struct subscription *each;

	LIST_FOREACH(each, &port->subscriptions, of_port)
		if (each->terms.index == index)
			return true;
	return false;
}

/* The P_Key is kept and not its index, which means nothing on another manager's port. */
static struct subscription_terms terms_of(const struct query *query)
{
	const struct mad_address *from = &query->address;
	uint16_t pkey = pkeys_entry(subnet_fabric(query->sa->subnet)->sm_port, from->pkey_index);
	struct subscription_terms terms = {
		.guid = query->requester->guid,
		.pkey = pkey ? pkey : PKEY_DEFAULT,
		.sl = from->sl,
		.has_grh = from->has_grh,
		.trusted = query->trusted,
	};

	if (from->has_grh && sa_is_local(query->sa, gid_decode(from->gid)))
		terms.guid = gid_decode(from->gid).guid;
	inform_info_decode(query->asked, &terms.info);
	return terms;
}

static uint16_t subscribe(struct query *query, struct subscription_terms *terms)
{
	uint64_t limit = query->sa->core->config->sa_etm_max_num_event_subs;
	const struct inform_info *info = &terms->info;
	struct sa_port *port = query->requester;
	struct subscription *same;

	if (info->is_generic && trap_is_about_keys(info->number) && !query->trusted)
		return query_refuse(query, SA_STATUS(REQ_INVALID), "trap %u takes the SA key",
				    info->number);
	if (gid_is_zero(info->gid) && info->lid_first != LID_PERMISSIVE &&
	    (info->lid_first > LID_UNICAST_MAX ||
	     (info->lid_last && info->lid_last < info->lid_first)))
		return query_refuse(query, SA_STATUS(REQ_INVALID), "%u to %u is no range of LIDs",
				    info->lid_first, info->lid_last);
	terms->info.qpn = query->address.qpn;
	same = find_subscription(port, terms, info->qpn);
	if (same) {
		terms->index = same->terms.index;
		same->terms = *terms;
		state_changed(query->sa);
		return 0;
	}
	/* An index has 16 bits. */
	if (query_check_limit(query, port->num_subscriptions, limit, "subscriptions") ||
	    query_check_limit(query, port->num_subscriptions, UINT16_MAX, "subscriptions"))
		return query->status;
	for (terms->index = port->num_subscriptions; index_is_taken(port, terms->index);)
		terms->index--;
	subscription_add(query->sa, port, terms);
	return 0;
}

/* It may name the QP that subscribed, which may be gone. */
static uint16_t unsubscribe(struct query *query, const struct subscription_terms *terms)
{
	struct subscription *found = find_subscription(query->requester, terms, terms->info.qpn);

	if (!found)
		found = find_subscription(query->requester, terms, query->address.qpn);
	if (!found)
		return query_refuse(query, SA_STATUS(REQ_INVALID), "it has no such subscription");
	subscription_remove(found);
	return 0;
}

static uint16_t set_inform_info(struct query *query)
{
	struct subscription_terms terms = terms_of(query);

	if (terms.info.subscribe > 1 || terms.info.is_generic > 1)
		return query_refuse(query, SA_STATUS(REQ_INVALID),
				    "Subscribe and IsGeneric must be 0 or 1");
	memcpy(query->answer, query->asked, INFORM_INFO_SIZE);
	return terms.info.subscribe ? subscribe(query, &terms) : unsubscribe(query, &terms);
}

const struct record_kind inform_kind = {
	.name = "InformInfo",
	.attribute = UMAD_ATTR_INFORM_INFO,
	.size = INFORM_INFO_SIZE,
	.hosts_need_it = true,
	.set = set_inform_info,
};

static void offer(struct query *query, const struct subscription *subscription)
{
	struct inform_record record = {
		.subscriber = sa_gid(query->sa, subscription->terms.guid),
		.index = subscription->terms.index,
		.info = subscription->terms.info,
	};
	uint8_t wire[INFORM_RECORD_SIZE];

	if (!query->trusted)
		record.info.qpn = 0;
	inform_record_encode(&record, wire);
	query_offer(query, wire);
}

static bool scan_subscriptions(struct query *query)
{
	struct gid subscriber = gid_decode(query->asked);

	if (sa_is_local(query->sa, subscriber))
		gid_encode(sa_gid(query->sa, subscriber.guid), query->asked);
	while (query_may_go_on(query)) {
		const struct subscription *each =
			slots_next(&query->sa->subscriptions, &query->cursor[0]);

		if (!each)
			return true;
		if (query_sees(query, each->port))
			offer(query, each);
	}
	return false;
}

const struct record_kind inform_record_kind = {
	.name = "InformInfoRecord",
	.attribute = UMAD_SA_ATTR_INFORM_INFO_REC,
	.size = INFORM_RECORD_SIZE,
	.layout = LAYOUT(inform_components),
	.scan = scan_subscriptions,
};
