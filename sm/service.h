/* What weftd owes the machine that it runs on: word to systemd, and an eye on its other ports. */
#ifndef SM_SERVICE_H
#define SM_SERVICE_H

#include "sm/manager.h"

struct service;

/* Says that the daemon is ready, and from then on keeps its status and the watchdog fed. */
struct service *service_start(struct loop *loop, struct manager *sm);

/* Says that the daemon is stopping. */
void service_stop(struct service *service);

#endif
