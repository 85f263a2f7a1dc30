/*
 * Each device's agent is taken through its attributes, a Get and perhaps a Set at a time. The MADs
 * are routed by LID, so this waits until ports and routes are in place.
 */
#include "sm/congestion/congestion.h"

#include "sm/congestion/attributes.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/json.h"

#define WINDOW 16

#define FIRST_RETRY    (2 * NS_PER_SEC)
#define MOST_DOUBLINGS 8

enum outcome {
	PENDING, /* its first pass has not ended */
	CONFIGURED,
	SILENT,
	UNSUPPORTED,
	REFUSED,
	OUTCOMES
};

struct agent {
	struct congestion *congestion;
	const struct port *port; /* an end port */
	struct gmp_transaction *transaction;
	struct timer next_pass;
	enum outcome outcome;
	unsigned index; /* of the attribute in hand */
	unsigned failures;
	bool is_setting;
};

struct congestion {
	struct core *core;
	struct subnet *subnet;
	struct routes *routes;
	struct gmp_client *client; /* NULL until it is first needed */
	struct error why_no_client;
	struct guid_map agents; /* by the address of the port */
	size_t counts[OUTCOMES];
	struct timer search;
	uint64_t cursor;
	uint64_t digest; /* of the settings that the agents go by */
	bool has_news;	 /* there may be ports without an agent */
};

static bool is_on(const struct congestion *congestion)
{
	return congestion->core->config->congestion_control && core_may_write(congestion->core);
}

static bool attribute_of(const struct agent *agent, struct cc_attribute *attribute)
{
	return cc_attribute_at(&agent->congestion->core->config->cc,
			       node_is_switch(agent->port->node), agent->index, attribute);
}

static void end_pass(struct agent *agent, enum outcome outcome)
{
	struct congestion *congestion = agent->congestion;
	uint64_t audit_period = congestion->core->config->audit_period;
	bool is_news = outcome != agent->outcome;

	congestion->counts[agent->outcome]--;
	congestion->counts[outcome]++;
	agent->outcome = outcome;
	agent->failures = outcome == SILENT ? agent->failures + 1 : 0;
	if (outcome == SILENT)
		timer_start(&agent->next_pass,
			    FIRST_RETRY << MIN(agent->failures - 1, MOST_DOUBLINGS));
	else if (audit_period && outcome != UNSUPPORTED)
		timer_start(&agent->next_pass, audit_period * NS_PER_SEC);
	if (is_news && !congestion->counts[PENDING])
		core_post(congestion->core, CHANGE_STATUS);
}

static void send_next(struct agent *agent);

static bool is_unsupported(uint16_t status)
{
	return status == UMAD_STATUS_BAD_VERSION || status == UMAD_STATUS_METHOD_NOT_SUPPORTED ||
	       status == UMAD_STATUS_ATTR_NOT_SUPPORTED;
}

static void on_reply(const struct gmp_reply *reply, void *arg)
{
	struct agent *agent = arg;
	struct cc_attribute attribute;

	agent->transaction = NULL;
	if (!reply->message || reply->message->header.status & UMAD_STATUS_BUSY) {
		end_pass(agent, SILENT);
	} else if (reply->message->header.status) {
		end_pass(agent,
			 is_unsupported(reply->message->header.status) ? UNSUPPORTED : REFUSED);
	} else {
		agent->is_setting =
			!agent->is_setting && attribute_of(agent, &attribute) &&
			cc_attribute_differs(&attribute, cc_body_of(reply->message)->data);
		agent->index += !agent->is_setting;
		send_next(agent);
	}
}

