/* Nodes, ports and links as the classic tools report them, in text and in JSON. */
#ifndef DIAG_CLASSIC_DESCRIBE_H
#define DIAG_CLASSIC_DESCRIBE_H

#include "diag/classic/scope.h"

/* {name, guid, type} */
json_t *node_ref_json(const struct node *node);

/* The node with its ports that have a cable, and port 0. */
json_t *node_json(const struct node *node);

/* Its number, states, address, rate and peer, as far as they are known. */
json_t *port_json(const struct port *port);

/* How to write the part of a link's line from "==(" on. */
struct link_style {
	bool peer_guid;
	bool lifetimes;
	bool hints; /* "Could be 4X"; a stored fabric does not say what its ports support */
};

void link_print(const struct port *port, const struct link_style *style);

/* A topology file has no states. There, a cable is taken to be up, and Active if it has LIDs. */
enum port_state link_state(const struct port *port);

#endif
