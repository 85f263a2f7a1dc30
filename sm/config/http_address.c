/* Parses listening addresses and Host headers. */
#include "sm/config/http_address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "util/text.h"

#define DIGITS	   "0123456789"
#define NAME_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS ".-_"
#define SEPARATORS ", \t"

static bool is_address(int family, const char *text)
{
	struct in6_addr bytes;

	return inet_pton(family, text, &bytes) == 1;
}

/* Copies the host that @text starts with, perhaps none. Returns what follows it, or NULL. */
static const char *take_host(const char *text, struct http_address *address)
{
	bool bracketed = *text == '[';
	size_t length = bracketed ? strcspn(text + 1, "]") : strspn(text, NAME_CHARS);

	if (length >= sizeof(address->host))
		return NULL;
	snprintf(address->host, sizeof(address->host), "%.*s", (int)length, text + bracketed);
	if (!bracketed)
		return text + length;
	return text[length + 1] && is_address(AF_INET6, address->host) ? text + length + 2 : NULL;
}

static bool take_port(const char *text, struct http_address *address)
{
	uint64_t port;

	if (text[strspn(text, DIGITS)] || !text_to_number(text, UINT16_MAX, &port))
		return false;
	address->port = port;
	return true;
}

int http_address_parse(const char *text, struct http_address *address, struct error *err)
{
	*address = (struct http_address){ 0 };
	if (!take_port(text, address)) {
		const char *rest = take_host(text, address);

		if (!rest || *rest != ':' || !take_port(rest + 1, address))
			return error_set(
				err,
				"\"%.80s\" is not PORT, HOST:PORT or [IPV6]:PORT with a port up to 65535, such as 9315 or 0.0.0.0:9315",
				text);
	}
	if (!address->host[0])
		snprintf(address->host, sizeof(address->host), "127.0.0.1");
	return 0;
}

static bool is_listed(const char *host, const char *names)
{
	for (size_t length; *(names += strspn(names, SEPARATORS)); names += length) {
		length = strcspn(names, SEPARATORS);
		if (length == strlen(host) && !strncasecmp(names, host, length))
			return true;
	}
	return false;
}

static bool read_header(const char *header, struct http_address *given)
{
	const char *rest = take_host(header, given);

	return rest && (!*rest || (*rest == ':' && take_port(rest + 1, given)));
}

bool http_host_is_machine(const char *header, const char *machine)
{
	size_t length = strcspn(machine, ".");
	struct http_address given;

	return length && read_header(header, &given) && strcspn(given.host, ".") == length &&
	       !strncasecmp(given.host, machine, length);
}

bool http_host_is_allowed(const char *header, const char *names)
{
	struct http_address given;

	if (!read_header(header, &given))
		return false;
	return is_address(AF_INET, given.host) || is_address(AF_INET6, given.host) ||
	       !strcasecmp(given.host, "localhost") || is_listed(given.host, names);
}
