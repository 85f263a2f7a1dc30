/*
 * The transport on libibumad. Each open device has a thread that waits in umad_recv() and hands
 * what arrives to the loop, because the descriptors that ibsim fakes cannot be given to epoll.
 */
#include "mad/transport_umad.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/queue.h>
#include <time.h>
#include <unistd.h>

#include "mad/umad_address.h"
#include "mad/wire.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/loop_event.h"

/* How soon a receiving thread notices that the transport is closing. */
#define RECEIVE_WAIT_MS 50

/* A descriptor whose device was removed fails for ever, even if the device comes back. */
#define FAILURES_TO_GIVE_UP 10

/* Beyond this many unread MADs, requests are dropped: their senders retry. */
#define INBOX_LIMIT 16384

enum {
	SMI,
	GSI,
	DEVICES
};

struct arrival {
	STAILQ_ENTRY(arrival) link;
	int agent;
	int length;
	uint64_t umad[];
};

STAILQ_HEAD(arrival_list, arrival);

struct device {
	struct umad_transport *owner;
	struct local_port port;
	int fd;
	pthread_t thread;
};

struct umad_transport {
	struct transport transport;
	struct device devices[DEVICES];
	int num_devices;
	int issm_fd;
	struct doorbell *doorbell;
	atomic_bool closing;
	atomic_int failure; /* the errno with which a receiving thread gave up */
	bool failure_told;
	pthread_mutex_t lock; /* of the inbox */
	struct arrival_list inbox;
	size_t inbox_length;
	void *outgoing;
	size_t outgoing_size;
};

static struct umad_transport *umad_of(struct transport *transport)
{
	return container_of(transport, struct umad_transport, transport);
}

/* Our agent numbers say which device the kernel's agent is on. */
static int agent_number(const struct device *device, int kernel_agent)
{
	return kernel_agent * DEVICES + (int)(device - device->owner->devices);
}

static void post(struct umad_transport *t, struct arrival *arrival)
{
	const struct umad_hdr *header = umad_get_mad(arrival->umad);
	bool first, dropped;

	pthread_mutex_lock(&t->lock);
	first = !t->inbox_length;
	dropped = t->inbox_length >= INBOX_LIMIT && !mad_method_is_response(header->method);
	if (!dropped) {
		STAILQ_INSERT_TAIL(&t->inbox, arrival, link);
		t->inbox_length++;
	}
	pthread_mutex_unlock(&t->lock);
	if (dropped)
		free(arrival);
	else if (first)
		doorbell_ring(t->doorbell);
}

static void *receive_forever(void *arg)
{
	struct device *device = arg;
	int room = MAD_SIZE, failures = 0;

	while (!device->owner->closing) {
		struct arrival *arrival = xmalloc(sizeof(*arrival) + umad_size() + room);
		int agent;

		arrival->length = room;
		agent = umad_recv(device->fd, arrival->umad, &arrival->length, RECEIVE_WAIT_MS);
		/* A long RMPP message stays at the head of the queue until we offer room for it. */
		room = agent == -ENOSPC ? MAX(arrival->length, MAD_SIZE) : MAD_SIZE;
		if (agent >= 0) {
			failures = 0;
			arrival->agent = agent_number(device, agent);
			post(device->owner, arrival);
			continue;
		}
		free(arrival);
		if (agent == -ETIMEDOUT || agent == -ENOSPC || agent == -EAGAIN || agent == -EINTR)
			continue;
		if (++failures == FAILURES_TO_GIVE_UP) {
			device->owner->failure = -agent;
			doorbell_ring(device->owner->doorbell);
			break;
		}
		nanosleep(&(struct timespec){ .tv_nsec = RECEIVE_WAIT_MS * NS_PER_MS }, NULL);
	}
	return NULL;
}

static void tell_failure(struct umad_transport *t)
{
	struct error why;

	t->failure_told = true;
	error_format(&why, "%s has gone: %s; its driver was unloaded, or the adapter was reset",
		     t->transport.name, strerror(t->failure));
	if (t->transport.lost)
		t->transport.lost(why.text, t->transport.lost_arg);
	else
		log_error("%s", why.text);
}

