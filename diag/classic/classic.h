/* The flags by which the classic tools choose a local port and talk through it. */
#ifndef DIAG_CLASSIC_CLASSIC_H
#define DIAG_CLASSIC_CLASSIC_H

#include "diag/command.h"
#include "mad/session.h"

/* What the tools of infiniband-diags exit with when the fabric fails them. */
#define EXIT_CLASSIC_FAILURE 255

struct classic {
	struct port_wish wish;
	unsigned timeout_ms; /* 0 for the default */
	uint64_t m_key;
};

#define CLASSIC_LETTERS "C:P:t:y:"

#define CLASSIC_FLAGS                                                                     \
	{ "Ca", required_argument, NULL, 'C' }, { "Port", required_argument, NULL, 'P' }, \
		{ "timeout", required_argument, NULL, 't' },                              \
		{ "m_key", required_argument, NULL, 'y' }, COMMON_FLAGS

#define CLASSIC_HELP                                            \
	"  -C, --Ca NAME     the local device to use\n"         \
	"  -P, --Port N      its port\n"                        \
	"  -t, --timeout MS  how long to wait for each reply\n" \
	"  -y, --m_key KEY   the M_Key to send\n"

/* Takes the flag that command_next_flag() returned, if it is one of CLASSIC_LETTERS. */
bool classic_take_flag(const struct invocation *call, struct classic *classic, int letter);

struct mad_session *classic_open(const struct classic *classic, struct error *err);

/* Logs @err, and returns EXIT_CLASSIC_FAILURE. */
int classic_fail(const struct error *err);

extern const struct command ibnetdiscover_command, ibhosts_command, ibswitches_command;
extern const struct command sminfo_command;

#endif
