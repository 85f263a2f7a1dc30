/* Decides from a request's head who is asking, and whether they may. It touches no socket. */
#ifndef SM_API_HTTP_GATE_H
#define SM_API_HTTP_GATE_H

#include "sm/config/http_access.h"
#include "util/guid_map.h"
#include "util/log.h"

/* Headers that are absent are NULL. */
struct http_head {
	const char *method, *path;
	const char *host, *authorization, *origin, *accept_language;
	const char *peer; /* its address, for the log */
	bool is_from_loopback, is_encrypted;
	const gnutls_datum_t *certificates;
	unsigned num_certificates;
};

struct http_caller {
	struct line who; /* such as: the token "k8s". Empty if it has not logged in. */
	bool may_write;
};

/* For one thread. It starts zeroed, but for the names. */
struct http_gate {
	const char *machine, *own_names;
	struct guid_map allowances; /* by caller */
	uint64_t rate_limit;	    /* that they were counted under */
	struct log_limit complaints;
};

void http_gate_clear(struct http_gate *gate);

/* What follows /ufmRest or /ufmRestV3; NULL for any other path. */
const char *http_api_path(const char *path);

/* Returns 0, or the status with which to refuse, and the reason. */
int http_gate_admit(struct http_gate *gate, const struct http_access *access,
		    const struct http_head *head, uint64_t now_ns, struct http_caller *caller,
		    struct error *why);

#endif
