/* The stored and replicated form of the jobs. */
#ifndef ROUTING_MODEL_JOB_PACK_H
#define ROUTING_MODEL_JOB_PACK_H

#include "routing/model/job.h"
#include "util/pack.h"

void jobs_pack(struct packer *out, const struct route_jobs *jobs);

/* Fills the empty @jobs. Returns false, and leaves them empty, if the bytes are damaged. */
bool jobs_unpack(struct unpacker *in, struct route_jobs *jobs);

#endif
