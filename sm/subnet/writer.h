/*
 * Reads and writes the attributes of a managed node, for whichever subsystem owns them. Each SMP is
 * retried by mad/smp.c. If it stays unanswered, discovery polls the node with back-off, and
 * CHANGE_NODE_READ says when it is back. A refusal is recorded here, and tried again at a sweep.
 */
#ifndef SM_SUBNET_WRITER_H
#define SM_SUBNET_WRITER_H

#include "sm/subnet/subnet.h"

/* A retry after a lost reply may be refused once, so only a series of refusals is final. */
#define REFUSALS_TO_GIVE_UP 4

/* One for each table or port that is written. It starts zeroed. */
struct writer {
	uint16_t outstanding;
	uint16_t refused_attribute, refused_status; /* of the last refusal */
	uint8_t refusals;			    /* in a row, up to REFUSALS_TO_GIVE_UP */
};

/* Sends @request to the agent of @port. Unless it has its own locate, its arg becomes @port. */
struct smp_transaction *writer_send(struct writer *writer, struct port *port,
				    struct smp_request *request);

/* Every callback begins with this. Returns whether the reply has data. */
bool writer_take_reply(struct writer *writer, struct node *node, const struct smp_request *request,
		       const struct smp_reply *reply);

/* For a device that reports success, but does not hold what it was sent. */
void writer_note_refusal(struct writer *writer, uint16_t attribute, uint16_t status);

void writer_reset_retries(struct writer *writer);

/* Whether @node's window has room for another SMP of this writer. */
bool writer_has_room(const struct writer *writer, const struct node *node);

#endif
