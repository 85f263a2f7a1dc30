/* What the classic tools share: their common flags, their way out to the fabric, their failures. */
#ifndef DIAG_CLASSIC_CLASSIC_H
#define DIAG_CLASSIC_CLASSIC_H

#include "diag/source.h"

/* What the tools of infiniband-diags exit with when the fabric fails them. */
#define EXIT_CLASSIC_FAILURE 255

enum addressing {
	ADDRESS_ANY, /* a LID, a GUID or a name, told apart by their look */
	ADDRESS_GUID,
	ADDRESS_DIRECT,
};

/* One run of one tool. Start it with only call set. */
struct tool {
	struct invocation *call;
	struct source source;
	enum addressing addressing;
	uint16_t sm_lid;	     /* of the SA to ask, if not the local port's master */
	struct mad_session *session; /* after tool_open() */
	struct fabric *seen;	     /* the nodes that survey.h has read */
	struct error err;	     /* why the last function that returned -1 or NULL failed */

	/* Private. */
	const char *settings_path;
	char *settings_device;
	bool port_flags;
};

/* A tool's own long flags count from FLAG_TOOL. */
enum {
	FLAG_SM_PORT = FLAG_AFTER_SOURCE,
	FLAG_TOOL
};

#define TOOL_LETTERS PORT_LETTERS "Vz:"
#define TOOL_FLAGS                                              \
	PORT_FLAGS, { "config", required_argument, NULL, 'z' }, \
		{ "version", no_argument, NULL, 'V' }, COMMON_FLAGS
#define TOOL_HELP PORT_HELP "  -z, --config FILE       defaults for those four, as in ibdiag.conf\n"

/* For tools whose arguments are addresses. */
#define ADDRESS_LETTERS "GL"
#define ADDRESS_FLAGS                                                          \
	{ "Guid", no_argument, NULL, 'G' }, { "Lid", no_argument, NULL, 'L' }, \
	{                                                                      \
		"sm_port", required_argument, NULL, FLAG_SM_PORT               \
	}
#define ADDRESS_HELP                                                              \
	"  -L, --Lid               an address is a LID, GUID or name (default)\n" \
	"  -G, --Guid              a number is a GUID, however small\n"
#define SM_PORT_HELP "  -s, --sm_port LID       ask this manager for GUIDs\n"

#define DIRECT_FLAG                              \
	{                                        \
		"Direct", no_argument, NULL, 'D' \
	}
#define DIRECT_HELP "  -D, --Direct            an address is a directed route, such as 0,1,17\n"

/* command_next_flag(), except that it deals with TOOL_FLAGS, FROM_FLAG and NAME_MAP_FLAG itself. */
int tool_next_flag(struct tool *tool, const char *letters, const struct option *flags);

/* Takes -G, -L, -D, or -s as --sm_port. */
void tool_take_address_flag(struct tool *tool, int code);

/* The next argument after the flags, or NULL. */
const char *tool_next_argument(const struct tool *tool);

/* The same, but its absence is a usage error that says "name @what". */
const char *tool_need_argument(const struct tool *tool, const char *what);

/* Opens the local port. Returns 0 or -1. */
int tool_open(struct tool *tool);

/* The whole fabric, scanned or from --from. With that, flags for a port are a usage error. */
struct fabric *tool_fabric(struct tool *tool);

/* Returns 0 if all were answered, or -1. */
int tool_ask(struct tool *tool, struct smp_question *questions, size_t count);

/* One SMP, with SMP_DATA_SIZE bytes of @data. Returns 0 or -1. */
int tool_get(struct tool *tool, const struct smp_route *route, uint16_t attribute,
	     uint32_t modifier, void *data);

/*
 * Logs tool->err and returns EXIT_CLASSIC_FAILURE. @stock_words, unless NULL, are what the stock
 * tool then writes to its standard output, where scripts look for them.
 */
int tool_fail(struct tool *tool, const char *stock_words);

/* Frees what @tool holds, and returns @status. */
int tool_finish(struct tool *tool, int status);

extern const struct command ibnetdiscover_command, ibhosts_command, ibswitches_command,
	ibrouters_command, ibnodes_command, iblinkinfo_command, ibstat_command, ibstatus_command,
	sminfo_command, perfquery_command, ibqueryerrors_command, ibping_command, ibtracert_command,
	ibroute_command, ibportstate_command;

#endif