static void send_next(struct agent *agent)
{
	struct congestion *congestion = agent->congestion;
	const struct port *own = subnet_fabric(congestion->subnet)->sm_port;
	struct cc_body body = { .key = htobe64(congestion->core->config->cc_key) };
	struct cc_attribute attribute;
	unsigned sl = own->info.sm_sl;

	if (!attribute_of(agent, &attribute)) {
		end_pass(agent, CONFIGURED);
		return;
	}
	if (!is_on(congestion)) {
		end_pass(agent, SILENT);
		return;
	}
	if (agent->is_setting)
		memcpy(body.data, attribute.data, sizeof(body.data));
	routing_sl(routes_current(congestion->routes), own, agent->port, &sl);
	agent->transaction =
		gmp_submit(congestion->client,
			   &(struct gmp_request){
				   .to = gmp_address(congestion->client, agent->port->info.lid, sl),
				   .body = &body,
				   .length = sizeof(body),
				   .modifier = attribute.modifier,
				   .attribute = attribute.id,
				   .method = agent->is_setting ? UMAD_METHOD_SET : UMAD_METHOD_GET,
				   .done = on_reply,
				   .arg = agent,
			   });
}

static void start_pass(void *arg)
{
	struct agent *agent = arg;

	agent->index = 0;
	agent->is_setting = false;
	send_next(agent);
}

static void free_agent(struct agent *agent)
{
	if (agent->transaction)
		gmp_cancel(agent->transaction);
	timer_stop(&agent->next_pass);
	agent->congestion->counts[agent->outcome]--;
	free(agent);
}

/* The next search gives the port a new agent, if it is still there. */
static void forget_port(struct congestion *congestion, const struct port *port)
{
	struct agent *agent = guid_map_get(&congestion->agents, (uintptr_t)port);

	congestion->has_news = true;
	if (!agent)
		return;
	guid_map_remove(&congestion->agents, (uintptr_t)port);
	free_agent(agent);
}

static void forget_all(struct congestion *congestion)
{
	struct agent *agent;

	for (size_t cursor = 0; (agent = guid_map_next(&congestion->agents, &cursor));)
		free_agent(agent);
	guid_map_clear(&congestion->agents);
	congestion->cursor = 0;
	congestion->has_news = true;
}

/* Routers have no agent. A switch answers whatever the state of its port 0. */
static bool can_be_asked(const struct port *port)
{
	const struct lid_assignment *assignment = is_end_port(port) ? port_assignment(port) : NULL;

	return assignment && assignment->record.lid == port->info.lid &&
	       (node_is_switch(port->node) ||
		(port->node->type == NODE_CA && port->peer && port->info.state == PORT_ACTIVE));
}

static bool open_client(struct congestion *congestion)
{
	const struct core *core = congestion->core;
	struct gmp_settings settings = { MIN(core->config->cc_max_outstanding_mads, WINDOW),
					 core->config->transaction_timeout,
					 core->config->transaction_retries };

	if (!congestion->client)
		congestion->client = gmp_client_create(core->loop, core->endpoint, &cc_class,
						       &settings, &congestion->why_no_client);
	return congestion->client;
}

static void add_agents(struct congestion *congestion)
{
	struct node_set nodes = subnet_touched(congestion->subnet, &congestion->cursor);

	for_each_node(node, &nodes) {
		for_each_port(port, node) {
			struct agent *agent;

			if (!can_be_asked(port) ||
			    guid_map_get(&congestion->agents, (uintptr_t)port))
				continue;
			agent = xmalloc(sizeof(*agent));
			*agent = (struct agent){ .congestion = congestion, .port = port };
			timer_init(&agent->next_pass, congestion->core->loop, start_pass, agent);
			guid_map_put(&congestion->agents, (uintptr_t)port, agent);
			congestion->counts[PENDING]++;
			start_pass(agent);
		}
	}
	node_set_clear(&nodes);
}

static bool can_search(const struct congestion *congestion)
{
	return congestion->has_news && is_on(congestion) &&
	       routes_are_written(congestion->routes) &&
	       can_be_asked(subnet_fabric(congestion->subnet)->sm_port);
}

static void search(void *arg)
{
	struct congestion *congestion = arg;

	if (can_search(congestion)) {
		congestion->has_news = core_is_busy(congestion->core);
		if (open_client(congestion))
			add_agents(congestion);
	}
	core_post(congestion->core, CHANGE_WORK_ENDED);
}

