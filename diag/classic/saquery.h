/* What saquery's command line and its reports share. Functions that return int give an exit status.
 */
#ifndef DIAG_CLASSIC_SAQUERY_H
#define DIAG_CLASSIC_SAQUERY_H

#include "diag/classic/sa_filter.h"
#include "diag/classic/sa_forms.h"

struct sa_query {
	struct tool tool;
	bool has_key; /* from --smkey */
	uint64_t key;
	struct sa_view view;
	json_t *list; /* NULL to print text */
};

/* Asks @question, and shows each record that it brings. */
int sa_show_records(struct sa_query *query, struct sa_question *question,
		    const struct sa_form *form);

/* @letter is the flag that says which nodes to show and how: N, D, L, l, G, O or U. */
int sa_show_nodes(struct sa_query *query, int letter, const char *word);

/* The ports that have IsSM, and those that have IsSMdisabled. */
int sa_show_managers(struct sa_query *query);

/* Of one multicast group, or of all if @mlid is NULL. */
int sa_show_members(struct sa_query *query, const char *mlid);

/* @word is a LID or a name. */
int sa_find_lid(struct sa_query *query, const char *word, uint16_t *lid);

#endif
