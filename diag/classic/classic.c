/* The classic tools' common flags. */
#include "diag/classic/classic.h"

#include "util/text.h"

#define LONGEST_TIMEOUT_MS 600000

bool classic_take_flag(const struct invocation *call, struct classic *classic, int letter)
{
	switch (letter) {
	case 'C':
		classic->wish.device = optarg;
		return true;
	case 'P':
		classic->wish.num = command_number(call, "-P", optarg, 0, NODE_MAX_PORTS);
		return true;
	case 't':
		classic->timeout_ms = command_number(call, "-t", optarg, 1, LONGEST_TIMEOUT_MS);
		return true;
	case 'y':
		if (!text_to_number(optarg, UINT64_MAX, &classic->m_key))
			command_usage_error(call, "-y takes a number of up to 64 bits");
		return true;
	default:
		return false;
	}
}

struct mad_session *classic_open(const struct classic *classic, struct error *err)
{
	struct port_choice choice;

	if (local_port_find(&classic->wish, &choice, err))
		return NULL;
	return mad_session_open(
		&choice, classic->timeout_ms ? classic->timeout_ms : SESSION_DEFAULT_TIMEOUT_MS,
		err);
}

int classic_fail(const struct error *err)
{
	command_fail(err);
	return EXIT_CLASSIC_FAILURE;
}
