/*
 * The passes over all ports. A few readers each take one node at a time, and every read needs a
 * credit. Credits come at a steady pace, and hardly at all while the manager or the SA has work.
 */
#include "sm/perf/private.h"

#include <errno.h>

#include "mad/fec.h"
#include "sm/unicast/routes.h"
#include "util/alloc.h"

#define TICK		 (5 * NS_PER_MS)
#define PORTS_PER_SECOND 5000
#define CREDITS_A_TICK	 (PORTS_PER_SECOND * TICK / NS_PER_SEC)

/* More readers than the window, so that those that wait for a silent node leave it full. */
#define WINDOW	8
#define READERS 48

/* So many requests to us in one tick mean that hosts are waiting for the SA. */
#define REQUESTS_OF_A_RUSH 10

/* A fabric that never rests needs its counters most: after this long it gets a trickle. */
#define PATIENCE (2 * NS_PER_SEC)

/* Unless an interval is configured, passes take a tenth of the time, within these bounds. */
#define INTERVAL_IN_PASSES  10
#define SHORTEST_INTERVAL_S 30
#define LONGEST_INTERVAL_S  180

#define FIRST_PASS_DELAY  (2 * NS_PER_SEC)
#define SECOND_PASS_DELAY (5 * NS_PER_SEC)

/* What is read of a port after its counters, where there is cause. */
enum extra {
	EXTRA_FEC_MODE,
	EXTRA_FEC_BLOCKS,
	EXTRA_RCV_REASONS,
	EXTRA_DISCARD_REASONS,
	NUM_EXTRAS
};

/* Nodes come and go while it waits, so it holds a GUID and no pointer. */
struct reader {
	struct pass *pass;
	uint64_t guid; /* 0 if it has no node */
	unsigned port; /* the last asked for */
	struct pma_counters counters;
	enum extra extra;	     /* the one that is being read */
	bool skips_extras;	     /* the node has left one unanswered */
	uint64_t to_clear, clearing; /* COUNTER_BIT()s */
	bool waiting;
	struct smp_transaction *check; /* of whose LID it is, or of the FEC mode */
	struct pma_agent agent;
};

struct pass {
	struct perf *perf;
	struct pma_client *client;
	struct smp_queue *checks;
	struct timer due, tick;
	uint64_t *guids; /* NULL between passes */
	size_t num_guids, next_guid;
	size_t ports, failed_ports;
	uint64_t started_at,
		ended_at; /* the second is 0 until a pass has ended since the last break */
	int64_t started_ms;
	uint64_t expected_ns; /* for the last that began */
	uint64_t held_since, requests_seen;
	unsigned credits;
	struct reader readers[READERS];
};

/* Other limited members would drop its queries, count them as violations and raise traps. */
bool perf_lacks_membership(const struct perf *perf)
{
	return core_is_observer(perf->core) && mad_endpoint_is_limited(perf->core->endpoint);
}

bool perf_is_running(const struct perf *perf)
{
	return perf->core->config->perfmgr && core_may_monitor(perf->core) &&
	       !perf_lacks_membership(perf);
}

uint64_t perf_interval_s(const struct perf *perf)
{
	uint64_t seconds = perf->pass->expected_ns * INTERVAL_IN_PASSES / NS_PER_SEC;

	if (perf->core->config->perfmgr_sweep_time_s)
		return perf->core->config->perfmgr_sweep_time_s;
	return MIN(MAX(seconds, SHORTEST_INTERVAL_S), LONGEST_INTERVAL_S);
}

static struct port *port_of(const struct reader *reader)
{
	struct node *node =
		fabric_find_node(subnet_fabric(reader->pass->perf->subnet), reader->guid);

	return node_port(node, reader->port);
}

static void fail_port(struct pass *pass, const struct port *port, enum reading reading)
{
	const struct perf *perf = pass->perf;

	pass->ports++;
	pass->failed_ports++;
	/* An observer learns of a fault too late to tell. */
	ledger_note_failure(perf->ledger, port, reading,
			    core_may_write(perf->core) && !perf->disturbed_at &&
				    perf->repaired_at < pass->started_at);
}

static void go_on(struct reader *reader);

static void clear_next(struct reader *reader);
static void read_extras(struct reader *reader, enum extra first);

static void on_cleared(const struct pma_reply *reply, void *arg)
{
	struct reader *reader = arg;
	const struct port *port = port_of(reader);

	/* If it was cleared and only the answer lost, the next reading will be lower and tell. */
	if (port && reply->data) {
		ledger_note_cleared(reader->pass->perf->ledger, port, reader->clearing);
		reader->pass->perf->stats.clears++;
	}
	clear_next(reader);
}

