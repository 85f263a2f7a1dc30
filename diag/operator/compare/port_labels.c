/*
 * NVIDIA's switches number their ports in the order of the panel. A cage of Quantum-2 holds two
 * ports, and a switch that is set up for split cables keeps two numbers for each port, split or
 * not.
 */
#include "diag/operator/compare/port_labels.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "diag/operator/compare/cabling_layout.h"
#include "fabric/health/wording.h"

#define MOST_IN_CAGE 2

struct panel {
	unsigned per_cage, per_port;
};

static bool take_word(const char **text, const char *word)
{
	if (strncasecmp(*text, word, strlen(word)) != 0)
		return false;
	*text += strlen(word);
	*text += strspn(*text, " _");
	return true;
}

static bool take_part(const char **text, uint8_t *part)
{
	unsigned long value;
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	value = strtoul(*text, &end, 10);
	*text = end + strspn(end, " _");
	*part = value;
	return value >= 1 && value <= NODE_MAX_PORTS;
}

static bool parse_swp(const char *text, struct port_label *label)
{
	label->style = STYLE_SWP;
	if (!take_part(&text, &label->parts[label->count++]))
		return false;
	if (take_word(&text, "s")) {
		if (!isdigit((unsigned char)*text))
			return false;
		label->parts[label->count++] = *text++ - '0';
	}
	return !*text;
}

static bool parse(const char *text, struct port_label *label)
{
	const char *separators = "///";

	if (take_word(&text, "blade") && !take_part(&text, &label->blade))
		return false;
	take_word(&text, "interface");
	if (!label->blade && take_word(&text, "swp"))
		return parse_swp(text, label);
	if (take_word(&text, "sw")) {
		label->style = STYLE_SW;
		separators = "ps";
	} else if (!take_word(&text, "port") && !take_word(&text, "ib")) {
		take_word(&text, "p");
	}
	while (take_part(&text, &label->parts[label->count++])) {
		if (!*text)
			return label->count > 1 || port_label_is_number(label);
		if (!*separators || tolower((unsigned char)*text++) != *separators++)
			break;
		text += strspn(text, " ");
	}
	return false;
}

bool port_label_parse(const char *text, struct port_label *label)
{
	struct port_label read = { 0 };
	unsigned num;

	if (plan_port_number(text, &num))
		read = (struct port_label){ .count = 1, .parts = { num } };
	else if (!parse(text, &read))
		return false;
	*label = read;
	return true;
}

bool port_label_parse_cage(const char *text, uint8_t *cage)
{
	unsigned num;

	while (isalpha((unsigned char)*text))
		text++;
	if (!plan_port_number(text + strspn(text, "-_"), &num))
		return false;
	*cage = num;
	return true;
}

bool port_label_fits_in_cage(const struct port_label *label)
{
	return label->style == STYLE_PLAIN && !label->blade && label->count <= 2 &&
	       label->parts[0] <= MOST_IN_CAGE;
}

struct port_label port_label_in_cage(const struct port_label *label, uint8_t cage)
{
	return (struct port_label){ .count = label->count + 1,
				    .parts = { cage, label->parts[0], label->parts[1] },
				    .style = STYLE_CAGE };
}

/* One port more than the panel has leads to the switch's own aggregation node. */
static struct panel panel_of(const struct node *node)
{
	unsigned ports = node->num_ports;
	bool has_cages = ports == 64 || ports == 65 || ports >= 128 ||
			 strstr(node->description, "QM97") ||
			 strstr(node->description, "Quantum-2");

	return (struct panel){ has_cages ? 2 : 1,
			       (ports >= 80 && ports <= 82) || ports == 128 || ports == 129 ? 2 :
											      1 };
}

/* @parts are the cage if the panel has cages, the port, and perhaps the split. */
static unsigned number_on(struct panel panel, const uint8_t *parts, unsigned count)
{
	unsigned needed = panel.per_cage > 1 ? 2 : 1, port, split;

	if (count < needed || count > needed + 1 || (needed == 2 && parts[1] > panel.per_cage))
		return 0;
	port = needed == 2 ? (parts[0] - 1) * panel.per_cage + parts[1] : parts[0];
	split = count > needed ? parts[needed] : 1;
	if (split > panel.per_port || (count > needed && panel.per_port == 1))
		return 0;
	return (port - 1) * panel.per_port + split;
}

