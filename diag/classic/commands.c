/* The classic tools, in the order of weft --help. */
#include "diag/classic/classic.h"

const struct command *const classic_commands[] = {
	&ibnetdiscover_command, &ibhosts_command, &ibswitches_command, &sminfo_command, NULL,
};