/* One attribute at a time. */
static void clear_next(struct reader *reader)
{
	uint16_t attribute;
	uint64_t select = 0;

	if (!reader->to_clear || !core_may_write(reader->pass->perf->core)) {
		go_on(reader);
		return;
	}
	attribute = pma_attribute_of(__builtin_ctzll(reader->to_clear));
	reader->clearing = 0;
	for (int i = 0; i < NUM_COUNTERS; i++)
		if (pma_attribute_of(i) == attribute && reader->to_clear & COUNTER_BIT(i))
			select |= pma_selection_of(i);
	for (int i = 0; i < NUM_COUNTERS; i++)
		if (pma_attribute_of(i) == attribute && select & pma_selection_of(i))
			reader->clearing |= COUNTER_BIT(i);
	reader->to_clear &= ~reader->clearing;
	pma_clear(reader->pass->client, &reader->agent, attribute, reader->port, select, on_cleared,
		  reader);
}

static uint16_t attribute_of(enum extra extra)
{
	return extra == EXTRA_FEC_BLOCKS  ? PMA_EXTENDED_SPEEDS_COUNTERS :
	       extra == EXTRA_RCV_REASONS ? PMA_RCV_ERROR_DETAILS :
					    PMA_XMIT_DISCARD_DETAILS;
}

static void on_extra(const struct pma_reply *reply, void *arg)
{
	struct reader *reader = arg;
	const struct port *port = port_of(reader);
	unsigned mode = port ? perf_fec_mode(reader->pass->perf, port) : FEC_UNKNOWN;

	reader->skips_extras = reply->error;
	if (reply->data && reader->extra != EXTRA_FEC_BLOCKS)
		pma_decode(&reader->agent, attribute_of(reader->extra), reply->data,
			   &reader->counters);
	else if (reply->data && fec_has_counters(mode))
		fec_decode(&reader->agent, mode, reply->data, &reader->counters);
	read_extras(reader, reader->extra + 1);
}

static bool locate_port(const struct smp_request *request, struct smp_route *route)
{
	const struct port *port = port_of(request->arg);

	return port && discovery_route(port, route);
}

static void on_fec_mode(const struct smp_request *request, const struct smp_reply *reply)
{
	struct reader *reader = request->arg;
	const struct port *port = port_of(reader);

	reader->check = NULL;
	reader->skips_extras = reply->error;
	if (port && !reply->error)
		ledger_note_fec_mode(reader->pass->perf->ledger, port,
				     reply->data ? fec_mode_decode(reply->data) : FEC_UNKNOWN);
	read_extras(reader, reader->extra + 1);
}

static bool needs(const struct reader *reader, const struct port *port, enum extra extra)
{
	struct perf *perf = reader->pass->perf;

	if (extra == EXTRA_FEC_MODE)
		return fec_may_be_active(port) &&
		       ledger_needs_fec_mode(perf->ledger, port, &reader->counters);
	if (extra == EXTRA_FEC_BLOCKS)
		return fec_has_counters(perf_fec_mode(perf, port));
	return ledger_needs_reasons(perf->ledger, port, &reader->counters, attribute_of(extra));
}

/* The ledger gets all counters of a port together, as one reading. */
static void read_extras(struct reader *reader, enum extra first)
{
	struct pass *pass = reader->pass;
	const struct port *port = port_of(reader);

	for (reader->extra = first; port && reader->extra < NUM_EXTRAS; reader->extra++) {
		if (!needs(reader, port, reader->extra) || reader->skips_extras)
			continue;
		if (reader->extra == EXTRA_FEC_MODE)
			reader->check = smp_submit(
				pass->checks,
				&(struct smp_request){ .locate = locate_port,
						       .done = on_fec_mode,
						       .arg = reader,
						       .attribute = UMAD_SM_ATTR_PORT_INFO_EXT,
						       .modifier = port->num,
						       .method = UMAD_METHOD_GET });
		else
			pma_get(pass->client, &reader->agent, attribute_of(reader->extra),
				port->num, on_extra, reader);
		return;
	}
	pass->ports += port != NULL;
	reader->to_clear =
		port ? ledger_note_counters(pass->perf->ledger, port, &reader->counters) : 0;
	clear_next(reader);
}

static void on_counters(const struct pma_reply *reply, void *arg)
{
	struct reader *reader = arg;
	struct pass *pass = reader->pass;
	const struct port *port = port_of(reader);

	if (reply->counters) {
		reader->counters = *reply->counters;
		read_extras(reader, EXTRA_FEC_MODE);
		return;
	}
	if (port) {
		fail_port(pass, port, reply->error == ETIMEDOUT ? READING_SILENT : READING_REFUSED);
		/* A switch's ports have one agent, so its silence is paid for once. */
		while (reply->error && node_is_switch(port->node) &&
		       reader->port < port->node->num_ports)
			fail_port(pass, &port->node->ports[++reader->port], READING_SILENT);
	}
	go_on(reader);
}

