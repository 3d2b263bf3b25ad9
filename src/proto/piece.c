/* Cuts a send's bytes into packets, and hands each to the lane as a copy or a loan. */
#include "proto/state.h"
#include "weft/buffer.h"

/* The payload that the send's next packet should not exceed. */
static size_t room_for(const struct weft_send *send, size_t usual)
{
    struct weft_link *link = send->peer->link;
    size_t room = send->joins_burst ? link->lane->operations.room_in_burst(link) : 0;
    return room != 0 ? weft_min(room, usual) : usual;
}

/* What goes into one packet. */
struct piece {
    const struct weft_start *start; /* or NULL */
    size_t length;                  /* of the buffer's next bytes */
    bool is_lent;
    size_t trailer;
};

/* A loan leaves at once, so in a burst only a piece that fills its packet is lent. A shorter piece
 * is lent only in an answer, which is unlikely to begin a burst. */
static struct piece cut_piece(const struct weft_send *send, const struct weft_start *start,
                              size_t end, size_t room)
{
    const struct weft_lane *lane = send->peer->link->lane;
    size_t least_loan = send->is_answer ? lane->least_cut : lane->least_loan;
    room -= start != NULL ? WEFT_START_ROOM : 0;
    size_t length = weft_min(end - send->sent, room);
    return (struct piece){start, length,
                          least_loan != 0 && length >= least_loan && send->buffer.stream == NULL &&
                              (length == room || !send->joins_burst),
                          0};
}

/* A trailer has a send to itself, so it is of no use to a burst, whose bytes share theirs. */
static struct piece add_trailer(const struct weft_send *send, struct piece first)
{
    const struct weft_lane *lane = send->peer->link->lane;
    size_t rest = send->pushed - first.length;
    if (first.is_lent && !send->joins_burst && rest >= lane->least_cut) {
        first.trailer = weft_min(rest, lane->trailer_limit);
    }
    return first;
}

static bool build_packet(struct weft_send *send, struct weft_header header, struct piece piece,
                         enum weft_urgency urgency)
{
    struct weft_link *link = send->peer->link;
    const struct weft_lane_operations *operations = &link->lane->operations;
    size_t prefix = piece.start != NULL ? sizeof(*piece.start) : 0;
    char *payload = operations->reserve(link, prefix + piece.length);
    if (payload == NULL) {
        return false;
    }
    weft_copy(payload, piece.start, prefix);
    if (piece.is_lent) {
        send->loans += piece.trailer != 0 ? 2 : 1;
        operations->lend(
            link, header, prefix,
            (struct weft_loan){send->buffer.base + send->sent, piece.length, send, piece.trailer});
    } else {
        weft_buffer_read(&send->buffer, send->sent, payload + prefix, piece.length);
        operations->commit(link, header, prefix + piece.length, urgency);
    }
    return true;
}

/* False means no room. */
static bool send_piece(struct weft_send *send, struct weft_header header, struct piece piece,
                       enum weft_urgency urgency)
{
    struct weft_link *link = send->peer->link;
    bool sent = false;
    if (send->buffer.stream == NULL && piece.start == NULL && !piece.is_lent) {
        const char *bytes = piece.length != 0 ? send->buffer.base + send->sent : NULL;
        sent = link->lane->operations.send(link, header, bytes, piece.length, urgency);
    } else {
        sent = build_packet(send, header, piece, urgency);
    }
    send->sent += sent ? piece.length + piece.trailer : 0;
    return sent;
}

bool weft_piece_send_next(struct weft_send *send, enum weft_packet_kind kind, size_t end)
{
    size_t room = room_for(send, send->peer->link->lane->fragment_size);
    if (!send_piece(send, weft_header_for(send->peer, kind, send->receive_handle),
                    cut_piece(send, NULL, end, room),
                    send->joins_burst ? WEFT_SEND_BY_FLUSH : WEFT_SEND_NOW)) {
        return false;
    }
    weft_granted(send->peer);
    return true;
}

/* A START that goes ahead alone is matched, and answered, while the bytes behind it are copied. It
 * is not worth a packet if all would fit in one, or a system call if the answer is not needed or
 * will come while later packets are still leaving. */
static bool starts_with_data(const struct weft_send *send)
{
    const struct weft_lane *lane = send->peer->link->lane;
    bool is_whole = send->pushed == send->buffer.length;
    return lane->is_network ? is_whole || send->pushed > lane->fragment_size
                            : is_whole && send->pushed <= lane->fragment_size / 2;
}

static bool should_join_burst(const struct weft_send *send, enum weft_urgency urgency)
{
    struct weft_link *link = send->peer->link;
    const struct weft_lane *lane = link->lane;
    return lane->least_cut != 0 && send->buffer.length >= lane->least_cut && send->handle == 0 &&
           urgency == WEFT_SEND_BY_FLUSH && lane->operations.room_in_burst(link) != 0;
}

bool weft_piece_send_first(struct weft_send *send, enum weft_urgency urgency)
{
    struct weft_peer *peer = send->peer;
    const struct weft_lane *lane = peer->link->lane;
    size_t length = send->buffer.length;
    send->joins_burst = should_join_burst(send, urgency);
    send->is_answer = peer->allowance != peer->answered_allowance;
    peer->answered_allowance = peer->allowance;
    size_t room = room_for(send, lane->packet_limit);
    if (send->handle == 0 && length <= room) {
        return send_piece(send, weft_envelope_header(peer, WEFT_PACKET_EAGER, send->envelope),
                          cut_piece(send, NULL, length, room), urgency);
    }
    struct weft_start start = {length, send->handle, send->ticket, send->pushed};
    size_t end = starts_with_data(send) ? send->pushed : 0;
    struct piece first = cut_piece(send, &start, end, weft_min(room, lane->fragment_size));
    return send_piece(send, weft_envelope_header(peer, WEFT_PACKET_START, send->envelope),
                      add_trailer(send, first), urgency);
}
