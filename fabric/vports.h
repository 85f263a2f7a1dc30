/*
 * The virtual ports of an adapter's port, but for index 0, which is that port itself. Each is port
 * 1 of a node of its own, its VNode. That is not among the fabric's nodes, and no copy has it. The
 * virtual port's peer is the physical port's, though the reverse is not so.
 */
#ifndef FABRIC_VPORTS_H
#define FABRIC_VPORTS_H

#include "fabric/fabric.h"

struct vport {
	struct port *physical;
	struct port *next; /* by index */
	uint16_t index;
	uint16_t lid_index; /* without lid_required: the virtual port whose LID it shares */
	bool lid_required;
};

/* The body must not remove any. */
#define for_each_vport(v, physical) \
	for (struct port * (v) = (physical)->vports; (v); (v) = (v)->node->vport->next)

/* @index must be new, and not 0. The GUIDs may be anything. */
struct port *vport_add(struct port *physical, unsigned index, uint64_t guid, uint64_t node_guid);
void vport_remove(struct fabric *fabric, struct port *vport);
struct port *vport_find(const struct port *physical, unsigned index);

/* Makes fabric_find_end() find it, unless its GUID is 0 or another port's. Returns whether it does.
 */
bool vport_claim_guid(struct fabric *fabric, struct port *vport);

/* The physical or else the virtual port that has this GUID. */
struct port *fabric_find_end(const struct fabric *fabric, uint64_t port_guid);

/* The port whose LID it goes by: itself, another virtual port, or the physical one. */
struct port *vport_lid_holder(const struct port *vport);

static inline bool port_is_virtual(const struct port *port)
{
	return port->node->vport;
}

/* Any other port is its own. */
static inline struct port *physical_of(const struct port *port)
{
	return port_is_virtual(port) ? port->node->vport->physical : (struct port *)port;
}

static inline unsigned vport_index(const struct port *vport)
{
	return vport->node->vport->index;
}

#endif
