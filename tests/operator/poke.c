/* poke ROUTE ATTRIBUTE MODIFIER OFFSET BYTE: changes one byte of a device behind its manager's
 * back. */
#include <stdio.h>
#include <stdlib.h>

#include "mad/session.h"

static int poke(struct mad_session *session, char **words, struct error *err)
{
	unsigned long attribute = strtoul(words[1], NULL, 0), modifier = strtoul(words[2], NULL, 0);
	unsigned long offset = strtoul(words[3], NULL, 0);
	struct smp_route route = { 0 };
	uint8_t data[SMP_DATA_SIZE];

	if (!dr_path_parse(words[0], &route.path) || offset >= SMP_DATA_SIZE)
		return error_set(err, "bad route or offset");
	if (mad_session_get(session, &route, attribute, modifier, data, err))
		return -1;
	data[offset] = strtoul(words[4], NULL, 0);
	return mad_session_set(session, &route, attribute, modifier, data, err);
}

int main(int argc, char **argv)
{
	struct error err = { "five arguments are needed" };
	struct mad_session *session = NULL;
	struct port_choice choice;
	bool failed;

	if (argc == 6 && !local_port_find(&(struct port_wish){ 0 }, &choice, &err))
		session = mad_session_open(&choice, SESSION_DEFAULT_TIMEOUT_MS, &err);
	failed = !session || poke(session, argv + 1, &err);
	if (failed)
		fprintf(stderr, "poke: %s\n", err.text);
	if (session)
		mad_session_close(session);
	return failed;
}
