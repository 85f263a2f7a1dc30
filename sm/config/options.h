/* The table of options, from which the parsers and --help are made. */
#ifndef SM_CONFIG_OPTIONS_H
#define SM_CONFIG_OPTIONS_H

#include "sm/config/config.h"

enum option_type {
	OPTION_BOOL,
	OPTION_NUMBER,
	OPTION_HEX,    /* a number that is hexadecimal with or without 0x */
	OPTION_SECRET, /* a number that messages never repeat */
	OPTION_TEXT,
};

struct option_row {
	const char *key;
	size_t offset;
	enum option_type type;
	uint64_t initial, min, max;
	char letter;
	const char *flag;     /* the long flag, if it has one */
	const char *argument; /* its name in --help */
	bool flag_only;
	const char *help;
};

extern const struct option_row option_table[];
extern const size_t option_count;

/* @name is how the user wrote the option, for the message. */
int option_set(struct sm_config *config, const struct option_row *option, const char *name,
	       const char *value, struct error *err);

#endif
