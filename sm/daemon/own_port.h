/*
 * The port that weftd works through. A state folder belongs to the subnet that it has seen. So
 * unless the settings name another port, weftd stays with the one through which it saw that subnet.
 * If that port is not there, it takes only one that leads into the same subnet.
 */
#ifndef SM_DAEMON_OWN_PORT_H
#define SM_DAEMON_OWN_PORT_H

#include "db/store.h"
#include "mad/local_port.h"
#include "sm/config/config.h"

enum own_port_outcome {
	OWN_PORT_CHOSEN,
	OWN_PORT_FOR_NOW, /* it has no link, and any other that gets one first will be better */
	OWN_PORT_AWAITED, /* no port leads into the state folder's subnet; see the error */
	OWN_PORT_FAILED,
};

/* Before anything is put into @store. It may wait for a few SMPs, so no manager may be running. */
enum own_port_outcome own_port_choose(const struct sm_config *config, struct store *store,
				      struct port_choice *choice, struct error *err);

/* Fails if no local port could do, whatever the state folder holds. */
int own_port_check_any(const struct sm_config *config, struct error *err);

/* Fails if another subnet manager answers on the port. */
int own_port_check_free(const struct sm_config *config, const struct port_choice *choice,
			struct error *err);

/*
 * Looks at the local ports every second, off the loop, until one that the settings allow has link.
 * Then calls @found with its GUID, which may stop the watch.
 */
struct link_watch *link_watch_start(struct loop *loop, const struct sm_config *config,
				    void (*found)(uint64_t guid, void *arg), void *arg);
void link_watch_stop(struct link_watch *watch);

#endif
