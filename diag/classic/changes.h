/* --diff of ibnetdiscover and iblinkinfo: what has changed since a cache was written. */
#ifndef DIAG_CLASSIC_CHANGES_H
#define DIAG_CLASSIC_CHANGES_H

#include "diag/classic/scope.h"

/* The keys of --diffcheck. Those that choose nodes are TYPE_BITs. */
#define CHECK_PORT	  0x10
#define CHECK_STATE	  0x20
#define CHECK_LID	  0x40
#define CHECK_DESCRIPTION 0x80

/* A tool that compares counts its own long flags from FLAG_AFTER_DIFF. */
enum {
	FLAG_DIFF = FLAG_TOOL,
	FLAG_DIFF_CHECK,
	FLAG_AFTER_DIFF
};

#define DIFF_FLAGS                                                    \
	{ "diff", required_argument, NULL, FLAG_DIFF },               \
	{                                                             \
		"diffcheck", required_argument, NULL, FLAG_DIFF_CHECK \
	}
#define DIFF_HELP "  --diff FILE             only what has changed since this cache\n"

#define MARK_OLD "< "
#define MARK_NEW "> "

/* How one tool words the changes. Each line begins with @mark, which may be empty. */
struct change_printer {
	void (*node)(const struct node *node, const char *mark, void *arg); /* with its ports */
	/* @now is NULL unless it has another LID or description. */
	void (*heading)(const struct node *then, const struct node *now, void *arg);
	void (*port)(const struct port *port, const char *mark, void *arg);
	bool counts_own_lid; /* a port has changed if its own LID has */
};

struct comparison {
	const char *path; /* of the cache; NULL without --diff */
	unsigned checks;
	const struct change_printer *printer;
	void *arg;
};

/* Takes one of DIFF_FLAGS. @allowed are the checks that the tool has. */
void comparison_take_flag(const struct tool *tool, struct comparison *comparison, int code,
			  unsigned allowed);

/* Prints how one node has changed. It is NULL on the side that lacks it. */
void comparison_print_node(const struct comparison *comparison, const struct node *then,
			   const struct node *now);

/* The same for all nodes of the types that are checked. */
void comparison_print(const struct comparison *comparison, const struct fabric *then,
		      const struct fabric *now);

#endif
