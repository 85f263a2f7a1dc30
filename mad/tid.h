/* The kernel leaves us the lower 32 bits of a TID: a serial number, the attempt and the slot. */
#ifndef MAD_TID_H
#define MAD_TID_H

#include <stdint.h>

#define TID_SLOT_MASK	  0x3fU
#define TID_ATTEMPT_SHIFT 6
#define TID_ATTEMPT_MASK  (0xfU << TID_ATTEMPT_SHIFT)
#define TID_SERIAL_SHIFT  10

/* What names a transaction: the TID of its first attempt. */
static inline uint32_t tid_create(uint32_t serial, uint32_t slot)
{
	return serial << TID_SERIAL_SHIFT | slot;
}

static inline uint32_t tid_of_attempt(uint32_t transaction, unsigned attempt)
{
	return transaction | attempt << TID_ATTEMPT_SHIFT;
}

static inline uint32_t tid_transaction(uint64_t tid)
{
	return (uint32_t)tid & ~TID_ATTEMPT_MASK;
}

static inline unsigned tid_attempt(uint64_t tid)
{
	return (tid & TID_ATTEMPT_MASK) >> TID_ATTEMPT_SHIFT;
}

static inline unsigned tid_slot(uint64_t tid)
{
	return tid & TID_SLOT_MASK;
}

#endif
