/* Visits ports in three stages, a few at a time. Each visit begins with NodeInfo. */
#include "sm/ha/takeover/announcement.h"

#include <string.h>

#include "mad/wire.h"
#include "sm/ha/role.h"
#include "sm/ports/intent.h"
#include "sm/ports/pkey_layout.h"
#include "sm/sa/sa.h"
#include "util/alloc.h"

#define VISITS 32

/* Hosts that do not answer are left to the discovery that follows, which repairs are waiting for.
 */
#define HOSTS_PATIENCE (50 * NS_PER_MS)

enum stage {
	STAGE_CHECK, /* the switches, and the ports of the two managers */
	STAGE_KEYS,  /* our port, and the one that it is cabled to, must let all hosts reach the SA
		      */
	STAGE_HOSTS,
};

struct place {
	uint64_t node_guid;
	unsigned port;
};

struct visit {
	struct announcement *announcement;
	struct smp_queue *queue;
	struct place place;
	struct dr_path path; /* by which the node has said who it is */
	uint64_t m_key;	     /* for the Set, if the port has shown one */
	bool is_identified;
};

struct announcement {
	struct ha *ha;
	struct announcement_terms terms;
	enum stage stage;
	struct place *places;
	size_t count, capacity, next;
	unsigned under_way, own_lid;
	bool has_failed;
	struct timer end;
	struct visit visits[VISITS];
};

static struct port *port_of(const struct visit *visit)
{
	struct node *node = fabric_find_node(subnet_fabric(visit->announcement->ha->subnet),
					     visit->place.node_guid);

	return node_port(node, visit->place.port);
}

/* A Set is not repeated, since by then the cable may lead to another host. */
static bool locate(const struct smp_request *request, struct smp_route *route)
{
	struct visit *visit = request->arg;
	bool is_set = request->method == UMAD_METHOD_SET;

	if (!port_of(visit) || (is_set && route->retry) || !discovery_route(port_of(visit), route))
		return false;
	if (is_set && visit->m_key)
		route->m_key = visit->m_key;
	if (!visit->is_identified)
		visit->path = route->path;
	return !memcmp(&visit->path, &route->path, sizeof(visit->path));
}

static void on_reply(const struct smp_request *request, const struct smp_reply *reply);

/* A Get if @data is NULL. */
static void ask(struct visit *visit, uint16_t attribute, uint32_t modifier, const uint8_t *data)
{
	struct smp_request request = { .locate = locate,
				       .done = on_reply,
				       .arg = visit,
				       .method = data ? UMAD_METHOD_SET : UMAD_METHOD_GET,
				       .attribute = attribute,
				       .modifier = modifier };

	if (data)
		memcpy(request.data, data, SMP_DATA_SIZE);
	smp_submit(visit->queue, &request);
}

enum progress {
	VISIT_GOES_ON,
	VISIT_DONE,
	VISIT_FAILED,
};

static enum progress take_identity(struct visit *visit, const struct port *port, const void *wire)
{
	struct node_info info;

	node_info_decode(wire, &info);
	if (info.node_guid != port->node->guid || info.port_guid != end_port_of(port)->guid)
		return VISIT_FAILED;
	visit->is_identified = true;
	if (visit->announcement->stage == STAGE_KEYS)
		ask(visit, UMAD_SM_ATTR_PKEY_TABLE, is_end_port(port) ? 0 : port->num << 16, NULL);
	else if (is_end_port(port))
		ask(visit, UMAD_SM_ATTR_PORT_INFO, discovery_port_modifier(port), NULL);
	else
		ask(visit, UMAD_SM_ATTR_PORT_INFO, info.local_port, NULL);
	return VISIT_GOES_ON;
}

static bool is_as_left(const struct announcement *announcement, const struct port *port,
		       const struct port_info *info)
{
	if ((port->num && info->state != PORT_ACTIVE) ||
	    (is_end_port(port) && port->guid == announcement->terms.must_be_vacant &&
	     info->capabilities & CAP_IS_SM))
		return false;
	return !is_end_port(port) ||
	       (info->lid == port->info.lid && info->sm_lid == announcement->terms.old_sm_lid);
}

