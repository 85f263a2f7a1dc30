/*
 * The audit reads back, slowly and for ever, all that the master has written. It has one SMP under
 * way at most, and waits while routes change. A difference may come of our own write or of a cable
 * that has just been moved, so it counts only if the node then says who it is and repeats it.
 */
#include "sm/audit/items.h"

#include "fabric/names.h"
#include "sm/routes/routes.h"
#include "util/alloc.h"
#include "util/json.h"

/* A small fabric is done sooner than audit_period, at this pace, but not within less than this. */
#define EASY_INTERVAL	(20 * NS_PER_MS)
#define SHORTEST_PERIOD (60 * NS_PER_SEC)

/* SMPs go in bursts this far apart, which saves waking up. */
#define PAUSE (100 * NS_PER_MS)

/* A node that is being read or written is passed over after this many pauses. */
#define PAUSES_PER_NODE 20

enum stage {
	STAGE_READ,
	STAGE_IDENTIFY,
	STAGE_CONFIRM,
};

struct audit {
	struct manager *sm;
	struct timer timer;
	struct smp_queue *queue;
	struct smp_transaction *transaction;
	uint64_t interval, next_at;

	/* Nodes go downwards, because the last takes the index of one that leaves. */
	size_t nodes_left;
	uint64_t guid; /* of the node in hand, or 0 */
	unsigned port, index, pauses;
	const struct audit_kind *kind;
	enum stage stage;

	bool is_running, is_hurried;
	uint64_t
		calm_until; /* a device that never keeps a value must not keep the audit hurrying */
	uint64_t passes, drifts;
};

static struct node *node_in_hand(const struct audit *audit)
{
	struct node *node = audit->guid ? fabric_find_node(audit->sm->fabric, audit->guid) : NULL;

	return node && managed(node) && !discovery_is_failing(node) ? node : NULL;
}

/* NULL if the item is no longer there. */
static struct port *port_in_hand(const struct audit *audit)
{
	struct node *node = node_in_hand(audit);

	return node && audit->port <= node->num_ports &&
			       audit->index < audit->kind->count(&node->ports[audit->port]) ?
		       &node->ports[audit->port] :
		       NULL;
}

static uint64_t count_items(const struct fabric *fabric)
{
	uint64_t count = 0;

	for_each_node(node, fabric)
		for_each_port(port, node)
			for (const struct audit_kind *kind = audit_kinds;
			     managed(node) && kind->name; kind++)
				count += kind->count(port);
	return count;
}

static void begin_pass(struct audit *audit, bool is_hurried)
{
	uint64_t items = MAX(count_items(audit->sm->fabric), 1);
	uint64_t period = MIN(MAX(items * EASY_INTERVAL, SHORTEST_PERIOD),
			      audit->sm->config->audit_period * NS_PER_SEC);

	audit->is_running = true;
	audit->is_hurried = is_hurried;
	audit->interval = is_hurried ? 0 : period / items;
	audit->next_at = loop_now(audit->sm->loop) + audit->interval;
	audit->nodes_left = audit->sm->fabric->num_nodes;
	audit->guid = 0;
	if (is_hurried)
		audit->calm_until = loop_now(audit->sm->loop) + period;
}

static bool take_next_node(struct audit *audit)
{
	const struct fabric *fabric = audit->sm->fabric;

	audit->nodes_left = MIN(audit->nodes_left, fabric->num_nodes);
	if (!audit->nodes_left)
		return false;
	audit->guid = fabric->nodes[--audit->nodes_left]->guid;
	audit->port = audit->index = audit->pauses = 0;
	audit->kind = audit_kinds;
	return true;
}

/* Moves on until there is an item in hand. Returns its port, or NULL at the end of the pass. */
static struct port *find_item(struct audit *audit)
{
	struct port *port;

	while (!(port = port_in_hand(audit))) {
		const struct node *node = node_in_hand(audit);

		audit->stage = STAGE_READ;
		audit->index = 0;
		if (!node || audit->port > node->num_ports) {
			if (!take_next_node(audit))
				return NULL;
		} else if (!(++audit->kind)->name) {
			audit->kind = audit_kinds;
			audit->port++;
		}
	}
	return port;
}

static bool is_undisturbed(const struct port *port)
{
	return discovery_is_current(port->node) && !managed_port(port)->busy &&
	       routes_are_idle(managed(port->node)->sm->routes);
}

/* Whoever changed one thing has probably changed more, so all else is read at once. */
static void note_drift(struct audit *audit, struct port *port)
{
	audit->drifts++;
	journal(audit->sm, LOG_WARNING, "drift", port, NULL,
		"the %s of %s is not as weftd left it, and is being put right; if this recurs, look for another program that writes to the fabric",
		audit->kind->name, port->num ? port_label(port).text : node_label(port->node).text);
	audit->kind->mend(port, audit->index);
	if (!audit->is_hurried && loop_now(audit->sm->loop) >= audit->calm_until)
		begin_pass(audit, true);
}