static bool locate_agent(const struct smp_request *request, struct smp_route *route)
{
	const struct reader *reader = request->arg;

	/* That chooses the M_Key. */
	if (!locate_port(request, route))
		return false;
	route->lid = reader->agent.lid;
	return true;
}

static void on_checked(const struct smp_request *request, const struct smp_reply *reply)
{
	struct reader *reader = request->arg;
	const struct port *port = port_of(reader);
	struct node_info info = { 0 };

	reader->check = NULL;
	if (reply->data)
		node_info_decode(reply->data, &info);
	if (port && info.port_guid == end_port_of(port)->guid) {
		pma_read(reader->pass->client, &reader->agent, port->num, on_counters, reader);
		return;
	}
	while (port) {
		ledger_note_failure(reader->pass->perf->ledger, port, READING_PENDING, false);
		port = node_is_switch(port->node) && reader->port < port->node->num_ports ?
			       &port->node->ports[++reader->port] :
			       NULL;
	}
	go_on(reader);
}

/* The master may have given the LID to another port since an observer's last sweep. */
static void check_agent(struct reader *reader)
{
	reader->check = smp_submit(reader->pass->checks,
				   &(struct smp_request){ .locate = locate_agent,
							  .done = on_checked,
							  .arg = reader,
							  .attribute = UMAD_SM_ATTR_NODE_INFO,
							  .method = UMAD_METHOD_GET });
}

/* Returns false if the port cannot be asked now. */
static bool start_reading(struct reader *reader, const struct port *port)
{
	struct pass *pass = reader->pass;
	struct perf *perf = pass->perf;
	const struct lid_assignment *assignment = port_assignment(port);
	unsigned lid = end_port_of(port)->info.lid;
	unsigned sl = subnet_fabric(perf->subnet)->sm_port->info.sm_sl;
	bool is_new;

	if (!node_is_switch(port->node) && (!port->peer || perf->core->config->perfmgr_ignore_cas))
		return false;
	if ((is_end_port(port) && port->info.state != PORT_ACTIVE) ||
	    !(assignment ? lid == assignment->record.lid : lid && core_is_observer(perf->core))) {
		ledger_note_failure(pass->perf->ledger, port, READING_PENDING, false);
		return false;
	}
	routing_sl(routes_current(perf->routes), subnet_fabric(perf->subnet)->sm_port,
		   end_port_of(port), &sl);
	/* What an agent offers is asked anew in each pass, since firmware changes. */
	is_new = port->num == 1 || reader->agent.lid != lid;
	if (is_new)
		reader->agent = (struct pma_agent){ .lid = lid, .sl = sl };
	if (is_new && core_is_observer(perf->core))
		check_agent(reader);
	else
		pma_read(pass->client, &reader->agent, port->num, on_counters, reader);
	return true;
}

static void go_on(struct reader *reader)
{
	struct pass *pass = reader->pass;

	reader->waiting = false;
	while (pass->credits && !reader->waiting) {
		const struct port *port;

		reader->port++;
		port = port_of(reader);
		if (port) {
			reader->waiting = start_reading(reader, port);
			pass->credits -= reader->waiting;
			continue;
		}
		reader->port = 0;
		reader->skips_extras = false;
		reader->guid =
			pass->next_guid < pass->num_guids ? pass->guids[pass->next_guid++] : 0;
		if (!reader->guid)
			return;
	}
}

static uint64_t unhindered_ns(const struct fabric *fabric)
{
	uint64_t ports = 0;

	for_each_node(node, fabric)
		ports += node->num_ports;
	return ports * NS_PER_SEC / PORTS_PER_SECOND;
}

/*
 * The first pass leaves hosts time to join their groups, the second comes soon so that there are
 * rates, and between the others the fabric rests for a third of the interval at least.
 */
static uint64_t time_until_due(const struct pass *pass)
{
	uint64_t interval = perf_interval_s(pass->perf) * NS_PER_SEC;
	uint64_t now = loop_now(pass->perf->core->loop), due;

	if (!pass->ended_at)
		return FIRST_PASS_DELAY + unhindered_ns(subnet_fabric(pass->perf->subnet));
	if (pass->perf->stats.passes == 1)
		interval =
			MIN(interval, SECOND_PASS_DELAY + 2 * (pass->ended_at - pass->started_at));
	due = MAX(pass->started_at + interval, pass->ended_at + interval / 3);
	return due > now ? due - now : 0;
}

static void stop_reading(struct pass *pass)
{
	for (struct reader *reader = pass->readers; reader < pass->readers + READERS; reader++) {
		if (reader->check)
			smp_cancel(reader->check);
		pma_cancel(&reader->agent);
		*reader = (struct reader){ .pass = pass };
	}
	timer_stop(&pass->tick);
	pma_client_use_fabric(pass->client, NULL);
	free(pass->guids);
	pass->guids = NULL;
}

