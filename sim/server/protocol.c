/* The calling side of the server's protocol. The attach library links it, so it uses libc alone. */
#include "sim/server/protocol.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int protocol_connect(const char *path, int socket_flags)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd, error;

	if (strlen(path) >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	memcpy(address.sun_path, path, strlen(path));
	fd = socket(AF_UNIX, SOCK_STREAM | socket_flags, 0);
	if (fd < 0)
		return -errno;
	do
		error = connect(fd, (struct sockaddr *)&address, sizeof(address)) ? errno : 0;
	while (error == EINTR);
	if (!error)
		return fd;
	close(fd);
	return -error;
}

int protocol_receive(int fd, void *buffer, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t got = recv(fd, (char *)buffer + done, length - done, 0);

		if (got > 0)
			done += got;
		else if (got < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1);
		else if (!got || errno != EINTR)
			return -EIO;
	}
	return 0;
}

static int send_all(int fd, struct iovec parts[2])
{
	while (parts[0].iov_len || parts[1].iov_len) {
		ssize_t sent = sendmsg(fd, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 },
				       MSG_NOSIGNAL);

		if (sent < 0 && errno != EINTR)
			return -EIO;
		for (int i = 0; i < 2 && sent > 0; i++) {
			size_t used =
				(size_t)sent < parts[i].iov_len ? (size_t)sent : parts[i].iov_len;

			parts[i].iov_base = (char *)parts[i].iov_base + used;
			parts[i].iov_len -= used;
			sent -= (ssize_t)used;
		}
	}
	return 0;
}

int protocol_send(int fd, enum request request, const void *data, size_t length)
{
	struct frame frame = { request, length };
	struct iovec parts[] = { { &frame, sizeof(frame) }, { (void *)data, length } };

	return length > MESSAGE_MAX ? -ENOMEM : send_all(fd, parts);
}

int protocol_call(int fd, enum request request, const void *data, size_t length,
		  struct frame *reply)
{
	int result = protocol_send(fd, request, data, length);

	return result ? result : protocol_receive(fd, reply, sizeof(*reply));
}
