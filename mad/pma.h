/*
 * Asking performance management agents (IBA volume 1, 16.1) for counters. Each agent is first
 * asked what it offers, and redirects are followed. One agent's requests go one after another, and
 * when one times out those behind it fail with it, so a silent switch costs one timeout.
 */
#ifndef MAD_PMA_H
#define MAD_PMA_H

#include "fabric/counters.h"
#include "fabric/fabric.h"
#include "mad/gmp.h"

#define PMA_DATA_SIZE 192
#define PMA_ALL_PORTS 255

/* In bytes from the start of the two kinds of port counters. */
#define PMA_AT_PORT_SELECT	1
#define PMA_AT_COUNTER_SELECT	2
#define PMA_AT_SELECT2		18
#define PMA_AT_EXTENDED_SELECT2 4

/* In PortExtendedSpeedsCounters. */
#define PMA_AT_SPEEDS_SELECT 8

#define PMA_SAMPLES_CONTROL	     0x0010
#define PMA_PORT_COUNTERS	     0x0012
#define PMA_RCV_ERROR_DETAILS	     0x0015
#define PMA_XMIT_DISCARD_DETAILS     0x0016
#define PMA_PORT_COUNTERS_EXTENDED   0x001d
#define PMA_EXTENDED_SPEEDS_COUNTERS 0x001f

/* ClassPortInfo.CapabilityMask */
#define PMA_CAP_ALL_PORTS	 0x0100
#define PMA_CAP_EXTENDED	 0x0200
#define PMA_CAP_EXTENDED_NO_CAST 0x0400 /* without unicast and multicast counts */
#define PMA_CAP_XMIT_WAIT	 0x1000
#define PMA_CAP_REED_SOLOMON	 0x4000
#define PMA_CAP_QP1_DROPPED	 0x8000
/* ClassPortInfo.CapabilityMask2 */
#define PMA_CAP2_EXTENDED_ERRORS 0x2

struct pma_client;

/*
 * The agent of an adapter's port or of a whole switch. Zero it and set lid and sl. It must stay in
 * place while it has requests.
 */
struct pma_agent {
	uint16_t lid;
	uint8_t sl;
	bool known; /* the capabilities have been read */
	uint32_t capabilities2;
	uint16_t capabilities;
	/* Private. */
	uint16_t redirect_lid, redirect_pkey;
	uint8_t redirect_sl;
	uint32_t redirect_qp;
	struct pma_operation *first, *last;
};

/* Every counter in the widest form that the agent offers. */
struct pma_counters {
	uint64_t value[NUM_COUNTERS];
	uint8_t bits[NUM_COUNTERS]; /* its width; 0 if it is not offered */
	bool fec_by_port; /* the FEC blocks are the port's own counts, not a sum of lanes */
};

struct pma_reply {
	struct pma_agent *agent;
	uint8_t port;
	int error;	     /* 0; ETIMEDOUT; or EHOSTUNREACH for a redirect that leads nowhere */
	uint16_t status;     /* the agent's, if there was no error */
	uint64_t elapsed_ns; /* that the last MAD took to be answered */
	/* Both NULL unless error and status are 0. */
	const uint8_t *data;		     /* PMA_DATA_SIZE bytes of the last attribute read */
	const struct pma_counters *counters; /* from pma_read() only */
};

/* Called once, from the loop. It may ask for more or cancel, but must not free the agent. */
typedef void (*pma_done)(const struct pma_reply *reply, void *arg);

/* NULL if the class cannot be registered. One client an endpoint. */
struct pma_client *pma_client_create(struct loop *loop, struct mad_endpoint *endpoint,
				     const struct gmp_settings *settings, struct error *err);
/* Every request must be done or cancelled. */
void pma_client_destroy(struct pma_client *client);

/* Lets redirects be followed that give a GID and no LID. @fabric may be NULL. */
void pma_client_use_fabric(struct pma_client *client, const struct fabric *fabric);

/* Reads all counters of @port, in one MAD or two. */
void pma_read(struct pma_client *client, struct pma_agent *agent, uint8_t port, pma_done done,
	      void *arg);

/* Gets any attribute that has a PortSelect in the usual place, or ClassPortInfo. */
void pma_get(struct pma_client *client, struct pma_agent *agent, uint16_t attribute, uint8_t port,
	     pma_done done, void *arg);

/*
 * Clears counters of @attribute. @select is CounterSelect with CounterSelect2 above it; for
 * PMA_PORT_COUNTERS, that is bit n for enum counter n.
 */
void pma_clear(struct pma_client *client, struct pma_agent *agent, uint16_t attribute, uint8_t port,
	       uint64_t select, pma_done done, void *arg);

/* Drops @agent's requests without calling them back. */
void pma_cancel(struct pma_agent *agent);

/* The attribute whose Set clears the narrow form of @counter, and its bits in that selection. */
uint16_t pma_attribute_of(enum counter counter);
uint64_t pma_selection_of(enum counter counter);

/* Enters into @counters what @agent offers of the @data of port counters, or of their details. */
void pma_decode(const struct pma_agent *agent, uint16_t attribute, const uint8_t *data,
		struct pma_counters *counters);

#endif
