/* Counts and compares the adapters of a host by their names. */
#include "diag/operator/compare/host_ports.h"

#include <stdio.h>
#include <string.h>

const char *host_adapter_name(const struct node *node)
{
	const char *space = strchr(node->name, ' ');

	return space ? space + 1 : "";
}

/* Some hosts leave a blank after it. */
static bool is_called(const struct node *node, const char *name)
{
	const char *own = host_adapter_name(node);

	return strcspn(own, " ") == strlen(name) && !strncmp(own, name, strlen(name));
}

bool host_names_adapters_like(struct node *const *adapters, size_t count, const char *name)
{
	size_t letters = strcspn(name, "0123456789");

	for (size_t i = 0; i < count; i++)
		if (strcspn(host_adapter_name(adapters[i]), "0123456789") == letters &&
		    !strncasecmp(host_adapter_name(adapters[i]), name, letters))
			return true;
	return false;
}

static const struct port *in_order(struct node *const *adapters, size_t count, unsigned number)
{
	for (size_t i = 0; i < count; i++) {
		unsigned before = 0;

		for (size_t k = 0; k < count; k++)
			if (strverscmp(host_adapter_name(adapters[k]),
				       host_adapter_name(adapters[i])) < 0)
				before += adapters[k]->num_ports;
		if (number > before && number <= before + adapters[i]->num_ports)
			return &adapters[i]->ports[number - before];
	}
	return NULL;
}

const struct port *host_port_numbered(struct node *const *adapters, size_t count, unsigned number,
				      enum label_reading reading)
{
	char mlx[16], hca[16];

	snprintf(mlx, sizeof(mlx), "mlx5_%u", number - 1);
	snprintf(hca, sizeof(hca), "HCA-%u", number);
	if (reading == READ_SECOND || (count == 1 && adapters[0]->num_ports > 1) ||
	    !(host_names_adapters_like(adapters, count, mlx) ||
	      host_names_adapters_like(adapters, count, hca)))
		return in_order(adapters, count, number);
	for (size_t i = 0; i < count; i++)
		if (is_called(adapters[i], mlx) || is_called(adapters[i], hca))
			return &adapters[i]->ports[1];
	return NULL;
}
