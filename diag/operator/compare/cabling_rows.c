/* Reads the cells of each row of a cabling plan. */
#include "diag/operator/compare/cabling_rows.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "diag/operator/compare/cabling_layout.h"
#include "diag/operator/compare/cabling_speed.h"
#include "fabric/resolve.h"
#include "util/alloc.h"

int plan_blame(const struct plan *plan, unsigned line, struct error *err)
{
	return error_set(err, "%s:%u: %s", plan->name, line, err->text);
}

/* The cell, or "" if it only says that there is nothing. */
static const char *content(const struct sheet *sheet, int column)
{
	static const char *const nothing[] = {
		"-", "--", "n/a", "none", "spare", "unused", "empty"
	};
	const char *cell = sheet_cell(sheet, column);

	for (size_t i = 0; i < ARRAY_SIZE(nothing); i++)
		if (!strcasecmp(cell, nothing[i]))
			return "";
	return cell;
}

static char *copy_content(const struct sheet *sheet, int column)
{
	return *content(sheet, column) ? xstrdup(content(sheet, column)) : NULL;
}

/* An adapter as hosts call it, such as mlx5_0, HCA-1, ib0 or ibp12s0; but not a label such as IB7.
 */
static bool is_adapter(const char *text)
{
	struct port_label label;

	/* A spreadsheet turns the label 1/17 into Jan-17. */
	if (strptime(text, "%b-", &(struct tm){ 0 }))
		return false;
	if (!strncmp(text, "ib", 2) && !strpbrk(text, " /"))
		return strpbrk(text, "0123456789");
	return isalpha((unsigned char)*text) && strpbrk(text, "0123456789") &&
	       strncasecmp(text, "port", 4) != 0 && strncasecmp(text, "blade", 5) != 0 &&
	       !port_label_parse(text, &label) &&
	       (strpbrk(text, "_-") || !strncasecmp(text, "ibp", 3) ||
		!strncasecmp(text, "rail", 4));
}

/* NDT files repeat the host's name before its adapter. */
static const char *without_name(const char *port, const char *name)
{
	size_t length = strlen(name);

	return length && !strncasecmp(port, name, length) && port[length] == ' ' ?
		       port + length + 1 :
		       port;
}

/* The length of the adapter in "mlx5_0:1", "mlx5_0/1" or "mlx5_0 P1"; 0 if it has no port. */
static size_t split_adapter(const char *text, struct port_label *label)
{
	const char *space = strchr(text, ' ');
	size_t length = plan_split_end(text, label);

	return !length && space && port_label_parse(space + 1, label) ? (size_t)(space - text) :
									length;
}

static int read_guid(const char *text, uint64_t *guid, struct error *err)
{
	if (!*text || (guid_from_text(text, guid) && (strlen(text) >= 16 || text[1] == 'x')))
		return 0;
	return error_set(
		err,
		"\"%s\" is not a GUID; write it with 0x in front, so that a spreadsheet does not take it for a number",
		text);
}

static void add_cage(const char *text, struct plan_end *end)
{
	char *port = end->port_text;
	uint8_t cage;

	if (!port_label_parse_cage(text, &cage) || !port_label_fits_in_cage(&end->port))
		return;
	end->port_text = port		 ? xasprintf("%u/%s", cage, port) :
			 end->port.count ? xasprintf("%u/%u", cage, end->port.parts[0]) :
					   xasprintf("cage %u", cage);
	end->port = port_label_in_cage(&end->port, cage);
	free(port);
}

static int read_end(const struct sheet *sheet, const int *columns, struct plan_end *end,
		    struct error *err)
{
	const char *name = content(sheet, columns[COLUMN_NODE]);
	const char *port = without_name(content(sheet, columns[COLUMN_PORT]), name);
	const char *guid = content(sheet, columns[COLUMN_GUID]);
	const char *adapter = content(sheet, columns[COLUMN_ADAPTER]);
	size_t name_length = 0, adapter_length = 0;
	uint64_t as_guid;

