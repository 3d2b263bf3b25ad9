/* The shared copy: the receiver reads chunks from the sender's memory while the sender writes other
 * chunks to the receiver's. If any chunk fails the whole get does, and the engine falls back to
 * packets. A direction that the kernel refuses is not tried again. */
#ifndef WEFT_SHM_SHARED_COPY_H
#define WEFT_SHM_SHARED_COPY_H

#include "lane/shm/bulk/copy.h"

/* Each copies the next chunk, if any is left. The sender takes them from the back. */
enum weft_step weft_shared_copy_read(struct weft_shm_copy *get, bool from_front);
enum weft_step weft_shared_copy_write(struct weft_shm_copy *offer);

/* Keeps the sender out of a buffer that is about to go back to the program. It waits for a chunk
 * that the sender is writing, but only until `deadline`, because the sender may have died. */
void weft_shared_copy_abandon(struct weft_shm_copy *get, uint64_t deadline);

#endif
