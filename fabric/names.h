/* How nodes, ports, cables and states are written in messages and reports. */
#ifndef FABRIC_NAMES_H
#define FABRIC_NAMES_H

#include "fabric/fabric.h"

/* Returned by value, so that port_label(port).text can be an argument of printf. */
struct label {
	char text[256];
};

/* "leaf1" (0x0002c90300001234). Names need not be unique, so the GUID is always there. */
struct label node_label(const struct node *node);

/* "leaf1" (0x0002c90300001234) port 7 */
struct label port_label(const struct port *port);

/* "ca", "switch" or "router". */
const char *node_type_name(enum node_type type);

/* "Down", "Init", "Armed", "Active" or "Unknown". */
const char *port_state_name(unsigned state);

/* "Polling", "LinkUp" and so on, as ibstat spells them. */
const char *phys_state_name(unsigned state);

/* "inactive", "discovering", "standby" or "master". */
const char *sm_state_name(unsigned state);

#endif
