/* Where the HTTP server listens, and which Host headers may name it. */
#ifndef SM_CONFIG_HTTP_ADDRESS_H
#define SM_CONFIG_HTTP_ADDRESS_H

#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"

struct http_address {
	char host[256]; /* an IPv6 address has no brackets */
	uint16_t port;	/* 0 for any that is free */
};

/* Reads PORT, :PORT, HOST:PORT or [IPV6]:PORT. The first two mean loopback. Returns 0 or -1. */
int http_address_parse(const char *text, struct http_address *address, struct error *err);

/*
 * Whether a Host header is an IP address, localhost, or among @names, which are separated by
 * commas or spaces. A page elsewhere could point any other name at us, and read the answers.
 */
bool http_host_is_allowed(const char *header, const char *names);

/* Whether a Host header is @machine's first label, alone or in any domain. */
bool http_host_is_machine(const char *header, const char *machine);

#endif
