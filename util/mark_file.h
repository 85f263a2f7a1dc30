/*
 * A file that holds one number while something is so, and is removed before that ends. The next
 * start then knows whether it was so when the process ended, however that came. The loop never
 * waits for the disk.
 */
#ifndef UTIL_MARK_FILE_H
#define UTIL_MARK_FILE_H

#include "util/loop.h"

/*
 * Removes the file, and sets *@found to its number; to 0 if there was none or it cannot be
 * removed. @removed is called on the loop each time that mark_file_is_gone() becomes true.
 */
struct mark_file *mark_file_open(struct loop *loop, const char *path, uint64_t *found,
				 void (*removed)(void *arg), void *arg);

/* Writes the file soon, or with 0 removes it. */
void mark_file_set(struct mark_file *mark, uint64_t number);

/* Whether a start after a kill at this moment would find no number. */
bool mark_file_is_gone(const struct mark_file *mark);

/* Writes @number at once. */
void mark_file_close(struct mark_file *mark, uint64_t number);

#endif
