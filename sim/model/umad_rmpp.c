/* What the kernel's RMPP receiver keeps from an agent. */
#include "sim/model/umad_private.h"

#include "util/alloc.h"

/* For this long after a transfer, another like it is acknowledged but not delivered. */
#define TRANSFER_MEMORY_NS (10 * NS_PER_SEC)

struct transfer {
	STAILQ_ENTRY(transfer) link;
	uint64_t forgotten_at, tid;
	uint32_t source_qp;
	uint16_t slid;
	uint8_t mgmt_class, method;
};

void transfers_forget(struct umad_agent *agent, uint64_t until)
{
	struct transfer *oldest;

	while ((oldest = STAILQ_FIRST(&agent->transfers)) && oldest->forgotten_at <= until) {
		STAILQ_REMOVE_HEAD(&agent->transfers, link);
		free(oldest);
	}
}

static bool is_whole(const struct packet *packet)
{
	const struct umad_rmpp_hdr *rmpp = &packet->rmpp.rmpp_hdr;

	return rmpp->rmpp_version == UMAD_RMPP_VERSION && rmpp->rmpp_type == RMPP_TYPE_DATA &&
	       !rmpp->rmpp_status && be32toh(rmpp->seg_num) == 1 &&
	       rmpp->rmpp_rtime_flags & RMPP_FLAG_FIRST &&
	       (rmpp->rmpp_rtime_flags & RMPP_FLAG_LAST || packet->length > MAD_SIZE);
}

static bool is_remembered(const struct umad_agent *agent, const struct transfer *fresh)
{
	const struct transfer *old;

	STAILQ_FOREACH(old, &agent->transfers, link)
		if (old->tid == fresh->tid && old->source_qp == fresh->source_qp &&
		    old->slid == fresh->slid && old->mgmt_class == fresh->mgmt_class &&
		    old->method == fresh->method)
			return true;
	return false;
}

bool transfer_admit(struct umad_agent *agent, const struct packet *packet)
{
	uint64_t now = loop_now(sim_of(packet->at)->loop);
	struct transfer transfer = { .forgotten_at = now + TRANSFER_MEMORY_NS,
				     .tid = packet->header.tid,
				     .source_qp = packet->envelope.source_qp,
				     .slid = packet->envelope.slid,
				     .mgmt_class = packet->header.mgmt_class,
				     .method = packet->header.method };
	struct transfer *kept;

	if (!agent->registration.rmpp_version ||
	    !(packet->rmpp.rmpp_hdr.rmpp_rtime_flags & UMAD_RMPP_FLAG_ACTIVE))
		return true;
	if (!is_whole(packet)) {
		refusal("rmpp", packet->from, packet->at,
			"a MAD has the Active flag, but is no whole transfer");
		return false;
	}
	transfers_forget(agent, now);
	if (is_remembered(agent, &transfer)) {
		refusal("rmpp", packet->from, packet->at,
			"a transfer has the TID of one that has just ended");
		return false;
	}
	kept = xmemdup(&transfer, sizeof(transfer));
	STAILQ_INSERT_TAIL(&agent->transfers, kept, link);
	return true;
}
