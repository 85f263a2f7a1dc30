/* Makes Notices, finds who wants each and may have it, and sends the Reports. */
#include "sm/sa/reports.h"

#include <string.h>

#include "sm/ports/pkeys.h"
#include "sm/sa/subscriptions.h"

/* A subscriber that falls further behind than this loses the oldest. */
#define RING_SIZE 16384

/* The kernel holds back what is beyond 16. Those who failed to answer last time get only a part. */
#define REPORTS_UNDER_WAY 16
#define RETRIES_UNDER_WAY 8
#define STEPS_PER_TURN	  8192

/* A Report can fail at once, so the time between attempts is kept here. */
#define RETRY_INTERVAL	 NS_PER_SEC
#define FAILURES_TO_DROP 9

#define TYPE_SUBNET_MANAGEMENT 3
#define PRODUCER_CLASS_MANAGER 4

#define ANY_16_BITS 0xffff
#define ANY_24_BITS 0xffffff

/* Offsets in a Notice. */
#define NOTICE_SUBJECT_GID 16
#define NOTICE_BAD_M_KEY   24
#define NOTICE_ISSUER_GID  SMP_DATA_SIZE

struct event {
	uint8_t wire[SA_NOTICE_SIZE];
	struct gid subject; /* the port or group that it is about */
	uint16_t subject_lid;
	/* Who may hear of it: those who can talk to these, as they were at the time. */
	uint16_t *pkeys;
	size_t num_pkeys;
};

struct reports {
	struct sa *sa;
	struct event *ring; /* made for the first notice that anyone could want */
	uint64_t count;
	struct timer pump, retry;
	size_t cursor;
	size_t slots_to_visit; /* before all subscriptions are known to need nothing */
	unsigned under_way, retries_under_way;
	struct log_limit complaints;
};

uint64_t reports_count(const struct reports *reports)
{
	return reports->count;
}

void reports_resume(struct reports *reports)
{
	reports->slots_to_visit = reports->sa->subscriptions.size;
	if (reports->slots_to_visit && !timer_pending(&reports->pump))
		timer_start(&reports->pump, 0);
}

/* NULL if there is nobody to tell. */
static struct event *add_event(struct sa *sa, const uint16_t *pkeys, size_t num_pkeys)
{
	struct reports *reports = sa->reports;
	struct event *event;

	if ((!sa->open && !sa->inherited) || !sa->counters.subscriptions)
		return NULL;
	if (!reports->ring)
		reports->ring = xcalloc(RING_SIZE, sizeof(*reports->ring));
	event = &reports->ring[reports->count++ % RING_SIZE];
	free(event->pkeys);
	*event = (struct event){ .pkeys = xmemdup(pkeys, num_pkeys * sizeof(*pkeys)),
				 .num_pkeys = num_pkeys };
	reports_resume(reports);
	return event;
}

static struct event *add_port_event(struct sa *sa, const struct sa_port *port, uint64_t guid)
{
	const uint16_t *pkeys;
	struct event *event;
	size_t count;

	if (!port->port)
		return NULL;
	pkeys = pkeys_of(port->port, &count);
	event = add_event(sa, pkeys, count);
	if (event) {
		event->subject = sa_gid(sa, guid);
		event->subject_lid = port->lid;
	}
	return event;
}

static void issue(struct sa *sa, struct event *event, unsigned number)
{
	const struct sa_port *self = guid_map_get(&sa->ports, core_self(sa->core)->guid);

	notice_encode(&(struct notice){ .is_generic = true,
					.type = TYPE_SUBNET_MANAGEMENT,
					.producer = PRODUCER_CLASS_MANAGER,
					.number = number,
					.issuer_lid = self ? self->lid : 0 },
		      event->wire);
	gid_encode(event->subject, event->wire + NOTICE_SUBJECT_GID);
	gid_encode(sa_gid(sa, core_self(sa->core)->guid), event->wire + NOTICE_ISSUER_GID);
}

void reports_announce_port(struct sa *sa, unsigned number, const struct sa_port *port,
			   uint64_t guid)
{
	struct event *event = add_port_event(sa, port, guid);

	if (event)
		issue(sa, event, number);
}

