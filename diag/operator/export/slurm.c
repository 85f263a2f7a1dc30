/* Slurm's topology.conf, for its tree and block plugins, and topology.yaml with both. */
#include "diag/operator/export/export.h"

#include "util/alloc.h"

void export_slurm(FILE *out, const struct host_tree *tree)
{
	fputs("# topology.conf for TopologyPlugin=topology/tree, from weft export slurm.\n"
	      "# Switches that lead to the same hosts share a line, under the name of one.\n",
	      out);
	for (size_t i = 0; i < tree->count; i++) {
		const struct branch *branch = &tree->branches[i];

		if (branch->remark)
			fprintf(out, "\n# Not a switch: %s.\n", branch->remark);
		else if (!i || branch->level != branch[-1].level)
			fprintf(out, "\n# Level %d\n", branch->level);
		fprintf(out, "SwitchName=%s %s=", branch->name,
			branch->level ? "Switches" : "Nodes");
		branch_write_members(out, branch);
		fputc('\n', out);
	}
}

/* A block is a leaf. Slurm makes larger ones of neighbouring lines, so the order matters. */
struct blocks {
	uint32_t *leaves;
	size_t count;
	size_t smallest, commonest; /* of their sizes */
};

static struct blocks find_blocks(const struct host_tree *tree)
{
	struct blocks blocks = { .smallest = SIZE_MAX };
	size_t most = 0;

	blocks.leaves = host_tree_leaves(tree, &blocks.count);
	for (size_t i = 0; i < blocks.count; i++) {
		size_t size = json_object_size(tree->branches[blocks.leaves[i]].members), hosts = 0;

		for (size_t k = 0; k < blocks.count; k++)
			if (json_object_size(tree->branches[blocks.leaves[k]].members) == size)
				hosts += size;
		blocks.smallest = MIN(blocks.smallest, size);
		if (hosts > most) {
			most = hosts;
			blocks.commonest = size;
		}
	}
	return blocks;
}

static void write_sizes(FILE *out, const struct blocks *blocks, size_t base, const char *separator)
{
	for (size_t span = 1; span <= blocks->count; span *= 2)
		fprintf(out, "%s%zu", span > 1 ? separator : "", span * base);
}

void export_slurm_block(FILE *out, const struct host_tree *tree)
{
	struct blocks blocks = find_blocks(tree);

	fputs("# topology.conf for TopologyPlugin=topology/block, from weft export slurm-block.\n"
	      "# Each block is a leaf, and the leaves of one subtree follow each other.\n\n",
	      out);
	for (size_t i = 0; i < blocks.count; i++) {
		fprintf(out, "BlockName=%s Nodes=", tree->branches[blocks.leaves[i]].name);
		branch_write_members(out, &tree->branches[blocks.leaves[i]]);
		fputc('\n', out);
	}
	/* Before 25.05, no block may be smaller than the first size. */
	fputs("BlockSizes=", out);
	write_sizes(out, &blocks, blocks.smallest, ",");
	fputc('\n', out);
	free(blocks.leaves);
}

/* In quotes, since a name such as "no" or "012" would not be text. */
static void write_entry(FILE *out, const char *kind, const struct branch *branch)
{
	fprintf(out, "      - %s: \"%s\"\n        %s: \"", kind, branch->name,
		branch->level ? "children" : "nodes");
	branch_write_members(out, branch);
	fputs("\"\n", out);
}

void export_slurm_yaml(FILE *out, const struct host_tree *tree)
{
	struct blocks blocks = find_blocks(tree);

	fputs("# topology.yaml for Slurm 25.05 and later, from weft export slurm-yaml.\n"
	      "---\n- topology: fabric\n  cluster_default: true\n  tree:\n    switches:\n",
	      out);
	for (size_t i = 0; i < tree->count; i++)
		write_entry(out, "switch", &tree->branches[i]);
	fputs("- topology: blocks\n  cluster_default: false\n  block:\n    block_sizes:\n      - ",
	      out);
	write_sizes(out, &blocks, blocks.commonest, "\n      - ");
	fputs("\n    blocks:\n", out);
	for (size_t i = 0; i < blocks.count; i++)
		write_entry(out, "block", &tree->branches[blocks.leaves[i]]);
	free(blocks.leaves);
}