static enum progress take_port_info(struct visit *visit, const struct port *port, const void *wire)
{
	const struct announcement *announcement = visit->announcement;
	uint8_t data[SMP_DATA_SIZE] = { 0 };
	struct port_info info;

	port_info_decode(wire, &info);
	if (!is_as_left(announcement, port, &info))
		return VISIT_FAILED;
	if (announcement->stage == STAGE_CHECK)
		return VISIT_DONE;
	if (info.m_key_protection && !info.m_key)
		return VISIT_FAILED;
	visit->m_key = info.m_key;
	info = intent_to_keep(&info);
	info.sm_lid = announcement->own_lid;
	info.client_reregister = info.capabilities & CAP_CLIENT_REREGISTER &&
				 !announcement->ha->core->config->no_clients_rereg;
	port_info_encode(&info, data);
	ask(visit, UMAD_SM_ATTR_PORT_INFO, discovery_port_modifier(port), data);
	return VISIT_GOES_ON;
}

static enum progress note_told(const struct visit *visit, const struct port *port,
			       const struct smp_request *request)
{
	struct lid_assignment *assignment =
		lid_table_find(subnet_lids(visit->announcement->ha->subnet), port->guid);
	struct port_info sent;

	port_info_decode(request->data, &sent);
	if (assignment)
		assignment->registered = sent.client_reregister;
	return VISIT_DONE;
}

static enum progress take_keys(struct visit *visit, const struct smp_request *request,
			       const void *wire)
{
	uint16_t keys[PKEY_BLOCK_SIZE];
	uint8_t data[SMP_DATA_SIZE];

	pkey_block_decode(wire, keys);
	if (pkey_table_covers(keys, PKEY_BLOCK_SIZE, PKEY_DEFAULT_FULL))
		return VISIT_DONE;
	for (size_t i = 0; request->method == UMAD_METHOD_GET && i < PKEY_BLOCK_SIZE; i++) {
		if (keys[i] != PKEY_DEFAULT)
			continue;
		keys[i] = PKEY_DEFAULT_FULL;
		pkey_block_encode(keys, data);
		ask(visit, request->attribute, request->modifier, data);
		return VISIT_GOES_ON;
	}
	return VISIT_FAILED;
}

static enum progress take_reply(struct visit *visit, const struct smp_request *request,
				const struct smp_reply *reply)
{
	const struct port *port = port_of(visit);

	if (!port || !reply->data)
		return VISIT_FAILED;
	if (request->attribute == UMAD_SM_ATTR_NODE_INFO)
		return take_identity(visit, port, reply->data);
	if (request->attribute == UMAD_SM_ATTR_PKEY_TABLE)
		return take_keys(visit, request, reply->data);
	return request->method == UMAD_METHOD_SET ? note_told(visit, port, request) :
						    take_port_info(visit, port, reply->data);
}

static void add(struct announcement *announcement, const struct port *port)
{
	announcement->places = xgrow(announcement->places, &announcement->capacity,
				     announcement->count + 1, sizeof(*announcement->places));
	announcement->places[announcement->count++] = (struct place){ port->node->guid, port->num };
}

/* Any external port of a switch stands for the one by which our SMPs arrive. */
static void list_checks(struct announcement *announcement, const struct fabric *fabric)
{
	const struct port *old = fabric_find_port(fabric, announcement->terms.must_be_vacant);

	add(announcement, fabric->sm_port);
	if (old)
		add(announcement, old);
	for_each_node(node, fabric)
		if (node_is_switch(node) && node != fabric->sm_port->node)
			add(announcement, &node->ports[1]);
}

