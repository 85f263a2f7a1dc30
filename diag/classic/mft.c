/* A block holds 16 ports of 32 MLIDs. */
#include "diag/classic/mft.h"

#include "util/alloc.h"

#define BLOCK_MLIDS    32
#define POSITION_SHIFT 28

struct port_masks *mft_read(struct tool *tool, const struct sighting *at, unsigned first,
			    unsigned count)
{
	size_t positions = mft_positions(at->arrival->node), start = first - LID_MULTICAST_BASE;
	size_t first_block = start / BLOCK_MLIDS;
	size_t total =
		count ? ((start + count - 1) / BLOCK_MLIDS + 1 - first_block) * positions : 0;
	struct smp_question *asked = xcalloc(total, sizeof(*asked));
	struct port_masks *masks = NULL;

	for (size_t i = 0; i < total; i++)
		asked[i] = (struct smp_question){
			.route = at->route,
			.attribute = UMAD_SM_ATTR_MCAST_FT,
			.modifier = i % positions << POSITION_SHIFT | (first_block + i / positions),
		};
	if (!tool_ask(tool, asked, total))
		masks = xcalloc(count, sizeof(*masks));
	for (size_t i = 0; masks && i < count * positions; i++) {
		size_t mlid = start + i / positions, position = i % positions;
		const uint8_t *word =
			asked[(mlid / BLOCK_MLIDS - first_block) * positions + position].data +
			mlid % BLOCK_MLIDS * 2;

		masks[i / positions].mask[position] = word[0] << 8 | word[1];
	}
	free(asked);
	return masks;
}