static void drain_inbox(void *arg)
{
	struct arrival_list batch = STAILQ_HEAD_INITIALIZER(batch);
	struct umad_transport *t = arg;
	struct arrival *arrival, *next;

	pthread_mutex_lock(&t->lock);
	STAILQ_CONCAT(&batch, &t->inbox);
	t->inbox_length = 0;
	pthread_mutex_unlock(&t->lock);

	for (arrival = STAILQ_FIRST(&batch); arrival; arrival = next) {
		struct mad_packet packet = {
			.agent = arrival->agent,
			.data = umad_get_mad(arrival->umad),
			.length = arrival->length,
			.status = umad_status(arrival->umad),
		};

		address_from_umad(umad_get_mad_addr(arrival->umad), &packet.address);
		if (t->transport.receive)
			t->transport.receive(&packet, t->transport.receive_arg);
		next = STAILQ_NEXT(arrival, link);
		free(arrival);
	}
	if (t->failure && !t->failure_told && !t->closing)
		tell_failure(t);
}

static int already_managed(const struct umad_transport *t, struct error *err)
{
	return error_set(err, TRANSPORT_ALREADY_MANAGED, t->transport.name);
}

/* libibumad returns -EPERM whatever the cause, but leaves the kernel's errno. */
static int explain_refusal(const struct device *device, const struct mad_agent_spec *spec,
			   int cause, struct error *err)
{
	bool is_smp = mad_class_is_smp(spec->mgmt_class);
	const char *name = device->owner->transport.name;

	if (cause == EPROTONOSUPPORT)
		return error_set(
			err, "%s has no QP%d%s", name, !is_smp,
			is_smp ? ", so it can send no SMPs; use a physical function's port" : "");
	/* Only requests can have an owner already. */
	if (cause != EINVAL || !spec->methods)
		return error_set(err,
				 "%s refuses management class 0x%02x: %s; see the kernel's log",
				 name, spec->mgmt_class, strerror(cause));
	if (is_smp || spec->mgmt_class == UMAD_CLASS_SUBN_ADM)
		return already_managed(device->owner, err);
	return error_set(err, "another program already answers management class 0x%02x on %s",
			 spec->mgmt_class, name);
}

static int add_agent(struct transport *transport, const struct mad_agent_spec *spec,
		     struct error *err)
{
	struct umad_transport *t = umad_of(transport);
	struct device *device =
		&t->devices[mad_class_is_smp(spec->mgmt_class) ? SMI : t->num_devices - 1];
	uint8_t oui[] = { spec->oui >> 16, spec->oui >> 8, spec->oui };
	long methods[16 / sizeof(long)] = { 0 };
	long *mask = spec->methods ? methods : NULL;
	int agent;

	for (unsigned bit = 0; bit < 64; bit++)
		if (spec->methods >> bit & 1)
			methods[bit / LONG_BIT] |= (long)(1UL << bit % LONG_BIT);
	if (spec->oui)
		agent = umad_register_oui(device->fd, spec->mgmt_class, spec->rmpp_version, oui,
					  mask);
	else
		agent = umad_register(device->fd, spec->mgmt_class, spec->class_version,
				      spec->rmpp_version, mask);
	return agent < 0 ? explain_refusal(device, spec, errno, err) : agent_number(device, agent);
}

static int send_packet(struct transport *transport, const struct mad_packet *packet)
{
	struct umad_transport *t = umad_of(transport);
	size_t size = umad_size() + MAX(packet->length, MAD_SIZE);

	t->outgoing = xgrow(t->outgoing, &t->outgoing_size, size, 1);
	memset(t->outgoing, 0, size);
	address_to_umad(&packet->address, umad_get_mad_addr(t->outgoing));
	memcpy(umad_get_mad(t->outgoing), packet->data, packet->length);
	if (umad_send(t->devices[packet->agent % DEVICES].fd, packet->agent / DEVICES, t->outgoing,
		      packet->length, packet->timeout_ms, packet->retries) < 0)
		return errno ? -errno : -EIO;
	return 0;
}

static int claim_sm(struct transport *transport, struct error *err)
{
	struct umad_transport *t = umad_of(transport);
	const struct local_port *port = &t->devices[SMI].port;
	char path[PATH_MAX];

	if (umad_get_issm_path(port->device, port->num, path, sizeof(path)) < 0)
		return error_set(err, "%s has no issm device; run: modprobe ib_umad",
				 transport->name);
	t->issm_fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (t->issm_fd >= 0)
		return 0;
	if (errno == EAGAIN)
		return already_managed(t, err);
	return error_set(err, "cannot open %s: %s; run as root, or give this user access to it",
			 path, strerror(errno));
}

