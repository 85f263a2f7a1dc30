/* Registered services, with their leases and keys. */
#ifndef SM_SA_SERVICES_H
#define SM_SA_SERVICES_H

#include "sm/sa/private.h"
#include "util/digest.h"

/* A key is stored and replicated as its digest, so after a restart it cannot be shown. */
struct service {
	struct service_record record;	 /* its lease is the one granted */
	uint8_t key_digest[DIGEST_SIZE]; /* zeros for no key */
	int64_t expires_ms;		 /* on the wall clock; 0 for never */
	LIST_ENTRY(service) of_port;
	struct sa *sa;
	struct sa_port *port; /* which offers it */
	struct timer lease;
	size_t slot;
};

void service_key_digest(const uint8_t key[SERVICE_KEY_SIZE], uint8_t digest[DIGEST_SIZE]);

/* Adds a service, or replaces the one with its ID, GID and P_Key. */
void service_put(struct sa *sa, struct sa_port *port, const struct service_record *record,
		 const uint8_t key_digest[DIGEST_SIZE], int64_t expires_ms);

void services_drop(struct sa *sa, struct sa_port *port);

#endif
