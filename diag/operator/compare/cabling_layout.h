/* Finds, from its headings, which columns of a cabling plan say what. */
#ifndef DIAG_OPERATOR_COMPARE_CABLING_LAYOUT_H
#define DIAG_OPERATOR_COMPARE_CABLING_LAYOUT_H

#include "diag/operator/common/sheet.h"
#include "diag/operator/compare/port_labels.h"
#include "util/error.h"

#define NO_COLUMN (-1)

enum end_column {
	COLUMN_NODE,
	COLUMN_GUID,
	COLUMN_PORT,
	COLUMN_ADAPTER,
	COLUMN_RACK,
	COLUMN_CAGE,
	COLUMN_SOCKET, /* NetBox's kind of termination, such as dcim.powerport */
	END_COLUMNS
};

struct plan_layout {
	int ends[2][END_COLUMNS]; /* each end has a node or a GUID */
	int speed, width, cable_id, link_type;
	int numbers_adapters; /* the column headed "HCA/Port" */
};

enum layout_outcome {
	LAYOUT_FOUND,
	LAYOUT_NONE,
	LAYOUT_UNCLEAR, /* there are headings, and @err says what is wrong with them */
};

/* Starts @sheet on @text with the separator that it uses, and leaves it before the first cable. */
enum layout_outcome plan_layout_find(struct sheet *sheet, const char *text,
				     struct plan_layout *layout, struct error *err);

/* Whether the row is headings again, as on each page of a printout. */
bool plan_layout_is_heading(const struct sheet *sheet, const struct plan_layout *layout);

/* Reads 7, 07, 7.0, P7, "Port 7" or #7. Anything else leaves *@num as it is. */
bool plan_port_number(const char *text, unsigned *num);

/* The length of the name in "NAME:PORT", "NAME/PORT" or "NAME port PORT"; 0 if it is not that. */
size_t plan_split_end(const char *text, struct port_label *label);

#endif
