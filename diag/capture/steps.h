/* The steps of weft capture, in their order. None stores a management key. */
#ifndef DIAG_CAPTURE_STEPS_H
#define DIAG_CAPTURE_STEPS_H

#include "fabric/capture.h"
#include "mad/session.h"

struct capturing {
	struct mad_session *session;
	const struct fabric *fabric; /* that the session has scanned */
	struct capture *capture;     /* made from that */
};

/* Returns 0; or -1 if the local port has lost its link, so that no node can answer. */
int capture_check_link(const struct capturing *job, struct error *err);

/* Asks every subnet management agent and every manager, and sorts the answers. Fails as above. */
int capture_devices(const struct capturing *job, struct error *err);

/*
 * For capture_devices(): the modifiers, to be freed, with which to ask @port for an attribute of
 * its virtual ports. They follow from @node's answers to VirtualizationInfo, VPortState and
 * VNodeInfo.
 */
uint32_t *capture_vport_modifiers(struct capture_node *node, const struct port *port,
				  uint16_t attribute, size_t *count);

/* The entry at @index of the P_Key table that capture_devices() read from @end, or 0. */
uint16_t captured_pkey(const struct capturing *job, const struct port *end, unsigned index);

/* These return 0; or -1 and what is missing, having stored all that they could get. */
int capture_counters(const struct capturing *job, struct error *err);
int capture_sa(const struct capturing *job, uint64_t sa_key, struct error *err);

/* Replaces names and GUIDs by numbers from which only their order can be told. */
void capture_anonymise(struct capture *capture);

static inline struct capture_node *captured(const struct capturing *job, const struct node *node)
{
	return &job->capture->nodes[node->index];
}

static inline uint32_t microseconds(uint64_t ns)
{
	return MIN(ns / NS_PER_US, UINT32_MAX);
}

#endif
