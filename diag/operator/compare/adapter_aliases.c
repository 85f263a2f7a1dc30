/* Sorts hosts into kinds, and lets the hosts of each kind vote on what its aliases mean. */
#include "diag/operator/compare/adapter_aliases.h"

#include <string.h>
#include <strings.h>

#include "diag/operator/compare/host_ports.h"
#include "fabric/resolve.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/text.h"

#define MOST_ALIASES 64

/* One host that goes against the order of the names is miscabled; two may be the site's habit. */
#define HOST_VOTES  2
#define ORDER_VOTES 3

struct alias {
	char name[ALIAS_SIZE];
	unsigned port;
	const struct port *found;
};

struct host {
	struct node *const *adapters;
	size_t num_adapters;
	struct alias *aliases;	   /* in the order of their names, once sorted */
	const struct port **ports; /* that an alias may mean, in the same order */
	size_t num_aliases, num_ports, alias_room, port_room;
	const struct kind *kind;
};

struct kind {
	const struct host *first;
	size_t num_hosts;
	uint64_t aliases_key;
	unsigned *votes;	   /* by alias and port of the first host */
	const struct port **meant; /* by alias: a port of some host with these aliases */
	bool is_settled, defies_order;
	bool lacks_cable; /* no host has the cable of some alias in place */
};

static struct alias *find_alias(const struct host *host, const struct alias_use *use)
{
	for (size_t i = 0; i < host->num_aliases; i++)
		if (host->aliases[i].port == use->port &&
		    !strcasecmp(host->aliases[i].name, use->name))
			return &host->aliases[i];
	return NULL;
}

void aliases_add(struct aliases *aliases, const struct alias_use *use, const struct port *found)
{
	struct host *host = guid_map_get(&aliases->hosts, (uintptr_t)use->adapters[0]);
	struct alias *alias;

	if (!host) {
		host = xmalloc(sizeof(*host));
		*host = (struct host){ .adapters = use->adapters, .num_adapters = use->count };
		guid_map_put(&aliases->hosts, (uintptr_t)use->adapters[0], host);
	}
	if (find_alias(host, use) || host->num_aliases == MOST_ALIASES)
		return;
	host->aliases =
		xgrow(host->aliases, &host->alias_room, host->num_aliases + 1, sizeof(*alias));
	alias = &host->aliases[host->num_aliases++];
	*alias = (struct alias){ .port = use->port, .found = found };
	text_format(alias->name, sizeof(alias->name), "%s", use->name);
}

void aliases_exclude(struct aliases *aliases, const struct port *port)
{
	guid_map_put(&aliases->claims, (uintptr_t)port, aliases);
}

static int compare_aliases(const void *left, const void *right)
{
	const struct alias *a = left, *b = right;
	int order = strverscmp(a->name, b->name);

	return order ? order : (int)a->port - (int)b->port;
}

/* Ports of different hosts are equal if they have the same place in them. */
static int compare_ports(const void *left, const void *right)
{
	const struct port *a = *(const struct port *const *)left;
	const struct port *b = *(const struct port *const *)right;
	int order = strverscmp(host_adapter_name(a->node), host_adapter_name(b->node));

	return order ? order : a->num - b->num;
}

static void sort_host(const struct aliases *aliases, struct host *host)
{
	for (size_t i = 0; i < host->num_adapters; i++) {
		for_each_external_port(port, host->adapters[i]) {
			if (!port->peer || guid_map_get(&aliases->claims, (uintptr_t)port))
				continue;
			host->ports = xgrow(host->ports, &host->port_room, host->num_ports + 1,
					    sizeof(*host->ports));
			host->ports[host->num_ports++] = port;
		}
	}
	qsort(host->aliases, host->num_aliases, sizeof(*host->aliases), compare_aliases);
	if (host->ports)
		qsort(host->ports, host->num_ports, sizeof(*host->ports), compare_ports);
}

static struct kind *kind_for(struct aliases *aliases, const struct host *host)
{
	uint64_t aliases_key = 0, key;
	struct kind *kind;

