/* Compares a write with the last one of its kind that was taken. */
#include "sim/attach/precedent.h"

#include <endian.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>
#include <string.h>

/* NULL unless it is a directed-route request. */
static const struct umad_smp *request_in(const struct ib_user_mad *mad, size_t length)
{
	const struct umad_smp *smp = (const void *)mad->data;

	if (length < sizeof(*mad) + sizeof(struct umad_hdr) ||
	    smp->mgmt_class != UMAD_CLASS_SUBN_DIRECTED_ROUTE ||
	    smp->method & UMAD_METHOD_RESP_MASK)
		return NULL;
	return smp;
}

/* Returns false unless it is a whole Get or Set that leaves the node. */
static bool read_form(const struct ib_user_mad *mad, size_t length, struct smp_form *form)
{
	const struct umad_smp *smp = request_in(mad, length);

	if (!smp || length != sizeof(*mad) + sizeof(*smp) ||
	    (smp->method != UMAD_METHOD_GET && smp->method != UMAD_METHOD_SET) || !smp->hop_cnt ||
	    smp->hop_cnt >= UMAD_SMP_MAX_HOPS)
		return false;
	*form = (struct smp_form){ .agent = mad->agent_id,
				   .qpn = mad->addr.qpn,
				   .lid = mad->addr.lid,
				   .status = smp->status,
				   .dr_slid = smp->dr_slid,
				   .dr_dlid = smp->dr_dlid,
				   .sl = mad->addr.sl,
				   .has_grh = mad->addr.grh_present,
				   .hop_ptr = smp->hop_ptr,
				   .first_hop = smp->initial_path[1] };
	return true;
}

bool precedent_covers(struct precedent *precedent, const void *message, size_t length)
{
	const struct umad_smp *smp = request_in(message, length);
	struct smp_form form;

	if (!smp || (uint32_t)be64toh(smp->tid) <= precedent->highest_tid)
		return false;
	precedent->highest_tid = be64toh(smp->tid);
	return precedent->is_set && read_form(message, length, &form) &&
	       !memcmp(&form, &precedent->form, sizeof(form));
}

void precedent_note_taken(struct precedent *precedent, const void *message, size_t length)
{
	precedent->is_set |= read_form(message, length, &precedent->form);
}
