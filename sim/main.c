/* weft-sim: prints a generated fabric or a topology file in the format of ibnetdiscover. */
#include <stdlib.h>
#include <string.h>

#include "fabric/generate.h"
#include "fabric/topology_read.h"
#include "fabric/topology_write.h"
#include "util/log.h"

int main(int argc, char **argv)
{
	struct error spec = { "" }, err;
	struct fabric *fabric;

	if (argc < 3 || strcmp(argv[1], "gen") != 0) {
		fputs("Usage: weft-sim gen FABRIC\n", stderr);
		fabric_generate_help(stderr);
		return EXIT_USAGE;
	}
	for (int i = 2; i < argc; i++)
		error_format(&spec, "%s%s%s", spec.text, i > 2 ? " " : "", argv[i]);
	fabric = fabric_is_spec(spec.text) ? fabric_generate(spec.text, &err) :
					     topology_read(spec.text, &err);
	if (!fabric) {
		log_error("%s", err.text);
		return EXIT_FAILURE;
	}
	topology_write(stdout, fabric);
	fabric_destroy(fabric);
	return EXIT_SUCCESS;
}
