/*
 * A heading is read as a string of known words, whatever its case and punctuation, so that
 * "Source Port", "src_port" and "SrcPort#" are the same. One unknown word, as in "Source floor",
 * makes it a column that does not matter.
 */
#include "diag/operator/compare/cabling_layout.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/attributes.h"
#include "util/macros.h"

#define MOST_TITLE_ROWS 100

/* What a word says of a column. The words for a side or a kind of node pair the columns up. */
enum {
	NAMES = 1 << 0,
	PORTS = 1 << 1,
	GUIDS = 1 << 2,
	SPEEDS = 1 << 3,
	WIDTHS = 1 << 4,
	NEAR = 1 << 5,
	FAR = 1 << 6,
	END = 1 << 7, /* the far side in "EndPort", but nothing in "End A" */
	SWITCH = 1 << 8,
	SPINE = 1 << 9,
	HOST = 1 << 10,
	ADAPTER = 1 << 11,
	FILLER = 1 << 12,
	RACKS = 1 << 13,
	PLACES = 1 << 14,
	CABLES = 1 << 15,
	LABELS = 1 << 16,
	IDS = 1 << 17,
	TYPES = 1 << 18,
	CAGES = 1 << 19,

	SIDES = NEAR | FAR,
	KINDS = SWITCH | SPINE | HOST | ADAPTER,
	/* A column with one of these helps to find a cable, and says nothing of the cabling. */
	GUIDES = RACKS | PLACES | CABLES | LABELS | IDS | TYPES,
};

static const struct {
	unsigned meaning;
	const char *words;
} vocabulary[] = {
	{ NAMES, "node name device dev system equipment endpoint nodedesc nodedescription" },
	{ PORTS, "port interface intf termination" },
	{ CAGES, "cage" },
	{ GUIDS, "guid" },
	{ SPEEDS, "speed rate gbps gbs gbits" },
	{ WIDTHS, "width lanes" },
	{ NEAR, "a 1 from source src local start near left origin" },
	{ FAR, "b z 2 to destination dest dst target remote peer far right neighbor neighbour" },
	{ END, "end" },
	{ SWITCH, "switch sw leaf" },
	{ SPINE, "spine core" },
	{ HOST, "host server" },
	{ ADAPTER, "hca ca adapter nic" },
	{ RACKS, "rack cabinet" },
	{ PLACES, "location loc" },
	{ CABLES, "cable" },
	{ LABELS, "label tag" },
	{ IDS, "id identifier ref serial sn" },
	{ TYPES, "type protocol" },
	{ FILLER, "number num no nr side link ib fields expected planned connected connects" },
};

/* The length of the longest known word that @text begins with, whose meaning is then added. */
static size_t read_word(const char *text, unsigned *meaning)
{
	size_t longest = 0;
	unsigned found = 0;

	for (size_t i = 0; i < ARRAY_SIZE(vocabulary); i++) {
		for (const char *word = vocabulary[i].words; *word;) {
			size_t length = strcspn(word, " ");

			if (length > longest && !strncmp(text, word, length)) {
				longest = length;
				found = vocabulary[i].meaning;
			}
			word += length + (word[length] == ' ');
		}
	}
	*meaning |= found;
	return longest;
}

static unsigned meaning_of(const char *heading)
{
	char letters[SHEET_CELL_SIZE] = "", *end = letters;
	unsigned meaning = 0;

	for (; *heading; heading++)
		if (isalnum((unsigned char)*heading))
			*end++ = tolower((unsigned char)*heading);
	if (!letters[strspn(letters, "0123456789")])
		return 0;
	for (size_t at = 0, length; letters[at]; at += length) {
		length = read_word(letters + at, &meaning);
		if (!length)
			return 0;
	}
	if (meaning & END && !(meaning & SIDES))
		meaning |= FAR;
	return meaning & ~(END | FILLER);
}

struct headings {
	const struct sheet *sheet;
	unsigned meanings[SHEET_MAX_COLUMNS];
	int columns[END_COLUMNS][SHEET_MAX_COLUMNS];
	unsigned counts[END_COLUMNS];
};

