/*
 * The preloaded library's umad descriptors. Each is a real socket on which the server writes what
 * arrives, so that poll and epoll work. A second, hidden socket carries write() and ioctl(), which
 * wait for the server's verdict as they would for the kernel's. That wait would be most of what an
 * SMP costs, so it is left out where the verdict is known.
 */

/* These would rename or inline the functions that are defined here. */
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#undef _FORTIFY_SOURCE

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <rdma/ib_user_mad.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sim/attach/attach.h"
#include "sim/attach/precedent.h"

#define MAX_DESCRIPTORS 65536
#define SEGMENT_SIZE	256

struct descriptor {
	int control;
	struct precedent precedent;
	size_t header_size; /* the short header until the program asks for P_Key indexes */
	bool used;
	pthread_mutex_t calling, reading;
};

static struct descriptor *_Atomic descriptors[MAX_DESCRIPTORS];

static struct descriptor *descriptor_of(int fd)
{
	return fd >= 0 && fd < MAX_DESCRIPTORS ? descriptors[fd] : NULL;
}

static ssize_t with_errno(ssize_t result)
{
	if (result >= 0)
		return result;
	errno = (int)-result;
	return -1;
}

/* A thread must not be cancelled halfway through a message. Returns what unlock() needs. */
static int lock(pthread_mutex_t *mutex)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(mutex);
	return cancel_state;
}

static void unlock(pthread_mutex_t *mutex, int cancel_state)
{
	pthread_mutex_unlock(mutex);
	pthread_setcancelstate(cancel_state, NULL);
}

static int call(int fd, enum request request, const void *data, size_t length)
{
	struct frame reply;
	int error = protocol_call(fd, request, data, length, &reply);

	return error ? error : reply.code;
}

static int call_locked(struct descriptor *descriptor, enum request request, const void *data,
		       size_t length)
{
	int cancel_state = lock(&descriptor->calling);
	int result = call(descriptor->control, request, data, length);

	descriptor->precedent.is_set = false;
	unlock(&descriptor->calling, cancel_state);
	return result;
}

static int write_message(struct descriptor *descriptor, const void *message, size_t length)
{
	int result;

	if (precedent_covers(&descriptor->precedent, message, length))
		return protocol_send(descriptor->control, REQUEST_POST, message, length);
	result = call(descriptor->control, REQUEST_WRITE, message, length);
	if (result >= 0)
		precedent_note_taken(&descriptor->precedent, message, length);
	return result;
}

static int listen_to(int control, int32_t token, int flags)
{
	struct path_request unused;
	int fd = attach_connect("", &unused, flags & O_CLOEXEC ? SOCK_CLOEXEC : 0);
	struct descriptor *descriptor = NULL;

	if (fd < 0)
		return fd;
	if (fd >= MAX_DESCRIPTORS || call(fd, REQUEST_LISTEN, &token, sizeof(token)) ||
	    !(descriptor = malloc(sizeof(*descriptor)))) {
		close(fd);
		return -ENXIO;
	}
	fcntl(fd, F_SETFL, flags & O_NONBLOCK);
	*descriptor = (struct descriptor){
		.control = control,
		.header_size = sizeof(struct ib_user_mad_hdr_old),
		.calling = PTHREAD_MUTEX_INITIALIZER,
		.reading = PTHREAD_MUTEX_INITIALIZER,
	};
	descriptors[fd] = descriptor;
	return fd;
}

int attach_open_device(const char *path, int flags)
{
	bool is_issm = strstr(path, "issm");
	struct path_request request;
	int fd = attach_connect(path, &request, !is_issm || flags & O_CLOEXEC ? SOCK_CLOEXEC : 0);
	int result;

	if (fd < 0)
		return (int)with_errno(-ENXIO);
	request.nonblocking = flags & O_NONBLOCK;
	result = call(fd, REQUEST_OPEN, &request, sizeof(request));
	/* To hold issm is to keep its connection open. */
	if (result >= 0)
		result = is_issm ? fd : listen_to(fd, result, flags);
	if (result < 0)
		close(fd);
	return (int)with_errno(result);
}

/* Looks at the next message's header and first segment, and leaves them queued. */
static ssize_t peek(int fd, struct ib_user_mad_hdr *header, char *segment)
{
	struct iovec parts[] = { { header, sizeof(*header) }, { segment, SEGMENT_SIZE } };
	ssize_t got;

	do {
		got = recvmsg(fd, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 },
			      MSG_PEEK | MSG_DONTWAIT);
		if (got <= 0)
			return got ? -errno : -EIO;
		if ((size_t)got >= sizeof(*header) &&
		    (size_t)got >= MIN(header->length, sizeof(*header) + SEGMENT_SIZE))
			return 0;
		/* The rest is on its way, unless the server has gone. */
	} while (poll(&(struct pollfd){ .fd = fd, .events = POLLRDHUP }, 1, 1) <= 0);
	return -EIO;
}

