/* The hand-driven client, and the least that a manager can do to bring a fabric up. */
#include "tests/sim/probe.h"

#include <errno.h>
#include <string.h>

#include "util/alloc.h"
#include "util/loop_virtual.h"

#define PATIENCE_NS (60 * NS_PER_SEC)

/* An end port in the spanning tree. Its subtree has the LIDs from its own, without a gap. */
struct stop {
	struct port *entry;
	struct stop *parent, *first_child;
	unsigned parent_exit, hops, children, subtree, lid;
};

static void add_stop(struct probe *probe, struct stop *parent, struct port *entry)
{
	struct stop *stop = &probe->stops[probe->num_stops];

	if (guid_map_get(&probe->stop_of, (uintptr_t)end_port_of(entry)))
		return;
	guid_map_put(&probe->stop_of, (uintptr_t)end_port_of(entry), stop);
	*stop = (struct stop){ entry, parent, .subtree = 1 };
	probe->num_stops++;
	if (!parent)
		return;
	stop->parent_exit = entry->peer->num;
	stop->hops = parent->hops + 1;
	if (!parent->children++)
		parent->first_child = stop;
}

static void explore(struct probe *probe)
{
	probe->stops = xcalloc(LID_UNICAST_MAX, sizeof(*probe->stops));
	add_stop(probe, NULL, probe->port);
	for (struct stop *stop = probe->stops; stop < probe->stops + probe->num_stops; stop++)
		for_each_external_port(port, stop->entry->node)
			if (port->peer && end_port_of(port) == end_port_of(stop->entry))
				add_stop(probe, stop, port->peer);
	for (struct stop *stop = probe->stops + probe->num_stops - 1; stop->parent; stop--)
		stop->parent->subtree += stop->subtree;
	probe->stops[0].lid = 1;
	for (struct stop *stop = probe->stops; stop < probe->stops + probe->num_stops; stop++)
		for (unsigned i = 0, lid = stop->lid + 1; i < stop->children; i++) {
			stop->first_child[i].lid = lid;
			lid += stop->first_child[i].subtree;
		}
}

static void receive(const struct mad_packet *packet, void *arg)
{
	struct probe *probe = arg;

	free((void *)probe->in.data);
	probe->in = *packet;
	probe->in.data = xmemdup(packet->data, packet->length);
	memset(&probe->reply, 0, sizeof(probe->reply));
	memcpy(&probe->reply, packet->data, MIN(packet->length, sizeof(probe->reply)));
	probe->received++;
}

static int add_client(struct transport *transport, uint8_t mgmt_class)
{
	struct mad_agent_spec spec = { .mgmt_class = mgmt_class, .class_version = 1 };
	struct error err;

	return transport->ops->add_agent(transport, &spec, &err);
}

struct probe *probe_open(struct loop *loop, struct port *port)
{
	struct probe *probe = xcalloc(1, sizeof(*probe));

	probe->loop = loop;
	probe->port = port;
	probe->transport = sim_open(port);
	probe->transport->receive = receive;
	probe->transport->receive_arg = probe;
	probe->directed = add_client(probe->transport, UMAD_CLASS_SUBN_DIRECTED_ROUTE);
	probe->routed = add_client(probe->transport, UMAD_CLASS_SUBN_LID_ROUTED);
	probe->general = add_client(probe->transport, UMAD_CLASS_PERF_MGMT);
	explore(probe);
	return probe;
}

void probe_close(struct probe *probe)
{
	probe->transport->ops->close(probe->transport);
	guid_map_clear(&probe->stop_of);
	free((void *)probe->in.data);
	free(probe->stops);
	free(probe);
}

void probe_prepare(struct probe *probe, unsigned lid, uint8_t mgmt_class, uint8_t method,
		   uint16_t attribute)
{
	bool is_smp = mad_class_is_smp(mgmt_class);

	memset(&probe->request, 0, sizeof(probe->request));
	probe->request.header = (struct umad_hdr){
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = mgmt_class,
		.class_version = mgmt_class == UMAD_CLASS_SUBN_ADM ? 2 : 1,
		.method = method,
		.tid = htobe64(++probe->last_tid),
		.attr_id = htobe16(attribute),
	};
	if (is_smp)
		probe->request.smp.mkey = htobe64(probe->m_key);
	probe->out = (struct mad_packet){
		.agent = is_smp ? probe->routed : probe->general,
		.address = { .qpn = !is_smp, .lid = lid },
		.data = &probe->request,
		.length = MAD_SIZE,
		.timeout_ms = PROBE_TIMEOUT_MS,
	};
}

void probe_prepare_directed(struct probe *probe, const struct port *to, uint8_t method,
			    uint16_t attribute, uint32_t modifier)
{
	const struct stop *stop = guid_map_get(&probe->stop_of, (uintptr_t)end_port_of(to));
	struct umad_smp *smp = &probe->request.smp;

	probe_prepare(probe, LID_PERMISSIVE, UMAD_CLASS_SUBN_DIRECTED_ROUTE, method, attribute);
	probe->out.agent = probe->directed;
	smp->attr_mod = htobe32(modifier);
	smp->dr_slid = smp->dr_dlid = LID_PERMISSIVE;
	smp->hop_cnt = stop->hops;
	for (; stop->parent; stop = stop->parent)
		smp->initial_path[stop->hops] = stop->parent_exit;
}

