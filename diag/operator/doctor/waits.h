/*
 * Which buffers wait for which. A buffer is one VL of the port by which a switch sends to
 * another; it waits for those that its packets go on to. A cycle is a credit loop.
 */
#ifndef DIAG_OPERATOR_DOCTOR_WAITS_H
#define DIAG_OPERATOR_DOCTOR_WAITS_H

#include "fabric/fabric.h"

struct waits;

struct buffer {
	const struct port *port;
	unsigned vl;
};

struct waits *waits_create(const struct fabric *fabric, unsigned num_vls);
void waits_free(struct waits *waits);

/* @next's port is on the switch that @first's leads to. */
void waits_add(struct waits *waits, struct buffer first, struct buffer next);

/* The buffers of a short cycle in their order, to be freed; NULL if there is no cycle. */
struct buffer *waits_find_cycle(const struct waits *waits, size_t *length);

#endif
