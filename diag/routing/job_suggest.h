/* weft job suggest: the free hosts that lie closest together. */
#ifndef DIAG_ROUTING_JOB_SUGGEST_H
#define DIAG_ROUTING_JOB_SUGGEST_H

#include "diag/command.h"

/* @among is a host list, and @from a topology file; either may be NULL. Returns the exit status. */
int job_suggest(const struct invocation *call, size_t count, const char *among, const char *from);

#endif