static void list_own_ports(struct announcement *announcement, const struct port *sm_port)
{
	const struct port *facing = sm_port->peer;

	add(announcement, sm_port);
	if (facing && !is_end_port(facing) &&
	    (facing->info.enforce_inbound || facing->info.enforce_outbound))
		add(announcement, facing);
}

static void list_hosts(struct announcement *announcement, const struct fabric *fabric, bool busy)
{
	const struct ha *ha = announcement->ha;

	for_each_node(node, fabric)
		for_each_external_port(port, node)
			if (is_end_port(port) && sa_was_asked_by(ha->sa, port->info.lid) == busy &&
			    sa_confirm_inherited(ha->subnet, port))
				add(announcement, port);
}

static void begin_visit(struct visit *visit)
{
	struct announcement *announcement = visit->announcement;

	if (announcement->next == announcement->count)
		return;
	*visit = (struct visit){ .announcement = announcement,
				 .queue = visit->queue,
				 .place = announcement->places[announcement->next++] };
	announcement->under_way++;
	ask(visit, UMAD_SM_ATTR_NODE_INFO, 0, NULL);
}

/* Before the hosts' turn, one lost SMP is waited for. */
static void wait_for_reply(struct announcement *announcement)
{
	uint64_t retry = announcement->ha->core->config->transaction_timeout * NS_PER_MS;

	timer_start(&announcement->end,
		    announcement->under_way ?
			    HOSTS_PATIENCE + (announcement->stage == STAGE_HOSTS ? 0 : retry) :
			    0);
}

static void begin_stage(struct announcement *announcement, enum stage stage)
{
	const struct fabric *fabric = subnet_fabric(announcement->ha->subnet);

	announcement->stage = stage;
	announcement->count = announcement->next = 0;
	if (stage == STAGE_CHECK) {
		list_checks(announcement, fabric);
	} else if (stage == STAGE_KEYS) {
		announcement->terms.confirmed(announcement->terms.arg);
		list_own_ports(announcement, fabric->sm_port);
	} else {
		list_hosts(announcement, fabric, true);
		list_hosts(announcement, fabric, false);
	}
	for (size_t i = 0; i < VISITS; i++)
		begin_visit(&announcement->visits[i]);
	wait_for_reply(announcement);
}

static void on_reply(const struct smp_request *request, const struct smp_reply *reply)
{
	struct visit *visit = request->arg;
	struct announcement *announcement = visit->announcement;
	enum progress progress;

	if (announcement->has_failed)
		return;
	progress = take_reply(visit, request, reply);
	if (progress == VISIT_FAILED && announcement->stage != STAGE_HOSTS) {
		announcement->has_failed = true;
		timer_start(&announcement->end, 0);
		return;
	}
	if (progress != VISIT_GOES_ON) {
		announcement->under_way--;
		begin_visit(visit);
	}
	if (announcement->under_way || announcement->stage == STAGE_HOSTS)
		wait_for_reply(announcement);
	else
		begin_stage(announcement, announcement->stage + 1);
}

struct announcement *announcement_start(struct ha *ha, const struct announcement_terms *terms)
{
	struct announcement *announcement = xcalloc(1, sizeof(*announcement));

	announcement->ha = ha;
	announcement->terms = *terms;
	announcement->own_lid = subnet_fabric(ha->subnet)->sm_port->info.lid;
	timer_init(&announcement->end, ha->core->loop, terms->ended, terms->arg);
	for (size_t i = 0; i < VISITS; i++)
		announcement->visits[i] =
			(struct visit){ .announcement = announcement,
					.queue = smp_queue_create(ha->core->smps,
								  SMP_QUEUE_DEVICE) };
	begin_stage(announcement, STAGE_CHECK);
	return announcement;
}

void announcement_free(struct announcement *announcement)
{
	if (!announcement)
		return;
	for (size_t i = 0; i < VISITS; i++)
		smp_queue_destroy(announcement->visits[i].queue);
	timer_stop(&announcement->end);
	free(announcement->places);
	free(announcement);
}
