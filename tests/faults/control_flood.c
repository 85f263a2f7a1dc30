/* Usage: control_flood DIR COUNT. Opens that many connections to weftd, and holds them all. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/state_dir.h"

int main(int argc, char **argv)
{
	static const char junk[8192] = "{\"command\":";
	unsigned long count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;

	for (unsigned long i = 0; i < count; i++) {
		int fd = state_dir_connect(argv[1], STATE_STATUS_SOCKET);

		if (fd < 0) {
			perror("connect");
			return EXIT_FAILURE;
		}
		/* Nothing, half a request, or one that is too long. The daemon may have hung up. */
		send(fd, junk, (size_t[]){ 0, 11, sizeof(junk) }[i % 3], MSG_NOSIGNAL);
	}
	puts("holding");
	fflush(stdout);
	pause();
	return EXIT_SUCCESS;
}