/* Sheets also count a panel's ports straight through, whatever cage they are in. */
static unsigned counted_through(struct panel panel, uint8_t port)
{
	return number_on((struct panel){ 1, panel.per_port }, &port, 1);
}

/* The @nth port number, from 1, that belongs to @cage; or 0. */
static unsigned within_cage(struct panel panel, unsigned cage, unsigned nth)
{
	unsigned numbers = panel.per_cage * panel.per_port;

	return nth && nth <= numbers ? (cage - 1) * numbers + nth : 0;
}

/*
 * At first reading, swp17 is the panel's 17th port, and what follows the s counts from 0. At second
 * reading swp17 is a cage, and s counts from 1; but where a cage has four numbers, s counts its two
 * whole ports from 0.
 */
static unsigned on_swp(const struct port_label *label, enum label_reading reading,
		       struct panel panel)
{
	const uint8_t *parts = label->parts;

	if (label->count == 1)
		return reading == READ_FIRST ? counted_through(panel, parts[0]) :
					       within_cage(panel, parts[0], 1);
	if (reading == READ_FIRST)
		return within_cage(panel, parts[0], parts[1] + 1);
	return within_cage(panel, parts[0],
			   panel.per_cage > 1 && panel.per_port > 1 ? 2 * parts[1] + 1 : parts[1]);
}

static unsigned on_fixed_switch(const struct port_label *label, enum label_reading reading,
				struct panel panel)
{
	const uint8_t *parts = label->parts;

	if (label->blade)
		return 0;
	if (label->style == STYLE_SWP)
		return on_swp(label, reading, panel);
	if (label->style == STYLE_CAGE &&
	    (label->count == 1 || (label->count == 2 && parts[1] == 1)))
		return within_cage(panel, parts[0], 1);
	if (label->style == STYLE_CAGE)
		return number_on(panel, parts, label->count);
	if (label->style == STYLE_SW)
		return number_on((struct panel){ 2, panel.per_port }, parts, label->count);
	if (label->count == 1)
		return reading == READ_FIRST ? parts[0] : counted_through(panel, parts[0]);
	if (reading == READ_SECOND)
		return number_on(panel, parts, label->count);
	if (parts[0] != 1)
		return 0;
	return label->count == 2 ? counted_through(panel, parts[1]) :
				   number_on(panel, parts + 1, label->count - 1);
}

const char *director_chip(const struct node *node)
{
	const char *chip = strchr(node->description, '/');

	return node_is_switch(node) && chip && (chip[1] == 'L' || chip[1] == 'S') &&
			       isdigit((unsigned char)chip[2]) && strstr(chip, "/U") ?
		       chip + 1 :
		       NULL;
}

/* Leaf, chip, port and perhaps split. */
static unsigned on_director(const struct port_label *label, const struct node *node)
{
	const uint8_t *parts = label->parts + !label->blade;
	unsigned count = label->count - !label->blade;
	const char *chip = director_chip(node);

	if (*chip != 'L' || count < 2 ||
	    strtoul(chip + 1, NULL, 10) != (label->blade ? label->blade : label->parts[0]) ||
	    strtoul(strstr(chip, "/U") + 2, NULL, 10) != parts[0])
		return 0;
	return number_on((struct panel){ 1, node->num_ports > 41 ? 2 : 1 }, parts + 1, count - 1);
}

unsigned port_label_on(const struct port_label *label, enum label_reading reading,
		       const struct node *node)
{
	unsigned num;

	if (!node_is_switch(node))
		num = port_label_is_number(label) && reading == READ_FIRST ? label->parts[0] : 0;
	else if (director_chip(node) && !port_label_is_number(label))
		num = on_director(label, node);
	else if (node_is_only_planned(node) && !port_label_is_number(label))
		return port_label_guess(label) <= node->num_ports ? port_label_guess(label) : 0;
	else
		num = on_fixed_switch(label, reading, panel_of(node));
	if (label->count > 1 && panel_of(node).per_cage > 1 && num == node->num_ports && num % 2)
		return 0;
	return num <= node->num_ports ? num : 0;
}

unsigned port_label_guess(const struct port_label *label)
{
	unsigned num = 0;

	if (label->blade)
		return label->parts[1];
	for (unsigned per_port = 1; per_port <= 2 && !num; per_port++)
		for (enum label_reading reading = READ_FIRST; reading < LABEL_READINGS && !num;
		     reading++)
			num = on_fixed_switch(label, reading, (struct panel){ 2, per_port });
	return num <= NODE_MAX_PORTS ? num : 0;
}