	for (size_t i = 0; i < host->num_aliases; i++)
		aliases_key = hash_text(hash_number(aliases_key, host->aliases[i].port),
					host->aliases[i].name);
	key = aliases_key;
	for (size_t i = 0; i < host->num_ports; i++)
		key = hash_text(hash_number(key, host->ports[i]->num + NODE_MAX_PORTS),
				host_adapter_name(host->ports[i]->node));
	kind = guid_map_get(&aliases->kinds, key);
	if (kind)
		return kind;
	kind = xmalloc(sizeof(*kind));
	*kind = (struct kind){
		.first = host,
		.aliases_key = aliases_key,
		.votes = xcalloc(host->num_aliases * host->num_ports + 1, sizeof(*kind->votes)),
		.meant = xcalloc(host->num_aliases, sizeof(*kind->meant)),
	};
	guid_map_put(&aliases->kinds, key, kind);
	return kind;
}

static void vote(struct kind *kind, struct host *host)
{
	host->kind = kind;
	kind->num_hosts++;
	if (strverscmp(host->adapters[0]->name, kind->first->adapters[0]->name) < 0)
		kind->first = host;
	for (size_t i = 0; i < host->num_aliases; i++)
		for (size_t k = 0; k < host->num_ports; k++)
			if (host->aliases[i].found == host->ports[k])
				kind->votes[i * host->num_ports + k] += HOST_VOTES;
}

/* Whether the first alias can be the first port, and so on. */
static bool has_order(const struct host *host)
{
	const struct alias *aliases = host->aliases;
	size_t letters = strcspn(aliases[0].name, "0123456789");

	if (host->num_aliases != host->num_ports)
		return false;
	for (size_t i = 0; i < host->num_aliases; i++)
		if ((aliases[i].port && aliases[i].port != host->ports[i]->num) ||
		    (i && !aliases[i].name[letters]) ||
		    strncasecmp(aliases[i].name, aliases[0].name, letters) != 0)
			return false;
	return true;
}

/* The port that has most of the votes for an alias, and more than one host's; or NULL. */
static const struct port *elect(struct kind *kind, size_t alias, bool by_order)
{
	const struct host *host = kind->first;
	unsigned *votes = kind->votes + alias * host->num_ports, total = 0;

	for (size_t k = 0; k < host->num_ports; k++)
		total += votes[k];
	kind->lacks_cable |= !total;
	if (by_order) {
		votes[alias] += ORDER_VOTES;
		total += ORDER_VOTES;
	}
	for (size_t k = 0; k < host->num_ports; k++)
		if (2 * votes[k] > total && votes[k] > HOST_VOTES)
			return host->ports[k];
	return NULL;
}

static void settle(struct kind *kind)
{
	const struct host *host = kind->first;
	bool by_order = has_order(host), agreed = true;

	for (size_t i = 0; i < host->num_aliases; i++) {
		kind->meant[i] = elect(kind, i, by_order);
		agreed &= kind->meant[i] != NULL;
		for (size_t k = 0; k < i; k++)
			agreed &= kind->meant[k] != kind->meant[i];
	}
	kind->is_settled = agreed || by_order;
	for (size_t i = 0; by_order && i < host->num_aliases; i++) {
		if (!agreed)
			kind->meant[i] = host->ports[i];
		kind->defies_order |= kind->meant[i] != host->ports[i];
	}
}

/* An adapter without a link is not in the fabric, which makes its host look like another kind. */
static void borrow(struct kind *kind, const struct kind *lender)
{
	const struct host *host = kind->first, *whole = lender->first;

	if (lender->num_hosts < kind->num_hosts)
		return;
	for (size_t i = 0; i < host->num_ports; i++)
		if (!bsearch(&host->ports[i], whole->ports, whole->num_ports, sizeof(*whole->ports),
			     compare_ports))
			return;
	memcpy(kind->meant, lender->meant, host->num_aliases * sizeof(*kind->meant));
	kind->is_settled = true;
	kind->defies_order = false;
}

