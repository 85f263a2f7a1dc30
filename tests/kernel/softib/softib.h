/* SPDX-License-Identifier: MIT */
/*
 * A kernel module for the test guest only: InfiniBand adapters with QP0, QP1 and unreliable
 * datagrams, whose firmware and cables are weft-sim's. It decides nothing about the fabric.
 *
 *	firmware.c	the character device that weft-sim opens, once for each adapter
 *	adapter.c	the RDMA device, its ports and their events
 *	queues.c	queue pairs and completion queues
 */
#ifndef TESTS_KERNEL_SOFTIB_H
#define TESTS_KERNEL_SOFTIB_H

#include <linux/skbuff.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_verbs.h>

#include "sim/server/softib.h"

#define MAX_RECEIVE_SGES 4

struct adapter {
	struct ib_device ib;
	struct softib_adapter identity;
	struct work_struct add, remove;

	spinlock_t lock; /* of all below, and of the adapter's queues */
	struct softib_port ports[SOFTIB_MAX_PORTS + 1];
	struct list_head qps;
	u32 last_qpn;
	bool registered, unplugged;

	struct sk_buff_head outbox; /* messages that weft-sim has not read yet */
	wait_queue_head_t readers;

	struct mutex local_smp_lock;
	struct completion local_smp_done;
	struct ib_mad *local_smp; /* the request that waits, and then its response */
};

static inline struct adapter *adapter_of(struct ib_device *device)
{
	return container_of(device, struct adapter, ib);
}

/* firmware.c */

/* A zeroed message of @size bytes to fill and send; NULL if weft-sim is gone or far behind. */
struct sk_buff *firmware_message(struct adapter *adapter, enum softib_type type, u32 port_num,
				 size_t size);
void firmware_send(struct adapter *adapter, struct sk_buff *message);

static inline struct softib_message *message_of(struct sk_buff *buffer)
{
	return (struct softib_message *)buffer->data;
}

/* adapter.c */

int adapters_init(void);
void adapters_exit(void);

struct adapter *adapter_create(void);

/* Registering asks the firmware questions, so these two return at once and finish later. */
int adapter_register(struct adapter *adapter, const struct softib_adapter *identity);
void adapter_destroy(struct adapter *adapter);

void adapter_update_port(struct adapter *adapter, u32 port_num, const struct softib_port *port);
void adapter_receive(struct adapter *adapter, u32 port_num, const struct softib_packet *packet);

/* queues.c */

extern const struct ib_device_ops queue_ops;

/* Gives @packet to the queue pairs that it is for. Hold the adapter's lock. */
void queues_receive(struct adapter *adapter, u32 port_num, const struct softib_packet *packet);

#endif