static void name_transport(struct umad_transport *t, const struct local_port *smi)
{
	snprintf(t->transport.name, sizeof(t->transport.name), "%s port %d", smi->device, smi->num);
}

static bool read_port(const struct local_port *port, umad_port_t *details)
{
	if (umad_get_port(port->device, port->num, details) < 0)
		return false;
	if (be64toh(details->port_guid) == port->guid)
		return true;
	umad_release_port(details);
	return false;
}

/* udev may give the device another name while it is open, and its old one to another device. */
static bool follow_rename(struct umad_transport *t)
{
	struct port_wish wish = { .guid = t->transport.port_guid, .gsi_suffices = true };
	struct port_choice choice;
	struct error unused;

	if (local_port_find(&wish, &choice, &unused))
		return false;
	t->devices[t->num_devices - 1].port = choice.gsi;
	name_transport(t, &choice.smi);
	return true;
}

static size_t read_pkeys(struct transport *transport, uint16_t *keys, size_t max)
{
	struct umad_transport *t = umad_of(transport);
	const struct local_port *port = &t->devices[t->num_devices - 1].port;
	umad_port_t details;
	size_t count;

	if (!read_port(port, &details) && !(follow_rename(t) && read_port(port, &details)))
		return 0;
	count = MIN(details.pkeys_size, max);
	for (size_t i = 0; i < count; i++)
		keys[i] = details.pkeys[i];
	umad_release_port(&details);
	return count;
}

static void close_transport(struct transport *transport)
{
	struct umad_transport *t = umad_of(transport);

	/* IsSM goes first: while it is set, requests come that need an agent. */
	if (t->issm_fd >= 0)
		close(t->issm_fd);
	t->closing = true;
	for (int i = 0; i < t->num_devices; i++) {
		pthread_join(t->devices[i].thread, NULL);
		umad_close_port(t->devices[i].fd);
	}
	transport->receive = NULL;
	drain_inbox(t);
	doorbell_destroy(t->doorbell);
	pthread_mutex_destroy(&t->lock);
	free(t->outgoing);
	free(t);
}

static const struct transport_ops umad_ops = {
	.add_agent = add_agent,
	.send = send_packet,
	.claim_sm = claim_sm,
	.read_pkeys = read_pkeys,
	.close = close_transport,
};

static int open_device(struct umad_transport *t, const struct local_port *port, struct error *err)
{
	struct device *device = &t->devices[t->num_devices];

	*device = (struct device){ .owner = t, .port = *port };
	errno = 0;
	device->fd = umad_open_port(port->device, port->num);
	if (device->fd < 0 && (errno == EACCES || errno == EPERM))
		return error_set(
			err,
			"no permission to use %s port %d; run as root, or give this user access to /dev/infiniband/umad*",
			port->device, port->num);
	if (device->fd < 0)
		return error_set(
			err, "cannot open %s port %d: %s; check that /dev/infiniband/umad* exists",
			port->device, port->num, strerror(errno ? errno : -device->fd));
	device->thread = thread_start(receive_forever, device);
	t->num_devices++;
	return 0;
}

/* Asked before libibumad finds out, which would print a warning of its own. */
static bool umad_module_loaded(void)
{
	int fd = open(IB_UMAD_ABI_DIR "/" IB_UMAD_ABI_FILE, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

struct transport *transport_umad_open(struct loop *loop, const struct port_choice *choice,
				      struct error *err)
{
	bool split = strcmp(choice->smi.device, choice->gsi.device) != 0;
	struct umad_transport *t;

	if (!umad_module_loaded()) {
		error_format(err, "the kernel's MAD interface is missing; run: modprobe ib_umad");
		return NULL;
	}
	t = xcalloc(1, sizeof(*t));
	t->transport.ops = &umad_ops;
	t->transport.port_guid = choice->smi.guid;
	name_transport(t, &choice->smi);
	t->issm_fd = -1;
	t->doorbell = doorbell_create(loop, drain_inbox, t);
	pthread_mutex_init(&t->lock, NULL);
	STAILQ_INIT(&t->inbox);

	if (open_device(t, &choice->smi, err) || (split && open_device(t, &choice->gsi, err))) {
		close_transport(&t->transport);
		return NULL;
	}
	return &t->transport;
}