void probe_prepare_response(struct probe *probe, uint8_t method)
{
	probe->request = probe->reply;
	probe->request.header.method = method;
	if (probe->request.header.mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE)
		probe->request.header.status = htobe16(UMAD_SMP_DIRECTION);
	probe->out = (struct mad_packet){ probe->in.agent, probe->in.address, &probe->request,
					  .length = MAD_SIZE };
}

int probe_send(struct probe *probe)
{
	return probe->transport->ops->send(probe->transport, &probe->out);
}

int probe_call(struct probe *probe)
{
	uint64_t deadline = loop_now(probe->loop) + PATIENCE_NS;
	unsigned before = probe->received;
	int error = probe_send(probe);

	if (error)
		return error;
	while (probe->received == before)
		if (!loop_virtual_step(probe->loop, deadline))
			return -ENOMSG;
	return probe->in.status ? -probe->in.status :
				  be16toh(probe->reply.header.status) & ~UMAD_SMP_DIRECTION;
}

int probe_get(struct probe *probe, const struct port *to, uint16_t attribute, uint32_t modifier)
{
	probe_prepare_directed(probe, to, UMAD_METHOD_GET, attribute, modifier);
	return probe_call(probe);
}

int probe_set(struct probe *probe, const struct port *to, uint16_t attribute, uint32_t modifier,
	      const void *data)
{
	probe_prepare_directed(probe, to, UMAD_METHOD_SET, attribute, modifier);
	memcpy(probe->request.smp.data, data, SMP_DATA_SIZE);
	return probe_call(probe);
}

struct port_info probe_writable_info(const struct port *port)
{
	struct port_info info = port->info;

	info.state = info.phys_state = 0;
	if (is_end_port(port) && !info.lid)
		info.lid = 0x100;
	if (is_end_port(port) && !info.sm_lid)
		info.sm_lid = 1;
	return info;
}

int probe_set_port(struct probe *probe, const struct port *port, const struct port_info *info)
{
	bool has_speeds = port->num || port->node->switch_info.enhanced_port0;
	uint32_t extended =
		has_speeds && port_has(port, CAP_EXTENDED_SPEEDS) ? PORT_INFO_EXTENDED_SPEEDS : 0;
	uint8_t data[SMP_DATA_SIZE];

	port_info_encode(info, data);
	return probe_set(probe, port, UMAD_SM_ATTR_PORT_INFO, port->num | extended, data);
}

int probe_set_state(struct probe *probe, const struct port *port, enum port_state state)
{
	struct port_info info = probe_writable_info(port);

	info.state = state;
	return probe_set_port(probe, port, &info);
}

int probe_set_switch(struct probe *probe, const struct node *node, const struct switch_info *info)
{
	uint8_t data[SMP_DATA_SIZE];

	switch_info_encode(info, data);
	return probe_set(probe, &node->ports[0], UMAD_SM_ATTR_SWITCH_INFO, 0, data);
}

static int write_routes(struct probe *probe, const struct stop *stop)
{
	struct switch_info info = stop->entry->node->switch_info;
	uint8_t table[LID_UNICAST_MAX + 1];
	int status;

	info.linear_top = probe->num_stops;
	status = probe_set_switch(probe, stop->entry->node, &info);
	memset(table, stop->entry->num, roundup(info.linear_top + 1, LFT_BLOCK_SIZE));
	table[stop->lid] = 0;
	for (const struct stop *child = stop->first_child;
	     child && child < stop->first_child + stop->children; child++)
		memset(table + child->lid, child->parent_exit, child->subtree);
	for (unsigned lid = 0; lid <= info.linear_top && !status; lid += LFT_BLOCK_SIZE)
		status = probe_set(probe, stop->entry, UMAD_SM_ATTR_LINEAR_FT, lid / LFT_BLOCK_SIZE,
				   table + lid);
	return status;
}

static int configure(struct probe *probe, const struct stop *stop)
{
	const struct port *end = end_port_of(stop->entry);
	struct port_info info = probe_writable_info(end);

	info.lid = stop->lid;
	info.sm_lid = probe->stops[0].lid;
	if (probe_set_port(probe, end, &info))
		return -1;
	return node_is_switch(end->node) ? write_routes(probe, stop) : 0;
}

static int raise_ports(struct probe *probe, const struct stop *stop, enum port_state state)
{
	for_each_port(port, stop->entry->node)
		if (end_port_of(port) == end_port_of(stop->entry) &&
		    port->info.state == state - 1 &&
		    (port->num || port->node->switch_info.enhanced_port0) &&
		    probe_set_state(probe, port, state))
			return -1;
	return 0;
}

int probe_bring_up(struct probe *probe)
{
	const struct stop *end = probe->stops + probe->num_stops;

	for (const struct stop *stop = probe->stops; stop < end; stop++)
		if (configure(probe, stop) || raise_ports(probe, stop, PORT_ARMED))
			return -1;
	for (const struct stop *stop = probe->stops; stop < end; stop++)
		if (raise_ports(probe, stop, PORT_ACTIVE))
			return -1;
	return 0;
}