static void end_pass(struct pass *pass)
{
	struct perf_stats *stats = &pass->perf->stats;

	stop_reading(pass);
	pass->ended_at = loop_now(pass->perf->core->loop);
	stats->passes++;
	stats->ports = pass->ports;
	stats->failed_ports = pass->failed_ports;
	stats->pass_seconds = (double)(pass->ended_at - pass->started_at) / NS_PER_SEC;
	stats->pass_end_ms = loop_wall_ms(pass->perf->core->loop);
	log_debug("read the counters of %zu ports in %.1f s; %zu gave none", stats->ports,
		  stats->pass_seconds, stats->failed_ports);
	alarms_end_pass(pass->perf);
	ledger_end_pass(pass->perf->ledger, pass->started_ms);
	pass_note_check(pass);
	core_post(pass->perf->core, CHANGE_COUNTERS);
}

static unsigned grant_credits(struct pass *pass)
{
	uint64_t requests = mad_endpoint_counters(pass->perf->core->endpoint)->requests;
	uint64_t now = loop_now(pass->perf->core->loop);
	bool rush = requests - pass->requests_seen >= REQUESTS_OF_A_RUSH;

	pass->requests_seen = requests;
	if (ledger_is_loading(pass->perf->ledger))
		return 0;
	if (rush || core_is_busy(pass->perf->core))
		return now - pass->held_since >= PATIENCE;
	pass->held_since = now;
	return CREDITS_A_TICK;
}

static void tick(void *arg)
{
	struct pass *pass = arg;
	bool unfinished = false;

	if (!perf_is_running(pass->perf)) {
		pass_abandon(pass);
		return;
	}
	pass->credits = grant_credits(pass);
	for (struct reader *reader = pass->readers; reader < pass->readers + READERS; reader++) {
		if (!reader->waiting)
			go_on(reader);
		unfinished |= reader->guid != 0;
	}
	if (unfinished || pass->next_guid < pass->num_guids)
		timer_start(&pass->tick, TICK);
	else
		end_pass(pass);
}

static void begin_pass(void *arg)
{
	struct pass *pass = arg;
	const struct fabric *fabric = subnet_fabric(pass->perf->subnet);

	pass->guids = xcalloc(fabric->num_nodes + 1, sizeof(*pass->guids));
	pass->num_guids = pass->next_guid = pass->ports = pass->failed_ports = 0;
	for_each_node(node, fabric)
		pass->guids[pass->num_guids++] = node->guid;
	pass->held_since = pass->started_at = loop_now(pass->perf->core->loop);
	pass->started_ms = loop_wall_ms(pass->perf->core->loop);
	pass->expected_ns = unhindered_ns(fabric);
	pma_client_use_fabric(pass->client, fabric);
	mad_endpoint_invalidate_pkeys(pass->perf->core->endpoint);
	ledger_load(pass->perf->ledger);
	timer_start(&pass->tick, 0);
}

void pass_abandon(struct pass *pass)
{
	stop_reading(pass);
	timer_stop(&pass->due);
	pass->ended_at = 0;
	/* Nothing tells an observer that its keys have changed. */
	if (perf_lacks_membership(pass->perf))
		timer_start(&pass->due, SHORTEST_INTERVAL_S * NS_PER_SEC);
}

void pass_note_check(struct pass *pass)
{
	if (!perf_is_running(pass->perf))
		pass_abandon(pass);
	else if (pass->guids || !subnet_is_up(pass->perf->subnet))
		return;
	else if (pass->ended_at || !timer_pending(&pass->due))
		timer_start(&pass->due, time_until_due(pass));
}

struct pass *pass_create(struct perf *perf)
{
	const struct sm_config *config = perf->core->config;
	struct gmp_settings settings = {
		.window = MAX(MIN(config->perfmgr_max_outstanding_queries, WINDOW), 1),
		.timeout_ms = config->transaction_timeout,
		.retries = config->transaction_retries,
	};
	struct pass *pass = xcalloc(1, sizeof(*pass));
	struct error err;

	pass->perf = perf;
	/* A manager's endpoint has the class already, so this cannot fail. */
	pass->client = pma_client_create(perf->core->loop, perf->core->endpoint, &settings, &err);
	pass->checks = smp_queue_create(perf->core->smps, SMP_QUEUE_BACKGROUND);
	timer_init(&pass->due, perf->core->loop, begin_pass, pass);
	timer_init(&pass->tick, perf->core->loop, tick, pass);
	stop_reading(pass);
	return pass;
}

void pass_destroy(struct pass *pass)
{
	stop_reading(pass);
	timer_stop(&pass->due);
	smp_queue_destroy(pass->checks);
	pma_client_destroy(pass->client);
	free(pass);
}
