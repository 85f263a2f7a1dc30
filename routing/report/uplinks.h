/*
 * Leaves of a tree that are short of uplinks. Nothing says how many a leaf should have, so it is
 * compared with the usual leaf of its size; one with fewer hosts may rightly have fewer uplinks.
 */
#ifndef ROUTING_REPORT_UPLINKS_H
#define ROUTING_REPORT_UPLINKS_H

#include "fabric/health/exam.h"

void check_uplinks(struct exam *exam);

#endif
