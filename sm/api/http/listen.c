/* Looks the address up, binds it, and tries again on a timer. */
#include "sm/api/http/listen.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/log.h"

#define RETRY_TIME (2 * NS_PER_SEC)

/* A job has this to itself, and may outlive its owner. */
struct lookup {
	struct http_listen *owner;
	struct http_address address;
	int flags, code;
	struct addrinfo *found;
};

struct http_listen {
	struct loop *loop;
	struct http_address address;
	void (*listening)(int fd, void *arg);
	void *arg;
	struct timer retry;
	struct job *job;
	struct error trouble;
	bool has_warned;
};

static void look_up(void *arg)
{
	struct lookup *lookup = arg;
	struct addrinfo hints = { .ai_flags = lookup->flags, .ai_socktype = SOCK_STREAM };
	char port[NI_MAXSERV];

	snprintf(port, sizeof(port), "%u", lookup->address.port);
	lookup->code = getaddrinfo(lookup->address.host, port, &hints, &lookup->found);
}

static void free_lookup(void *arg)
{
	struct lookup *lookup = arg;

	if (!lookup->code)
		freeaddrinfo(lookup->found);
	free(lookup);
}

/* An IPoIB address appears only once the fabric is up, so an absent one is bound too. */
static int bind_freely(int fd, const struct addrinfo *at, const char *host)
{
	if (!bind(fd, at->ai_addr, at->ai_addrlen))
		return 0;
	if (errno != EADDRNOTAVAIL ||
	    setsockopt(fd, IPPROTO_IP, IP_FREEBIND, &(int){ 1 }, sizeof(int)))
		return -1;
	log_warning(
		"this host does not have the address %s yet; the map and /metrics will answer once it has",
		host);
	return bind(fd, at->ai_addr, at->ai_addrlen);
}

static int open_socket(const struct lookup *lookup, struct error *err)
{
	const struct http_address *address = &lookup->address;
	int fd;

	if (lookup->code || !lookup->found)
		return error_set(err, "cannot look up %s: %s", address->host,
				 gai_strerror(lookup->code));
	fd = socket(lookup->found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
	    !bind_freely(fd, lookup->found, address->host) && !listen(fd, SOMAXCONN))
		return fd;
	error_format(err, "cannot listen on %s port %u: %s", address->host, address->port,
		     strerror(errno));
	if (fd >= 0)
		close(fd);
	return -1;
}

static void on_looked_up(void *arg)
{
	struct http_listen *self = ((struct lookup *)arg)->owner;
	struct error why;
	int fd = open_socket(arg, &why);

	self->job = NULL;
	free_lookup(arg);
	if (fd >= 0) {
		self->listening(fd, self->arg);
		return;
	}
	error_format(&self->trouble,
		     "%s; there is no map and no /metrics until that or http_address is put right",
		     why.text);
	if (!self->has_warned)
		log_warning("%s", self->trouble.text);
	self->has_warned = true;
	timer_start(&self->retry, RETRY_TIME);
}

static void try_to_listen(void *arg)
{
	struct http_listen *self = arg;
	struct lookup *lookup = xmalloc(sizeof(*lookup));

	*lookup =
		(struct lookup){ .owner = self, .address = self->address, .flags = AI_NUMERICHOST };
	look_up(lookup);
	if (!lookup->code) {
		on_looked_up(lookup);
		return;
	}
	lookup->flags = 0;
	self->job = job_start(self->loop, look_up, on_looked_up, lookup);
}

struct http_listen *http_listen_start(struct loop *loop, const struct http_address *address,
				      void (*listening)(int fd, void *arg), void *arg)
{
	struct http_listen *self = xmalloc(sizeof(*self));

	*self = (struct http_listen){
		.loop = loop, .address = *address, .listening = listening, .arg = arg
	};
	error_format(&self->trouble, "still looking up %s; there is no map and no /metrics yet",
		     address->host);
	timer_init(&self->retry, loop, try_to_listen, self);
	try_to_listen(self);
	return self;
}

void http_listen_stop(struct http_listen *self)
{
	if (self->job)
		job_abandon(self->job, free_lookup);
	timer_stop(&self->retry);
	free(self);
}

const char *http_listen_trouble(const struct http_listen *self)
{
	return self->trouble.text;
}