void reports_announce_group(struct sa *sa, unsigned number, const struct member_record *group)
{
	struct event *event = add_event(sa, &(uint16_t){ group->pkey | PKEY_FULL_MEMBER }, 1);

	if (!event)
		return;
	event->subject = group->mgid;
	issue(sa, event, number);
}

void reports_forward(struct sa *sa, const struct sa_port *sender, const void *notice)
{
	struct event *event = add_port_event(sa, sender, sender->guid);
	struct notice decoded;

	if (!event)
		return;
	memcpy(event->wire, notice, SMP_DATA_SIZE);
	gid_encode(event->subject, event->wire + NOTICE_ISSUER_GID);
	notice_decode(notice, &decoded);
	/* A key that is wrong for one port may be right for another. */
	if (decoded.is_generic && decoded.number == UMAD_SM_BAD_MKEY_TRAP)
		memset(event->wire + NOTICE_BAD_M_KEY, 0, sizeof(uint64_t));
}

static bool in_range(const struct inform_info *info, unsigned lid)
{
	return lid >= info->lid_first && lid <= MAX(info->lid_first, info->lid_last);
}

/* A GID or a range of LIDs may name the issuer, or the port that the SA speaks of. */
static bool is_about(const struct sa *sa, const struct inform_info *info, const struct event *event,
		     unsigned issuer_lid)
{
	struct gid gid = sa_is_local(sa, info->gid) ? sa_gid(sa, info->gid.guid) : info->gid;

	if (!gid_is_zero(info->gid))
		return gid_equal(gid, event->subject) ||
		       gid_equal(gid, gid_decode(event->wire + NOTICE_ISSUER_GID));
	return info->lid_first == LID_PERMISSIVE || in_range(info, issuer_lid) ||
	       in_range(info, event->subject_lid);
}

static bool wants(const struct subscription *subscription, const struct event *event)
{
	const struct inform_info *info = &subscription->terms.info;
	struct notice notice;
	uint32_t producer;

	notice_decode(event->wire, &notice);
	producer = (uint32_t)event->wire[1] << 16 | notice.producer;
	if (notice.is_generic && trap_is_about_keys(notice.number) && !subscription->terms.trusted)
		return false;
	return info->is_generic == notice.is_generic &&
	       (info->type == ANY_16_BITS || info->type == notice.type) &&
	       (info->number == ANY_16_BITS || info->number == notice.number) &&
	       (info->producer == ANY_24_BITS || info->producer == producer) &&
	       is_about(subscription->sa, info, event, notice.issuer_lid);
}

static bool may_hear(const struct sa_port *subscriber, const struct event *event)
{
	for (size_t i = 0; i < event->num_pkeys; i++) {
		enum membership own = pkeys_membership(subscriber->port, event->pkeys[i]);

		if (own & MEMBER_FULL || (own && event->pkeys[i] & PKEY_FULL_MEMBER))
			return true;
	}
	return event->subject_lid == subscriber->lid;
}

static void end_report(struct subscription *subscription)
{
	struct reports *reports = subscription->sa->reports;

	subscription->report = NULL;
	reports->under_way--;
	reports->retries_under_way -= !!subscription->failures;
	reports_resume(reports);
}

static void on_answer(const struct gmp_reply *reply, void *arg)
{
	struct subscription *subscription = arg;
	struct sa *sa = subscription->sa;

	end_report(subscription);
	if (!reply->error) {
		subscription->failures = 0;
		subscription->next_notice++;
		sa->counters.reports++;
	} else if (sa->open && ++subscription->failures == FAILURES_TO_DROP) {
		if (log_limit_allows(&sa->reports->complaints, loop_now(sa->core->loop)))
			log_info("QP %u of %s answers no Reports, so its subscription is dropped",
				 subscription->terms.info.qpn,
				 port_label(subscription->port->port).text);
		sa->counters.reports_lost++;
		subscription_remove(subscription);
	}
}

