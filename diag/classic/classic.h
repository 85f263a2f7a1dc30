/* What the classic tools share: their common flags, their way out to the fabric, their failures. */
#ifndef DIAG_CLASSIC_CLASSIC_H
#define DIAG_CLASSIC_CLASSIC_H

#include "diag/source.h"
#include "util/text.h"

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
	uint64_t sa_key;	     /* from the settings, after tool_open() */
	struct mad_session *session; /* after tool_open() */
	struct fabric *seen;	     /* the nodes that survey.h has read */
	struct error err;	     /* why the last function that returned -1 or NULL failed */

	/* Private. */
	const char *settings_path, *cache_path;
	unsigned window;
	char *settings_device;
	bool port_flags;
};

/* A tool's own long flags count from FLAG_TOOL. */
enum {
	FLAG_SM_PORT = FLAG_AFTER_SOURCE,
	FLAG_LOAD_CACHE,
	FLAG_WINDOW,
	FLAG_NO_EFFECT,
	FLAG_TOOL
};

/* The stock tools' aids to debugging. tool_next_flag() adds the letters that a tool leaves free. */
#define NO_EFFECT_LETTERS "evd"
#define NO_EFFECT_FLAG(name)                            \
	{                                               \
		name, no_argument, NULL, FLAG_NO_EFFECT \
	}
#define NO_EFFECT_HELP                                                        \
	"  -e, --errors, -v, --verbose, --debug, and -d unless it is above\n" \
	"                          no effect: errors are always shown, and there is no trace\n"

#define TOOL_LETTERS PORT_LETTERS "Vz:"
#define TOOL_FLAGS                                                                        \
	PORT_FLAGS, { "config", required_argument, NULL, 'z' }, NO_EFFECT_FLAG("errors"), \
		NO_EFFECT_FLAG("verbose"), NO_EFFECT_FLAG("debug"),                       \
		{ "version", no_argument, NULL, 'V' }, COMMON_FLAGS
#define TOOL_HELP \
	PORT_HELP \
	"  -z, --config FILE       defaults for those four, as in ibdiag.conf\n" NO_EFFECT_HELP

/* For tools that scan the fabric. */
#define SCAN_LETTERS "o:"
#define SCAN_FLAGS                                                       \
	{ "load-cache", required_argument, NULL, FLAG_LOAD_CACHE },      \
	{                                                                \
		"outstanding_smps", required_argument, NULL, FLAG_WINDOW \
	}
#define SCAN_HELP                                                                            \
	"  --load-cache FILE       do not scan, but read what ibnetdiscover --cache wrote\n" \
	"  -o, --outstanding_smps N  how many SMPs a scan has in flight, up to 64\n"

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

/*
 * command_next_flag(), except that it deals with TOOL_FLAGS, SCAN_FLAGS, FROM_FLAG and
 * NAME_MAP_FLAG itself.
 */
int tool_next_flag(struct tool *tool, const char *letters, const struct option *flags);

/* Takes -G, -L, -D, or -s as --sm_port. */
void tool_take_address_flag(struct tool *tool, int code);

/* The next argument after the flags, or NULL. */
const char *tool_next_argument(const struct tool *tool);

/* The same, but its absence is a usage error that says "name @what". */
const char *tool_need_argument(const struct tool *tool, const char *what);

/* Opens the local port. Returns 0 or -1. */
int tool_open(struct tool *tool);

/* The whole fabric: scanned, cached or from --from. With that, flags for a port are an error. */
struct fabric *tool_fabric(struct tool *tool);

/* Another fabric, to be destroyed, from a cache and with the names of the map; or NULL. */
struct fabric *tool_read_cache(struct tool *tool, const char *path);

/* Whether tool_fabric() gives a file's fabric. */
static inline bool tool_reads_file(const struct tool *tool)
{
	return tool->source.from || tool->cache_path;
}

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

/* What a tool's first argument may be. It begins each row of that tool's table. */
struct operation_name {
	const char *whole, *alias;
};

/* The row of the array @table that @word names, in any case; or NULL. */
#define FIND_OPERATION(table, word) find_operation(table, ARRAY_SIZE(table), sizeof(*(table)), word)
const void *find_operation(const void *rows, size_t count, size_t size, const char *word);

/* tool_fail() for an operation that does not exist, and for one that has failed. */
int tool_fail_unknown(struct tool *tool, const char *name);
int tool_fail_operation(struct tool *tool, const char *name, const char *stock_words);

/* Frees what @tool holds, and returns @status. */
int tool_finish(struct tool *tool, int status);

extern const struct command ibnetdiscover_command, ibhosts_command, ibswitches_command,
	ibrouters_command, ibnodes_command, iblinkinfo_command, ibstat_command, ibstatus_command,
	sminfo_command, perfquery_command, ibqueryerrors_command, ibping_command, ibtracert_command,
	ibroute_command, dump_fts_command, ibportstate_command, smpquery_command, saquery_command,
	ibaddr_command, ibccquery_command;

#endif
