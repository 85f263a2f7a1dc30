/*
 * Asks the SA for paths from the local port to random LIDs, 16 at a time, and prints the answers a
 * second, how many were not paths, and the slowest in seconds. With a pause it asks for one at a
 * time, which leaves the processors to what is being measured, and SIGTERM ends it early.
 *
 * Usage: sa-storm SECONDS TOP_LID [PAUSE_MICROSECONDS]
 */
#include <err.h>
#include <infiniband/umad.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "mad/gmp.h"
#include "mad/sa_records.h"
#include "util/alloc.h"
#include "util/rng.h"

#define WINDOW	    16
#define PATIENCE_MS 60000
#define BY_LIDS	    0x30

struct storm {
	umad_port_t port;
	int fd, agent;
	void *umad;
	unsigned top_lid, pause_us;
	struct rng rng;
	uint32_t serial;
	uint64_t sent_at[WINDOW];
};

/* A TID tells its slot. */
static void ask(struct storm *storm, unsigned slot)
{
	uint8_t *mad = umad_get_mad(storm->umad);

	mad_header_encode(&(struct mad_header){ .base_version = UMAD_BASE_VERSION,
						.mgmt_class = UMAD_CLASS_SUBN_ADM,
						.class_version = UMAD_SA_CLASS_VERSION,
						.method = UMAD_METHOD_GET,
						.tid = ++storm->serial * WINDOW + slot,
						.attribute = UMAD_SA_ATTR_PATH_REC },
			  mad);
	sa_header_encode(&(struct sa_header){ .mask = BY_LIDS }, mad);
	path_record_encode(
		&(struct path_record){ .slid = storm->port.base_lid,
				       .dlid = 1 + rng_below(&storm->rng, storm->top_lid) },
		mad + SA_HEADER_SIZE);
	umad_set_addr(storm->umad, storm->port.sm_lid, GMP_QP, storm->port.sm_sl, UMAD_QKEY);
	storm->sent_at[slot] = monotonic_ns();
	if (umad_send(storm->fd, storm->agent, storm->umad, MAD_SIZE, PATIENCE_MS, 0) < 0)
		errx(EXIT_FAILURE, "cannot send");
}

/* The signal is blocked, so that it interrupts no reading. */
static bool is_told_to_end(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGTERM);
}

static void run(struct storm *storm, uint64_t duration)
{
	unsigned window = storm->pause_us ? 1 : WINDOW;
	uint64_t start = monotonic_ns(), answers = 0, failures = 0, slowest = 0, now = start;

	for (unsigned slot = 0; slot < window; slot++)
		ask(storm, slot);
	for (unsigned waiting = window; waiting; answers++) {
		struct mad_header header;
		int length = MAD_SIZE;

		if (umad_recv(storm->fd, storm->umad, &length, PATIENCE_MS) < 0)
			errx(EXIT_FAILURE, "the SA does not answer");
		now = monotonic_ns();
		mad_header_decode(umad_get_mad(storm->umad), &header);
		failures += umad_status(storm->umad) || header.status;
		slowest = MAX(slowest, now - storm->sent_at[header.tid % WINDOW]);
		if (storm->pause_us)
			usleep(storm->pause_us);
		if (now - start < duration && !(storm->pause_us && is_told_to_end()))
			ask(storm, header.tid % WINDOW);
		else
			waiting--;
	}
	printf("%.0f %.0f %.4f\n", (double)answers * NS_PER_SEC / (double)(now - start),
	       (double)failures, (double)slowest / NS_PER_SEC);
}

int main(int argc, char **argv)
{
	struct storm storm = { .rng = { 1 } };
	sigset_t end;

	storm.top_lid = argc == 3 || argc == 4 ? strtoul(argv[2], NULL, 10) : 0;
	if (!storm.top_lid)
		errx(2, "usage: sa-storm SECONDS TOP_LID [PAUSE_MICROSECONDS]");
	storm.pause_us = argc == 4 ? strtoul(argv[3], NULL, 10) : 0;
	sigemptyset(&end);
	sigaddset(&end, SIGTERM);
	if (storm.pause_us)
		sigprocmask(SIG_BLOCK, &end, NULL);
	storm.fd = umad_open_port(NULL, 0);
	if (storm.fd < 0 || umad_get_port(NULL, 0, &storm.port) < 0)
		errx(EXIT_FAILURE, "cannot open a port");
	storm.agent = umad_register(storm.fd, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, NULL);
	storm.umad = xcalloc(1, umad_size() + MAD_SIZE);
	run(&storm, strtoul(argv[1], NULL, 10) * NS_PER_SEC);
	free(storm.umad);
	return 0;
}