static void send_report(struct subscription *subscription, const struct event *event)
{
	const struct subscription_terms *terms = &subscription->terms;
	const struct sa *sa = subscription->sa;
	uint8_t mad[SA_HEADER_SIZE + SA_NOTICE_SIZE];
	unsigned sl = terms->sl;
	struct gmp_request request = {
		.to = { .lid = subscription->port->lid,
			.qpn = terms->info.qpn,
			.pkey_index = mad_endpoint_pkey_index(sa->core->endpoint, terms->pkey),
			.has_grh = terms->has_grh },
		.body = mad + MAD_HEADER_SIZE,
		.length = sizeof(mad) - MAD_HEADER_SIZE,
		.attribute = UMAD_ATTR_NOTICE,
		.method = UMAD_METHOD_REPORT,
		.done = on_answer,
		.arg = subscription,
	};

	routing_sl(routes_current(sa->routes), subnet_fabric(sa->subnet)->sm_port,
		   subscription->port->port, &sl);
	request.to.sl = sl;
	gid_encode(sa_gid(subscription->sa, terms->guid), request.to.gid);
	sa_header_encode(&(struct sa_header){ .stride_words = SA_NOTICE_SIZE / 8 }, mad);
	memcpy(mad + SA_HEADER_SIZE, event->wire, SA_NOTICE_SIZE);
	subscription->report = gmp_submit(subscription->sa->client, &request);
	subscription->retry_at = loop_now(sa->core->loop) + RETRY_INTERVAL;
	subscription->sa->reports->under_way++;
	subscription->sa->reports->retries_under_way += !!subscription->failures;
}

static bool must_wait(struct reports *reports, const struct subscription *subscription)
{
	uint64_t now = loop_now(reports->sa->core->loop);

	if (now < subscription->retry_at)
		timer_start_within(&reports->retry, subscription->retry_at - now);
	return now < subscription->retry_at || reports->retries_under_way == RETRIES_UNDER_WAY;
}

static void resume(void *reports)
{
	reports_resume(reports);
}

/* Sends the next Report that it is due, if any. Returns the steps taken. */
static size_t serve(struct reports *reports, struct subscription *subscription)
{
	uint64_t oldest = reports->count - MIN(reports->count, RING_SIZE);
	size_t steps = 0;

	if (subscription->report || !subscription->port->port ||
	    (subscription->failures && must_wait(reports, subscription)))
		return 0;
	if (subscription->next_notice < oldest) {
		reports->sa->counters.reports_lost += oldest - subscription->next_notice;
		subscription->next_notice = oldest;
	}
	for (; subscription->next_notice < reports->count; subscription->next_notice++, steps++) {
		const struct event *event = &reports->ring[subscription->next_notice % RING_SIZE];

		if (wants(subscription, event) && may_hear(subscription->port, event)) {
			send_report(subscription, event);
			break;
		}
	}
	return steps;
}

static void pump(void *arg)
{
	struct reports *reports = arg;
	const struct slots *all = &reports->sa->subscriptions;

	for (size_t steps = 0;
	     reports->sa->open && reports->slots_to_visit && reports->under_way < REPORTS_UNDER_WAY;
	     steps++) {
		struct subscription *subscription;

		if (steps >= STEPS_PER_TURN) {
			timer_start(&reports->pump, 0);
			return;
		}
		reports->slots_to_visit--;
		subscription = all->items[reports->cursor++ % all->size];
		if (subscription)
			steps += serve(reports, subscription);
	}
}

void reports_cancel(struct subscription *subscription)
{
	if (!subscription->report)
		return;
	gmp_cancel(subscription->report);
	end_report(subscription);
}

struct reports *reports_create(struct sa *sa)
{
	struct reports *reports = xcalloc(1, sizeof(*reports));

	reports->sa = sa;
	timer_init(&reports->pump, sa->core->loop, pump, reports);
	timer_init(&reports->retry, sa->core->loop, resume, reports);
	return reports;
}

void reports_destroy(struct reports *reports)
{
	timer_stop(&reports->pump);
	timer_stop(&reports->retry);
	for (size_t i = 0; i < MIN(reports->count, RING_SIZE); i++)
		free(reports->ring[i].pkeys);
	free(reports->ring);
	free(reports);
}
