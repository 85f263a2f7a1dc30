/*
 * Foresees that a write to a umad descriptor will be taken: it is a directed-route request with a
 * new TID, and otherwise like one that was taken in all that the kernel can object to. A message
 * is a struct ib_user_mad with its MAD.
 */
#ifndef SIM_ATTACH_PRECEDENT_H
#define SIM_ATTACH_PRECEDENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct smp_form {
	uint32_t agent, qpn;
	uint16_t lid, status, dr_slid, dr_dlid;
	uint8_t sl, has_grh, hop_ptr, first_hop;
};

struct precedent {
	bool is_set; /* clear it when an agent comes or goes */
	struct smp_form form;
	uint32_t highest_tid;
};

/* Call it once for every message that is written. */
bool precedent_covers(struct precedent *precedent, const void *message, size_t length);
void precedent_note_taken(struct precedent *precedent, const void *message, size_t length);

#endif