static void sort_headings(struct headings *h, struct plan_layout *layout)
{
	for (unsigned i = 0; i < h->sheet->num_cells; i++) {
		unsigned meaning = h->meanings[i] = meaning_of(h->sheet->cells[i]);
		enum end_column role = meaning & GUIDS ? COLUMN_GUID :
				       meaning & PORTS ? COLUMN_PORT :
				       meaning & CAGES ? COLUMN_CAGE :
							 COLUMN_NODE;

		if (meaning == TYPES && strcasecmp(h->sheet->cells[i], "type") != 0)
			layout->link_type = (int)i;
		if (meaning == (ADAPTER | PORTS) && strchr(h->sheet->cells[i], '/'))
			layout->numbers_adapters = (int)i;
		if (meaning & (role == COLUMN_CAGE ? GUIDES & ~IDS : GUIDES))
			continue;
		if (meaning & SPEEDS)
			layout->speed = layout->speed == NO_COLUMN ? (int)i : layout->speed;
		else if (meaning & WIDTHS)
			layout->width = layout->width == NO_COLUMN ? (int)i : layout->width;
		else if (meaning)
			h->columns[role][h->counts[role]++] = (int)i;
	}
}

/* Finds up to @room columns with the first of @choices that a heading means, @besides aside. */
static unsigned find_guides(const struct headings *h, const unsigned *choices, unsigned besides,
			    int *columns, unsigned room)
{
	unsigned count = 0;

	for (; *choices && !count; choices++)
		for (unsigned i = 0; i < h->sheet->num_cells && count < room; i++)
			if ((h->meanings[i] & ~besides) == *choices)
				columns[count++] = (int)i;
	return count;
}

/* A plan is no worse for having several columns that could be these, so the likeliest is taken. */
static void sort_guides(struct headings *h, struct plan_layout *layout)
{
	static const unsigned racks[] = { RACKS,	  RACKS | IDS, RACKS | LABELS,
					  RACKS | PLACES, PLACES,      0 };
	static const unsigned ids[] = { CABLES | IDS,
					CABLES | LABELS,
					CABLES | LABELS | IDS,
					LABELS,
					LABELS | IDS,
					CABLES,
					0 };

	h->counts[COLUMN_RACK] =
		find_guides(h, racks, NAMES | SIDES | KINDS, h->columns[COLUMN_RACK], 2);
	if (!find_guides(h, ids, SIDES, &layout->cable_id, 1))
		find_guides(h, (const unsigned[]){ CABLES | NAMES, IDS, 0 }, 0, &layout->cable_id,
			    1);
}

/* In "Host, HCA, Switch" the second goes with the first; in "HCA, Switch" it is an end itself. */
static void set_adapters_apart(struct headings *h)
{
	unsigned kept = 0, total = h->counts[COLUMN_NODE];

	for (unsigned i = 0; i < total && total > 2; i++) {
		int column = h->columns[COLUMN_NODE][i];

		if (h->meanings[column] & ADAPTER)
			h->columns[COLUMN_ADAPTER][h->counts[COLUMN_ADAPTER]++] = column;
		else
			h->columns[COLUMN_NODE][kept++] = column;
		h->counts[COLUMN_NODE] = kept;
	}
}

/* NVIDIA's own example has "Rack, Name, Name, Port", where the first Name is the place in the rack.
 */
static void drop_repeated_name(struct headings *h)
{
	int *columns = h->columns[COLUMN_NODE];

	if (h->counts[COLUMN_NODE] == 3 && columns[1] + 1 == columns[2] &&
	    h->meanings[columns[1] - 1] == RACKS && h->meanings[columns[1]] == NAMES &&
	    h->meanings[columns[2]] == NAMES) {
		columns[1] = columns[2];
		h->counts[COLUMN_NODE]--;
	}
}

static int find_heading(const struct headings *h, const char *heading)
{
	for (unsigned i = 0; i < h->sheet->num_cells; i++)
		if (!strcasecmp(h->sheet->cells[i], heading))
			return (int)i;
	return NO_COLUMN;
}

