/*
 * Leaves of a tree that are short of uplinks. Nothing says how many a leaf should have, so it is
 * compared with the usual leaf of its size; one with fewer hosts may rightly have fewer uplinks.
 */
#ifndef ROUTING_REPORT_UPLINKS_H
#define ROUTING_REPORT_UPLINKS_H

#include "fabric/health/exam.h"

/* What has been measured of the switches. Start with NULL. */
struct uplink_survey;

void check_uplinks(struct exam *exam);

/* The same for a fabric in which only @touched has changed since *@survey, which it updates. */
void check_uplinks_again(struct exam *exam, struct uplink_survey **survey,
			 const struct node_set *touched);
void uplink_survey_free(struct uplink_survey *survey);

#endif
