/* What each port is told, from Init to Active. */
#ifndef SM_PORTS_PORTS_H
#define SM_PORTS_PORTS_H

#include "fabric/fabric.h"
#include "mad/smp.h"

struct manager;

struct managed_port {
	struct lease *lease; /* of an end port that is present and has a LID */
	uint64_t tolerated;  /* the mismatch that was left after the last good Set */
	uint16_t refused_attribute, refused_status;
	uint16_t pkey_block; /* the next to read */
	bool pkey_missing;   /* all blocks are read, and the default key is in none */
	bool partitioned;    /* another key is in one */
	uint8_t refusals;    /* in a row */
	bool busy;	     /* an SMP is under way */
	bool keyed;	     /* its P_Key table is known to be right */
	bool reregister;
	bool out_of_lids;
};

/* ports.c */
/* Sends the next SMP that brings a port, or each port of a node, closer to Active. */
void ports_step(struct port *port);
void ports_step_node(struct node *node);
/* A look at the node has ended, or failed. */
void ports_resume(struct node *node, bool changed);
void ports_suspend(struct node *node);
/* Forgets what was written to the port. */
void ports_doubt(struct port *port);
/* Forgets all about it, but that an SMP may still be under way. */
void ports_release(struct port *port);
/* Tries again what devices have refused. */
void ports_forgive(struct manager *sm);
bool port_is_given_up(const struct port *port);
bool port_is_as_intended(const struct port *port);
/*
 * For the files that ports.c calls. A port has one SMP under way at a time; its callback begins
 * with port_take_reply(), which says whether there is data, and ends with port_go_on().
 */
void port_send(struct port *port, struct smp_request *request);
bool port_take_reply(struct port *port, const struct smp_request *request,
		     const struct smp_reply *reply);
void port_go_on(struct port *port);

/* pkeys.c */
bool pkeys_needed(const struct port *port);
void pkeys_step(struct port *port);

#endif