static void note_config(struct congestion *congestion)
{
	const struct sm_config *config = congestion->core->config;
	uint64_t digest =
		hash_number(cc_digest(&config->cc), config->cc_key) + config->audit_period;

	if (digest != congestion->digest)
		forget_all(congestion);
	congestion->digest = digest;
}

static void on_change(void *self, const struct change *change)
{
	struct congestion *congestion = self;
	enum change_kind kind = change->kind;

	if (kind == CHANGE_CONFIG)
		note_config(congestion);
	if (!is_on(congestion) || kind == CHANGE_MODEL_DROPPED) {
		forget_all(congestion);
		return;
	}
	if (kind == CHANGE_NODE_RESET || kind == CHANGE_NODE_RELEASED)
		for_each_port(port, change->node)
			forget_port(congestion, port);
	if (kind == CHANGE_PORT_ACTIVE || kind == CHANGE_PORT_RELEASED)
		forget_port(congestion, change->port);
	congestion->has_news |= kind == CHANGE_LIDS_ASSIGNED;
	/* It goes last, but does not wait for ever for a subnet that never comes to rest. */
	if ((kind == CHANGE_CHECKED || kind == CHANGE_WORK_ENDED || kind == CHANGE_STATUS ||
	     kind == CHANGE_DISCOVERY_IDLE || kind == CHANGE_CONFIG) &&
	    can_search(congestion) && (kind == CHANGE_CHECKED || !core_is_busy(congestion->core)))
		timer_start(&congestion->search, 0);
}

static bool is_busy(void *self)
{
	const struct congestion *congestion = self;

	return timer_pending(&congestion->search) || congestion->counts[PENDING];
}

/* The one with the lowest GUID, so that a warning stays the same. */
static const struct agent *example_of(const struct congestion *congestion, enum outcome outcome)
{
	const struct agent *agent, *example = NULL;

	for (size_t cursor = 0; (agent = guid_map_next(&congestion->agents, &cursor));)
		if (agent->outcome == outcome &&
		    (!example || agent->port->guid < example->port->guid))
			example = agent;
	return example;
}

static void describe(void *self, json_t *status)
{
	static const char *const causes[OUTCOMES] = {
		[SILENT] = "no answer comes, as with a wrong cc_key",
		[UNSUPPORTED] = "it is not supported",
		[REFUSED] = "the settings are refused, as with too long a cc_cct",
	};
	const struct congestion *congestion = self;
	const size_t *counts = congestion->counts;
	size_t failed = counts[SILENT] + counts[UNSUPPORTED] + counts[REFUSED];

	if (!is_on(congestion))
		return;
	json_object_set_new(status, "congestion_control",
			    json_pack("{s:I, s:I, s:I}", "configured",
				      (json_int_t)counts[CONFIGURED], "pending",
				      (json_int_t)counts[PENDING], "failed", (json_int_t)failed));
	if (!congestion->client && congestion->why_no_client.text[0])
		status_warn(status, "congestion control cannot be set up: %s",
			    congestion->why_no_client.text);
	for (enum outcome outcome = SILENT; outcome < OUTCOMES; outcome++)
		if (counts[outcome])
			status_warn(
				status,
				"congestion control is not set up on %zu device%s, such as %s: %s",
				counts[outcome], plural(counts[outcome]),
				port_label(example_of(congestion, outcome)->port).text,
				causes[outcome]);
}

struct congestion *congestion_create(struct core *core, struct subnet *subnet,
				     struct routes *routes)
{
	static const struct subsystem subsystem = { .on_change = on_change,
						    .is_busy = is_busy,
						    .describe = describe };
	struct congestion *congestion = xmalloc(sizeof(*congestion));

	*congestion = (struct congestion){ .core = core, .subnet = subnet, .routes = routes };
	timer_init(&congestion->search, core->loop, search, congestion);
	note_config(congestion);
	core_register(core, &subsystem, congestion);
	return congestion;
}

void congestion_destroy(struct congestion *congestion)
{
	forget_all(congestion);
	timer_stop(&congestion->search);
	if (congestion->client)
		gmp_client_destroy(congestion->client);
	free(congestion);
}
