/* The classic tools, in the order of weft --help. */
#include "diag/classic/classic.h"

const struct command *const classic_commands[] = {
	&ibnetdiscover_command, &ibhosts_command,	&ibswitches_command,
	&ibrouters_command,	&ibnodes_command,	&iblinkinfo_command,
	&ibstat_command,	&ibstatus_command,	&sminfo_command,
	&perfquery_command,	&ibqueryerrors_command, &ibping_command,
	&ibtracert_command,	&ibroute_command,	&dump_fts_command,
	&ibportstate_command,	&ibaddr_command,	&smpquery_command,
	&saquery_command,	&ibccquery_command,	NULL,
};
