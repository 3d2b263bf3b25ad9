/* The liveness check. */
#include "lane/ofi/tcp/liveness.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

/* These two return 0 once connected, or an errno such as EINPROGRESS. */
static int start(struct weft_ofi_liveness *liveness, const struct weft_ofi_ip *source,
                 const struct weft_ofi_rail_address *target)
{
    union weft_ofi_socket_address address;
    socklen_t length = weft_ofi_ip_to_socket(source, &address);
    liveness->socket = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    liveness->is_under_way = liveness->socket >= 0;
    if (!liveness->is_under_way || bind(liveness->socket, &address.any, length) != 0) {
        return errno;
    }
    memcpy(&address, target->endpoint, sizeof(address));
    return connect(liveness->socket, &address.any, length) == 0 ? 0 : errno;
}

static int read_result(const struct weft_ofi_liveness *liveness)
{
    struct pollfd descriptor = {liveness->socket, POLLOUT, 0};
    int error = EINPROGRESS;
    socklen_t length = sizeof(error);
    if (poll(&descriptor, 1, 0) == 1) {
        getsockopt(liveness->socket, SOL_SOCKET, SO_ERROR, &error, &length);
    }
    return error;
}

enum weft_ofi_check_result weft_ofi_liveness_check(struct weft_ofi_liveness *liveness,
                                                   const struct weft_ofi_ip *source,
                                                   const struct weft_ofi_rail_address *target)
{
    int error = liveness->is_under_way ? EINPROGRESS : start(liveness, source, target);
    if (error == EINPROGRESS) {
        error = read_result(liveness);
    }
    if (error == EINPROGRESS) {
        return WEFT_OFI_CHECK_PENDING;
    }
    weft_ofi_liveness_cancel(liveness);
    liveness->error = error;
    if (error == EMFILE || error == ENFILE || error == ENOBUFS || error == ENOMEM) {
        return WEFT_OFI_CHECK_NOT_MADE;
    }
    return error == 0 ? WEFT_OFI_CHECK_ANSWERED : WEFT_OFI_CHECK_FAILED;
}

void weft_ofi_liveness_cancel(struct weft_ofi_liveness *liveness)
{
    if (liveness->is_under_way) {
        close(liveness->socket);
        liveness->is_under_way = false;
    }
}
