/* saquery's flags that pick PathRecords and MCMemberRecords by their components. */
#ifndef DIAG_CLASSIC_SA_FILTER_H
#define DIAG_CLASSIC_SA_FILTER_H

#include "diag/classic/classic.h"

/* Where a record has a component, in bits, and the bits of the component mask that select it. */
struct component {
	uint16_t at;
	uint8_t bits;
	uint32_t mask;
};

/* What the flags have asked for, as either record. Start it zeroed. */
struct sa_filter {
	struct sa_question path, member;
};

#define NUM_FILTER_FLAGS 23
#define FILTER_LETTERS	 "r:n:Q:M:R:q:T:F:H:J:X:"

/* Fills NUM_FILTER_FLAGS entries. Those without a letter count from @first_code. */
void sa_filter_list_flags(struct option *flags, int first_code);

/* As if the flag --@name had been given. A bad @value is a usage error. */
void sa_filter_set(const struct tool *tool, struct sa_filter *filter, const char *name,
		   const char *value);

void component_select(struct sa_question *question, const struct component *component,
		      uint64_t value);

/* The GID that @text spells, into @wire; or a usage error. */
void gid_parse(const struct tool *tool, const char *text, uint8_t *wire);

/* A key of at most @most. For @text that is no number, such as "x", it asks the terminal. */
uint64_t key_parse(const struct tool *tool, const char *name, const char *text, uint64_t most);

#endif
