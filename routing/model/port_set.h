/* A set of port numbers. */
#ifndef ROUTING_MODEL_PORT_SET_H
#define ROUTING_MODEL_PORT_SET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PORT_SET_WORDS 4
struct port_set {
	uint64_t words[PORT_SET_WORDS];
};

static inline bool port_set_has(const struct port_set *set, unsigned port)
{
	return set->words[port / 64] >> port % 64 & 1;
}

static inline void port_set_add(struct port_set *set, unsigned port)
{
	set->words[port / 64] |= 1ULL << port % 64;
}

static inline void port_set_remove(struct port_set *set, unsigned port)
{
	set->words[port / 64] &= ~(1ULL << port % 64);
}

/* A walk through a port set, lowest member first. Start it zeroed. */
struct port_cursor {
	uint64_t rest;
	unsigned word; /* the next to load */
};

/* The next member, or -1. */
static inline int port_set_next(const struct port_set *set, struct port_cursor *cursor)
{
	int bit;

	while (!cursor->rest) {
		if (cursor->word == PORT_SET_WORDS)
			return -1;
		cursor->rest = set->words[cursor->word++];
	}
	bit = __builtin_ctzll(cursor->rest);
	cursor->rest &= cursor->rest - 1;
	return (cursor->word - 1) * 64 + bit;
}

#define for_each_in_port_set(port, set)                                                            \
	for (struct port_cursor port##_cursor = { 0 }, *port##_once = &port##_cursor; port##_once; \
	     port##_once = NULL)                                                                   \
		for (int(port); ((port) = port_set_next(set, &port##_cursor)) >= 0;)

#endif
