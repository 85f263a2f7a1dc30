/* Translates between an external adapter of the simulator and the messages of softib.h. */
#include "sim/server/softib_link.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "fabric/names.h"
#include "sim/model/external.h"
#include "sim/model/vports.h"
#include "sim/server/softib.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/loop_event.h"

#define DEVICE_PATH "/dev/" SOFTIB_DEVICE

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

/* Then the other adapters get their turn. */
#define MESSAGES_AT_ONCE 64

_Static_assert(EXTERNAL_PKEY_CHANGE == 1 << SOFTIB_PKEY_CHANGE &&
		       EXTERNAL_PORT_ACTIVE == 1 << SOFTIB_PORT_ACTIVE,
	       "events are passed on as they are");

struct softib_link {
	struct node *node;
	struct event_base *base;
	struct softib_adapter adapter;
	struct event *readable; /* NULL while the node has no power */
};

static void tell(struct softib_link *link, const struct softib_message *message, size_t size)
{
	if (link->readable && write(event_get_fd(link->readable), message, size) < 0)
		log_error("%s: the kernel refuses a message: %s", link->adapter.name,
			  strerror(errno));
}

static void tell_port(struct softib_link *link, const struct port *port, unsigned events)
{
	const struct port_info *info = &port->info;
	struct softib_message message = { .type = SOFTIB_PORT, .port_num = port->num };

	message.port = (struct softib_port){
		.events = events,
		.capabilities = info->capabilities,
		.capabilities2 = info->capabilities2,
		.gid_prefix = info->gid_prefix,
		.num_guids = MIN(info->guid_cap, SOFTIB_MAX_GUIDS),
		.num_pkeys = MIN(pkey_capacity(port), SOFTIB_MAX_PKEYS),
		.lid = info->lid,
		.lmc = info->lmc,
		.sm_lid = info->sm_lid,
		.sm_sl = info->sm_sl,
		.state = info->state,
		.phys_state = info->phys_state,
		.subnet_timeout = info->subnet_timeout,
		.mtu_cap = info->mtu_cap,
		.neighbor_mtu = info->neighbor_mtu,
		.vl_cap = info->vl_cap,
		.width = info->width_active,
		.speed = 1U << (MAX(port_speed(port), SPEED_SDR) - SPEED_SDR),
	};
	for (unsigned i = 0; i < message.port.num_guids; i++)
		message.port.guids[i] = sim_guid(port, i);
	for (unsigned i = 0; i < message.port.num_pkeys; i++)
		message.port.pkeys[i] = sim_pkey(port, i);
	tell(link, &message, SOFTIB_SIZE(port));
}

static void on_datagram(const struct port *port, const struct datagram *datagram, void *link)
{
	const struct envelope *envelope = &datagram->envelope;
	struct softib_message message = { .type = SOFTIB_PACKET, .port_num = port->num };

	message.packet = (struct softib_packet){
		.sgid = { envelope->sgid[0], envelope->sgid[1] },
		.dgid = { envelope->dgid[0], envelope->dgid[1] },
		.source_qp = envelope->source_qp,
		.dest_qp = envelope->dest_qp,
		.q_key = datagram->q_key,
		.flow_label = envelope->flow_label,
		.slid = envelope->slid,
		.dlid = envelope->dlid,
		.pkey = envelope->pkey,
		.length = datagram->length,
		.sl = envelope->sl,
		.has_grh = envelope->has_grh,
		.traffic_class = envelope->traffic_class,
	};
	memcpy(message.packet.data, datagram->data, datagram->length);
	tell(link, &message, SOFTIB_PACKET_SIZE(datagram->length));
}

