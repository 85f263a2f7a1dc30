/* What each port is told, from Init to Active. */
#ifndef SM_PORTS_PORTS_H
#define SM_PORTS_PORTS_H

#include "sm/subnet/subnet.h"

struct ports;

/* What ports must know of the subsystems above them, which unicast/ fills in. */
struct port_routing {
	/* Whether a switch's table is fit for its links to carry traffic. */
	bool (*forwards)(const struct node *sw);
	/* Whether the switches forward to the LID of this end port. */
	bool (*reaches)(void *arg, const struct port *end);
	/* Whether a port must stay as it is for now. Call ports_step() when that ends. */
	bool (*holds)(void *arg, const struct port *port);
	void *arg;
};

struct ports *ports_create(struct core *core, struct subnet *subnet);
void ports_destroy(struct ports *ports);
/* Before any node is managed. */
void ports_set_routing(struct ports *ports, const struct port_routing *routing);

/* Sends the next SMP that brings a port, or each port of a node, closer to Active. */
void ports_step(struct port *port);
void ports_step_node(struct node *node);
/* Reads its PortInfo and its QoS tables again, and puts them right. */
void ports_recheck(struct port *port);
bool port_is_given_up(const struct port *port);
/* Whether an SMP for it is under way. Its node must be managed. */
bool port_is_busy(const struct port *port);
/* Whether its PortInfo, as last read, is other than intended. */
bool port_lacks_parameters(const struct port *port);
/* Whether the port lacks something that the configuration gives it, whatever its state. */
bool port_lacks_settings(const struct port *port);

#endif