	if (!*name && !*guid)
		return *port ? error_set(err,
					 "port \"%s\" has no node; fill in the name in every row",
					 port) :
			       0;
	/* "HCA 2, port 1" is the second adapter; with another port it is more than a number can
	 * say. */
	if (*adapter && (!*port || !strcmp(port, "1")) && isdigit((unsigned char)*adapter) &&
	    port_label_parse(adapter, &end->port)) {
		end->numbers_adapter = true;
		adapter = "";
	} else if (is_adapter(port) && !*adapter) {
		adapter = port;
		adapter_length = split_adapter(port, &end->port);
	} else if (*port && !port_label_parse(port, &end->port)) {
		return error_set(
			err,
			"\"%s\" is not a port; give its label, such as 17/1, or the number from 1 to %d that weft iblinkinfo shows%s",
			port, NODE_MAX_PORTS,
			strchr(port, '-') ? ". A spreadsheet may have turned a label into a date" :
					    "");
	} else if (!*port && !guid_from_text(name, &as_guid)) {
		name_length = plan_split_end(name, &end->port);
	}
	if (end->port.count && !port_label_is_number(&end->port))
		end->port_text = xstrdup(name_length ? name + name_length + 1 : port);
	if (!*adapter && !end->numbers_adapter)
		add_cage(content(sheet, columns[COLUMN_CAGE]), end);
	end->name = xasprintf("%.*s%s%.*s", name_length ? (int)name_length : INT_MAX,
			      *name ? name : guid, *adapter ? " " : "",
			      adapter_length ? (int)adapter_length : INT_MAX, adapter);
	if (*adapter)
		end->host_length = name_length ? name_length : strlen(*name ? name : guid);
	end->rack = copy_content(sheet, columns[COLUMN_RACK]);
	return read_guid(guid, &end->guid, err);
}

static int read_row(const struct sheet *sheet, const struct plan_layout *layout,
		    struct plan_row *row, struct error *err)
{
	const char *speed = content(sheet, layout->speed), *width = content(sheet, layout->width);
	int result = 0;

	if (sheet->unclosed)
		return error_set(err, "a quote that opens here is never closed");
	for (int i = 0; i < 2; i++) {
		/* One end may show the network of a row whose other end cannot be read. */
		if (read_end(sheet, layout->ends[i], &row->ends[i],
			     result ? &(struct error){ 0 } : err))
			result = -1;
		if (layout->numbers_adapters != NO_COLUMN && !row->ends[i].host_length &&
		    layout->ends[i][COLUMN_PORT] == layout->numbers_adapters)
			row->ends[i].numbers_adapter = true;
	}
	if (result)
		return -1;
	row->cable_id = copy_content(sheet, layout->cable_id);
	if (*width && !plan_read_width(width, &row->rate.lanes))
		return error_set(err, "\"%s\" is not a width such as 4x", width);
	if (*speed && !plan_read_speed(speed, &row->rate, &row->mbps))
		return error_set(err, "\"%s\" is not a speed such as HDR, 4xHDR or 200G", speed);
	return 0;
}

/* The line of dashes below the headings of a table in a wiki. */
static bool is_rule(const struct sheet *sheet)
{
	for (unsigned i = 0; i < sheet->num_cells; i++)
		if (sheet->cells[i][strspn(sheet->cells[i], "-=:")])
			return false;
	return true;
}

/* Titles of sections, sums, comments and repeated headings. */
static bool is_remark(const struct sheet *sheet, const struct plan_layout *layout)
{
	const char *first = "";
	bool about_cable = false;

	for (unsigned i = 0; !*first; i++)
		first = sheet->cells[i];
	for (int end = 0; end < 2; end++)
		about_cable |=
			*content(sheet, layout->ends[end][COLUMN_NODE]) ||
			*content(sheet, layout->ends[end][COLUMN_GUID]) ||
			(*content(sheet, layout->ends[end][COLUMN_PORT]) && sheet->num_filled > 1);
	if (sheet->unclosed)
		return false;
	/* With another separator, a whole cable would stand in one cell. */
	if (sheet->num_filled == 1)
		return sheet->num_cells > 1 || *first == '#' || !strpbrk(first, ",;|") ||
		       strstr(first, ", ");
	return !about_cable || is_rule(sheet) || !strncmp(first, "# ", 2) ||
	       !strcasecmp(first, "sum") ||
	       (!strncasecmp(first, "total", 5) && !isalnum((unsigned char)first[5])) ||
	       plan_layout_is_heading(sheet, layout);
}

static bool begins_with_any(const char *text, const char *const *words)
{
	for (; *words; words++)
		if (!strncasecmp(text, *words, strlen(*words)))
			return true;
	return false;
}

