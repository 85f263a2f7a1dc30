/* Prints how many SMPs a second the local port answers, 16 at a time: a simulator's own ceiling. */
#include <endian.h>
#include <err.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define WINDOW	       16
#define SMPS	       200000
#define TIMEOUT_MS     10000
#define PERMISSIVE_LID 0xffff

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void ask(int port, int agent, void *umad, unsigned number)
{
	*(struct umad_smp *)umad_get_mad(umad) = (struct umad_smp){
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_SUBN_DIRECTED_ROUTE,
		.class_version = 1,
		.method = UMAD_METHOD_GET,
		.tid = htobe64(number + 1),
		.attr_id = htobe16(UMAD_SM_ATTR_NODE_INFO),
		.dr_slid = PERMISSIVE_LID,
		.dr_dlid = PERMISSIVE_LID,
	};
	umad_set_addr(umad, PERMISSIVE_LID, 0, 0, 0);
	if (umad_send(port, agent, umad, sizeof(struct umad_smp), TIMEOUT_MS, 0))
		err(EXIT_FAILURE, "cannot send");
}

int main(void)
{
	int port = umad_open_port(NULL, 0);
	int agent = port < 0 ? -1 : umad_register(port, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, NULL);
	void *umad = calloc(1, sizeof(struct ib_user_mad) + sizeof(struct umad_smp));
	double start = seconds();

	if (agent < 0 || !umad)
		errx(EXIT_FAILURE, "cannot open the local port");
	for (unsigned sent = 0, answered = 0; answered < SMPS; answered++) {
		int length = sizeof(struct umad_smp);

		while (sent < SMPS && sent < answered + WINDOW)
			ask(port, agent, umad, sent++);
		if (umad_recv(port, umad, &length, TIMEOUT_MS) < 0 || umad_status(umad))
			errx(EXIT_FAILURE, "an SMP got no answer");
	}
	printf("%.0f\n", SMPS / (seconds() - start));
	free(umad);
	return umad_close_port(port) ? EXIT_FAILURE : EXIT_SUCCESS;
}
