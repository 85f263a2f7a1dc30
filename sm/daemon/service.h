/* What weftd owes the machine that it runs on: word to systemd, and an eye on its other ports. */
#ifndef SM_DAEMON_SERVICE_H
#define SM_DAEMON_SERVICE_H

#include "sm/daemon/manager.h"

struct service;

/* Says that the daemon is ready. Call service_follow() next. */
struct service *service_start(struct loop *loop);

/* From now on feeds the watchdog, and gives @sm's status; or if that is NULL, @why_none. */
void service_follow(struct service *service, struct manager *sm, const char *why_none);

/* Says that the daemon is stopping. */
void service_stop(struct service *service);

#endif
