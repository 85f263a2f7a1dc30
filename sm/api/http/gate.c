/* The login, the host name, the method and the rate, in that order. */
#include "sm/api/http/gate.h"

#include <microhttpd.h>
#include <nettle/base64.h>
#include <string.h>

#include "sm/config/http_address.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/loop.h"

#define refuse(why, status, ...) (error_format(why, __VA_ARGS__), status)

void http_gate_clear(struct http_gate *gate)
{
	uint64_t *paid_until;

	for (size_t cursor = 0; (paid_until = guid_map_next(&gate->allowances, &cursor));)
		free(paid_until);
	guid_map_clear(&gate->allowances);
}

const char *http_api_path(const char *path)
{
	static const char *const prefixes[] = { "/ufmRest", "/ufmRestV3" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		size_t length = strlen(prefixes[i]);

		if (!strncmp(path, prefixes[i], length) && (!path[length] || path[length] == '/'))
			return path + length;
	}
	return NULL;
}

/* The token is the password, whatever the user's name. */
static const struct http_token *find_by_pair(const struct http_access *access, const char *encoded)
{
	size_t size = BASE64_DECODE_LENGTH(strlen(encoded));
	uint8_t *pair = xmalloc(size + 1), *colon = NULL;
	const struct http_token *token = NULL;
	struct base64_decode_ctx decoder;

	base64_decode_init(&decoder);
	if (base64_decode_update(&decoder, &size, pair, strlen(encoded), encoded))
		colon = memchr(pair, ':', size);
	if (colon)
		token = http_access_find_token(access, colon + 1, pair + size - colon - 1);
	free(pair);
	return token;
}

/* Some clients put the token itself after "Basic". */
static const struct http_token *find_token(const struct http_access *access, const char *header)
{
	bool is_basic = !strncasecmp(header, "Basic ", strlen("Basic "));
	const struct http_token *as_it_is, *in_pair;

	if (is_basic || !strncasecmp(header, "Bearer ", strlen("Bearer ")))
		header += strcspn(header, " ");
	header += strspn(header, " ");
	as_it_is = http_access_find_token(access, header, strcspn(header, " \t"));
	in_pair = is_basic ? find_by_pair(access, header) : NULL;
	return as_it_is ? as_it_is : in_pair;
}

static int log_in(struct http_gate *gate, const struct http_access *access,
		  const struct http_head *head, uint64_t now_ns, struct http_caller *caller,
		  struct error *why)
{
	bool has_header = head->authorization && *head->authorization;
	const struct http_token *token;
	char name[HTTP_NAME_MAX + 1];

	if (!head->is_encrypted && !head->is_from_loopback)
		return refuse(
			why, MHD_HTTP_FORBIDDEN,
			"a token is taken only over HTTPS, or from this host's loopback; set http_tls_cert_file, and replace any token that was sent");
	if (!has_header &&
	    http_access_knows_client(access, head->certificates, head->num_certificates, name)) {
		line_format(&caller->who, "the certificate \"%s\"", name);
		caller->may_write = true;
		return 0;
	}
	if (!has_header)
		return refuse(why, MHD_HTTP_UNAUTHORIZED,
			      "this needs a token from http_token_file");
	token = find_token(access, head->authorization);
	if (token && (!token->is_short || head->is_from_loopback)) {
		line_format(&caller->who, "the token \"%s\"", token->name);
		caller->may_write = !token->is_read_only;
		return 0;
	}
	if (log_limit_allows(&gate->complaints, now_ns))
		log_warning("refused an HTTP request from %s: its token is wrong", head->peer);
	return refuse(why, MHD_HTTP_UNAUTHORIZED, "the token is wrong");
}

/*
 * Which domain this machine is in cannot be known from here. A page could have a browser ask under
 * a domain of its own, but no page can keep a browser from sending Accept-Language.
 */
static bool is_for_us(const struct http_gate *gate, const struct http_access *access,
		      const struct http_head *head)
{
	return http_host_is_allowed(head->host, gate->own_names) ||
	       (access->allowed_hosts && http_host_is_allowed(head->host, access->allowed_hosts)) ||
	       (http_host_is_machine(head->host, gate->machine) && !head->accept_language);
}

/* A caller may be a second ahead of its rate. */
static bool is_within_rate(struct http_gate *gate, const struct http_access *access,
			   const struct http_caller *caller, uint64_t now_ns)
{
	uint64_t key = hash_text(0, caller->who.text);
	uint64_t *paid_until;

	/* What was used up under another limit does not count against this one. */
	if (gate->rate_limit != access->rate_limit)
		http_gate_clear(gate);
	gate->rate_limit = access->rate_limit;
	paid_until = guid_map_get(&gate->allowances, key);
	if (!paid_until)
		guid_map_put(&gate->allowances, key, paid_until = xcalloc(1, sizeof(*paid_until)));
	if (*paid_until >= now_ns + NS_PER_SEC)
		return false;
	*paid_until = MAX(*paid_until, now_ns) + NS_PER_SEC / access->rate_limit;
	return true;
}

static int check_write(const struct http_head *head, const struct http_caller *caller,
		       struct error *why)
{
	if (!http_api_path(head->path))
		return refuse(why, MHD_HTTP_METHOD_NOT_ALLOWED, "this page can only be read");
	if (!caller->may_write)
		return refuse(why, MHD_HTTP_FORBIDDEN, "%s is read-only", caller->who.text);
	/* A browser that has logged in for the map adds the token for any page that asks. */
	if (head->origin)
		return refuse(
			why, MHD_HTTP_FORBIDDEN,
			"nothing can be changed from a web page, and this request has an Origin header");
	return 0;
}

int http_gate_admit(struct http_gate *gate, const struct http_access *access,
		    const struct http_head *head, uint64_t now_ns, struct http_caller *caller,
		    struct error *why)
{
	bool is_api = http_api_path(head->path);
	int status = 0;

	*caller = (struct http_caller){ 0 };
	if (!head->host)
		return refuse(why, MHD_HTTP_BAD_REQUEST, "the request has no Host header");
	if (is_api && !access->has_api)
		return refuse(why, MHD_HTTP_FORBIDDEN,
			      "the REST API is off until weftd is given http_token_file");
	if (is_api || access->requires_login)
		status = log_in(gate, access, head, now_ns, caller, why);
	else if (!is_for_us(gate, access, head))
		status = refuse(
			why, MHD_HTTP_FORBIDDEN,
			"this weftd does not answer to that host name; use its IP address, or add the name to http_allowed_hosts");
	if (!status && strcmp(head->method, "GET") != 0 && strcmp(head->method, "HEAD") != 0)
		status = check_write(head, caller, why);
	if (!status && is_api && !is_within_rate(gate, access, caller, now_ns))
		status = refuse(why, MHD_HTTP_TOO_MANY_REQUESTS,
				"%s asks more than %u times a second; see http_rate_limit",
				caller->who.text, (unsigned)access->rate_limit);
	return status;
}