static void report_doubt(const struct kind *kind, struct findings *doubts)
{
	const struct host *host = kind->first;
	size_t length, others = kind->num_hosts - 1;
	const char *name = name_host(host->adapters[0]->name, &length);
	struct finding *finding;

	if (kind->is_settled ? !kind->defies_order : host->num_ports * host->num_aliases < 2)
		return;
	finding = findings_add(doubts, SEVERITY_NOTE, "unsure", NULL, "on \"%.*s\"", (int)length,
			       name);
	if (others)
		finding_append(finding, " and %zu similar host%s", others, plural(others));
	finding_append(finding, kind->is_settled ? ", the plan's adapters are taken to be " :
						   ", nothing shows which adapter the plan calls ");
	for (size_t i = 0; i < host->num_aliases; i++) {
		const struct port *port = kind->meant[i];

		if (!finding_list_next(finding, i, host->num_aliases))
			continue;
		finding_append(finding, "%s", host->aliases[i].name);
		if (kind->is_settled)
			finding_append(finding, " = %s port %u", host_adapter_name(port->node),
				       port->num);
	}
	finding_append(
		finding,
		kind->is_settled ?
			", as most are cabled; by the order of the names, those are swapped" :
			", so cables that are swapped within a host are not found");
	finding_advise(finding, "To be sure, give the plan the fabric's names, such as %s.",
		       host_adapter_name(host->ports[0]->node));
}

void aliases_settle(struct aliases *aliases, struct findings *doubts)
{
	struct guid_map lenders = { 0 }; /* the largest whole kind that has the same aliases */
	const struct kind *lender;
	struct host *host;
	struct kind *kind;

	for (size_t cursor = 0; (host = guid_map_next(&aliases->hosts, &cursor));) {
		sort_host(aliases, host);
		vote(kind_for(aliases, host), host);
	}
	for (size_t cursor = 0; (kind = guid_map_next(&aliases->kinds, &cursor));) {
		settle(kind);
		lender = guid_map_get(&lenders, kind->aliases_key);
		if (kind->is_settled && !kind->lacks_cable &&
		    (!lender || lender->num_hosts < kind->num_hosts))
			guid_map_put(&lenders, kind->aliases_key, kind);
	}
	for (size_t cursor = 0; (kind = guid_map_next(&aliases->kinds, &cursor));) {
		lender = guid_map_get(&lenders, kind->aliases_key);
		if (lender && (kind->lacks_cable || !kind->is_settled))
			borrow(kind, lender);
		report_doubt(kind, doubts);
	}
	guid_map_clear(&lenders);
}

bool aliases_resolve(const struct aliases *aliases, const struct alias_use *use,
		     const struct port **port)
{
	const struct host *host = guid_map_get(&aliases->hosts, (uintptr_t)use->adapters[0]);
	const struct alias *alias = host ? find_alias(host, use) : NULL;
	const struct port *meant;

	if (!alias || !host->kind || !host->kind->is_settled)
		return false;
	meant = host->kind->meant[alias - host->aliases];
	*port = NULL;
	for (size_t i = 0; i < host->num_adapters; i++)
		for_each_external_port(own, host->adapters[i])
			if (!compare_ports(&own, &meant) &&
			    !guid_map_get(&aliases->claims, (uintptr_t)own))
				*port = own;
	return true;
}

void aliases_clear(struct aliases *aliases)
{
	struct host *host;
	struct kind *kind;

	for (size_t cursor = 0; (host = guid_map_next(&aliases->hosts, &cursor));) {
		free(host->aliases);
		free(host->ports);
		free(host);
	}
	for (size_t cursor = 0; (kind = guid_map_next(&aliases->kinds, &cursor));) {
		free(kind->votes);
		free(kind->meant);
		free(kind);
	}
	guid_map_clear(&aliases->hosts);
	guid_map_clear(&aliases->kinds);
	guid_map_clear(&aliases->claims);
}
