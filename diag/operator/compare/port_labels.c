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

static bool parse(const char *text, struct port_label *label)
{
	const char *separators = "///";

	if (take_word(&text, "blade") && !take_part(&text, &label->blade))
		return false;
	take_word(&text, "interface");
	label->names_cage = take_word(&text, "sw");
	if (label->names_cage)
		separators = "ps";
	else if (!take_word(&text, "port") && !take_word(&text, "ib"))
		take_word(&text, "p");
	while (take_part(&text, &label->parts[label->count++])) {
		if (!*text)
			return label->count > 1 || (!label->blade && !label->names_cage);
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

static unsigned on_fixed_switch(const struct port_label *label, enum label_reading reading,
				struct panel panel)
{
	const uint8_t *parts = label->parts;

	if (label->blade)
		return 0;
	if (label->names_cage)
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