/* Returns whether to pause. */
static bool take_data(struct audit *audit, struct port *port, const uint8_t *data)
{
	struct node_info info;

	if (audit->stage == STAGE_IDENTIFY) {
		node_info_decode(data, &info);
		audit->stage = info.node_guid == audit->guid ? STAGE_CONFIRM : STAGE_READ;
		if (audit->stage == STAGE_READ)
			discovery_look(port->node, LOOK_PORTS);
		return audit->stage == STAGE_READ;
	}
	if (!is_undisturbed(port))
		return true;
	if (audit->kind->differs(port, audit->index, data)) {
		if (audit->stage == STAGE_READ) {
			audit->stage = STAGE_IDENTIFY;
			return !audit->is_hurried;
		}
		note_drift(audit, port);
	}
	audit->stage = STAGE_READ;
	audit->index++;
	audit->next_at += audit->interval;
	return false;
}

static void pause_on_node(struct audit *audit)
{
	if (routes_are_idle(audit->sm->routes) && ++audit->pauses > PAUSES_PER_NODE)
		audit->guid = 0;
	timer_start(&audit->timer, PAUSE);
}

static void go_on(void *arg);

static void on_reply(const struct smp_request *request, const struct smp_reply *reply)
{
	struct audit *audit = request->arg;
	struct port *port = port_in_hand(audit);

	audit->transaction = NULL;
	if (port && reply->error && !audit->kind->is_beyond) {
		audit->guid = 0;
	} else if (port && !reply->data) {
		audit->stage = STAGE_READ;
		audit->index++;
	} else if (port && take_data(audit, port, reply->data)) {
		pause_on_node(audit);
		return;
	}
	go_on(audit);
}

static bool locate(const struct smp_request *request, struct smp_route *route)
{
	const struct port *port = port_in_hand(request->arg);

	const struct audit *audit = request->arg;

	if (port && audit->kind->is_beyond && audit->stage != STAGE_IDENTIFY)
		return discovery_route_beyond(port, route);
	return port && discovery_route(port, route);
}

static void read_item(struct audit *audit, const struct port *port)
{
	bool identifies = audit->stage == STAGE_IDENTIFY;

	audit->transaction = smp_submit(
		audit->queue,
		&(struct smp_request){
			.locate = locate,
			.done = on_reply,
			.arg = audit,
			.method = UMAD_METHOD_GET,
			.attribute = identifies ? UMAD_SM_ATTR_NODE_INFO : audit->kind->attribute,
			.modifier = identifies ? 0 : audit->kind->modifier(port, audit->index),
		});
}

static void go_on(void *arg)
{
	struct audit *audit = arg;
	uint64_t now = loop_now(audit->sm->loop);
	const struct port *port;

	if (!audit->sm->writing || !audit->sm->config->audit_period) {
		audit->is_running = false;
		return;
	}
	if (now < audit->next_at) {
		timer_start(&audit->timer, MAX(audit->next_at - now, PAUSE));
		return;
	}
	port = find_item(audit);
	if (!port) {
		audit->passes++;
		begin_pass(audit, false);
		timer_start(&audit->timer, PAUSE);
	} else if (is_undisturbed(port)) {
		read_item(audit, port);
	} else {
		pause_on_node(audit);
	}
}

static void start(struct manager *sm)
{
	struct audit *audit = sm->audit = xcalloc(1, sizeof(*audit));

	audit->sm = sm;
	audit->kind = audit_kinds;
	audit->queue = smp_queue_create(sm->smps, SMP_QUEUE_BACKGROUND);
	timer_init(&audit->timer, sm->loop, go_on, audit);
}

static void forget(struct manager *sm)
{
	struct audit *audit = sm->audit;

	if (audit->transaction)
		smp_cancel(audit->transaction);
	audit->transaction = NULL;
	audit->is_running = false;
	timer_stop(&audit->timer);
}

static void stop(struct manager *sm)
{
	smp_queue_destroy(sm->audit->queue);
	free(sm->audit);
}

static void reviewed(struct manager *sm, bool settled)
{
	if (!sm->up || sm->audit->is_running || !sm->config->audit_period)
		return;
	begin_pass(sm->audit, false);
	timer_start(&sm->audit->timer, PAUSE);
}

static void describe(struct manager *sm, json_t *status)
{
	json_t *object = json_object();

	json_set_count(object, "passes", sm->audit->passes);
	json_set_count(object, "drifts", sm->audit->drifts);
	json_object_set_new(status, "audit", object);
}

const struct part audit_part = {
	.start = start,
	.stop = stop,
	.forget = forget,
	.reviewed = reviewed,
	.describe = describe,
};
