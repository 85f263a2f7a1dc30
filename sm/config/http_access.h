/* Who may use the HTTP server, and its certificate. It never changes, so any thread may use it. */
#ifndef SM_CONFIG_HTTP_ACCESS_H
#define SM_CONFIG_HTTP_ACCESS_H

#include <gnutls/gnutls.h>

#include "sm/config/config.h"
#include "util/digest.h"

#define HTTP_NAME_MAX 64

/* Only the digest of a token is kept. */
struct http_token {
	char name[HTTP_NAME_MAX + 1];
	uint8_t digest[DIGEST_SIZE];
	bool is_read_only, is_short;
};

struct http_access {
	struct http_token *tokens;
	size_t num_tokens;
	bool has_api, requires_login, has_client_ca;
	char *allowed_hosts; /* may be NULL */
	uint64_t rate_limit;
	gnutls_certificate_credentials_t tls; /* NULL for plain HTTP */
	_Atomic int further_holders;
};

/* The files that the keys name; NULL where they name none, or one that cannot be read. */
struct http_files {
	const char *tokens, *certificate, *key, *client_ca;
};

/* What is wrong goes into @report. */
struct http_access *http_access_read(const struct sm_config *config, const struct http_files *files,
				     struct report *report);
struct http_access *http_access_hold(struct http_access *access);
/* Takes NULL too. */
void http_access_release(struct http_access *access);

/* NULL if there is none. The time that it takes does not depend on the tokens' contents. */
const struct http_token *http_access_find_token(const struct http_access *access,
						const void *secret, size_t size);

/* Whether the clients' CA vouches for this chain. If so, @name becomes its common name. */
bool http_access_knows_client(const struct http_access *access, const gnutls_datum_t *chain,
			      unsigned length, char name[static HTTP_NAME_MAX + 1]);

#endif
