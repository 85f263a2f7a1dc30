/*
 * The kernel's side of one open ib_umad descriptor. Transports in this process and clients of the
 * server both stand on it. Functions that can fail return a negative errno.
 */
#ifndef SIM_MODEL_UMAD_H
#define SIM_MODEL_UMAD_H

#include "sim/model/network.h"

#define UMAD_MAX_AGENTS_OPEN 32

/* Which special QPs a device file offers. Newer adapters have one device for each. */
#define UMAD_SMI 1
#define UMAD_GSI 2

struct umad_registration {
	unsigned qp;
	uint8_t mgmt_class, class_version, rmpp_version;
	uint32_t oui;
	uint64_t methods[2];
};

/* @receive is called from the loop, never from within a function below. */
struct umad *umad_open(struct port *end, unsigned qps,
		       void (*receive)(const struct mad_packet *packet, void *arg), void *arg);
void umad_close(struct umad *umad);

/* Returns the agent's number. */
int umad_add_agent(struct umad *umad, const struct umad_registration *registration);
int umad_remove_agent(struct umad *umad, unsigned number);

int umad_write(struct umad *umad, const struct mad_packet *mad);

/* Sets IsSM until @umad is closed; -EAGAIN while another holds it. */
int umad_claim_sm(struct umad *umad);

/* While it is paused, what arrives waits in the kernel's queue. */
void umad_pause(struct umad *umad, bool paused);

void umad_use_qp(struct umad *umad, uint32_t qpn);

/* Takes over a packet that no agent of the device itself has consumed. */
void umad_arrive(struct packet *packet);

#endif
