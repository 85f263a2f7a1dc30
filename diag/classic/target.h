/* From an address on the command line to a way of reaching it. */
#ifndef DIAG_CLASSIC_TARGET_H
#define DIAG_CLASSIC_TARGET_H

#include "diag/classic/classic.h"

#define NO_PORT (-1)

struct target {
	struct smp_route route; /* for SMPs */
	uint16_t lid;		/* 0 if it has none, or was given by a directed route */
	uint8_t sl;		/* for general services */
	int port;		/* the one that the address names, or NO_PORT */
};

/*
 * A LID costs nothing. A port's GUID is put to the SA. A name, or a GUID that the SA does not know,
 * takes a scan, and SMPs then go by directed route, which needs no manager. @port picks among the
 * ports of an adapter that is named as a whole. Returns 0 or -1.
 */
int target_find(struct tool *tool, const char *word, int port, struct target *target);

/* The same for general services, which need a LID and the SL that leads there. */
int target_find_service(struct tool *tool, const char *word, int port, struct target *target);

/* tool_fail() after one of those, with the stock tool's word for @what the address is. */
int target_fail(struct tool *tool, const char *what, const char *word);

/* The local port's PortInfo, with sm_lid as --sm_port would have it. Opens the port. */
int target_local(struct tool *tool, struct port_info *local);

/* A usage error unless @word is a directed route. */
struct dr_path target_parse_path(const struct tool *tool, const char *word);

/* Whether @word is one that target_find() would scan for, if the SA is there. */
bool target_is_name(const struct tool *tool, const char *word);

/* @word as fabric_resolve() must see it, which for a small number depends on -G. */
struct target_text {
	char text[sizeof(struct dr_text) + 48];
};

struct target_text target_word(const struct tool *tool, const char *word);

/* "Lid 10" or "DR path slid 65535; dlid 65535; 0,1", as libibmad writes an address. */
struct target_text target_text(const struct target *target);

#endif
