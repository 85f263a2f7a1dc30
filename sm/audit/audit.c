/*
 * The audit has one SMP under
 * way to a node at most, and waits while routes change. A difference may come of our own write or
 * of a cable that has just been moved, so it counts only if the node then says who it is and
 * repeats it.
 */
#include "sm/audit/audit.h"

#include "sm/audit/items.h"
#include "util/alloc.h"
#include "util/json.h"

/* A small fabric is done sooner than audit_period, at this pace, but not within less than this. */
#define EASY_INTERVAL	(20 * NS_PER_MS)
#define SHORTEST_PERIOD (60 * NS_PER_SEC)

/* SMPs go in bursts this far apart, to this many nodes at once, which saves waking up. */
#define PAUSE	(250 * NS_PER_MS)
#define READERS 8

/* A node that is being read or written is passed over after this many pauses. */
#define PAUSES_PER_NODE 8

enum stage {
	STAGE_READ,
	STAGE_IDENTIFY,
	STAGE_CONFIRM,
};

/* Reads one node at a time, with one SMP under way. */
struct reader {
	struct audit *audit;
	struct timer timer;
	struct smp_transaction *transaction;
	uint64_t guid; /* of the node in hand, or 0 */
	unsigned port, index, pauses;
	const struct audit_kind *kind;
	enum stage stage;
};

struct audit {
	struct core *core;
	struct subnet *subnet;
	struct routes *routes;
	struct smp_queue *queue;
	struct reader readers[READERS];
	struct node_sum items;
	uint64_t interval, next_at;
	size_t nodes_left; /* they go downwards, because the last takes the index of one that leaves
			    */
	bool is_running, is_hurried;
	uint64_t
		calm_until; /* a device that never keeps a value must not keep the audit hurrying */
	uint64_t passes, drifts;
};

static struct node *node_in_hand(const struct reader *reader)
{
	struct node *node = reader->guid ? fabric_find_node(subnet_fabric(reader->audit->subnet),
							    reader->guid) :
					   NULL;

	return node && managed(node) && !discovery_is_failing(node) ? node : NULL;
}

/* NULL if the item is no longer there. */
static struct port *port_in_hand(const struct reader *reader)
{
	struct node *node = node_in_hand(reader);

	return node && reader->port <= node->num_ports &&
			       reader->index < reader->kind->count(&node->ports[reader->port]) ?
		       &node->ports[reader->port] :
		       NULL;
}

static uintptr_t count_items(const struct node *node)
{
	uintptr_t count = 0;

	for_each_port(port, node)
		for (const struct audit_kind *kind = audit_kinds; managed(node) && kind->name;
		     kind++)
			count += kind->count(port);
	return count;
}

/* Shortens the interval to suit the fabric as it is now. Returns how long a pass may take. */
static uint64_t keep_pace(struct audit *audit)
{
	uintptr_t counted = node_sum_update(&audit->items, audit->subnet, count_items);
	uint64_t items = MAX(counted, 1);
	uint64_t period = MIN(MAX(items * EASY_INTERVAL, SHORTEST_PERIOD),
			      audit->core->config->audit_period * NS_PER_SEC);

	audit->interval = MIN(audit->interval, period / items);
	audit->next_at = MIN(audit->next_at, loop_now(audit->core->loop) + audit->interval);
	return period;
}

static void begin_pass(struct audit *audit, bool is_hurried)
{
	uint64_t period;

	audit->is_running = true;
	audit->is_hurried = is_hurried;
	audit->interval = is_hurried ? 0 : UINT64_MAX;
	audit->next_at = UINT64_MAX;
	node_sum_clear(&audit->items);
	period = keep_pace(audit);
	audit->nodes_left = subnet_fabric(audit->subnet)->num_nodes;
	if (is_hurried)
		audit->calm_until = loop_now(audit->core->loop) + period;
}

static bool take_next_node(struct reader *reader)
{
	const struct fabric *fabric = subnet_fabric(reader->audit->subnet);

	reader->audit->nodes_left = MIN(reader->audit->nodes_left, fabric->num_nodes);
	reader->guid = 0;
	if (!reader->audit->nodes_left)
		return false;
	reader->guid = fabric->nodes[--reader->audit->nodes_left]->guid;
	reader->port = reader->index = reader->pauses = 0;
	reader->kind = audit_kinds;
	return true;
}

