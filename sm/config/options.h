/* The table of options, from which the parsers, --help and the manuals are made. */
#ifndef SM_CONFIG_OPTIONS_H
#define SM_CONFIG_OPTIONS_H

#include "sm/config/config.h"
#include "util/report.h"

enum option_type {
	OPTION_BOOL,
	OPTION_NUMBER,
	OPTION_HEX,    /* a number that is hexadecimal with or without 0x */
	OPTION_SECRET, /* a number that messages never repeat */
	OPTION_LIMIT,  /* a number, or -1 for QOS_NO_LIMIT */
	OPTION_CHOICE, /* the index of one of its words */
	OPTION_TEXT,
	OPTION_FILE, /* text that names a file to read */
	OPTION_GUIDS,
	OPTION_SL2VL,
	OPTION_VLARB,
	OPTION_PORT_MASK,
	OPTION_CC_ENTRY,
	OPTION_CC_TABLE,
	OPTION_BY_SL, /* given once for each SL */
};

struct option_row {
	const char *section; /* of the manual, if this row begins one */
	const char *key;
	size_t offset;
	enum option_type type;
	const char *initial; /* as a file would give it; NULL for not set */
	uint64_t min, max;
	const char *if_too_low;	  /* if set, a number out of range is replaced and not refused */
	const char *const *words; /* ends with NULL */
	const char *stock_name;	  /* of a file that OpenSM looks for by itself */
	const char *flag;	  /* the long flag, if it has one */
	const char *argument;	  /* its name in --help */
	enum item item;		  /* of the policy, if it is part of one */
	const char *help;
	char letter;
	bool flag_only;
	bool needs_restart;
};

extern const struct option_row option_table[];
extern const size_t option_count;

/* One for each row. */
struct config_source {
	char *flag_value; /* NULL unless a flag has set it */
	char *file_value; /* the same for the file */
	struct place place;
};

static inline void *option_member(const struct sm_config *config, const struct option_row *row)
{
	return (char *)config + row->offset;
}

/* The same for a row that has an item. */
static inline const void *option_of_settings(const struct subnet_settings *settings,
					     const struct option_row *row)
{
	return (const char *)settings + row->offset - offsetof(struct sm_config, own);
}

static inline struct config_source *option_source(const struct sm_config *config,
						  const struct option_row *row)
{
	return &config->sources[row - option_table];
}

#define for_each_option(row)                                                                     \
	for (const struct option_row *(row) = option_table; (row) < option_table + option_count; \
	     (row)++)

/* In any case; NULL if there is none. */
const struct option_row *option_find(const char *key);

/*
 * @name is how the user wrote the option, for the message. On failure, *@at is the offset in @value
 * of what is wrong. Returns 0, -1, or OPTION_REPLACED with a warning in @err.
 */
#define OPTION_REPLACED 1
int option_set(struct sm_config *config, const struct option_row *row, const char *name,
	       const char *value, size_t *at, struct error *err);

/* The same for a flag, which is remembered for reloads. */
int option_set_flag(struct sm_config *config, const struct option_row *row, const char *name,
		    const char *value, struct error *err);

bool option_differs(const struct sm_config *a, const struct sm_config *b,
		    const struct option_row *row);

void option_swap(struct sm_config *a, struct sm_config *b, const struct option_row *row);

/* Reads TRUE, yes, on, 1 and their opposites. */
bool option_parse_bool(const char *text, bool *value);

/* Reads a decimal or 0x number, but none with a leading 0 that may be meant as octal. */
bool option_parse_number(const char *text, uint64_t max, uint64_t *value);

/* Reads hexadecimal digits, with or without 0x. */
bool option_parse_hex(const char *text, uint64_t *value);

/* foreign.c: keys of OpenSM and of NVIDIA's version of it that Weft does not act on. */
struct foreign_group {
	const char *why;
	const char *keys; /* "key=default key ..." */
	bool is_nvidia;
};

/* A key that Weft takes only while it is off, because it asks for protection. */
struct refused_key {
	const char *key;
	const char *what;
	unsigned off_below; /* numbers under this are off too */
};

/* A foreign key that, when it is on, asks for something that the fabric loses under Weft. */
struct lost_feature {
	const char *key;
	const char *what;
	unsigned on_at; /* the one number that turns it on; 0 if any other than 0 does */
};

/* A flag of OpenSM that has no row of its own. It stands for a key, which may be a foreign one. */
struct flag_alias {
	const char *flag;
	char letter;
	const char *key;
	const char *value;  /* NULL if that is the flag's argument */
	const char *choice; /* if the argument picks the key: the one that picks this */
	bool is_secret;	    /* so it is refused, because anyone can read a command line */
};

/* Each ends with a row of NULLs. */
extern const struct flag_alias flag_aliases[];
extern const struct lost_feature lost_features[];
extern const struct foreign_group foreign_groups[];
extern const struct refused_key refused_keys[];

struct foreign_key {
	const struct foreign_group *group;
	char key[80];
	const char *initial; /* or NULL */
	const char *next;
};

/* Steps through all keys of all groups. Start @key zeroed. */
bool foreign_key_next(struct foreign_key *key);

/* Finds @name, in any case. */
bool foreign_key_find(const char *name, struct foreign_key *key);

/* template.c: what stands for the value in the manuals, such as "N". */
const char *option_placeholder(const struct option_row *row);

/* file.c: applies config_file. */
void config_read_file(struct sm_config *config, struct report *report);

/* guid_files.c: routing is right without these files, so this only ever adds warnings. */
void config_read_guid_files(const struct sm_config *config, struct route_policy *policy,
			    struct report *report);

/* lists.c: these add to @config or to @report. */
void config_read_prefix_routes(struct sm_config *config, const char *path, struct report *report);
void config_read_old_lids(struct sm_config *config, const char *path, struct report *report);
void config_read_old_m_keys(struct sm_config *config, const char *path, struct report *report);

#endif
