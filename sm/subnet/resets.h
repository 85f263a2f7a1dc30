/*
 * The adapter ports whose links the master has reset. Such a port leaves the model while its link
 * trains, but has not left the subnet, and the subnet is not up without it. Also the uneven links
 * that it is resetting, whose cables are not to blame.
 */
#ifndef SM_SUBNET_RESETS_H
#define SM_SUBNET_RESETS_H

#include "fabric/fabric.h"

struct resets;
struct subnet;

struct resets *resets_create(struct subnet *subnet);
void resets_destroy(struct resets *resets);

/* Returns false, noting nothing, if @port has been reset too often without coming up. */
bool resets_begin(struct resets *resets, const struct port *port);

/* @port is back, and needs no further reset. */
void resets_end(struct resets *resets, const struct port *port);

/* The link of @port, which may be a switch's, is about to be reset. */
void resets_expect_down(struct resets *resets, const struct port *port);

/* The link between these has gone down. Returns whether that was expected. */
bool resets_note_down(struct resets *resets, const struct port *port, const struct port *peer);

/* The model is about to be dropped, and with it the resets that have not gone out. */
void resets_note_cancelled(struct resets *resets);

/* Whether a port of @node is awaited, so that its coming and going is no news. */
bool resets_cover(const struct resets *resets, const struct node *node);

/* Whether any is. One that does not return in time is reported, and no longer awaited. */
bool resets_are_pending(const struct resets *resets);

#endif