/* Moves on until there is an item in hand. Returns its port, or NULL at the end of the pass. */
static struct port *find_item(struct reader *reader)
{
	struct port *port;

	while (!(port = port_in_hand(reader))) {
		const struct node *node = node_in_hand(reader);

		reader->stage = STAGE_READ;
		reader->index = 0;
		if (!node || reader->port > node->num_ports) {
			if (!take_next_node(reader))
				return NULL;
		} else if (!(++reader->kind)->name) {
			reader->kind = audit_kinds;
			reader->port++;
		}
	}
	return port;
}

static bool is_undisturbed(const struct audit *audit, const struct port *port)
{
	return discovery_is_current(port->node) && !port_is_busy(port) &&
	       routes_are_idle(audit->routes);
}

/* Whoever changed one thing has probably changed more, so all else is read at once. */
static void note_drift(struct audit *audit, const char *what, const struct port *port,
		       bool awaits_link)
{
	audit->drifts++;
	journal(audit->core, LOG_WARNING, "drift", port, NULL,
		"the %s of %s is not as weftd left it, and %s; if this recurs, look for another program that writes to the fabric",
		what, port->num ? port_label(port).text : node_label(port->node).text,
		awaits_link ?
			"only a reset of the link restores its MTU and VLs, which weftd does if the two ends now differ" :
			"is being put right");
	if (audit->is_running && !audit->is_hurried &&
	    loop_now(audit->core->loop) >= audit->calm_until)
		begin_pass(audit, true);
}

/* Returns whether to pause. */
static bool take_data(struct reader *reader, struct port *port, const uint8_t *data)
{
	struct node_info info;

	if (reader->stage == STAGE_IDENTIFY) {
		node_info_decode(data, &info);
		reader->stage = info.node_guid == reader->guid ? STAGE_CONFIRM : STAGE_READ;
		if (reader->stage == STAGE_READ)
			discovery_poll(port->node, POLL_PORTS);
		return reader->stage == STAGE_READ;
	}
	if (!is_undisturbed(reader->audit, port))
		return true;
	if (reader->kind->differs(port, reader->index, data)) {
		if (reader->stage == STAGE_READ) {
			reader->stage = STAGE_IDENTIFY;
			return !reader->audit->is_hurried;
		}
		note_drift(reader->audit, reader->kind->name, port,
			   audit_awaits_link(reader->kind, port, data));
		reader->kind->mend(port, reader->index);
	}
	reader->stage = STAGE_READ;
	reader->index++;
	return false;
}

static void pause_on_node(struct reader *reader)
{
	if (routes_are_idle(reader->audit->routes) && ++reader->pauses > PAUSES_PER_NODE)
		reader->guid = 0;
	timer_start(&reader->timer, PAUSE);
}

static void go_on(void *arg);

static void on_reply(const struct smp_request *request, const struct smp_reply *reply)
{
	struct reader *reader = request->arg;
	struct port *port = port_in_hand(reader);

	reader->transaction = NULL;
	if (port && reply->error && !reader->kind->is_beyond) {
		reader->guid = 0;
	} else if (port && !reply->data) {
		reader->stage = STAGE_READ;
		reader->index++;
	} else if (port && take_data(reader, port, reply->data)) {
		pause_on_node(reader);
		return;
	}
	go_on(reader);
}

static bool locate(const struct smp_request *request, struct smp_route *route)
{
	const struct reader *reader = request->arg;
	const struct port *port = port_in_hand(reader);

	/* After a stall or a recabling, the model's routes may lead to any device. */
	if (!port || subnet_is_invalid(reader->audit->subnet))
		return false;
	if (reader->kind->is_beyond && reader->stage != STAGE_IDENTIFY)
		return discovery_route_beyond(port, route);
	return discovery_route(port, route);
}