/* In NetBox's format for importing cables, a side's name is that of its port. */
static void take_netbox_names(struct headings *h, struct plan_layout *layout)
{
	static const char *const headings[2][3] = {
		{ "side_a_device", "side_a_name", "side_a_type" },
		{ "side_b_device", "side_b_name", "side_b_type" },
	};

	for (int i = 0; i < 4; i++)
		if (find_heading(h, headings[i / 2][i % 2]) == NO_COLUMN)
			return;
	for (int end = 0; end < 2; end++) {
		h->columns[COLUMN_NODE][end] = find_heading(h, headings[end][0]);
		h->columns[COLUMN_PORT][end] = find_heading(h, headings[end][1]);
		layout->ends[end][COLUMN_SOCKET] = find_heading(h, headings[end][2]);
	}
	h->counts[COLUMN_NODE] = h->counts[COLUMN_PORT] = 2;
	layout->link_type = find_heading(h, "type");
}

/* Positive if two headings speak of the same end, negative if of different ones. */
static int affinity(unsigned a, unsigned b)
{
	a |= a & ADAPTER ? HOST : 0;
	b |= b & ADAPTER ? HOST : 0;
	if (a & SIDES && b & SIDES)
		return a & b & SIDES ? 4 : -4;
	if (a & KINDS && b & KINDS)
		return a & b & KINDS ? 2 : -2;
	return (a | b) & (SIDES | KINDS) ? 0 : 1;
}

static int leaning(const struct headings *h, const int anchors[2], int column)
{
	return affinity(h->meanings[column], h->meanings[anchors[1]]) -
	       affinity(h->meanings[column], h->meanings[anchors[0]]);
}

/* Where the words do not say which end a column is for, its place does. */
static void pair_up(const struct headings *h, const int anchors[2], enum end_column role,
		    struct plan_layout *layout)
{
	const int *columns = h->columns[role];
	int lean = leaning(h, anchors, columns[0]), end;

	if (h->counts[role] == 2)
		end = lean - leaning(h, anchors, columns[1]) > 0;
	else if (h->meanings[columns[0]] & (SIDES | KINDS) && lean)
		end = lean > 0;
	else
		end = columns[0] > anchors[1];
	layout->ends[end][role] = columns[0];
	if (h->counts[role] == 2)
		layout->ends[!end][role] = columns[1];
}

static enum layout_outcome read_headings(const struct sheet *sheet, struct plan_layout *layout,
					 struct error *err)
{
	static const char *const roles[] = { "node", "GUID", "port", "adapter", "rack", "cage" };
	struct headings h = { .sheet = sheet };
	enum end_column anchor;

	sort_headings(&h, layout);
	sort_guides(&h, layout);
	take_netbox_names(&h, layout);
	set_adapters_apart(&h);
	drop_repeated_name(&h);
	anchor = h.counts[COLUMN_NODE] >= 2 ? COLUMN_NODE : COLUMN_GUID;
	/* Two cells such as "Source" and "Destination" may stand above the real headings. */
	if (h.counts[anchor] < 2 || (!h.counts[COLUMN_PORT] && sheet->num_filled == 2 &&
				     h.columns[anchor][1] > h.columns[anchor][0] + 1))
		return LAYOUT_NONE;
	for (enum end_column role = 0; role < ARRAY_SIZE(roles); role++) {
		const int *columns = h.columns[role];

		if (h.counts[role] > 2) {
			error_format(
				err,
				"a cable has two ends, but \"%s\", \"%s\" and \"%s\" could each be the %s of one; rename the column that is not",
				sheet->cells[columns[0]], sheet->cells[columns[1]],
				sheet->cells[columns[2]], roles[role]);
			return LAYOUT_UNCLEAR;
		}
		if (h.counts[role])
			pair_up(&h, h.columns[anchor], role, layout);
	}
	return LAYOUT_FOUND;
}

