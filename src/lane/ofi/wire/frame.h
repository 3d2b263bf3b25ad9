/* What the ofi lane puts on the wire, in host byte order.
 *
 * A frame is one untagged libfabric message: a header and, in a RECORDS frame, any number of
 * records, each a prefix and a body with no padding. RECORDS frames are numbered for the whole link
 * and handled in that order, whichever path they took. A chunk is one tagged message of bare bytes.
 *
 *   Packets      sender --- PACKET (weft_header, payload), ... ------------------> receiver
 *
 *   Bulk         sender <-- PULL (part of an offer, a path, a random tag) -------- receiver
 *                       === chunk, on that path, with that tag ==================>
 *
 *   Measuring    sender --- MEASURE ---------------------------------------------> receiver
 *                       <-- SAMPLE, on each path; chunks of zeros answer on it ---
 *                       <-- PREFER (the path that packets should take) -----------
 *
 *   Checking     PING, answered by PONG on the same path. It proves a new path, and on an old one
 *                shows whether everything sent has arrived. No other frame leaves before a path has
 *                answered, and until then PING carries the sender's label and address.
 *
 *   Ending       SHUTDOWN is a link's last record. The peer's own answers it, or SHUTDOWN_ACK.
 */
#ifndef WEFT_OFI_FRAME_H
#define WEFT_OFI_FRAME_H

#include "weft/wire.h"

enum weft_ofi_frame_kind {
    WEFT_OFI_RECORDS,
    WEFT_OFI_PING,
    WEFT_OFI_PONG,
    WEFT_OFI_SAMPLE,
    WEFT_OFI_SHUTDOWN_ACK,
    WEFT_OFI_FRAME_KINDS
};

struct weft_ofi_frame {
    uint64_t secret; /* from the address of the process that it goes to */
    uint64_t sender; /* its name */
    /* RECORDS: counts from 0. PING: a serial number, which PONG repeats. SAMPLE: how many samples
     * have been asked for on this path in all. */
    uint32_t sequence;
    uint32_t received; /* RECORDS, SAMPLEs and chunks that the sender has had on this path */
    uint16_t kind;
    uint16_t rail; /* that it left from */
    uint32_t padding;
};

enum weft_ofi_record_kind {
    WEFT_OFI_PACKET = 1,
    WEFT_OFI_PULL,
    WEFT_OFI_MEASURE,
    WEFT_OFI_PREFER,
    WEFT_OFI_SHUTDOWN
};

struct weft_ofi_prefix {
    uint32_t kind : 8;
    uint32_t length : 24; /* of the body */
};

/* A path, by the rails at its ends. Also the body of PREFER. */
struct weft_ofi_ends {
    uint16_t sender_rail;
    uint16_t receiver_rail;
};

struct weft_ofi_pull {
    uint64_t key; /* from the offer's remote key */
    uint64_t offset;
    uint64_t total; /* that all the pulls of this offer come to */
    uint64_t tag;
    uint32_t length;
    struct weft_ofi_ends ends;
};

#define WEFT_OFI_TAG_BITS 48
#define WEFT_OFI_PACKET_OVERHEAD (sizeof(struct weft_ofi_prefix) + sizeof(struct weft_header))

_Static_assert(sizeof(struct weft_ofi_frame) == 32, "the header is part of the wire format");
_Static_assert(sizeof(struct weft_ofi_prefix) == 4, "the prefix is part of the wire format");
_Static_assert(sizeof(struct weft_ofi_pull) == 40, "PULL is part of the wire format");

/* Compares sequence numbers and counts, which wrap. */
static inline bool weft_ofi_is_before(uint32_t first, uint32_t second)
{
    return (int32_t)(first - second) < 0;
}

/* The records of a frame that are still to be read. */
struct weft_ofi_reader {
    const char *next;
    const char *end;
};

struct weft_ofi_record {
    enum weft_ofi_record_kind kind;
    const char *body; /* unaligned, and as long as its kind needs */
    size_t length;
};

/* Takes any bytes at all. False unless they start with a sound header that has the secret. */
bool weft_ofi_frame_decode(const void *bytes, size_t length, uint64_t secret,
                           struct weft_ofi_frame *frame, struct weft_ofi_reader *reader);
/* False if no whole, sound record comes next. */
bool weft_ofi_record_decode(struct weft_ofi_reader *reader, struct weft_ofi_record *record);

#endif