static void send_packet(struct port *port, const struct softib_packet *packet)
{
	struct datagram datagram = { .q_key = packet->q_key,
				     .data = packet->data,
				     .length = packet->length };

	datagram.envelope = (struct envelope){
		.slid = packet->slid,
		.dlid = packet->dlid,
		.pkey = packet->pkey,
		.sl = packet->sl,
		.traffic_class = packet->traffic_class,
		.source_qp = packet->source_qp,
		.dest_qp = packet->dest_qp,
		.has_grh = packet->has_grh,
		.flow_label = packet->flow_label,
		.sgid = { packet->sgid[0], packet->sgid[1] },
		.dgid = { packet->dgid[0], packet->dgid[1] },
	};
	external_send(port, &datagram);
}

static void on_readable(evutil_socket_t fd, short what, void *arg)
{
	struct softib_link *link = arg;
	struct softib_message message;

	for (int n = 0; n < MESSAGES_AT_ONCE && read(fd, &message, sizeof(message)) > 0; n++) {
		struct port *port = &link->node->ports[message.port_num];

		if (message.type == SOFTIB_PACKET)
			send_packet(port, &message.packet);
		else if (message.type == SOFTIB_CAPABILITIES)
			external_modify_capabilities(port, message.capabilities.set,
						     message.capabilities.clear);
	}
}

static int plug(struct softib_link *link, struct error *err)
{
	struct softib_message message = { .type = SOFTIB_REGISTER, .adapter = link->adapter };
	int fd = open(DEVICE_PATH, O_RDWR | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return error_set(
			err,
			"cannot open " DEVICE_PATH
			": %s; an external adapter needs the guest that scripts/kernel-test boots",
			strerror(errno));
	link->readable = event_new(link->base, fd, EV_READ | EV_PERSIST, on_readable, link);
	event_add(link->readable, NULL);
	for_each_port(port, link->node)
		tell_port(link, port, 0);
	message.adapter.node_guid = device_of(link->node)->guid;
	tell(link, &message, SOFTIB_SIZE(adapter));
	return 0;
}

static void unplug(struct softib_link *link)
{
	int fd;

	if (!link->readable)
		return;
	fd = event_get_fd(link->readable);
	event_free(link->readable);
	link->readable = NULL;
	close(fd);
}

static void on_change(const struct port *port, unsigned events, void *arg)
{
	struct softib_link *link = arg;
	struct error err;

	tell_port(link, port, events);
	if (device_of(link->node)->off)
		unplug(link);
	else if (!link->readable && plug(link, &err))
		log_error("%s", err.text);
}

static int check_adapter(const struct node *node, const char *name, struct error *err)
{
	if (node->type != NODE_CA || node->num_ports > SOFTIB_MAX_PORTS)
		return error_set(err, "%s is not an adapter with up to %d ports",
				 node_label(node).text, SOFTIB_MAX_PORTS);
	if (endpoint_of(&node->ports[1])->external)
		return error_set(err, "%s is named twice", node_label(node).text);
	if (strlen(name) >= sizeof(((struct softib_adapter *)0)->name) ||
	    name[strspn(name, NAME_CHARACTERS)])
		return error_set(err, "\"%s\" cannot be a device's name; give the node's GUID",
				 name);
	return 0;
}

struct softib_link *softib_link_create(struct sim *sim, struct loop *loop, const char *name,
				       struct error *err)
{
	static const struct external_ops ops = { on_datagram, on_change };
	struct node *node = sim_find_host(sim, name, err);
	struct softib_link *link;

	if (!node || check_adapter(node, name, err))
		return NULL;
	link = xcalloc(1, sizeof(*link));
	link->node = node;
	link->base = loop_event_base(loop);
	link->adapter.system_guid = node->system_guid ? node->system_guid : node->guid;
	link->adapter.num_ports = node->num_ports;
	link->adapter.is_function = device_of(node)->function != NULL;
	memcpy(link->adapter.name, name, strlen(name));
	memcpy(link->adapter.description, node->description, strlen(node->description));
	if (plug(link, err)) {
		free(link);
		return NULL;
	}
	external_attach(node, &ops, link);
	return link;
}

void softib_link_destroy(struct softib_link *link)
{
	unplug(link);
	free(link);
}