/* Without headings, a row must be NODE, PORT, NODE, PORT or NODE:PORT, NODE:PORT. */
static enum layout_outcome read_bare_row(const struct sheet *sheet, struct plan_layout *layout,
					 struct error *err)
{
	int first = 0, step = sheet->num_filled == 4 ? 2 : 1;
	struct port_label label;

	if (sheet->num_filled != 2 && sheet->num_filled != 4)
		return LAYOUT_NONE;
	while (!*sheet->cells[first])
		first++;
	for (int end = 0; end < 2; end++) {
		int column = first + end * step;
		const char *name = sheet_cell(sheet, column);

		if (step == 1 ? !plan_split_end(name, &label) :
				!*name || !port_label_parse(sheet_cell(sheet, column + 1), &label))
			return LAYOUT_NONE;
		layout->ends[end][COLUMN_NODE] = column;
		layout->ends[end][COLUMN_PORT] = step == 2 ? column + 1 : NO_COLUMN;
	}
	return LAYOUT_FOUND;
}

typedef enum layout_outcome row_judge(const struct sheet *sheet, struct plan_layout *layout,
				      struct error *err);

static enum layout_outcome search(struct sheet *sheet, const char *text, row_judge *judge,
				  struct plan_layout *layout, struct error *err)
{
	for (const char *separator = ",;\t|"; *separator; separator++) {
		sheet_start(sheet, text, *separator);
		for (int row = 0; row < MOST_TITLE_ROWS; row++) {
			const char *start = sheet->next;
			unsigned lines = sheet->lines_read, rows = sheet->rows_read;
			enum layout_outcome outcome;

			if (!sheet_next(sheet))
				break;
			memset(layout, NO_COLUMN, sizeof(*layout));
			outcome = judge(sheet, layout, err);
			if (outcome == LAYOUT_NONE)
				continue;
			if (judge == read_bare_row) {
				sheet->next = start;
				sheet->lines_read = lines;
				sheet->rows_read = rows;
			}
			return outcome;
		}
	}
	return LAYOUT_NONE;
}

enum layout_outcome plan_layout_find(struct sheet *sheet, const char *text,
				     struct plan_layout *layout, struct error *err)
{
	struct plan_layout bare;
	unsigned first_cable =
		search(sheet, text, read_bare_row, &bare, err) ? UINT_MAX : sheet->line;
	enum layout_outcome outcome = search(sheet, text, read_headings, layout, err);

	/* Nodes may have names such as "switch1", so headings count only above the first cable. */
	if (outcome != LAYOUT_NONE && sheet->line < first_cable)
		return outcome;
	return search(sheet, text, read_bare_row, layout, err);
}

bool plan_layout_is_heading(const struct sheet *sheet, const struct plan_layout *layout)
{
	for (int end = 0; end < 2; end++) {
		const char *cell = sheet_cell(sheet, layout->ends[end][COLUMN_PORT]);

		if (!strpbrk(cell, "0123456789") && meaning_of(cell) & PORTS)
			return true;
	}
	return false;
}

bool plan_port_number(const char *text, unsigned *num)
{
	unsigned long value;
	char *end;

	text += !strncasecmp(text, "port", 4) ? 4 : tolower((unsigned char)*text) == 'p';
	text += strspn(text, " #");
	if (!isdigit((unsigned char)*text))
		return false;
	value = strtoul(text, &end, 10);
	/* A column formatted as a number; with three zeros it could be thousands. */
	if ((*end == '.' || *end == ',') && end[1] == '0')
		end += end[2] == '0' ? 3 : 2;
	if (*end || value < 1 || value > NODE_MAX_PORTS)
		return false;
	*num = value;
	return true;
}

size_t plan_split_end(const char *text, struct port_label *label)
{
	const char *word = strcasestr(text, " port "), *mark = strrchr(text, ':');

	if (word && port_label_parse(word + 1, label))
		return word - text;
	if (mark && mark > text && port_label_parse(mark + 1, label))
		return mark - text;
	/* A label with slashes of its own begins at the first that it can. */
	for (mark = text + !!*text; (mark = strchr(mark, '/')); mark++)
		if (port_label_parse(mark + 1, label))
			return mark - text;
	return 0;
}
