/* What each port is told, from Init to Active. */
#ifndef SM_PORTS_PORTS_H
#define SM_PORTS_PORTS_H

#include "fabric/fabric.h"
#include "mad/smp.h"

struct manager;

/* How far lanes.c has come with the tables that have this digest. */
struct lane_work {
	uint64_t digest;
	uint16_t item;
	bool must_write, refused;
};

struct managed_port {
	struct lease *lease; /* of an end port that is present and has a LID */
	struct pkey_table *pkeys;
	struct lane_work lanes;
	uint64_t tolerated; /* the mismatch that was left after the last good Set */
	uint16_t refused_attribute, refused_status;
	uint8_t refusals; /* in a row */
	bool busy;	  /* an SMP is under way */
	bool out_of_lids;
};

/* Sends the next SMP that brings a port, or each port of a node, closer to Active. */
void ports_step(struct port *port);
void ports_step_node(struct node *node);
/* A look at the node has ended, or failed. */
void ports_resume(struct node *node, bool changed);
void ports_suspend(struct node *node);
/* Forgets what was written to the port. */
void ports_doubt(struct port *port);
/* Reads its PortInfo and its QoS tables again, and puts them right. */
void ports_recheck(struct port *port);
/* Forgets all about it, but that an SMP may still be under way. */
void ports_release(struct port *port);
/* Tries again what devices have refused. */
void ports_forgive(struct manager *sm);
bool port_is_given_up(const struct port *port);
bool port_is_as_intended(const struct port *port);
/* Whether its PortInfo, as last read, is other than intended. */
bool port_lacks_parameters(const struct port *port);
/* Whether the port lacks something that the configuration gives it, whatever its state. */
bool port_lacks_settings(const struct port *port);

#endif
