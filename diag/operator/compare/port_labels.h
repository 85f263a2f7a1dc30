/* Ports as front panels, switches' command lines and NVIDIA's cabling sheets name them. */
#ifndef DIAG_OPERATOR_COMPARE_PORT_LABELS_H
#define DIAG_OPERATOR_COMPARE_PORT_LABELS_H

#include "fabric/fabric.h"

#define LABEL_MOST_PARTS 4

/* A label may have two readings. A plan keeps to one of them throughout. */
enum label_reading {
	READ_FIRST,  /* 7 is the port's number in the fabric; in 1/2, the 1 is the switch's chip */
	READ_SECOND, /* 7 is the number on the panel; in 1/2, the 1 is a port or a cage */
	LABEL_READINGS
};

enum label_style {
	STYLE_PLAIN,
	STYLE_SW,   /* sw17p1, which leaves no doubt */
	STYLE_SWP,  /* swp17 or swp17s0, which may be Ethernet; only here can a part be 0 */
	STYLE_CAGE, /* the cage has a column of its own */
};

struct port_label {
	uint8_t count; /* of its numbers; 0 if there is no label */
	uint8_t parts[LABEL_MOST_PARTS];
	uint8_t blade; /* of a director, as in "Blade 2_Port 1/20"; or 0 */
	enum label_style style;
};

/*
 * Reads 7, P7, "Port 7", IB1/7, "ib 1/17/1", 1/17/1/2, sw17p1, sw17p1s2, swp17, swp17s0 or
 * "Blade 2_Port 1/20".
 */
bool port_label_parse(const char *text, struct port_label *label);

/* Reads 17, "Cage 17" or OSFP17. */
bool port_label_parse_cage(const char *text, uint8_t *cage);

/* Whether @label, which may be empty, can be of a port within a cage; and that port in @cage. */
bool port_label_fits_in_cage(const struct port_label *label);
struct port_label port_label_in_cage(const struct port_label *label, uint8_t cage);

static inline bool port_label_is_number(const struct port_label *label)
{
	return label->count == 1 && !label->blade && label->style == STYLE_PLAIN;
}

/*
 * The port of @node that @label means under @reading, or 0. Each chip of a director is a node, so
 * the label fits only one of them.
 */
unsigned port_label_on(const struct port_label *label, enum label_reading reading,
		       const struct node *node);

/* The likeliest port on a switch of which nothing is known, or 0. */
unsigned port_label_guess(const struct port_label *label);

/* For a director's chip, the part of its description such as "L01/U2"; otherwise NULL. */
const char *director_chip(const struct node *node);

#endif
