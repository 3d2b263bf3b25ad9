/* Sizes that suit the kernel's TCP. It spends about as much on a 64 KiB segment that is half empty
 * as on a full one, so frames are sized and filled to match segments. */
#ifndef WEFT_OFI_SEGMENTS_H
#define WEFT_OFI_SEGMENTS_H

#include "weft/base.h"

/* Fills two segments, at an MTU of 1500 or 9000. */
#define WEFT_OFI_TCP_FRAME_SIZE (122 * WEFT_KIB)

/* Lengths from which a message gets special treatment. 0 means never. */
struct weft_ofi_segment_policy {
    /* In a burst it is cut so that each frame is full. Without this, halo exchanges take 1.05-1.07
     * times as long, and 1.2 times at 48 KiB. */
    size_t least_cut;
    /* It is sent from the program's buffer. Copying takes 1.06-1.07 times as long at 24-200 KiB. */
    size_t least_zero_copy;
};

struct weft_ofi_segment_policy weft_ofi_tcp_segment_policy(size_t frame_size);

/* The longest chunk that suits this host's default congestion control; SIZE_MAX for no limit. */
size_t weft_ofi_tcp_chunk_limit(void);

#endif
