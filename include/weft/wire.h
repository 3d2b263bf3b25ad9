/* The packets that two engines exchange, on any lane, in host byte order.
 *
 * A packet is a header and a payload, whose length the lane knows. Packets from one peer arrive in
 * the order sent.
 *
 *   Eager, one packet  sender --- EAGER (all bytes) ------------------------------> receiver
 *
 *   Eager, longer or   sender --- FIRST (a weft_rts, then the first bytes) -------> receiver
 *   synchronous               --- MORE ... until `pushed` bytes have gone -------->
 *
 *   Rendezvous         sender --- RTS (a weft_rts without `pushed`) --------------> receiver
 *
 *   If the message carries a handle, the receiver answers once it has matched, in one of two ways:
 *     through packets         <-- CTS (the length that it will take, maybe none) --
 *                             --- DATA ... from `pushed` up to that length ------->
 *     through the lane        <== a get of the rest, by the remote key ============
 *                             <-- CTS (length 0), if the lane cannot tell the sender itself
 *   A get that fails starts again through packets. A message that nobody can receive any more is
 *   answered with length 0.
 *
 *   An eager message that has waited too long for credit or room leaves its payload at the sender.
 *   It goes as DEFERRED, or if its FIRST has left, ends its MORE early with CUT. Both look like an
 *   RTS, but the receiver may answer before it has matched.
 *
 *   Credit             sender <-- CREDIT, or the credit field of any packet ------ receiver
 *   An EAGER or FIRST costs the bytes pushed plus WEFT_ENVELOPE_COST. An RTS or DEFERRED costs one
 *   RTS credit instead, which only CREDIT returns. The receiver keeps the same accounts.
 *
 * No other message begins between a FIRST and its last MORE or CUT; other packets may come. */
#ifndef WEFT_WIRE_H
#define WEFT_WIRE_H

#include "weft/base.h"

/* Covers everything that crosses between processes, the lanes' formats included. */
#define WEFT_WIRE_VERSION 4

#define WEFT_ENVELOPE_COST 128
/* Fixed, since both ends must agree on it whatever their settings. */
#define WEFT_FIRST_CREDIT (256 * WEFT_KIB)
#define WEFT_FIRST_RTS_CREDIT 512
#define WEFT_CONTEXT_LIMIT (1 << 20)
/* No lane's eager limit, and no `pushed`, is larger. */
#define WEFT_MAX_EAGER_LIMIT (4 * WEFT_MIB)

enum weft_packet_kind {
    WEFT_PACKET_EAGER = 1,
    WEFT_PACKET_FIRST,
    WEFT_PACKET_MORE,
    WEFT_PACKET_CTS,
    WEFT_PACKET_DATA,
    WEFT_PACKET_CREDIT,
    WEFT_PACKET_RTS,
    WEFT_PACKET_DEFERRED,
    WEFT_PACKET_CUT
};

/* Sixteen bytes, so that it is passed in two registers. */
struct weft_header {
    uint32_t kind : 8;
    uint32_t context : 24; /* in the first packet of a message */
    uint32_t credit;       /* bytes granted to the packet's receiver */
    union {
        struct {
            int32_t source;
            int32_t tag;
        };                   /* likewise */
        uint64_t handle;     /* CTS: the send's; DATA: the receive's */
        uint64_t rts_credit; /* CREDIT */
    };
};

/* What a lane needs to get an offered buffer. `key` is never zero in a real offer. */
struct weft_remote_key {
    uint64_t key;
    uint64_t address;
};

struct weft_rts {
    uint64_t length;
    uint64_t handle; /* 0 when the sender wants no answer; then pushed == length */
    struct weft_remote_key remote_key;
    uint64_t pushed; /* bytes that come unasked, here and in MORE */
};

/* The payload of RTS, DEFERRED and CUT. It fits a slot of shared memory, and so passes a queue that
 * is full of longer payloads. */
#define WEFT_RTS_LENGTH offsetof(struct weft_rts, pushed)

struct weft_cts {
    uint64_t length; /* no DATA follows if this is at most `pushed` */
    uint64_t handle; /* for the DATA packets */
};

_Static_assert(sizeof(struct weft_header) == 16, "the header is part of the wire format");
_Static_assert(sizeof(struct weft_rts) == 40, "FIRST is part of the wire format");
_Static_assert(sizeof(struct weft_cts) == 16, "CTS is part of the wire format");

#endif
