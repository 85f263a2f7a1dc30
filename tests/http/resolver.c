/*
 * Preloaded, it is the whole name service. The name slow.test stands for 127.0.0.1, but its look-up
 * blocks while the file $RESOLVER_GATE exists. Every other name is unknown.
 */
#include <dlfcn.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int getaddrinfo(const char *name, const char *service, const struct addrinfo *req,
		struct addrinfo **pai)
{
	__typeof__(getaddrinfo) *real = (__typeof__(getaddrinfo) *)dlsym(RTLD_NEXT, "getaddrinfo");
	const char *gate = getenv("RESOLVER_GATE");
	struct addrinfo hints = *req;

	if (gate && !strcmp(name, "slow.test") && !(hints.ai_flags & AI_NUMERICHOST)) {
		while (!access(gate, F_OK))
			usleep(10000);
		name = "127.0.0.1";
	}
	hints.ai_flags |= AI_NUMERICHOST;
	return real(name, service, &hints, pai);
}
