/* One port as ibportstate reads, writes and prints it: as bytes, so that a Set echoes them all. */
#ifndef DIAG_CLASSIC_PORT_VIEW_H
#define DIAG_CLASSIC_PORT_VIEW_H

#include "diag/classic/survey.h"

struct port_view {
	struct target_text address;
	struct sighting at;
	struct port *port; /* kept equal to info */
	unsigned num;	   /* as it was asked for; on an adapter, 0 is the port that answers */
	uint8_t info[SMP_DATA_SIZE];
	bool has_vendor_info;
	uint8_t vendor_info[SMP_DATA_SIZE];
};

/* Set address, at and num first. These return 0 or -1. */
int port_view_read(struct tool *tool, struct port_view *view);
int port_view_write(struct tool *tool, struct port_view *view);
int port_view_write_vendor_info(struct tool *tool, struct port_view *view);

void port_view_print(const struct port_view *view, bool show_keys);
void port_view_print_vendor_info(const struct port_view *view);

json_t *port_view_json(const struct port_view *view, bool show_keys);

#endif
