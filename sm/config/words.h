/* Values that partitions and QoS policies share. Each returns 0, or -1 with what it expects. */
#ifndef SM_CONFIG_WORDS_H
#define SM_CONFIG_WORDS_H

#include <stdint.h>

#include "util/error.h"

/* A code from 1 to 5, or bytes such as 4096 or 4K. */
int word_to_mtu(const char *word, uint8_t *code, struct line *expected);

/* A code from 2 to 24, or Gb/s: with a unit, or a number that is no code. */
int word_to_rate(const char *word, uint8_t *code, struct line *expected);

#endif
