/* Shared by the two halves of the library that weft-sim exec preloads. */
#ifndef SIM_ATTACH_ATTACH_H
#define SIM_ATTACH_ATTACH_H

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "sim/server/protocol.h"

#define EXPORT __attribute__((visibility("default")))

/* The function that @name would have been without this library. */
#define NEXT(name)                                       \
	({                                               \
		static void *_Atomic found;              \
		if (!found)                              \
			found = dlsym(RTLD_NEXT, #name); \
		(__typeof__(&(name)))found;              \
	})

/* Fills @request for @path and connects to the server. Returns the socket or a negative errno. */
int attach_connect(const char *path, struct path_request *request, int socket_flags);

/* open() for a umad or issm device. */
int attach_open_device(const char *path, int flags);

#endif