/* As the kernel: too little room for the first segment is EINVAL, for the rest ENOSPC. */
static ssize_t read_message(const struct descriptor *descriptor, int fd, char *buffer, size_t room)
{
	size_t header_size = descriptor->header_size, length, seen;
	struct ib_user_mad_hdr header;
	char segment[SEGMENT_SIZE], copy[sizeof(header) + SEGMENT_SIZE];
	ssize_t error = peek(fd, &header, segment);

	if (error)
		return error;
	length = header.length - sizeof(header);
	if (room < header_size + MIN(length, SEGMENT_SIZE))
		return -EINVAL;
	header.length = header_size + length;
	memcpy(buffer, &header, header_size);
	memcpy(buffer + header_size, segment, MIN(length, SEGMENT_SIZE));
	if (room < header_size + length)
		return -ENOSPC;
	/* What was seen is all there, and is taken in one call. */
	seen = MIN(length, SEGMENT_SIZE);
	if (protocol_receive(fd, copy, sizeof(header) + seen) ||
	    protocol_receive(fd, buffer + header_size + seen, length - seen))
		return -EIO;
	return (ssize_t)(header_size + length);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
EXPORT ssize_t read(int fd, void *buffer, size_t room)
{
	struct descriptor *descriptor = descriptor_of(fd);
	ssize_t result;

	if (!descriptor)
		return NEXT(read)(fd, buffer, room);
	for (;;) {
		int cancel_state = lock(&descriptor->reading);

		result = read_message(descriptor, fd, buffer, room);
		unlock(&descriptor->reading, cancel_state);
		if (result != -EAGAIN || fcntl(fd, F_GETFL) & O_NONBLOCK)
			return with_errno(result);
		if (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1) < 0)
			return -1;
	}
}

EXPORT ssize_t write(int fd, const void *buffer, size_t length)
{
	struct descriptor *descriptor = descriptor_of(fd);
	size_t gap;
	char *widened;
	int cancel_state, result;

	if (!descriptor)
		return NEXT(write)(fd, buffer, length);
	if (length < descriptor->header_size)
		return with_errno(-EINVAL);
	gap = sizeof(struct ib_user_mad_hdr) - descriptor->header_size;
	widened = calloc(1, length + gap);
	if (!widened)
		return -1;
	memcpy(widened, buffer, descriptor->header_size);
	memcpy(widened + sizeof(struct ib_user_mad_hdr),
	       (const char *)buffer + descriptor->header_size, length - descriptor->header_size);
	cancel_state = lock(&descriptor->calling);
	result = write_message(descriptor, widened, length + gap);
	unlock(&descriptor->calling, cancel_state);
	free(widened);
	return with_errno(result < 0 ? result : (ssize_t)length);
}

static int register_agent(struct descriptor *descriptor, struct ib_user_mad_reg_req2 *request)
{
	struct agent_request wanted = { { request->method_mask[0], request->method_mask[1] },
					request->qpn,
					request->oui,
					request->mgmt_class,
					request->mgmt_class_version,
					request->rmpp_version };
	int agent;

	/* The only flag asks to do RMPP in user space. Programs learn what is offered this way. */
	if (request->flags) {
		request->flags = 0;
		return -EINVAL;
	}
	agent = call_locked(descriptor, REQUEST_REGISTER, &wanted, sizeof(wanted));
	if (agent < 0)
		return agent;
	request->id = agent;
	descriptor->used = true;
	return 0;
}

static int register_old_style(struct descriptor *descriptor, struct ib_user_mad_reg_req *old)
{
	struct ib_user_mad_reg_req2 request = {
		.qpn = old->qpn,
		.mgmt_class = old->mgmt_class,
		.mgmt_class_version = old->mgmt_class_version,
		.oui = old->oui[0] << 16 | old->oui[1] << 8 | old->oui[2],
		.rmpp_version = old->rmpp_version,
	};
	int result;

	memcpy(request.method_mask, old->method_mask, sizeof(request.method_mask));
	result = register_agent(descriptor, &request);
	old->id = request.id;
	return result;
}

static int control(struct descriptor *descriptor, unsigned command, void *argument)
{
	switch (command) {
	case IB_USER_MAD_ENABLE_PKEY:
		if (descriptor->used)
			return -EINVAL;
		descriptor->header_size = sizeof(struct ib_user_mad_hdr);
		return 0;
	case IB_USER_MAD_REGISTER_AGENT:
		return register_old_style(descriptor, argument);
	case IB_USER_MAD_REGISTER_AGENT2:
		if (!descriptor->used)
			descriptor->header_size = sizeof(struct ib_user_mad_hdr);
		return register_agent(descriptor, argument);
	case IB_USER_MAD_UNREGISTER_AGENT:
		return call_locked(descriptor, REQUEST_UNREGISTER, argument, sizeof(uint32_t));
	default:
		return -ENOTTY;
	}
}

EXPORT int ioctl(int fd, unsigned long command, ...)
{
	struct descriptor *descriptor = descriptor_of(fd);
	void *argument;
	va_list more;

	va_start(more, command);
	argument = va_arg(more, void *);
	va_end(more);
	if (!descriptor)
		return NEXT(ioctl)(fd, command, argument);
	return (int)with_errno(control(descriptor, command, argument));
}

EXPORT int close(int fd)
{
	struct descriptor *descriptor = descriptor_of(fd);

	if (descriptor) {
		descriptors[fd] = NULL;
		NEXT(close)(descriptor->control);
		free(descriptor);
	}
	return NEXT(close)(fd);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