static void read_item(struct reader *reader, const struct port *port)
{
	bool identifies = reader->stage == STAGE_IDENTIFY;

	reader->transaction = smp_submit(
		reader->audit->queue,
		&(struct smp_request){
			.locate = locate,
			.done = on_reply,
			.arg = reader,
			.method = UMAD_METHOD_GET,
			.attribute = identifies ? UMAD_SM_ATTR_NODE_INFO : reader->kind->attribute,
			.modifier = identifies ? 0 : reader->kind->modifier(port, reader->index),
		});
}

static bool is_pass_over(const struct audit *audit)
{
	for (size_t i = 0; i < READERS; i++)
		if (audit->readers[i].guid)
			return false;
	return true;
}

/* All readers wake at the same moments. */
static void wait_for_burst(struct reader *reader, uint64_t now)
{
	uint64_t at = MAX(reader->audit->next_at, now + 1);

	timer_start(&reader->timer, roundup(at, PAUSE) - now);
}

static void go_on(void *arg)
{
	struct reader *reader = arg;
	struct audit *audit = reader->audit;
	uint64_t now = loop_now(audit->core->loop);
	const struct port *port;

	if (!core_may_write(audit->core) || !audit->core->config->audit_period) {
		audit->is_running = false;
		return;
	}
	port = now < audit->next_at ? NULL : find_item(reader);
	if (port && is_undisturbed(reader->audit, port)) {
		audit->next_at += audit->interval;
		read_item(reader, port);
	} else if (port) {
		pause_on_node(reader);
	} else {
		if (!audit->nodes_left && is_pass_over(audit)) {
			audit->passes++;
			begin_pass(audit, false);
		}
		wait_for_burst(reader, now);
	}
}

static void forget(struct audit *audit)
{
	for (struct reader *reader = audit->readers; reader < audit->readers + READERS; reader++) {
		if (reader->transaction)
			smp_cancel(reader->transaction);
		reader->transaction = NULL;
		reader->guid = 0;
		timer_stop(&reader->timer);
	}
	audit->is_running = false;
}

static void after_check(struct audit *audit)
{
	uint64_t next_at = audit->is_running ? audit->next_at : UINT64_MAX;

	if (!subnet_is_up(audit->subnet) || !audit->core->config->audit_period)
		return;
	if (audit->is_running)
		keep_pace(audit); /* the pass may have begun when most links were down */
	else
		begin_pass(audit, false);
	if (audit->next_at == next_at)
		return;
	for (size_t i = 0; i < READERS; i++)
		if (!audit->readers[i].transaction)
			wait_for_burst(&audit->readers[i], loop_now(audit->core->loop));
}

static void describe(void *arg, json_t *status)
{
	struct audit *audit = arg;
	json_t *object = json_object();

	json_set_count(object, "passes", audit->passes);
	json_set_count(object, "drifts", audit->drifts);
	json_object_set_new(status, "audit", object);
}

static void on_change(void *self, const struct change *change)
{
	struct audit *audit = self;

	if (change->kind == CHANGE_MODEL_DROPPED)
		forget(audit);
	else if (change->kind == CHANGE_CHECKED)
		after_check(audit);
	/* A sweep finds this, and routing mends it. We lower only that of a switch out of service.
	 */
	else if (change->kind == CHANGE_TOP_LOWERED && port_carries_traffic(change->node->ports))
		note_drift(audit, "LinearFDBTop", change->node->ports, false);
}

struct audit *audit_create(struct core *core, struct subnet *subnet, struct routes *routes)
{
	static const struct subsystem subsystem = { .on_change = on_change, .describe = describe };
	struct audit *audit = xcalloc(1, sizeof(*audit));

	audit->core = core;
	audit->subnet = subnet;
	audit->routes = routes;
	audit->queue = smp_queue_create(audit->core->smps, SMP_QUEUE_BACKGROUND);
	for (struct reader *reader = audit->readers; reader < audit->readers + READERS; reader++) {
		*reader = (struct reader){ .audit = audit, .kind = audit_kinds };
		timer_init(&reader->timer, audit->core->loop, go_on, reader);
	}
	core_register(core, &subsystem, audit);
	return audit;
}

void audit_destroy(struct audit *audit)
{
	smp_queue_destroy(audit->queue);
	node_sum_clear(&audit->items);
	free(audit);
}