/* A site's sheet lists its other cables too. A type that is not known is kept, and so is seen. */
static bool is_of_another_network(const struct sheet *sheet, const struct plan_layout *layout)
{
	static const char *const others[] = { "eth",	 "nvlink", "mgmt",  "management",
					      "console", "serial", "power", NULL };
	static const char *const sockets[] = { "dcim.console", "dcim.power", NULL };
	const char *type = content(sheet, layout->link_type);

	for (int end = 0; end < 2; end++)
		if (begins_with_any(content(sheet, layout->ends[end][COLUMN_PORT]), others) ||
		    begins_with_any(content(sheet, layout->ends[end][COLUMN_SOCKET]), sockets))
			return true;
	return begins_with_any(type, others) || !strncasecmp(type, "cat", 3);
}

static bool may_be_ethernet(const struct sheet *sheet, const struct plan_layout *layout,
			    const struct plan_row *row)
{
	static const char *const ours[] = { "ib", "infiniband", NULL };

	if (sheet->unclosed || begins_with_any(content(sheet, layout->link_type), ours))
		return false;
	for (int end = 0; end < 2; end++)
		if (row->ends[end].port.style == STYLE_SWP ||
		    !strncasecmp(content(sheet, layout->ends[end][COLUMN_PORT]), "swp", 3))
			return true;
	return false;
}

/* Beside ports that are numbered through, a cage says nothing more, or is a part of the hall. */
static void drop_needless_cages(const struct sheet *start, struct plan_layout *layout)
{
	for (int end = 0; end < 2; end++) {
		int *columns = layout->ends[end];
		struct port_label label;
		struct sheet sheet;

		sheet_start(&sheet, start->next, start->separator);
		while (columns[COLUMN_CAGE] != NO_COLUMN && sheet_next(&sheet))
			if (*content(&sheet, columns[COLUMN_CAGE]) &&
			    port_label_parse(content(&sheet, columns[COLUMN_PORT]), &label) &&
			    !port_label_fits_in_cage(&label))
				columns[COLUMN_CAGE] = NO_COLUMN;
	}
}

static int read_rows(struct plan *plan, struct sheet *sheet, const struct plan_layout *layout,
		     struct error *err)
{
	while (sheet_next(sheet)) {
		struct plan_row *row;
		int result;

		if (is_remark(sheet, layout))
			continue;
		if (!sheet->unclosed && is_of_another_network(sheet, layout)) {
			plan->num_foreign++;
			continue;
		}
		if (plan->count == PLAN_MAX_CABLES)
			return error_set(err, "more than the limit of %d cables", PLAN_MAX_CABLES);
		if (sheet->num_filled == 1 && !sheet->unclosed)
			return error_set(err, "this row does not use the separator of the others");
		plan->rows = xgrow(plan->rows, &plan->capacity, plan->count + 1, sizeof(*row));
		row = &plan->rows[plan->count++];
		*row = (struct plan_row){ .line = sheet->line, .number = sheet->rows_read };
		result = read_row(sheet, layout, row, err);
		row->may_be_ethernet = may_be_ethernet(sheet, layout, row);
		if (result && !row->may_be_ethernet)
			return -1;
		if (result)
			row->flaw = xstrdup(err->text);
	}
	return 0;
}

bool plan_is_recognised(const char *text)
{
	struct plan_layout layout;
	struct error unused;
	struct sheet sheet;

	return plan_layout_find(&sheet, text, &layout, &unused) != LAYOUT_NONE;
}

int plan_read(struct plan *plan, const char *name, const char *text, struct error *err)
{
	struct plan_layout layout;
	struct sheet sheet;
	enum layout_outcome outcome = plan_layout_find(&sheet, text, &layout, err);

	*plan = (struct plan){ .name = name };
	if (outcome == LAYOUT_NONE)
		return error_set(
			err,
			"%s: no row has the headings of a cabling plan, such as node,port,peer,peer_port; weft export csv prints an example",
			name);
	if (outcome == LAYOUT_FOUND)
		drop_needless_cages(&sheet, &layout);
	if (outcome == LAYOUT_UNCLEAR || read_rows(plan, &sheet, &layout, err))
		return plan_blame(plan, sheet.line, err);
	return plan->count ? 0 :
			     error_set(err, "%s: there is no %scable below the headings", name,
				       plan->num_foreign ? "InfiniBand " : "");
}

void plan_clear(struct plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		for (int end = 0; end < 2; end++) {
			free(plan->rows[i].ends[end].name);
			free(plan->rows[i].ends[end].rack);
			free(plan->rows[i].ends[end].port_text);
		}
		free(plan->rows[i].cable_id);
		free(plan->rows[i].flaw);
	}
	free(plan->rows);
	*plan = (struct plan){ 0 };
}
