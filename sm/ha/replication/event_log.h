/* The master's latest events about the fabric, which each standby adds to its own database. */
#ifndef SM_HA_REPLICATION_EVENT_LOG_H
#define SM_HA_REPLICATION_EVENT_LOG_H

#include "sm/core/core.h"

/* Before anything is put into the store. */
struct event_log *event_log_create(struct core *core);
void event_log_destroy(struct event_log *log);

#endif
