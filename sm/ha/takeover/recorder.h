/*
 * While ports keep the partitions that they were found with, each that the master meets is listed
 * in the policy. So it gets its keys back after a reboot, whichever manager is master by then.
 */
#ifndef SM_HA_TAKEOVER_RECORDER_H
#define SM_HA_TAKEOVER_RECORDER_H

#include "sm/ha/ha.h"

struct recorder *recorder_create(struct ha *ha);
void recorder_destroy(struct recorder *recorder);

#endif
