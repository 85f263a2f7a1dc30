/* Attributes as "Name:......value" lines, by the tables of libibmad. */
#ifndef DIAG_CLASSIC_FIELDS_H
#define DIAG_CLASSIC_FIELDS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/macros.h"

/* The performance attributes beside the two kinds of port counters. */
struct detail {
	const char *flag, *title;
	uint16_t attribute;
	int first, end; /* its counters, among libibmad's fields */
};

enum {
	DETAIL_XMIT_DISCARDS,
	DETAIL_RCV_ERRORS,
	DETAIL_XMIT_SL,
	DETAIL_RCV_SL,
	NUM_DETAILS = 16
};

extern const struct detail details[NUM_DETAILS];

#define KEY_WITHHELD "<not displayed>"

void field_print(const char *name, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints PortSelect and CounterSelect, with which every attribute of counters begins. */
void fields_print_selects(const uint8_t *data);

/* Prints libibmad's fields from @first to before @end. */
void fields_print(const uint8_t *data, int first, int end);

/* The same fields as an object, by their names in the specification. Over 32 bits is text. */
json_t *fields_json(const uint8_t *data, int first, int end);

/* All of a PortInfo. Each field's line begins with @indent. */
void port_info_print(const uint8_t *data, const char *indent, bool show_keys);
json_t *port_info_json(const uint8_t *data, bool show_keys);

#endif
