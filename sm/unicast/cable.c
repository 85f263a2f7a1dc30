/* Names, finds and stores remembered cables. */
#include "sm/unicast/cable.h"

#include <stdio.h>

#include "util/json.h"
#include "util/rng.h"
#include "util/text.h"

static struct cable_end end_at(const struct port *port)
{
	struct cable_end end = { .guid = port->node->guid, .port = port->num };

	snprintf(end.name, sizeof(end.name), "%s", port->node->name);
	text_make_printable(end.name);
	return end;
}

struct cable cable_between(const struct port *a, const struct port *b)
{
	return (struct cable){ { end_at(a), b ? end_at(b) : (struct cable_end){ 0 } } };
}

struct port *cable_end_find(const struct cable_end *end, const struct fabric *fabric)
{
	return node_port(fabric_find_node(fabric, end->guid), end->port);
}

uint64_t cable_end_key(uint64_t guid, unsigned port)
{
	return mix64(mix64(guid) + port) | 1;
}

struct cable_label cable_label(const struct cable *cable)
{
	const struct cable_end *a = &cable->ends[0], *b = &cable->ends[1];
	struct cable_label label;

	if (!a->port)
		snprintf(label.text, sizeof(label.text), "the switch \"%s\" (0x%016" PRIx64 ")",
			 a->name, a->guid);
	else
		snprintf(label.text, sizeof(label.text),
			 "the cable from \"%s\" (0x%016" PRIx64 ") port %u to \"%s\" (0x%016" PRIx64
			 ") port %u",
			 a->name, a->guid, a->port, b->name, b->guid, b->port);
	return label;
}

json_t *cable_json(const struct cable *cable)
{
	const struct cable_end *a = &cable->ends[0], *b = &cable->ends[1];

	if (!a->port)
		return json_pack("{s:s, s:o, s:n}", "name", a->name, "guid", json_guid(a->guid),
				 "port");
	return json_pack("{s:s, s:o, s:i, s:s, s:o, s:i}", "name", a->name, "guid",
			 json_guid(a->guid), "port", a->port, "peer_name", b->name, "peer_guid",
			 json_guid(b->guid), "peer_port", b->port);
}

static struct cable_end end_from_json(const json_t *json, const char *name, const char *guid,
				      const char *port)
{
	struct cable_end end = { .port = json_number_of(json, port) };

	text_to_number(json_text_of(json, guid), UINT64_MAX, &end.guid);
	snprintf(end.name, sizeof(end.name), "%s", json_text_of(json, name));
	text_make_printable(end.name);
	return end;
}

struct cable cable_from_json(const json_t *json)
{
	return (struct cable){ { end_from_json(json, "name", "guid", "port"),
				 end_from_json(json, "peer_name", "peer_guid", "peer_port") } };
}

void cable_pack(struct packer *out, const struct cable *cable)
{
	for (int i = 0; i < 2; i++) {
		pack_number(out, cable->ends[i].guid, 8);
		pack_number(out, cable->ends[i].port, 1);
		pack_text(out, cable->ends[i].name);
	}
}

void cable_unpack(struct unpacker *in, struct cable *cable)
{
	*cable = (struct cable){ 0 };
	for (struct cable_end *end = cable->ends; end < cable->ends + 2; end++) {
		end->guid = unpack_number(in, 8);
		end->port = unpack_number(in, 1);
		unpack_text(in, end->name, sizeof(end->name));
		text_make_printable(end->name);
	}
}
