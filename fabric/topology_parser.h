/* What the readers of each format of topology file share. Private to them. */
#ifndef FABRIC_TOPOLOGY_PARSER_H
#define FABRIC_TOPOLOGY_PARSER_H

#include "fabric/topology_draft.h"

/* A port, with as much as its line says. What it does not say is 0 or NULL. */
struct listed_end {
	struct draft_end end;
	enum node_type type;
	const char *description;
	const char *label; /* as printed on a switch */
};

#define TABLE_COLUMNS 8

/* The state of topology_tables.c. */
struct link_table {
	struct listed_end node;	    /* whose heading came last */
	int columns[TABLE_COLUMNS]; /* where its heading has each, from 1 */
	bool has_columns;
	struct table_row *rows;
	size_t count, capacity;
	struct guid_map shared_names; /* while the rows are added */
};

struct parser {
	struct draft draft;
	struct draft_node next;		/* gathers the key=value lines before a record */
	const struct draft_node *owner; /* of the cable lines that follow */
	struct link_table table;
	char *at;
	unsigned line;
	struct error *err;
};

#define fail(p, ...) draft_error(&(p)->draft, (p)->err, (p)->line, __VA_ARGS__)

/* Returns NULL at the limit. */
struct draft_node *parser_add_node(struct parser *p, struct draft_node *node);

char *skip_space(char *at);

/* Each take_ function moves past what it names and returns true, or stays and returns false. */
bool take(char **at, const char *word);
bool take_number(char **at, int base, uint64_t max, uint64_t *value);
bool take_guid(char **at, uint64_t *guid);
bool take_width(char **at, struct draft_cable *cable);

/* A description may hold quotes itself, so it runs to the last one on the line. */
const char *take_description(char **at);

/* "4xEDR" or "4x EDR". Tools older than the link print question marks or nothing. */
void take_rate(char **at, struct draft_cable *cable);

/* The Gb/s of one lane, such as "25.78125". */
void take_lane_speed(char **at, struct draft_cable *cable);

/* A word that names a kind of node and is followed by a number. */
enum node_type take_type(char **at);

/* topology_lists.c: formats in which each line has both ends of a cable in full. */

/* In the output of ibnetdiscover -p, after the kind of node: "LID PORT GUID". */
bool take_listed_end(char **at, struct draft_end *end);
int parse_listed_port(struct parser *p, enum node_type type);

/* Finds or adds the node of a port whose GUID is all that is known, and sets @end's id. */
int add_listed_node(struct parser *p, enum node_type type, const char *description,
		    struct draft_end *end);

/* OpenSM's and ibdiagnet's .lst. Returns 0, -1, or 1 if the line is of another format. */
int parse_subnet_list_line(struct parser *p);

/* topology_tables.c: iblinkinfo's output and ibdiagnet's .net_dump. It returns the same. */
int parse_table_line(struct parser *p);

/* For a comment, which may name the columns. */
void parse_table_heading(struct parser *p);

/* Puts the rows into the draft, once all are known. Returns 0 or -1. */
int tables_finish(struct parser *p);

#endif
