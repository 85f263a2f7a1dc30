/* Decides what pace each job is to have, and finds its flows the paths for it. */
#ifndef ROUTING_ENGINE_JOBS_SHARE_H
#define ROUTING_ENGINE_JOBS_SHARE_H

#include "routing/engine/jobs/traffic.h"

/*
 * Places the flows that have no path. A job gives up pace only to one that would otherwise be
 * slower than it then is. If @jobs may gain, running flows also move if that speeds up a job and
 * slows down none.
 */
void share_links(struct traffic *traffic, const struct route_jobs *jobs);

#endif
